"""The worked cases in tests/cases, through the command line. Enumeration or quadrature confirmed their values."""

import json
import re
import tomllib
from functools import reduce

import pytest
import sympy

from tests.helpers import ROOT


def runs(group):
    return [
        pytest.param(path.parent, run, id=f"{path.parent.name}-{number}")
        for path in sorted((ROOT / "tests" / "cases" / group).glob("*/case.toml"))
        for number, run in enumerate(tomllib.loads(path.read_text(encoding="utf-8"))["run"], 1)
    ]


def written_out(term, counter, last, point):
    return f"({' + '.join(term.replace(f'[{counter}]', f'[{k}]') for k in range(1, int(point[last]) + 1))})"


def value(text, point):
    """An answer at a point. Names are replaced as text, since some of them mean other things to sympy."""
    text = re.sub(r"Sum\((.*), \((\w+), 1, (\w+)\)\)", lambda found: written_out(*found.groups(), point), str(text))
    if point:
        names = "|".join(map(re.escape, sorted(point, key=len, reverse=True)))
        text = re.sub(rf"(?<![\w.])({names})(?!\w)", lambda found: f"({point[found[0]]})", str(text))
    return float(sympy.sympify(text))


@pytest.mark.parametrize(("folder", "run"), runs("finite") + runs("continuous") + runs("families"))
def test_solve(command, folder, run):
    result = json.loads(command("solve", folder / "model.fgs", *run["args"], "--json").out)
    for path, expected in run["expect"].items():
        found = reduce(lambda part, key: part[int(key) if isinstance(part, list) else key], path.split("/"), result)
        for point in run.get("at", [{}]):
            known = dict(point)
            for name, definition in result["definitions"]:
                known[name] = repr(value(definition, known))
            assert value(found, known) == pytest.approx(value(expected, point), rel=1e-12), path


@pytest.mark.parametrize(("folder", "run"), runs("check"))
def test_check(command, folder, run):
    result = command("check", folder / "model.fgs", folder / run["claims"], *run["args"], "--json")
    claims = json.loads(result.out)["claims"]
    assert result.status == run["status"]
    assert {claim["line"] for claim in claims if claim["verdict"] == "proved"} == set(run["holds"])
    refuted = {str(claim["line"]): claim["diagnosis"] or "" for claim in claims if claim["verdict"] == "refuted"}
    assert refuted == run.get("refuted", {})
