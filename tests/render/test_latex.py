"""LaTeX compiles, fits its column, and says what it should."""

import re
from itertools import product

import pytest

import fgsym
from tests.helpers import EXAMPLES, chain, model_of, needs_tex, tex_faults
from tests.oracle import random_model

NAMES = r"""param θ, Medical, x_1, x1, Z, p, e in (0, 1)
var ışık in {kapalı, açık}
var level in {">=7.5", "50%", "a\b_{c}", "é~$&^ [x]", "\input{x}"}
var Lumbar, mu, AVeryLongNameThatNoColumnOfAnyJournalCouldEverHoldOnOneLineOfItsText in {0, 1}
factor f(ışık, level) = [[θ, Medical, x_1, 1, e], [x1, Z, p, 2, 1]]
factor bağ(ışık, Lumbar, mu) = exp(θ*Lumbar - mu/2) if ışık == açık else sqrt(2)
factor g(mu, AVeryLongNameThatNoColumnOfAnyJournalCouldEverHoldOnOneLineOfItsText) = 1 + mu
"""


def load(name):
    return fgsym.load(EXAMPLES / name)


def derivations():
    yield load("tree.fgs").derive("x2", {"x4": 1})
    yield load("screening.fgs").derive(given=["T1", "T2"])
    yield load("abstract.fgs").derive(["x1", "x4"])
    yield load("abstract.fgs").derive(map=True)
    yield load("ring.fgs").derive(("s2", "s4"), {"s1": 1})
    yield load("ring.fgs").derive(map=True)
    yield load("garden.bif").derive(given={"Lawn": "wet"})
    yield load("garden.bif").derive(given={"Rain": ">=5mm"}, map=True)
    yield load("parity.fgs").derive(messages=[("c", "x"), ("u", "c")])
    yield model_of(NAMES).derive(given={"level": r"\input{x}"})
    yield model_of(chain(14, "[[1, p], [q, 2]]")).derive("x7")
    yield model_of(chain(12, "[[1, p], [q, 2]]")).derive("x1", expand=True)
    for seed in range(8):
        oracle = random_model(seed, symbolic=True)
        yield model_of(oracle.text()).derive(given=oracle.evidence, map=seed > 5)


def paper(document_class, bodies):
    return "\n".join(
        [
            rf"\documentclass{document_class}\usepackage{{amsmath,amssymb,tikz}}\begin{{document}}",
            *bodies,
            r"\end{document}",
        ]
    )


@needs_tex
@pytest.mark.parametrize(("sums", "depth"), list(product(["bishop", "summary"], ["result", "messages", "steps"])))
def test_fragments_share_two_columns_with_no_overfull_box_or_clash(tmp_path, sums, depth):
    bodies = [derivation.latex(fragment=True, sums=sums, depth=depth) for derivation in derivations()]
    assert tex_faults(paper("[conference]{IEEEtran}", bodies), tmp_path) == []


@needs_tex
def test_lines_fill_an_article_without_passing_its_edge(tmp_path):
    bodies = [derivation.latex(fragment=True, width=345, binary="log-ratio") for derivation in derivations()]
    assert tex_faults(paper("{article}", bodies), tmp_path) == []


@needs_tex
@pytest.mark.parametrize("arguments", [["derive"], ["derive", "--class", "IEEEtran"], ["draw", "--picture", "tree"]])
def test_whole_documents_compile_as_they_are(command, tmp_path, arguments):
    assert command(arguments[0], EXAMPLES / "garden.bif", *arguments[1:], "-o", "out.tex").status == 0
    assert tex_faults((tmp_path / "out.tex").read_text(), tmp_path) == []
    assert command(arguments[0], EXAMPLES / "garden.bif", *arguments[1:], "-o", "out.pdf").status == 0
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")


