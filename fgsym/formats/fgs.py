"""Model files in the .fgs language."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy
from lark import Token

from fgsym import limits
from fgsym.errors import InputError, Place, located, unknown
from fgsym.formats.expressions import Evaluator, Node, names_in
from fgsym.formats.functions import literal
from fgsym.formats.grammar import parse_model, parse_value
from fgsym.formats.syntax import place_of
from fgsym.model.distributions import CONTINUOUS, DISTRIBUTIONS
from fgsym.model.factors import Assignment, add_abstract_factor, add_factor, entry_table, table_as_written
from fgsym.model.graph import Entries, FactorGraph
from fgsym.model.networks import parent_graph, require_acyclic
from fgsym.model.parameters import NAMED_DOMAINS, Domain, Parameter
from fgsym.model.variables import Variable

_NO_FAMILIES = "families of variables and factors are not supported; write each member out"
_NO_CONTINUOUS = "a variable needs finitely many states, such as {no, yes} or 0..5, or no domain at all"


def read(text: str, file: str, settings: Mapping[str, str]) -> FactorGraph:
    reader = _Reader(file, settings)
    statements: list[Node] = parse_model(text, file).children
    for statement in statements:
        body, ranges = statement.children
        with located(place_of(ranges or body, file)):
            if ranges:
                raise InputError(_NO_FAMILIES)
            getattr(reader, body.data)(*body.children)
    for name in settings.keys() - reader.graph.settings.keys():
        raise unknown("parameter", name, [*reader.graph.parameters, *reader.graph.settings])
    with located(Place(file)):
        require_acyclic(parent_graph(reader.graph))
    return reader.graph


class _Reader:
    """Has a method for each kind of statement."""

    def __init__(self, file: str, settings: Mapping[str, str]) -> None:
        self.graph = FactorGraph()
        self._file, self._settings = file, settings

    def _evaluator(self, scope: tuple[Variable, ...] = ()) -> Evaluator:
        return Evaluator(self.graph, self._file, scope)

    def param(self, *parts: Node) -> None:
        *declarations, domain_node = parts
        domain = self._domain(domain_node) if domain_node else Domain()
        for name, *sizes in (declaration.children for declaration in declarations):
            with located(place_of(name, self._file)):
                shape = tuple(map(self._evaluator().integer, sizes))
                if any(size < 1 for size in shape):
                    raise InputError(f"the sizes of '{name}' must be at least 1")
                parameter = Parameter.new(str(name), domain, shape)
                if name in self._settings:
                    self.graph.require_new(parameter.name)
                    self.graph.settings[parameter.name] = parameter.checked(self._setting(parameter.name))
                else:
                    self.graph.add_parameter(parameter)

    def _setting(self, name: str) -> Entries:
        source, numbers_only = f"--set {name}", FactorGraph()
        value = Evaluator(numbers_only, source).amount(parse_value(self._settings[name], source))
        self.graph.uses_decimals |= numbers_only.uses_decimals
        return np.array(value, object)

    def _domain(self, node: Node) -> Domain:
        with located(place_of(node, self._file)):
            if node.data == "named":
                name, *power = node.children
                if name == "covariances" or power:
                    raise InputError("domains of vectors and covariances are not supported")
                if name not in NAMED_DOMAINS:
                    raise unknown("domain", str(name), NAMED_DOMAINS)
                return NAMED_DOMAINS[name]
            if node.data == "domain":
                opening, low, _, high, closing = node.children[0].children
                low, high = map(self._evaluator().scalar, (low, high))
                return Domain(low, high, opening == "(" or low.is_infinite, closing == ")" or high.is_infinite)
            if node.data == "integers":
                low, high = (sympy.Integer(self._evaluator().integer(end)) for end in node.children)
                return Domain(low, high, low_open=False, high_open=False, integer=True)
            if not (values := Variable("the parameter", self._labels(node)).values):
                raise InputError("the values of a parameter must be numbers")
            choices = tuple(map(sympy.Rational, values))
            closed = Domain(min(choices), max(choices), low_open=False, high_open=False)
            return replace(closed, integer=all(choice.is_Integer for choice in choices), choices=choices)

    def var(self, *parts: Node) -> None:
        *declarations, domain = parts
        names = self._names(declarations)
        labels = self._labels(domain) if domain else None
        for name in names:
            with located(place_of(name, self._file)):
                self.graph.add_variable(Variable(str(name), labels))

    def _labels(self, domain: Node) -> tuple[str, ...]:
        with located(place_of(domain, self._file)):
            if domain.data == "states":
                return tuple(_label(*state.children) for state in domain.children)
            if domain.data != "integers":
                raise InputError(_NO_CONTINUOUS)
            low, high = map(self._evaluator().integer, domain.children)
            limits.require_within(high - low + 1, limits.STATES, "the number of states")
            return tuple(map(str, range(low, high + 1)))

    def _names(self, declarations: list[Node]) -> list[Token]:
        for declaration in declarations:
            if len(declaration.children) > 1:
                raise InputError(_NO_FAMILIES, place_of(declaration, self._file))
        return [declaration.children[0] for declaration in declarations]

    def _scope(self, declarations: list[Node]) -> tuple[Variable, ...]:
        names = self._names(declarations)
        for name in names:
            with located(place_of(name, self._file)):
                self.graph.variable(name)
        return self.graph.scope(names)

    def factor(self, declared: Node, first: Node, bar: Token | None, parents: Node, body: Node) -> None:
        name = str(self._names([declared])[0])
        children = first.children if first else []
        scope = self._scope(children + (parents.children if parents else []))
        if bar and len(children) != 1:
            raise InputError("a conditional has exactly one variable before the bar", place_of(bar, self._file))
        is_conditional = bool(bar) or (name == "p" and len(scope) == 1)
        if is_conditional and name == "p":
            name = f"p_{scope[0].name}"
        if body is None:
            add_abstract_factor(self.graph, name, scope, is_conditional)
            return
        evaluator, formula = self._evaluator(scope), None
        with located(place_of(body, self._file)):
            if not names_in(body, self.graph.variables) and isinstance(rows := evaluator.amount(body), np.ndarray):
                entries = table_as_written(scope, rows, is_conditional)
            else:
                entries = entry_table(scope, lambda assignment: evaluator.at(assignment).scalar(body))
                with suppress(InputError):  # a formula that looks entries up in a list is shown by its table
                    formula = evaluator.at({}).scalar(body)
        add_factor(self.graph, name, scope, entries, is_conditional, formula)

    def draw(self, declared: Node, distribution: Token, *arguments: Node) -> None:
        [child] = self._scope([declared])
        with located(place_of(distribution, self._file)):
            nodes = _arguments(distribution, arguments)
            if not child.is_finite:
                raise InputError(f"'{child.name}' needs a domain to have a distribution")
            parents = dict.fromkeys(name for node in nodes for name in names_in(node, self.graph.variables))
            if child.name in parents:
                raise InputError(f"the distribution of '{child.name}' cannot depend on '{child.name}' itself")
            scope = (child, *self.graph.scope(list(parents)))
            evaluator, rows = self._evaluator(scope), {}

            def entry(assignment: Assignment) -> sympy.Expr:
                if distribution == "Delta":
                    return evaluator.at(assignment).equals(child, assignment[child], nodes[0])
                if (given := tuple(assignment.values())[1:]) not in rows:
                    rows[given] = DISTRIBUTIONS[distribution][0](child, *map(evaluator.at(assignment).amount, nodes))
                return rows[given][assignment[child]]

            add_factor(self.graph, f"p_{child.name}", scope, entry_table(scope, entry), is_conditional=True)


def _label(*tokens: Token | None) -> str:
    if len(tokens) == 1:
        return str(tokens[0]).strip('"')
    sign, digits, _, denominator = tokens
    if denominator and literal(denominator) == 0:
        raise InputError("division by zero")
    return f"{'-' if sign and sign.type == 'MINUS' else ''}{digits}{f'/{denominator}' if denominator else ''}"


def _arguments(distribution: Token, arguments: tuple[Node, ...]) -> list[Node]:
    """The arguments of a distribution in order, whether they were given by position or by name."""
    if distribution in CONTINUOUS:
        raise InputError(f"{distribution} is not supported: only distributions over finitely many states are")
    if distribution != "Delta" and distribution not in DISTRIBUTIONS:
        raise unknown("distribution", str(distribution), [*DISTRIBUTIONS, "Delta"])
    names = ("value",) if distribution == "Delta" else DISTRIBUTIONS[distribution][1]
    given = {
        str(argument.children[0]) if len(argument.children) == 2 else name: argument.children[-1]
        for name, argument in zip(names, arguments, strict=False)
    }
    if len(arguments) != len(names) or given.keys() != set(names):
        raise InputError(f"write this distribution as {distribution}({', '.join(names)})")
    return [given[name] for name in names]
