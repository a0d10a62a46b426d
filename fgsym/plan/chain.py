"""A model of any length as a first block, one general step and a last block.

The families are lined up by their last members, so only the start of a chain is irregular.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import sympy

from fgsym import limits
from fgsym.errors import InputError, listing
from fgsym.formats.fgs import read_index
from fgsym.forms.atoms import mentions
from fgsym.model.blueprint import Member, Range
from fgsym.model.graph import Factor
from fgsym.model.naming import split_member
from fgsym.model.networks import parent_graph, require_acyclic
from fgsym.model.variables import Variable
from fgsym.model.window import Window
from fgsym.plan.products import Message, Operand, Product, distributed
from fgsym.plan.strands import Strand, Strands


@dataclass(eq=False)
class Lane:
    """A strand along the chain. At each time from `first` on, its counter is that time plus `shift`."""

    strand: Strand
    span: Range
    shift: sympy.Expr
    first: int
    # How many of its latest members the state holds.
    memory: int = 0

    @property
    def plates(self) -> tuple[Range, ...]:
        return tuple(span for span in self.strand.ranges if span != self.span)

    def at(self, time: sympy.Expr) -> list[Member]:
        return self.strand.at({self.span.counter: time + self.shift})

    def time_of(self, member: Member) -> sympy.Expr | None:
        """When a variable of this lane stands, if it is one."""
        [own] = self.strand.members
        axes = [k for k, index in enumerate(own.indices) if index.has(self.span.counter)]
        if member.family != own.family or len(axes) != 1:
            return None
        time = member.indices[axes[0]] - self.at(sympy.S.Zero)[0].indices[axes[0]]
        return time if self.at(time) == [member] else None


@dataclass
class Stage:
    """Some factors, with their hidden variables in the order of time. `state` is what later factors need of them."""

    time: sympy.Expr
    variables: tuple[Variable, ...]
    state: tuple[Variable, ...]
    factors: list[Factor] = field(default_factory=list)


class Chain:
    """`time` is the general one. The `head` holds all up to its own time, and the `tail` what only the end has.

    In a ring, the `closing` factors join the tail to the head.
    """

    def __init__(self, strands: Strands) -> None:
        self.strands, self.question, self.window = strands, strands.question, strands.graph.emptied(Window())
        hidden = [strand for strand in strands.variables if strands.is_hidden(strand.members[0])]
        self.require(
            all(len(strand.ranges) == 1 for strand in hidden), "its hidden variables do not all run along one index"
        )
        self.time, _, self.end = hidden[0].ranges[0]
        self.require(self.end.as_coeff_Add()[1].is_Symbol, "its length is no single size")
        self.lanes = [self._lane(strand) for strand in strands.variables if strand.ranges]
        self.hidden_lanes = [lane for lane in self.lanes if lane.strand in hidden]
        self.factor_lanes = [self._lane(strand) for strand in strands.factors if strand.ranges]
        # Each factor with the ranges over which it is repeated within one step.
        self.plates: dict[Factor, tuple[Range, ...]] = {}
        # The names of any vectors that a derivation makes of the state.
        self.stacks: set[str] = set()
        start = self._start()
        self.window.add_range(Range(self.time, sympy.Integer(start + 1), self.end))
        for span in dict.fromkeys(span for lane in self.factor_lanes for span in lane.plates):
            self.window.add_range(span)
        self._build(start)
        require_acyclic(parent_graph(self.window))

    def require(self, holds: object, cause: str) -> None:
        if not holds:
            raise self.strands.graph.needs_sizes(f"this model has no general recursion, since {cause}")

    def _lane(self, strand: Strand) -> Lane:
        along = [span for span in strand.ranges if (span.high - self.end).is_Integer and span.low.is_Integer]
        self.require(len(along) == 1, f"'{strand.family.name}' does not run along the chain")
        shift = along[0].high - self.end
        return Lane(strand, along[0], shift, int(along[0].low - shift))

    def located(self, members: Iterable[Member]) -> list[tuple[Lane, sympy.Expr]]:
        """The lane and the time of each member, other than those of no lane, which are observed."""
        found = []
        for member in members:
            own = [(lane, time) for lane in self.lanes if (time := lane.time_of(member)) is not None]
            is_plain = any(strand.members == (member,) and not strand.ranges for strand in self.strands.variables)
            self.require(len(own) + is_plain == 1, f"{member.name} is not declared as one member along the chain")
            found += own
        return found

    def _start(self) -> int:
        """The last time that the general step does not cover. The lanes learn what the state has to hold."""
        times = [
            min(lane.first for lane in self.hidden_lanes),
            *(lane.first - 1 for lane in self.lanes + self.factor_lanes),
        ]
        for factor in self.factor_lanes:
            for lane, time in self.located(factor.at(self.time)):
                lag, name = self.time - time, lane.at(time)[0].name
                self.require(lag.is_Integer and set(lane.plates) <= set(factor.plates), f"a step depends on {name}")
                self.require(0 <= lag <= factor.first - lane.first, f"{name} passes an end of its family")
                lane.memory = max(lane.memory, int(lag))
        for strand in (strand for strand in self.strands.factors if not strand.ranges):
            for lane, time in self.located(strand.members):
                is_late = (self.end - time).is_Integer and self.end - time >= 0
                is_inside = is_late or (time.is_Integer and time >= lane.first)
                self.require(is_inside and not lane.plates, f"{lane.at(time)[0].name} is at neither end of its family")
                lane.memory = max(lane.memory, int(self.end - time) + 1 if is_late else 0)
                times.append(times[0] if is_late else int(time))
        start = max(*times, *(lane.first + lane.memory - 1 for lane in self.lanes))
        sizes = sum(start - x.first + 1 for x in self.hidden_lanes), sum(x.memory + 1 for x in self.hidden_lanes)
        self.require(max(sizes) <= limits.STEP_VARIABLES, f"a step would hold over {limits.STEP_VARIABLES} variables")
        return start

    def variable(self, lane: Lane, time: sympy.Expr) -> Variable:
        [member] = lane.at(time)
        if member.name not in self.window.variables:
            lane.strand.add(self.window, {lane.span.counter: time + lane.shift})
            self.window.members[member.name] = member
            space = self.window.variables[member.name].space
            is_fixed = not space or self.time.name not in mentions(sympy.Tuple(space.low, space.high, *space.shape))
            self.require(is_fixed, f"the domain of {member.name} changes along the chain")
        return self.window.variables[member.name]

    def _latest(self, time: sympy.Expr, counts: dict[Lane, int]) -> tuple[Variable, ...]:
        lags = range(max(counts.values()) - 1, -1, -1)
        return tuple(self.variable(lane, time - lag) for lag in lags for lane in counts if lag < counts[lane])

    def state(self, time: sympy.Expr) -> tuple[Variable, ...]:
        return self._latest(time, {lane: lane.memory for lane in self.hidden_lanes})

    def _build(self, start: int) -> None:
        first, time, lanes = sympy.Integer(start), self.time, self.hidden_lanes
        for strand in (strand for strand in self.strands.variables if not strand.ranges):
            self.require(self.question.evidence[strand.family.name] is None, f"'{strand.family.name}' has a value")
            strand.add(self.window, {})
            self.window.members[strand.members[0].name] = strand.members[0]
        self.head = Stage(first, self._latest(first, {x: start - x.first + 1 for x in lanes}), self.state(first))
        self.step = Stage(time, self._latest(time, {x: x.memory + 1 for x in lanes}), self.state(time))
        self.tail = Stage(self.end, self.state(self.end), self.state(self.end))
        for own in self.lanes:
            self.variable(own, time)
        self.closing: list[Factor] = []
        self.single_factors: list[Factor] = []
        # For each of the other factors, the member of its family in the general step.
        self.general_of: dict[Factor, Factor] = {}
        self.window.looks_up_states = self.is_discrete
        for strand in self.strands.factors:
            lane = next((lane for lane in self.factor_lanes if lane.strand is strand), None)
            if lane is None:
                ends = {moment.is_Integer for _, moment in self.located(strand.members)}
                stage = self.closing if len(ends) > 1 else self.tail.factors if ends == {False} else self.head.factors
                stage.append(self._factor(strand, {}, ()))
                self.single_factors.append(stage[-1])
                continue
            moments = (*map(sympy.Integer, range(lane.first, start + 1)), time)
            *early, general = (self._factor(strand, {lane.span.counter: x + lane.shift}, lane.plates) for x in moments)
            self.head.factors += early
            self.step.factors.append(general)
            self.general_of |= dict.fromkeys([*early, general], general)

    def _factor(self, strand: Strand, values: dict[sympy.Symbol, sympy.Expr], plates: tuple[Range, ...]) -> Factor:
        for lane, time in self.located(strand.at(values)):
            self.variable(lane, time)
        window, rows = self.window, len(self.window.distributions)
        strand.add(window, values)
        self.plates[factor := next(reversed(window.factors.values()))] = plates
        if factor.is_conditional and len(window.distributions) == rows:
            slices = frozenset(name for entry in factor.forms.flat for name in mentions(entry) & window.slices.keys())
            self.require(
                factor.scope[0].name not in window.behind(slices), f"{factor.name} cannot be shown to sum to one"
            )
        return factor

    @property
    def is_discrete(self) -> bool:
        """Whether each hidden variable of the state has finitely many values, though their number may be a symbol."""
        return all(is_listable(variable) for variable in self.step.state)

    @property
    def shortest(self) -> sympy.Expr:
        """The least last time for which the recursion holds. A ring needs its ends apart."""
        return self.head.time + max(lane.memory for lane in self.hidden_lanes) * bool(self.closing)

    @property
    def is_causal(self) -> bool:
        """Whether the factors up to each time are the distribution of the variables up to it."""
        times = (self.located([self.window.members[factor.scope[0].name]]) for factor in self.step.factors)
        has_all = {f.scope[0] for f in self.step.factors if f.scope}.issuperset(
            self.step.variables[len(self.step.state) :]
        )
        return (
            self.window.is_network
            and has_all
            and not self.tail.factors
            and all(own and own[0][1] == self.time for own in times)
        )

    @property
    def observed(self) -> list[Variable]:
        return [v for v in self.window.variables.values() if split_member(v.name)[0] in self.question.evidence]

    def is_emitted(self, variable: Variable) -> bool:
        """Whether the members of its family stand only as children of conditionals, so that any may be left out."""
        family, factors = split_member(variable.name)[0], self.window.factors.values()
        uses = ((f, k) for f in factors for k, v in enumerate(f.scope) if split_member(v.name)[0] == family)
        return all(factor.sums_to_one and not position for factor, position in uses)

    @cached_property
    def queries(self) -> list[tuple[Variable, ...]]:
        """A family's name stands for its general member."""
        general = [self.variable(lane, self.time) for lane in self.hidden_lanes]
        if self.question.queries is None:
            return [] if self.question.maximise else [(variable,) for variable in general]
        found: list[tuple[Variable, ...]] = []
        for query in self.question.queries:
            own = [[v for v in general if split_member(v.name)[0] == name] or [self._asked(name)] for name in query]
            found += [(v,) for v in own[0]] if len(own) == 1 else [tuple(v for part in own for v in part)]
        for variables in found:
            is_local = any(set(variables) <= set(stage.variables) for stage in (self.head, self.step, self.tail))
            self.require(
                is_local and len(set(variables)) == len(variables), "the query's variables are not those of one step"
            )
        return found

    def _asked(self, name: str) -> Variable:
        family, indices = split_member(name)
        if family in self.question.evidence:
            raise InputError(f"'{family}' is observed, so it has no marginal to compute")
        member = Member(family, tuple(read_index(self.strands.graph, x, {self.time: self.time}) for x in indices))
        is_declared = any(strand.family.name == family for strand in self.strands.variables)
        if is_declared and member.name not in self.window.variables:
            choices = listing(variable.name for variable in self.step.variables)
            raise self.strands.graph.needs_sizes(f"{name} is not in the general step, which holds {choices}")
        return self.window.variable(member.name)

    def message(self, direction: str, time: sympy.Expr) -> Message:
        return Message("forward" if direction == "forward" else "backward", time, self.state(time))

    def operands(self, stage: Stage) -> list[Operand]:
        """A stage's factors, and the message that comes before them."""
        earlier = self.time - 1 if stage is self.step else self.end
        return [*stage.factors, *[self.message("forward", earlier)] * (stage is not self.head)]

    def forward(self, stage: Stage) -> Product:
        """The message that a stage sends on. That of the tail is the total."""
        return distributed(self.operands(stage), stage.variables, () if stage is self.tail else stage.state)

    def backward(self) -> Product:
        operands: list[Operand] = [*self.step.factors, self.message("backward", self.time)]
        return distributed(operands, self.step.variables, self.state(self.time - 1))

    def stage_of(self, query: tuple[Variable, ...]) -> Stage:
        return next(stage for stage in (self.step, self.head, self.tail) if set(query) <= set(stage.variables))

    def belief(self, query: tuple[Variable, ...]) -> Product:
        """A marginal, up to Z."""
        stage = self.stage_of(query)
        return self.marginal(stage, query, [self.message("backward", stage.time)])

    def marginal(self, stage: Stage, query: tuple[Variable, ...], later: list[Operand]) -> Product:
        """The sum onto some variables of all up to a stage, times what stands for the `later` factors."""
        if set(query) <= set(stage.state):
            return distributed([self.message("forward", stage.time), *later], stage.state, query)
        return distributed([*self.operands(stage), *later], stage.variables, query)


def is_listable(variable: Variable) -> bool:
    space = variable.space
    return not space or (space.kind == "integers" and not (space.low.is_infinite or space.high.is_infinite))
