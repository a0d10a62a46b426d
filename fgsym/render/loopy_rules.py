"""The updates of loopy belief propagation as mathematics, for a general edge or for one of the model's."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from fgsym.model.graph import Factor
from fgsym.model.variables import Variable
from fgsym.plan.loopy import LoopyPlan
from fgsym.render import maths, names
from fgsym.render.argument.terms import Terms
from fgsym.render.document import Equation
from fgsym.render.maths import (
    EQUALS,
    MINUS,
    NEGATIVE,
    PLUS,
    TIGHT,
    TIMES,
    Fraction,
    Glyph,
    Maths,
    Operator,
    Script,
    applied,
    digits,
    fenced,
    function,
    joined,
    row,
)

GETS = Glyph("relation", r"\leftarrow", "←", 1.56)
BOX_PLUS = Glyph("operator", r"\boxplus", "⊞", 1.23)
_PRODUCT, _MIN = Glyph("function", r"\prod", "∏", 1.28), Glyph("function", r"\min", "min", 1.67)
_WITHOUT = Glyph("sign", r"\setminus", "∖", 0.5)
_NEIGHBOURS = Glyph("word", r"\mathrm{ne}", "ne", 1.0)
ONE, TWO, LN = digits("1"), digits("2"), function("ln")


@dataclass(frozen=True)
class Letters:
    """The letters of the general rules, none of which is a name of the model or the stem of one."""

    variable: Maths
    other_variable: Maths
    factor: Maths
    other_factor: Maths
    belief: Maths
    sign: Maths
    first: Maths
    second: Maths

    @classmethod
    def free_in(cls, terms: Terms) -> "Letters":
        notation = terms.notation
        letters = (notation.letters[role] for role in ("message", "total", "probability", "potential", "log-ratio"))
        taken = set(map(_stem, (*map(notation.name, notation.graph.names), *letters)))

        def free(options: str) -> Maths:
            letters = [names.letter(option) for option in options]
            spare = Glyph("letter", rf"\check{{{letters[0].tex}}}", f"{letters[0].text}\u030c", letters[0].width)
            taken.add((chosen := next((x for x in letters if x.tex not in taken), spare)).tex)
            return chosen

        return cls(*map(free, ["vuwxyz", "uwxyz", "fghk", "ghkl", "bqβ", "sσ", "αaξ", "βγbζ"]))


def _stem(name: Maths) -> str:
    while not isinstance(name, Glyph):
        name = name.typeset if isinstance(name, maths.Either) else getattr(name, "base", None) or maths.parts(name)[0]
    return name.tex


class Rules:
    """Under max-sum each message is a logarithm."""

    def __init__(self, plan: LoopyPlan, terms: Terms) -> None:
        self.plan, self.terms, self.notation = plan, terms, terms.notation
        self.letters = letters = Letters.free_in(terms)
        self.v, self.u, self.f, self.g = letters.variable, letters.other_variable, letters.factor, letters.other_factor
        self.checks = [factor for factor in plan.senders if factor in plan.parities]
        self.has_signs = any(map(self._is_signed, self.checks))
        self.sign = Script(letters.sign, self.f) if self.has_signs else None

    def message(self, sender: Maths, recipient: Maths, argument: Maths, is_new: bool = False) -> Maths:
        return applied(self._edge("message", sender, recipient, is_new), [argument])

    def ratio(self, sender: Maths, recipient: Maths, is_new: bool = False) -> Maths:
        return self._edge("log-ratio", sender, recipient, is_new)

    def local(self, variable: Maths, argument: Maths) -> Maths:
        return applied(Script(self.notation.letters["potential"], variable), [argument])

    def local_ratio(self, variable: Maths) -> Maths:
        return Script(self.notation.letters["log-ratio"], variable, digits("0"))

    def belief(self, in_ratios: bool = False) -> Maths:
        if in_ratios:
            return Script(self.notation.letters["log-ratio"], self.v)
        return applied(Script(self.letters.belief, self.v), [self.v])

    def neighbours(self, node: Maths) -> Maths:
        return applied(_NEIGHBOURS, [node])

    def to_factor(self) -> Equation:
        right = self._gathered(self._over(self.g, self.v, self.f), self.g)
        return Equation(self.message(self.v, self.f, self.v), [(GETS, right)], "to-factor")

    def to_variable(self) -> Equation:
        right = self._eliminated(self.v, self._over(self.u, self.f, self.v))
        return Equation(self.message(self.f, self.v, self.v, is_new=True), [(GETS, right)], "to-variable")

    def to_belief(self) -> Equation:
        relation = EQUALS if self.terms.in_logs else maths.PROPORTIONAL
        return Equation(self.belief(), [(relation, self._gathered(self._over(self.f, self.v), self.f))], "belief")

    def damped(self, in_ratios: bool) -> Equation:
        old, new = (
            self.ratio(self.f, self.v, is_new) if in_ratios else self.message(self.f, self.v, self.v, is_new)
            for is_new in (False, True)
        )
        share = Decimal(repr(float(self.plan.loopy.damping)))
        weighted = [(digits(f"{weight:f}"), x) for weight, x in ((share, old), (1 - share, new))]
        if in_ratios or self.terms.in_logs:
            right = joined(PLUS, (row(weight, TIMES, x) for weight, x in weighted))
        else:
            right = joined(TIMES, (_raised(x, weight) for weight, x in weighted))
        return Equation(old, [(GETS, right)], "ratio-damping" if in_ratios else "damping")

    def bethe(self) -> list[Equation]:
        total, (v, f) = self.notation.letters["total"], (self.v, self.f)
        own = Script(total, f), Script(total, v), Script(total, row(f, TIGHT, v))
        sums = [
            row(Operator(maths.SUM, over), LN, part) for over, part in zip((f, v, self._over(v, f)), own, strict=True)
        ]
        estimate = row(sums[0], PLUS, sums[1], MINUS, Operator(maths.SUM, f), sums[2])
        both = row(Operator(maths.SUM, v), self.message(v, f, v), TIMES, self.message(f, v, v))
        parts = (
            self._eliminated(None, self._over(self.u, f)),
            row(Operator(maths.SUM, v), self._gathered(self._over(f, v), f)),
            both,
        )
        return [
            Equation(row(LN, total), [(maths.ABOUT, estimate)], "bethe"),
            *(Equation(left, [(EQUALS, right)]) for left, right in zip(own, parts, strict=True)),
        ]

    def definition_of_ratios(self) -> list[Equation]:
        def ratio_of(are_logs: bool, first: Maths, second: Maths) -> Maths:
            return row(first, MINUS, second) if are_logs else row(LN, Fraction(first, second))

        states = digits("0"), ONE
        message = ratio_of(self.terms.in_logs, *(self.message(self.f, self.v, k) for k in states))
        local = ratio_of(False, *(self.local(self.v, k) for k in states))
        return [
            Equation(self.ratio(self.f, self.v), [(EQUALS, message)]),
            Equation(self.local_ratio(self.v), [(EQUALS, local)]),
        ]

    def ratios_at_a_variable(self) -> list[Equation]:
        def total(over: Maths, factor: Maths) -> Maths:
            return row(self.local_ratio(self.v), PLUS, Operator(maths.SUM, over), self.ratio(factor, self.v))

        others, every = self._over(self.g, self.v, self.f), self._over(self.f, self.v)
        return [
            Equation(self.ratio(self.v, self.f), [(GETS, total(others, self.g))], "ratio-to-factor"),
            Equation(self.belief(in_ratios=True), [(EQUALS, total(every, self.f))], "ratio-belief"),
        ]

    def check_as_signs(self) -> Equation:
        signs = row(Operator(_PRODUCT, self._over(self.u, self.f)), _minus_one_to(self.u))
        right = row(Fraction(ONE, TWO, small=True), _big(row(ONE, PLUS, self._signed(signs)), "["))
        return Equation(self.f, [(EQUALS, right)])

    def mean_sign(self) -> Equation:
        message, over = self.message(self.u, self.f, self.u), Script(maths.SUM, self.u)
        mean = Fraction(row(over, _minus_one_to(self.u), TIMES, message), row(over, message))
        return Equation(mean, [(EQUALS, _tanh(self.ratio(self.u, self.f)))])

    def check_summed(self) -> Equation:
        right = row(ONE, PLUS, self._signed(row(_minus_one_to(self.v), self._product_of_tanh())))
        return Equation(self.message(self.f, self.v, self.v, is_new=True), [(maths.PROPORTIONAL, right)])

    def check_rule(self) -> Equation:
        others, incoming = self._over(self.u, self.f, self.v), self.ratio(self.u, self.f)
        right = _twice_artanh(self._product_of_tanh())
        if self.terms.in_logs:
            signs = _big(row(Operator(_PRODUCT, others), _sign(incoming)))
            right = row(signs, TIMES, Operator(_MIN, others), fenced(incoming, "|"))
        return Equation(self.ratio(self.f, self.v, is_new=True), [(GETS, self._signed(right))], "check")

    def pair_rule(self) -> Equation:
        pair = a, b = self.letters.first, self.letters.second

        def correction(operator: Glyph) -> Maths:
            exponent = row(NEGATIVE, fenced(row(a, operator, b), "|"))
            return row(LN, fenced(row(ONE, PLUS, Script(Glyph("word", r"\mathrm{e}", "e", 0.45), above=exponent))))

        least = applied(function("min"), (fenced(x, "|") for x in pair))
        right = row(
            applied(function("sgn"), [row(a, TIGHT, b)]), least, PLUS, correction(PLUS), MINUS, correction(MINUS)
        )
        return Equation(row(a, BOX_PLUS, b), [(EQUALS, right)], "pair")

    def on_edge(self, factor: Factor, variable: Variable) -> list[Equation]:
        """Both updates along one edge of the model, in log-ratios if the factor is a check."""
        f, v = self.notation.name(factor.name), self.notation.variable(variable)
        senders = [self.notation.name(g.name) for g in self.plan.neighbours[variable] if g is not factor]
        others = [other for other in self.plan.scopes[factor] if other is not variable]
        shown = list(map(self.notation.variable, others))
        if factor not in self.plan.parities:
            incoming = self.terms.times(
                [self.terms.logged(self.local(v, v)), *(self.message(g, v, v) for g in senders)]
            )
            own = self.terms.logged(self.terms.factor(factor, self.plan.scopes[factor]))
            outgoing = self.terms.over(others, self.terms.times([own, *(self.message(u, f, u) for u in shown)]))
            lefts = self.message(v, f, v), self.message(f, v, v, is_new=True)
        else:
            incoming = joined(PLUS, [self.local_ratio(v), *(self.ratio(g, v) for g in senders)])
            outgoing = self._check_among([self.ratio(u, f) for u in shown])
            if self._is_signed(factor):
                is_known = all(self.plan.observed.get(bit, 0) is not None for bit in factor.scope)
                outgoing = row(NEGATIVE if is_known else row(Script(self.letters.sign, f), TIMES), _closed(outgoing))
            lefts = self.ratio(v, f), self.ratio(f, v, is_new=True)
        return [Equation(left, [(GETS, right)]) for left, right in zip(lefts, (incoming, outgoing), strict=True)]

    def _check_among(self, ratios: Sequence[Maths]) -> Maths:
        if not (self.terms.in_logs and ratios[1:]):
            return joined(BOX_PLUS, ratios)
        least = applied(function("min"), (fenced(ratio, "|") for ratio in ratios))
        return row(applied(function("sgn"), [joined(TIMES, ratios)]), TIMES, least)

    def _is_signed(self, check: Factor) -> bool:
        is_open = any(self.plan.observed.get(variable, 0) is None for variable in check.scope)
        return is_open or bool(self.plan.parity_at_evidence(check))

    def _signed(self, item: Maths) -> Maths:
        if not self.sign:
            return item
        first, *rest = maths.parts(item)
        return row(first, self.sign, *rest) if first == TWO else row(self.sign, TIMES, item)

    def _edge(self, role: str, sender: Maths, recipient: Maths, is_new: bool) -> Maths:
        """Under damping, a message that is not yet mixed with the old one has a hat."""
        letter = self.notation.letters[role]
        if is_new and self.plan.loopy.damping:
            letter = Glyph("letter", rf"\hat{{{letter.tex}}}", f"{letter.text}\u0302", letter.width)
        return Script(letter, row(sender, maths.TO, recipient))

    def _over(self, member: Maths, node: Maths, but: Maths | None = None) -> Maths:
        return row(member, maths.IN, self.neighbours(node), but and row(_WITHOUT, but))

    def _times_all(self, first: Maths, over: Maths, each: Maths) -> Maths:
        if self.terms.in_logs:
            return row(LN, first, PLUS, Operator(maths.SUM, over), each)
        return row(first, Operator(_PRODUCT, over), each)

    def _gathered(self, over: Maths, factor: Maths) -> Maths:
        return self._times_all(self.local(self.v, self.v), over, self.message(factor, self.v, self.v))

    def _eliminated(self, kept: Maths | None, over: Maths) -> Maths:
        arguments = self.neighbours(self.f)
        body = self._times_all(applied(self.f, [arguments]), over, self.message(self.u, self.f, self.u))
        below = row(arguments, kept and row(_WITHOUT, kept))
        if kept and self.notation.style.sums == "summary":
            below = row(maths.EXCEPT, kept)
        if self.terms.in_logs:
            return row(Operator(maths.MAX, below), _big(body, "["))
        return row(Operator(maths.SUM, below), body)

    def _product_of_tanh(self) -> Maths:
        return row(Operator(_PRODUCT, self._over(self.u, self.f, self.v)), _tanh(self.ratio(self.u, self.f)))


def _big(body: Maths, bracket: str = "(") -> Maths:
    """Brackets for something that holds a large operator."""
    opening, *_, closing = maths.parts(fenced(Fraction(ONE, ONE), bracket))
    return row(opening, body, closing)


def _closed(item: Maths) -> Maths:
    return fenced(item) if BOX_PLUS in maths.parts(item) else item


def _raised(item: Maths, exponent: Maths) -> Maths:
    *body, last = maths.parts(item)
    return row(*body, Script(last, above=exponent))


def _minus_one_to(exponent: Maths) -> Maths:
    return _raised(fenced(row(NEGATIVE, ONE)), exponent)


def _tanh(ratio: Maths) -> Maths:
    return row(function("tanh"), Fraction(ratio, TWO))


def _twice_artanh(item: Maths) -> Maths:
    return row(TWO, function("artanh"), fenced(item))


def _sign(item: Maths) -> Maths:
    return row(function("sgn"), item)
