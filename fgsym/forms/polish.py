"""The last rewriting before a form is shown: hyperbolic functions, and the places of signs and exponentials.

The algebra works with polynomials in exponentials, so `2 cosh J` reaches this module as `exp(-J) (1 + exp(2 J))`.
Each rule offers an equal form, and the shortest is kept.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, reduce
from operator import add

import sympy

from fgsym.forms.export import joint_exponent
from fgsym.forms.form import (
    ONE,
    Base,
    Compound,
    Exponent,
    Form,
    Sum,
    common_factor,
    number,
    power,
    product,
    written_sum,
)
from fgsym.forms.grouping import spliced
from fgsym.forms.polynomials import Polynomials, TooLargeError, exponent_gcd, is_exponential

_HALF = Fraction(1, 2)
_MOST_TERMS = 64


@lru_cache(maxsize=2**12)
def polished(form: Form) -> Form:
    """An equal form, for showing. It is not meant for further algebra."""
    return without_leading_minus(_shortest(form))


def length(form: Form) -> float:
    """How long a form looks in print."""
    own = abs(form.coefficient) != 1 or not form.powers
    return own + sum(map(_base_length, form.powers))


def _base_length(base: Base) -> float:
    if isinstance(base, Compound):
        return sum(map(length, base.parts))
    if is_exponential(base):
        return 1.25
    return max(1, len(base.free_symbols)) if isinstance(base, sympy.cosh | sympy.sinh | sympy.tanh) else 1


@lru_cache(maxsize=2**12)
def _shortest(form: Form) -> Form:
    if not any(map(is_exponential, form.atoms())):
        return form
    plain = {base: int(k) for base, k in form.powers.items() if isinstance(base, Sum)}
    centred = {base: _paired(_shifted(base, _centre(base) ** -1)) for base in plain}
    options = []
    for use_centres in (False, True):
        pieces = {
            base: _centre(base) * centred[base] if use_centres and _is_balanced(base, centred[base]) else power(base)
            for base in plain
        }
        start = form * product((pieces[base] / power(base)) ** k for base, k in plain.items())
        options += [*_absorbed(start), start]
    return min((_with_tanh(_inside(option)) for option in options), key=length)


def _inside(form: Form) -> Form:
    """The form with the parts of its compounds polished."""
    return Form(form.coefficient, {}) * product(
        _polished_parts(base) ** int(k) if isinstance(base, Compound) else power(base, k)
        for base, k in form.powers.items()
    )


def _polished_parts(base: Compound) -> Form:
    parts = tuple(map(_shortest, base.parts))
    return written_sum(parts) if isinstance(base, Sum) else power(replace(base, parts=parts))


def _exponentials(form: Form) -> Form:
    return Form(ONE.coefficient, {base: k for base, k in form.powers.items() if is_exponential(base)})


def _centre(base: Sum) -> Form:
    """The exponential halfway between the lowest and the highest of a sum's terms."""
    atoms = dict.fromkeys(atom for part in base.parts for atom in part.powers if is_exponential(atom))
    exponents = {atom: [part.powers.get(atom, 0) for part in base.parts] for atom in atoms}
    return product(power(atom, (min(found) + max(found)) * _HALF) for atom, found in exponents.items())


def _shifted(base: Sum, shift: Form) -> list[Form]:
    return [part * shift for part in base.parts]


def _is_balanced(base: Sum, centred: Form) -> bool:
    """Whether centring and pairing a sum left no exponential among its terms."""
    parts = [part for found in centred.powers if isinstance(found, Sum) for part in found.parts] or [centred]
    return _centre(base) != ONE and all(_exponentials(part) == ONE for part in parts)


