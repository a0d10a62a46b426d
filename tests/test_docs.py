"""The examples in the manual run, and print what it says they print. In an output, ... stands for anything."""

import doctest
import re
import shlex
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import EXAMPLES, ROOT, model_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def in_scratch_checkout(tmp_path, monkeypatch):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("COLUMNS", "110")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:console|pycon|fgs)")], ids=lambda page: page.name
)
def test_examples(page, command, in_scratch_checkout):
    for model in blocks(page, "fgs"):
        assert "Model: 0" not in repr(model_of(model))
    for session in blocks(page, "console"):
        for line, expected in re.findall(r"^\$ fgsym (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            result = command(*shlex.split(line))
            assert doctest.OutputChecker().check_output(expected, result.out + result.err, FLAGS), result
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(
        r"\]\(([^)#]+)[^)]*\)", re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.filterwarnings("ignore")
def test_the_notebook_shows_mathematics():
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": str(EXAMPLES)}}).execute()
    model, derivation, message = (
        output.data["text/markdown"]
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if "text/markdown" in output.get("data", ())
    )
    assert "data:image/svg+xml" in model
    assert "## Messages" in derivation
    assert r"\mu_{f_a \to x_2}(x_2) = \begin{pmatrix} 2 + a \\ 1 + a \end{pmatrix}" in message
