"""Models of any size, each with a way to draw its parameters and evidence. A line break is written as a semicolon."""

from types import SimpleNamespace

import numpy as np

from tests.helpers import EXAMPLES

EVERY, LATER, MEMBERS = " for t in 1..T", " for t in 2..T", " for i in 1..N"


def rows(rng, *shape):
    """Probabilities that are exact in binary, so that their sums are."""
    return (rng.multinomial(64 - shape[-1], np.ones(shape[-1]) / shape[-1], shape[:-1]) + 1) / 64


def reals(rng, *shape):
    return rng.integers(-12, 13, shape) / 8


def spread(rng, size):
    root = reals(rng, size, size)
    return root @ root.T + np.eye(size)


def case(text, draw, **sizes):
    """`draw` takes a generator and the length, and gives the parameters and the evidence."""
    return SimpleNamespace(text=text.replace("; ", "\n"), draw=draw, sizes=sizes)


def chain(text, draw, **sizes):
    return case(f"param T in naturals; {text}", draw, **sizes)


DISCRETE = {
    "hidden Markov": case(
        (EXAMPLES / "hmm.fgs").read_text(),
        lambda r, n: ({"start": rows(r, 3), "A": rows(r, 3, 3), "B": rows(r, 3, 2)}, {"y": r.integers(0, 2, n)}),
    ),
    "second order": chain(
        f"param K in naturals; param s[K], A[K, K], D[K, K, K], B[K, 3] in simplex; var z[t] in 0..K-1{EVERY}; "
        f"var y[t] in 0..2{EVERY}; z[1] ~ Categorical(s); z[2] ~ Categorical(A[z[1]]); "
        f"z[t] ~ Categorical(D[z[t-2], z[t-1]]) for t in 3..T; y[t] ~ Categorical(B[z[t]]){EVERY}",
        lambda r, n: (
            {"s": rows(r, 2), "A": rows(r, 2, 2), "D": rows(r, 2, 2, 2), "B": rows(r, 2, 3)},
            {"y": r.integers(0, 3, n)},
        ),
    ),
    "factorial": chain(
        f"param p[2] in (0, 1); param w[2]; var z[t, k] in {{0, 1}}{EVERY}, k in 0..1; var y[t] in {{0, 1}}{EVERY}; "
        f"z[1, k] ~ Bernoulli(1/(3 + k)) for k in 0..1; "
        f"z[t, k] ~ Bernoulli(p[k] if z[t-1, k] == 0 else 2/3){LATER}, k in 0..1; "
        f"y[t] ~ Bernoulli(1/(1 + exp(-sum(w[k]*z[t, k] for k in 0..1)))){EVERY}",
        lambda r, n: ({"p": rows(r, 3)[:2], "w": reals(r, 2) + 0.01}, {"y": r.integers(0, 2, n)}),
    ),
    "coupled, with labels and a last factor": chain(
        f"param J; var a[t] in {{lo, mid, hi}}{EVERY}; var s[t] in {{-1, 1}} for t in 0..T; "
        f"factor f[t](a[t-1], s[t-1], a[t]) = [[3, 1, 2], [1, 5, 0], [2, 1, 7]][a[t-1]][a[t]]*(3 + s[t-1]){LATER}; "
        f"factor g[t](s[t-1], s[t], a[t]) = exp(J*s[t-1]*s[t])*(1 + t*(a[t] == mid)*(s[t] == 1)){EVERY}; "
        "factor last(a[T], s[T-1]) = [[1, 2], [3, 1], [1, T]]",
        lambda r, n: ({"J": reals(r) + 0.01}, {}),
    ),
    "driven, and varying in time": chain(
        f"param A[T, 2, 2, 2] in [0, 1]; var z[t] in {{0, 1}} for t in 1..T+1; var u[t] in {{off, on}}{EVERY}; "
        f"var y[t] in {{no, yes}}{EVERY}; z[1] ~ Bernoulli(0.3); "
        f"factor p(z[t+1] | z[t], u[t]) = A[t-1, u[t], z[t], z[t+1]]{EVERY}; "
        f"factor p(y[t] | z[t]) = [[0.9, 0.1], [0.3, 0.7]]{EVERY}",
        lambda r, n: ({"A": rows(r, n, 2, 2, 2)}, {"u": r.choice(["off", "on"], n), "y": r.choice(["no", "yes"], n)}),
    ),
    "a plate in each step": chain(
        f"param N in naturals; param m[2]; var z[t] in {{0, 1}}{EVERY}; var y[t, i] in reals{EVERY}, i in 1..N; "
        f"z[1] ~ Bernoulli(0.4); z[t] ~ Bernoulli(0.2 + z[t-1]/2){LATER}; "
        f"y[t, i] ~ Normal(m[z[t]], var=2){EVERY}, i in 1..N",
        lambda r, n: ({"m": reals(r, 2) + np.array([0, 4])}, {"y": reals(r, n, 2) + 2.01}),
        N=2,
    ),
    "autoregressive, with a hidden switch in each step": chain(
        f"param q in (0, 1); var z[t], c[t], y[t] in {{0, 1}}{EVERY}; z[1] ~ Bernoulli(q); "
        f"z[t] ~ Bernoulli(0.1 + 0.6*z[t-1]){LATER}; "
        f"c[t] ~ Bernoulli(0.2 + z[t]/3){EVERY}; y[1] ~ Bernoulli(0.5); "
        f"y[t] ~ Bernoulli((1 + c[t] + 3*y[t-1])/7){LATER}",
        lambda r, n: ({"q": rows(r, 3)[0]}, {"y": r.integers(0, 2, n)}),
    ),
}

