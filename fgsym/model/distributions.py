"""The named distributions over finitely many states.

Each takes the child and its arguments, and gives the probability of each of the child's states.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from fgsym import limits
from fgsym.errors import InputError
from fgsym.model.parameters import describe_shape
from fgsym.model.variables import Variable

CONTINUOUS = ("Beta", "Dirichlet", "Exponential", "Gamma", "Normal", "Poisson", "Uniform", "Wishart")


def bernoulli(child: Variable, p: Any) -> list[sympy.Expr]:
    if not {0, 1} <= set(child.values or ()):
        raise InputError(
            f"Bernoulli needs the states 0 and 1, which '{child.name}' lacks; "
            "write Categorical([...]) with a probability for each state, in order"
        )
    return binomial(child, sympy.S.One, p)


def binomial(child: Variable, n: Any, p: Any) -> list[sympy.Expr]:
    if isinstance(n, np.ndarray) or isinstance(p, np.ndarray):
        raise InputError("this distribution takes single numbers, not lists")
    if not (n.is_Integer and n >= 0):
        raise InputError(f"the number of trials must be a known natural number, not {n}")
    limits.require_within(int(n), limits.EXPONENT, "the number of trials")
    if child.values is None:
        raise InputError(f"Binomial needs numbers as the states of '{child.name}'")
    counts = map(sympy.Rational, child.values)
    return [
        sympy.binomial(n, k) * p**k * (1 - p) ** (n - k) if k.is_Integer and 0 <= k <= n else sympy.S.Zero
        for k in counts
    ]


def categorical(child: Variable, ps: Any) -> list[sympy.Expr]:
    if np.shape(ps) != (child.size,):
        raise InputError(f"'{child.name}' has {child.size} states, but Categorical has {describe_shape(np.shape(ps))}")
    return list(ps)


# Each distribution, with the names of its arguments.
DISTRIBUTIONS: dict[str, tuple[Callable[..., list[sympy.Expr]], tuple[str, ...]]] = {
    "Bernoulli": (bernoulli, ("p",)),
    "Binomial": (binomial, ("n", "p")),
    "Categorical": (categorical, ("ps",)),
}
