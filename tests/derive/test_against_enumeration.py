"""Messages, marginals, Z and the maximum agree with enumeration on seeded random models."""

import random

import pytest

from tests.helpers import model_of
from tests.oracle import POINT, random_model

SEEDS = range(48)
MODES = {
    "exact": (False, {}),
    "symbolic": (True, {}),
    "expanded": (True, {"expand": True}),
    "numeric": (False, {"numeric": True}),
}


@pytest.fixture(params=MODES)
def mode(request):
    return MODES[request.param]


def derived(seed, mode, **question):
    """The oracle, the derivation, and a function that asserts that a result equals the oracle's."""
    oracle = random_model(seed, symbolic=mode[0])
    derivation = model_of(oracle.text()).derive(given=oracle.evidence, **mode[1], **question)

    def agree(result, expected):
        found = derivation.evaluate(result, POINT if oracle.is_symbolic() else {})
        found = list(found.values()) if isinstance(found, dict) else [found]
        if "numeric" in mode[1]:
            assert list(map(float, found)) == pytest.approx(list(map(float, expected)), rel=1e-11, abs=0)
        else:
            assert found == expected

    return oracle, derivation, agree


@pytest.mark.parametrize("seed", SEEDS)
def test_marginals_and_z(seed, mode):
    oracle, derivation, agree = derived(seed, mode)
    agree(derivation.z, [oracle.z()])
    assert list(derivation.marginals) == oracle.hidden
    for name, marginal in derivation.marginals.items():
        agree(marginal, oracle.marginal(name))


@pytest.mark.parametrize("seed", SEEDS)
def test_joint_marginals_from_any_root_and_order(seed, mode):
    rng, names = random.Random(seed), list(random_model(seed, mode[0]).sizes)
    queries = [tuple(rng.sample(names, rng.randint(1, min(3, len(names))))) for _ in range(3)]
    order = rng.sample(names, rng.randint(0, len(names)))
    oracle, derivation, agree = derived(seed, mode, query=queries[:2], root=rng.choice([None, *names]), order=order)
    agree(derivation.z, [oracle.z()])
    for query in queries:
        agree(derivation.marginal(*query), oracle.marginal(*query))


@pytest.mark.parametrize("maximise", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_messages_are_the_textbooks(seed, mode, maximise):
    oracle, derivation, agree = derived(seed, mode, map=maximise)
    messages = derivation.messages
    bridges = [edge for edge in messages if edge[1] not in oracle.behind(*edge)]
    for edge in bridges:
        agree(messages[edge], oracle.message(*edge, combine=max if maximise else sum))
    if seed % 4 < 2:
        assert len(bridges) == 2 * sum(len(scope) for scope, _ in oracle.factors.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_maximum_and_a_consistent_assignment(seed, mode):
    oracle, derivation, agree = derived(seed, mode, map=True)
    agree(derivation.maximum, [oracle.maximum()])
    agree(derivation.z, [oracle.z()])
    assert derivation.assignment is not None or oracle.is_symbolic()
    if derivation.assignment is not None:
        assert list(derivation.assignment) == oracle.hidden
        for point in (POINT, {"p": POINT["q"], "q": POINT["p"] / 9, "a": POINT["a"] / 11}):
            assert oracle.weight(oracle.evidence | derivation.assignment, point=point) == oracle.maximum(point=point)


@pytest.mark.parametrize("seed", SEEDS)
def test_evidence_left_as_symbols(seed):
    oracle = random_model(seed, symbolic=True)
    derivation = model_of(oracle.text()).derive(given=list(oracle.evidence))
    values = (POINT if oracle.is_symbolic() else {}) | oracle.evidence
    assert derivation.evaluate(derivation.z, values) == oracle.z()
    for name in oracle.hidden:
        assert list(derivation.evaluate(derivation.marginal(name), values).values()) == oracle.marginal(name)
