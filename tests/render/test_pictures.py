"""Pictures have nothing on top of anything else."""

import random
import re
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

import fgsym
from tests.helpers import EXAMPLES

SVG = "{http://www.w3.org/2000/svg}"
GRAPHS = {
    "chain": nx.path_graph(20),
    "star": nx.star_graph(14),
    "grid": nx.grid_2d_graph(4, 4),
    "tree": nx.random_labeled_tree(20, seed=1),
    "network": nx.DiGraph((a, b) for b in range(1, 18) for a in random.Random(b).sample(range(b), min(b, 2))),
    "parts": nx.disjoint_union_all([nx.cycle_graph(5), nx.path_graph(3), nx.empty_graph(2)]),
}


def drawn(derivation, path, picture):
    derivation.draw(path / "picture.svg", picture)
    return ElementTree.parse(path / "picture.svg").getroot()


@pytest.mark.parametrize("picture", ["graph", "tree", "expression"])
@pytest.mark.parametrize("name", GRAPHS)
def test_no_node_touches_another_or_a_foreign_edge(tmp_path, name, picture):
    root = drawn(fgsym.Model.from_networkx(GRAPHS[name]).derive([]), tmp_path, picture)
    boxes = {
        node.get("data-node"): [float(rect.get(key)) for key in ("x", "y", "width", "height")]
        for node in root.iter(f"{SVG}g")
        if (rect := node.find(f"{SVG}rect")) is not None
    }
    assert len(boxes) >= 3
    for (x, y, w, h), (u, v, s, t) in combinations(boxes.values(), 2):
        assert x + w < u or u + s < x or y + h < v or v + t < y
    for edge in (group for group in root.iter(f"{SVG}g") if group.get("class") == "edge"):
        line = edge.find(f"{SVG}line")
        xs, ys = (np.linspace(float(line.get(f"{axis}1")), float(line.get(f"{axis}2")), 200) for axis in "xy")
        for key, (x, y, w, h) in boxes.items():
            crosses = ((x < xs) & (xs < x + w) & (y < ys) & (ys < y + h)).any()
            assert key in (edge.get("data-from"), edge.get("data-to")) or not crosses


@pytest.mark.parametrize("example", ["tree.fgs", "ring.fgs"])
def test_arrows_carry_the_numbers_of_the_derivation(tmp_path, example):
    derivation = fgsym.load(EXAMPLES / example).derive()
    arrows = [group for group in drawn(derivation, tmp_path, "tree").iter(f"{SVG}g") if group.get("class") == "message"]
    found = {tuple(arrow.get(end).split()[-1] for end in ("data-from", "data-to")): arrow[-1].text for arrow in arrows}
    printed = re.findall(
        r"^ +μ\[(\w+)→(\w+)\][^\n]*?=.*?(\(\d+\))$", derivation.text(width=300), re.MULTILINE | re.DOTALL
    )
    assert found == {(sender, recipient): number for sender, recipient, number in printed} != {}


def test_observed_variables_are_shaded(tmp_path):
    root = drawn(fgsym.load(EXAMPLES / "tree.fgs").derive(given={"x4": 1}), tmp_path, "graph")
    variables = [group for group in root.iter(f"{SVG}g") if group.get("class") == "node variable"]
    assert [group.get("data-node") for group in variables if group[0].get("fill") != "white"] == ["x4"]
