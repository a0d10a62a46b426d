"""Integrals in claims, from their sign to their differentials."""

from collections.abc import Callable

from fgsym.check.reading.cursor import Cursor
from fgsym.check.reading.tokens import Token, outermost, spelling
from fgsym.check.reading.vocabulary import Node, Vocabulary, node
from fgsym.errors import InputError

# How many variables each sign runs over, at least.
SIGNS = {r"\int": 1, "∫": 1, r"\iint": 2, r"\iiint": 3}


def integral(
    cursor: Cursor, vocabulary: Vocabulary, whole: Callable[[list[Token]], Node], term: Callable[[], Node]
) -> Node:
    """`term` reads a product at the cursor, which is the body where the differential comes first."""
    waiting, ends = SIGNS[cursor.take().text], {}
    while mark := cursor.accept("_", "^"):
        ends[mark.text] = cursor.argument()
    span = node("span", whole(ends["_"]), whole(ends["^"])) if len(ends) == 2 else None
    if "^" in ends and not span:
        raise InputError("an integral has an upper end but no lower one")
    rest, skip_to = cursor.tokens[cursor.position :], 0
    for position, token in outermost(rest):
        waiting += SIGNS.get(token.text, 0) if token.kind != "word" else 0
        run = _differentials(rest, position, vocabulary) if position >= skip_to else []
        if run and len(run) >= waiting:
            own, cursor.position = run[waiting - 1 :], cursor.position + run[-1][2]
            inner = rest[: own[0][1]]
            if not any(t.text in SIGNS for t in inner):
                own, inner = run, rest[:position]
            body = whole(inner) if inner else term() if cursor.peek() else node("number", "1")
            return node("reduce", "integral", tuple((name, span) for name, _, _ in own), None, body)
        waiting, skip_to = waiting - len(run), max(skip_to, run[-1][2] if run else 0)
    raise InputError("an integral needs its differential, as in dx")


def _differentials(tokens: list[Token], position: int, vocabulary: Vocabulary) -> list[tuple[str, int, int]]:
    """Each of those in a row at a position: its variable, and where it starts and ends."""
    found = []
    while position < len(tokens) and (end := _end_of_differential(tokens, position)):
        spelt = spelling(tokens[position:end]).removeprefix("d").removeprefix(r"\mathbf")
        is_upright = tokens[position][:2] == ("word", "d")
        if vocabulary.knows(tokens[position].text) and not is_upright and not _is_last(tokens, end, spelt, vocabulary):
            break
        found.append((vocabulary.find(spelt) or spelt, position, end))
        position = end
    return found


def _is_last(tokens: list[Token], end: int, spelt: str, vocabulary: Vocabulary) -> bool:
    """Where the model has a `d` of its own, a differential is told by its variable and by its place."""
    is_at_end = end == len(tokens) or tokens[end].text in ("d", "+", "-")
    return is_at_end and vocabulary.find(spelt) in vocabulary.graph.spaces


def _end_of_differential(tokens: list[Token], start: int) -> int | None:
    token, cursor = tokens[start], Cursor(tokens[start + 1 :], is_latex=False)
    if token.kind == "word" and token.text[:1] == "d" and token.text[1:] and not cursor.sees("(", "[", "_"):
        return start + 1 if start + 1 == len(tokens) or tokens[start + 1].text[0] in "d+-" else None  # dx in plain text
    if token.text != "d" or (name := cursor.peek()) is None:
        return None
    if cursor.accept(r"\mathbf"):
        cursor.argument()
    elif name.kind not in ("letter", "word") or (name[:2] == ("word", "d") and cursor.peek(1)):
        return None
    else:
        cursor.take()
    if cursor.accept("_"):
        cursor.argument()
    cursor.accept("'")
    return start + 1 + cursor.position