def _paired(terms: list[Form]) -> Form:
    """The sum, with each `e^x + e^-x` as `2 cosh x` and each `e^x - e^-x` as `2 sinh x`."""
    pending, done = dict.fromkeys(terms), []
    while pending:
        term = next(iter(pending))
        del pending[term]
        rising = _exponentials(term)
        mirror = term / rising**2
        argument = joint_exponent(rising.powers)
        for partner, function in ((mirror, sympy.cosh), (-mirror, sympy.sinh)):
            if rising != ONE and partner in pending:
                del pending[partner]
                flipped = argument.could_extract_minus_sign()
                sign = -1 if flipped and function is sympy.sinh else 1
                atom = function(-argument if flipped else argument, evaluate=False)
                term = number(2 * sign) * term / rising * power(atom)
                break
        done.append(term)
    return _gathered(done)


def _gathered(terms: list[Form]) -> Form:
    """The sum, with its common factor outside and each exponential written once."""
    common = common_factor(terms)
    common /= _exponentials(common)
    alike: dict[Form, list[Form]] = {}
    for term in terms:
        alike.setdefault(_exponentials(term), []).append(term / common / _exponentials(term))
    return common * written_sum(
        part for shared, group in alike.items() for part in spliced(shared * written_sum(group))
    )


def _absorbed(form: Form) -> Iterator[Form]:
    """The form with its outer exponential moved into one of its sums."""
    outer = _exponentials(form)
    for base, k in form.powers.items():
        if isinstance(base, Sum) and abs(k) == 1:
            terms, rest = _shifted(base, outer ** int(k)), form / outer / power(base, k)
            yield rest * _paired(terms) ** int(k)
            with suppress(TooLargeError):
                if in_tanh := _in_tanh(terms):
                    yield rest * in_tanh ** int(k)


def _in_tanh(terms: list[Form]) -> Form | None:
    """The sum as powers of cosh times a polynomial in tanh, by `e^x = cosh x (1 + tanh x)`, if that saves terms."""
    atoms = dict.fromkeys(atom for term in terms for atom in term.powers if is_exponential(atom))
    if not atoms or any(isinstance(base, Compound) for term in terms for base in term.powers):
        return None
    outside, inside = ONE, [term / _exponentials(term) for term in terms]
    for atom in atoms:
        exponents: list[Exponent] = [term.powers.get(atom, 0) for term in terms]
        highest = max(max(exponents), -min(exponents))
        unit = reduce(exponent_gcd, [highest, *((highest - k) * _HALF for k in exponents)])
        degree, argument = int(highest / unit), atom.args[0] * sympy.Rational(unit)
        tanh = power(sympy.tanh(argument, evaluate=False))
        outside *= power(sympy.cosh(argument, evaluate=False), degree)
        for index, k in enumerate(exponents):
            rising = int(degree + k / unit) // 2
            inside[index] *= written_sum([ONE, tanh]) ** rising * written_sum([ONE, -tanh]) ** (degree - rising)
    ring = Polynomials(inside, {}, _MOST_TERMS, _MOST_TERMS)
    polynomial = reduce(add, map(ring.lift, inside))
    return outside * _gathered(ring.terms(polynomial)) if len(polynomial) <= max(2, len(terms) - 1) else None


def _with_tanh(form: Form) -> Form:
    """The form with each `sinh x / cosh x` as `tanh x`."""
    for base, k in form.powers.items():
        if isinstance(base, sympy.sinh):
            cosh = sympy.cosh(base.args[0], evaluate=False)
            if form.powers.get(cosh, 0) * k < 0:
                tanh = sympy.tanh(base.args[0], evaluate=False)
                form *= power(tanh, k) * power(cosh, k) / power(base, k)
    return form


def without_leading_minus(form: Form) -> Form:
    """The form with `-(1 - a)` as `a - 1`."""
    for base, k in form.powers.items():
        if form.coefficient < 0 and isinstance(base, Sum) and k % 2 and any(p.coefficient < 0 for p in base.parts):
            return -form / power(base, k) * power(Sum(tuple(-part for part in base.parts)), k)
    return form
