"""Building a model in Python, or loading one."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import count
from numbers import Real
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

import networkx as nx
import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from fgsym import limits, methods
from fgsym.api import conversions
from fgsym.api.adoption import adopted
from fgsym.api.conversions import Evidence, Name, name_of, names_of, several
from fgsym.api.derivation import Derivation
from fgsym.api.distributions import Distribution
from fgsym.api.families import Call, Calls, Members, expressions_in, ranges_of
from fgsym.api.written import Written
from fgsym.check.checker import Checker
from fgsym.check.reading.from_sympy import from_sympy
from fgsym.check.report import Report
from fgsym.codegen import module
from fgsym.derive.solution import Solution
from fgsym.errors import InputError, unknown
from fgsym.formats import read_model
from fgsym.forms.export import to_sympy
from fgsym.forms.polynomials import reading_order
from fgsym.methods.checking import check_file, check_text
from fgsym.model import factors, networks
from fgsym.model.blueprint import Blueprint
from fgsym.model.distributions import conditional_entries
from fgsym.model.graph import Entries, Factor, FactorGraph
from fgsym.model.parameters import Parameter
from fgsym.model.variables import Variable
from fgsym.model.window import Window
from fgsym.plan.question import Question
from fgsym.render import media

# How far a row of floats may miss one by rounding.
_ROUNDING = 1e-6


def load(path: str | PathLike[str], values: Mapping[Name, Any] | None = None) -> "Model":
    """The model in a .fgs or .bif file. `values` sets parameters, as any that is a size must be."""
    settings = {
        name_of(name): str(conversions.expressions_of(value).tolist()) for name, value in (values or {}).items()
    }
    return Model(read_model(Path(path), settings))


class Model:
    """A factor graph. Wherever a variable, parameter or factor is asked for, its symbol or its name will do."""

    def __init__(self, graph: FactorGraph | None = None) -> None:
        self._graph = graph or FactorGraph()
        self._calls = None if graph else Calls()

    def _has_families(self, each: Any) -> bool:
        return each is not None or isinstance(self._graph, Blueprint)

    def _keep(self, calls: list[Call], each: Any) -> None:
        """If the model has families, these calls are also made now, for each member."""
        has_families = self._has_families(each)
        if self._calls is None and has_families:
            raise InputError(
                "a model with families is declared whole: in one file, or in Python before any value is set"
            )
        if self._calls and has_families:
            self._graph = self._calls.blueprint(self._graph, calls)
        if self._calls:
            self._calls.keep(calls)

    def _call(self, name: str, each: Any, make: Callable[..., None], *arguments: Any, declares: bool = False) -> Call:
        return Call(name, ranges_of(each), self._calls.members if self._calls else {}, make, list(arguments), declares)

    def variables(
        self, names: Any, states: Iterable[Any] | None = None, *, domain: Any = None, size: Any = None, each: Any = None
    ) -> Any:
        """Declare variables with these states, with an infinite domain, or with neither.

        Returns their symbols, as `sympy.symbols` does. One with a `size` is a vector or a matrix.
        With `each=(t, 1, T)`, or a list of such ranges, each name is a family, whose members are taken by index.
        """
        symbols = sympy.symbols(names) if isinstance(names, str) else names
        states = None if states is None else list(_in_order(states))
        calls = [self._call(name, each, _declare, states, domain, size, declares=True) for name in names_of(symbols)]
        if not self._has_families(each):
            declared = self._declare(symbols, states, domain, size)
            self._keep(calls, each)
            return declared
        self._keep(calls, each)
        assert self._calls
        shape = () if size is None else (size, size if domain == "covariances" else 1)
        families = [Members(call.name, len(call.counters), shape, self._calls.members) for call in calls]
        return _one_or_all([family if each else family[()] for family in families])

    def _declare(self, symbols: Any, states: Iterable[Any] | None, domain: Any, size: Any) -> Any:
        if domain is None and size is None:
            labels = None if states is None else tuple(map(conversions.label_of, states))
            for name in names_of(symbols):
                self._graph.add_variable(Variable(name, labels))
            return symbols
        if states is not None:
            raise InputError("a variable has either states or a domain")
        own = partial(adopted, self._graph, scope=())
        for name in names_of(symbols):
            self._graph.add_variable(
                Variable(name, space=conversions.space_of(name, "reals" if domain is None else domain, size, own))
            )
        return _one_or_all([self[name] for name in names_of(symbols)])

    def matrices(self, names: str, shape: Any, domain: Any = "reals") -> Any:
        """Declare parameters that are vectors or matrices, whose sizes may be symbols. Returns sympy matrix symbols."""
        sizes = [adopted(self._graph, size, ()) for size in (shape if isinstance(shape, tuple) else (shape,))]
        if not 1 <= len(sizes) <= 2 or not all(size.is_integer for size in sizes):
            raise InputError(f"a shape is one or two whole numbers or integer symbols, not {shape!r}")
        declared = [
            Parameter.new(name, conversions.domain_of(domain), sizes) for name in names_of(sympy.symbols(names))
        ]
        for parameter in declared:
            self._graph.add_parameter(parameter)
        return _one_or_all([parameter.matrix for parameter in declared])

    def parameters(self, names: str, domain: Any = "reals", shape: Any = ()) -> Any:
        """Declare parameters. Any other symbol in a factor declares itself, with its assumptions as its domain."""
        sizes = [adopted(self._graph, size, ()) for size in (shape if isinstance(shape, tuple | list) else (shape,))]
        declared = [
            Parameter.new(name, conversions.domain_of(domain), sizes) for name in names_of(sympy.symbols(names))
        ]
        for parameter in declared:
            self._graph.add_parameter(parameter)
        return _one_or_all([parameter.symbol for parameter in declared])

    def factor(self, value: Any, over: Any = None, name: str | None = None, *, each: Any = None) -> None:
        """Add a formula, a table whose first axis is the first variable of `over`, or a call such as `f(x, y)`."""
        over = None if over is None else list(map(_symbol, several(over)))
        taken = {*(self._calls.factor_names if self._calls else ()), *self._graph.factors, *self._graph.variables}
        is_call = isinstance(value, AppliedUndef) and over is None and value.name not in taken
        own = name or (value.name if is_call else next(f"f{k}" for k in count(1) if f"f{k}" not in taken))
        self._added(self._call(own, each, _add_factor, over, value), each, partial(self._factor, value, over, name))

    def _added(self, call: Call, each: Any, add: Callable[[], None]) -> None:
        """A call that fails is not kept."""
        if not self._has_families(each):
            add()
        self._keep([call], each)

    def _factor(self, value: Any, over: Any, name: str | None) -> None:
        is_call = (
            isinstance(value, AppliedUndef) and over is None and all(argument.is_Symbol for argument in value.args)
        )
        # A function that is used again is a formula in the entries of its first use.
        if is_call and value.name not in self._graph.factors:
            scope = self._graph.scope(names_of(value.args))
            factors.add_abstract_factor(self._graph, name or value.name, scope, False, value.func)
            return
        rows = conversions.array_of(value)
        if over is None and rows.ndim:
            raise InputError("a table needs its variables, as in over=[x, y]")
        scope = self._variables_in(rows) if over is None else self._graph.scope(names_of(over))
        taken = {*self._graph.factors, *self._graph.variables}
        self._add(name or next(f"f{k}" for k in count(1) if f"f{k}" not in taken), scope, rows, is_conditional=False)

    def conditional(self, child: Name, value: Any = None, given: Any = None, *, each: Any = None) -> None:
        """Add the conditional `p_child`, which must sum to one.

        `value` is a table with the parents outermost and the child innermost, a list with a formula in the parents
        for each state of the child, or one formula in them all, or a distribution such as `Normal(m, var=v)`.
        With none, the conditional is abstract.
        """
        given = None if given is None else list(map(_symbol, several(given)))
        call = self._call(f"p_{name_of(child)}", each, _add_conditional, _symbol(child), given, value)
        self._added(call, each, partial(self._conditional, child, value, given))

    def _conditional(self, child: Name, value: Any, given: Any) -> None:
        variable = self._graph.variable(name_of(child))
        is_named = isinstance(value, Distribution)
        rows = (
            np.concatenate([conversions.array_of(x).ravel() for x in value.arguments])
            if is_named
            else conversions.array_of(value)
        )
        found = () if value is None else (other.name for other in self._variables_in(rows) if other is not variable)
        scope = self._graph.scope([variable.name, *(found if given is None else names_of(given))])
        if len(scope) > 1 and any(variable in factor.scope[1:] for factor in self._graph.factors.values()):
            arrows = networks.parent_graph(self._graph)
            arrows.add_edges_from((parent.name, variable.name) for parent in scope[1:])
            networks.require_acyclic(arrows)
        if value is None:
            factors.add_abstract_factor(self._graph, f"p_{variable.name}", scope, is_conditional=True)
        elif is_named:
            self._require_within(f"p_{variable.name}", rows, scope[1:])
            self._add_distribution(scope, value)
        else:
            self._add(f"p_{variable.name}", scope, rows, is_conditional=True)

    def _add_distribution(self, scope: tuple[Variable, ...], distribution: Distribution) -> None:
        graph, child = self._graph, scope[0]
        arguments = [
            factors.each(conversions.array_of(x), partial(adopted, graph, scope=scope)) for x in distribution.arguments
        ]

        def values(assignment: factors.Assignment) -> list[Any]:
            found = [factors.each(x, partial(conversions.at_states, assignment=assignment))[()] for x in arguments]
            return (
                [conversions.listed(graph, x) for x in found]
                if distribution.name in ("Categorical", "Dirichlet")
                else found
            )

        def is_equal(at: factors.Assignment) -> sympy.Expr:
            return conversions.expression_of(sympy.Eq(factors.state(child, at[child]), values(at)[0]))

        if distribution.name == "Delta" and child.values:
            entries = factors.entry_table(scope, is_equal)
        else:
            entries = conditional_entries(scope, distribution.name, distribution.spelling, values)
        factors.add_factor(graph, f"p_{child.name}", scope, entries, is_conditional=True)

    def _require_within(self, name: str, rows: Entries, scope: tuple[Variable, ...]) -> None:
        if strangers := [variable.name for variable in self._variables_in(rows) if variable not in scope]:
            raise InputError(f"the factor '{name}' uses '{strangers[0]}', which is not among its variables")

    def _variables_in(self, rows: Entries) -> tuple[Variable, ...]:
        names = {
            found.name
            for entry in rows.flat
            if isinstance(entry, sympy.Basic)
            for found in entry.atoms(sympy.Symbol, sympy.MatrixSymbol)
        }
        names = self._graph.behind(frozenset(names)) if isinstance(self._graph, Window) else names
        found = [self._graph.variables[name] for name in names if name in self._graph.variables]
        return tuple(sorted(found, key=lambda variable: reading_order(factors.symbol(variable))))

    def _add(self, name: str, scope: tuple[Variable, ...], rows: Entries, is_conditional: bool) -> None:
        graph = self._graph
        self._require_within(name, rows, scope)
        if (
            rows.ndim
            and all(isinstance(x, Real) for x in rows.flat)
            and any(isinstance(x, float | np.floating) for x in rows.flat)
        ):
            self._add_numeric(name, scope, factors.table_as_written(scope, rows, is_conditional), is_conditional)
            return
        rows = factors.each(rows, lambda entry: adopted(graph, entry, scope))
        if any(entry.is_Matrix for entry in rows.flat):
            raise InputError(f"the factor '{name}' is a matrix, but has to be a single number")
        if rows.ndim == 1 and is_conditional and len(scope) > 1 and scope[0].is_finite:
            rows = np.broadcast_to(rows, (*(parent.size for parent in scope[1:]), len(rows)))
        table = factors.table_as_written(scope, rows, is_conditional) if rows.ndim else rows

        def entry(assignment: factors.Assignment) -> sympy.Expr:
            return conversions.at_states(table[tuple(assignment.values())[: table.ndim]], assignment)

        has_labels = any(variable.is_finite and not variable.values for variable in scope)
        formula = None if rows.ndim or has_labels else rows[()]
        factors.add_factor(graph, name, scope, factors.entry_table(scope, entry), is_conditional, formula)

    def _add_numeric(self, name: str, scope: tuple[Variable, ...], table: Entries, is_conditional: bool) -> None:
        numbers = table.astype(float)
        if not ((numbers >= 0) & (numbers < np.inf)).all():
            raise InputError(f"the factor '{name}' has an entry that is negative, infinite or not a number")
        if is_conditional and (miss := abs(numbers.sum(0) - 1)).max() > _ROUNDING:
            total = np.ravel(numbers.sum(0))[miss.argmax()]
            raise InputError(f"the probabilities of '{scope[0].name}' sum to {total:g}, not to one")
        self._graph.add_factor(
            Factor.of_digits(name, scope, factors.each(table, conversions.digits_of), is_conditional)
        )
        self._graph.uses_decimals = True

    def __getitem__(self, name: Name) -> Any:
        """The symbol of a variable or parameter, or the table of a factor."""
        graph, name = self._graph, name_of(name)
        if name in graph.variables:
            return factors.symbol(graph.variables[name])
        if name in graph.parameters:
            return graph.parameters[name].symbol if graph.parameters[name].is_sized else graph.parameters[name].matrix
        if name not in graph.factors:
            raise unknown("name", name, [*graph.variables, *graph.parameters, *graph.factors])
        factor = graph.factors[name]
        table = factors.each(factor.forms, to_sympy)
        table = np.moveaxis(table, 0, -1) if factor.is_conditional and factor.scope[0].is_finite else table
        return sympy.Array(table.tolist()) if table.ndim else table[()]

    def subs(self, values: Mapping[Name, Any]) -> "Model":
        """A new model in which some parameters have values."""
        old, settings = self._graph, conversions.settings_of(self._graph, values)
        graph = old.with_values(settings) if isinstance(old, Blueprint) else factors.with_values(old, settings)
        graph.uses_decimals |= any(
            isinstance(x, float) for value in values.values() for x in conversions.array_of(value).flat
        )
        return Model(graph)

    def derive(
        self,
        query: Any = None,
        given: Evidence = None,
        *,
        map: bool = False,
        messages: Iterable[tuple[Name, Name]] = (),
        root: Name = None,
        order: Any = None,
        expand: bool = False,
        numeric: bool | None = None,
        max_cost: float | None = None,
        loopy: int | None = None,
        damping: float | None = None,
        schedule: str | None = None,
    ) -> Any:
        """Pass the messages for a question. docs/python.md describes each argument."""
        edges = tuple((name_of(sender), name_of(recipient)) for sender, recipient in messages)
        question = replace(_question(query, given, order, max_cost), maximise=map, messages=edges)
        question = replace(
            question, root=None if root is None else name_of(root), loopy=methods.loopy_of(loopy, damping, schedule)
        )
        graph, question = methods.prepared(self._graph.snapshot(), question)
        answer = methods.answer(graph, question, numeric, expand)
        solution = getattr(answer, "solution", None)
        return (
            Derivation(graph, question, answer, solution)
            if isinstance(solution, Solution)
            else Written(graph, question, answer)
        )

    def compile(
        self,
        observe: Any = None,
        soft: Any = None,
        *,
        query: Any = None,
        given: Evidence = None,
        order: Any = None,
        max_cost: float | None = None,
        loopy: int | None = None,
        damping: float | None = None,
        schedule: str | None = None,
    ) -> ModuleType:
        """The module that `fgsym codegen` would write, with no file. Its text is in `source`."""
        question = _question(query, given, order, max_cost).at_run_time(names_of(observe), names_of(soft))
        return module.load(
            methods.generate(self._graph, replace(question, loopy=methods.loopy_of(loopy, damping, schedule)))
        )

    def check(
        self, claims: Any, given: Evidence = None, *, map: bool = False, seconds: float = limits.CLAIM_SECONDS
    ) -> Report:
        """Check a hand calculation.

        `claims` is a .tex, .md or .txt file, the text of one, or a mapping such as `{"Z": expression}`.
        """
        graph, question = methods.prepared(self._graph, Question(evidence=conversions.evidence_of(given), maximise=map))
        if isinstance(claims, Mapping):
            if isinstance(graph, Blueprint) and graph.unset:
                raise graph.needs_sizes("claims about any size are given as text")
            checker = Checker(graph, question, seconds)
            for subject, value in claims.items():
                checker.claims.add(str(subject), from_sympy(value))
            return Report(
                checker.findings(), "claims", "\n".join(f"{subject} = {value}" for subject, value in claims.items())
            )
        if not isinstance(claims, str) or re.fullmatch(r"[^=∝≈\n]*\.\w+", claims):
            return check_file(graph, question, Path(claims), seconds)
        is_latex = "\\" in claims or "$$" in claims
        if is_latex and not re.search(r"\\\[|\$\$|\\begin\{(?![pb]?matrix|cases)", claims):
            claims = rf"\[{claims}\]"  # a bare equation
        return check_text(graph, question, claims, ".tex" if is_latex else ".txt", "claims", seconds)

    @classmethod
    def from_networkx(cls, network: nx.Graph, states: Any = None) -> "Model":
        """Abstract factors: a conditional for each node of a directed graph, or a potential for each maximal clique.

        `states` is a list for all nodes, or a mapping by node. A node's own `states` attribute comes first.
        """
        model = cls()
        names = {node: _node_name(node) for node in network}
        for node, name in names.items():
            shared = states.get(node) if isinstance(states, Mapping) else states
            model.variables([name], network.nodes[node].get("states", shared))
        for number, nodes in enumerate(networks.factor_scopes(network), 1):
            scope = model._graph.scope([names[node] for node in nodes])
            name = f"p_{scope[0].name}" if network.is_directed() else f"psi{number}"
            factors.add_abstract_factor(model._graph, name, scope, network.is_directed())
        return model

    def to_networkx(self) -> nx.Graph:
        """The bipartite factor graph. Each node has a `kind`, which is "variable" or "factor"."""
        if isinstance(self._graph, Blueprint) and self._graph.unset:
            raise self._graph.needs_sizes("a graph has every member of its families")
        return networks.to_bipartite(self._graph)

    def __repr__(self) -> str:
        graph = self._graph
        if isinstance(graph, Blueprint) and graph.unset:
            return f"<Model: {len(graph.families)} statements, for any {', '.join(graph.unset)}>"
        sizes = len(graph.variables), len(graph.factors), len(graph.parameters)
        return "<Model: {} variables, {} factors, {} parameters>".format(*sizes)

    def _repr_markdown_(self) -> str | None:
        return media.model_alone(self._graph) if self._graph.variables else None


def _symbol(name: Name) -> Any:
    return sympy.Symbol(name) if isinstance(name, str) else name


def _declare(graph: FactorGraph, name: str, states: Any, domain: Any, size: Any) -> None:
    if isinstance(domain, sympy.Range) and not domain.free_symbols and domain.is_finite_set:
        states, domain = list(domain), None
    Model(graph)._declare([name], states, domain, size)


def _add_factor(graph: FactorGraph, name: str, over: Any, value: Any) -> None:
    is_own = isinstance(value, AppliedUndef) and over is None and name.partition("[")[0] == value.name
    model = Model(graph)
    if is_own:
        value = sympy.Function(name)(*value.args)
    elif over is None:
        over = model._variables_in(conversions.array_of(value))
    model._factor(value, over, name)


def _add_conditional(graph: FactorGraph, _: str, child: Any, given: Any, value: Any) -> None:
    model = Model(graph)
    if isinstance(graph, Window):
        is_row = isinstance(value, Distribution) and value.name == "Categorical"
        found = model._variables_in(np.fromiter(expressions_in(value), object))
        scope = graph.scope(
            [child.name, *(names_of(given) if given else (v.name for v in found if v.name != child.name))]
        )
        add = graph.add_categorical if is_row else graph.add_entry
        if add(f"p_{child.name}", scope, getattr(value.arguments[0] if is_row else value, "name", "")):
            return
    model._conditional(child, value, given)


def _one_or_all(symbols: list[Any]) -> Any:
    return symbols[0] if len(symbols) == 1 else tuple(symbols)


def _in_order(states: Iterable[Any]) -> Iterable[Any]:
    if isinstance(states, str | int):
        raise InputError(f"states are a list such as [0, 1] or ['no', 'yes'], not {states!r}")
    return sorted(states, key=lambda x: (isinstance(x, str), x)) if isinstance(states, set | frozenset) else states


def _node_name(node: object) -> str:
    """A node that is a number or a tuple, as in a grid, becomes x3 or x_1_2."""
    if isinstance(node, tuple):
        return "_".join(["x", *map(str, node)])
    return f"x{node}" if isinstance(node, int | np.integer) else str(node)


def _question(query: Any, given: Evidence, order: Any, max_cost: float | None) -> Question:
    """A tuple of variables asks for their joint marginal, and a list for several marginals."""
    queries = [query] if isinstance(query, tuple) else several(query)
    return Question(
        queries=None if query is None else tuple(map(names_of, queries)),
        evidence=conversions.evidence_of(given),
        order=names_of(order),
        most_cost=None if max_cost is None else int(max_cost),
    )
