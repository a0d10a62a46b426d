"""Which of several forms is the largest, over the whole of the parameters' domains."""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product as choices

import sympy
from flint import fmpq

from fgsym.forms.atoms import Guarded, Unsolved
from fgsym.forms.export import to_sympy
from fgsym.forms.form import ONE, ZERO, Base, Compound, Form, Largest, Sum, common_factor, power, product, written_sum
from fgsym.forms.polynomials import Polynomial, Polynomials, TooLargeError, is_exponential
from fgsym.forms.ring import Bounds, Ring

_MOST_ALTERNATIVES = 12
_DIGITS = 40
_POLYA_EXPONENT = 24


def maximum(ring: Ring, forms: Sequence[Form]) -> Form:
    """The largest of some entries of a table, with a `Largest` over those that cannot be ruled out."""
    if all(form.is_number for form in forms):
        return max(forms, key=lambda form: form.coefficient)
    common = common_factor(forms)
    shares_number = all(form.coefficient == common.coefficient for form in forms if form)
    common = Form(
        common.coefficient if shares_number else ONE.coefficient,
        {b: k for b, k in common.powers.items() if _sign(ring, b) > 0},
    )
    parts = [form / common for form in forms if form]
    nested = _undominated(ring, parts)
    flat = [alternative for part in nested for alternative in _alternatives(part)]
    if len(nested) < len(flat) <= _MOST_ALTERNATIVES:
        nested = min(_undominated(ring, flat), nested, key=lambda kept: sum(part.size for part in kept))
    return common * (power(Largest(tuple(nested))) if len(nested) > 1 else nested[0])


def first_largest(ring: Ring, forms: Sequence[Form]) -> int | None:
    """The position of the first form that is never beaten, if there provably is one."""
    if all(form.is_number for form in forms):
        return max(range(len(forms)), key=lambda position: forms[position].coefficient)
    unbeaten = (index for index, form in enumerate(forms) if all(at_least(ring, form, other) for other in forms))
    return next(unbeaten, None)


def is_nonnegative(ring: Ring, form: Form) -> bool:
    """Whether a form is provably at least zero wherever its atoms are within their bounds."""
    signs = (_sign(ring, base) for base, exponent in form.powers.items() if exponent % 2)
    return not form or form.coefficient * math.prod(signs) > 0


def _undominated(ring: Ring, forms: Sequence[Form]) -> list[Form]:
    kept: list[Form] = []
    for form in forms:
        if not any(at_least(ring, other, form) for other in kept):
            kept = [*(other for other in kept if not at_least(ring, form, other)), form]
    return kept


def at_least(ring: Ring, first: Form, second: Form) -> bool:
    """Whether one table entry is provably never below another."""
    if first == second or second == ZERO:
        return True

    def beats(a: Form, b: Form) -> bool:
        common = common_factor([a, b])
        return is_nonnegative(ring, common * written_sum([a / common, -b / common]))

    if beats(first, second):
        return True
    ours, theirs = _alternatives(first), _alternatives(second)
    return len(ours) + len(theirs) > 2 and all(any(beats(a, b) for a in ours) for b in theirs)


def _alternatives(form: Form) -> list[Form]:
    """Products whose largest is the form, which is a table entry and so not negative."""
    maxima = {base: int(k) for base, k in form.powers.items() if isinstance(base, Largest) and k > 0}
    if math.prod(len(base.parts) for base in maxima) > _MOST_ALTERNATIVES:
        return [form]
    rest = form / product(power(base, k) for base, k in maxima.items())
    options = ([part**k for part in base.parts] for base, k in maxima.items())
    return [rest * product(chosen) for chosen in choices(*options)]


def _sign(ring: Ring, base: Base) -> int:
    """1 for a base that is never negative, -1 for one that is never positive, and 0 where neither is proved."""
    low, high = _bounds(ring, base)
    return 1 if low is not None and low >= 0 else -1 if high is not None and high <= 0 else 0


def _bounds(ring: Ring, base: Base) -> Bounds:
    if base not in ring.bounds:
        if isinstance(base, Compound):
            sign = _sign_of_sum(ring, base) if isinstance(base, Sum) else 1  # the others are made of table entries
            ring.bounds[base] = Fraction(0) if sign > 0 else None, Fraction(0) if sign < 0 else None
        else:
            ring.bounds[base] = _derived_bounds(ring, base)
    return ring.bounds[base]


