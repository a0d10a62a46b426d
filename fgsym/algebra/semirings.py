"""Eliminating one variable from a table, by a sum or by a maximum. Each kind of variable has one rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from fgsym.algebra.tables import Table
from fgsym.forms.export import free_symbols, state_count
from fgsym.forms.form import ONE, Form, Over, power
from fgsym.forms.ordering import is_nonnegative, maximum
from fgsym.forms.ring import Ring
from fgsym.model.factors import symbol
from fgsym.model.variables import Variable


@dataclass(frozen=True)
class Semiring:
    """Sum-product, or max-product, whose logarithm is max-sum."""

    ring: Ring
    maximise: bool

    @property
    def combine(self) -> Callable[[Sequence[Form]], Form]:
        return partial(maximum, self.ring) if self.maximise else self.ring.total

    def eliminate(self, table: Table, variable: Variable) -> Table:
        if variable.is_finite:
            return table.reduced(variable, self.combine)
        others = tuple(other for other in table.variables if other is not variable)
        return Table(others, table.map(partial(self._over_abstract, variable)).entries)

    def _over_abstract(self, variable: Variable, form: Form) -> Form:
        """A sum that stays written as one, with whatever does not depend on its variable in front."""
        bound = symbol(variable)
        inside = Form(ONE.coefficient, {b: k for b, k in form.powers.items() if bound in free_symbols(power(b))})
        if inside == ONE:
            return form if self.maximise else form * power(state_count(bound))
        if self.maximise and not is_nonnegative(self.ring, form / inside):
            inside = form
        return form / inside * power(Over((inside,), bound, self.maximise))
