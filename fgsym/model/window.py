"""A few general members of a model's families, such as z[t-1] and z[t], as a factor graph of their own."""

from dataclasses import dataclass, field, replace

import sympy

from fgsym.errors import InputError
from fgsym.forms.atoms import mentions
from fgsym.model.blueprint import Member, Range
from fgsym.model.factors import add_factor, entry_table, symbol
from fgsym.model.graph import FactorGraph
from fgsym.model.parameters import Domain, Parameter
from fgsym.model.variables import Variable


@dataclass(eq=False)
class Window(FactorGraph):
    """A part of an array at a symbolic index, such as A[t], is a parameter of its own here, listed in `slices`.

    If the window `looks_up_states`, so is A[z[t]]. No sum over z[t] may then be left to the algebra.
    """

    looks_up_states: bool = False
    slices: dict[str, Member] = field(default_factory=dict)
    members: dict[str, Member] = field(default_factory=dict)
    ranges: list[Range] = field(default_factory=list)
    # The parameters and slices that are used as a distribution, and so have to sum to one.
    distributions: list[str] = field(default_factory=list)

    @property
    def is_network(self) -> bool:
        """The earliest members have their conditionals outside the window."""
        return all(factor.is_conditional and name.startswith("p_") for name, factor in self.factors.items())

    @property
    def unit_rows(self) -> list[str]:
        """The arrays whose every row has to sum to one."""
        return [*self.distributions, *(name for name in self.slices if self.parameters[name].unit_rows)]

    def add_range(self, span: Range) -> None:
        if all(other.counter != span.counter for other in self.ranges):
            self.add_parameter(Parameter.new(span.counter.name, Domain(integer=True)))
        self.ranges += [span] * (span not in self.ranges)

    def sliced(self, name: str, indices: tuple[sympy.Expr, ...]) -> str:
        """The name of the parameter that is a part of another."""
        whole, outer = self.parameters[name], self.slices.get(name, Member(name))
        if len(indices) > len(whole.sizes):
            raise InputError(f"there are more indices than '{name}' has axes")
        for index, size in zip(indices, whole.sizes, strict=False):
            self._require_within(index, size, outer.family)
        part, sizes, domain = Member(outer.family, outer.indices + indices), whole.sizes[len(indices) :], whole.domain
        if part.name not in self.slices:
            domain = replace(
                domain, simplex=domain.simplex and bool(sizes), covariance=domain.covariance and len(sizes) > 1
            )
            self.slices[part.name] = part
            self.add_parameter(Parameter.new(part.name, domain, sizes))
        return part.name

    def _require_within(self, index: sympy.Expr, size: sympy.Expr, array: str) -> None:
        """Refuse an index that passes an end. One with no known ends is checked when it has a value."""
        spans = [
            *self.ranges[::-1],
            *(_positions(self.variables[name]) for name in mentions(index) & self.variables.keys()),
        ]
        own = [span for span in spans if span.counter.name in mentions(index)]
        if len(own) != 1 or (offset := index - sympy.Symbol(own[0].counter.name, integer=True)).free_symbols:
            return
        low, high = own[0].low + offset, own[0].high + offset
        if low.is_negative or not (size - 1 - high).is_nonnegative:
            raise InputError(
                f"{index} runs from {low} to {high}, but the indices of '{array}' run from 0 to {size - 1}"
            )

    def behind(self, names: frozenset[str]) -> set[str]:
        """Some names, with the names in the indices of those that are slices or members."""
        found = set(names)
        for part in filter(None, ((self.slices | self.members).get(name) for name in names)):
            found |= self.behind(mentions(sympy.Tuple(*part.indices)))
        return found

    def add_entry(self, name: str, scope: tuple[Variable, ...], entry: object) -> bool:
        """Add the conditional that is an entry of a parameter, if its last index is the child."""
        part = self.slices.get(entry) if isinstance(entry, str) else None
        if not part or str(part.indices[-1]) != scope[0].name:
            return False
        row = self.sliced(part.family, part.indices[:-1]) if part.indices[1:] else part.family
        return self.add_categorical(name, scope, row)

    def add_categorical(self, name: str, scope: tuple[Variable, ...], row: str) -> bool:
        """Add the conditional that picks an entry of a parameter's row, if the child's states are positions."""
        child = scope[0]
        is_vector = row in self.parameters and len(self.parameters[row].sizes) == 1
        if not (self.looks_up_states and is_vector and (child.is_finite or (child.space and child.is_countable))):
            return False
        _, low, high = _positions(child)
        if low != 0 or (child.values and child.values != tuple(range(child.size))):
            return False
        if (size := self.parameters[row].sizes[0]) != high + 1:
            raise InputError(f"'{child.name}' has {high + 1} states, but Categorical has a list of {size}")
        entry = self.parameters[self.sliced(row, (sympy.Symbol(child.name, integer=True),))].symbol
        add_factor(self, name, scope, entry_table(scope, lambda _: entry), is_conditional=False, formula=entry)
        self.factors[name] = replace(self.factors[name], is_conditional=True, sums_to_one=True)
        self.distributions.append(row)
        return True


def _positions(variable: Variable) -> Range:
    """What a variable is worth as an index."""
    if variable.space:
        return Range(symbol(variable), variable.space.low, variable.space.high)
    values = variable.values or (0, variable.size - 1)
    return Range(symbol(variable), sympy.Rational(min(values)), sympy.Rational(max(values)))
