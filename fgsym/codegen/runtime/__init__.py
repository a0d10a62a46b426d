"""The helpers of generated code.

A generated module gets a copy of those that it uses, so they need only numpy.
"""

import ast
import re
from functools import cache
from pathlib import Path

_MODULES = (
    "arrays",
    "batches",
    "inputs",
    "densities",
    "members",
    "series",
    "chains",
    "filters",
)
_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


@cache
def _definitions() -> dict[str, tuple[str, set[str]]]:
    """The source of each helper, and the names in it."""
    found = {}
    for module in _MODULES:
        source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                name = node.name
                first = min(part.lineno for part in (node, *node.decorator_list))
            elif isinstance(node, ast.Assign):
                name, first = ast.unparse(node.targets[0]), node.lineno
            else:
                continue
            names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
            found[name] = "\n".join(lines[first - 1 : node.end_lineno]), names
    return found


def helper_names() -> set[str]:
    return set(_definitions())


def helpers_for(code: str) -> tuple[list[str], set[str]]:
    """The source of the helpers that some code needs, and every name in use."""
    definitions = _definitions()
    used = set(_WORD.findall(code))
    pending = list(used & definitions.keys())
    for name in pending:
        new = definitions[name][1] - used
        used |= new
        pending += new & definitions.keys()
    return [source for name, (source, _) in definitions.items() if name in used], used
