"""What a module of closed forms takes. The sizes of vectors and matrices come from the shapes of its arguments."""

import sympy

from fgsym.codegen.closed_forms import ClosedForms
from fgsym.codegen.signature import NONNEGATIVE, Declarations, numbers_check, observed_check
from fgsym.codegen.source import Names, Statement, string, tuple_of
from fgsym.errors import InputError
from fgsym.families.spaces import Space
from fgsym.forms.atoms import mentions
from fgsym.integrals.work import described
from fgsym.model.graph import FactorGraph
from fgsym.model.parameters import NAMED_DOMAINS, Domain, Parameter
from fgsym.model.variables import Variable
from fgsym.plan.question import Question


class ClosedInputs(Declarations):
    """Adds a statement for each input and each size."""

    def __init__(self, graph: FactorGraph, question: Question, names: Names, statements: list[Statement]) -> None:
        super().__init__()
        self._graph, self._names, self._statements = graph, names, statements
        self.local_names: dict[str, str] = {}
        # Each axis whose size is a formula, as code and as that formula.
        self._axes: list[tuple[str, str, sympy.Expr]] = []
        self._observed = [graph.variable(name) for name, label in question.evidence.items() if label is None]
        for variable in self._observed:
            self._add_evidence(variable)
        for variable in graph.scope(question.soft):
            if not variable.is_finite:
                raise InputError(
                    f"'{variable.name}' has an infinite domain, so it cannot have a likelihood for each state"
                )
            self._add_input(
                self.evidence,
                variable.name,
                f"Numbers({(variable.size,)}, {NONNEGATIVE})",
                (sympy.S(variable.size),),
                "a likelihood",
            )
        arrays = [*(p.sizes for p in graph.parameters.values()), *(v.space.shape for v in self._observed if v.space)]
        sizes = {size.name for shape in arrays for size in shape if size.is_Symbol}
        for parameter in (p for p in graph.parameters.values() if p.name not in sizes):
            self._add_input(
                self.parameters, parameter.name, numbers_check(parameter), parameter.sizes, f"in {parameter.domain}"
            )
        for _, code, size in self._axes:
            if size.is_Symbol and size.name not in self.local_names:
                self._bind(size.name, code)
        # A size that is given as a number has to be a whole one.
        for name in sorted(
            {name for space in graph.spaces.values() for size in space.shape for name in mentions(size)} - sizes
        ):
            self._bind(name, f"int({self.local_names[name]})")

    def _bind(self, name: str, code: str) -> None:
        self.local_names[name] = self._names.new(name)
        self._statements.append(Statement((self.local_names[name],), code, is_constant=False))

    def _add_input(self, checks: list[str], name: str, check: str, sizes: tuple[sympy.Expr, ...], what: str) -> None:
        source = f"inputs[{len(self.evidence) + len(self.parameters)}]"
        self.add(checks, name, check, sizes, what)
        self._axes += [
            (name, f"{source}.shape[{k}]", size) for k, size in enumerate(sizes, -len(sizes)) if not size.is_Integer
        ]
        self._bind(name, source + "[..., None]" * (len(sizes) == 1))

    def _add_evidence(self, variable: Variable) -> None:
        if space := variable.space:
            stand_in = Parameter.new(variable.name, _domain(space), space.shape)
            self._add_input(self.evidence, variable.name, numbers_check(stand_in), space.shape, f"in {space}")
            return
        self._add_input(self.evidence, variable.name, observed_check(variable), (), "an observed state")
        if variable.values:
            self._bind(
                variable.name, f"np.take({tuple_of(map(float, variable.values))}, {self.local_names[variable.name]})"
            )

    def checks(self, printer: ClosedForms) -> list[Statement]:
        """What has to hold between inputs: of their sizes, of domains with symbolic ends, and of distributions."""
        found = [
            (f"{code} == {printer.value(size)}", f"shapes that fit: an axis of '{name}' must have the length {size}")
            for name, code, size in self._axes
        ]
        spaces = [v.space for v in self._observed if v.space and mentions(sympy.Tuple(v.space.low, v.space.high))]
        for test in dict.fromkeys(
            [*(end for space in spaces for end in space.ends(space.symbol)), *self._graph.conditions]
        ):
            found.append((f"{printer.value(test.args[0])} {test.relation.rel_op} 0", described(self._graph.ring, test)))
        return [Statement(("_",), f"require({code}, {string(what)})", is_constant=False) for code, what in found]


def _domain(space: Space) -> Domain:
    """That of each entry, as far as numbers can say it."""
    if space.shape:
        return NAMED_DOMAINS.get(space.kind, Domain())
    low, high = (end if end.is_number else side * sympy.oo for end, side in ((space.low, -1), (space.high, 1)))
    return Domain(
        low, high, space.low_open or low.is_infinite, space.high_open or high.is_infinite, space.kind == "integers"
    )
