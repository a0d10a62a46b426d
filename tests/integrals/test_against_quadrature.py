"""Each rule gives what quadrature does, in closed form and in generated code, over the whole of its domains."""

import math
import random
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

from tests.helpers import model_of
from tests.integrals.rules import RULES

SEEDS = range(3)


@cache
def expected(name, seed):
    """The values drawn, and Z, the mean, the variance and the density at one point."""
    rule = RULES[name]
    values = rule.draw(random.Random(seed), seed)
    o = SimpleNamespace(**values, **rule.given)
    z = rule.moment(lambda x: 1, o)
    mean = rule.moment(lambda x: abs(x) + x, o) / z - rule.moment(abs, o) / z
    at = round(mean + 0.01, 2) if rule.cuts else math.ceil(mean)
    return values, at, [z, mean, rule.moment(lambda x: (x - mean) ** 2, o) / z, rule.weight(at, o) / z]


@pytest.mark.parametrize("evidence_is_symbolic", [False, True])
@pytest.mark.parametrize("name", RULES)
def test_closed_forms(name, evidence_is_symbolic):
    rule = RULES[name]
    derivation = model_of(rule.model).derive("x", list(rule.given) if evidence_is_symbolic else rule.given)
    marginal = derivation.marginal("x")
    assert rule.family in (None, marginal.family)
    for seed in SEEDS:
        values, at, truth = expected(name, seed)
        results = (derivation.z, marginal.mean, marginal.variance, marginal.density)
        found = [float(derivation.evaluate(result, {**values, **rule.given, "x": at})) for result in results]
        assert found == pytest.approx(truth, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("name", RULES)
def test_with_values_set_first(name):
    values, _, truth = expected(name, 2)
    derivation = model_of(RULES[name].model).subs(values).derive("x", RULES[name].given)
    results = (derivation.z, derivation.marginal("x").mean, derivation.marginal("x").variance)
    assert [float(derivation.evaluate(result, {})) for result in results] == pytest.approx(
        truth[:3], rel=1e-7, abs=1e-10
    )


@pytest.mark.parametrize("name", RULES)
def test_generated_code_on_a_batch(name):
    rule = RULES[name]
    generated = model_of(rule.model).compile(list(rule.given), query="x")
    draws, points, truths = zip(*(expected(name, seed) for seed in SEEDS), strict=True)
    params = {letter: [values[letter] for values in draws] for letter in rule.letters}
    marginal = generated.marginals(rule.given, params)["x"]
    found = np.exp(generated.log_partition(rule.given, params)), marginal.mean, marginal.variance
    found = np.broadcast_arrays(*found, np.exp(marginal.log_density(points)))
    np.testing.assert_allclose(np.transpose(found), truths, rtol=1e-7, atol=1e-10)


ONE_HIDDEN = ["update", "Beta and Bernoulli", "Beta and Binomial", "Gamma and Poisson", "precision", "variance"]
ONE_HIDDEN += ["before thinning", "upper end", "Laplace prior", "step", "two steps"]


@pytest.mark.parametrize("name", ONE_HIDDEN)
def test_modes(name):
    rule = RULES[name]
    model = model_of(rule.model)
    for seed in SEEDS:
        values, at, _ = expected(name, seed)
        o = SimpleNamespace(**values, **rule.given)
        if rule.cuts:
            ends = np.clip([rule.cuts(o)[0] + 1e-12, rule.cuts(o)[-1] - 1e-12], at - 8, at + 8)
            search = optimize.minimize_scalar(lambda x, o=o: -rule.weight(x, o), bounds=ends, options={"xatol": 1e-11})
        largest = -search.fun if rule.cuts else max(rule.weight(k, o) for k in range(50))
        derivation = model.subs(values).derive(given=rule.given, map=True)
        best = derivation.evaluate(derivation.assignment["x"], {})
        assert float(derivation.evaluate(derivation.maximum, {})) == pytest.approx(largest, rel=1e-6)
        assert rule.weight(float(best) if rule.cuts else int(best), o) == pytest.approx(largest, rel=1e-6)
        if name != "Gamma and Poisson":  # a mode is there for only some of its parameters and evidence
            point, log_value = model.compile(given=rule.given).most_probable({}, values)
            assert [point["x"], log_value] == pytest.approx([float(best), math.log(largest)], rel=1e-6, abs=1e-6)
