"""A normal form for sums over variables that have no domain, so that they can be compared by structure.

Every sum is moved to the front, products are multiplied out, and the bound variables are given fixed names.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, permutations, product

import sympy

from fgsym.check.deciding.values import NoProofError
from fgsym.forms.export import free_symbols, state_count
from fgsym.forms.form import ONE, Base, Compound, Form, Over, Sum, power, written_sum
from fgsym.forms.form import product as multiplied
from fgsym.model.graph import FactorGraph

# A product of atoms, and the variables that it is summed or maximised over, with True for a maximum.
Term = tuple[Form, Mapping[sympy.Dummy, bool]]
_MOST_TERMS = 5000
_MOST_RENAMINGS = 720


def renamed(form: Form, old: sympy.Symbol, new: sympy.Symbol) -> Form:
    """A form with one free variable in place of another."""

    def base_renamed(base: Base) -> Base:
        if isinstance(base, Compound):
            is_bound = isinstance(base, Over) and base.variable == old
            return base if is_bound else replace(base, parts=tuple(renamed(part, old, new) for part in base.parts))
        return base.xreplace({old: new})

    return Form(form.coefficient, {}) * multiplied(power(base_renamed(base), k) for base, k in form.powers.items())


def flattened(graph: FactorGraph, form: Form) -> Form:
    """An equal polynomial, in which each sum stands as one atom that depends only on its structure."""
    return written_sum(_canonical(graph, *term) for term in _terms(graph, form))


def _terms(graph: FactorGraph, form: Form) -> list[Term]:
    terms: list[Term] = [(Form(form.coefficient, {}), {})]
    for base, k in form.powers.items():
        if not (isinstance(base, Sum | Over) or _relation(graph, base)):
            terms = [(term * power(base, k), bound) for term, bound in terms]
            continue
        if k < 0:
            raise NoProofError
        for _ in range(int(k)):
            own = _of_base(graph, base)
            if len(terms) * len(own) > _MOST_TERMS:
                raise NoProofError
            terms = [(a * b, {**first, **second}) for (a, first), (b, second) in product(terms, own)]
    return terms


def _relation(graph: FactorGraph, base: Base) -> Form | None:
    return None if isinstance(base, Compound) else graph.ring.relations.get(base)


def _of_base(graph: FactorGraph, base: Base) -> list[Term]:
    if isinstance(base, Sum):
        return [term for part in base.parts for term in _terms(graph, part)]
    if not isinstance(base, Over):
        return _terms(graph, graph.ring.relations[base])
    fresh, inner = sympy.Dummy(base.variable.name), _terms(graph, base.parts[0])
    # A maximum passes over no sum, and a sum over no maximum.
    if (base.maximum and len(inner) > 1) or any(kind != base.maximum for _, bound in inner for kind in bound.values()):
        raise NoProofError
    return [(renamed(term, base.variable, fresh), {**bound, fresh: base.maximum}) for term, bound in inner]


def _canonical(graph: FactorGraph, term: Form, bound: Mapping[sympy.Dummy, bool]) -> Form:
    term, left = _without_conditionals(graph, term, dict(bound))
    used = free_symbols(term)
    for variable in left.keys() - used:
        term *= ONE if left.pop(variable) else power(state_count(variable))
    inside = {base: k for base, k in term.powers.items() if free_symbols(power(base)) & left.keys()}
    if not inside:
        return term
    if any(isinstance(base, Compound) for base in inside):
        raise NoProofError
    alike: dict[tuple[str, bool], list[sympy.Dummy]] = {}
    for variable, is_maximum in left.items():
        alike.setdefault((variable.name, is_maximum), []).append(variable)
    groups = [alike[key] for key in sorted(alike)]
    names = [sympy.Symbol(f"{key}{position}") for key in sorted(alike) for position in range(len(alike[key]))]
    spellings: list[str] = []
    for order in product(*map(permutations, groups)):
        if len(spellings) > _MOST_RENAMINGS:
            raise NoProofError
        to_fixed = dict(zip(chain(*order), names, strict=True))
        spellings.append(str(sorted((sympy.srepr(base.xreplace(to_fixed)), str(k)) for base, k in inside.items())))
    return term / Form(ONE.coefficient, inside) * power(sympy.Symbol(min(spellings)))


def _without_conditionals(
    graph: FactorGraph, term: Form, bound: dict[sympy.Dummy, bool]
) -> tuple[Form, dict[sympy.Dummy, bool]]:
    """The term less each conditional that sums to one over its child."""
    while True:
        uses = Counter(symbol for base in term.powers for symbol in free_symbols(power(base)))
        for base, k in term.powers.items():
            factor = graph.factors.get(getattr(base, "name", "")) if isinstance(base, sympy.Function) else None
            if factor and factor.sums_to_one and k == 1:
                child, *parents = base.args
                is_own = child in bound and child.name == factor.scope[0].name and not bound[child]
                if is_own and uses[child] == 1 and child not in parents:
                    term /= power(base)
                    del bound[child]
                    break
        else:
            return term, bound
