"""A polynomial and an exponential times a normal tail, integrated by parts."""

import sympy

from fgsym.families.kernels import Kernel
from fgsym.families.normal import Normal
from fgsym.families.spaces import Space
from fgsym.forms.atoms import holding
from fgsym.forms.conditions import between
from fgsym.forms.degrees import DegreeError, affine, coefficients
from fgsym.forms.form import Form, power
from fgsym.forms.powers import gathered
from fgsym.forms.probit import Mass, Phi
from fgsym.forms.signs import above_zero, is_nonzero
from fgsym.integrals.cases import Stretch
from fgsym.integrals.points import at
from fgsym.integrals.work import Work


def by_parts(work: Work, stretch: Stretch, space: Space) -> tuple[list[Form], Form] | None:
    """The terms at the ends, and what is left to integrate, which is Gaussian."""
    ring, x, varying = work.ring, space.symbol, holding(stretch.term, {space.name})
    tails = [base for base, k in varying.powers.items() if isinstance(base, Phi | Mass) and k == 1]
    if space.kind != "reals" or len(tails) != 1:
        return None
    [tail], kernel = tails, Kernel(ring, varying / power(tails[0]), x, "reals")
    rate = kernel.take_coefficient(1)
    try:
        slopes = [affine(argument, x).slope for argument in tail.args]
    except DegreeError:
        return None
    if (polynomial := kernel.polynomial()) is None or not (rate == 0 or is_nonzero(ring, ring.read(rate))):
        return None
    front = stretch.term / varying * gathered(ring, kernel.constant) * work.read(_antiderivative(polynomial, rate, x))
    ends = []
    for side, end in ((-1, stretch.low), (1, stretch.high)):
        if not end.is_infinite:
            ends.append(ring.read(sympy.S(side)) * at(work, front * power(tail), space, end))
            continue
        rising = [above_zero(ring, ring.read(side * slope)) for slope in slopes]
        falling = [above_zero(ring, ring.read(-side * slope)) for slope in slopes]
        if not (above_zero(ring, ring.read(-side * rate)) or falling[-1] or (isinstance(tail, Mass) and rising[0])):
            return None
    signs = (-1, 1)[-len(slopes) :]
    change = sympy.Add(
        *(sign * slope * Normal(u, 0, 1) for sign, slope, u in zip(signs, slopes, tail.args, strict=True))
    )
    work.cite("integration by parts")
    return ends, -front * ring.read(change * between(stretch.low, x, stretch.high))


def _antiderivative(polynomial: sympy.Expr, rate: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
    """That of `polynomial × exp(rate x)`."""
    terms = coefficients(polynomial, x).items()
    if rate == 0:
        return sympy.Add(*(c * x ** (k + 1) / (k + 1) for k, c in terms))
    parts = (c * sympy.ff(k, j) * x ** (k - j) / (-rate) ** j for k, c in terms for j in range(k + 1))
    return sympy.Add(*parts) * sympy.exp(rate * x) / rate
