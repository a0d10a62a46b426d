"""The Poisson family."""

from typing import ClassVar

import sympy

from fgsym.families.density import Counts, Match, Spellings, factorial
from fgsym.families.kernels import Kernel
from fgsym.forms.conditions import NotNegative


class Poisson(Counts):
    sign, parameters = "Poi", ("rate",)
    identity = "the exponential series"
    spellings: ClassVar[Spellings] = {("rate",): lambda rate: (rate,)}

    def formula(self) -> sympy.Expr:
        x, rate = self.args
        return rate**x * sympy.exp(-rate) / factorial(x)

    def conditions(self) -> list[sympy.Expr]:
        return [NotNegative(self.args[1])]

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        if kernel.support != "counts" or not kernel.top.is_infinite or kernel.take_gamma(1, -1, 1) is None:
            return None
        rate = kernel.take_ratio()
        return cls(kernel.u, rate), sympy.exp(rate)

    def falling_moment(self, order: int) -> sympy.Expr:
        return self.args[1] ** order

    def mode(self) -> sympy.Expr:
        return sympy.floor(self.args[1])
