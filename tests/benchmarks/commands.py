"""Whole commands, from the start of the process to its end: `python -m tests.benchmarks.commands`."""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from tests.helpers import EXAMPLES, chain, model_of

NETWORKS = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models"
RUNS = 3
# A child's peak memory counts its parent's, so each command starts from a small process.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter(); run = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
assert run.returncode == 0 or "check" in sys.argv and run.returncode == 1
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""
PYAGRUM = """import sys, pyagrum
network = pyagrum.loadBN(sys.argv[1]); engine = pyagrum.LazyPropagation(network); engine.makeInference()
print([engine.posterior(name) for name in network.names()])"""
PGMPY = """import sys; from pgmpy.readwrite import BIFReader; from pgmpy.inference import VariableElimination
network = BIFReader(sys.argv[1]).get_model(); engine = VariableElimination(network)
print([engine.query([name], show_progress=False) for name in network])"""
SYMPY = """import sympy
s, a, b, c, d = sympy.symbols("s a b c d", positive=True)
step, emit = sympy.Matrix([[1 - b, b], [1 - a, a]]), [sympy.diag(1 - d, 1 - c), sympy.diag(d, c)]
forward = sympy.Matrix([[1 - s, s]]) * emit[0]
for t in range(2, 11):
    forward = forward * step * emit[t * t // 3 % 2]
print(sympy.factor(sum(forward)))"""


def hmm(steps):
    """A hidden Markov model with five parameters, and the options that observe its outputs."""
    lines = ["param s, a, b, c, d in (0, 1)", *(f"var z{t}, y{t} in {{0, 1}}" for t in range(1, steps + 1))]
    lines += ["z1 ~ Bernoulli(s)", *(f"z{t} ~ Bernoulli(a if z{t - 1} == 1 else b)" for t in range(2, steps + 1))]
    lines += [f"y{t} ~ Bernoulli(c if z{t} == 1 else d)" for t in range(1, steps + 1)]
    return "\n".join(lines), [f"--given=y{t}={t * t // 3 % 2}" for t in range(1, steps + 1)]


def paper(steps):
    """Five equations for each step of a chain, of which one in ten is wrong."""
    rows = []
    for t in range(2, steps + 2):
        f, x, y = f"f_{{{t}}}", f"x_{{{t - 1}}}", f"x_{{{t}}}"
        rows += [
            rf"\mu_{{{f} \to {y}}}({y}) &= \sum_{{{x}}} {f}({x}, {y})\, \mu_{{{x} \to {f}}}({x})",
            rf"\mu_{{{f} \to {x}}}({x}) &= \sum_{{{y}}} {f}({x}, {y})" + rf"\, \mu_{{{y} \to {f}}}({y})" * (t % 2),
            rf"p({x}) &\propto \mu_{{{f} \to {x}}}({x})\, \mu_{{{x} \to {f}}}({x})",
            rf"Z &= \sum_{{{y}}} \mu_{{{f} \to {y}}}({y})\, \mu_{{{y} \to {f}}}({y})",
            rf"{f}(0, {y}) + {f}(1, {y}) &= \begin{{pmatrix}} 1 + q \\ 2 + p \end{{pmatrix}}",
        ]
    return "\\begin{align}\n" + " \\\\\n".join(rows) + "\n\\end{align}"


def measured(*arguments):
    """The best time in seconds of a Python process, and its peak memory in MB."""
    # An installed package has its bytecode, so the first run is allowed to write it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    runs = [subprocess.run(command, capture_output=True, env=environment, check=True).stdout for _ in range(RUNS)]
    return min(tuple(map(float, run.split())) for run in runs)


def report(work, arguments, **peers):
    seconds, memory = measured("-m", "fgsym", *arguments)
    timed = {name: measured("-c", *own)[0] for name, own in peers.items()}
    beside = ", ".join(f"{name} {theirs:.2f} s ({theirs / seconds:.1f}x)" for name, theirs in timed.items())
    print(f"| {work} | {seconds:.2f} | {memory:.0f} | {beside} |", flush=True)


def growth():
    """Time and size of a symbolic chain's derivation inside one process, where no start-up hides the ratio."""
    figures = []
    for steps in (10, 100, 1000):
        start = time.perf_counter()
        size = len(model_of(chain(steps, "[[1, p], [q, 2]]")).derive().latex())
        figures.append((time.perf_counter() - start, size))
    (_, (short, small), (long, large)) = figures
    print(f"\nA chain of 100 steps: {short:.1f} s, {small:,} characters. Of 1,000: {long:.1f} s, {large:,}. ", end="")
    print(f"That is {long / short:.1f}x the time and {large / small:.1f}x the size.")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| Command | Seconds | Peak, MB | Peers, and how many times as long they take |\n|---|--:|--:|---|")
        report("`--help`", ["--help"])
        report("`derive` of four variables", ["derive", EXAMPLES / "tree.fgs", "-o", "out.tex"])
        for name in ("alarm", "pigs"):
            Path(file := f"{name}.bif").write_bytes(gzip.decompress((NETWORKS / f"{file}.gz").read_bytes()))
            report(f"`solve {file}`, all marginals", ["solve", file], pyAgrum=[PYAGRUM, file], pgmpy=[PGMPY, file])
            report(f"`derive {file}`", ["derive", file, "-o", "out.tex"])
            report(f"`codegen {file}`", ["codegen", file, "-o", "out.py"])
        for steps in (10, 1000):
            Path("hmm.fgs").write_text(hmm(steps)[0])
            report(
                f"`derive` of a symbolic HMM of {steps:,} steps", ["derive", "hmm.fgs", *hmm(steps)[1], "-o", "out.tex"]
            )
        Path("hmm.fgs").write_text(hmm(10)[0])
        options = ["--expand", "--query=y1", *hmm(10)[1]]
        report(
            "`solve --expand`: the likelihood of that HMM, at 10 steps", ["solve", "hmm.fgs", *options], sympy=[SYMPY]
        )
        Path("chain.fgs").write_text(chain(5000, "[[0.001, 0.003], [0.002, 0.007]]", head=""))
        report("`codegen` of a chain of 5,000 steps", ["codegen", "chain.fgs", "--observe=x1", "-o", "out.py"])
        Path("chain.fgs").write_text(chain(12, "[[1, p], [q, 2]]"))
        Path("paper.tex").write_text(paper(10))
        report("`check` of 50 equations, five of them wrong", ["check", "chain.fgs", "paper.tex"])
        growth()


if __name__ == "__main__":
    main()
