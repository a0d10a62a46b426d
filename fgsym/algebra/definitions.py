"""Names for the parts of a result that would be too long in one piece."""

import math
from collections.abc import Collection, Container, Iterable
from dataclasses import replace

import sympy

from fgsym import limits
from fgsym.deadline import time_limit
from fgsym.errors import LimitError
from fgsym.forms.export import free_symbols, to_sympy
from fgsym.forms.form import ONE, Base, Compound, Form, Largest, Over, Sum, power, product
from fgsym.forms.ordering import is_nonnegative
from fgsym.forms.polynomials import TooLargeError
from fgsym.forms.ring import Ring

_SHORTEST_NAMED = 5
_DIGITS = 40


class Definitions:
    """The named parts of one derivation, each defined from earlier ones."""

    def __init__(self, ring: Ring, taken: Collection[str], arguments: Collection[sympy.Symbol], longest: float) -> None:
        """A name is none of those `taken`. It is a function of any of the `arguments` that its part depends on."""
        self._ring, self._arguments = ring, arguments
        self._longest = longest
        stems = ("m" * length for length in range(1, len(taken) + 2))
        self._stem = next(stem for stem in stems if all(name.rstrip("0123456789_") != stem for name in taken))
        self.forms: dict[Base, Form] = {}
        self._names: dict[Form, Base] = {}
        self._flattened: dict[Base, Form] = {}
        self._factors: dict[Base, Form] = {}

    def shortened(self, form: Form) -> Form:
        """The form, with names for its longest parts if it is too long."""
        if form.size <= _SHORTEST_NAMED:
            return form
        # What rests on names already will not be read in one piece, so it may as well be short.
        longest = _SHORTEST_NAMED if any(atom in self.forms for atom in form.atoms()) else self._longest
        if form.size <= longest:
            return form
        for base in sorted((b for b in form.powers if isinstance(b, Compound)), key=lambda b: -b.size):
            if base.size >= _SHORTEST_NAMED and form.size > longest // 2:
                exponent = form.powers[base]
                form = form / power(base, exponent) * power(self.name(power(base)), exponent)
        if form.size > self._longest:
            above = Form(ONE.coefficient, {base: k for base, k in form.powers.items() if k > 0})
            form = form / above * power(self.name(above)) if above.size >= _SHORTEST_NAMED else form
        return form

    def used_by(self, forms: Iterable[Form], known: Container[Base] = ()) -> dict[Base, Form]:
        """The definitions that some forms rest on, in order, less those that are known already."""
        used: set[Base] = set()
        pending = list(forms) if self.forms else []
        while pending:
            found = {atom for atom in pending.pop().atoms() if atom in self.forms and atom not in known} - used
            used |= found
            pending += (self.forms[name] for name in found)
        return {name: self.forms[name] for name in sorted(used, key=lambda name: int(name.name[len(self._stem) :]))}

    def logarithm(self, form: Form) -> float | None:
        """The logarithm of a form as a number, or None while it holds symbols."""
        used = self.used_by([form])
        if not all(atom.is_number or atom in used for part in (form, *used.values()) for atom in part.atoms()):
            return None
        values: dict[Base, sympy.Expr] = {}
        for name, definition in used.items():
            values[name] = to_sympy(definition).xreplace(values).evalf(_DIGITS)
        return float(sympy.log(to_sympy(form).xreplace(values).evalf(_DIGITS))) if form else -math.inf

    def expanded(self, form: Form) -> Form:
        """The form in one piece, cancelled and factored."""
        try:
            with time_limit(limits.EXPANSION_SECONDS, "writing an answer in one piece"):
                for name, definition in self.used_by([form]).items():
                    if name not in self._flattened:
                        self._flattened[name] = self._opened(definition)
                return self._factored(self._opened(form))
        except (TooLargeError, RecursionError):
            limit = f"{limits.EXPANDED_TERMS:,} terms"
            raise LimitError(f"in one piece the answer would pass the limit of {limit}; leave out --expand") from None

    def _factored(self, form: Form) -> Form:
        for base in form.powers.keys() - self._factors.keys():
            self._factors[base] = self._ring.factored(power(base), self._flattened)
        pieces = (self._factors[b] ** int(k) if k.denominator == 1 else power(b, k) for b, k in form.powers.items())
        return self._ring.divide(Form(form.coefficient, {}) * product(pieces), ONE)

    def _opened(self, form: Form) -> Form:
        """The form with the insides of its maxima and abstract sums expanded, since polynomials cannot reach them."""
        return Form(form.coefficient, {}) * product(power(self._opened_base(b), k) for b, k in form.powers.items())

    def _opened_base(self, base: Base) -> Base:
        if isinstance(base, Sum):
            return Sum(tuple(map(self._opened, base.parts)))
        if isinstance(base, Largest | Over):
            base = replace(base, parts=tuple(self._factored(self._opened(part)) for part in base.parts))
            if base.size > limits.EXPANDED_TERMS:
                raise TooLargeError
        return base

    def name(self, form: Form) -> Base:
        if form not in self._names:
            label = f"{self._stem}{len(self.forms) + 1}"
            arguments = (
                sorted((s for s in free_symbols(form) if s in self._arguments), key=str) if self._arguments else []
            )
            # The sign is part of the name, so that derivations of one model never disagree on what a name implies.
            facts = {"nonnegative": True} if is_nonnegative(self._ring, form) else {}
            name = sympy.Function(label, **facts)(*arguments) if arguments else sympy.Symbol(label, **facts)
            self._names[form], self.forms[name] = name, form
        return self._names[form]
