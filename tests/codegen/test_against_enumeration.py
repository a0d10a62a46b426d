"""Generated modules agree with enumeration on seeded random models, row by row of a batch."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from fgsym.codegen import arrays, module
from tests.helpers import model_of
from tests.oracle import random_model

ROWS = 5


@pytest.fixture(params=["usual", "large"])
def code_path(request, monkeypatch):
    """Make small models take the paths of large ones too: matmul, evidence sliced first, and batches in pieces."""
    if request.param == "large":
        monkeypatch.setattr(arrays, "_FEWEST_FOR_MATMUL", 0)
        monkeypatch.setattr(arrays, "_MOST_ENTRIES_AHEAD", 0)
        monkeypatch.setattr(module, "_ENTRIES_AT_ONCE", 60)


def log(fraction):
    return math.log(fraction.numerator) - math.log(fraction.denominator) if fraction else -math.inf


def check_rows(oracle, generated, rng, soft=()):
    """Compare all three functions with the oracle, on a batch of evidence and parameters and on each row alone."""
    rows = [
        (
            {name: rng.randrange(oracle.sizes[name]) for name in oracle.evidence},
            {name: Fraction(rng.randint(1, 9), 10) for name in "pqa"},
            {name: [Fraction(rng.randint(0, 4), 3) for _ in range(oracle.sizes[name])] for name in soft},
        )
        for _ in range(ROWS)
    ]

    def arguments(chosen):
        evidence = {name: np.array([row[0][name] for row in chosen]) for name in oracle.evidence}
        evidence |= {name: np.array([row[2][name] for row in chosen], float) for name in soft}
        return evidence, {name: [float(row[1][name]) for row in chosen] for name in "pqa" * oracle.is_symbolic()}

    def at(row):
        oracle.factors |= {
            f"soft_{name}": ([name], {(k,): str(x) for k, x in enumerate(row[2][name])}) for name in soft
        }
        return {"evidence": row[0], "point": row[1]}

    expected = [log(oracle.z(**at(row))) for row in rows]
    np.testing.assert_allclose(generated.log_partition(*arguments(rows)), expected, rtol=1e-12, atol=1e-12)
    if possible := [row for row, log_z in zip(rows, expected, strict=True) if log_z > -math.inf]:
        evidence, params = arguments(possible)
        marginals, (best, log_values) = generated.marginals(evidence, params), generated.most_probable(evidence, params)
        for k, row in enumerate(possible):
            alone = generated.marginals(
                *({name: np.array(x[k]).tolist() for name, x in d.items()} for d in (evidence, params))
            )
            for name in oracle.hidden:
                marginal = np.array(oracle.marginal(name, **at(row)), float)
                np.testing.assert_allclose(alone[name], marginal, rtol=1e-9, atol=1e-305)
                np.testing.assert_allclose(
                    np.broadcast_to(marginals[name], (len(possible), len(marginal)))[k], alone[name], atol=1e-305
                )
            states = row[0] | {name: int(np.broadcast_to(best[name], len(possible))[k]) for name in oracle.hidden}
            largest = log(oracle.maximum(**at(row)))
            assert np.broadcast_to(log_values, len(possible))[k] == pytest.approx(largest, abs=1e-9)
            assert log(oracle.weight(states, point=row[1])) == pytest.approx(largest, abs=1e-9)
    if len(possible) < ROWS:
        for function in (generated.marginals, generated.most_probable):
            with pytest.raises(ValueError, match="probability zero"):
                function(*arguments(rows))


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_observed_and_soft_evidence(seed, symbolic, code_path):
    oracle, rng = random_model(seed, symbolic), random.Random(seed)
    soft = [name for name in oracle.hidden if rng.random() < 0.2]
    check_rows(oracle, model_of(oracle.text()).compile(list(oracle.evidence), soft), rng, soft)


@pytest.mark.parametrize("seed", [seed for seed in range(60) if seed % 4 != 3])
def test_entries_far_beyond_each_other_and_beyond_float64(seed, code_path):
    oracle, rng = random_model(seed, symbolic=seed % 3 == 0), random.Random(seed)
    for _, table in oracle.factors.values():
        table |= {k: rng.choice(["1e-300", "1e-300", "1e-150", "1e300", "1e-400"]) for k in table if rng.random() < 0.5}
    check_rows(oracle, model_of(oracle.text()).compile(list(oracle.evidence)), rng)


@pytest.mark.parametrize("seed", range(16))
def test_joint_queries_with_evidence_folded_in(seed):
    oracle, rng = random_model(seed), random.Random(seed)
    query = tuple(rng.sample(list(oracle.sizes), 2))
    found = model_of(oracle.text()).compile(query=query, given=oracle.evidence).marginals()[",".join(query)]
    assert found.shape == tuple(oracle.sizes[name] for name in query)
    np.testing.assert_allclose(found.ravel(), np.array(oracle.marginal(*query), float))
