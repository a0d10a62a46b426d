"""Factor graphs from networkx graphs, and to them."""

from collections.abc import Collection

import networkx as nx

from fgsym.errors import InputError
from fgsym.model.graph import FactorGraph


def to_bipartite(graph: FactorGraph) -> nx.Graph:
    """The factor graph, with a `kind` and a `bipartite` number on each node, and `states` on variables."""
    result = nx.Graph()
    for variable in graph.variables.values():
        result.add_node(variable.name, kind="variable", bipartite=0, states=variable.labels)
    for factor in graph.factors.values():
        result.add_node(factor.name, kind="factor", bipartite=1)
        result.add_edges_from((factor.name, variable.name) for variable in factor.scope)
    return result


def factor_scopes(network: nx.Graph) -> list[list[object]]:
    """A directed graph's nodes, each before its parents, or an undirected graph's maximal cliques."""
    rank = {node: position for position, node in enumerate(network)}
    if not network.is_directed():
        cliques = (sorted(clique, key=rank.__getitem__) for clique in nx.find_cliques(network))
        return sorted(cliques, key=lambda clique: [rank[node] for node in clique])
    require_acyclic(network)
    return [[node, *sorted(network.predecessors(node), key=rank.__getitem__)] for node in network]


def require_acyclic(network: nx.DiGraph) -> None:
    """Refuse conditionals that depend on each other in a circle, since their product is no distribution."""
    if not nx.is_directed_acyclic_graph(network):
        circle = [str(edge[0]) for edge in nx.find_cycle(network)]
        raise InputError(f"the conditionals depend on each other in a circle: {' -> '.join([*circle, circle[0]])}")


def parent_graph(graph: FactorGraph) -> nx.DiGraph:
    """An arrow to the child of each conditional from each of its parents."""
    conditionals = (factor.scope for factor in graph.factors.values() if factor.is_conditional)
    return nx.DiGraph((parent.name, child.name) for child, *parents in conditionals for parent in parents)


def parents_first(graph: FactorGraph, names: Collection[str]) -> list[str]:
    """Some variables, each after its ancestors."""
    ordered = nx.topological_sort(parent_graph(graph)) if names else ()
    return [name for name in dict.fromkeys([*ordered, *names]) if name in names]
