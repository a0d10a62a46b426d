"""Models of any size on paper, in the checker, in Python and in errors."""

import json
import subprocess
import sys

import numpy as np
import pytest
import sympy

import fgsym
from tests.families.models import DISCRETE, EVERY, GAUSSIAN, LATER, PLATES
from tests.families.test_against_unrolling import assert_same, drawn, general
from tests.helpers import EXAMPLES, model_of, needs_tex, tex_faults
from tests.render.test_latex import paper
from tests.test_cases import value

HMM = fgsym.load(EXAMPLES / "hmm.fgs")
EVERY_CASE = DISCRETE | GAUSSIAN | PLATES


def derivation(name, **options):
    case = EVERY_CASE[name]
    return model_of(case.text).derive(given=list(drawn(case, 2)[1]), **options)


@needs_tex
def test_fragments_fit_two_columns(tmp_path):
    found = [*map(derivation, EVERY_CASE), *(derivation(name, map=True) for name in DISCRETE | GAUSSIAN)]
    assert (
        tex_faults(paper("[conference]{IEEEtran}", [x.latex(fragment=True, algorithm=True) for x in found]), tmp_path)
        == []
    )


def test_the_textbook_recursions():
    assert r"B_{z_t, y_t}\, \sum_{z_{t - 1}} A_{z_{t - 1}, z_t}\, \alpha_{t - 1}(z_{t - 1})" in HMM.derive(
        given=["y"]
    ).latex(width=900)
    smoother = derivation("state space").answers["recursion"]
    assert "V[t|t − 1] = A V[t − 1|t − 1] A^T + Q" in smoother
    assert "K_t = V[t|t − 1] C^T (C V[t|t − 1] C^T + R)⁻¹" in smoother
    assert "G[t − 1] = V[t − 1|t − 1] A^T V[t|t − 1]⁻¹" in smoother


@pytest.mark.parametrize("name", ["hidden Markov", "a plate in each step", "state space", "nested"])
def test_other_media_and_tidy_modules(name, tmp_path):
    own = derivation(name)
    own.draw(tmp_path / "graph.svg")
    assert ('class="plate"' in (tmp_path / "graph.svg").read_text()) == (name in ("nested", "a plate in each step"))
    assert all("Model" in text for text in (own.html(algorithm=True), own.markdown(algorithm=True), own.text()))
    (tmp_path / "out.py").write_text(general(name).source, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "B,E4,E7,E9,F,I,UP,W", tmp_path]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "All checks passed!\n"


SPINS = f"param T in naturals\nparam J, h\nvar s[t] in {{-1, 1}}{EVERY}\n"
SPINS += f"factor g[t](s[t-1], s[t]) = exp(J*s[t-1]*s[t]){LATER}\n"
FIELD, RING = f"factor f[t](s[t]) = exp(h*s[t]){EVERY}\n", "factor c(s[T], s[1]) = exp(J*s[T]*s[1])\n"
MARKOV = f"param T in naturals\nparam J, h\nvar s[t] in {{-1, 1}}{EVERY}\nfactor first(s[1]) = [1, 0]\n"
MARKOV += f"factor p(s[t] | s[t-1]) = [[3/4, 1/4], [1/3, 2/3]]{LATER}"


@pytest.mark.parametrize("text", [SPINS, SPINS + RING, SPINS + FIELD, SPINS + FIELD + RING, MARKOV], ids=range(5))
def test_closed_forms_in_the_length(text, monkeypatch):
    monkeypatch.setattr("fgsym.limits.TRANSFER_SECONDS", 600)
    found = model_of(text).derive("s[T]").answers
    for point in ({"T": 2, "J": 0, "h": 0}, {"T": 3, "J": -0.5, "h": 0.25}, {"T": 6, "J": 0.75, "h": -1}):
        reference = model_of(text).subs(point).compile()
        assert value(found["z"], point) == pytest.approx(np.exp(reference.log_partition()))
        assert value(found["marginals"]["s[T]"]["1"], point) == pytest.approx(reference.marginals()["s"][-1, 1])


FORWARD = r"""\begin{align}
a_t(z_t) &= p(z_t, y_{1:t}) \\
a_t(z_t) &= B_{z_t, y_t}\, \sum_{z_{t-1}} A_{z_{t-1}, z_t} a_{t-1}(z_{t-1}), \quad t = 2, \dots, T \\
Z &= \sum_{z_T} a_T(z_T)
\end{align}"""


@pytest.mark.parametrize(
    ("slip", "wrong"),
    [
        (("", ""), []),
        (("z_t, y_t}", "z_t, y_{t-1}}"), [3]),
        (("A_{z_{t-1}, z_t}", "A_{z_t, z_{t-1}}"), [3]),
        (("a_T(z_T)", "a_{T-1}(z_T)"), [4]),
    ],
)
def test_a_forward_recursion_by_hand(slip, wrong):
    findings = HMM.check(FORWARD.replace(*slip), ["y"], seconds=120).findings
    assert [x.verdict for x in findings] == [
        "proved",
        *("refuted" if line in wrong else "consistent" for line in (3, 4)),
    ]


