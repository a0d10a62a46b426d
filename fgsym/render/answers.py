"""The answers alone, as JSON and as text."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import product
from typing import Any

from fgsym.codegen.evaluate import Real
from fgsym.derive.solution import Entry, Solution
from fgsym.errors import InputError
from fgsym.model.graph import Entries
from fgsym.model.variables import Variable


def answers(solution: Solution) -> dict[str, Any]:
    """What `solve --json` prints. An exact value is text in SymPy's syntax, and a numeric one is a number."""
    plan, values = solution.plan, solution.values
    shown: list[Any] = []

    def written(entry: Entry) -> str | float:
        shown.append(entry)
        return _written(entry)

    def scalar(entry: Entry) -> str | float | None:
        return None if isinstance(entry, Real) and not entry.fits else written(entry)

    def by_state(scope: Sequence[Variable], table: Entries) -> dict[str, str | float]:
        """A variable with no domain is its own key, and stands in the value as a symbol."""
        keys = product(*(variable.labels or [variable.name] for variable in scope))
        found = {",".join(key): written(entry) for key, entry in zip(keys, table.flat, strict=True)}
        if len(found) < table.size:
            raise InputError("the commas in these variables' states would give two joint states the same key")
        return found

    result: dict[str, Any] = {
        "z": scalar(solution.z),
        "log_z": solution.logarithm(solution.z),
        "marginals": {
            ",".join(variable.name for variable in query): by_state(query, values.marginal(step))
            for query, step in plan.marginals.items()
        },
        "messages": {"->".join(edge): by_state(step.scope, values.table(step)) for edge, step in plan.messages.items()},
    }
    if solution.question.maximise:
        best = solution.assignment
        result["map"] = {
            "assignment": None if best is None else {v.name: v.states[position] for v, position in best.items()},
            "value": scalar(solution.total),
            "log_value": solution.logarithm(solution.total),
        }
    definitions = {} if solution.is_numeric else solution.definitions.used_by(shown)
    result["definitions"] = [[str(name), _written(form)] for name, form in definitions.items()]
    return result


def _written(entry: Entry) -> str | float:
    if isinstance(entry, Real):
        return entry.value if entry.fits else f"{Decimal(entry.log).exp():.12e}"
    from fgsym.forms.export import to_text
    from fgsym.forms.polish import polished

    return to_text(polished(entry))


def answers_as_text(solution: Solution) -> str:
    """One line for each answer, in the syntax of SymPy."""
    result, evidence = answers(solution), solution.question.describe_evidence()
    given = f" | {evidence if len(solution.question.evidence) <= 3 else 'evidence'}" if evidence else ""
    lines = []
    for edge, table in result["messages"].items():
        lines += [f"mu[{edge}]({state}) = {_shown(value)}" for state, value in table.items()]
    for query, step in solution.plan.marginals.items():
        keys = product(*([f"{v.name}={label}" for label in v.states] or [v.name] for v in step.scope))
        values = result["marginals"][",".join(variable.name for variable in query)].values()
        lines += [f"p({', '.join(key)}{given}) = {_shown(value)}" for key, value in zip(keys, values, strict=True)]
    if best := result.get("map"):
        states = ", ".join(f"{name}={label}" for name, label in (best["assignment"] or {}).items())
        lines.append(
            "argmax: no joint state is provably the best for all values of the symbols"
            if best["assignment"] is None
            else f"argmax = ({states})"
        )
        lines += _with_logarithm("max", best["value"], best["log_value"])
    else:
        lines += _with_logarithm("Z", result["z"], result["log_z"])
    if result["definitions"]:
        lines += ["where", *(f"  {name} = {text}" for name, text in result["definitions"])]
    return "\n".join(lines)


def _with_logarithm(name: str, value: str | float | None, logarithm: float | None) -> list[str]:
    lines = [] if value is None else [f"{name} = {_shown(value)}"]
    return lines if logarithm is None or math.isinf(logarithm) else [*lines, f"log {name} = {_shown(logarithm)}"]


def _shown(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"
