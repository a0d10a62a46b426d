"""Rebuilds the pictures of the README and the gallery: `python docs/gallery/build.py`. It needs TeX and pdftoppm."""

import subprocess
import tempfile
from pathlib import Path

import fgsym
from fgsym.render.pdf import compile_latex

HERE = Path(__file__).parent
# Two columns as wide as IEEEtran's, on a page that is cut to the height of its contents.
PAGE = r"""\documentclass{article}
\usepackage{amsmath,amssymb,tikz,times,multicol}
\hoffset=-1in \voffset=-1in
\begin{document}
\setbox0=\vbox{\hsize=%dpt \linewidth=\hsize \columnsep=24pt \multicolsep=0pt %s}
\pdfpagewidth=\dimexpr\wd0+24pt \pdfpageheight=\dimexpr\ht0+\dp0+24pt
\shipout\vbox{\kern12pt\moveright12pt\box0}
\end{document}
"""


def example(name):
    return fgsym.load(HERE.parent / "examples" / name)


def photograph(name, derivation, **style):
    body = derivation.latex(fragment=True, width=252, **style)
    with tempfile.TemporaryDirectory() as folder:
        pdf = Path(folder, "page.pdf")
        pdf.write_bytes(compile_latex(PAGE % (2 * 252 + 24, rf"\begin{{multicols}}{{2}}{body}\end{{multicols}}")))
        subprocess.run(["pdftoppm", "-png", "-r", "130", "-singlefile", pdf, HERE / name], check=True)


def main():
    photograph("tree", example("tree.fgs").derive("x2", {"x4": 1}))
    photograph("abstract", example("abstract.fgs").derive("x1"), sums="summary", depth="steps")
    photograph("parity", example("parity.fgs").derive("x"), binary="log-ratio")
    photograph("decoding", example("decoding.fgs").derive(map=True))
    photograph("ring", example("ring.fgs").derive("s1"))
    photograph("kalman", example("kalman.fgs").derive("x1", ["y1"]))
    photograph("hmm", example("hmm.fgs").derive(given=["y"]), algorithm=True)
    example("garden.bif").derive(given={"Lawn": "wet"}).draw(HERE / "graph.svg")
    example("tree.fgs").derive().draw(HERE / "messages.svg", "tree")
    example("abstract.fgs").derive("x1").draw(HERE / "expression.svg", "expression")


if __name__ == "__main__":
    main()
