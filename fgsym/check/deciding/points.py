"""Values for variables with infinite domains, at which the two sides of a claim are compared."""

import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
import sympy

from fgsym.algebra.tables import Table
from fgsym.check.deciding.values import Arithmetic, Value, wrapped
from fgsym.families.density import Density
from fgsym.families.spaces import Space
from fgsym.forms import matrices
from fgsym.forms.atoms import elementary, mentions, rationals
from fgsym.forms.conditions import Sign, condition
from fgsym.forms.degrees import DegreeError, affine
from fgsym.forms.form import Form
from fgsym.model.variables import Variable

_REALS = rationals("1 2 3 -1 -2 1/2 3/2 5/2 -1/2 1/3 4 -3/2")
_SHARES = rationals("1/2 1/3 1/4 2/3 3/4 1/5 2/5 4/5 1/10")
_POINTS, _MOST_POINTS = 3, 12


def covariance(rng: random.Random, size: int) -> sympy.ImmutableMatrix:
    root = sympy.ImmutableMatrix(
        size, size, lambda j, k: rng.choice((1, 2) if j == k else (-1, 1, 2)) * int(bool(j >= k))
    )
    return root * root.T


def value_in(rng: random.Random, space: Space) -> matrices.Value:
    """A simple value inside a space whose ends and size are numbers."""
    if space.size is not None:
        if space.kind == "covariances":
            return matrices.collapsed(covariance(rng, int(space.size)))
        entries = sympy.ImmutableMatrix(
            [rng.choice(_SHARES if space.kind == "simplex" else _REALS) for _ in range(space.size)]
        )
        return matrices.collapsed(entries / sum(entries) if space.kind == "simplex" else entries)
    if space.kind == "integers":
        low = space.low if space.low.is_finite else min(space.high, 3) - 6
        return low + rng.randint(0, int(min(space.high - low, 6)))
    if space.low.is_finite and space.high.is_finite:
        return space.low + rng.choice(_SHARES) * (space.high - space.low)
    step = rng.choice(_REALS)
    return space.low + abs(step) if space.low.is_finite else space.high - abs(step) if space.high.is_finite else step


def label_of(value: matrices.Value, space: Space) -> str:
    """A value as --given takes it."""
    if not space.shape:
        return str(elementary(value))
    size = int(space.shape[0])
    entries = value.tolist() if value.is_Matrix else [[value] * (size if space.shape[1:] else 1)] * size
    return str(entries if space.shape[1:] else [row[0] for row in entries])


def _conditions(forms: Iterable[Form]) -> list[sympy.Expr]:
    """What has to change its sign for the formula of some forms to change."""
    atoms = {atom for form in forms for atom in form.atoms()}
    atoms |= {density.support() for atom in atoms for density in atom.atoms(Density)}
    tests = [
        *(x for atom in atoms for x in atom.atoms(Sign)),
        *(condition(x) for atom in atoms for x in atom.atoms(sympy.Rel)),
    ]
    return sorted({test.args[0] for test in tests}, key=str)


def _between_cuts(space: Space, gaps: list[sympy.Expr]) -> list[sympy.Expr]:
    """A value in each stretch between the places where a formula in one variable changes."""
    cuts = set()
    for gap in (gap for gap in gaps if mentions(gap) == {space.name}):
        with suppress(DegreeError):
            slope, offset = affine(gap, space.symbol)
            cuts.add(-offset / slope)
    ends = sorted({*(cut for cut in cuts if space.low < cut < space.high), space.low, space.high})
    found = [(a + b) / 2 if a.is_finite and b.is_finite else a + 1 if a.is_finite else b - 1 for a, b in pairwise(ends)]
    return (
        [x for x in (*found, *cuts) if x.is_Integer and space.low <= x <= space.high]
        if space.kind == "integers"
        else found * bool(cuts)
    )


def at_points(
    arithmetic: Arithmetic, rng: random.Random, sides: Sequence[Value], variables: Sequence[Variable]
) -> tuple[list[Value], Variable]:
    """Some sides at a few joint values of some variables, and the variable whose states those are."""
    spaces = [variable.space for variable in variables if variable.space]
    gaps = _conditions(form for side in sides for table in side.tables for form in table.entries.flat)
    drawn = [tuple(value_in(rng, space) for space in spaces) for _ in range(4 * _POINTS)]
    # A density may have any value where its formula changes.
    continuous = {space.name for space in spaces if space.kind != "integers"}
    moving = [gap for gap in gaps if continuous & mentions(gap)]

    def is_smooth(point: tuple[matrices.Value, ...]) -> bool:
        values = {space.name: value for space, value in zip(spaces, point, strict=True)}
        return all(matrices.substituted(gap, values) != 0 for gap in moving)

    special = [(value,) for value in _between_cuts(spaces[0], gaps)] if len(spaces) == 1 and not spaces[0].shape else []
    points = (
        list(dict.fromkeys([*list(filter(is_smooth, dict.fromkeys(drawn)))[:_POINTS], *special]))[:_MOST_POINTS]
        or drawn[:1]
    )
    labels = tuple(", ".join(map(label_of, point, spaces)) for point in points)
    stand_in = Variable(", ".join(space.name for space in spaces), labels)
    columns = (
        np.fromiter(map(wrapped, [arithmetic.ring] * len(points), column), object)
        for column in zip(*points, strict=True)
    )
    values = {variable: Table((stand_in,), column) for variable, column in zip(variables, columns, strict=True)}
    return [arithmetic.substituted(side, values) for side in sides], stand_in
