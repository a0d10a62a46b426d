"""Running a plan again with one of its steps gone wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations

from fgsym.algebra.tables import Table
from fgsym.check.deciding.values import NoProofError, Value, axis, gathered, is_axis, positions_of
from fgsym.check.deciding.worlds import Evidence, World
from fgsym.derive.exact import ExactValues
from fgsym.forms.form import Form, product
from fgsym.model.variables import Variable
from fgsym.plan.plan import Plan
from fgsym.plan.steps import Contract, Restrict, Step, in_order

_MOST_PERMUTED = 3


@dataclass(eq=False)
class Rerun(World):
    """A world in which `changed` has the tables of some steps, and `root` is where Z is read."""

    changed: dict[Step, Table] = field(default_factory=dict)
    stated_z: Form | None = None
    root: str | None = None
    visited: dict[Contract, tuple[Plan, ExactValues]] = field(default_factory=dict)

    @classmethod
    def of(cls, world: World, root: str | None = None) -> "Rerun":
        rerun = cls(world.graph, world.question, world.point, world.is_named, world._runs, world._factors, root=root)
        rerun.definitions = world.definitions
        return rerun

    def table(self, plan: Plan, values: ExactValues, step: Step) -> Table:
        tables = dict(self.changed)
        for own in in_order([step], tables, needs=lambda earlier: earlier.inputs):
            if isinstance(own, Contract):
                self.visited[own] = plan, values
                if any(found in tables for found in own.inputs):
                    inputs = [tables.get(found) or Table(found.scope, values.table(found)) for found in own.inputs]
                    if any(is_axis(variable) for table in inputs for variable in table.variables):
                        raise NoProofError  # a message of the wrong length cannot have been passed on
                    tables[own] = contracted(self, plan, own, inputs)
        return tables.get(step) or super().table(plan, values, step)

    def total(self, evidence: Evidence, maximise: bool = False) -> Form:
        if self.stated_z and evidence == self.question.evidence and not maximise:
            return self.stated_z
        plan, values = self.run(evidence, maximise)
        if maximise or self.root is None or self.root in evidence:
            return product(self._total_of(plan, values, belief) for belief in plan.root_beliefs())
        root = self.graph.variables[self.root]
        return self.arithmetic.eliminate(self.weight([root], evidence), [root], False).whole().entries[()]

    def _total_of(self, plan: Plan, values: ExactValues, belief: Contract) -> Form:
        table = Value((self.table(plan, values, belief),))
        return self.arithmetic.eliminate(table, table.variables, plan.question.maximise).whole().entries[()]


def contracted(world: World, plan: Plan, step: Contract, inputs: list[Table]) -> Table:
    table = world.arithmetic.eliminate(Value(tuple(inputs)), step.eliminated, plan.question.maximise).whole()
    return table.over([*step.scope, *(variable for variable in table.variables if variable not in step.scope)])


@dataclass(frozen=True)
class Slip:
    """One way to get one step wrong: its diagnosis, a sentence on it, and the table that comes of it."""

    diagnosis: str
    sentence: str
    table: Callable[[], Table]


def slips(world: World, plan: Plan, values: ExactValues, step: Contract) -> Iterator[Slip]:
    """Every known way to get a step wrong, in an order that depends only on the structure."""
    inputs = {found: Table(found.scope, values.table(found)) for found in step.inputs}
    tables, maximise, arithmetic = list(inputs.values()), plan.question.maximise, world.arithmetic
    sender, verb = step.node.name if step.node else "", "maximised" if maximise else "summed"
    whole = (
        f"the message from {sender} to {step.recipient.name}"
        if step.recipient
        else f"the product at {sender or 'the edge'}"
    )

    def slip(diagnosis: str, sentence: str, wrong: list[Table]) -> Slip:
        return Slip(diagnosis, sentence, lambda: contracted(world, plan, step, wrong))

    if step.node and step.node.kind == "factor" and len(step.scope) == 1:
        [kept] = step.scope
        for other in step.eliminated:

            def keeping(other: Variable = other) -> Table:
                summed = [kept, *(variable for variable in step.eliminated if variable is not other)]
                table = arithmetic.eliminate(Value(tuple(tables)), summed, maximise).whole()
                return gathered(table, {other: positions_of(kept if kept.size == other.size else axis(0, other.size))})

            sentence = f"In {whole}, {sender} is {verb} over {kept.name} and {other.name} is kept, not the reverse."
            yield Slip("wrong-variable-summed", sentence, keeping)
    for found, table in inputs.items():
        if isinstance(found, Restrict):
            for order in _reorderings(found):
                moved = gathered(table, dict(zip(found.scope, map(positions_of, order), strict=True)))
                read_as = f"{found.factor.name}({', '.join(variable.name for variable in order)})"
                sentence = f"In {whole}, the table is read as {read_as}, so it is {verb} over the wrong argument."
                yield slip("wrong-variable-summed", sentence, [moved if x is table else x for x in tables])
    for found, table in inputs.items():
        if isinstance(found, Contract) and found.node and not found.is_one:
            sentence = f"The message from {_origin(found)} is left out of {whole}."
            yield slip("dropped-message", sentence, [x for x in tables if x is not table])
    busy = [table for found, table in inputs.items() if not (isinstance(found, Contract) and found.is_one)]
    if shared := [v for v in step.eliminated if sum(v in table.variables for table in busy) > 1]:
        for variables in (step.eliminated, *([variable] for variable in shared if len(step.eliminated) > 1)):

            def apart(variables: Sequence[Variable] = variables) -> Table:
                parts = [
                    arithmetic.eliminate(Value((x,)), [v for v in variables if v in x.variables], maximise).whole()
                    for x in busy
                ]
                rest = [variable for variable in step.eliminated if variable not in variables]
                return arithmetic.eliminate(Value(tuple(parts)), rest, maximise).whole().over(step.scope)

            names = ", ".join(variable.name for variable in variables if variable in shared)
            sentence = (
                f"In {whole}, factors that share {names} are {verb} over it separately; they must be multiplied first."
            )
            yield Slip("split-sum", sentence, apart)
    if step.node and step.recipient:
        back = plan.schedule.message(step.recipient, step.node)
        sentence = f"What {step.recipient.name} sent to {sender} is sent back to it; it must be left out."
        yield Slip(
            "echoed-message",
            sentence,
            lambda: contracted(world, plan, step, [*tables, Table(back.scope, values.table(back))]),
        )


def _origin(message: Contract) -> str:
    return (
        f"{message.node.name} to {message.recipient.name}" if message.node and message.recipient else "its neighbours"
    )


def _reorderings(factor: Restrict) -> Iterator[tuple[Variable, ...]]:
    """The other orders of a factor's arguments that fit its table."""
    scope = factor.scope
    swaps = (tuple(b if v is a else a if v is b else v for v in scope) for a, b in combinations(scope, 2))
    for order in permutations(scope) if len(scope) <= _MOST_PERMUTED else swaps:
        if order != scope and all(a.size == b.size for a, b in zip(order, scope, strict=True)):
            yield order
