"""The Beta family on an interval, and its relative on the half-line."""

from typing import ClassVar

import sympy

from fgsym.families.density import Density, Match, Spellings, beta_function, rising
from fgsym.families.kernels import Kernel
from fgsym.forms.conditions import NotNegative, Positive


class Beta(Density):
    sign, parameters = "Beta", ("a", "b")
    identity = "the Beta integral"
    spellings: ClassVar[Spellings] = {("a", "b"): lambda a, b: (a, b)}

    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return sympy.S.Zero, sympy.S.One

    def formula(self) -> sympy.Expr:
        x, a, b = self.args
        return x ** (a - 1) * (1 - x) ** (b - 1) / beta_function(a, b)

    def conditions(self) -> list[sympy.Expr]:
        return list(map(Positive, self.args[1:]))

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        if kernel.support != "unit":
            return None
        a, b = (kernel.take_power(base) + 1 for base in (kernel.u, 1 - kernel.u))
        return Uniform(kernel.u, 0, 1) if a == b == 1 else cls(kernel.u, a, b), beta_function(a, b)

    def moment(self, order: int) -> sympy.Expr:
        _, a, b = self.args
        return rising(a, order) / rising(a + b, order)

    def variance(self) -> sympy.Expr:
        _, a, b = self.args
        return a * b / ((a + b) ** 2 * (a + b + 1))

    def mode(self) -> sympy.Expr:
        _, a, b = self.args
        return sympy.Piecewise(((a - 1) / (a + b - 2), a + b > 2), (sympy.S.Half, True))

    def mode_conditions(self) -> list[sympy.Expr]:
        return [NotNegative(shape - 1) for shape in self.args[1:]]


class Uniform(Density):
    sign, parameters = "U", ("low", "high")
    identity = "the integral of a polynomial"
    spellings: ClassVar[Spellings] = {("a", "b"): lambda low, high: (low, high)}

    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return self.args[1], self.args[2]

    def formula(self) -> sympy.Expr:
        return 1 / (self.args[2] - self.args[1])

    def conditions(self) -> list[sympy.Expr]:
        return [Positive(self.args[2] - self.args[1])]

    def moment(self, order: int) -> sympy.Expr:
        low, high = self.ends()
        return sympy.Add(*(low**k * high ** (order - k) for k in range(order + 1))) / (order + 1)

    def mode(self) -> sympy.Expr:
        return self.moment(1)


class BetaPrime(Density):
    """What a Gamma becomes once a Gamma rate is integrated out."""

    sign, parameters = "BetaPrime", ("first_shape", "second_shape", "scale")
    identity = "the Beta integral of the second kind"

    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return sympy.S.Zero, sympy.oo

    def formula(self) -> sympy.Expr:
        x, a, b, scale = self.args
        return scale**b * x ** (a - 1) / ((x + scale) ** (a + b) * beta_function(a, b))

    def conditions(self) -> list[sympy.Expr]:
        return list(map(Positive, self.args[1:]))

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        a = kernel.take_power(kernel.u) + 1
        if kernel.support != "positive" or not (found := kernel.take_line()):
            return None
        offset, slope, exponent = found
        b = -exponent - a
        return cls(kernel.u, a, b, offset / slope), offset**-b * slope**-a * beta_function(a, b)

    def moment(self, order: int) -> sympy.Expr:
        _, a, b, scale = self.args
        return scale**order * rising(a, order) / rising(b - 1, order, -1)

    def moment_conditions(self, order: int) -> list[sympy.Expr]:
        return [Positive(self.args[2] - order)]

    def mode(self) -> sympy.Expr:
        _, a, b, scale = self.args
        return scale * (a - 1) / (b + 1)

    def mode_conditions(self) -> list[sympy.Expr]:
        return [NotNegative(self.args[1] - 1)]
