"""The successes in some trials, with a probability that is known, Beta or uniform."""

from typing import ClassVar

import sympy

from fgsym.families.density import Counts, Match, Spellings, beta_function, binomial, factorial, gamma, rising
from fgsym.families.kernels import Kernel
from fgsym.forms.conditions import NotNegative, Positive


def _takes_choices(kernel: Kernel) -> bool:
    """Take `1/(u! (top - u)!)`."""
    is_bounded = kernel.support == "counts" and not kernel.top.is_infinite
    return is_bounded and None not in (kernel.take_gamma(1, -1, 1), kernel.take_gamma(-1, -1, kernel.top + 1))


class Binomial(Counts):
    sign, parameters = "Bin", ("trials", "probability")
    identity = "the binomial theorem"
    spellings: ClassVar[Spellings] = {("n", "p"): lambda n, p: (n, p)}

    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return sympy.S.Zero, self.args[1]

    def formula(self) -> sympy.Expr:
        x, n, p = self.args
        return binomial(n, x) * p**x * (1 - p) ** (n - x)

    def conditions(self) -> list[sympy.Expr]:
        _, n, p = self.args
        return [NotNegative(n), NotNegative(p), NotNegative(1 - p)]

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        if not _takes_choices(kernel):
            return None
        odds, n = kernel.take_ratio(), kernel.top
        return cls(kernel.u, n, odds / (1 + odds)), (1 + odds) ** n / factorial(n)

    def falling_moment(self, order: int) -> sympy.Expr:
        _, n, p = self.args
        return rising(n, order, -1) * p**order

    def variance(self) -> sympy.Expr:
        _, n, p = self.args
        return n * p * (1 - p)

    def mode(self) -> sympy.Expr:
        _, n, p = self.args
        return sympy.Min(n, sympy.floor((n + 1) * p))


class BetaBinomial(Counts):
    sign, parameters = "BetaBin", ("trials", "first_shape", "second_shape")
    identity = "Vandermonde's identity"

    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return sympy.S.Zero, self.args[1]

    def formula(self) -> sympy.Expr:
        x, n, a, b = self.args
        return binomial(n, x) * beta_function(a + x, b + n - x) / beta_function(a, b)

    def conditions(self) -> list[sympy.Expr]:
        return list(map(Positive, self.args[2:]))

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        a, last, n = kernel.take_gamma(1, 1), kernel.take_gamma(-1, 1), kernel.top
        if a is None or last is None or not _takes_choices(kernel):
            return None
        return cls(kernel.u, n, a, last - n), gamma(a + last) * beta_function(a, last - n) / factorial(n)

    def falling_moment(self, order: int) -> sympy.Expr:
        _, n, a, b = self.args
        return rising(n, order, -1) * rising(a, order) / rising(a + b, order)


class DiscreteUniform(Counts):
    """On the naturals up to a top."""

    parameters = ("top",)
    identity = "the sum of a polynomial"

    def ends(self) -> tuple[sympy.Expr, sympy.Expr]:
        return sympy.S.Zero, self.args[1]

    def formula(self) -> sympy.Expr:
        return 1 / (self.args[1] + 1)

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        is_bounded = kernel.support == "counts" and not kernel.top.is_infinite
        return (cls(kernel.u, kernel.top), kernel.top + 1) if is_bounded else None

    def falling_moment(self, order: int) -> sympy.Expr:
        return rising(self.args[1], order, -1) / (order + 1)
