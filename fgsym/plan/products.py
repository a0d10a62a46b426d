"""A sum of a product, with each sum moved inward as far as it goes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from fgsym.model.graph import Factor
from fgsym.model.variables import Variable


@dataclass(frozen=True)
class Message:
    """What a chain knows of its state at some time, from all that comes before or from all that comes after."""

    direction: Literal["forward", "backward"]
    time: Any
    scope: tuple[Variable, ...]


@dataclass(frozen=True)
class Product:
    """The product of the operands, summed over some variables."""

    operands: tuple[Operand, ...]
    summed: tuple[Variable, ...] = ()

    @property
    def scope(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(v for operand in self.operands for v in operand.scope if v not in self.summed))


Operand: TypeAlias = Factor | Message | Product


def distributed(operands: Sequence[Operand], hidden: Sequence[Variable], kept: Sequence[Variable]) -> Product:
    """The sum over the hidden variables that are not kept. The one with the fewest neighbours goes first."""
    pending, waiting = list(operands), [variable for variable in hidden if variable not in kept]

    def holding(variable: Variable) -> list[Operand]:
        return [operand for operand in pending if variable in operand.scope]

    while waiting:
        first = min(waiting, key=lambda variable: len(set(Product(tuple(holding(variable))).scope) & set(hidden)))
        own = holding(first)
        summed = tuple(variable for variable in waiting if holding(variable) == own)
        pending = [*(operand for operand in pending if operand not in own), Product(tuple(own), summed)]
        waiting = [variable for variable in waiting if variable not in summed]
    return pending[0] if len(pending) == 1 and isinstance(pending[0], Product) else Product(tuple(pending))
