"""BIF files, as bnlearn, aGrUM and JavaBayes write them."""

import math
import re
import sys
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from itertools import product
from typing import Any, NoReturn

import numpy as np
from lark import Lark, Token, Tree

from fgsym import limits
from fgsym.errors import InputError, Place, located, unknown
from fgsym.formats.syntax import parse, place_of
from fgsym.model.graph import Factor, FactorGraph
from fgsym.model.networks import parent_graph, require_acyclic
from fgsym.model.variables import Variable

# A run of rows is one token, which keeps large tables quick to read.
_GRAMMAR = r"""
start: (network | variable | probability)*
network: "network" WORD* "{" PROPERTY* "}"
variable: "variable" WORD "{" PROPERTY* "type" "discrete" "[" COUNT "]" "{" LABEL* "}" ";" PROPERTY* "}"
probability: "probability" "(" WORD+ ")" "{" (PROPERTY | ROWS)* "}"

PROPERTY: /property\b("[^"]*"|[^;"\n]|\n(?!\s*(property\b|})))*;?/
ROWS: /((\(("[^"\n]*"|[^()"])*+\)|table\b|default\b)[^;(){}]*+;\s*+)++/
COUNT: /[0-9]{1,9}/
WORD: /"[^"\n]*"|[^\s,|(){}"]+/
LABEL: /"[^"\n]*"|[^\s,|{}"]+/
%ignore /[\s,|]+/
"""
_TERMINALS = {
    "WORD": "a name",
    "LABEL": "a state",
    "ROWS": "a row with its ';'",
    "COUNT": "a count",
    "PROPERTY": "'property'",
}
# Slashes inside a label, as in a//b, start no comment.
_STRING_OR_COMMENT = re.compile(r'"[^"\n]*"|(?P<comment>/(?<![^\s,;|(){}"0-9]/)(/[^\n]*|\*.*?(\*/|\Z)))', re.DOTALL)
_ROW = re.compile(r'(?:\((?P<states>(?:"[^"\n]*"|[^()"])*)\)|(?P<keyword>table|default))(?P<numbers>[^;]*);')
_STATE = re.compile(r'"([^"]*)"|([^\s,|()]+)')
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
# Numbers that are plainly within float64, which need no check of their own.
_ORDINARY = re.compile(r"(?:[\s,]*+[0-9]{1,9}(?:\.[0-9]{0,99})?(?:[eE][-+]?0?[0-9]{1,2})?(?![^\s,]))*+[\s,]*+")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read(text: str, file: str, settings: Mapping[str, str]) -> FactorGraph:
    for name in settings:
        raise unknown("parameter", name, ())
    graph, declared = FactorGraph(uses_decimals=True), {}
    text = _STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found["comment"] else found[0], text)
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
    rows: dict[object, list[str]] = {}
    for token in (token for token in tokens if token.type == "ROWS"):
        for row in _ROW.finditer(token):
            try:
                _add_row(rows, row, child, parents)
            except InputError as error:
                raise InputError(error.cause, _place_within(token, row.start(), file)) from None
    if "table" in rows:
        digits = np.array(rows["table"], object).reshape(shape)
    else:
        listed = [
            rows.get(index) or rows.get("default") or _no_row(scope, index) for index in product(*map(range, shape[1:]))
        ]
        digits = np.array(listed, object).T.reshape(shape)
    return Factor.of_digits(_factor_name(graph, child), scope, digits, is_conditional=True)


def _add_row(rows: dict[object, list[str]], row: re.Match[str], child: Variable, parents: list[Variable]) -> None:
    """Add one row under the positions of its parents' states, or a whole table or the default under that word."""
    key: object = row["keyword"]
    if key is None:
        labels = [quoted or bare for quoted, bare in _STATE.findall(row["states"])]
        if len(labels) != len(parents):
            raise InputError(f"the row names {len(labels)} states, but '{child.name}' has {len(parents)} parents")
        key = tuple(map(Variable.position, parents, labels))
    if key in rows or "table" in rows or (key == "table" and rows):
        raise InputError(f"these probabilities of '{child.name}' were given before")
    rows[key] = _numbers(row["numbers"], child.size * (math.prod(p.size for p in parents) if key == "table" else 1))


def _no_row(scope: tuple[Variable, ...], index: tuple[int, ...]) -> NoReturn:
    missing = ", ".join(parent.states[position] for parent, position in zip(scope[1:], index, strict=True))
    raise InputError(f"'{scope[0].name}' has no probabilities{missing and f' for ({missing})'}")


def _place_within(token: Token, offset: int, file: str) -> Place:
    *earlier, own = token[:offset].split("\n")
    return Place(file, (token.line or 1) + len(earlier), len(own) + (1 if earlier else token.column or 1))


def _factor_name(graph: FactorGraph, child: Variable) -> str:
    name = f"p_{child.name}"
    while name in graph.variables or name in graph.factors:
        name += "_"
    return name


def _numbers(run: str, count: int) -> list[str]:
    texts = run.replace(",", " ").split()
    if len(texts) != count:
        hint = "; a decimal needs a point, not a comma" if re.search(r"[0-9],[0-9]", run) and "." not in run else ""
        raise InputError(f"there are {len(texts)} numbers where {count} are needed{hint}")
    for text in () if _ORDINARY.fullmatch(run) else texts:
        if len(text) > 400 or not _NUMBER.fullmatch(text):
            raise InputError(f"'{text[:40]}' is not a number")
        if Decimal(text) < 0:
            raise InputError(f"the probability {text} is negative")
        if Decimal(text) and not sys.float_info.min < float(text) < math.inf:
            raise InputError(f"the number {text} is outside the range of float64")
    return texts