def test_the_argument_of_a_small_tree():
    text = load("tree.fgs").derive("x2", {"x4": 1}).latex()
    sections = ["Model", "Distributing the sums", "Messages", "Result", "Operations"]
    assert re.findall(r"\\subsection\*\{(.*)\}", text) == sections
    assert r"\underbrace{\Bigl[\sum_{x_1} f_a(x_1, x_2)\Bigr]}_{\mu_{f_a \to x_2}(x_2)}" in text
    assert (
        r"\mu_{f_c \to x_2}(x_2) &= f_c(x_2, 1) = \begin{pmatrix} \varepsilon \\ 1 - \varepsilon \end{pmatrix}" in text
    )
    assert r"\mu_{x_1 \to f_a}" not in text
    # Eight joint states, of three factors each, against two sums of two terms and a product of three, for two rows.
    assert "Enumeration & $6$ & $16$" in text
    assert "This derivation & $4$ & $4$" in text


def test_styles_and_depths():
    derivation = load("tree.fgs").derive("x3")
    assert r"\sum_{\sim x_3} f_b(x_2, x_3)" in derivation.latex(sums="summary")
    assert r"\mu" not in derivation.latex(depth="result")
    steps = derivation.latex(depth="steps")
    assert r"G_{x_2}(x_2, x_1, x_4) &= F_{f_a}(x_2, x_1)\, F_{f_c}(x_2, x_4)" in steps
    assert r"\mu_{f_a \to x_2}(1) &= f_a(0, 1) + f_a(1, 1) = 1 + a" in steps


def test_a_parity_check_gives_the_tanh_rule():
    text = load("parity.fgs").derive("x").latex(binary="log-ratio")
    assert r"2 \operatorname{artanh}(\tanh(a/2) \tanh(b/2))" in text


def test_max_sum_shows_its_back_track():
    text = load("decoding.fgs").derive(map=True).text(width=100)
    assert "ϕ[f_a→x1](x1) = argmax_x2 [ln f_a(x1, x2) + μ[f_b→x2](x2)] = [1, 0]" in text
    assert "x2* = ϕ[f_a→x1](x1*) = 1" in text


def test_names_are_distinct_and_stay_text():
    text = model_of(NAMES).derive("mu", {"level": r"\input{x}"}).latex()
    assert r"\input" not in text
    for spelt in (
        r"\mathrm{Medical}",
        r"\mathrm{x1}",
        "x_1",
        r"\text{50}{\%}",
        r"\text{{\i}{\c{s}}{\i}k}",
        r"\nu_{",
        r"\Omega",
    ):
        assert spelt in text


def test_rounded_numbers_are_marked():
    text = load("garden.bif").derive("Cloudy", {"Lawn": "wet"}).latex(depth="result")
    assert r"\approx \begin{pmatrix} 0.5" in text


def test_the_users_own_notation_and_template(tmp_path):
    (tmp_path / "latex").mkdir()
    (tmp_path / "latex" / "preamble.tex.jinja").write_text("\\documentclass{book}\n")
    text = load("tree.fgs").derive("x2").latex(message_symbol="m", names={"x2": r"\xi"}, templates=tmp_path)
    assert text.startswith(r"\documentclass{book}")
    assert r"m_{f_a \to \xi}(\xi)" in text


def test_terminal_lines_keep_to_their_width():
    assert (
        max(len(line) for d in derivations() for line in d.text(width=100).splitlines() if "AVeryLong" not in line)
        <= 100
    )


def test_an_arrays_entry_and_a_name_like_it_print_apart():
    text = model_of("param a[2], a_0 in (0, 1)\nvar x in {0, 1}\nfactor f(x) = [a[0], a_0]").derive().latex()
    assert "= a[0] + a_0" in text


def test_a_row_that_is_assumed_to_sum_to_one_is_said_to():
    text = model_of("param w[3] in [0, 1]\nvar x in 0..2\nx ~ Categorical(w)").derive().latex()
    assert "The entries of $w$ sum to one." in text