def test_a_kalman_filter_by_hand():
    model = model_of(
        f"param T in naturals\nvar x[t], y[t] in reals{EVERY}\nx[1] ~ Normal(0, var=1)\n"
        f"x[t] ~ Normal(x[t-1], var=2){LATER}\ny[t] ~ Normal(x[t], var=1){EVERY}"
    )
    text = r"""\begin{align}
    m_t &= \mathbb{E}[x_t \mid y_{1:t}] \\
    V_t &= \operatorname{Var}[x_t \mid y_{1:t}] \\
    V_t &= \frac{V_{t-1} + 2}{V_{t-1} + 3}, \quad t > 1 \\
    m_t &= m_{t-1} + V_t (y_t - m_{t-1}), \quad t > 1 \\
    m_t &= m_{t-1} + V_{t-1} (y_t - m_{t-1}), \quad t > 1
    \end{align}"""
    verdicts = [finding.verdict for finding in model.check(text, ["y"], seconds=120).findings]
    assert verdicts[2:] == ["consistent", "consistent", "refuted"]


def test_claims_in_plain_text_and_about_plates():
    text = "mu[p_z[t]->z[t]](z[t]) = sum(A[z[t-1], z[t]] * mu[z[t-1]->p_z[t]](z[t-1]) for z[t-1])"
    assert HMM.check(text, ["y"], seconds=120).findings[0].verdict == "consistent"
    assert HMM.check(text.replace("z[t-1], z[t]", "z[t], z[t-1]"), ["y"], seconds=120).findings[0].verdict == "refuted"
    coin, claim = model_of(PLATES["coin"].text), r"\mathbb{E}[x] = \frac{a + \sum_{i=1}^N y_i}{a + 2 + N}"
    verdicts = [
        coin.check(claim.replace("^N", end), ["y"], seconds=120).findings[0].verdict
        for end in ("^N", "^{N-1}", "^{N+1}")
    ]
    assert verdicts[:2] == ["consistent", "refuted"]
    assert verdicts[2] in ("refuted", "undecided")
    assert model_of(SPINS).check("Z = 2*(2*cosh(J))^T").findings[0].witness["T"] == "4"


@pytest.mark.parametrize("name", ["hidden Markov", "second order"])
def test_a_printed_recursion_is_the_model_s_own(name):
    """Read back, the recursions define the messages, and what is then said of Z and the marginals has to hold."""
    text = derivation(name).latex(fragment=True, depth="result", width=900)
    report = model_of(DISCRETE[name].text).check(text, ["y"], seconds=120)
    report.assert_holds()
    assert len(report.findings) >= text.count(r"\label")


def test_a_chain_in_python():
    model, t = fgsym.Model(), sympy.Symbol("t")
    size, k, m = model.parameters("T K M", "naturals")
    start, a, b = (
        model.parameters(name, "simplex", shape) for name, shape in [("start", k), ("A", (k, k)), ("B", (k, m))]
    )
    z = model.variables("z", domain=sympy.Range(k), each=(t, 1, size))
    y = model.variables("y", domain=sympy.Range(m), each=(t, 1, size))
    model.conditional(z[1], fgsym.Categorical(start))
    model.conditional(z[t], a[z[t - 1], z[t]], each=(t, 2, size))
    model.conditional(y[t], fgsym.Categorical(b[z[t]]), each=(t, 1, size))
    params, evidence = drawn(DISCRETE["hidden Markov"], 3)
    expected = general("hidden Markov").marginals(evidence, params)["z"]
    assert_same(model.compile(y).marginals(evidence, params)["z"], expected)
    assert model.derive(z[t], [y]).answers == HMM.derive("z", ["y"]).answers
    small = model.subs({size: 3, **params})
    assert float(small.derive(z[2], {y: evidence["y"]}).marginal(z[2])[1]) == pytest.approx(expected[1, 1])


def test_vectors_and_plates_in_python():
    model, (t, size) = fgsym.Model(), sympy.symbols("t T", integer=True, positive=True)
    q = model.parameters("q", (0, sympy.oo))
    x, (y, w) = (
        model.variables("x", size=2, each=(t, 1, size)),
        model.variables("y w", domain="reals", each=(t, 1, size)),
    )
    model.conditional(x[1], fgsym.Normal([0, 1], var=3))
    model.conditional(x[t], fgsym.Normal(sympy.Matrix([[1, 1], [0, 1]]) * x[t - 1], var=q), each=(t, 2, size))
    for k, reading in enumerate((y, w)):
        model.conditional(reading[t], fgsym.Normal(x[t][k, 0], var=k + 1), each=(t, 1, size))
    params, evidence = drawn(GAUSSIAN[name := "two sensors of a tracker"], 3)
    assert_same(model.compile([y, w]).marginals(evidence, params)["x"], general(name).marginals(evidence, params)["x"])

    coin = fgsym.Model()
    bias = coin.variables("x", domain=(0, 1))
    coin.conditional(bias, fgsym.Beta(1, 2))
    throws = coin.variables("y", [0, 1], each=(t, 1, size))
    coin.conditional(throws[t], fgsym.Bernoulli(bias), each=(t, 1, size))
    assert str(coin.derive(bias, [throws]).marginal(bias).mean) == "(S1 + 1)/(T + 3)"
    assert coin.derive(bias, {throws: [1, 1, None, 0]}).marginal(bias).mean == sympy.Rational(1, 2)


