"""Verdicts, witnesses and diagnoses."""

import json

import pytest
import sympy

import fgsym
from fgsym.deadline import time_limit
from tests.helpers import EXAMPLES, chain, model_of

TREE = model_of("""param a in (0, inf)
var x, y, z in {0, 1}
var w in 0..2
factor g(x) = [2, a]
factor h(x) = [5, 1]
factor f(x, y) = [[1, 6], [4, 7]]
factor k(y, w) = [[1, 2, 3], [7, 1, 1]]
factor m(y, z) = [[1, 3], [2, 9]]
""")
SCREENING, ABSTRACT = fgsym.load(EXAMPLES / "screening.fgs"), fgsym.load(EXAMPLES / "abstract.fgs")


def only(model, claim, **options):
    return model.check(claim, **options).findings[-1]


@pytest.mark.parametrize(
    ("claim", "given", "diagnosis"),
    [
        ("mu[m->y] = [4, 11]", {"z": 1}, "evidence-summed-out"),
        ("p(x | z=1) = p(x)", None, "evidence-summed-out"),
        ("mu[f->y] = [10 + 6*a, 40 + 7*a]", None, "wrong-variable-summed"),
        ("mu[k->y] = [8, 3, 4]", None, "wrong-variable-summed"),
        ("mu[m->y](y) = sum(m(y, z) for y)", None, "wrong-variable-summed"),
        ("mu[x->f] = [2, a]", None, "dropped-message"),
        ("mu[f->y] = [2 + 4*a, 12 + 7*a]", None, "dropped-message"),
        ("p(y) ∝ mu[f->y](y) * mu[k->y](y)", None, "dropped-message"),
        ("mu[f->y] = [5*(10 + a), 13*(10 + a)]", None, "split-sum"),
        ("sum(g(x)*h(x) for x) = sum(g(x) for x) * sum(h(x) for x)", None, "split-sum"),
        ("mu[y->m](y) = mu[f->y](y) * mu[k->y](y) * mu[m->y](y)", None, "echoed-message"),
        ("p(y) = mu[f->y](y) * mu[k->y](y) * mu[m->y](y)", None, "normalisation"),
        ("Z = 1", None, "normalisation"),
        ("mu[k->y] = [2/5, 3/5]", None, "constant-factor"),
        ("mu[x->f] = [10/a, 1]", None, "constant-factor"),
        ("p(z=0 | y=1) = 0.18", None, "rounded"),
        ("mu[k->y] = [6, 10]", None, None),
    ],
)
def test_diagnoses(claim, given, diagnosis):
    finding = only(TREE, claim, given=given)
    assert (finding.verdict, finding.diagnosis) == ("refuted", diagnosis)


def test_the_sentence_uses_the_users_names_and_gives_the_right_formula():
    finding = only(TREE, "mu[x->f] = [2, a]")
    assert finding.explanation == "The message from h to x is left out of the message from x to f."
    assert (finding.rule, finding.correct) == ("μ[x→f](x) = μ[g→x](x) μ[h→x](x)", ["10", "a"])


def test_the_mode_of_each_marginal_is_not_the_maximiser():
    model = model_of("var x, y in {0, 1}\nfactor f(x, y) = [[0.3, 0.3], [0.4, 0]]")
    finding = only(model, "argmax = (x=0, y=0)", map=True)
    assert (finding.diagnosis, finding.correct) == ("marginal-argmax", {"x": "1", "y": "0"})
    assert model.check(r"\[ \arg\max_{x, y} p(x, y) = (1, 0), \quad \hat{x} = 1 \]", map=True)


def test_starred_states_must_be_best_together():
    model = model_of("var x, y in {0, 1}\nfactor f(x, y) = [[1, 5], [5, 1]]")
    assert model.check(r"\[ x^* = 1, \quad y^* = 0 \]", map=True)
    assert only(model, r"\[ x^* = 1, \quad y^* = 1 \]", map=True).diagnosis == "inconsistent-tie"


