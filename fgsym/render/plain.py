"""Mathematics as one line of Unicode text."""

import re

from fgsym.render.maths import (
    TO,
    Brace,
    Either,
    Fraction,
    Glyph,
    Maths,
    Matrix,
    Operator,
    Root,
    Row,
    Script,
    binds_tightly,
    slashed,
)

_RAISED = str.maketrans("0123456789−*", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻*")


def to_plain(item: Maths) -> str:
    match item:
        case Glyph(kind="operator" | "relation") if item != TO:
            return f" {item.text} "
        case Glyph():
            return f"{item.text} " if item.kind == "comma" else item.text
        case Row(items):
            return "".join(map(_in_row, (None, *items), items, (*items[1:], None)))
        case Script(base, below, above):
            text = to_plain(base) + (_lowered(to_plain(below)) if below else "")
            return text + (_raised(to_plain(above)) if above else "")
        case Fraction():
            return to_plain(slashed(item))
        case Operator(symbol, below, above):
            return f"{symbol.text}{_lowered(to_plain(below))}{_raised(to_plain(above)) if above else ''} "
        case Matrix(rows, is_cases=True):
            *cases, (last, _) = ([to_plain(part) for part in line] for line in rows)
            return f"({''.join(f'{value} if {test} else ' for value, test in cases)}{last})"
        case Root(body):
            return f"√{_bracketed(to_plain(body))}"
        case Matrix(rows):
            lines = [", ".join(map(to_plain, line)) for line in rows]
            return f"[{', '.join(lines if len(rows[0]) == 1 else (f'[{line}]' for line in lines))}]"
        case Brace(inner) | Either(_, inner):
            return to_plain(inner)


def _in_row(before: Maths | None, part: Maths, following: Maths | None) -> str:
    after = following.kind if isinstance(following, Glyph) else None
    if isinstance(part, Fraction) and binds_tightly(before, following):
        return f"({to_plain(part)})"
    head = part.base if isinstance(part, Script) else part
    needs_space = isinstance(head, Glyph) and head.kind == "function" and following and after != "open"
    return to_plain(part) + " " * bool(needs_space)


def _bracketed(text: str) -> str:
    return text if re.fullmatch(r"\w+", text) else f"({text})"


def _lowered(text: str) -> str:
    return f"_{text}" if re.fullmatch(r"[^\W_]+", text) else f"[{text}]"


def _raised(text: str) -> str:
    return text.translate(_RAISED) if re.fullmatch(r"−?[0-9]+|\*", text) else f"^{_bracketed(text)}"


def width(item: Maths) -> float:
    """The characters of one part of a row, with room for any brackets or space that the row adds to it."""
    return len(to_plain(item)) + 2 * isinstance(item, Fraction) + (isinstance(item, Glyph) and item.kind == "function")
