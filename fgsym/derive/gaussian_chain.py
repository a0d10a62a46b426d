"""The recursion for a chain whose state stays Gaussian: one step is done exactly, from a state with named moments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy

from fgsym import limits
from fgsym.derive.exact import ExactValues
from fgsym.errors import FgsymError
from fgsym.families.normal import Normal
from fgsym.forms.definitions import Definitions
from fgsym.forms.degrees import DegreeError, affine
from fgsym.forms.form import power
from fgsym.forms.matrices import Value, collapsed, minus, plus, sandwich, substituted, times
from fgsym.model.blueprint import Member
from fgsym.model.factors import add_factor, entry_table
from fgsym.model.graph import Factor, FactorGraph
from fgsym.model.parameters import NAMED_DOMAINS, Domain, Parameter
from fgsym.model.variables import Variable
from fgsym.plan.chain import Chain
from fgsym.plan.plan import Plan
from fgsym.plan.question import Question

_POSITIVE = Domain(sympy.S.Zero)


@dataclass
class Update:
    """Values for some named moments, in order, and the factor that they bring to Z."""

    values: list[tuple[Value, Value]]
    total: sympy.Expr = sympy.S.One


class GaussianChain:
    """A moment is `predicted` before the emissions of its own time, `filtered` after them, and `smoothed` by all.

    Where a step has no emissions of the state alone, it goes from filtered moments to filtered ones.
    """

    def __init__(self, chain: Chain) -> None:
        self.chain, self.window, time = chain, chain.window, chain.time
        self.chain.require(
            len(chain.step.state) == 1, "its state is continuous and has several parts; write it as one vector"
        )
        self.chain.require(
            not (chain.tail.factors or chain.closing or any(chain.plates.values())),
            "a continuous state has a plate, or a factor at its end",
        )
        [self.state], [self.earlier], [first] = chain.step.state, chain.state(time - 1), chain.head.state
        [self.lane] = (lane for lane in chain.hidden_lanes if lane.memory)
        self.chain.require(
            self.state.space and self.state.space.kind in ("reals", "vectors") and not self.state.space.is_bounded,
            "its state is not Gaussian",
        )
        self.chain.require(self.lane.first == chain.head.time, "its first steps differ from the general one")
        # The kind, the part and the time of each name that the recursion brings in.
        self.symbols: dict[str, tuple[str, str, sympy.Expr]] = {}
        self.steadier: dict[Value, Value] = {}
        self.identities: dict[str, None] = {}
        self.emissions = self._emissions(chain.step.factors)
        early = [factor for factor in chain.head.factors if chain.general_of.get(factor) in self.emissions]
        is_alike = [chain.general_of[factor] for factor in early] in ([], self.emissions)
        chain.require(is_alike, "its first step differs from the general one")
        self.updates_first = bool(early)
        self.between = "predicted" if self.emissions else "filtered"
        self.transition = [factor for factor in chain.step.factors if factor not in self.emissions]
        prior = [factor for factor in chain.head.factors if factor not in early]
        self.start = self._passed(
            prior, chain.head.variables, first, "predicted" if early else "filtered", chain.head.time
        )
        self._belief = self._prior(self.earlier, "filtered", time - 1)
        self.prediction = self._passed(
            [self._belief, *self.transition], chain.step.variables, self.state, self.between, time
        )
        self.correction = self.emissions and self._passed(
            [self._prior(self.state, "predicted", time), *self.emissions], [self.state], self.state, "filtered", time
        )

    def _emissions(self, factors: Sequence[Factor]) -> list[Factor]:
        """The conditionals of what is observed, if all of them depend on nothing hidden but the latest state."""
        observed = set(self.chain.observed)
        found = [factor for factor in factors if factor.is_conditional and factor.scope[0] in observed]
        return found if all(set(factor.scope) <= {self.state, *observed} for factor in found) else []

    def named(self, kind: str, part: str, time: sympy.Expr) -> Value:
        """A mean, a variance or a gain, as a parameter of the window."""
        space, name = self.state.space, Member(f"{kind} {part}", (time,)).name
        assert space
        if name not in self.symbols:
            domain = Domain() if part != "variance" else NAMED_DOMAINS["covariances"] if space.shape else _POSITIVE
            self.window.add_parameter(Parameter.new(name, domain, space.shape * (1 + (part != "mean"))))
            self.symbols[name] = kind, part, time
        parameter = self.window.parameters[name]
        return collapsed(parameter.matrix) if parameter.sizes else parameter.symbol

    def moments(self, kind: str, time: sympy.Expr) -> tuple[Value, Value]:
        return self.named(kind, "mean", time), self.named(kind, "variance", time)

    def _prior(self, variable: Variable, kind: str, time: sympy.Expr) -> Factor:
        assert variable.space
        density, scratch = Normal(variable.space.value, *self.moments(kind, time)), self._graph([], [variable])
        add_factor(
            scratch, f"{kind} {variable.name}", (variable,), entry_table((), lambda _: density), is_conditional=True
        )
        return next(iter(scratch.factors.values()))

    def _graph(self, factors: Sequence[Factor], hidden: Sequence[Variable]) -> FactorGraph:
        variables = dict.fromkeys([*hidden, *(variable for factor in factors for variable in factor.scope)])
        graph = FactorGraph({v.name: v for v in variables}, {f.name: f for f in factors}, self.window.parameters)
        graph.ring = self.window.ring.copy()
        return graph

    def _solved(
        self, factors: Sequence[Factor], hidden: Sequence[Variable], query: Variable, given: Sequence[Variable] = ()
    ) -> tuple[list[Value], Definitions]:
        """The mean and the variance of a variable, and Z."""
        graph = self._graph(factors, hidden)
        known = {v.name: None for v in graph.variables.values() if v in given or v not in hidden}
        plan = Plan(graph, Question(((query.name,),), known), limits.EXACT_COST)
        definitions = Definitions(
            graph.ring, self.window.names, (), 40, graph.spaces.keys() - known.keys() | {v.name for v in given}
        )
        try:
            values = ExactValues(plan, definitions, expand=False)
            found, total = values.summary(step := plan.marginals[query,]), values.table(plan.total)[()]
        except FgsymError as error:
            raise self.chain.strands.graph.needs_sizes(f"in the general step, {error.cause}") from None
        is_gaussian = found and (found.family == "Normal" or (found.family == "Point" and given))
        self.chain.require(is_gaussian and not definitions.is_open(total), "its state does not stay Gaussian")
        assert found
        self.identities |= dict.fromkeys(values.identities[step] * (not given))
        return [found.mean, found.variance, graph.ring.write(total)], definitions

    def _passed(
        self, factors: Sequence[Factor], hidden: Sequence[Variable], query: Variable, kind: str, time: sympy.Expr
    ) -> Update:
        results, definitions = self._solved(factors, hidden, query)
        known: dict[str, Value] = {}
        values: list[tuple[Value, Value]] = []
        for name in definitions.used_by(map(power, results)):
            known[name.name] = value = substituted(definitions.value(name), known)
            if name.name[0] == "K" and not values:
                label = Member(f"{kind} gain", (time,)).name
                self.symbols[label] = kind, "gain", time
                known[name.name] = (
                    sympy.MatrixSymbol(label, *name.shape) if name.is_Matrix else sympy.Symbol(label, real=True)
                )
                values.append((known[name.name], value))
        steady = ((substituted(x, known) for x in pair) for pair in definitions.steadier.items())
        self.steadier |= {old: new for old, new in steady if not new.free_symbols & definitions.forms.keys()}
        *moments, total = (substituted(value, known) for value in results)
        return Update([*values, *zip(self.moments(kind, time), moments, strict=True)], total)

    @cached_property
    def _conditional(self) -> tuple[Value, Value, Value]:
        """The slope, the offset and the variance of the earlier state, given the later one."""
        assert self.state.space
        factors = [self._belief, *self.transition]
        (mean, variance, _), definitions = self._solved(factors, self.chain.step.variables, self.earlier, [self.state])
        try:
            slope, offset = affine(definitions.unnamed(mean), self.state.space.symbol)
        except DegreeError:
            raise self.chain.strands.graph.needs_sizes("the earlier state is not linear in the later one") from None
        name, value = self.prediction.values[-1]
        slope, offset, variance = (
            part.xreplace({value: name}) for part in (slope, offset, definitions.unnamed(variance))
        )
        return slope, offset, variance

    @property
    def conditional_variance(self) -> Value:
        return self._conditional[2]

    @cached_property
    def smoothing(self) -> Update:
        """The earlier state is linear in the later one.

        Where a step only draws new variables, it leaves the earlier moments as they are, which then follow the change
        in the later ones.
        """
        time, new = self.chain.time, self.chain.step.variables[1:]
        gain, later = self.named("smoothed", "gain", time - 1), self.moments("smoothed", time)
        start, changes = self._conditional[1:], later
        children = [factor.scope[0] if factor.sums_to_one else None for factor in self.transition]
        if len(children) == len(new) and set(children) == set(new):
            start = self.moments("filtered", time - 1)
            changes = tuple(map(minus, later, self.moments(self.between, time)))
        moments = plus(start[0], times(gain, changes[0])), plus(start[1], sandwich(gain, changes[1]))
        return Update([(gain, self._conditional[0]), *zip(self.moments("smoothed", time - 1), moments, strict=True)])
