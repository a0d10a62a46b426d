"""The argument for loopy belief propagation: the updates, their form at parity checks, and the estimates."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

import sympy

from fgsym.codegen.evaluate import Real
from fgsym.derive.loopy import TOLERANCE, Estimate
from fgsym.forms.export import joint_exponent
from fgsym.forms.form import Form
from fgsym.forms.polynomials import is_exponential
from fgsym.model.graph import Factor, FactorGraph
from fgsym.model.variables import Variable
from fgsym.plan.loopy import LoopyPlan
from fgsym.plan.plan import Plan
from fgsym.render import maths
from fgsym.render.argument.model import model
from fgsym.render.argument.pictures import Pictures
from fgsym.render.argument.terms import Terms
from fgsym.render.argument.values import Values
from fgsym.render.document import Algorithm, Block, Display, Equation, Heading, Inline, Reference, listed, say
from fgsym.render.layout import Page
from fgsym.render.loopy_answers import rounds_in_words
from fgsym.render.loopy_rules import GETS, LN, ONE, Rules
from fgsym.render.maths import ABOUT, EQUALS, Maths, digits, row
from fgsym.render.notation import Notation

_MOST_NAMED = 8
_MOST_LOCAL = 4
_MOST_TO_SIMPLIFY = 40
_MOST_DRAWN = 60
_MOST_EDGES = 200
_MOST_RESULTS = 100


def argument(
    plan: LoopyPlan, estimate: Estimate | None, notation: Notation, page: Page, figure_width: float | None
) -> list[Block]:
    """The whole document. With no estimate it holds the updates alone."""
    terms = Terms(_structure(plan), notation)
    sections = _Sections(Rules(plan, terms), Values(terms, page))
    subject = "The approximate most probable state" if terms.in_logs else "Approximate marginals"
    blocks: list[Block] = [Heading([f"{subject} by loopy belief propagation"], is_title=True)]
    if notation.style.depth != "result" or not estimate:
        blocks += [*sections.model(figure_width), *sections.updates(), *sections.checks(), *sections.examples()]
        blocks += [*sections.algorithm(), Heading(["Result"])]
    return [*blocks, *(sections.results(estimate) if estimate else sections.no_results())]


def _structure(plan: LoopyPlan) -> Plan:
    """What the model's section needs of a plan. Checks are described in words, so they pass for abstract factors."""
    graph = FactorGraph(**{name: vars(plan.graph)[name] for name in FactorGraph.__dataclass_fields__}).snapshot()
    graph.ring = plan.graph.ring
    for check in plan.parities:
        graph.factors[check.name] = Factor(
            check.name, check.scope, None, check.is_conditional, check.sums_to_one, is_abstract=True
        )
    if len(graph.variables) + len(graph.factors) <= _MOST_DRAWN:
        return Plan(graph, replace(plan.question, loopy=None, most_cost=None), math.inf)
    return cast(
        Plan, SimpleNamespace(graph=graph, question=plan.question, observed=plan.observed, values={}, messages={})
    )


