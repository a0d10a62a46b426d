"""A chain with dots for its other steps, and plates as boxes."""

from collections.abc import Collection, Iterable

from fgsym.derive.plates import Plates
from fgsym.model.graph import Factor
from fgsym.model.variables import Variable
from fgsym.plan.chain import Chain
from fgsym.render import maths
from fgsym.render.figures.scene import Edge, Scene, Shape
from fgsym.render.general.opening import General

_PITCH = complex(6.4, 5.0)


def _scene(
    general: General, variables: Iterable[Variable], factors: Iterable[Factor], observed: Collection[Variable]
) -> Scene:
    notation = general.notation
    shapes = {v.name: Shape(v.name, "variable", notation.variable(v), v in observed) for v in variables}
    edges = []
    for factor in factors:
        is_arrow = factor.is_conditional and notation.is_network
        shapes[factor.name] = own = Shape(factor.name, "factor", None if is_arrow else notation.name(factor.name))
        edges += [Edge(own, shapes[v.name], is_arrow and not k) for k, v in enumerate(factor.scope)]
    return Scene(list(shapes.values()), edges)


def _spread(cells: dict[str, complex]) -> dict[str, complex]:
    """Two nodes in one cell are moved apart."""
    taken: set[complex] = set()
    for key, cell in cells.items():
        while cell in taken:
            cell -= 0.5j
        taken.add(cell)
        cells[key] = complex(cell.real * _PITCH.real, cell.imag * _PITCH.imag)
    return cells


def of_chain(general: General, chain: Chain, room: float) -> Scene:
    """The general step between dots, with its earlier members."""
    factors = chain.step.factors
    variables = list(dict.fromkeys([*chain.step.variables, *(v for factor in factors for v in factor.scope)]))
    lanes = [*chain.hidden_lanes, *(lane for lane in chain.lanes if lane not in chain.hidden_lanes)]
    cells: dict[str, complex] = {}
    for variable in variables:
        found = chain.located([chain.window.members[variable.name]])
        cells[variable.name] = complex(found[0][1] - chain.time, lanes.index(found[0][0])) if found else -1j
    for factor in factors:
        middle = sum(cells[v.name] for v in factor.scope) / max(1, len(factor.scope))
        is_stacked = len(factor.scope) > 2 and len({cells[v.name].real for v in factor.scope}) == 1
        cells[factor.name] = complex(
            round(2 * middle.real) / 2 + is_stacked, round(2 * middle.imag + 0.6 * is_stacked) / 2
        )
    scene = _scene(general, variables, factors, chain.observed)
    shapes = {shape.key: shape for shape in scene.shapes}
    for lane in (lane for lane in chain.hidden_lanes if lane.memory):
        for side, lag in ((-1, lane.memory), (1, 0)):
            name = lane.at(chain.time - lag)[0].name
            scene.shapes.append(dots := Shape(f"dots {side} {name}", "leaf", maths.Glyph("sign", r"\cdots", "⋯", 1.4)))
            scene.edges.append(Edge(shapes[name], dots))
            cells[dots.key] = cells[name] + 0.65 * side
    scene.arrange(_spread(cells), room, may_nudge=True)
    for factor in (factor for factor in factors if chain.plates[factor]):
        counters = {span.counter.name for span in chain.plates[factor]}
        inside = [v.name for v in factor.scope if counters & chain.window.behind(frozenset([v.name]))]
        scene.enclose([factor.name, *inside], general.span(*chain.plates[factor][-1]), room)
    return scene


def of_plates(general: General, plates: Plates, room: float) -> Scene:
    """What is outside all plates stands in one column, and each plate to its right."""
    window, paths, cells = plates.window, plates.paths, {}
    outside = [v for v in window.variables.values() if not paths[v]]
    for position, variable in enumerate(outside):
        cells[variable.name] = complex(0, 0.7 * (position - (len(outside) - 1) / 2))
    for position, plate in enumerate(plates.plates):
        own = sorted((v for v in window.variables.values() if paths[v][:1] == plate.path), key=lambda v: len(paths[v]))
        for column, variable in enumerate(own, 1):
            cells[variable.name] = complex(1.25 * column + 0.2, 1.6 * (position - (len(plates.plates) - 1) / 2))
    for factor in window.factors.values():
        places = [cells[v.name] for v in factor.scope] or [0j]
        last = max(places, key=lambda place: place.real)
        is_far = any(0 < place.real < last.real - 1.5 or place.real == 0 < last.real - 1.5 for place in places)
        cells[factor.name] = last - 0.55 - 0.6j * is_far if last.real else sum(places) / len(places) - 0.55
    observed = [v for v in window.variables.values() if not plates.strands.is_hidden(window.members[v.name])]
    scene = _scene(general, window.variables.values(), window.factors.values(), observed)
    scene.arrange(_spread(cells), room, may_nudge=False)
    for path in sorted(
        dict.fromkeys(own[:k] for own in paths.values() for k in range(1, len(own) + 1)), key=len, reverse=True
    ):
        scene.enclose(
            [item.name for item, own in paths.items() if own[: len(path)] == path], general.span(*path[-1]), room
        )
    return scene