def test_a_witness_is_inside_the_domains_and_can_be_redone():
    finding = only(SCREENING, "p(D=ill | T1=1) = r*s/(r*s + f)")
    at = {sympy.Symbol(name): sympy.Rational(value) for name, value in finding.witness.items()}
    assert all(0 < value < 1 and value.q < 10 for value in at.values())
    right, wrong = (sympy.sympify(text).subs(at) for text in (finding.correct, "r*s/(r*s + f)"))
    assert f"the left side is {right} and the right side is {wrong}" == finding.contrast
    assert right != wrong


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("p(z=0 | y=1) ≈ 0.182", "consistent"),
        ("p(z=0 | y=1) ≈ 0.181", "refuted"),
        ("p(z | y=1) ≈ [0.18, 0.818]", "consistent"),
        ("p(z | y=1) ≈ [0.18, 0.819]", "refuted"),
        ("mu[k->y] ∝ [2*a, 3*a]", "proved"),
        ("mu[k->y] ∝ [-2, -3]", "refuted"),
        ("mu[k->y] ∝ [0, 0]", "refuted"),
        ("mu[k->y] = [6, 9, 9]", "refuted"),
        ("p(z | y) ∝ m(y, z)", "proved"),
        ("p(z, y) ∝ m(y, z)", "refuted"),
        ("sin(a)^2 + cos(a)^2 = 1", "proved"),
        ("max(a, 1/a) + min(a, 1/a) = a + 1/a", "consistent"),
        ("max(a, 1/10) = a", "refuted"),
        ("a + 10^-40 = a", "refuted"),
        ("exp(-200*a) = 0", "refuted"),
    ],
)
def test_verdicts(claim, verdict):
    assert only(TREE, claim).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (r"Z = \sum_{x_5, x_4, x_3, x_2, x_1} h(x_4, x_5) g(x_2, x_3, x_4) f(x_1, x_2)", "proved"),
        (r"p(x_1) \propto \sum_{\sim x_1} f(x_1, x_2)\, \mu_{g \to x_2}(x_2)", "proved"),
        (r"\sum_{x_1} p(x_1) = 1", "proved"),
        (r"\sum_{x_1} \sum_{x_3} f(x_1, x_2) = K_{x_3} \mu_{f \to x_2}(x_2)", "proved"),
        (r"\sum_{x_1} \sum_{x_3} f(x_1, x_2) = 2 \mu_{f \to x_2}(x_2)", "refuted"),
        (r"\mu_{f \to x_2}(x_2) = \sum_{x_1} f(x_2, x_1)", "refuted"),
        (r"\mu_{g \to x_2}(x_2) = \sum_{x_3, x_4} g(x_2, x_3, x_4)", "refuted"),
        (r"\Bigl(\sum_{x_1} f(x_1, x_2)\Bigr)^2 = \sum_{x_1} f(x_1, x_2)^2", "refuted"),
    ],
)
def test_with_no_domains(claim, verdict):
    assert only(ABSTRACT, claim).verdict == verdict


def test_a_carried_mistake_is_told_from_a_new_one():
    report = TREE.check("""mu[x->f] = [2, a]
        mu[f->y](y) = sum(f(x, y) * mu[x->f](x) for x)
                    = [2 + 4*a, 12 + 7*a]
                    = [2*(1 + 2*a), 12 + 7*a]
        mu[y->m] = [6*(2 + 4*a), 9*(12 + 7*a)]
        mu[k->y] = [6, 8]""")
    assert [(finding.verdict, finding.carried_from) for finding in report.findings] == [
        ("refuted", None),
        ("proved", None),
        ("refuted", 1),
        ("proved", 3),
        ("refuted", 1),
        ("refuted", None),
    ]
    assert str(report).endswith("6 claims: 2 proved, 4 refuted. The first wrong step is on line 1.")


def test_a_probability_with_the_evidence_left_unsaid_is_told_so():
    prior, posterior = SCREENING.check("p(D=ill) = r\np(D=ill) = r*s/(r*s + (1 - r)*f)", {"T1": 1}).findings
    assert (prior.verdict, prior.explanation, posterior.verdict) == ("proved", "", "proved")
    assert "evidence understood" in posterior.explanation


def test_one_step_of_a_long_recursion_is_proved():
    model = model_of(chain(150, "[[1, p], [q, 2]]"))
    assert (
        only(model, "mu[f150->x150](x150) = sum(f150(x149, x150) * mu[f149->x149](x149) for x149)").verdict == "proved"
    )


def test_messages_are_logarithms_or_products_one_way_throughout():
    model = model_of("var x, y in {0, 1}\nfactor g(x) = [1, 4]\nfactor f(x, y) = [[7, 2], [0, 3]]")
    logs, products = "mu[g->x] = [0, log(4)]\nmu[f->y] = [log(7), log(12)]", "mu[f->x] = [7, 3]"
    assert model.check(logs, map=True)
    assert model.check(products, map=True)
    assert [f.verdict for f in model.check(f"{logs}\n{products}", map=True).findings] == ["proved", "proved", "refuted"]


def test_a_time_limit_ends_endless_work():
    def spin():
        with time_limit(0.05):
            while True:
                sum(range(100))

    with pytest.raises(fgsym.LimitError, match=r"more than 0\.05 seconds"):
        spin()


def test_the_assertion_for_pytest():
    TREE.check("mu[k->y] = [6, 9]").assert_holds()
    with pytest.raises(AssertionError, match="claims:1:10: refuted"):
        TREE.check("mu[k->y] = [6, 8]").assert_holds()


@pytest.mark.parametrize(
    ("claims", "status"), [("Z = 1", 0), ("Z = 1\nZ = r", 1), ("Z = 1\nZ = (", 3), ("Z = (\nZ = r", 1), ("", 2)]
)
def test_exit_status_and_json(command, claims, status):
    result = command("check", EXAMPLES / "screening.fgs", "c.txt", "--json", files={"c.txt": claims})
    assert result.status == status
    assert (
        status == 2
        or {"line", "verdict", "correct", "witness", "diagnosis", "explanation"}
        <= json.loads(result.out)["claims"][0].keys()
    )
