"""Closed forms in the parameters, as numpy expressions."""

import math
from collections.abc import Mapping
from functools import reduce

import sympy
from sympy.printing.numpy import NumPyPrinter

from fgsym.errors import InputError
from fgsym.forms.export import to_sympy
from fgsym.forms.form import Base, Form, Sum, power
from fgsym.forms.ordering import is_nonnegative
from fgsym.forms.polish import polished
from fgsym.forms.polynomials import is_exponential
from fgsym.forms.ring import Ring
from fgsym.model.factors import each
from fgsym.model.graph import Entries

_LONGEST_CHAIN = 200


def log_of_number(form: Form) -> float:
    """The logarithm of a form that has no symbols, however large or small it is."""
    return float(sympy.log(to_sympy(form).evalf(30))) if form else -math.inf


def as_floats(forms: Entries) -> tuple[Entries, bool] | None:
    """A table that has no symbols as floats, and whether they had to be its logarithms."""
    if not all(atom.is_number for form in forms.flat for atom in form.atoms()):
        return None
    values = each(forms, _as_float).astype(float)
    if ((values > 1e-300) & (values < 1e300) | ~forms.astype(bool)).all():
        return values, False
    return each(forms, log_of_number).astype(float), True


def _as_float(form: Form) -> float:
    if form.is_number and abs(form.coefficient) < 2**1000:
        return int(form.coefficient.p) / int(form.coefficient.q)
    return float(to_sympy(form).evalf(30))


def needs_logarithms(form: Form) -> bool:
    """Whether a form could underflow or overflow for parameters that float64 holds."""
    grows = any(isinstance(atom, sympy.exp | sympy.Pow | sympy.gamma) for atom in form.atoms())
    return (
        grows
        or sum(max(k, -k) for k in form.powers.values()) > 1
        or bool(form and not 1e-8 < _as_float(Form(abs(form.coefficient), {})) < 1e8)
    )


class FormulaPrinter(NumPyPrinter):
    """Prints forms, given the code for each parameter and for each entry of an abstract factor."""

    def __init__(self, ring: Ring, atoms: Mapping[Base, str]) -> None:
        super().__init__({"strict": True})
        self._ring, self._atoms = ring, atoms

    def linear(self, form: Form) -> str:
        return self._text(to_sympy(polished(form)))

    def logarithm(self, form: Form) -> str:
        """The form's logarithm, taken factor by factor so that no product or exponential leaves float64."""
        if not form:
            return "-np.inf"
        safe = {b: k for b, k in form.powers.items() if is_nonnegative(self._ring, power(b))}
        rest = form / Form(abs(form.coefficient), safe)
        exponent = sympy.Add(*(b.args[0] * sympy.Rational(k) for b, k in safe.items() if is_exponential(b)))
        terms = [self._text(exponent)] if exponent != 0 else []
        terms += [f"{'' if k == 1 else f'{k} * '}{self._log(b)}" for b, k in safe.items() if not is_exponential(b)]
        if rest.powers or rest.coefficient < 0:
            terms.append(f"log({self.linear(rest)})")
        if abs(form.coefficient) != 1:
            terms.append(repr(log_of_number(Form(abs(form.coefficient), {}))))
        return self._joined(terms).replace("+ -", "- ") or "0.0"

    def _log(self, base: Base) -> str:
        may_overflow = isinstance(base, Sum) and len(base.parts) < 20 and any(map(is_exponential, base.atoms))
        if may_overflow and all(is_nonnegative(self._ring, part) for part in base.parts):
            return reduce("np.logaddexp({}, {})".format, map(self.logarithm, base.parts))
        if isinstance(base, sympy.Pow) and base.base.is_positive:
            return f"({self._text(base.exp)}) * log({self._text(base.base)})"
        if isinstance(base, sympy.gamma) and base.args[0].is_positive:
            return f"special(math.lgamma, {self._text(base.args[0])})"
        return f"log({self.linear(power(base))})"

    def _text(self, expression: sympy.Expr) -> str:
        try:
            return self._print(expression).replace("numpy.", "np.")
        except NotImplementedError:
            raise InputError(f"numpy code cannot be generated for {expression}") from None

    @staticmethod
    def _joined(terms: list[str]) -> str:
        # Python's compiler recurses along a chain of operators.
        return f"sum([{', '.join(terms)}])" if len(terms) > _LONGEST_CHAIN else " + ".join(terms)

    def _print(self, expression: sympy.Expr, **options: object) -> str:
        if isinstance(expression, sympy.Basic) and expression in self._atoms:
            return self._atoms[expression]
        if isinstance(expression, sympy.core.function.AppliedUndef | sympy.Symbol | sympy.Indexed):
            raise InputError(f"{expression} has no value that numpy code could be given")
        if isinstance(expression, sympy.Add) and len(expression.args) > _LONGEST_CHAIN:
            return self._joined([self._print(term) for term in expression.args])
        if isinstance(expression, sympy.Max | sympy.Min | sympy.And | sympy.Or):
            names = {sympy.Max: "maximum", sympy.Min: "minimum", sympy.And: "logical_and", sympy.Or: "logical_or"}
            return reduce(f"np.{names[type(expression)]}({{}}, {{}})".format, map(self._print, expression.args))
        if isinstance(expression, sympy.gamma | sympy.erf):
            return f"special(math.{type(expression).__name__}, {self._print(expression.args[0])})"
        if isinstance(expression, sympy.factorial | sympy.binomial):
            return f"({self._print(expression.rewrite(sympy.gamma))})"
        if isinstance(expression, sympy.Integer) and abs(expression) > 2**53:
            return repr(float(expression)).replace("inf", "np.inf")
        return super()._print(expression, **options)
