"""Recognising a parity check by its formula, so that it needs no table."""

import sympy

from fgsym.model.factors import symbol
from fgsym.model.graph import FactorGraph, ParityCheck
from fgsym.model.variables import Variable


def add_check(graph: FactorGraph, name: str, scope: tuple[Variable, ...], formula: sympy.Expr | None) -> bool:
    """Add a factor that is no conditional, with no table, if its formula is a parity check. Tells whether it was."""
    parity = _parity_by_form(scope, formula) if isinstance(formula, sympy.Expr) else None
    if parity is not None:
        graph.add_factor(ParityCheck(name, scope, None, formula=formula, parity=parity))
    return parity is not None


def _parity_by_form(scope: tuple[Variable, ...], formula: sympy.Expr) -> int | None:
    """A formula whose variables all stand in one part that knows only their parity has just two values."""
    if len(scope) < 2 or not all(variable.size == 2 and variable.values for variable in scope):
        return None
    values = {symbol(variable): [sympy.Rational(value) for value in variable.values or ()] for variable in scope}
    if formula.free_symbols != values.keys():
        return None
    part = next((part for part in sympy.preorder_traversal(formula) if _knows_only_parity(part, values)), None)
    if part is None:
        return None
    even = {bit: states[0] for bit, states in values.items()}
    odd = even | {symbol(scope[0]): values[symbol(scope[0])][1]}
    outcomes = [formula.xreplace({part: part.xreplace(states)}) for states in (even, odd)]
    return outcomes.index(1) if outcomes in ([0, 1], [1, 0]) else None


def _knows_only_parity(part: sympy.Basic, values: dict[sympy.Symbol, list[sympy.Rational]]) -> bool:
    """Whether it is a product of signs, or a sum of bits modulo 2 or as a power of -1."""
    if isinstance(part, sympy.Mul):
        signs = part.as_coeff_mul()[1]
        return set(signs) == values.keys() and all(first == -second for first, second in values.values())
    if isinstance(part, sympy.Mod) and part.args[1] == 2:
        weights = dict(part.args[0].as_coefficients_dict())
    elif isinstance(part, sympy.Pow) and part.base == -1:
        weights = dict(part.exp.as_coefficients_dict())
    else:
        return False
    if weights.keys() - {sympy.S.One} != values.keys():
        return False
    return all(weights[bit] * (second - first) % 2 == 1 for bit, (first, second) in values.items())
