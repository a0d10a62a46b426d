"""A state of several real variables as one vector."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import sympy

from fgsym.families.normal import Point
from fgsym.families.spaces import Space, component
from fgsym.integrals.points import with_values
from fgsym.model.blueprint import Member
from fgsym.model.factors import each, symbol
from fgsym.model.graph import Factor
from fgsym.model.naming import split_member
from fgsym.model.variables import Variable
from fgsym.plan.chain import Chain


class State:
    """The state at one time. `variable` is its one part, or else a new vector of its `parts`."""

    def __init__(self, chain: Chain, time: sympy.Expr) -> None:
        self.parts, self._ring = chain.state(time), chain.window.ring
        self.variable, self.is_stacked = self.parts[0], len(self.parts) > 1
        kinds = ("reals",) if self.is_stacked else ("reals", "vectors")
        is_real = all(v.space and v.space.kind in kinds and not v.space.is_bounded for v in self.parts)
        chain.require(is_real, "its state is neither discrete, nor some real numbers, nor one vector")
        if self.is_stacked:
            taken = {split_member(name)[0] for name in chain.window.names if name not in chain.stacks}
            stem = next(letter * size for size in range(1, 99) for letter in "sξζ" if letter * size not in taken)
            name = Member(stem, (time,)).name
            self.variable = Variable(name, space=Space(name, "vectors", size=sympy.Integer(len(self.parts))))
            chain.window.add_variable(self.variable)
            chain.window.members[name] = Member(stem, (time,))
            chain.stacks.add(name)

    def with_definition(
        self, factors: Sequence[Factor], hidden: Sequence[Variable]
    ) -> tuple[list[Factor], list[Variable]]:
        """Some factors of the parts and their hidden variables, with the vector that the parts make up."""
        if not self.is_stacked:
            return list(factors), list(hidden)
        relation = self._ring.read(Point(symbol(self.variable), sympy.ImmutableMatrix(list(map(symbol, self.parts)))))
        scope = self.variable, *self.parts
        return [*factors, Factor("the stack", scope, np.array(relation, object), True, True)], [*hidden, self.variable]

    def in_terms_of_whole(self, factor: Factor) -> Factor:
        if not (self.is_stacked and set(factor.scope) & set(self.parts)):
            return factor
        entries = {part.name: component(symbol(self.variable), k) for k, part in enumerate(self.parts)}
        scope = tuple(dict.fromkeys(self.variable if v in self.parts else v for v in factor.scope))
        return replace(factor, scope=scope, table=each(factor.forms, partial(with_values, self._ring, values=entries)))
