"""Model files in the .fgs language."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from lark import Token

from fgsym.errors import InputError, Place, located, unknown
from fgsym.formats.domains import parameter_domain, variable_in
from fgsym.formats.expressions import Evaluator, Node, Value, names_in
from fgsym.formats.grammar import parse_model, parse_value
from fgsym.formats.syntax import place_of
from fgsym.formats.vectors import VectorEvaluator
from fgsym.model.distributions import conditional_entries, spelt
from fgsym.model.factors import Assignment, add_abstract_factor, add_factor, entry_table, table_as_written
from fgsym.model.graph import Entries, FactorGraph
from fgsym.model.networks import parent_graph, require_acyclic
from fgsym.model.parameters import Domain, Parameter
from fgsym.model.variables import Variable

_NO_FAMILIES = "families of variables and factors are not supported; write each member out"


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
        has_vectors = any(variable.space and variable.space.shape for variable in scope)
        is_sized = all(parameter.is_sized for parameter in self.graph.parameters.values())
        return (VectorEvaluator if has_vectors or (scope and not is_sized) else Evaluator)(
            self.graph, self._file, scope
        )

    def param(self, *parts: Node) -> None:
        *declarations, domain_node = parts
        with located(domain_node and place_of(domain_node, self._file)):
            domain = parameter_domain(self._evaluator(), domain_node) if domain_node else Domain()
        for name, *sizes in (declaration.children for declaration in declarations):
            with located(place_of(name, self._file)):
                evaluator = self._evaluator()
                shape = tuple(map(evaluator.integer if name in self._settings else evaluator.size, sizes))
                parameter = Parameter.new(str(name), domain, shape)
                if name in self._settings:
                    self.graph.require_new(parameter.name)
                    self.graph.settings[parameter.name] = parameter.checked(self._setting(parameter.name))
                else:
                    self.graph.add_parameter(parameter)

    def _setting(self, name: str) -> Entries:
        value, has_decimals = read_value(self._settings[name], f"--set {name}")
        self.graph.uses_decimals |= has_decimals
        return value

    def var(self, *parts: Node) -> None:
        *declarations, domain = parts
        for name in self._names(declarations):
            with located(place_of(domain or name, self._file)):
                variable = variable_in(self._evaluator(), str(name), domain) if domain else Variable(str(name))
            with located(place_of(name, self._file)):
                self.graph.add_variable(variable)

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
            given = [(str(x.children[0]) if x.children[1:] else None, x.children[-1]) for x in arguments]
            spelling, nodes = spelt(str(distribution), given)
            parents = dict.fromkeys(name for node in nodes for name in names_in(node, self.graph.variables))
            if child.name in parents:
                raise InputError(f"the distribution of '{child.name}' cannot depend on '{child.name}' itself")
            scope = (child, *self.graph.scope(list(parents)))
            evaluator = self._evaluator(scope)

            def values(assignment: Assignment) -> list[Value]:
                evaluator.at(assignment)
                is_whole = child.space and distribution != "Dirichlet"
                return list(map(evaluator.whole if is_whole else evaluator.amount, nodes))

            if distribution == "Delta" and child.is_finite:
                entries = entry_table(scope, lambda at: evaluator.at(at).equals(child, at[child], nodes[0]))
            else:
                entries = conditional_entries(scope, str(distribution), spelling, values)
            add_factor(self.graph, f"p_{child.name}", scope, entries, is_conditional=True)


def read_value(text: str, source: str) -> tuple[Entries, bool]:
    """The numbers that an option gives, and whether any of them is a decimal."""
    numbers_only = FactorGraph()
    return np.array(
        Evaluator(numbers_only, source).amount(parse_value(text, source)), object
    ), numbers_only.uses_decimals
