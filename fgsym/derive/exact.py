"""The exact value of each step of a plan."""

from collections import Counter
from collections.abc import Container, Mapping

import sympy

from fgsym.algebra.definitions import Definitions
from fgsym.algebra.evidence import indicator, restrict
from fgsym.algebra.semirings import Semiring
from fgsym.algebra.tables import Table, multiply
from fgsym.forms.form import Form, common_factor, power, product
from fgsym.forms.ordering import first_largest
from fgsym.model.factors import symbol
from fgsym.model.graph import Entries, FactorGraph
from fgsym.model.variables import Variable
from fgsym.plan.plan import Plan
from fgsym.plan.steps import Contract, Normalise, Observe, Restrict, Step, in_order

# About four lines of print. In a large model the answer will need names in any case, so they start sooner.
_LONGEST_FORM, _LONGEST_IN_LARGE_MODEL = 40, 14
_MOST_FACTORS_IN_SMALL_MODEL = 12


def definitions_for(graph: FactorGraph, observed: Container[Variable], longest: float | None = None) -> Definitions:
    """An empty list of definitions, whose names will clash with none of the model's."""
    abstract = {symbol(v) for v in graph.variables.values() if not v.is_finite and v not in observed}
    labels = (label for variable in graph.variables.values() if not variable.values for label in variable.states)
    names = {*graph.names, *labels}
    usual = _LONGEST_IN_LARGE_MODEL if len(graph.factors) > _MOST_FACTORS_IN_SMALL_MODEL else _LONGEST_FORM
    return Definitions(graph.ring, names, abstract, longest or usual)


class ExactValues:
    """Computes each step once, when it is first needed."""

    def __init__(self, plan: Plan, definitions: Definitions, expand: bool) -> None:
        self._plan, self._definitions, self._expand = plan, definitions, expand
        self._ring = plan.graph.ring
        self._semiring = Semiring(self._ring, plan.question.maximise)
        self._tables: dict[Step, Table] = {}
        # What each step maximised each of its variables over.
        self._scores: dict[Step, list[tuple[Variable, Table]]] = {}

    def table(self, step: Step) -> Entries:
        """The value of a step, over the whole of its scope."""
        return self._shown(self._value(step).over(step.scope))

    def marginal(self, step: Normalise) -> Entries:
        belief = self._value(step.belief).over(step.scope)
        # A factor of every entry cancels at once, unless it may depend on a variable that has no domain.
        common = common_factor(belief.entries.flat if belief.axes == belief.variables else ())
        reduced = own = belief.map(lambda entry: entry / common)
        for variable in step.scope:
            own = self._semiring.eliminate(own, variable)
        totals = [own.entries[()]]
        if belief.axes != belief.variables or (not self._expand and self._definitions.forms.keys() & totals[0].atoms()):
            # Names and written sums can hide what the model's own total shows plainly, as when it is 1.
            totals.insert(0, product(self._value(total).entries[()] for total in step.totals) / common)
        total = self._definitions.shortened(min(totals, key=lambda form: form.size))
        return self._shown(reduced.map(lambda entry: self._ring.divide(entry, total)))

    def best_states(self, step: Step, given: Mapping[Variable, int]) -> dict[Variable, int] | None:
        """The states that a step's maximum picks, given those of its scope, if they are best for all parameters."""
        chosen: dict[Variable, int] = {}
        for variable, scores in reversed(self._scores.get(step, [])):
            if not all(other.is_finite for other in (variable, *scores.variables)):
                return None
            known = {v: chosen[v] if v in chosen else given[v] for v in scores.axes if v is not variable}
            options = [scores.at({**known, variable: position}) for position in range(variable.size)]
            if (best := first_largest(self._ring, options)) is None:
                return None
            chosen[variable] = best
        return chosen

    def _named_if_chosen(self, entry: Form) -> Form:
        """An entry that evidence chooses among several goes by a name, or every later sum would spell it out."""
        choices = sum(isinstance(atom, sympy.KroneckerDelta) for atom in entry.atoms())
        above = Form(entry.coefficient, {base: k for base, k in entry.powers.items() if k > 0})
        return entry / above * power(self._definitions.name(above)) if choices > 1 else entry

    def _shown(self, table: Table) -> Entries:
        return (table.map(self._definitions.expanded) if self._expand else table).entries

    def _value(self, target: Step) -> Table:
        for step in in_order([target], self._tables):
            if isinstance(step, Restrict):
                fixed = {v: self._plan.observed[v] for v in step.factor.scope if v not in step.scope}
                self._tables[step] = restrict(self._ring, step.factor, fixed).map(self._named_if_chosen)
            elif isinstance(step, Observe):
                self._tables[step] = indicator(self._ring, step.variable, self._plan.observed[step.variable])
            else:
                self._tables[step] = self._contract(step).map(self._definitions.shortened)
        return self._tables[target]

    def _contract(self, step: Contract) -> Table:
        """Eliminate one variable at a time, from the product of only those tables that hold it."""
        tables = [self._tables[operand] for operand in step.operands]
        uses = Counter(variable for table in tables for variable in table.variables)
        for variable in sorted(step.summed, key=uses.__getitem__, reverse=True)[::-1]:
            bucket = multiply(table for table in tables if variable in table.variables)
            if self._semiring.maximise:
                self._scores.setdefault(step, []).append((variable, bucket))
            eliminated = self._semiring.eliminate(bucket, variable).map(self._definitions.shortened)
            tables = [*(table for table in tables if variable not in table.variables), eliminated]
        return multiply(tables)
