"""Generated code for chains of any length, beside hmmlearn and filterpy: `python -m tests.benchmarks.chains`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import time
import tracemalloc

import numpy as np
from filterpy.kalman import KalmanFilter
from hmmlearn.hmm import CategoricalHMM

import fgsym
from tests.helpers import EXAMPLES

RNG = np.random.default_rng(0)
# The peer takes the rows of a batch one by one, so its time is scaled up from so many.
PEER_ROWS = 8


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def report(name, ours, peer, scale=1, is_long=False):
    (seconds, found), (beside, expected) = (
        min((timed(f) for _ in range(1 if is_long else 3)), key=lambda x: x[0]) for f in (ours, peer)
    )
    np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-7, rtol=1e-9)
    peak = ""
    if not is_long:
        tracemalloc.start()
        ours()
        peak = f"{tracemalloc.get_traced_memory()[1] / 2**20:.0f}"
        tracemalloc.stop()
    print(f"| {name} | {seconds:.3f} | {scale * beside:.3f} | {scale * beside / seconds:.2f}x | {peak} |", flush=True)


def hidden_markov(module, states, rows, length):
    peer = CategoricalHMM(states, n_features=6, implementation="scaling")
    shapes = (states, None), (states, states), (6, states)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = own = [RNG.dirichlet(np.ones(k), n) for k, n in shapes]
    y, params = RNG.integers(0, 6, (rows, length)), dict(zip(["start", "A", "B"], own, strict=True))
    stacked, size = (y.reshape(-1, 1), [length] * rows), f"{states} states, {rows} x {length:,} steps"
    smoothed = lambda: module.marginals({"y": y}, params)["z"].reshape(-1, states)  # noqa: E731
    report(f"HMM smoothing, {size}", smoothed, lambda: peer.predict_proba(*stacked), is_long=length > 10**5)
    best = lambda: [module.most_probable({"y": y}, params)[1].sum()]  # noqa: E731
    report(f"Viterbi, {size}", best, lambda: [peer.decode(*stacked)[0]], is_long=length > 10**5)


def kalman(module, rows, length):
    params = {"A": 0.9 * np.linalg.qr(RNG.normal(size=(4, 4)))[0], "C": RNG.normal(size=(2, 4)), "m0": np.zeros(4)}
    params |= {"Q": np.eye(4), "P0": np.eye(4), "R": np.eye(2)}
    y = RNG.normal(size=(rows, length, 2))

    def theirs(series):
        peer = KalmanFilter(4, 2)
        peer.x, peer.P, peer.F, peer.H, peer.Q, peer.R = (params[x].copy() for x in ("m0", "P0", "A", "C", "Q", "R"))
        return peer.rts_smoother(*peer.batch_filter(series, update_first=True)[:2])[0]

    report(
        f"Kalman smoothing, 4 states, {rows} x {length:,} steps",
        lambda: module.marginals({"y": y}, params)["x"].mean,
        lambda: list(map(theirs, y[:PEER_ROWS])),
        rows / min(rows, PEER_ROWS),
        length > 10**5,
    )


def main():
    hmm, smoother = (fgsym.load(EXAMPLES / name).compile("y") for name in ("hmm.fgs", "smoother.fgs"))
    print("| Work | fgsym, s | Peer, s | Ratio | Peak, MB |\n|---|--:|--:|--:|--:|")
    for states, rows, length in [(2, 1000, 200), (8, 1000, 200), (64, 200, 200), (4, 1, 10**4), (4, 1, 10**6)]:
        hidden_markov(hmm, states, rows, length)
    for rows, length in [(1000, 200), (1, 5000), (1, 10**6)]:
        kalman(smoother, rows, length)


if __name__ == "__main__":
    main()
