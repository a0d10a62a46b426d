"""Random models, and their answers by plain enumeration in fractions. Nothing here uses fgsym."""

import math
import random
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

POINT = {"p": Fraction(2, 7), "q": Fraction(3, 5), "a": Fraction(5, 3)}
SYMBOLIC = {
    "p": lambda v: v["p"],
    "1 - p": lambda v: 1 - v["p"],
    "q": lambda v: v["q"],
    "3*(1 - q)": lambda v: 3 * (1 - v["q"]),
    "a": lambda v: v["a"],
    "a^2 + p": lambda v: v["a"] ** 2 + v["p"],
    "1/(1 + a)": lambda v: 1 / (1 + v["a"]),
}


def value_of(entry, point=POINT):
    return SYMBOLIC[entry](point) if entry in SYMBOLIC else Fraction(entry)


@dataclass
class RandomModel:
    """`factors` maps a name to its scope and to the text of the entry at each state. A conditional's child is last."""

    sizes: dict
    factors: dict = field(default_factory=dict)
    evidence: dict = field(default_factory=dict)

    @property
    def hidden(self):
        return [name for name in self.sizes if name not in self.evidence]

    def text(self):
        lines = ["param p, q in (0, 1)", "param a in (0, inf)"] if self.is_symbolic() else []
        lines += [f"var {name} in 0..{size - 1}" for name, size in self.sizes.items()]
        for name, (scope, table) in self.factors.items():
            head = f"{name}({', '.join(scope)})"
            if name.startswith("p_"):
                head = f"p({scope[-1]}{' | ' * (len(scope) > 1)}{', '.join(scope[:-1])})"
            lines.append(f"factor {head} = {self._nested(scope, table, ())}")
        return "\n".join(lines)

    def is_symbolic(self):
        return any(entry in SYMBOLIC for _, table in self.factors.values() for entry in table.values())

    def _nested(self, scope, table, start):
        if len(start) == len(scope):
            return table[start]
        return f"[{', '.join(self._nested(scope, table, (*start, k)) for k in range(self.sizes[scope[len(start)]]))}]"

    def weight(self, states, factors=None, point=POINT):
        chosen = (self.factors[name] for name in (self.factors if factors is None else factors))
        return math.prod(
            (value_of(table[tuple(map(states.get, scope))], point) for scope, table in chosen), start=Fraction(1)
        )

    def weights(self, free=None, factors=None, evidence=None, point=POINT):
        """Each joint state of the free variables, with the product of some factors there."""
        evidence = self.evidence if evidence is None else evidence
        free = [name for name in self.sizes if name not in evidence] if free is None else free
        for index in product(*(range(self.sizes[name]) for name in free)):
            states = {**evidence, **dict(zip(free, index, strict=True))}
            yield states, self.weight(states, factors, point)

    def z(self, **options):
        return sum(weight for _, weight in self.weights(**options))

    def maximum(self, **options):
        return max(weight for _, weight in self.weights(**options))

    def marginal(self, *query, **options):
        totals = dict.fromkeys(product(*(range(self.sizes[name]) for name in query)), Fraction(0))
        for states, weight in self.weights(**options):
            totals[tuple(map(states.get, query))] += weight
        z = sum(totals.values())
        return [total / z for total in totals.values()]

    def behind(self, sender, recipient):
        """The nodes on the sender's side of an edge. The recipient is among them if the edge is on a cycle."""
        reached = [sender]
        for node in reached:
            near = (
                self.factors[node][0]
                if node in self.factors
                else [f for f, (s, _) in self.factors.items() if node in s]
            )
            reached += [other for other in near if other not in reached and (node, other) != (sender, recipient)]
        return reached

    def message(self, sender, recipient, combine=sum, point=POINT):
        """The product of the factors behind an edge, with every variable there eliminated but the edge's own."""
        behind = self.behind(sender, recipient)
        variable = sender if sender in self.sizes else recipient
        factors = [node for node in behind if node in self.factors]
        free = [node for node in behind if node in self.hidden and node != variable]
        return [
            0
            if sender == variable and self.evidence.get(variable, k) != k
            else combine(weight for _, weight in self.weights(free, factors, {**self.evidence, variable: k}, point))
            for k in range(self.sizes[variable])
        ]


def random_model(seed, symbolic=False):
    """A tree, a forest, a graph with cycles or a Bayesian network, in turn, with evidence that is possible."""
    rng = random.Random(seed)
    while True:
        model = RandomModel({f"x{k}": rng.choice([1, 2, 2, 2, 3, 3]) for k in range(1, rng.randint(2, 6) + 1)})
        names = list(model.sizes)
        (_tree, _forest, _loopy, _network)[seed % 4](model, rng, names, symbolic)
        model.evidence = {name: rng.randrange(model.sizes[name]) for name in names if rng.random() < 0.25}
        if model.z():
            return model


def _add(model, rng, scope, symbolic):
    pool = ["0", "1", "1", "2", "3", "1/2", "0.7", *(SYMBOLIC if symbolic else ())]
    scope = rng.sample(scope, len(scope))
    table = {index: rng.choice(pool) for index in product(*(range(model.sizes[name]) for name in scope))}
    model.factors[f"f{len(model.factors) + 1}"] = scope, table


def _tree(model, rng, names, symbolic, cut=0.0):
    placed = 1
    while placed < len(names):
        new = names[placed : placed + rng.choice([1, 1, 2])]
        if rng.random() >= cut:
            _add(model, rng, [rng.choice(names[:placed]), *new], symbolic)
        placed += len(new)
    for name in names:
        if rng.random() < 0.3:
            _add(model, rng, [name], symbolic)


def _forest(model, rng, names, symbolic):
    _tree(model, rng, names, symbolic, cut=0.4)


def _loopy(model, rng, names, symbolic):
    for _ in range(rng.randint(3, 7)):
        _add(model, rng, rng.sample(names, min(len(names), rng.choice([1, 2, 2, 2, 3]))), symbolic)


def _network(model, rng, names, symbolic):
    rows = {
        1: [["1"]],
        2: [["0.3", "0.7"], ["1", "0"], ["1/3", "2/3"]],
        3: [["0.2", "0.3", "0.5"], ["0", "1/2", "1/2"]],
    }
    if symbolic:
        rows[2] += [["p", "1 - p"]] * 3
        rows[3] += [["p", "0", "1 - p"]] * 2
    for position, child in enumerate(names):
        parents, table = rng.sample(names[:position], min(position, rng.randint(0, 2))), {}
        for index in product(*(range(model.sizes[name]) for name in parents)):
            row = rng.choice(rows[model.sizes[child]])
            table |= {(*index, k): entry for k, entry in enumerate(rng.sample(row, len(row)))}
        model.factors[f"p_{child}"] = [*parents, child], table
