"""The shape and the cost of plans."""

import math

import networkx as nx
import pytest

from fgsym import InputError, LimitError, Model
from fgsym.formats import fgs
from fgsym.plan.plan import Plan
from fgsym.plan.question import Question
from fgsym.plan.steps import Contract, in_order
from tests.helpers import chain, model_of
from tests.oracle import random_model


def planned(text, **question):
    plan = Plan(fgs.read(text, "m.fgs", {}), Question(**question), 10**9)
    steps = in_order([plan.total, *(marginal.belief for marginal in plan.marginals.values())])
    return plan, [step for step in steps if isinstance(step, Contract)]


@pytest.mark.parametrize("seed", range(40))
def test_the_tree_is_a_junction_forest(seed):
    oracle = random_model(seed)
    plan, _ = planned(oracle.text(), evidence={name: str(state) for name, state in oracle.evidence.items()})
    forest = nx.Graph({node: node.neighbours for node in plan.tree.nodes})
    assert nx.is_forest(forest)
    for holders in filter(None, plan.tree.holders.values()):
        assert nx.is_connected(forest.subgraph(holders))
    for factor, node in plan.tree.of_factor.items():
        assert set(factor.scope) - set(plan.observed) <= set(node.scope)
    assert len(plan.tree.of_factor) == len(oracle.factors)


def test_all_marginals_take_one_message_each_way():
    _, steps = planned(chain(30))
    edges = [(step.node, step.recipient) for step in steps if step.role == "message"]
    assert len(edges) == len(set(edges)) <= 2 * 2 * 29


def star(leaves):
    lines = (f"var x{k} in {{0, 1}}\nfactor f{k}(hub, x{k}) = [[1, {k + 1}], [2, 3]]" for k in range(leaves))
    return "\n".join(["var hub in {0, 1}", *lines])


def test_a_hub_costs_in_proportion_to_its_neighbours():
    small, large = (sum(len(step.inputs) for step in planned(star(leaves))[1]) for leaves in (20, 200))
    assert large <= 11 * small


def test_shared_partial_products_give_the_right_marginals():
    derivation = model_of(star(12)).derive()
    for k in range(12):
        others = [j for j in range(12) if j != k]
        weights = [math.prod(j + 2 for j in others), 5**11]
        expected = (weights[0] * (k + 1) + weights[1] * 3, weights[0] * (k + 2) + weights[1] * 5)
        assert derivation.marginal(f"x{k}")[1] * expected[1] == expected[0]


def test_cost_is_refused_before_any_work_and_can_be_raised():
    grid = Model.from_networkx(nx.grid_2d_graph(25, 25), [0, 1])
    with pytest.raises(LimitError, match=r"would visit at least \d\.\d+e\+\d+ table entries"):
        grid.derive()
    with pytest.raises(LimitError):
        model_of(chain(10)).derive(max_cost=20)
    assert model_of(chain(10)).derive(max_cost=500).z == 2


def test_a_users_order_is_followed():
    ladder = Model.from_networkx(nx.ladder_graph(4), [0, 1])
    assert ladder.derive("x0", order=["x1", "x6", "x2", "x5"]).cost > ladder.derive("x0").cost


def test_a_message_on_a_cycle_is_refused():
    triangle = model_of("var a, b, c in {0, 1}\nfactor f(a, b)\nfactor g(b, c)\nfactor h(c, a)")
    with pytest.raises(InputError, match="lies on a cycle"):
        triangle.derive().message("f", "a")
