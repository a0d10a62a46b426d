"""Proving that a sum of densities, roots, gamma functions and normal tails is zero."""

from collections.abc import Callable

import sympy

from fgsym.families.density import Density
from fgsym.forms.atoms import Guarded
from fgsym.forms.conditions import pruned
from fgsym.forms.form import ONE, Base, Form, Sum, common_factor, power, written_sum
from fgsym.forms.polynomials import TooLargeError
from fgsym.forms.powers import combined, gathered, spread
from fgsym.forms.probit import Mass, Mills, Phi
from fgsym.forms.ring import Ring

_MOST_TERMS = 400


def vanishes(ring: Ring, form: Form, is_zero: Callable[[Form], bool]) -> bool:
    """Terms are alike if their ratio is a rational function, and `is_zero` decides whether those of one kind cancel."""
    kinds: dict[Form, list[Form]] = {}
    for term in _Terms(ring).of(form):
        ratios = ((first, _reduced(ring, term / first)) for first in kinds)
        first, ratio = next((pair for pair in ratios if _is_rational(pair[1])), (term, ONE))
        kinds.setdefault(first, []).append(ratio)
    sums = (written_sum(ratio / common_factor(ratios) for ratio in ratios) for ratios in kinds.values())
    return all(not total or is_zero(total) for total in sums)


def _reduced(ring: Ring, form: Form) -> Form:
    return combined(ring, gathered(ring, spread(ring, form, sympy.S.One, {})))


def _is_rational(form: Form) -> bool:
    return all(
        leaf.is_symbol and k.denominator == 1 if isinstance(leaf, sympy.Basic) else False for leaf, k in form.leaves()
    )


class _Terms:
    """Multiplies a form out into products, in which equal roots and error functions are written alike."""

    def __init__(self, ring: Ring) -> None:
        self._ring = ring
        self._errors: list[sympy.Expr] = []

    def of(self, form: Form) -> list[Form]:
        pending, done = [form], list[Form]()
        while pending:
            if len(pending) + len(done) > _MOST_TERMS:
                raise TooLargeError
            term = pruned(self._ring, pending.pop())
            opened = next(
                ((b, k, found) for b, k in term.powers.items() if (found := self._opened(b)) != power(b)), None
            )
            sums = [
                base
                for base, k in term.powers.items()
                if isinstance(base, Sum) and k > 0 and not _is_rational(power(base))
            ]
            if opened and opened[1].denominator == 1:
                pending.append(term / power(*opened[:2]) * opened[2] ** int(opened[1]))
            elif sums:
                pending += [term / power(sums[0]) * part for part in sums[0].parts]
            elif term:
                done.append(term)
        return done

    def _opened(self, base: Base) -> Form:
        ring = self._ring
        if isinstance(base, Density | Guarded | Mills | Mass):
            return ring.read(base.opened())
        if isinstance(base, Phi):
            return ring.read((1 + sympy.erf(base.args[0] / sympy.sqrt(2), evaluate=False)) / 2)
        if isinstance(base, sympy.erf):
            for known in self._errors:
                if (ratio := _reduced(ring, ring.read(base.args[0] / known.args[0]))) in (ONE, -ONE):
                    return ratio * power(known)
            self._errors.append(base)
        if isinstance(base, sympy.Pow) and base.base.is_Add:
            factored = ring.write(ring.factored(ring.read(base.base), {}))
            if not factored.is_Add and factored != base.base and len(ring.read(factored).powers) > 1:
                return (
                    gathered(ring, spread(ring, ring.read(factored), base.exp, {}))
                    if _splits(ring, factored)
                    else power(base)
                )
        return power(base)


def _splits(ring: Ring, expression: sympy.Expr) -> bool:
    return expression not in spread(ring, ring.read(expression), sympy.S.Half, {})
