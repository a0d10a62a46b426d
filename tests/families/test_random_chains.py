"""Chains with random lags, ranges and ends, against enumeration. Nothing of fgsym is in the oracle."""

import random
from itertools import product

import numpy as np
import pytest

from tests.helpers import model_of
from tests.test_cases import value


def random_chain(seed):
    """The text of a model, and for any length its variables and its factors as tables."""
    rng = random.Random(seed)
    ranges = {name: (rng.randint(0, 2), rng.randint(-1, 1)) for name in "aby"[rng.randint(0, 1) :]}
    lines = [
        "param T in naturals",
        *(f"var {x}[t] in {{0, 1}} for t in {lo}..T+{hi}" for x, (lo, hi) in ranges.items()),
    ]
    statements = []
    for number in range(rng.randint(2, 4)):
        members = (
            rng.sample(list(product(ranges, [-2, -1, 0, 1])), rng.randint(1, 3)) if number else [("b", -1), ("b", 0)]
        )
        low = max(ranges[x][0] - k for x, k in members) + rng.randint(0, 1)
        high = min(ranges[x][1] - k for x, k in members) - rng.randint(0, 1)
        statements.append((members, "t", (low, high)))
    statements += [([("b", ranges["b"][1] - rng.randint(0, 1))], "T", None), ([("b", ranges["b"][0] + 1)], "0", None)]
    tables = []
    for number, (members, base, span) in enumerate(statements[: len(statements) - rng.randint(0, 2)]):
        tables.append(np.reshape([rng.randint(1, 9) for _ in range(2 ** len(members))], [2] * len(members)))
        scope = ", ".join(f"{x}[{base}+{k}]" for x, k in members)
        ending = f" for t in {span[0]}..T+{span[1]}" if span else ""
        lines.append(f"factor f{number}{'[t]' * bool(span)}({scope}) = {tables[-1].tolist()}{ending}")

    def unrolled(size):
        variables = [(x, t) for x, (low, high) in ranges.items() for t in range(low, size + high + 1)]
        factors = [
            ([(x, t + k) for x, k in members], table)
            for (members, base, span), table in zip(statements, tables, strict=False)
            for t in (range(span[0], size + span[1] + 1) if span else [size * (base == "T")])
        ]
        return variables, factors

    return "\n".join(lines), unrolled


def joint(unrolled, size, y):
    variables, factors = unrolled(size)
    hidden = [variable for variable in variables if variable[0] != "y"]
    states = dict(zip(hidden, np.indices([2] * len(hidden), sparse=True), strict=True))
    states |= dict(zip((variable for variable in variables if variable[0] == "y"), y, strict=False))
    table = np.ones([2] * len(hidden))
    for scope, entries in factors:
        table = table * entries[tuple(states[variable] for variable in scope)]
    return hidden, table


def is_answered(seed):
    text, unrolled = random_chain(seed)
    try:
        generated = model_of(text).compile("y")
    except ValueError as error:
        assert "give 'T' a value" in str(error)
        return False
    for size in (7, 8):
        y = np.random.default_rng(seed).integers(0, 2, sum(x == "y" for x, _ in unrolled(size)[0]))
        hidden, table = joint(unrolled, size, y)
        assert generated.log_partition({"y": y}) == pytest.approx(np.log(table.sum()))
        marginals, (best, _) = generated.marginals({"y": y}), generated.most_probable({"y": y})
        expected = [np.moveaxis(table, k, 0)[1].sum() / table.sum() for k in range(len(hidden))]
        assert np.concatenate([own[:, 1] for own in marginals.values()]) == pytest.approx(expected)
        assert table[tuple(np.concatenate(list(best.values())))] == table.max()
    return True


def test_random_chains():
    assert sum(map(is_answered, range(40))) >= 36


def test_random_closed_forms():
    found = 0
    for seed in range(40):
        text, unrolled = random_chain(seed)
        if "y[t+" not in text and "a[" not in text:
            text = "\n".join(line for line in text.split("\n") if not line.startswith("var y"))
            if z := model_of(text).derive().answers["z"]:
                found += 1
                assert value(z, {"T": 7}) == pytest.approx(joint(unrolled, 7, [0] * 9)[1].sum())
    assert found
