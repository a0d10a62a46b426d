"""Eliminating one variable from a table, by a sum or by a maximum. Each kind of variable has one rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from fgsym.algebra.tables import Table
from fgsym.forms.export import free_symbols, state_count
from fgsym.forms.form import ONE, ZERO, Form, Over, power
from fgsym.forms.matrices import Value
from fgsym.forms.ordering import is_nonnegative, maximum
from fgsym.forms.ring import Ring
from fgsym.integrals.elimination import integral, peaks
from fgsym.integrals.work import Work
from fgsym.model.factors import symbol
from fgsym.model.variables import Variable


@dataclass(frozen=True)
class Semiring:
    """Sum-product, or max-product, whose logarithm is max-sum."""

    work: Work
    _found: dict[object, list[tuple[Form, Value]]] = field(default_factory=dict)

    @property
    def ring(self) -> Ring:
        return self.work.ring

    @property
    def maximise(self) -> bool:
        return self.work.maximise

    @property
    def combine(self) -> Callable[[Sequence[Form]], Form]:
        if self.maximise:
            return partial(maximum, self.ring)
        return self.work.total if self.work.hidden else self.ring.total

    def eliminate(self, table: Table, variable: Variable) -> Table:
        if variable.is_finite:
            return table.reduced(variable, self.combine)
        others = tuple(other for other in table.variables if other is not variable)
        return Table(
            others, table.map(partial(self._over_infinite if variable.space else self._over_abstract, variable)).entries
        )

    def peaks(self, table: Table, variable: Variable) -> Table:
        """For each entry, its local maxima over a variable with an infinite domain."""
        return table.map(partial(self._peaks, variable))

    def _peaks(self, variable: Variable, form: Form) -> list[tuple[Form, Value]]:
        assert variable.space
        if (form, variable.space) not in self._found:
            self._found[form, variable.space] = [peak for peak in peaks(self.work, form, variable.space) if peak[0]]
        return self._found[form, variable.space]

    def _over_infinite(self, variable: Variable, form: Form) -> Form:
        assert variable.space
        if not self.maximise:
            return form and integral(self.work, form, variable.space)
        return maximum(self.ring, [height for height, _ in self._peaks(variable, form)] or [ZERO])

    def _over_abstract(self, variable: Variable, form: Form) -> Form:
        """A sum that stays written as one, with whatever does not depend on its variable in front."""
        bound = symbol(variable)
        inside = Form(ONE.coefficient, {b: k for b, k in form.powers.items() if bound in free_symbols(power(b))})
        if inside == ONE:
            return form if self.maximise else form * power(state_count(bound))
        if self.maximise and not is_nonnegative(self.ring, form / inside):
            inside = form
        return form / inside * power(Over((inside,), bound, self.maximise))
