"""The known mistakes, from the most specific to the least. The first that reproduces a claim is its diagnosis."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import sympy

from fgsym.check.deciding import numbers
from fgsym.check.deciding.evaluation import TOTALS, Evaluation, Reading
from fgsym.check.deciding.judge import Judge, attempt, is_literal
from fgsym.check.deciding.maximisers import Maximisers, is_about_states, is_best, is_target
from fgsym.check.deciding.sides import lined_up
from fgsym.check.deciding.values import total
from fgsym.check.deciding.worlds import World
from fgsym.check.explaining.loops import Loopy
from fgsym.check.explaining.reruns import Rerun, Slip, slips
from fgsym.check.reading.claims import Claim
from fgsym.check.reading.vocabulary import Node, node, walk
from fgsym.forms.export import to_sympy
from fgsym.forms.form import Sum
from fgsym.model.factors import each
from fgsym.plan.steps import Contract

_ORDER = ("wrong-variable-summed", "dropped-message", "split-sum", "echoed-message")
_MOST_ROOTS = 8
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Diagnosis:
    name: str
    sentence: str


# Each diagnosis that might apply, with the test of whether it does.
Candidates = Iterator[tuple[Diagnosis, Callable[[], bool]]]


def is_total(item: Node, world: World) -> bool:
    return (
        item.kind == "name"
        and item.parts[0] in TOTALS
        and item.parts[0] not in (*world.graph.variables, *world.graph.parameters)
    )


def is_quantity(item: Node | None, world: World) -> bool:
    """Whether a side is something that the model determines, and so can be got wrong in a known way."""
    if item and item.kind == "function" and item.parts[0] == "log":
        item = item.parts[1]
    return item is not None and (item.kind in ("message", "probability", "moment", "largest") or is_total(item, world))


class Doctor:
    """Diagnoses one refuted claim. A mistake must reproduce it in the refuting world and in another."""

    def __init__(self, judge: Judge, claim: Claim, reading: Reading, refuting: World) -> None:
        self._judge, self._reading, self._written = judge, reading, claim
        others = (world for world in judge.worlds() if world is not refuting)
        same_sizes = (
            x
            for x in others
            if [v.size for v in x.graph.variables.values()] == [v.size for v in refuting.graph.variables.values()]
        )
        self._worlds = [refuting, *islice(same_sizes, 1)]
        if is_quantity(claim.right, refuting) and not is_quantity(claim.head, refuting):
            claim = replace(claim, head=claim.right, right=claim.left)
        # The step that first goes wrong in a chain is a wrong value for the chain's head.
        relations = {link.relation for link in _links(claim)}
        relation = "∝" if "∝" in relations else claim.relation
        self._claim = replace(claim, left=claim.head, relation=relation) if is_quantity(claim.head, refuting) else claim

    def diagnosis(self) -> Diagnosis | None:
        if any(is_about_states(self._reading.shorthands, side) for side in (self._written.left, self._written.right)):
            return self._of_maximiser()
        candidates = (
            self._rounded,
            self._evidence,
            partial(self._loop, [0]),
            self._steps,
            self._split,
            self._normalisation,
            partial(self._loop, range(1, _MOST_ROUNDS)),
            self._constant,
        )
        return next((found for kind in candidates for found, is_it in kind() if attempt(is_it)), None)

    def _explains(self, make: Callable[[World], World], claim: Claim | None = None) -> bool:
        """Whether the claim holds with its left side taken from an altered world."""
        return all(self._holds(claim or self._claim, world, make(world)) for world in self._worlds)

    def _holds(self, claim: Claim, world: World, altered: World) -> bool:
        if self._judge.difference(claim, world, self._reading, altered) is None:
            return True
        # A sum over the wrong variable may be written as a function of the one that it wrongly keeps.
        sides = self._judge.sides(claim, world, self._reading, altered)
        if (
            len(sides.left.variables) == len(sides.right.variables) == 1
            and sides.left.variables != sides.right.variables
        ):
            left, right = (list(side.whole().entries) for side in world.arithmetic.in_logs([sides.left, sides.right]))
            return len(left) == len(right) and not any(
                numbers.sign(total(a, -b)) for a, b in zip(left, right, strict=True)
            )
        return False

    def _rounded(self) -> Candidates:
        claim = self._written
        has_decimals = any(
            is_literal(x) and any("." in p.parts[0] for p in walk(x) if p.kind == "number")
            for x in (claim.left, claim.right)
            if x
        )
        if claim.relation == "=" and has_decimals:
            sentence = "The decimal is only rounded, though correctly: write ≈ in place of =."
            yield (
                Diagnosis("rounded", sentence),
                partial(self._explains, lambda world: world, replace(claim, relation="≈")),
            )

    def _evidence(self) -> Candidates:
        claim, world = self._claim, self._worlds[0]
        assert claim.left
        conditions = claim.left.parts[-1] if claim.left.kind in ("probability", "moment") else ()
        named = [variable.name for variable in Evaluation(world, self._reading).events(conditions)]
        observed = list(dict.fromkeys([*named, *world.question.evidence]))
        for names in (
            ([name] for name in observed) if len(observed) == 1 else (*([name] for name in observed), observed)
        ):

            def forgetting(world: World, names: list[str] = names) -> World:
                evidence = {name: label for name, label in world.question.evidence.items() if name not in names}
                return World(world.graph, replace(world.question, evidence=evidence), world.point)

            left = claim.left
            if conditions:
                kept = (
                    item
                    for item in conditions
                    if not any(part == node("name", n) for part in walk(item) for n in names)
                )
                left = Node(left.kind, (*left.parts[:-1], tuple(kept)))
            states = ", ".join(
                f"{name} = {world.question.evidence[name]}"
                if name in world.question.evidence and name not in world.point
                else name
                for name in names
            )
            verb = "is" if len(names) == 1 else "are"
            sentence = f"{' and '.join(names)} {verb} summed over as if hidden, but the evidence fixes {states}."
            if names and is_quantity(left, world):
                yield (
                    Diagnosis("evidence-summed-out", sentence),
                    partial(self._explains, forgetting, replace(claim, left=left)),
                )

    def _steps(self) -> Candidates:
        claim, first = self._claim, self._worlds[0]
        if not (claim.left and is_quantity(claim.left, first)):
            return
        hidden = [name for name in first.graph.variables if name not in first.question.evidence]
        found = []
        for root in hidden[:_MOST_ROOTS] if any(is_total(part, first) for part in walk(claim.left)) else [None]:
            options = {}
            for world in self._worlds:
                rerun = Rerun.of(world, root)
                Evaluation(rerun, self._reading).value(claim.left)
                # The last step comes first, since a mistake is most often in the line that shows it.
                options[world] = [
                    (step, slip) for step, run in reversed(rerun.visited.items()) for slip in slips(world, *run, step)
                ]
            for position, (_, slip) in enumerate(options[first]):

                def make(
                    world: World,
                    position: int = position,
                    root: str | None = root,
                    options: Mapping[World, list[tuple[Contract, Slip]]] = options,
                ) -> World:
                    step, own = options[world][position]
                    rerun = Rerun.of(world, root)
                    rerun.changed[step] = own.table()
                    return rerun

                found.append((Diagnosis(slip.diagnosis, slip.sentence), partial(self._explains, make)))
        yield from sorted(found, key=lambda option: _ORDER.index(option[0].name))

    def _misread(self, claim: Claim, **mistake: bool) -> bool:
        """Whether the claim holds with its left side evaluated with a mistake."""
        assert claim.left and claim.right
        for world in self._worlds:
            evaluation = self._judge.evaluation(world, self._reading)
            left = Evaluation(world, replace(self._reading, **mistake)).value(claim.left)  # type: ignore[arg-type]
            sides = lined_up(evaluation, claim.head or claim.left, left, evaluation.value(claim.right), claim.where)
            if numbers.difference(world.arithmetic, sides, claim.relation == "∝"):
                return False
        return True

    def _split(self) -> Candidates:
        sentence = "Factors that share a variable are summed over it separately; they must be multiplied first."
        yield Diagnosis("split-sum", sentence), partial(self._misread, self._written, splits_sums=True)

    def _normalisation(self) -> Candidates:
        claim, world = self._claim, self._worlds[0]
        assert claim.left
        if claim.left.kind == "probability":
            sentence = "The product of the messages is not divided by Z, so it does not sum to one."
            yield Diagnosis("normalisation", sentence), partial(self._misread, claim, skips_normalising=True)
        if is_total(claim.left, world):
            sentence = "Z is read after normalising, which always gives one; it is the sum before normalising."
            yield Diagnosis("normalisation", sentence), partial(self._misread, replace(claim, left=node("number", "1")))

    def _loop(self, rounds: Iterable[int]) -> Candidates:
        claim, first = self._claim, self._worlds[0]
        if not (claim.left and claim.left.kind in ("probability", "moment")):
            return
        if not first.run({}, maximise=False)[0].tree.clusters:
            return

        def believed(world: World) -> bool:
            loopy = Loopy(world.graph, world.question, world.point)
            for loopy.rounds in rounds:
                sides = self._judge.sides(claim, world, self._reading, loopy)
                ours, theirs = (
                    each(table.entries, lambda x: float(to_sympy(x))).astype(float)
                    for table in numbers.in_one_scale(world.arithmetic, sides).tables()
                )
                theirs = theirs * ours.sum() / (theirs.sum() or 1) if claim.relation == "∝" else theirs
                is_rounded = (
                    claim.relation == "≈" and self._judge.difference(claim, world, self._reading, loopy) is None
                )
                if is_rounded or np.allclose(ours, theirs, rtol=1e-9, atol=0):
                    return True
            return False

        sentence = (
            "This is what belief propagation gives, but the graph has a cycle, so its messages are not independent."
        )
        yield Diagnosis("loop-ignored", sentence), lambda: all(map(believed, self._worlds))

    def _constant(self) -> Candidates:
        claim, ratios, values = self._written, [], set()
        if claim.relation == "∝":
            return
        for world in self._worlds:
            sides = numbers.in_one_scale(world.arithmetic, self._judge.sides(claim, world, self._reading))
            if sides.wrong_list:
                return
            pairs = list(zip(*(table.entries.flat for table in sides.tables()), strict=True))
            if (pivot := next(((a, b) for a, b in pairs if a and b), None)) is None:
                return
            if any(numbers.sign(total(a * pivot[1], -b * pivot[0])) for a, b in pairs):
                return
            values.add(to_sympy(pivot[0]))
            ratios.append(sympy.nsimplify(to_sympy(pivot[1] / pivot[0]).evalf(30), rational=True, tolerance=1e-20))
        is_number = len(set(ratios)) == 1 and max(abs(ratios[0].p), ratios[0].q) < 10**6
        # Any two single numbers differ by some factor, so there it has to be a simple one.
        is_simple = is_number and (len(values) > 1 or 1 in (abs(ratios[0].p), ratios[0].q))
        if ratios[0] > 0 and (len(pairs) > 1 or is_simple or attempt(self._lacks_a_factor)):
            factor = (
                f"it is {ratios[0]} times the true value"
                if is_number
                else "it differs by a factor that is constant in the variables"
            )
            advice = " Write ∝ in place of =, or keep the constant." if len(pairs) > 1 else ""
            yield Diagnosis("constant-factor", f"It is right up to scale: {factor}.{advice}"), lambda: True

    def _lacks_a_factor(self) -> bool:
        """Whether one side is the other times something, with nothing left in a denominator."""
        world = self._judge.exact[0]
        sides = numbers.in_one_scale(world.arithmetic, self._judge.sides(self._written, world, self._reading))
        left, right = (world.definitions.expanded(table.entries.flat[0]) for table in sides.tables())
        ratio = world.graph.ring.divide(left, right)
        shares = any(isinstance(base, Sum) and base in right.powers for base in left.powers)
        return shares and len({exponent > 0 for exponent in ratio.powers.values()}) == 1

    def _of_maximiser(self) -> Diagnosis | None:
        claim, world = self._written, self._worlds[0]
        assert claim.right
        target = claim.head if claim.head and is_target(claim.head) else node("maximiser")
        [own, *_] = Maximisers(self._judge.evaluation(world, self._reading)).options(target, claim.right)
        states = {**({} if target.kind == "maximiser" else self._reading.picks), **own}
        if all(is_best(world, {name: label}) for name, label in states.items()):
            sentence = (
                "Each state is best for some choice of the others, but not these together: break ties by back-tracking."
            )
            return Diagnosis("inconsistent-tie", sentence)
        for name, label in states.items():
            variable = world.graph.variables[name]
            marginal = world.weight([variable], world.question.evidence).whole().entries
            if any(numbers.sign(total(other, -marginal[variable.position(label)])) > 0 for other in marginal):
                return None
        sentence = f"Each of {', '.join(states)} is set to the mode of its own marginal; together they are not best."
        return Diagnosis("marginal-argmax", sentence)


def _links(claim: Claim | None) -> Iterator[Claim]:
    while claim:
        yield claim
        claim = claim.previous
