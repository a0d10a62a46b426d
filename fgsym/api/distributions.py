"""The named distributions, for `Model.conditional`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from fgsym.model.distributions import Spelling, spelt


@dataclass(frozen=True)
class Distribution:
    """A distribution with its arguments, which may hold parameters and the child's parents."""

    name: str
    spelling: Spelling
    arguments: list[Any]


def _distribution(name: str, /, *arguments: Any, **named: Any) -> Distribution:
    return Distribution(name, *spelt(name, [*((None, argument) for argument in arguments), *named.items()]))


Bernoulli = partial(_distribution, "Bernoulli")
Beta = partial(_distribution, "Beta")
Binomial = partial(_distribution, "Binomial")
Categorical = partial(_distribution, "Categorical")
Delta = partial(_distribution, "Delta")
Dirichlet = partial(_distribution, "Dirichlet")
Exponential = partial(_distribution, "Exponential")
Gamma = partial(_distribution, "Gamma")
Normal = partial(_distribution, "Normal")
Poisson = partial(_distribution, "Poisson")
Uniform = partial(_distribution, "Uniform")
Wishart = partial(_distribution, "Wishart")
