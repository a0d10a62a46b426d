"""Student's t, which a Gaussian becomes once a Gamma precision is integrated out."""

import sympy

from fgsym.families.density import Density, Match, beta_function, rising
from fgsym.families.kernels import Kernel
from fgsym.forms.conditions import Positive

_HALF = sympy.S.Half


class StudentT(Density):
    sign, parameters = "St", ("dof", "location", "squared_scale")
    identity = "the normaliser of Student's t"

    def formula(self) -> sympy.Expr:
        x, dof, location, spread = self.args
        kernel = (1 + (x - location) ** 2 / (dof * spread)) ** (-(dof + 1) / 2)
        return kernel / (sympy.sqrt(dof * spread) * beta_function(dof / 2, _HALF))

    def conditions(self) -> list[sympy.Expr]:
        return [Positive(self.args[1])]

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        if kernel.support != "reals" or not (found := kernel.take_polynomial(2)):
            return None
        base, (_, slope, square), exponent = found
        if not kernel.is_positive(square):
            return None
        location, dof = kernel.tidied(-slope / (2 * square)), -2 * exponent - 1
        least = kernel.positive(base.xreplace({kernel.u: location}))
        integral = least**exponent * sympy.sqrt(least / square) * beta_function(dof / 2, _HALF)
        return cls(kernel.u, dof, location, least / (square * dof)), integral

    def moment(self, order: int) -> sympy.Expr:
        _, dof, location, spread = self.args
        central = {
            2 * k: (dof * spread) ** k * rising(sympy.S.One, k, 2) / rising(dof - 2, k, -2)
            for k in range(order // 2 + 1)
        }
        return sympy.Add(*(sympy.binomial(order, k) * location ** (order - k) * x for k, x in central.items()))

    def moment_conditions(self, order: int) -> list[sympy.Expr]:
        return [Positive(self.args[1] - order)]

    def variance(self) -> sympy.Expr:
        _, dof, _, spread = self.args
        return dof * spread / (dof - 2)

    def mode(self) -> sympy.Expr:
        return self.args[2]
