"""The named densities over infinite domains, one module each. docs/continuous.md says how to add one."""

from fgsym.families.beta import Beta, BetaPrime, Uniform
from fgsym.families.binomial import BetaBinomial, Binomial, DiscreteUniform
from fgsym.families.density import Density
from fgsym.families.dirichlet import Dirichlet
from fgsym.families.gamma import Exponential, Gamma, InverseGamma, TruncatedExponential
from fgsym.families.negative_binomial import Geometric, NegativeBinomial
from fgsym.families.normal import Normal
from fgsym.families.poisson import Poisson
from fgsym.families.student import StudentT
from fgsym.families.wishart import Wishart

# In the order in which they are tried on a kernel.
FAMILIES: tuple[type[Density], ...] = (
    Normal,
    StudentT,
    Beta,
    Uniform,
    TruncatedExponential,
    Gamma,
    Exponential,
    InverseGamma,
    BetaPrime,
    Poisson,
    NegativeBinomial,
    Geometric,
    Binomial,
    BetaBinomial,
    DiscreteUniform,
    Dirichlet,
    Wishart,
)