class _Sections:
    def __init__(self, rules: Rules, values: Values) -> None:
        self._rules, self._values = rules, values
        self._plan, self._terms, self._notation = rules.plan, rules.terms, rules.notation
        self._loopy = rules.plan.loopy
        # Whether everything can be said in log-ratios.
        self._is_decoder = 0 < len(rules.checks) == len(self._plan.senders) and all(
            variable.size == 2 for variable in self._plan.hidden
        )

    def model(self, figure_width: float | None) -> Iterator[Block]:
        yield from model(self._terms, self._values)
        for parity, word in enumerate(["even", "odd"]):
            if checks := [check for check, own in self._plan.parities.items() if own == parity]:
                is_counted = all(variable.states == ("0", "1") for check in checks for variable in check.scope)
                state = "equal 1" if is_counted else "are in their second state"
                subject = ["The factor ", *self._some(checks), " is"]
                if checks[1:]:
                    subject = ["Each of the factors ", *self._some(checks), " is"]
                yield say(*subject, f" a parity check: 1 where an {word} number of its arguments {state}, and else 0.")
        if isinstance(self._terms.plan, Plan):
            pictures = Pictures(self._terms, None, figure_width or 0)
            yield from pictures.if_legible(pictures.graph)

    def updates(self) -> Iterator[Block]:
        rules, in_logs = self._rules, self._terms.in_logs
        v, f = rules.v, rules.f
        yield Heading(["Updates"])
        yield say(
            "The graph has a cycle, on which each message depends on itself. We iterate the updates that are exact on"
            " a tree. They need not converge, and where they do the result is still approximate. "
            if self._plan.has_cycle
            else "No cycle joins the unobserved variables, so these updates tend to the exact messages. After a"
            " fixed number of rounds the result is approximate all the same. ",
            "With the evidence fixed, let " if self._plan.observed else "Let ",
            *(rules.local(v, v), " be the product of the factors whose only free variable is ", v, ". Let ", f),
            *(
                " range over the other factors, and let ",
                rules.neighbours(f),
                " and ",
                rules.neighbours(v),
                " be the neighbours among",
            ),
            " these and the free variables. ",
            *(["Each message is a logarithm and starts at 0"] if in_logs else ["Each message starts at 1"]),
            ", and the updates are",
        )
        yield Display([rules.to_factor(), rules.to_variable()])
        if self._loopy.damping:
            yield say("Damping mixes the new message with the old one:")
            yield Display([rules.damped(in_ratios=False)])
        yield say(
            "In flooding order, a round updates all messages to factors, and then all messages to variables. "
            if self._loopy.order == "flooding"
            else "In serial order, a round takes the factors in turn as they are declared, and updates first the"
            " messages to each and then those from it. ",
            f"A message may be {'shifted by' if in_logs else 'multiplied by'} any constant. ",
            f"After {rounds_in_words(self._loopy)} the belief of each variable is",
        )
        yield Display([rules.to_belief()])
        if in_logs:
            yield say("Each variable then takes the state of its largest belief.")
        else:
            yield say("The Bethe approximation to the total takes the messages to factors from one more update:")
            yield Display(rules.bethe())

    def checks(self) -> Iterator[Block]:
        rules = self._rules
        if not rules.checks:
            return
        yield Heading(["Parity checks"])
        are_counted = all(variable.states == ("0", "1") for variable in self._plan.hidden if variable.size == 2)
        yield say(
            "" if are_counted else "Number the two states of each bit 0 and 1, in their order. ",
            "A message about a bit, in either direction, is one log-ratio. With",
        )
        yield Display(rules.definition_of_ratios(), ",", side_by_side=True)
        yield say(Reference("to-factor"), " and ", Reference("belief"), " become")
        yield Display(rules.ratios_at_a_variable())
        sign: list[Inline] = []
        if rules.sign:
            sign = ["Let ", rules.sign, " be 1 if the check ", rules.f, " needs an even sum of its free bits, and "]
            sign += [row(maths.NEGATIVE, ONE), " if an odd one. "]
        yield from self._min_sum(sign) if self._terms.in_logs else self._tanh_rule(sign)
        if self._loopy.damping:
            yield say("The damping ", Reference("damping"), " is linear in log-ratios:")
            yield Display([rules.damped(in_ratios=True)])

    def _tanh_rule(self, sign: list[Inline]) -> Iterator[Block]:
        rules = self._rules
        yield say(*sign, "A check and the mean sign of a bit can be written")
        yield Display([rules.check_as_signs(), rules.mean_sign()])
        yield say("So the sum in ", Reference("to-variable"), " splits into a product of one sum for each bit:")
        yield Display([rules.check_summed()])
        yield say("Its log-ratio is the tanh rule,")
        yield Display([rules.check_rule()])
        yield say(
            "In floating point this is infinite once each tanh rounds to 1. But twice the artanh of the product is"
            " the sum of the incoming log-ratios under an associative operation, which stays finite in this form:",
        )
        yield Display([rules.pair_rule()])
        yield say(
            "Partial sums from both ends give all the messages of a check in time linear in its degree."
            " Without its two logarithms, ",
            *(Reference("pair"), " is the min-sum rule."),
        )

    def _min_sum(self, sign: list[Inline]) -> Iterator[Block]:
        rules = self._rules
        cost = maths.fenced(rules.ratio(rules.u, rules.f), "|")
        yield say(
            *(*sign, "At a check, the maximum in ", Reference("to-variable"), " would put each other bit ", rules.u),
            *(" in its better state. That satisfies the check for one state of ", rules.v, ". For the other, some"),
            *(" bit must flip, which costs ", cost, ", and the cheapest does. This is the min-sum rule,"),
        )
        yield Display([rules.check_rule()])
        yield say("Partial minima from both ends give all the messages of a check in time linear in its degree.")

    def examples(self) -> Iterator[Block]:
        """The rules in the model's own names: on every edge at the depth of steps, and else on one of each kind."""
        plan, rules = self._plan, self._rules
        edges = [(factor, variable) for factor in plan.senders for variable in plan.scopes[factor]]
        is_all = self._notation.style.depth == "steps" and len(edges) <= _MOST_EDGES
        if not is_all:
            edges = [edge for edge in edges if len(plan.scopes[edge[0]]) <= _MOST_NAMED]
            edges = list({factor in plan.parities: (factor, variable) for factor, variable in edges[::-1]}.values())
        local = [self._local(variable) for variable in (plan.hidden if is_all else plan.hidden[:_MOST_LOCAL])]
        yield Heading(["In this model"])
        yield say("The local terms are" if len(local) == len(plan.hidden) else "The first local terms are")
        yield Display(local)
        if edges:
            yield say("The updates read" if is_all else "For example, the updates include")
            yield Display([equation for edge in edges for equation in rules.on_edge(*edge)])

    def _local(self, variable: Variable) -> Equation:
        rules, terms, name = self._rules, self._terms, self._notation.variable(variable)
        factors = self._plan.locals[variable]

        def product(states: dict[Variable, int]) -> Maths:
            return maths.joined(maths.TIMES, [terms.factor(f, [variable], states) for f in factors] or [ONE])

        if not (rules.checks and variable.size == 2):
            return Equation(rules.local(name, name), [(EQUALS, product({}))])
        ratio = row(LN, maths.Fraction(product({variable: 0}), product({variable: 1}))) if factors else digits("0")
        equation = Equation(rules.local_ratio(name), [(EQUALS, ratio)])
        tables = [
            self._plan.at_evidence(f, f.forms) for f in factors if not (f.is_abstract or f in self._plan.parities)
        ]
        if factors and [table.shape for table in tables] == [(2,)] * len(factors) and all(map(all, tables)):
            first, second = (math.prod(entries[1:], start=entries[0]) for entries in zip(*tables, strict=True))
            equation.links.append(self._values.link(partial(self._logarithm, first / second)))
        return equation

    def _logarithm(self, ratio: Form) -> Maths:
        """The squares in a ratio of Gaussian likelihoods cancel, once they are multiplied out."""
        formulas, exponent = self._values.formulas, joint_exponent(ratio.powers)
        is_plain = ratio.coefficient == 1 and all(map(is_exponential, ratio.powers))
        is_quadratic = all(part.exp in (-2, -1, 2) for part in exponent.atoms(sympy.Pow))
        if is_plain and is_quadratic and exponent.free_symbols and sympy.count_ops(exponent) <= _MOST_TO_SIMPLIFY:
            return formulas.expression(min(sympy.factor(exponent), exponent, key=sympy.count_ops))
        return formulas.logarithm(ratio)

    def algorithm(self) -> Iterator[Block]:
        if not self._notation.style.algorithm:
            return
        rules, in_ratios, in_logs = self._rules, self._is_decoder, self._terms.in_logs
        v, f, prefix = rules.v, rules.f, "ratio-" * in_ratios
        if in_ratios:
            inward, outward, new = rules.ratio(v, f), rules.ratio(f, v), rules.ratio(f, v, is_new=True)
        else:
            inward, outward, new = rules.message(v, f, v), rules.message(f, v, v), rules.message(f, v, v, is_new=True)
        each = [" for each ", row(v, maths.IN, rules.neighbours(f))]
        rule: list[Inline] = [Reference("check" if in_ratios else "to-variable")]
        rule += [", or at a check by ", Reference("check")] if rules.checks and not in_ratios else []
        loop = (
            1,
            [f"for each {'check' if in_ratios else 'factor'} ", f, " in turn" * (self._loopy.order == "serial"), ":"],
        )
        lines: list[tuple[int, Any]] = [
            (0, [row(outward, GETS, digits("0") if in_ratios or in_logs else ONE), " on every edge"]),
            (0, [f"repeat for {rounds_in_words(self._loopy)}:"]),
            loop,
            (2, ["update ", inward, *each, " by ", Reference(f"{prefix}to-factor")]),
            *[loop] * (self._loopy.order == "flooding"),
            (2, ["update ", new, *each, " by ", *rule]),
            *[(2, ["damp each ", outward, " by ", Reference(f"{prefix}damping")])] * bool(self._loopy.damping),
            (0, ["find ", rules.belief(in_ratios), " for each ", v, " by ", Reference(f"{prefix}belief")]),
        ]
        if in_ratios:
            is_negative = row(rules.belief(in_ratios), maths.COMPARISONS["<"], digits("0"))
            lines.append(
                (0, ["decide ", row(v, EQUALS, ONE), " if ", is_negative, ", and else ", row(v, EQUALS, digits("0"))])
            )
        elif in_logs:
            lines.append((0, ["set each ", v, " to the state of its largest belief"]))
        name = {(False, False): "Loopy sum-product", (False, True): "Loopy max-sum", (True, True): "Min-sum decoding"}
        title = name.get((in_ratios, in_logs), "Sum-product decoding")
        yield Algorithm([f"{title} in {self._loopy.order} order (approximate)"], lines)

    def no_results(self) -> Iterator[Block]:
        symbols = self._plan.symbols
        yield say("The approximate answers are numbers, and need values for ", *self._some(symbols), ".")

    def results(self, estimate: Estimate) -> Iterator[Block]:
        changes, settled = estimate.convergence.changes, estimate.convergence.settled_in
        if settled:
            report = [f"The beliefs have converged: from round {settled} on, none changes by more than "]
        else:
            report = ["The beliefs have not converged: the last round still changes one by "]
        change = self._number(TOLERANCE if settled else float(f"{changes[-1]:.2g}"))
        ending = f". After {rounds_in_words(self._loopy)}, the approximate "
        if self._terms.in_logs:
            yield say(*report, change, ending, "most probable state has ", *self._best(estimate))
            return
        shown = list(estimate.beliefs.items())[:_MOST_RESULTS]
        which = "marginals" if len(shown) == len(estimate.beliefs) else f"marginals of the first {len(shown)} variables"
        yield say(*report, change, ending, f"{which} are")
        equations = [
            Equation(self._terms.probability([variable], {variable: k}), [(ABOUT, self._number(belief[k]))])
            for variable, belief in shown
            for k in range(variable.size == 2, variable.size)
        ]
        yield Display(equations, side_by_side=True)
        log_z = self._values.numbers.logarithm(Real(math.nan, estimate.log_z))
        yield say("The Bethe approximation is ", row(LN, self._notation.letters["total"], ABOUT, log_z), ".")

    def _best(self, estimate: Estimate) -> list[Inline]:
        notation, states = self._notation, estimate.assignment.items()
        shown = listed(row(notation.variable(v), EQUALS, notation.state(v, k)) for v, k in states)
        remarks: list[Inline] = ["This state breaks a constraint, so it is no maximum. "]
        if estimate.log_value > -math.inf:
            value = self._values.numbers.logarithm(Real(math.nan, estimate.log_value))
            remarks = ["There the product of the factors has a logarithm of about ", value, ". "]
        if estimate.ties:
            remarks += ["The best states are tied for ", *self._some(estimate.ties), ", and the first is taken."]
        return [*shown, ". ", *remarks]

    def _number(self, value: float) -> Maths:
        return self._values.numbers.real(Real(value, math.log(value) if value else -math.inf))

    def _some(self, things: list[Any]) -> list[Inline]:
        """The first few of some names, or of things that have names."""
        shown: list[Inline] = [self._notation.name(getattr(thing, "name", thing)) for thing in things[:_MOST_NAMED]]
        return listed([*shown, f"{len(things) - len(shown):,} more"] if things[_MOST_NAMED:] else shown)
