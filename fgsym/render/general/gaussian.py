"""The filter and the smoother of a chain whose state stays Gaussian."""

from collections.abc import Iterator
from functools import partial

import sympy

from fgsym.derive.gaussian_chain import GaussianChain, Update
from fgsym.families.normal import Normal
from fgsym.model.blueprint import Range
from fgsym.model.naming import split_member
from fgsym.render import maths
from fgsym.render.analysis import sign_of
from fgsym.render.document import Algorithm, Block, Display, Equation, Heading, Inline, Reference, listed, say
from fgsym.render.general.chains import ChainTerms, Lines
from fgsym.render.general.opening import PRODUCT, side_by_side
from fgsym.render.latex import to_latex, width
from fgsym.render.maths import EQUALS, Glyph, Maths, Script, row
from fgsym.render.notation import conditional
from fgsym.render.plain import to_plain

_BAR = Glyph("sign", "|", "|", 0.28)


class Filtering:
    """A moment is written with the time of the state, a bar, and the last time whose evidence it has."""

    def __init__(self, terms: ChainTerms, recursion: GaussianChain) -> None:
        self._terms, self._recursion, self._chain = terms, recursion, recursion.chain
        self._formulas, chain = terms.general.values.formulas, recursion.chain
        self._smoothing = recursion.smoothing
        for kind in ("predicted", "filtered", "smoothed"):
            for time in (chain.head.time, chain.end):
                recursion.moments(kind, time)
        for name, (kind, part, time) in recursion.symbols.items():
            terms.notation.introduce(name, self._symbol(kind, part, time))

    def _symbol(self, kind: str, part: str, time: sympy.Expr) -> Maths:
        terms, index = self._terms, self._terms.general.index
        if part == "gain":
            return Script(terms.letters["smoother_gain" if kind == "smoothed" else "gain"], index(time))
        known = {"predicted": time - 1, "filtered": time, "smoothed": self._chain.end}[kind]
        state = terms.notation.name(split_member(self._recursion.state.name)[0])
        mean = Glyph("letter", rf"\hat{{{to_latex(state)}}}", f"{to_plain(state)}\u0302", width(state))
        return Script(mean if part == "mean" else terms.letters["variance"], row(index(time), _BAR, index(known)))

    def _display(self, update: Update, key: str) -> Display:
        write, link = self._formulas.expression, self._terms.general.values.link
        pairs = enumerate(update.values)
        return Display(
            [Equation(write(name), [link(partial(write, value))], f"{key}-{k}") for k, (name, value) in pairs]
        )

    @staticmethod
    def _cited(update: Update, key: str) -> list[Inline]:
        return [Reference(f"{key}-0"), "–", Reference(f"{key}-{len(update.values) - 1}")]

    def _density(self, kind: str) -> Maths:
        moments = map(self._formulas.expression, self._recursion.moments(kind, self._chain.time))
        return conditional(sign_of(Normal), [self._terms.notation.variable(self._recursion.state)], list(moments))

    def blocks(self) -> Iterator[Block]:
        terms, recursion, chain = self._terms, self._recursion, self._chain
        first = chain.head.time + (not recursion.updates_first)
        corrected = terms.general.span(chain.time, first, chain.end)
        yield Heading(["Filter"])
        if recursion.now.is_stacked:
            parts = maths.column(map(terms.notation.variable, recursion.now.parts))
            yield say("The later factors depend on the earlier ones only through the state")
            yield Display([Equation(terms.notation.variable(recursion.state), [(EQUALS, parts)], "state")])
        yield say(
            "The product of the factors up to step ",
            terms.general.index(chain.time),
            ", integrated over all but the state, is a multiple of ",
            self._density("filtered"),
            ". It starts from",
        )
        yield self._display(recursion.start, "start")
        yield say(
            "For ",
            terms.steps,
            ", integrating over ",
            terms.notation.variable(recursion.earlier),
            " gives ",
            self._density(recursion.between),
            ", with",
        )
        yield self._display(recursion.prediction, "prediction")
        if recursion.correction:
            yield say(
                "For ",
                corrected,
                ", multiplying by ",
                *listed(map(terms.general.factor, recursion.emissions)),
                " gives",
            )
            yield self._display(recursion.correction, "correction")
        yield say(
            "This uses ",
            *listed(recursion.identities or ["the integral of a Gaussian"]),
            ". The factors that the steps leave over make up",
        )
        yield Display([Equation(terms.letters["total"], [(EQUALS, self._total(first))], "total")])
        yield Heading(["Smoother"])
        yield say(
            "Given ",
            terms.notation.variable(recursion.state),
            ", the mean of ",
            terms.notation.variable(recursion.earlier),
            " is linear in it, and no later factor adds anything. So for ",
            terms.steps_back,
            ",",
        )
        yield self._display(self._smoothing, "smoothing")
        yield Heading(["Result"])
        yield from self._results()
        if terms.notation.style.algorithm:
            yield Algorithm(["Filter and smoother."], self._lines())

    def _total(self, first: sympy.Expr) -> Maths:
        recursion, chain, write = self._recursion, self._chain, self._formulas.expression
        parts = [write(recursion.start.total)] * (recursion.start.total != 1)
        for update, low in ((recursion.prediction, chain.head.time + 1), (recursion.correction, first)):
            if update and update.total != 1:
                parts.append(
                    self._terms.general.over(PRODUCT, [Range(chain.time, low, chain.end)], write(update.total))
                )
        return side_by_side(parts)

    def _results(self) -> Iterator[Block]:
        terms, recursion, chain = self._terms, self._recursion, self._chain
        state, write = recursion.state, self._formulas.expression
        mean, variance = recursion.moments("smoothed", chain.time)
        if terms.in_logs:
            yield say("The hidden variables are jointly Gaussian, so the product is largest at their means:")
            yield Display([Equation(terms.best(state), [(EQUALS, write(mean))], "marginal")])
            return
        equations = [Equation(terms.probability([state]), [(EQUALS, self._density("smoothed"))], "marginal")]
        if chain.observed and chain.is_causal:
            equations.append(
                Equation(terms.probability([state], chain.time), [(EQUALS, self._density("filtered"))], "filtered")
            )
        pair = maths.joined(maths.COMMA, map(terms.notation.variable, (recursion.earlier, state)))
        given = row(maths.GIVEN, maths.joined(maths.COMMA, terms.evidence())) if chain.observed else None
        covariance = row(maths.function("Cov"), maths.fenced(row(pair, given), "["))
        equations.append(
            Equation(
                covariance,
                [(EQUALS, row(write(self._smoothing.values[0][0]), maths.TIMES, write(variance)))],
                "pairwise",
            )
        )
        yield say("With the mean and the variance after the bar,")
        yield Display(equations)

    def _lines(self) -> Lines:
        terms, recursion = self._terms, self._recursion
        correct = ["Update by ", *self._cited(recursion.correction, "correction"), "."] if recursion.correction else []
        return [
            (0, ["Start by ", *self._cited(recursion.start, "start"), "."]),
            *[(0, correct)] * recursion.updates_first,
            (0, ["For ", terms.steps, ":"]),
            (1, ["Step forward by ", *self._cited(recursion.prediction, "prediction"), "."]),
            *[(1, correct)] * bool(correct),
            (0, ["For ", terms.steps_back, ":"]),
            (1, ["Smooth by ", *self._cited(self._smoothing, "smoothing"), "."]),
            (0, ["Return ", Reference("marginal"), "."]),
        ]
