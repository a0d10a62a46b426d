"""Long sequences, against hmmlearn and filterpy."""

import numpy as np
import pytest
from filterpy.kalman import KalmanFilter
from hmmlearn.hmm import CategoricalHMM

from tests.families.models import GAUSSIAN
from tests.families.test_against_unrolling import drawn, general


@pytest.mark.parametrize(("states", "rows", "length"), [(3, 1, 5000), (40, 6, 200)])
def test_hmmlearn(states, rows, length):
    rng, ours = np.random.default_rng(states), general("hidden Markov")
    peer = CategoricalHMM(states, n_features=5)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = own = [
        rng.dirichlet(np.ones(size), count) for size, count in ((states, None), (states, states), (5, states))
    ]
    y, params = rng.integers(0, 5, (rows, length)), dict(zip(["start", "A", "B"], own, strict=True))
    log_z, expected = peer.score_samples(y.reshape(-1, 1), [length] * rows)
    assert ours.log_partition({"y": y}, params).sum() == pytest.approx(log_z, rel=1e-12)
    np.testing.assert_allclose(ours.marginals({"y": y}, params)["z"].reshape(-1, states), expected, atol=1e-9)
    best, value = ours.most_probable({"y": y}, params)
    z = best["z"]
    attained = np.log(own[0][z[:, 0]]).sum() + np.log(own[1][z[:, :-1], z[:, 1:]]).sum() + np.log(own[2][z, y]).sum()
    assert [value.sum(), attained] == pytest.approx([peer.decode(y.reshape(-1, 1), [length] * rows)[0]] * 2, rel=1e-12)


@pytest.mark.parametrize("rows", [1, 3000])
def test_a_state_that_is_far_below_float64_can_still_win(rows):
    params = {"start": [0.5, 0.5], "A": np.eye(2), "B": [[1 - 1e-200, 1e-200], [1e-200, 1 - 1e-200]]}
    marginals = general("hidden Markov").marginals({"y": [[0] * 5 + [1] * 6] * rows}, params)["z"]
    np.testing.assert_allclose(marginals[0], [[1e-200, 1]] * 11)


def test_filterpy():
    params, evidence = drawn(GAUSSIAN["state space"], 300)
    params["A"] /= 1.1 * abs(np.linalg.eigvals(params["A"])).max()
    peer = KalmanFilter(2, 1)
    peer.x, peer.P, peer.F, peer.H, peer.Q, peer.R = (params[name].copy() for name in ("m0", "P0", "A", "C", "Q", "R"))
    means, variances, _, _ = peer.batch_filter(evidence["y"], update_first=True)
    ours = general("state space")
    for found, expected in ((ours.filtered, (means, variances)), (ours.marginals, peer.rts_smoother(means, variances))):
        own = found(evidence, params)["x"]
        np.testing.assert_allclose(own.mean, expected[0], atol=1e-9)
        np.testing.assert_allclose(own.variance, expected[1], atol=1e-9)
