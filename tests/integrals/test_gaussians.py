"""Random linear Gaussian networks, against the conditioning of their joint covariance."""

import random

import numpy as np
import pytest
from scipy import stats

from tests.helpers import model_of


class Network:
    """Each variable is a linear function of up to two earlier ones, and of noise. A size of 0 is a scalar."""

    def __init__(self, seed, sizes, symbolic_sizes):
        rng, numbers = random.Random(seed), np.random.default_rng(seed)
        self.sizes = {f"x{k}": rng.choice(sizes) for k in range(rng.randint(3, 5))}
        self.lines, self.params = ["param n2, n3 in naturals"] * symbolic_sizes, {}
        spelt = {size: f"n{size}" if symbolic_sizes and size > 1 else size for size in sizes}
        starts = np.cumsum([0, *(size or 1 for size in self.sizes.values())])
        self.rows = {name: slice(*starts[k : k + 2]) for k, name in enumerate(self.sizes)}
        links, noise, offsets = np.zeros((starts[-1],) * 2), np.zeros((starts[-1],) * 2), np.zeros(starts[-1])

        def parameter(name, value, *own, domain="reals"):
            shape = [size for size in own if size]
            self.lines.append(f"param {name}{[spelt[size] for size in shape] or ''} in {domain}".replace("'", ""))
            self.params[name] = value.reshape(shape).round(2)
            return value.round(2)

        for k, (name, size) in enumerate(self.sizes.items()):
            own, count = self.rows[name], size or 1
            self.lines.append(f"var {name} in reals" + f"^{spelt[size]}" * bool(size))
            terms = [f"b{k}"]
            offsets[own] = parameter(f"b{k}", numbers.normal(size=count), size)
            for parent in rng.sample(list(self.sizes)[:k], min(k, rng.randint(1, 2))):
                slope = numbers.normal(size=(count, self.sizes[parent] or 1)) * (rng.random() > 0.15)
                links[own, self.rows[parent]] = parameter(f"A{k}{parent}", slope, size, self.sizes[parent])
                terms.append(f"A{k}{parent} {'@' if self.sizes[parent] else '*'} {parent}")
            if 0 < k < len(self.sizes) - 1 and rng.random() < 0.2:
                self.lines.append(f"{name} ~ Delta({' + '.join(terms)})")
                continue
            root = numbers.normal(size=(count, count))
            domain = "covariances" if size else "(0, inf)"
            noise[own, own] = parameter(f"Q{k}", root @ root.T + np.eye(count), size, size, domain=domain)
            self.lines.append(f"{name} ~ Normal({' + '.join(terms)}, var=Q{k})")
        mixing = np.linalg.inv(np.eye(len(links)) - links)
        self.mean, self.covariance, self.noise = mixing @ offsets, mixing @ noise @ mixing.T, noise
        noisy = [name for name, own in self.rows.items() if noise[own, own].any()]
        seen = {noisy[-1], *rng.sample(noisy[1:], rng.randint(0, len(noisy) - 2))}
        self.evidence = {
            name: numbers.normal(size=[self.sizes[name]] * bool(self.sizes[name])).round(2) for name in sorted(seen)
        }

    def conditioned(self):
        seen = np.concatenate([np.arange(len(self.mean))[self.rows[name]] for name in self.evidence])
        values = np.concatenate([np.ravel(value) for value in self.evidence.values()])
        spread = self.covariance[np.ix_(seen, seen)]
        gain = np.linalg.solve(spread, self.covariance[seen]).T
        log_z = stats.multivariate_normal(self.mean[seen], spread).logpdf(values)
        return self.mean + gain @ (values - self.mean[seen]), self.covariance - gain @ self.covariance[seen], log_z


def assert_close(found, expected):
    np.testing.assert_allclose(np.ravel(np.array(found, float)), np.ravel(expected), rtol=1e-7, atol=1e-8)


KINDS = {"scalars": ([0], False), "vectors": ([2, 3], True), "mixed": ([0, 1, 2], False)}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
def test_generated_code(kind, seed):
    network = Network(seed, *KINDS[kind])
    text = "\n".join(network.lines)
    text = text.replace("n2, n3", ", ".join(f"n{size}" for size in sorted(set(network.sizes.values()))))
    generated = model_of(text).compile(list(network.evidence))
    mean, covariance, log_z = network.conditioned()
    batch = {name: np.stack([value, value]) for name, value in network.evidence.items()}
    assert_close(generated.log_partition(batch, network.params), [log_z] * 2)
    for name, marginal in generated.marginals(batch, network.params).items():
        own = network.rows[name]
        assert_close(marginal.mean[1], mean[own])
        assert_close(marginal.variance[1], covariance[own, own])
    if "Delta" not in text:
        best, log_value = generated.most_probable(network.evidence, network.params)
        point = mean.copy()
        for name, value in best.items():
            assert_close(value, mean[network.rows[name]])
        assert_close(log_value, stats.multivariate_normal(network.mean, network.covariance).logpdf(point))


@pytest.mark.parametrize("seed", range(8, 14))
@pytest.mark.parametrize("kind", KINDS)
def test_exact_numbers(kind, seed):
    network = Network(seed, KINDS[kind][0], False)
    derivation = model_of("\n".join(network.lines)).subs(network.params).derive(given=network.evidence)
    mean, covariance, log_z = network.conditioned()
    assert_close(np.log(float(derivation.evaluate(derivation.z, {}))), log_z)
    for name, marginal in derivation.marginals.items():
        own = network.rows[name]
        assert marginal.family in ("Normal", "Point")
        assert_close(marginal.mean + 0 * marginal.mean, mean[own] if marginal.mean != 0 else 0)
        assert_close(marginal.variance, covariance[own, own] if marginal.variance != 0 else covariance[own, own].max())
