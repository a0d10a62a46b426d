"""The known ways to get densities wrong: losing a constant that varies, and adding the variances of a product."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy

from fgsym.algebra.tables import Table
from fgsym.check.deciding.values import NoProofError, entrywise
from fgsym.check.deciding.worlds import World
from fgsym.families.density import opened
from fgsym.families.normal import Normal
from fgsym.forms.atoms import holding, mentions
from fgsym.forms.form import ONE, Form, product
from fgsym.forms.matrices import plus
from fgsym.forms.polynomials import is_exponential
from fgsym.forms.powers import gathered, spread
from fgsym.forms.ring import Ring
from fgsym.integrals.gaussians import Gaussians
from fgsym.integrals.work import Work
from fgsym.model.factors import each
from fgsym.model.graph import Factor
from fgsym.model.variables import Variable


def kernel_of(ring: Ring, form: Form, name: str) -> Form:
    """A density less each factor that is constant in its variable."""
    powers = spread(ring, opened(ring, form), sympy.S.One, {})
    varying = {
        base: k
        if name in mentions(base)
        else sympy.Add(*(term for term in sympy.Add.make_args(k) if name in mentions(term)))
        for base, k in powers.items()
    }
    return form and gathered(ring, varying)


def exponential_of(ring: Ring, form: Form) -> Form:
    """What is left of a Gaussian with its constant gone."""
    plain = opened(ring, form)
    return form and Form(ONE.coefficient, {base: k for base, k in plain.powers.items() if is_exponential(base)})


def unnormalised(world: World) -> Iterator[Factor]:
    """Each density whose constant depends on a variable, without that constant."""
    ring = world.graph.ring
    for factor in world.graph.factors.values():
        subjects = [v for v in (factor.scope[:1] if factor.is_conditional else factor.scope) if v.space]
        for subject in subjects:
            kernels = each(factor.forms, lambda form, name=subject.name: kernel_of(ring, form, name))  # type: ignore[misc]
            pairs = zip(factor.forms.flat, kernels.flat, strict=True)
            constants = {gathered(ring, spread(ring, opened(ring, a) / b, sympy.S.One, {})) for a, b in pairs if b}
            if len(constants) > 1 or any(mentions(constant) - {subject.name} for constant in constants):
                yield replace(factor, table=kernels, sums_to_one=False, formula=None)
                break


def with_added_variances(world: World, tables: Sequence[Table], variable: Variable, adds_means: bool) -> Table:
    """The product of some Gaussians, with the sum of their variances for its own."""
    ring, space = world.graph.ring, variable.space
    assert space

    def wrong(*forms: Form) -> Form:
        work = Work(ring, [space.name])
        varying = [form for form in forms if holding(form, {space.name}).powers]
        whole = Gaussians(work, product(forms), space)
        right, parts = whole.merged(), [Gaussians(work, form, space).merged() for form in varying]
        moments = [part[1] for part in parts if part and part[1]]
        if not (right and right[1] and 1 < len(moments) == len(parts)):
            raise NoProofError
        mean = plus(*(own.mean for own in moments)) if adds_means else right[1].mean
        return whole.rest * right[0] * ring.read(Normal(space.value, mean, plus(*(own.variance for own in moments))))

    return entrywise(wrong, *tables)
