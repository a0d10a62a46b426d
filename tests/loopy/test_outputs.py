"""Loopy belief propagation in derivations, on the command line and in modules for families."""

import json
import re

import numpy as np
import pytest

from fgsym import methods
from fgsym.cli import main
from fgsym.codegen.module import load
from fgsym.formats import fgs, read_model
from fgsym.plan.loopy import Loopy
from fgsym.plan.question import Question
from tests.helpers import EXAMPLES, needs_tex, tex_faults

LDPC = EXAMPLES / "ldpc.fgs"
RECEIVED = ["--set", "sigma=0.8", "--set", "r=[0.9,1.2,0.4,1.1,0.7,-0.3,1.5,0.8,1,0.2,1.3,0.6]"]
# The names take letters that the general rules would use. There are checks of both parities, and other factors.
MIXED = """
param L in (0, 1)
var v, u, w, s in {no, yes}
var b in {0, 1, 2}
factor f(v, u, w) = (v != u) == (w == yes)
factor g(v, w) = v != w
factor mu(u, s, w) = [[[0, 1], [1, 0]], [[1, 0], [0, 1]]]
factor h(b, v) = [[1, 2], [L, 1], [3, 0]]
factor k(u) = [L, 1 - L]
"""


def run(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    return capsys.readouterr().out


@pytest.fixture
def mixed(tmp_path):
    (path := tmp_path / "mixed.fgs").write_text(MIXED)
    return path


def test_every_output_says_approximate(capsys, mixed, tmp_path):
    question = [mixed, "--loopy", 5, "--set", "L=0.3", "--given", "s=yes"]
    for options in ([], ["--map"]):
        assert run(capsys, "solve", *question, *options).startswith("approximate")
        assert json.loads(run(capsys, "solve", *question, "--json", *options))["approximate"] is True
        assert "approximate" in run(capsys, "derive", *question, "--depth", "result", *options)
    for command, name in [("codegen", "a.py"), ("derive", "a.md"), ("derive", "a.html")]:
        run(capsys, command, *question, "-o", tmp_path / name)
        assert "Approximate" in (tmp_path / name).read_text()
    assert "approximate" not in run(capsys, "solve", mixed, "--set", "L=0.3").lower()


def test_the_decoder_is_derived(capsys):
    text = run(capsys, "derive", LDPC, "--loopy", 5, "--algorithm")
    assert "tanh (L[u→f]/2)" in text
    assert "= 2 r[0]/σ²" in text.replace("sigma", "σ")
    assert "Sum-product decoding in flooding order" in text


def test_signs_follow_the_parity_and_the_evidence(capsys, mixed):
    def rule(*given):
        text = run(capsys, "derive", mixed, "--loopy", 5, "--depth", "steps", *given)
        return next(line for line in text.splitlines() if "[mu→u] ←" in line).partition("← ")[2]

    assert rule("--given", "s=no").startswith("−")
    assert rule("--given", "s=yes").startswith("Λ[")
    assert rule("--given", "s").startswith("σ")


@needs_tex
@pytest.mark.parametrize(
    "options",
    [
        [LDPC, "--damping", 0.25, *RECEIVED],
        [LDPC, "--map", "--schedule", "serial", *RECEIVED],
        [None, "--given", "s", "--depth", "steps", "--map", "--damping", 0.5],
        [None, "--given", "s", "--depth", "steps", "--style", "summary"],
    ],
)
def test_the_paper_fits_its_columns(capsys, mixed, tmp_path, options):
    paper = ["--algorithm", "--class", "IEEEtran", "-o", tmp_path / "a.tex"]
    run(capsys, "derive", options[0] or mixed, "--loopy", 10, *options[1:], *paper)
    assert tex_faults((tmp_path / "a.tex").read_text(), tmp_path) == []


def test_rows_do_not_depend_on_their_batch():
    module = load(methods.generate(read_model(LDPC, {}), Question(loopy=Loopy(6))))
    defined = re.findall(r"^(?:def|class) (\w+)", module.source, re.MULTILINE)
    assert len(defined) == len(set(defined))
    module.GRAPH.most_rows = 7
    received = np.random.default_rng(0).normal(0, 1, (20, 12))
    states, values = module.most_probable(params={"r": received, "sigma": 0.9}, stop_early=True)
    assert 0 < np.isinf(values).sum() < 20
    for word, bits, value in zip(received, states["x"], values, strict=True):
        each_round = [module.most_probable(params={"r": word, "sigma": 0.9}, rounds=n) for n in range(1, 7)]
        expected = next((found for found in each_round if found[1] > -np.inf), each_round[-1])
        assert (list(bits), value) == (list(expected[0]["x"]), pytest.approx(expected[1]))


def test_a_syndrome_arrives_at_run_time():
    text = """
    var e[i] in {0, 1} for i in 0..3
    var s[j] in {0, 1} for j in 0..2
    e[i] ~ Bernoulli(0.1) for i in 0..3
    factor c[j](e[j], e[j+1], s[j]) = mod(e[j] + e[j+1] + s[j], 2) == 0 for j in 0..2
    """
    module = load(methods.generate(fgs.read(text, "model.fgs", {}), Question(evidence={"s": None}, loopy=Loopy(4))))
    errors, _ = module.most_probable({"s": [[0, 0, 0], [1, 1, 0], [0, 0, 1]]})
    assert errors["e"].tolist() == [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
