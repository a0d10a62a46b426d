"""Error functions as the standard normal distribution function, for showing."""

import sympy

from fgsym.forms.form import Base, Form, Sum, common_factor, power, product, written_sum
from fgsym.forms.ring import Ring


class Phi(sympy.Function):
    """Stands for `(1 + erf(x/√2))/2`, and has no algebra of its own."""


def with_phi(ring: Ring, form: Form) -> Form:
    """An equal form, with each `a + b erf(x/√2)` as `(a + b) Φ(x) + (a - b) Φ(-x)`."""
    if not any(map(_is_normal, form.atoms())):
        return form
    rewritten = (_sum(ring, b) ** int(k) if isinstance(b, Sum) else power(b, k) for b, k in form.powers.items())
    return Form(form.coefficient, {}) * product(rewritten)


def _sum(ring: Ring, base: Sum) -> Form:
    parts = _split(ring, base) or [with_phi(ring, part) for part in base.parts]
    common = Form(common_factor(parts).coefficient, {})
    return common * written_sum(part / common for part in parts)


def _split(ring: Ring, base: Sum) -> list[Form] | None:
    """The two terms of a sum that is linear in its only error function."""
    if len(atoms := list(filter(_is_normal, base.atoms))) != 1:
        return None
    [atom] = atoms
    a = [part for part in base.parts if atom not in part.powers]
    b = [part / power(atom) for part in base.parts if atom in part.powers]
    if any(atom in part.atoms() for part in a + b):
        return None
    x = sympy.sqrt(2) * atom.args[0]
    terms = ring.total([*a, *(-part for part in b)]) * power(Phi(-x)), ring.total(a + b) * power(Phi(x))
    return [term for term in terms if term]


def _is_normal(atom: Base) -> bool:
    return isinstance(atom, sympy.erf) and sympy.sqrt(2) in sympy.Mul.make_args(atom.args[0])
