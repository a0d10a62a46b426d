"""Numeric answers, from the same statements that generated modules hold."""

import math
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fgsym.codegen.arrays import Array, Emitter
from fgsym.codegen.runtime import arrays as runtime
from fgsym.codegen.sweeps import MaxSweep, SumSweep
from fgsym.codegen.tables import Tables
from fgsym.errors import InputError, listing
from fgsym.model.graph import Entries
from fgsym.model.variables import Variable
from fgsym.plan.plan import Plan
from fgsym.plan.steps import Normalise, Step


class Real(NamedTuple):
    """A number whose `log` is right even where its `value` has left the range of float64."""

    value: float
    log: float

    def __bool__(self) -> bool:
        return self.log > -math.inf

    @property
    def fits(self) -> bool:
        return not self or sys.float_info.min <= self.value < math.inf


class NumericValues:
    """Runs each statement once, when its step is first needed."""

    def __init__(self, plan: Plan) -> None:
        graph = plan.graph
        open_names = [
            *graph.parameters,
            *(factor.name for factor in graph.factors.values() if factor.is_abstract),
            *(variable.name for variable, position in plan.observed.items() if position is None),
        ]
        if open_names:
            raise InputError(f"numeric answers need values for {listing(open_names)}")
        self._plan = plan
        self._emitter = Emitter(list(graph.variables.values()), ())
        self._sweep = (MaxSweep if plan.question.maximise else SumSweep)(self._emitter, Tables(plan, self._emitter))
        self._namespace = dict(vars(runtime))

    def table(self, step: Step) -> Entries:
        """The value of a step, over the whole of its scope."""
        array = self._sweep.array(step)
        self._run()
        found = self._namespace[array.name]
        log_scale = self._namespace[array.log_scale][0] if array.log_scale else 0.0
        logs = found if self._plan.question.maximise else runtime.log(found) + log_scale
        is_plain = not (self._plan.question.maximise or isinstance(found, runtime.Wide) or log_scale)
        with np.errstate(over="ignore", under="ignore"):
            values = found if is_plain else np.exp(logs)
        return _table(_spread(values, array, step.scope), _spread(logs, array, step.scope))

    def marginal(self, step: Normalise) -> Entries:
        array = self._sweep.array(step.belief)
        self._run()
        found = self._namespace[array.name]
        logs = _spread(runtime.log(found), array, step.scope)
        weights = _spread(runtime.proportions(found.reshape(-1)).reshape(found.shape), array, step.scope)
        log_total = runtime.Wide(logs.ravel()).sum(0).logs
        return _table(weights / weights.sum(), logs - log_total)

    def best_states(self, step: Step, given: Mapping[Variable, int]) -> dict[Variable, int] | None:
        """The states that a step's maximum picks for its variables, given those of its scope."""
        assert isinstance(self._sweep, MaxSweep)
        chosen: dict[Variable, int] = {}
        for variable, scores in reversed(self._sweep.scores.get(step, [])):
            chosen[variable] = 0
            if scores:
                others = tuple(chosen[v] if v in chosen else given[v] for v in scores.axes if v is not variable)
                table = self._namespace[scores.name][..., None]
                chosen[variable] = int(runtime.best_state(table, scores.axes.index(variable), others))
        return chosen

    def _run(self) -> None:
        statements, self._emitter.statements = self._emitter.statements, []
        self._namespace["tables"] = [statement.array for statement in statements]
        lines = (
            f"{', '.join(statement.targets)} = {statement.expression.replace('{}', f'tables[{position}]')}"
            for position, statement in enumerate(statements)
        )
        exec("\n".join(lines), self._namespace)


def _spread(table: Any, array: Array, scope: tuple[Variable, ...]) -> Entries:
    moved = np.transpose(table, [array.axes.index(variable) for variable in scope if variable in array.axes])
    lined_up = moved.reshape([variable.size if variable in array.axes else 1 for variable in scope])
    return np.broadcast_to(lined_up, [variable.size for variable in scope])


def _table(values: Entries, logs: Entries) -> Entries:
    reals = map(Real, np.ravel(values).tolist(), np.ravel(logs).tolist())
    return np.fromiter(reals, object, np.size(values)).reshape(np.shape(values))
