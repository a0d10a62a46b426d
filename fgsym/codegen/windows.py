"""The members and slices of a window as code, which looks each up in the array of its family."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import sympy

from fgsym.codegen.closed_forms import ClosedForms
from fgsym.codegen.closed_inputs import ClosedInputs, Series, require_concrete
from fgsym.codegen.formulas import as_floats
from fgsym.codegen.signature import value_literals
from fgsym.codegen.source import Names, Statement, array_literal, string
from fgsym.forms.atoms import mentions
from fgsym.forms.definitions import Definitions
from fgsym.forms.form import Form
from fgsym.model.graph import Factor, FactorGraph
from fgsym.model.naming import split_member
from fgsym.model.variables import Variable
from fgsym.model.window import Window
from fgsym.plan.question import Question
from fgsym.plan.strands import Strands


def inputs_for(
    strands: Strands,
    window: Window,
    question: Question,
    names: Names,
    statements: list[Statement],
    may_miss: Callable[[Variable], bool],
) -> ClosedInputs:
    """The model's own parameters, its observed families, and whatever else the question observes."""
    require_concrete(window)
    rows = {window.slices[name].family if name in window.slices else name for name in window.unit_rows}
    own = (window.parameters[name] for name in strands.graph.parameters)
    parameters = {p.name: replace(p, domain=replace(p.domain, simplex=True)) if p.name in rows else p for p in own}
    plain = {name: variable for name, variable in window.variables.items() if not window.members[name].indices}
    graph = FactorGraph(plain, {}, parameters)
    graph.ring = window.ring
    graph.conditions = [test for test in window.conditions if mentions(test) <= parameters.keys()]
    series = [_series(strands, window, name, may_miss) for name in strands.question.evidence if name not in plain]
    evidence = {name: label for name, label in question.evidence.items() if name in plain}
    return ClosedInputs(graph, replace(question, evidence=evidence), names, statements, series)


def _series(strands: Strands, window: Window, family: str, may_miss: Callable[[Variable], bool]) -> Series:
    own = [strand for strand in strands.variables if strand.family.name == family]
    lows, highs = (
        zip(*(x.at({span.counter: span[k] for span in x.ranges})[0].indices for x in own), strict=True) for k in (1, 2)
    )
    first, last = [sympy.Min(*axis) for axis in lows], [sympy.Max(*axis) for axis in highs]
    variables = [variable for name, variable in window.variables.items() if split_member(name)[0] == family]
    is_alike = len({(v.labels, str(v.space)) for v in variables}) == 1
    if not is_alike or (variables[0].space and variables[0].space.kind in ("simplex", "covariances")):
        raise strands.graph.needs_sizes(f"the members of '{family}' are not all numbers, or vectors, of one domain")
    sizes = tuple(high - low + 1 for low, high in zip(first, last, strict=True))
    return Series(family, variables[0], tuple(first), sizes, may_miss(variables[0]))


class WindowCode:
    """Adds statements for the names of a window as they are needed. `known` has the code of its counters."""

    def __init__(
        self, window: Window, inputs: ClosedInputs, names: Names, statements: list[Statement], known: dict[str, str]
    ) -> None:
        self._window, self._inputs, self.statements = window, inputs, statements
        self.definitions = Definitions(window.ring, (), (), 0)
        self.printer = ClosedForms(window.ring, self.definitions, names, statements, inputs.local_names | known)
        # The code of the position of each finite variable, and of each other one's value.
        self.positions = {name: inputs.sources[name] for name in window.variables if name in inputs.sources}
        self.missing: dict[str, str] = {}

    def add_axis(self, variable: Variable, depth: str) -> str:
        """Let a variable run over its states. Returns the code of their number."""
        ends = (
            (variable.space.low, variable.space.high) if variable.space else (sympy.S.Zero, sympy.S(variable.size - 1))
        )
        first, last = map(self.value, ends)
        self._place(variable, self.printer.assign(variable.name, f"counted({first}, {last}, {depth})"))
        return f"len({self.positions[variable.name]})"

    def _place(self, variable: Variable, code: str) -> None:
        self.positions[variable.name] = code
        if values := value_literals(variable):
            code = self.printer.assign(variable.name, f'look_up("", np.array({values}, float), 1, {code})')
        self.printer.local_names[variable.name] = code

    def require(self, names: Iterable[str]) -> None:
        window, printer = self._window, self.printer
        for name in sorted(set(names) - printer.local_names.keys()):
            part = window.slices.get(name) or window.members[name]
            series = self._inputs.series.get(part.family)
            shape = (
                window.parameters[name].sizes
                if not series
                else series.variable.space.shape
                if series.variable.space
                else ()
            )
            indices = [self.value(index - (series.first[k] if series else 0)) for k, index in enumerate(part.indices)]
            source = self._inputs.sources[part.family]
            code = printer.assign(
                name, f"look_up({string(part.family)}, {source}, {len(indices) + len(shape)}, {', '.join(indices)})"
            )
            if series and series.may_miss:
                self.missing[name] = printer.assign(f"{name} is missing", f"is_missing({code}, {len(shape)})")
            if series and not shape:
                self._place(window.variables[name], code)
            else:
                printer.local_names[name] = code + "[..., None]" * (len(shape) == 1)

    def value(self, value: sympy.Expr) -> str:
        self.require(mentions(value))
        return self.printer.value(value)

    def log(self, form: Form) -> str:
        self.require(mentions(form))
        return self.printer.log(form)

    def log_factor(self, factor: Factor) -> str:
        """The logarithm of a factor at the positions of its variables, or 0 where its child is missing."""
        self.require(variable.name for variable in factor.scope)
        entries = list(dict.fromkeys(factor.forms.flat))
        positions = [self.positions[variable.name] for variable in factor.axes]

        def looked_up(table: np.ndarray) -> str:
            return f'look_up("", {array_literal(table).replace(chr(10), " ")}, {table.ndim}, {", ".join(positions)})'

        if len(entries) == 1:
            code = self.log(entries[0])
        elif numbers := as_floats(factor.forms):
            code = looked_up(numbers[0]) if numbers[1] else f"log({looked_up(numbers[0])})"
        else:
            order = {entry: k for k, entry in enumerate(entries)}
            table = np.array([order[entry] for entry in factor.forms.flat]).reshape(factor.forms.shape)
            code = f"picked({looked_up(table)}, [{', '.join(map(self.log, entries))}])"
        is_missing = factor.scope and self.missing.get(factor.scope[0].name)
        return f"np.where({is_missing}, 0.0, {code})" if is_missing else code

    def checks(self, scope: Sequence[str]) -> list[Statement]:
        """What the distributions need of the slices among some names."""
        window = self._window
        own = (test for test in window.conditions if mentions(test) & window.slices.keys() & set(scope))
        return [self._inputs.requirement(self, test) for test in own]
