"""Right claims about random models, altered at random. Plain enumeration says whether an alteration changed the value.

A claim's right side is a tree: ("+", a, b), ("*", a, b), ("-", a, b), ("sum", variable, body),
("factor", name, arguments), ("message", sender, recipient, argument), ("symbol", name) or ("number", n).
"""

import random
from collections import Counter
from fractions import Fraction
from itertools import product

from tests.helpers import model_of
from tests.oracle import POINT, SYMBOLIC, random_model, value_of

POINTS = [POINT, {"p": Fraction(9, 11), "q": Fraction(1, 13), "a": Fraction(2, 17)}]
ENTRIES = {
    "p": ("symbol", "p"),
    "q": ("symbol", "q"),
    "a": ("symbol", "a"),
    "1 - p": ("-", ("number", 1), ("symbol", "p")),
    "3*(1 - q)": ("*", ("number", 3), ("-", ("number", 1), ("symbol", "q"))),
    "a^2 + p": ("+", ("*", ("symbol", "a"), ("symbol", "a")), ("symbol", "p")),
}


def folded(sign, items, empty):
    return (
        ("number", empty)
        if not items
        else items[0]
        if len(items) == 1
        else (sign, items[0], folded(sign, items[1:], empty))
    )


def right_claims(oracle):
    """For each message, its rule; and for each of its entries, that rule written out with the tables' entries."""
    edges = [(name, variable) for name, (scope, _) in oracle.factors.items() for variable in scope]
    for factor, variable in edges:
        others = [other for other in oracle.factors[factor][0] if other != variable]
        incoming = [("message", other, factor, other) for other in others]
        body = folded("*", [("factor", factor, tuple(oracle.factors[factor][0])), *incoming], 1)
        for other in others:
            body = ("sum", other, body)
        yield ("message", factor, variable, variable), body
        yield (
            ("message", variable, factor, variable),
            folded("*", [("message", f, v, v) for f, v in edges if v == variable and f != factor], 1),
        )
        scope, table = oracle.factors[factor]
        terms = []
        for states in product(*(range(oracle.sizes[other]) for other in others)):
            at = {variable: 0, **dict(zip(others, states, strict=True))}
            entry = table[tuple(map(at.get, scope))]
            written = ENTRIES.get(entry) or (
                ("factor", factor, tuple(map(at.get, scope))) if entry in SYMBOLIC else ("number", Fraction(entry))
            )
            terms.append(folded("*", [written, *(("message", other, factor, at[other]) for other in others)], 1))
        yield ("message", factor, variable, 0), folded("+", terms, 0)


def altered(tree, oracle, rng):
    """The tree with one thing changed: a sign, an index, a factor dropped, or a symbol swapped."""
    kind = tree[0]
    if kind in "+-*":
        side = rng.choice([1, 2])
        if rng.random() < 0.7:
            return (*tree[:side], altered(tree[side], oracle, rng), *tree[side + 1 :])
        return rng.choice(
            [tree[side], (rng.choice([sign for sign in "+-*" if sign != kind]), *tree[1:]), (kind, tree[2], tree[1])]
        )
    if kind == "sum":
        return (
            ("sum", tree[1], altered(tree[2], oracle, rng))
            if rng.random() < 0.8
            else ("sum", rng.choice(list(oracle.sizes)), tree[2])
        )
    if kind == "factor":
        scope, arguments = oracle.factors[tree[1]][0], list(tree[2])
        position = rng.randrange(len(scope))
        alike = [name for name, size in oracle.sizes.items() if size == oracle.sizes[scope[position]]]
        arguments[position] = rng.choice([*alike, rng.randrange(oracle.sizes[scope[position]])])
        return ("factor", tree[1], tuple(arguments))
    if kind == "message":
        variable = tree[1] if tree[1] in oracle.sizes else tree[2]
        return rng.choice([("message", tree[2], tree[1], tree[3]), (*tree[:3], rng.randrange(oracle.sizes[variable]))])
    return ("symbol", rng.choice("pqa")) if kind == "symbol" else ("number", tree[1] + rng.choice([1, 2]))


def value(tree, oracle, states, point, messages):
    def of(part, at=states):
        return value(part, oracle, at, point, messages)

    kind = tree[0]
    if kind in "+-*":
        first, second = of(tree[1]), of(tree[2])
        return first + second if kind == "+" else first - second if kind == "-" else first * second
    if kind == "sum":
        return sum(of(tree[2], {**states, tree[1]: k}) for k in range(oracle.sizes[tree[1]]))
    if kind == "factor":
        return value_of(oracle.factors[tree[1]][1][tuple(states.get(x, x) for x in tree[2])], point)
    if kind == "message":
        if tree[1:3] not in messages:
            messages[tree[1:3]] = oracle.message(*tree[1:3], point=point)
        return messages[tree[1:3]][states.get(tree[3], tree[3])]
    return point[tree[1]] if kind == "symbol" else tree[1]


def latex(tree):
    def name(x):
        return f"{x[0]}_{{{x[1:]}}}" if isinstance(x, str) else str(x)

    kind = tree[0]
    if kind in "+-*":
        return rf"\left({latex(tree[1])} {kind.replace('*', chr(92) + 'cdot')} {latex(tree[2])}\right)"
    if kind == "sum":
        return rf"\Bigl[\sum_{{{name(tree[1])}}} {latex(tree[2])}\Bigr]"
    if kind == "factor":
        return f"{name(tree[1])}({', '.join(map(name, tree[2]))})"
    if kind == "message":
        return rf"\mu_{{{name(tree[1])} \to {name(tree[2])}}}({name(tree[3])})"
    return tree[1] if kind == "symbol" else rf"\tfrac{{{tree[1].numerator}}}{{{tree[1].denominator}}}"


def trial(seed, count):
    """Counts of (whether the claim is right, verdict, diagnosis) over some altered claims about one model."""
    oracle, rng = random_model(4 * seed, symbolic=True), random.Random(seed)
    oracle.evidence = {}
    model, claims = model_of(oracle.text()), list(right_claims(oracle))
    messages, tally = [{} for _ in POINTS], Counter()
    every_state = [
        dict(zip(oracle.sizes, states, strict=True)) for states in product(*map(range, oracle.sizes.values()))
    ]
    for _ in range(count):
        left, right = rng.choice(claims)
        right = altered(right, oracle, rng)
        is_right = all(
            value(left, oracle, states, point, known) == value(right, oracle, states, point, known)
            for point, known in zip(POINTS, messages, strict=True)
            for states in every_state
        )
        [finding] = model.check(rf"\[ {latex(left)} = {latex(right)} \]").findings
        tally[is_right, finding.verdict, finding.diagnosis] += 1
    return tally
