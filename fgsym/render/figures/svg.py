"""Mathematics as the spans of an SVG text."""

from collections.abc import Iterator
from typing import NamedTuple

from fgsym.render.maths import Either, Glyph, Maths, Operator, Row, Script
from fgsym.render.plain import to_plain


class Span(NamedTuple):
    """`drop` is how far below the previous span this one stands, in ems of the whole text."""

    text: str
    is_italic: bool
    size: float
    drop: float


def spans(item: Maths) -> list[Span]:
    found = list(_runs(item, 1.0, 0.0))
    heights = [0.0, *(span.drop for span in found)]
    return [span._replace(drop=span.drop - before) for span, before in zip(found, heights, strict=False)]


def _runs(item: Maths, size: float, drop: float) -> Iterator[Span]:
    match item:
        case Row(items):
            for part in items:
                yield from _runs(part, size, drop)
        case Either(typeset):
            yield from _runs(typeset, size, drop)
        case Script(base, below, None) | Operator(base, below) if below:
            yield from _runs(base, size, drop)
            yield from _runs(below, size * 0.72, drop + size * 0.22)
        case _:
            space = "\u2009" * (isinstance(item, Glyph) and item.kind == "function")
            yield Span(to_plain(item) + space, isinstance(item, Glyph) and item.kind == "letter", size, drop)
