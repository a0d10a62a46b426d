"""The worked cases with infinite domains, beside sympy alone: `python -m tests.benchmarks.integrals`."""

import multiprocessing
import tempfile
import time
import tomllib

import sympy
from sympy import Abs, Piecewise, binomial, exp, factorial, gamma, integrate, oo, pi, sqrt, summation

from fgsym.cli import main as command
from tests.helpers import EXAMPLES, ROOT

PATIENCE = 60
a, b, c, p, q, r, t = sympy.symbols("a b c p q r t", positive=True)
m, n, x, y, z, g, h = sympy.symbols("m n x y z g h", real=True)
count, k = sympy.symbols("count k", integer=True, nonnegative=True)


def normal(value, mean, variance):
    return exp(-((value - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)


def line(body, *variables):
    return integrate(body, *((variable, -oo, oo) for variable in variables))


def beta(value):
    return gamma(a + b) / (gamma(a) * gamma(b)) * value ** (a - 1) * (1 - value) ** (b - 1)


def correlated():
    rho, u, v = sympy.sin(h), (x - m) / a, (2 - n) / b
    return exp(-(u**2 - 2 * rho * u * v + v**2) / (2 * (1 - rho**2))) / (2 * pi * a * b * sqrt(1 - rho**2))


def poisson(value, rate):
    return rate**value * exp(-rate) / factorial(value)


# The one integral that gives Z, or the density of the query if Z is 1. fgsym does the moments and the LaTeX too.
PEERS = {
    "beta_bernoulli": lambda: integrate(beta(t) * t**2 * (1 - t), (t, 0, 1)),
    "beta_binomial_counts": lambda: integrate(beta(t) * binomial(count, k) * t**k * (1 - t) ** (count - k), (t, 0, 1)),
    "dirichlet_categorical": lambda: integrate(
        p ** (a + 1) * q ** (b - 1) * (1 - p - q) ** c, (q, 0, 1 - p), (p, 0, 1)
    ),
    "gaussian_pair_conditional": lambda: line(correlated(), x),
    "kalman_predict": lambda: line(normal(x, m, p) * normal(y, g * x + n, q), x),
    "kalman_update": lambda: line(normal(x, m, p) * normal(y, g * x, r), x),
    "normal_gamma_evidence": lambda: integrate(
        b**a / gamma(a) * t ** (a - 1) * exp(-b * t) * line(normal(x, m, 1 / (c * t)) * normal(y, x, 1 / t), x),
        (t, 0, oo),
    ),
    "sum_of_poissons": lambda: summation(poisson(k, a) * poisson(count - k, b), (k, 0, count)),
    "sum_of_uniforms": lambda: integrate(Piecewise((sympy.S.Half, Abs(y - x - 1) <= 1), (0, True)), (x, 0, 1)),
    "trueskill_winner": lambda: integrate(
        line(normal(x, m, p) * normal(y, n, q) * normal(z, x - y, 2 * b**2), y, x), (z, 0, oo)
    ),
    "vector_update": lambda: line(normal(x, m, p) * normal(y, n + z * (x - m), q) * normal(2, g * x + h * y, r), x, y),
}


def derived(model, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        assert command(["derive", str(model), *arguments, "-o", f"{folder}/out.tex"]) == 0
        return time.perf_counter() - start


def ours(name):
    folder = ROOT / "tests" / "cases" / "continuous" / name
    return derived(folder / "model.fgs", *tomllib.loads((folder / "case.toml").read_text())["run"][0]["args"])


def theirs(name):
    start = time.perf_counter()
    result = PEERS[name]()
    return time.perf_counter() - start, result.has(sympy.Integral, sympy.Sum)


def apart(function, name):
    """In a process of its own, which has the imports and none of the caches of the other cases."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, [name]).get(PATIENCE)


def main():
    derived(EXAMPLES / "mixture.fgs")
    integrate(exp(-(x**4)), (x, 0, oo))
    print("| Case | fgsym, s | sympy, s | Ratio | sympy's answer |\n|---|--:|--:|--:|---|")
    for name in PEERS:
        seconds = min(apart(ours, name) for _ in range(3))
        try:
            peer, is_open = apart(theirs, name)
            beside = f"{peer:.2f} | {peer / seconds:.1f}x | {'holds an integral or a sum' if is_open else 'closed'}"
        except multiprocessing.TimeoutError:
            beside = f"over {PATIENCE} | over {PATIENCE / seconds:.0f}x | none"
        print(f"| {name} | {seconds:.2f} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