GAUSSIAN = {
    "state space": case(
        (EXAMPLES / "smoother.fgs").read_text(),
        lambda r, n: (
            {
                "A": reals(r, 2, 2),
                "C": reals(r, 1, 2),
                "m0": reals(r, 2),
                "Q": spread(r, 2),
                "P0": spread(r, 2),
                "R": spread(r, 1),
            },
            {"y": reals(r, n, 1)},
        ),
    ),
    "driven scalar": chain(
        f"param a[T+1], b; param r in (0, inf); var x[t] in reals for t in 0..T; var u[t], y[t] in reals{EVERY}; "
        f"x[0] ~ Normal(1, var=2); x[t] ~ Normal(a[t]*x[t-1] + b*u[t], var=1/t){EVERY}; "
        f"y[t] ~ Normal(b*x[t] + 1, var=r){EVERY}",
        lambda r, n: ({"a": reals(r, n + 1), "b": reals(r), "r": 0.75}, {"u": reals(r, n), "y": reals(r, n)}),
    ),
    "two sensors of a tracker": chain(
        f"param q in (0, inf); var x[t] in reals^2{EVERY}; var y[t], w[t] in reals{EVERY}; "
        f"x[1] ~ Normal([0, 1], var=3); "
        f"x[t] ~ Normal([[1, 1], [0, 1]] @ x[t-1], var=q){LATER}; y[t] ~ Normal(x[t][0], var=1){EVERY}; "
        f"w[t] ~ Normal(x[t][1], var=2){EVERY}",
        lambda r, n: ({"q": 0.5}, {"y": reals(r, n), "w": reals(r, n)}),
    ),
    "a first reading of its own": chain(
        f"param r in (0, inf); var x[t], y[t] in reals{EVERY}; x[1] ~ Normal(0, var=1); "
        f"x[t] ~ Normal(x[t-1], var=2){LATER}; "
        f"y[1] ~ Normal(3*x[1], var=5); y[t] ~ Normal(x[t], var=r){LATER}",
        lambda r, n: ({"r": 0.5}, {"y": reals(r, n)}),
    ),
    "readings of differences": chain(
        f"param r in (0, inf); var x[t] in reals for t in 0..T; var y[t] in reals{EVERY}; x[0] ~ Normal(1, var=1); "
        f"x[t] ~ Normal(x[t-1]/2, var=2){EVERY}; y[t] ~ Normal(x[t] - x[t-1], var=r){EVERY}",
        lambda r, n: ({"r": 0.5}, {"y": reals(r, n)}),
    ),
    "coupled": chain(
        f"param a, b; var x[t], v[t], y[t] in reals{EVERY}; x[1] ~ Normal(0, var=1); v[1] ~ Normal(x[1] + 1, var=2); "
        f"x[t] ~ Normal(a*x[t-1] + v[t-1], var=1){LATER}; v[t] ~ Normal(b*x[t] + v[t-1]/2 + 1, var=3){LATER}; "
        f"y[t] ~ Normal(x[t] - v[t], var=2){EVERY}",
        lambda r, n: ({"a": reals(r), "b": reals(r)}, {"y": reals(r, n)}),
    ),
    "formulas": chain(
        f"param k in (0, inf); param h[T]; var x[t] in reals{EVERY}; "
        f"factor f[t](x[t]) = exp(h[t-1]*x[t] - x[t]^2/2){EVERY}; "
        f"factor g[t](x[t-1], x[t]) = exp(-k*(x[t] - x[t-1])^2){LATER}",
        lambda r, n: ({"k": 1.5, "h": reals(r, n)}, {}),
    ),
}


