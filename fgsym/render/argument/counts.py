"""How many sums and products the answer takes, by enumeration and by the derivation."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from fgsym.model.variables import Variable
from fgsym.plan.steps import Contract
from fgsym.render import maths
from fgsym.render.argument.terms import Terms
from fgsym.render.document import Block, Heading, Inline, Tabular, say
from fgsym.render.maths import Maths, Script, digits, row
from fgsym.render.numbers import Numbers

# A polynomial in the number of states of the variables that have no domain, by degree.
Count = Counter[int]


def _add(count: Count, variables: Iterable[Variable], times: int = 1) -> None:
    """Add the number of joint states of some variables."""
    sizes = [variable.size for variable in variables]
    count[sizes.count(0)] += times * math.prod(filter(None, sizes))


def by_enumeration(terms: Terms) -> tuple[Count, Count]:
    """The table of all joint states is made once, and summed once for each marginal."""
    graph, scopes = terms.plan.graph, list(terms.plan.marginals) or [()]
    hidden = [variable for variable in graph.variables.values() if variable not in terms.plan.observed]
    everything, sums, products = Count(), Count(), Count()
    _add(everything, hidden)
    [(degree, states)] = everything.items()
    products[degree] = states * max(len(graph.factors) - 1, 0)
    sums[degree] = states * len(scopes)
    for scope in scopes:
        _add(sums, (variable for variable in scope if variable not in terms.plan.observed), -1)
    return sums, products


def by_derivation(terms: Terms, steps: Iterable[Contract]) -> tuple[Count, Count]:
    """Each rule is counted as it is printed."""
    sums, products = Count(), Count()
    for step in steps:
        variables = (*step.scope, *step.eliminated)
        _add(products, variables, max(len(terms.inputs(step)) - 1, 0))
        _add(sums, variables)
        _add(sums, () if terms.in_logs and step.role == "belief" else step.scope, -1)
    return sums, products


def counts(terms: Terms, steps: Iterable[Contract]) -> Iterator[Block]:
    rows = {"Enumeration": by_enumeration(terms), "This derivation": by_derivation(terms, steps)}
    states = terms.notation.letters["states"]
    is_general = any(degree for pair in rows.values() for count in pair for degree in count)
    header = ["", "Comparisons", "Sums"] if terms.in_logs else ["", "Sums", "Products"]
    yield Heading(["Operations"])
    general: list[Inline] = [", where a variable with no stated domain has ", states, " states"] if is_general else []
    extent = "up to the last maximum" if terms.in_logs else "before normalising"
    yield say(f"The table counts the operations {extent}", *general, ".")
    yield Tabular(header, [(name, [_written(count, states) for count in pair]) for name, pair in rows.items()])


def _written(count: Count, states: Maths) -> Maths:
    numbers = Numbers(prefers_decimals=False)
    written: list[Maths] = []
    for degree, times in sorted(count.items(), reverse=True):
        if times:
            power = None if not degree else states if degree == 1 else Script(states, above=digits(str(degree)))
            sign = maths.MINUS if times < 0 else maths.PLUS if written else None
            written.append(row(sign, None if abs(times) == 1 and power else numbers.ratio(abs(times), 1, True), power))
    return row(*written) if written else digits("0")
