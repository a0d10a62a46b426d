"""What fgsym prints, it reads back and accepts; and it accepts nothing that has been made wrong."""

import pytest

import fgsym
from tests.check.mutations import trial
from tests.helpers import EXAMPLES, chain, model_of
from tests.oracle import random_model
from tests.render.test_latex import NAMES

STYLES = [
    {"depth": "result"},
    {"binary": "log-ratio"},
    {"sums": "summary"},
    {"depth": "steps"},
    {"depth": "steps", "sums": "summary", "binary": "ratio"},
]


def assert_round_trip(model, styles=STYLES, **question):
    derivation = model.derive(**question)
    for style in styles:
        text = derivation.latex(fragment=True, figures=False, **style)
        report = model.check(text, question.get("given"), map=question.get("map", False), seconds=120)
        report.assert_holds()
        assert len(report.findings) >= text.count(r"\label")


@pytest.mark.parametrize("seed", range(16))
def test_random_derivations_are_read_back_and_hold(seed):
    oracle = random_model(seed, symbolic=seed % 3 > 0)
    given = oracle.evidence if seed % 7 else list(oracle.evidence)
    assert_round_trip(model_of(oracle.text()), given=given, map=seed % 5 == 0)


@pytest.mark.parametrize(
    ("example", "question"),
    [
        ("screening.fgs", {"given": ["T1", "T2"]}),
        ("abstract.fgs", {"query": ["x1", "x4"]}),
        ("abstract.fgs", {"map": True}),
        ("ring.fgs", {"query": ("s1", "s3")}),
        ("garden.bif", {"given": {"Lawn": "wet"}}),
        ("garden.bif", {"given": {"Rain": ">=5mm"}, "map": True}),
        ("parity.fgs", {"messages": [("c", "x"), ("u", "c")]}),
    ],
)
def test_the_examples_are_read_back_and_hold(example, question):
    assert_round_trip(fgsym.load(EXAMPLES / example), **question)


def test_awkward_names_and_named_parts_are_read_back_and_hold():
    assert_round_trip(model_of(NAMES), query="mu", given={"level": r"\input{x}"})
    assert_round_trip(model_of(chain(14, "[[1, p], [q, 2]]")), query="x7")


def test_markdown_is_read_back(tmp_path):
    model = fgsym.load(EXAMPLES / "tree.fgs")
    model.derive("x3", {"x4": 1}).save(tmp_path / "notes.md", depth="steps")
    assert {finding.verdict for finding in model.check(tmp_path / "notes.md", {"x4": 1}).findings} == {"proved"}


@pytest.mark.parametrize("seed", range(6))
def test_altered_claims_are_refuted_exactly_if_their_value_changed(seed):
    outcomes = {(is_right, verdict) for is_right, verdict, _ in trial(seed, count=20)}
    assert (False, "refuted") in outcomes
    assert outcomes <= {(False, "refuted"), (True, "proved")}


@pytest.mark.parametrize("tail", ["Phi(-m/s)", "1 - Phi(m - s)", "Phi(2*m + 1)^2", "erf(s)", "Phi(s)*Phi(-1)"])
def test_normal_tails_print_as_phi_and_are_read_back(tail):
    model = model_of(
        "param m in reals\nparam s in (0, inf)\nparam r in (0, 1)\nvar x, y in {0, 1}\n"
        f"x ~ Bernoulli(r)\ny ~ Bernoulli(Phi(m/s) if x == 1 else {tail})"
    )
    assert r"\Phi(m/s)" in model.derive("x", {"y": 1}).latex()
    assert_round_trip(model, query="x", given={"y": 1})
    assert_round_trip(model, given={"y": 0}, map=True)


@pytest.mark.parametrize("maximise", [False, True])
def test_the_logarithm_of_a_sum_with_no_domain_is_not_a_maximum(maximise):
    model = model_of("var x, y in {0, 1}\nvar u\nfactor f(x, u)\nfactor h(u)\nfactor g(x, y) = [[1, 2], [3, 5]]")
    assert (r"\max" in model.derive("y", map=maximise).latex(binary="log-ratio")) == maximise
    assert_round_trip(model, query="y", map=maximise)
