"""Writing a polynomial as a person would: factored, with its terms grouped and `1 - p` brought back."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import factorial, prod

from fgsym.forms.form import ONE, ZERO, Base, Form, Sum, common_factor, power, product, written_sum
from fgsym.forms.polynomials import Polynomial, Polynomials

Grouped = list[tuple[Form, Polynomial]]
_MOST_SPLITS_TRIED = 8


@dataclass(frozen=True)
class Shares:
    """Atoms that sum to one with `rest`: `p` with `1 - p`, or the entries of a row of probabilities."""

    members: tuple[Base, ...]
    rest: Base


class Grouping:
    """Turns the polynomials of one ring into short forms."""

    def __init__(self, ring: Polynomials, shares: Mapping[Base, Shares]) -> None:
        self._ring = ring
        position = {leaf: index for index, leaf in enumerate(ring.leaves) if ring.units[index] == 1}
        self._shares = {
            tuple(position[member] for member in found.members): found.rest
            for found in dict.fromkeys(shares[leaf] for leaf in position if leaf in shares)
            if all(member in position for member in found.members)
        }

    def factored(self, polynomial: Polynomial) -> Form:
        if len(polynomial) <= 1:
            return next(iter(self._ring.terms(polynomial)), ZERO)
        return self.written(*polynomial.factor())

    def written(self, content: object, factors: list[tuple[Polynomial, int]]) -> Form:
        """The form of a factorisation from FLINT."""
        return Form(content, {}) * product(self._irreducible(factor) ** int(count) for factor, count in factors)

    def _irreducible(self, polynomial: Polynomial) -> Form:
        terms = self._ring.terms(polynomial)
        if terms[0].coefficient < 0:
            return -self._positive(-polynomial, [-term for term in terms])
        return self._positive(polynomial, terms)

    def _positive(self, polynomial: Polynomial, terms: list[Form]) -> Form:
        """An irreducible polynomial whose lowest term is positive."""
        flat = power(Sum(tuple(terms))) if len(terms) > 1 else terms[0]
        if len(terms) > 1 and (rest := self._as_rest(polynomial)):
            return rest
        if len(terms) <= 2 or not (groups := self._best_groups(polynomial, len(terms))):
            return flat
        parts = [monomial * self.factored(coefficient) for monomial, coefficient in groups]
        common = common_factor(parts)
        grouped = common * written_sum(term for part in parts for term in spliced(part / common))
        return grouped if grouped.size < flat.size else flat

    def _as_rest(self, polynomial: Polynomial) -> Form | None:
        generators = self._ring.context.gens()
        for indices, rest in self._shares.items():
            if len(polynomial) == len(indices) + 1 and polynomial == 1 - sum(generators[i] for i in indices):
                return power(rest)
        return None

    def _best_groups(self, polynomial: Polynomial, count: int) -> Grouped | None:
        """The terms, grouped by some shares if that undoes a subtraction, or else by the commonest generator."""
        uses = [count - column.count(0) for column in zip(*polynomial.monoms(), strict=True)]
        options = sorted(self._shares, key=lambda indices: -uses[indices[0]])[:_MOST_SPLITS_TRIED]
        if (awkwardness := _awkwardness(polynomial)) > count:
            splits = [self._by_shares(polynomial, indices) for indices in options if uses[indices[0]]]
            scores = [sum(_awkwardness(part) for _, part in split) for split in splits]
            if splits and min(scores) < awkwardness:
                return splits[scores.index(min(scores))]
        index = uses.index(max(uses))
        if uses[index] < 2:
            return None
        leaf, unit = self._ring.leaves[index], self._ring.units[index]
        coefficients = sorted(self._ring.coefficients(polynomial, [index]).items())
        return [(power(leaf, k * unit), coefficient) for (k,), coefficient in coefficients]

    def _by_shares(self, polynomial: Polynomial, indices: tuple[int, ...]) -> Grouped:
        """The polynomial made homogeneous in some shares, by multiplying each term by a power of their sum."""
        coefficients = self._ring.coefficients(polynomial, indices)
        degree = max(map(sum, coefficients))
        bases = [*(self._ring.leaves[index] for index in indices), self._shares[indices]]
        groups: dict[tuple[int, ...], Polynomial] = {}
        for exponents, coefficient in coefficients.items():
            missing = degree - sum(exponents)
            for drawn in combinations_with_replacement(range(len(bases)), missing):
                counts = [drawn.count(position) for position in range(len(bases))]
                key = tuple(a + b for a, b in zip((*exponents, 0), counts, strict=True))
                groups[key] = groups.get(key, 0) + coefficient * (factorial(missing) // prod(map(factorial, counts)))
        return [
            (product(power(base, k) for base, k in zip(bases, key, strict=True)), coefficient)
            for key, coefficient in sorted(groups.items(), reverse=True)
            if coefficient
        ]


def spliced(term: Form) -> tuple[Form, ...]:
    """The terms of a bare sum, which need no brackets in a larger one. Any other form is its own only term."""
    if len(term.powers) == 1 and term.coefficient == ONE.coefficient:
        [(base, exponent)] = term.powers.items()
        if isinstance(base, Sum) and exponent == 1:
            return base.parts
    return (term,)


def _awkwardness(polynomial: Polynomial) -> int:
    """The number of terms, in which those of the rarer sign count twice."""
    negative = sum(coefficient < 0 for coefficient in polynomial.coeffs())
    return len(polynomial) + min(negative, len(polynomial) - negative)
