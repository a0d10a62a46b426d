"""What belief propagation gives on a graph with cycles, for recognising a calculation that took it as exact."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fgsym.algebra.tables import Table
from fgsym.check.deciding.values import NoProofError, Value
from fgsym.check.deciding.worlds import Evidence, World
from fgsym.forms.export import to_sympy
from fgsym.forms.form import number
from fgsym.model.factors import each
from fgsym.model.graph import Entries, FactorGraph
from fgsym.model.variables import Variable
from fgsym.plan.question import Question

_ROUNDS_TO_SETTLE = 200


@dataclass(eq=False)
class Loopy(World):
    """A world whose marginals are the beliefs after so many `rounds` of flooding or, with none, once they settle."""

    rounds: int = 0
    _history: dict[object, list[dict[Variable, Entries]]] = field(default_factory=dict)

    def weight(self, variables: Sequence[Variable], evidence: Evidence) -> Value:
        if (key := frozenset(evidence.items())) not in self._history:
            self._history[key] = list(_beliefs(self.graph, Question(evidence=evidence).observed(self.graph)))
        beliefs = self._history[key][min(self.rounds, len(self._history[key])) - 1]
        if len(variables) != 1 or variables[0] not in beliefs:
            raise NoProofError
        forms = (number(*float(x).as_integer_ratio()) for x in beliefs[variables[0]])
        return Value((Table(tuple(variables), np.fromiter(forms, object)),))


def _beliefs(graph: FactorGraph, observed: Mapping[Variable, int | None]) -> Iterator[dict[Variable, Entries]]:
    tables = {}
    for factor in graph.factors.values():
        index = tuple(observed.get(variable, slice(None)) for variable in factor.scope)
        if scope := [variable for variable in factor.scope if variable not in observed]:
            tables[factor] = scope, each(factor.forms[index], lambda form: float(to_sympy(form))).astype(float)
    messages = {
        (factor, variable): np.ones(variable.size) for factor, (scope, _) in tables.items() for variable in scope
    }

    def received(variable: Variable, other_than: object = None) -> Entries:
        incoming = (x for (factor, own), x in messages.items() if own is variable and factor is not other_than)
        belief = np.prod([np.ones(variable.size), *incoming], axis=0)
        return belief / (belief.sum() or 1)

    for _ in range(_ROUNDS_TO_SETTLE):
        earlier, sent = messages, {}
        for factor, variable in messages:
            scope, table = tables[factor]
            others = [
                part for k, own in enumerate(scope) if own is not variable for part in (received(own, factor), [k])
            ]
            message = np.einsum(table, list(range(len(scope))), *others, [scope.index(variable)])
            sent[factor, variable] = message / (message.sum() or 1)
        messages = sent
        yield {variable: received(variable) for _, variable in messages}
        if all(np.allclose(messages[edge], earlier[edge], rtol=0, atol=1e-13) for edge in messages):
            return
