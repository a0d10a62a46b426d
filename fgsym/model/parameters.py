"""Parameters: the symbols that stay in an answer, and their domains."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import sympy

from fgsym import limits
from fgsym.errors import InputError, listing
from fgsym.forms.ring import Ring
from fgsym.model.graph import Entries


@dataclass(frozen=True)
class Domain:
    """The values that each entry of a parameter may take: an interval, or some numbers within it."""

    low: sympy.Expr = -sympy.oo
    high: sympy.Expr = sympy.oo
    low_open: bool = True
    high_open: bool = True
    integer: bool = False
    choices: tuple[sympy.Expr, ...] = ()
    simplex: bool = False  # the last axis sums to one

    def __post_init__(self) -> None:
        if not all(end.is_number and end.is_extended_real for end in (self.low, self.high)):
            raise InputError("the ends of a parameter's domain must be real numbers")
        if self.low > self.high or (self.low == self.high and (self.low_open or self.high_open)):
            raise InputError(f"the domain {self} is empty")

    def __str__(self) -> str:
        if self.choices:
            return f"{{{listing(self.choices)}}}"
        low, high = (str(end).replace("oo", "inf") for end in (self.low, self.high))
        interval = f"{'(' if self.low_open else '['}{low}, {high}{')' if self.high_open else ']'}"
        return f"the integers of {interval}" if self.integer else interval

    def __contains__(self, value: sympy.Expr) -> bool:
        if not value.is_real or (self.integer and not value.is_integer) or (self.choices and value not in self.choices):
            return False
        above = value > self.low if self.low_open else value >= self.low
        return bool(above and (value < self.high if self.high_open else value <= self.high))

    @property
    def assumptions(self) -> dict[str, bool]:
        """What sympy may assume of a symbol in this domain."""
        zero_is_in = sympy.S.Zero in self
        facts = {"integer" if self.integer else "real": True}
        if self.low >= 0:
            facts["nonnegative" if zero_is_in else "positive"] = True
        elif self.high <= 0:
            facts["nonpositive" if zero_is_in else "negative"] = True
        return facts

    @classmethod
    def of(cls, symbol: sympy.Expr) -> "Domain":
        """The domain that a symbol's own assumptions state."""
        zero, infinity = sympy.S.Zero, sympy.oo
        low, high = zero if symbol.is_nonnegative else -infinity, zero if symbol.is_nonpositive else infinity
        excludes_zero = symbol.is_zero is False
        return cls(low, high, low != 0 or excludes_zero, high != 0 or excludes_zero, bool(symbol.is_integer))


NAMED_DOMAINS = {
    "reals": Domain(),
    "integers": Domain(integer=True),
    "naturals": Domain(sympy.S.Zero, low_open=False, integer=True),
    "simplex": Domain(sympy.S.Zero, sympy.S.One, low_open=False, high_open=False, simplex=True),
}


@dataclass(eq=False)
class Parameter:
    """A symbol, or an array of them if it has a shape."""

    name: str
    domain: Domain
    symbol: sympy.Expr
    entries: Entries
    # The leading indices of the rows that sum to one.
    unit_rows: set[tuple[int, ...]]

    @classmethod
    def new(cls, name: str, domain: Domain, shape: tuple[int, ...] = (), symbol: sympy.Expr = None) -> "Parameter":
        limits.require_within(math.prod(shape), limits.SYMBOLIC_TABLE_ENTRIES, f"the size of '{name}'")
        if domain.simplex and not shape:
            raise InputError(f"'{name}' is in a simplex, so it needs a shape, as in {name}[3]")
        if symbol is None:
            symbol = (sympy.IndexedBase if shape else sympy.Symbol)(name, **domain.assumptions)
        entries = np.empty(shape, object)
        for index in np.ndindex(shape):
            entries[index] = symbol[index] if shape else symbol
        return cls(name, domain, symbol, entries, set(np.ndindex(shape[:-1])) if domain.simplex else set())

    @property
    def shape(self) -> tuple[int, ...]:
        return self.entries.shape

    def declare_in(self, ring: Ring) -> None:
        low, high = _outer_bound(self.domain.low, -1), _outer_bound(self.domain.high, 1)
        for entry in self.entries.flat:
            ring.bound(entry, low, high)
        for row in self.unit_rows:
            ring.sum_to_one(list(self.entries[row]))

    def checked(self, value: Entries) -> Entries:
        """A value for this parameter, or an error that says why it cannot be one."""
        if value.shape != self.shape:
            raise InputError(f"'{self.name}' is {describe_shape(self.shape)}, not {describe_shape(value.shape)}")
        for index in np.ndindex(self.shape):
            if not value[index].is_number:
                raise InputError(f"the value of {self.entries[index]} must be a number, not {value[index]}")
            if value[index] not in self.domain:
                raise InputError(f"{self.entries[index]} = {value[index]} is outside its domain, {self.domain}")
        for row in self.unit_rows:
            if (total := sympy.Add(*value[row])) != 1:
                raise InputError(f"{self.name}{list(row) or ''} must sum to one, but sums to {total}")
        return value


def describe_shape(shape: tuple[int, ...]) -> str:
    if len(shape) > 1:
        return f"a {' x '.join(map(str, shape))} table"
    return f"a list of {shape[0]}" if shape else "a single number"


def _outer_bound(end: sympy.Expr, side: int) -> Fraction | None:
    if end.is_Rational:
        return Fraction(end.p, end.q)
    return Fraction(math.nextafter(float(end), side * math.inf)) if end.is_finite else None
