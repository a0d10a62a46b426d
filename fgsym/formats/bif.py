"""BIF files, as bnlearn, aGrUM and JavaBayes write them."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from lark import Lark, Token, Tree

from fgsym import limits
from fgsym.errors import InputError, Place, located, unknown
from fgsym.formats.syntax import parse, place_of
from fgsym.model.graph import Entries, Factor, FactorGraph
from fgsym.model.networks import parent_graph, require_acyclic
from fgsym.model.variables import Variable

# The states of a row are one token, and so is a run of numbers, which keeps large tables quick to read.
_GRAMMAR = r"""
start: (network | variable | probability)*
network: "network" WORD* "{" PROPERTY* "}"
variable: "variable" WORD "{" PROPERTY* "type" "discrete" "[" COUNT "]" "{" LABEL* "}" ";" PROPERTY* "}"
probability: "probability" "(" WORD+ ")" "{" (PROPERTY | row | table | default)* "}"
row: STATES NUMBERS ";"
table: "table" NUMBERS ";"
default: "default" NUMBERS ";"

PROPERTY: /property\b("[^"]*"|[^;"\n]|\n(?!\s*(property\b|})))*;?/
STATES: /\(("[^"\n]*"|[^()"])*\)/
COUNT: /[0-9]{1,9}/
WORD: /"[^"\n]*"|(?!\/[\/*])[^\s,|(){}"]+/
LABEL: /"[^"\n]*"|(?!\/[\/*])[^\s,|{}"]+/
NUMBERS: /[-+.0-9]([-+.0-9eE\s,]+|\/\/[^\n]*|\/\*[\s\S]*?\*\/)*/
COMMENT: /\/\/[^\n]*|\/\*[\s\S]*?\*\//
SPACE: /[\s,|]+/
%ignore COMMENT
%ignore SPACE
"""
_TERMINALS = {
    "WORD": "a name",
    "LABEL": "a state",
    "STATES": "a row",
    "NUMBERS": "numbers",
    "COUNT": "a count",
    "PROPERTY": "'property'",
}
_STATE = re.compile(r'"([^"]*)"|([^\s,|()]+)')
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NONZERO = re.compile(r"[^eE]*[1-9]")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read(text: str, file: str, settings: Mapping[str, str]) -> FactorGraph:
    for name in settings:
        raise unknown("parameter", name, ())
    graph, declared = FactorGraph(uses_decimals=True), {}
    blocks: list[Any] = parse(_parser(), text, file, _TERMINALS).children
    for block in (block for block in blocks if block.data == "variable"):
        name, count, *labels = (token for token in block.children if token.type != "PROPERTY")
        declared[_unquoted(name)] = place_of(name, file)
        with located(place_of(name, file)):
            if int(count) != len(labels):
                raise InputError(f"'{_unquoted(name)}' is said to have {count} states, but lists {len(labels)}")
            graph.add_variable(Variable(_unquoted(name), tuple(map(_unquoted, labels))))
    for block in (block for block in blocks if block.data == "probability"):
        with located(place_of(block.children[0], file)):
            factor = _conditional(graph, block, file)
            if declared.pop(factor.scope[0].name, None) is None:
                raise InputError(f"'{factor.scope[0].name}' has a second probability block")
            graph.add_factor(factor)
    for name, place in declared.items():
        raise InputError(f"the variable '{name}' has no probability block", place)
    with located(Place(file)):
        require_acyclic(parent_graph(graph))
    return graph


def _unquoted(token: Token) -> str:
    return token.strip('"')


def _conditional(graph: FactorGraph, block: Tree[Token], file: str) -> Factor:
    tokens = [child for child in block.children if isinstance(child, Token)]
    scope = graph.scope([_unquoted(token) for token in tokens if token.type == "WORD"])
    child, *parents = scope
    for token in tokens:
        if token.type == "PROPERTY" and (function := re.match(r"property\s+function\s+(\w+)", token)):
            raise InputError(f"'{child.name}' is a noisy-{function[1]} node, and only full tables can be read")
    shape = tuple(variable.size for variable in scope)
    limits.require_within(math.prod(shape), limits.NUMERIC_TABLE_ENTRIES, f"the size of the table of '{child.name}'")
    digits: Entries = np.empty(shape, object)
    listed, default = np.zeros(shape[1:], bool), None
    for entry in (child for child in block.children if isinstance(child, Tree)):
        *states, numbers = (token for token in entry.children if isinstance(token, Token))
        labels = [quoted or bare for token in states for quoted, bare in _STATE.findall(token)]
        with located(place_of(entry, file)):
            if entry.data == "default":
                default = _numbers(numbers, child.size)
                continue
            if entry.data == "row" and len(labels) != len(parents):
                raise InputError(f"the row names {len(labels)} states, but '{child.name}' has {len(parents)} parents")
            where = tuple(map(Variable.position, parents, labels))
            if listed[where].any():
                raise InputError(f"these probabilities of '{child.name}' were given before")
            listed[where] = True
            target = digits[:, *where]
            target[...] = _numbers(numbers, target.size).reshape(target.shape)
    if not listed.all():
        if default is None:
            missing = ", ".join(p.states[k] for p, k in zip(parents, np.argwhere(~listed)[0], strict=True))
            raise InputError(f"'{child.name}' has no probabilities{missing and f' for ({missing})'}")
        digits[:, ~listed] = default[:, None]
    return Factor.of_digits(_factor_name(graph, child), scope, digits, is_conditional=True)


def _factor_name(graph: FactorGraph, child: Variable) -> str:
    name = f"p_{child.name}"
    while name in graph.variables or name in graph.factors:
        name += "_"
    return name


def _numbers(run: Token, count: int) -> Entries:
    texts = (_COMMENT.sub(" ", run) if "/" in run else run).replace(",", " ").split()
    if len(texts) != count:
        hint = "; a decimal needs a point, not a comma" if re.search(r"[0-9],[0-9]", run) and "." not in run else ""
        raise InputError(f"there are {len(texts)} numbers where {count} are needed{hint}")
    for text in texts:
        try:
            value = float(text)
        except ValueError:
            raise InputError(f"'{text}' is not a number") from None
        if not 1e-307 < value < math.inf:
            if value < 0:
                raise InputError(f"the probability {text} is negative")
            if _NONZERO.match(text) or len(text) > 30:
                raise InputError(f"the number {text} is outside the range of float64")
    return np.array([text if float(text) else "0" for text in texts], object)