def _sign_of_sum(ring: Ring, base: Sum) -> int:
    if all(is_nonnegative(ring, part) for part in base.parts):
        return 1
    if side := next((side for side in (1, -1) if _least_is_nonnegative(ring, base, side)), 0):
        return side
    if all(atom.is_number for atom in base.atoms):
        value = to_sympy(power(base))
        return 1 if value.is_nonnegative else -1 if value.is_nonpositive else int(bool(value.equals(0)))
    with suppress(TooLargeError):
        polynomials = ring.polynomials([power(base)], rewrites={})
        polynomial = polynomials.lift(power(base))
        for index in range(len(polynomials.leaves)):
            if (polynomial := _onto_half_line(ring, polynomials, polynomial, index)) is None:
                return 0
        # A polynomial that is positive has positive coefficients once multiplied by enough of 1 + t (Pólya).
        for exponent in (0, _POLYA_EXPONENT) if len(polynomials.leaves) <= 2 else (0,):
            raised = (
                polynomial * math.prod(1 + t for t in polynomials.context.gens()) ** exponent
                if exponent
                else polynomial
            )
            if len(signs := {1 if coefficient > 0 else -1 for coefficient in raised.coeffs()}) < 2:
                return sum(signs) or 1
    return 0


def _least_is_nonnegative(ring: Ring, base: Sum, side: int) -> bool:
    """For a linear sum, or its negative, by taking each atom at the worse of its bounds."""
    least = Fraction(0)
    for part in base.parts:
        k = side * Fraction(int(part.coefficient.p), int(part.coefficient.q))
        [(atom, exponent)] = part.powers.items() if len(part.powers) == 1 else [(None, 0)]
        end = Fraction(1) if part.is_number else _bounds(ring, atom)[k < 0] if exponent == 1 else None
        if end is None:
            return False
        least += k * end
    return least >= 0


def _derived_bounds(ring: Ring, atom: sympy.Expr) -> Bounds:
    if is_exponential(atom):
        argument = ring.read(atom.args[0])
        if is_nonnegative(ring, argument):
            return Fraction(1), None
        return Fraction(0), Fraction(1) if is_nonnegative(ring, -argument) else None
    if isinstance(atom, sympy.erf):
        return Fraction(-1), Fraction(1)
    if isinstance(atom, Unsolved | Guarded):
        body = atom.args[isinstance(atom, Guarded)]
        return Fraction(0) if is_nonnegative(ring, ring.read(body)) else None, None
    if atom.is_number and atom.is_real and not atom.has(Unsolved):
        value = Fraction(str(atom.evalf(_DIGITS)))
        margin = abs(value) / 10 ** (_DIGITS - 5)
        return value - margin, value + margin
    keeps_sign = isinstance(atom, sympy.Pow | sympy.factorial | sympy.gamma)
    if atom.is_nonnegative or (keeps_sign and is_nonnegative(ring, ring.read(atom.args[0]))):
        return Fraction(0), None
    return None, None


def _onto_half_line(ring: Ring, polynomials: Polynomials, polynomial: Polynomial, index: int) -> Polynomial | None:
    """A polynomial of the same sign, in a generator that runs over [0, inf) in place of its own interval."""
    low, high = _bounds(ring, polynomials.leaves[index])
    if polynomials.units[index] != 1:  # a root or power of the leaf keeps only its side of 0 and 1
        low = Fraction(1 if low is not None and low >= 1 else 0)
        high = Fraction(1) if high is not None and high <= 1 else None
    if low == 0 and high is None:
        return polynomial
    coefficients = polynomials.coefficients(polynomial, [index])
    if low is None and high is None:
        return polynomial if all(k % 2 == 0 for (k,) in coefficients) else None
    t, one = polynomials.context.gen(index), polynomials.context.constant(1)
    a, b = (None if end is None else fmpq(end.numerator, end.denominator) for end in (low, high))
    above, below = (a + t, one) if b is None else (b - t, one) if a is None else (a + b * t, 1 + t)
    degree = max((k for (k,) in coefficients), default=0)
    terms = (polynomials.multiply(c, above**k * below ** (degree - k)) for (k,), c in coefficients.items())
    return sum(terms, 0 * one)
