"""Lists and names with indices, as users type them."""

import re

# Stands in a list of evidence for a member that is not observed.
MISSING = "?"
_MEMBER = re.compile(r"(\w+)\[(.+)\]")


def split_list(text: str) -> list[str]:
    """The parts between the commas that stand in no brackets."""
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[\[\](),]", text):
        depth += (mark[0] in "[(") - (mark[0] in ")]")
        if mark[0] == "," and depth <= 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [part.strip() for part in (*parts, text[start:])]


def split_member(name: str) -> tuple[str, list[str]]:
    """The family and the indices of a name such as `z[t-1,2]`. Any other name has none."""
    found = _MEMBER.fullmatch(name)
    return (found[1], split_list(found[2])) if found else (name, [])
