"""Breaking long mathematics into lines, at its outermost operators."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise

from fgsym.render.maths import (
    COMMA,
    CROSS,
    DOT,
    GIVEN,
    SLASH,
    Brace,
    Fraction,
    Glyph,
    Maths,
    Operator,
    Root,
    Script,
    binds_tightly,
    digits,
    fenced,
    kind_of,
    parts,
    row,
    slashed,
)

Measure = Callable[[Maths], float]

# What a break costs, in units of one more line.
_PENALTIES = {"space": 0.0, "relation": 0.1, "operator": 0.1, "times": 0.45, "comma": 0.2}
_PENALTY_PER_BRACKET = 0.7
_PENALTY_IN_ARGUMENTS = 4.0
_PENALTY_AFTER_OPERATOR = 2.5


def opened_up(item: Maths, measure: Measure, room: float) -> Maths:
    """The item, with each box that is wider than a line rewritten as a row that can be broken."""
    items: list[Maths | None] = [None, *parts(item), None]
    opened = []
    for before, part, after in zip(items, parts(item), items[2:], strict=False):
        if isinstance(part, Fraction | Brace | Root) and measure(part) > room:
            flat = _as_row(part)
            part = opened_up(
                fenced(flat, "[") if binds_tightly(before, after) and not isinstance(part, Brace) else flat,
                measure,
                room,
            )
        opened.append(part)
    return row(*opened)


def _as_row(box: Fraction | Brace | Root) -> Maths:
    if isinstance(box, Root):
        *inside, closing = parts(fenced(box.body))
        return row(*inside, Script(closing, above=row(digits("1"), SLASH, digits("2"))))
    return slashed(box) if isinstance(box, Fraction) else box.body


def broken(item: Maths, measure: Measure, first_room: float, room: float, reserved: float = 0) -> list[Maths]:
    """The lines of an item, the last with some room `reserved`. One that goes on with a product starts with a cross."""
    if measure(item) <= first_room - reserved:
        return [item]
    items = parts(opened_up(item, measure, min(first_room, room - measure(CROSS)) - measure(COMMA)))
    offsets = [0.0, *accumulate(map(measure, items))]
    penalties = _penalties(items, offsets, room)
    breaks = [0, *penalties, len(items)]
    # best[k] is the cost of the lines up to breaks[k], and where the last of them starts.
    best = [(0.0, 0)]
    for end in breaks[1:]:
        options: list[tuple[float, int]] = []
        for position in reversed(range(len(best))):
            start = breaks[position]
            length = offsets[end] - offsets[start] + (measure(CROSS) if start and _is_product(items, start) else 0)
            limit = max((room if start else first_room) - reserved * (end == len(items)), 1)
            if length > limit and options:
                break
            slack = 0.0 if end == len(items) else 0.6 * (1 - length / limit) ** 2
            cost = 1 + penalties.get(end, 0.0) + (slack if length <= limit else 100 * length / limit)
            options.append((best[position][0] + cost, position))
        best.append(min(options, default=(math.inf, 0)))
    cuts = [len(breaks) - 1]
    while cuts[-1]:
        cuts.append(best[cuts[-1]][1])
    return [_line(items, breaks[start], breaks[end]) for end, start in pairwise(cuts)][::-1]


def _is_product(items: tuple[Maths, ...], position: int) -> bool:
    item = items[position]
    return isinstance(item, Glyph) and (item.kind == "times" or item == DOT)


def _line(items: tuple[Maths, ...], start: int, end: int) -> Maths:
    first = items[start]
    if start and _is_product(items, start):
        return row(CROSS, *items[start + 1 : end])
    return row(*items[start + (isinstance(first, Glyph) and first.kind == "space") : end])


def _penalties(items: tuple[Maths, ...], offsets: list[float], room: float) -> dict[int, float]:
    """The positions at which a line may start, and what each costs."""
    kinds = [kind_of(item) for item in items]
    opened, closings = [], {}
    for position, kind in enumerate(kinds):
        if kind == "open":
            opened.append(position)
        elif kind == "close":
            closings[opened.pop()] = position
    penalties: dict[int, float] = {}
    surcharges = [0.0]
    for position, (item, kind) in enumerate(zip(items, kinds, strict=True)):
        if kind == "open":
            is_call = position > 0 and kinds[position - 1] in ("letter", "word")
            is_short = offsets[closings[position]] - offsets[position] < room / 3
            surcharges.append(surcharges[-1] + (_PENALTY_IN_ARGUMENTS if is_call or is_short else _PENALTY_PER_BRACKET))
        elif kind == "close":
            surcharges.pop()
        elif kind == "comma":
            penalties[position + 1] = _PENALTIES[kind] + surcharges[-1]
        elif kind == "relation" and item != GIVEN and len(surcharges) > 1:
            penalties[position] = _PENALTY_IN_ARGUMENTS + surcharges[-1]
        elif kind in _PENALTIES or item == SLASH:
            penalties[position] = _PENALTIES.get(str(kind), 0.0) + surcharges[-1]
        elif isinstance(item, Operator):
            penalties[position + 1] = _PENALTY_AFTER_OPERATOR + surcharges[-1]
    return {position: penalty for position, penalty in sorted(penalties.items()) if 0 < position < len(items)}
