"""Belief propagation one message at a time, in plain Python, on the oracle's models."""

import math
from itertools import product

from tests.oracle import value_of


def scaled(values):
    return [value / sum(values) for value in values]


def beliefs(model, rounds, damping=0.0, order="flooding", combine=sum):
    scopes = {f: [v for v in scope if v not in model.evidence] for f, (scope, _) in model.factors.items()}

    def entry(factor, states):
        scope, table = model.factors[factor]
        return float(value_of(table[tuple({**model.evidence, **states}[v] for v in scope)]))

    def states_of(variable):
        return range(model.sizes[variable])

    def to_factor(variable, factor, messages):
        others = [message for (f, v), message in messages.items() if v == variable and f != factor]
        return [math.prod(message[k] for message in others) for k in states_of(variable)]

    def to_variable(factor, variable, messages):
        others = [v for v in scopes[factor] if v != variable]
        incoming = [to_factor(v, factor, messages) for v in others]
        return [
            combine(
                entry(factor, {variable: k, **dict(zip(others, index, strict=True))})
                * math.prod(message[j] for message, j in zip(incoming, index, strict=True))
                for index in product(*map(states_of, others))
            )
            for k in states_of(variable)
        ]

    messages = {(f, v): [1.0] * model.sizes[v] for f in scopes for v in scopes[f]}
    messages |= {(f, v): to_variable(f, v, messages) for f, v in messages if len(scopes[f]) == 1}
    for _ in range(rounds):
        seen = dict(messages) if order == "flooding" else messages
        for factor, scope in scopes.items():
            for variable in scope if len(scope) > 1 else ():
                pairs = zip(messages[factor, variable], to_variable(factor, variable, seen), strict=True)
                messages[factor, variable] = scaled([old**damping * new ** (1 - damping) for old, new in pairs])
    return {variable: scaled(to_factor(variable, None, messages)) for variable in model.hidden}
