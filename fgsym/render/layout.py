"""Setting equations in lines of a given width, aligned at their relations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fgsym.render.breaking import Measure, broken
from fgsym.render.document import Display, Equation
from fgsym.render.maths import COMMA, QUAD, Glyph, Maths, Matrix, joined, parts, row

# TeX holds a whole alignment in memory, and one long left side should not indent pages of others.
_MOST_ALIGNED = 12
_WIDEST_LEFT = 0.42


@dataclass(frozen=True)
class Line:
    """What stands before and after the point of alignment."""

    left: Maths | None
    right: Maths
    equation: Equation
    is_last: bool = False
    # Whether the line is too wide however it is broken, as when a single name is.
    overflows: bool = False
    is_centred: bool = False

    @property
    def number_key(self) -> str | None:
        """The key of the equation, on the line that carries its number."""
        return self.equation.key if self.is_last else None


@dataclass(frozen=True)
class Page:
    """A medium's way to measure, the width of its lines, and the part of that which a number takes."""

    measure: Measure
    width: float
    tag: float
    has_braces: bool = True

    @property
    def room(self) -> float:
        return self.width - self.tag

    def fits(self, item: Maths) -> bool:
        """Whether something that cannot be broken fits after a relation, at the start of a line."""
        return self.measure(row(QUAD, Glyph("relation", "=", "=", 1.34), item, COMMA)) <= self.room

    def alignments(self, display: Display) -> Iterator[list[Line]]:
        endings = [","] * (len(display.equations) - 1) + [display.ending]
        equations = [_punctuated(equation, end) for equation, end in zip(display.equations, endings, strict=True)]
        for start in range(0, len(equations), _MOST_ALIGNED):
            group = equations[start : start + _MOST_ALIGNED]
            room = self.room if any(equation.key for equation in group) else self.width
            shares = display.side_by_side and all(self.measure(_whole(equation)) <= room for equation in group)
            yield self._packed(group, room) if shares else self._aligned(group, room)

    def _packed(self, equations: Sequence[Equation], room: float) -> list[Line]:
        lines: list[list[Maths]] = []
        for whole in map(_whole, equations):
            if lines and self.measure(joined(QUAD, [*lines[-1], whole])) <= room:
                lines[-1].append(whole)
            else:
                lines.append([whole])
        return [Line(None, joined(QUAD, line), equations[0], is_centred=True) for line in lines]

    def _aligned(self, equations: Sequence[Equation], room: float) -> list[Line]:
        """With the left sides in a column of their own if that is no worse, and otherwise flush left."""
        left = max(self.measure(equation.left) for equation in equations)
        flush = [line for equation in equations for line in self._flush(equation, room)]
        if left < 0.75 * room:
            beside = [line for equation in equations for line in self._beside(equation, room - left)]
            allowance = len(equations) // 2 if left <= _WIDEST_LEFT * room else 0
            if not any(line.overflows for line in beside) and len(beside) <= len(flush) + allowance:
                return beside
        return flush

    def _beside(self, equation: Equation, room: float) -> list[Line]:
        whole = row(*(part for link in equation.links for part in link))
        if self.measure(whole) <= room:
            return [Line(equation.left, whole, equation, is_last=True)]
        # A brace or a fraction that fits only on a whole line is worth that line.
        if any(self.measure(part) > room - self.measure(QUAD) * 2.5 and self.fits(part) for part in parts(whole)):
            return [Line(equation.left, whole, equation, overflows=True)]
        first, *others = self._lines(equation, [piece for link in equation.links for piece in self._link(link, room)], room)
        return [replace(first, left=equation.left), *others]

    def _flush(self, equation: Equation, room: float) -> list[Line]:
        """The left side starts a line, and whatever does not fit after it goes below, indented."""
        indent = self.measure(QUAD)
        first, *others = broken(equation.left, self.measure, room, room - indent)
        pieces = [first, *(row(QUAD, piece) for piece in others)]
        for position, link in enumerate(equation.links):
            longer = row(pieces[-1], *link)
            is_chain_on_one_line = len(pieces) == 1 and (position == 0 or self.measure(_whole(equation)) <= room)
            if is_chain_on_one_line and self.measure(longer) <= room:
                pieces[-1] = longer
            else:
                pieces += [row(QUAD, piece) for piece in self._link(link, room - indent)]
        return self._lines(equation, pieces, room)

    def _link(self, link: tuple[Glyph, Maths], room: float) -> list[Maths]:
        relation, right = link
        first, *others = broken(right, self.measure, room - self.measure(relation), room - self.measure(QUAD))
        return [row(relation, first), *(row(QUAD, piece) for piece in others)]

    def _lines(self, equation: Equation, pieces: list[Maths], room: float) -> list[Line]:
        last = len(pieces) - 1
        return [Line(None, piece, equation, k == last, self.measure(piece) > room) for k, piece in enumerate(pieces)]


def _punctuated(equation: Equation, mark: str) -> Equation:
    *links, (relation, right) = equation.links
    space = 0.17 * isinstance(parts(right)[-1], Matrix)
    return replace(equation, links=[*links, (relation, row(right, Glyph("sign", mark, mark, 0.28 + space) if mark else None))])


def _whole(equation: Equation) -> Maths:
    return row(equation.left, *(part for link in equation.links for part in link))
