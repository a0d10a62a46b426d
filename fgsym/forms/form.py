"""A closed form: a rational number times powers of bases.

sympy multiplies `3*(1 - p)` out unasked and reorders what it is given, so the algebra keeps forms of its own.
A base is a `Sum`, a `Largest`, an `Over`, or a sympy expression that is treated as an atom.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

from flint import fmpq

Base: TypeAlias = Any
Exponent: TypeAlias = int | Fraction


class Form:
    """An immutable product. Forms multiply and divide by themselves; a `Ring` adds them."""

    __slots__ = ("_hash", "coefficient", "powers")

    def __init__(self, coefficient: fmpq, powers: Mapping[Base, Exponent]) -> None:
        self.coefficient = coefficient
        self.powers = powers if coefficient else {}
        self._hash: int | None = None

    def __mul__(self, other: Form) -> Form:
        coefficient = self.coefficient * other.coefficient
        if not (self.powers and other.powers):
            return Form(coefficient, self.powers or other.powers)
        return Form(coefficient, _merged((self, other)))

    def __truediv__(self, other: Form) -> Form:
        return self * other**-1

    def __pow__(self, exponent: int) -> Form:
        powers = {base: power * exponent for base, power in self.powers.items()} if exponent else {}
        return Form(self.coefficient**exponent, powers)

    def __neg__(self) -> Form:
        return Form(-self.coefficient, self.powers)

    def __bool__(self) -> bool:
        return bool(self.coefficient)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.coefficient == other.coefficient and self.powers == other.powers

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((int(self.coefficient.p), int(self.coefficient.q), frozenset(self.powers.items())))
        return self._hash

    def __repr__(self) -> str:
        return f"Form({self.coefficient}, {self.powers})"

    @property
    def is_number(self) -> bool:
        return not self.powers

    @property
    def size(self) -> int:
        """How many numbers and names it takes to write the form."""
        written = abs(self.coefficient) != 1 or not self.powers
        return written + sum(base.size if isinstance(base, Compound) else 1 for base in self.powers)

    def leaves(self) -> Iterator[tuple[Base, Exponent]]:
        """Each base that is no sum, with its exponent, at any depth of sums."""
        pending, seen = [self], set()
        for form in pending:
            for base, exponent in form.powers.items():
                if not isinstance(base, Sum):
                    yield base, exponent
                elif base not in seen:
                    seen.add(base)
                    pending += base.parts

    def atoms(self) -> set[Base]:
        """The sympy expressions that the form is built from."""
        return set().union(*(base.atoms if isinstance(base, Compound) else {base} for base in self.powers))


@dataclass(frozen=True, eq=False)
class Compound:
    """A base made of forms. Their order is kept for printing, and ignored in comparing."""

    parts: tuple[Form, ...]

    @cached_property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @cached_property
    def atoms(self) -> set[Base]:
        return set().union(*(part.atoms() for part in self.parts))

    @cached_property
    def _identity(self) -> Hashable:
        return frozenset(self.parts)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compound) and type(other) is type(self) and self._identity == other._identity


class Sum(Compound):
    """The sum of its parts, which are distinct."""

    @cached_property
    def size(self) -> int:
        """A complement such as `1 - p` reads as one name. Any other subtraction counts extra, since it loses digits."""
        extra = -1 if self.is_complement else 2 * sum(part.coefficient < 0 for part in self.parts)
        return sum(part.size for part in self.parts) + extra

    @cached_property
    def is_complement(self) -> bool:
        return len(self.parts) == 2 and ONE in self.parts and any(part.coefficient < 0 for part in self.parts)


class Written(Sum):
    """A sum whose parts are already in the order of print."""


class Largest(Compound):
    """The largest of its parts."""


@dataclass(frozen=True, eq=False)
class Over(Compound):
    """The sum or maximum of its one part over a variable that has no domain."""

    variable: Base
    maximum: bool

    @cached_property
    def size(self) -> int:
        return self.parts[0].size + 2

    @cached_property
    def _identity(self) -> Hashable:
        return self.parts, self.variable, self.maximum


def number(numerator: int | fmpq, denominator: int = 1) -> Form:
    return Form(fmpq(numerator) / denominator, {})


def power(base: Base, exponent: Exponent = 1) -> Form:
    return Form(ONE.coefficient, {base: exponent} if exponent else {})


def product(forms: Iterable[Form]) -> Form:
    factors = list(forms)
    coefficient = ONE.coefficient
    for factor in factors:
        coefficient *= factor.coefficient
    return Form(coefficient, _merged(factors))


def written_sum(terms: Iterable[Form]) -> Form:
    """The sum as it stands, with like terms collected."""
    collected: dict[Hashable, Form] = {}
    for term in terms:
        key = frozenset(term.powers.items())
        like = collected.get(key)
        collected[key] = term if like is None else Form(like.coefficient + term.coefficient, term.powers)
    parts = tuple(term for term in collected.values() if term)
    return power(Sum(parts)) if len(parts) > 1 else next(iter(parts), ZERO)


def common_factor(forms: Iterable[Form]) -> Form:
    """The greatest product that divides each form as it is written, leaving no denominator."""
    nonzero = [form for form in forms if form]
    if not nonzero:
        return ONE
    content = abs(nonzero[0].coefficient)
    for form in nonzero[1:]:
        content = content.gcd(form.coefficient)
    bases = dict.fromkeys(base for form in nonzero for base in form.powers)
    lowest = {base: min(form.powers.get(base, 0) for form in nonzero) for base in bases}
    return Form(content, {base: exponent for base, exponent in lowest.items() if exponent})


def _merged(forms: Iterable[Form]) -> dict[Base, Exponent]:
    powers: dict[Base, Exponent] = {}
    for form in forms:
        for base, exponent in form.powers.items():
            powers[base] = powers.get(base, 0) + exponent
    return {base: exponent for base, exponent in powers.items() if exponent}


ZERO = number(0)
ONE = number(1)
