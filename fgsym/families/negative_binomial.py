"""The number of failures before some number of successes, which is geometric for one."""

from typing import ClassVar

import sympy

from fgsym.families.density import Counts, Match, factorial, gamma, rising
from fgsym.families.kernels import Kernel
from fgsym.forms.conditions import Positive


class NegativeBinomial(Counts):
    sign = "NB"
    parameters: ClassVar[tuple[str, ...]] = ("successes", "probability")
    identity = "the binomial series"

    def successes_and_chance(self) -> tuple[sympy.Expr, sympy.Expr]:
        return self.args[1], self.args[2]

    def formula(self) -> sympy.Expr:
        x, (count, p) = self.subject, self.successes_and_chance()
        ways = 1 if count == 1 else gamma(x + count) / (factorial(x) * gamma(count))
        return ways * p**count * (1 - p) ** x

    def conditions(self) -> list[sympy.Expr]:
        count, p = self.successes_and_chance()
        return [Positive(count), Positive(p), Positive(2 - p)]

    @classmethod
    def match(cls, kernel: Kernel) -> Match:
        if kernel.support != "counts" or not kernel.top.is_infinite:
            return None
        p = 1 - kernel.take_ratio()
        if (count := kernel.take_gamma(1, 1)) is None:
            return Geometric(kernel.u, p), 1 / p
        return (
            None
            if kernel.take_gamma(1, -1, 1) is None
            else (NegativeBinomial(kernel.u, count, p), gamma(count) / p**count)
        )

    def falling_moment(self, order: int) -> sympy.Expr:
        count, p = self.successes_and_chance()
        return rising(count, order) * ((1 - p) / p) ** order

    def mode(self) -> sympy.Expr:
        count, p = self.successes_and_chance()
        return sympy.Max(0, sympy.floor((count - 1) * (1 - p) / p))


class Geometric(NegativeBinomial):
    sign, parameters = "Geo", ("probability",)
    identity = "the geometric series"

    def successes_and_chance(self) -> tuple[sympy.Expr, sympy.Expr]:
        return sympy.S.One, self.args[1]