SECOND_ORDER = chain(
    f"param a, b; param q in (0, inf); var x[t], y[t] in reals{EVERY}; x[1] ~ Normal(0, var=1); "
    "x[2] ~ Normal(x[1], var=2); "
    f"x[t] ~ Normal(a*x[t-1] + b*x[t-2], var=q) for t in 3..T; y[t] ~ Normal(x[t], var=2){EVERY}",
    lambda r, n: ({"a": reals(r), "b": reals(r), "q": 0.5}, {"y": reals(r, n)}),
)


def plate(text, draw, **sizes):
    return case(f"param N in naturals; {text}", draw, **sizes)


PLATES = {
    "Normal-Gamma": plate(
        f"param m; param a in (1, inf); var x in reals; var tau in (0, inf); var y[i] in reals{MEMBERS}; "
        f"tau ~ Gamma(a, rate=2); "
        f"x ~ Normal(m, precision=3*tau); y[i] ~ Normal(x, precision=tau){MEMBERS}",
        lambda r, n: ({"m": reals(r), "a": 2.5}, {"y": reals(r, n)}),
    ),
    "coin": plate(
        f"param a in (0, inf); var x in (0, 1); var y[i] in {{0, 1}}{MEMBERS}; x ~ Beta(a, 2); "
        f"y[i] ~ Bernoulli(x){MEMBERS}",
        lambda r, n: ({"a": 0.5}, {"y": r.integers(0, 2, n)}),
    ),
    "exposures": plate(
        f"param e[N] in (0, inf); var x in (0, inf); var y[i] in naturals{MEMBERS}; x ~ Gamma(2, rate=1); "
        f"y[i] ~ Poisson(x*e[i-1]){MEMBERS}",
        lambda r, n: ({"e": reals(r, n) + 2}, {"y": r.integers(0, 6, n)}),
    ),
    "die": plate(
        f"var x in simplex^3; var y[i] in {{r, g, b}}{MEMBERS}; x ~ Dirichlet([1, 2, 3]); "
        f"y[i] ~ Categorical(x){MEMBERS}",
        lambda r, n: ({}, {"y": r.choice(list("rgb"), n)}),
    ),
    "regression": plate(
        f"param d in naturals; param X[N, d]; param s in (0, inf); var x in reals^d; var y[i] in reals{MEMBERS}; "
        f"x ~ Normal(0, var=2); y[i] ~ Normal(X[i-1] @ x, var=s){MEMBERS}",
        lambda r, n: ({"X": reals(r, n, 2), "s": 0.5}, {"y": reals(r, n)}),
    ),
    "vector mean": plate(
        f"param d in naturals; param R[d, d] in covariances; var x in reals^d; var y[i] in reals^d{MEMBERS}; "
        f"x ~ Normal(0, var=2); y[i] ~ Normal(x, var=R){MEMBERS}",
        lambda r, n: ({"R": spread(r, 2)}, {"y": reals(r, n, 2)}),
    ),
    "nested": plate(
        f"param M in naturals; param w in (0, inf); var x in reals; var u[i] in reals{MEMBERS}; "
        f"var y[i, j] in reals{MEMBERS}, j in 1..M; "
        f"x ~ Normal(1, var=2); u[g] ~ Normal(x, var=w) for g in 1..N; "
        f"y[i, j] ~ Normal(u[i], var=3){MEMBERS}, j in 1..M",
        lambda r, n: ({"w": 0.5}, {"y": reals(r, n, 2)}),
        M=2,
    ),
    "a class over mixtures": plate(
        f"param p in (0, 1); var x in {{0, 1}}; var c[i] in {{0, 1}}{MEMBERS}; var y[i] in reals{MEMBERS}; "
        f"x ~ Bernoulli(0.3); "
        f"c[i] ~ Bernoulli(p if x == 1 else 0.5){MEMBERS}; y[i] ~ Normal(c[i], var=1){MEMBERS}",
        lambda r, n: ({"p": 0.125}, {"y": reals(r, n)}),
    ),
}
