"""Going through a text's claims in order, and remembering what its author believes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import sympy

from fgsym import limits
from fgsym.check.deciding.evaluation import Evaluation
from fgsym.check.deciding.expressions import Reading
from fgsym.check.deciding.judge import Judge, Ruling, attempt
from fgsym.check.deciding.maximisers import Maximisers, is_about_states, is_target
from fgsym.check.deciding.numbers import Difference
from fgsym.check.deciding.values import NoProofError, Value, bound, entrywise, fixed, positions_of
from fgsym.check.deciding.worlds import World
from fgsym.check.explaining.case import Case, is_total
from fgsym.check.explaining.corrections import correct_value, rule_of
from fgsym.check.explaining.diagnoses import diagnosis
from fgsym.check.explaining.reruns import Rerun
from fgsym.check.reading.claims import SUFFIXES, Claim, Claims
from fgsym.check.reading.vocabulary import Node, walk
from fgsym.check.report import Finding, Report
from fgsym.deadline import time_limit
from fgsym.errors import FgsymError, InputError, Place, listing, located
from fgsym.files import read_text
from fgsym.model.graph import FactorGraph
from fgsym.plan.question import Question

Result = TypeVar("Result")


class Checker:
    """Read claims into `claims`, and then ask for the `findings`."""

    def __init__(self, graph: FactorGraph, question: Question, seconds: float = limits.CLAIM_SECONDS) -> None:
        self._graph, self._question, self._seconds = graph, question, seconds
        self._judge = Judge(graph, question)
        structure = (self._judge.exact or [World(graph, question)])[0]
        if not self._judge.has_symbols and not structure.total(question.evidence):
            raise InputError(f"the evidence {question.describe_evidence()} has probability zero")
        plan, _ = structure.run(structure.question.evidence, question.maximise)
        self.claims = Claims(graph, ((factor.name, variable.name) for factor, variable in plan.edges()))

    def findings(self) -> list[Finding]:
        if all(claim.defines for claim in self.claims.claims):
            raise InputError("there are no claims to check" + ", only definitions" * bool(self.claims.claims))
        reading = Reading(self.claims.shorthands, prefers_factors=self._graph.is_network)
        # Under max-sum a text writes its messages as logarithms or as products, and the way that suits it is meant.
        readings = [reading, *[replace(reading, messages_are_logs=True, picks={})] * self._question.maximise]
        passes = [_Pass(self._judge, own, self._seconds) for own in readings]
        about_messages = [
            c for c in self.claims.claims if c.left and any(part.kind == "message" for part in walk(c.left))
        ]
        best = max(passes, key=lambda own: sum(own.holds(claim) for claim in about_messages) if len(passes) > 1 else 0)
        return list(map(best.finding, self.claims.claims))


class _Pass:
    """One reading of a text, from top to bottom."""

    def __init__(self, judge: Judge, reading: Reading, seconds: float) -> None:
        self._judge, self._seconds = judge, seconds
        self._picks: dict[str, str] = {}
        self._reading = replace(reading, picks=self._picks)
        self._findings: dict[Claim, Finding] = {}
        # The last word on each message or Z that the text has got wrong, and the finding on where it first did.
        self._believed: dict[Node, tuple[Claim, Finding]] = {}

    def _timed(self, work: Callable[[], Result]) -> Result | None:
        """Something that improves a finding, unless it fails or takes too long."""
        with suppress(FgsymError, NoProofError, RecursionError), time_limit(self._seconds):
            return work()
        return None

    def holds(self, claim: Claim) -> bool:
        world = next(self._judge.worlds(), None)
        if claim.defines or claim.fault or world is None:
            return False
        return bool(self._timed(lambda: self._judge.difference(claim, world, self._reading) is None))

    def finding(self, claim: Claim) -> Finding:
        found = Finding(claim.line, claim.column, "undecided", claim.fault or "")
        if claim.defines:
            found = replace(found, verdict="proved", explanation=f"This defines {claim.defines}.", is_definition=True)
        if not claim.fault:
            try:
                found = self._decided(claim, found)
            except (FgsymError, RecursionError) as error:
                found = Finding(
                    claim.line, claim.column, "undecided", getattr(error, "cause", "it is nested too deeply")
                )
        if found.verdict == "undecided":
            found = replace(found, explanation=f"This cannot be checked: {found.explanation.rstrip('.')}.")
        self._findings[claim] = found
        self._remember(claim, found)
        return found

    def _decided(self, claim: Claim, found: Finding) -> Finding:
        with time_limit(self._seconds):
            if claim.defines:
                self._require_readable(claim)
                return found
            ruling, remark = self._ruling(claim)
        if ruling.verdict != "refuted":
            if origin := self._earlier_fault(claim):
                remark = f"The step is right, but it goes on from the mistake on line {origin.line}."
            return replace(
                found, verdict=ruling.verdict, explanation=remark, carried_from=origin.line if origin else None
            )
        return self._explained(claim, replace(found, verdict="refuted"), ruling)

    def _require_readable(self, claim: Claim) -> None:
        """A definition holds by itself, but only if what it defines has a meaning."""
        assert claim.right
        world = next(self._judge.worlds(), None)
        is_set = claim.right.kind == "set" or is_about_states(self._reading.shorthands, claim.right)
        if world and not is_set:
            self._judge.evaluation(world, self._reading).value(claim.right)

    def _ruling(self, claim: Claim) -> tuple[Ruling, str]:
        """The ruling by the plain reading or, if a probability can be meant another way and then holds, by that."""
        reading = self._reading
        ruling = self._judge.ruling(claim, reading)
        parts = (part for side in (claim.left, claim.right) if side for part in walk(side))
        if (
            ruling.verdict != "refuted"
            or not ruling.world
            or not any(part.kind in ("probability", "shorthand") for part in parts)
        ):
            return ruling, ""
        others = []
        if any(factor.is_conditional for factor in ruling.world.graph.factors.values()):
            meaning = "the model's own probability" if reading.prefers_factors else "the factor of that name"
            others.append(
                (replace(reading, prefers_factors=not reading.prefers_factors), f"It holds with p(...) as {meaning}.")
            )
        if ruling.world.question.evidence:
            given = replace(reading, implies_evidence=True, prefers_factors=False)
            others.append((given, "It holds with the evidence understood, though p(...) does not show it."))
        for other, remark in others:
            with suppress(InputError):
                if (second := self._judge.ruling(claim, other)).verdict != "refuted":
                    return second, remark
        return ruling, ""

    def _explained(self, claim: Claim, found: Finding, ruling: Ruling) -> Finding:
        assert ruling.world and ruling.difference
        world, judge, reading = ruling.world, self._judge, self._reading
        found = replace(
            found,
            witness={**world.point, **ruling.difference.at},
            contrast=_contrast(ruling.difference),
            correct=self._timed(lambda: correct_value(judge, claim, reading, world)),
            rule=self._timed(lambda: rule_of(claim, (judge.exact or [world])[0], reading)),
            explanation="The two sides differ.",
        )
        if origin := self._timed(lambda: self._carried_from(claim, world)):
            sentence = (
                f"This only carries forward the mistake on line {origin.line}: with that value, it would be right."
            )
            return replace(found, diagnosis=origin.diagnosis, explanation=sentence, carried_from=origin.line)
        if mistake := self._timed(lambda: diagnosis(Case(judge, claim, reading, world))):
            return replace(found, diagnosis=mistake.name, explanation=mistake.sentence)
        return found

    def _earlier_fault(self, claim: Claim) -> Finding | None:
        """The first wrong step of the same chain."""
        earlier = (self._findings[link] for link in claim.chain_so_far()[:-1])
        return next((finding for finding in earlier if finding.verdict == "refuted"), None)

    def _remember(self, claim: Claim, found: Finding) -> None:
        world, head = next(self._judge.worlds(), None), claim.head
        if not (world and head and claim.right) or claim.fault:
            return
        if is_target(head) and head.kind != "maximiser" and not is_about_states(self._reading.shorthands, claim.right):
            with suppress(FgsymError):
                [states] = Maximisers(Evaluation(world, self._reading)).options(head, claim.right)
                if not self._picks.keys().isdisjoint(states):
                    self._picks.clear()
                self._picks |= states if found.verdict != "refuted" else {}
        origin = self._earlier_fault(claim) or (found if found.verdict == "refuted" else None)
        if origin and (head.kind == "message" or is_total(head, world)):
            faults = (own for own in self._findings.values() if own.verdict == "refuted")
            self._believed[head] = claim, next((own for own in faults if own.line == origin.carried_from), origin)

    def _carried_from(self, claim: Claim, refuting: World) -> Finding | None:
        """The earlier mistake with whose value the claim holds: the one alone that does it, or else the latest."""
        earlier = [(own, origin) for own, origin in self._believed.values() if own.head is not claim.head]
        worlds = [refuting, *(world for world, _ in zip(self._judge.worlds(), range(2), strict=False))]
        for beliefs in ([[pair] for pair in reversed(earlier)] + [earlier]) if earlier else ():

            def holds(beliefs: list[tuple[Claim, Finding]] = beliefs) -> bool:
                reruns = (self._believing(world, [own for own, _ in beliefs]) for world in worlds)
                return all(self._judge.difference(claim, rerun, self._reading) is None for rerun in reruns)

            if attempt(holds):
                return beliefs[-1][1]
        return None

    def _believing(self, world: World, claims: list[Claim]) -> Rerun:
        """The world in which each of some messages, or Z, is what the text says that it is."""
        rerun = Rerun.of(world)
        plan, _ = world.run(world.question.evidence, world.question.maximise)
        for claim in claims:
            assert claim.head and claim.right
            evaluation = Evaluation(rerun, self._reading)
            value = evaluation.value(claim.right)
            if claim.head.kind != "message":
                rerun.stated_z = value.whole().entries.flat[0]
                continue
            step = plan.message(*claim.head.parts[1:3])
            truth = Value((rerun.message(*claim.head.parts[1:3]),), int(self._reading.messages_are_logs))
            seen = {v: fixed(k) for v, k in world.observed.items() if k is not None and v not in step.scope}
            truth, value = world.arithmetic.in_logs([truth, bound(value, step.scope).at(seen)])
            # A claim about one entry leaves the others as they are.
            where = (
                evaluation.position(claim.head.parts[3][0], step.scope[0])
                if claim.head.parts[3]
                else positions_of(step.scope[0])
            )
            table = entrywise(
                lambda own, said, old, new: new if own == said else old,
                positions_of(step.scope[0]),
                where,
                truth.whole(),
                value.whole(),
            )
            if table.variables != step.scope:
                raise NoProofError
            rerun.changed[step] = table
        return rerun


def _contrast(difference: Difference) -> str:
    if difference.left is None or difference.right is None:
        return difference.remark
    left, right = (
        str(x) if x.is_Rational and len(str(x)) < 24 else str(sympy.N(x, 10))
        for x in (difference.left, difference.right)
    )
    return f"the left side is {left} and the right side is {right}"


def check_text(graph: FactorGraph, question: Question, text: str, suffix: str, name: str, seconds: float) -> Report:
    checker = Checker(graph, question, seconds)
    with located(Place(name)):
        checker.claims.read(text, suffix)
        return Report(checker.findings(), name, text)


def check_file(graph: FactorGraph, question: Question, path: Path, seconds: float) -> Report:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"the name of a file of claims must end in one of {listing(SUFFIXES)}", Place(str(path)))
    return check_text(graph, question, read_text(path), path.suffix.lower(), str(path), seconds)