GRID = "param N in naturals\nvar s[i, j] in {0, 1} for i in 1..N, j in 1..N\n"
GRID += "factor h[i, j](s[i, j], s[i+1, j]) = 1 + s[i, j]*s[i+1, j] for i in 1..N-1, j in 1..N\n"


def test_a_state_called_none_is_observed():
    model = model_of("var y[i] in {None, Some} for i in 1..2\nfactor f[i](y[i]) = [2, 3] for i in 1..2")
    assert [model.derive(given={"y": y}).z for y in (["None", "Some"], [None, "Some"])] == [6, 15]


def test_any_other_family_is_unrolled(command):
    assert "give 'N' a value" in command("solve", "m.fgs", files={"m.fgs": GRID}).err
    result = command("solve", "m.fgs", "--set", "N=2", "--given", "s[1, N]=1", "--query", "s[2,1],s[2,2]", "--json")
    assert json.loads(result.out)["marginals"]["s[2,1],s[2,2]"] == {
        "0,0": "2/15",
        "0,1": "4/15",
        "1,0": "1/5",
        "1,1": "2/5",
    }
    generated = model_of(GRID, N="2").compile(soft="s")
    assert generated.marginals({"s": np.ones((7, 2, 2, 2))})["s"].shape == (7, 2, 2, 2)


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (("A[z[t-1]]) for t in 2", "A[z[t-1]]) for t in 1"), "--given y", "z[t-1] passes an end of its family"),
        (("A[z[t-1]]) for t in 2", "A[z[t-1]]) for t in 1"), "--set T=2 --set K=2 --set M=2", "'z[0]'"),
        (("B[z[t]]", "A[z[t]]"), "--given y", "'y[1]' has M states, but Categorical has a list of K"),
        (
            ("B[z[t]]", "B[z[t] + 1]"),
            "--given y",
            "z[1] + 1 runs from 1 to K, but the indices of 'B' run from 0 to K - 1",
        ),
        (("B[z[t]]", "B[z]"), "", "m.fgs:10:22: 'z' is a family, whose members have 1 index"),
        (("T, K, M in naturals", "T\nparam K, M in naturals"), "", "the ends of a range must be whole numbers"),
        (("", ""), "--given y[2]=1", "give 'T' a value"),
        (("", ""), "--given y --query z[t-2]", "z[t-2] is not in the general step"),
        (("", ""), "--given w", "unknown variable 'w'"),
        (("", ""), "--loopy 5", "give 'T' a value"),
        (("", ""), "--set T=3 --set K=2 --set M=2 --given y=[0,1]", "'y' needs a list of 3 here, not of 2"),
        (("", ""), "--set T=3 --set K=2 --set M=2 --given y=1", "'y' is a family, so give it a list"),
        (("", ""), "--set T=1000000000 --set K=2 --set M=2", "past the limit of 200,000"),
    ],
)
def test_refusals(command, change, arguments, cause):
    result = command(
        "solve", "m.fgs", *arguments.split(), files={"m.fgs": (EXAMPLES / "hmm.fgs").read_text().replace(*change)}
    )
    assert result.status == (3 if "limit" in cause else 2)
    assert cause in result.err


@pytest.mark.parametrize(
    ("evidence", "change", "lengths", "cause"),
    [
        ([0, 2], {}, None, "each of 'y' in 0..M - 1"),
        ([0, 0.5], {}, None, "integers"),
        ([], {}, None, "a length must be from 1"),
        ([[0, 1]], {}, [3], "a length must be from 1 to 2"),
        ([0], {"start": [0.5, 0.25, 0.125]}, None, "must sum to one"),
        ([0], {"start": [0.5, 0.5]}, None, "an axis of 'A' must have the length K"),
        ([[0], [1]], {"B": [[1, 0]] * 3}, None, r"probability zero in rows \[1\]"),
    ],
)
def test_generated_code_checks_its_inputs(evidence, change, lengths, cause):
    params = drawn(DISCRETE["hidden Markov"], 2)[0] | change
    with pytest.raises(ValueError, match=cause):
        general("hidden Markov").marginals({"y": evidence}, params, lengths)
