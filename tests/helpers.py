"""Small things that many tests need."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import fgsym
from fgsym.formats import fgs

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "docs" / "examples"
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def model_of(text, **settings):
    return fgsym.Model(fgs.read(text, "model.fgs", settings))


def chain(steps, entries="[[1 - p, p], [q, 1 - q]]", head="param p, q in (0, 1)"):
    lines = [head, *(f"var x{t} in {{0, 1}}" for t in range(1, steps + 1))]
    return "\n".join([*lines, *(f"factor f{t}(x{t - 1}, x{t}) = {entries}" for t in range(2, steps + 1))])


def tex_faults(source, folder):
    """The errors, overfull boxes, missing characters and clashing labels that pdflatex finds in a document."""
    (folder / "main.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "main.tex"]
    for _ in range(2):
        run = subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "main.log").read_text(errors="replace")
    faults = re.findall(r"^(?:!|Overfull|Missing character|LaTeX Warning: (?:Label|Reference) ).*", log, re.MULTILINE)
    return faults or ["pdflatex failed"] * bool(run.returncode)
