"""The claims of a whole text: each relation of each chain, with the definitions among them set apart."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fgsym.check.reading import latex
from fgsym.check.reading.chains import Chain, chains
from fgsym.check.reading.parser import parse
from fgsym.check.reading.shorthands import Shorthands, message_key, written_state
from fgsym.check.reading.tokens import Token, is_sign, spelling, split, text_tokens
from fgsym.check.reading.vocabulary import Node, Vocabulary, key_of, node, walk
from fgsym.errors import FgsymError, InputError
from fgsym.model.graph import FactorGraph

SUFFIXES = (".tex", ".md", ".txt")
_POINTERS = ("ϕ", "B", "ζ", "ψ")
_BUILT_IN = {"Z", "Ω", "Ξ", "e", "π"}


@dataclass(frozen=True, eq=False)
class Claim:
    """One relation. `head` is the first side of its chain, and `previous` the relation before it there."""

    line: int
    column: int
    relation: str = "="
    left: Node | None = None
    right: Node | None = None
    head: Node | None = None
    previous: "Claim | None" = None
    # The states that a remark such as `for x = 0` fixes.
    where: Mapping[str, str] = field(default_factory=dict)
    # The name that it defines, or the reason why it cannot be read.
    defines: str | None = None
    fault: str | None = None

    def chain_so_far(self) -> list["Claim"]:
        """The relations of the chain, from its first to this one."""
        links = [self]
        while earlier := links[-1].previous:
            links.append(earlier)
        return links[::-1]


class Claims:
    """`edges` are those of the factor graph that have messages. Any other message must be defined by the text."""

    def __init__(self, graph: FactorGraph, edges: Iterable[tuple[str, str]]) -> None:
        self.vocabulary, self.shorthands = Vocabulary(graph), Shorthands()
        self.claims: list[Claim] = []
        self._edges = {ends for edge in edges for ends in (edge, edge[::-1])}
        self._is_latex = False

    def read(self, text: str, suffix: str) -> None:
        self._is_latex = suffix != ".txt"
        source = latex.markdown_as_latex(text) if suffix == ".md" else text
        found = chains(latex.displays(source) if self._is_latex else text_tokens(text))
        # Names come first, since a text may use one and only then say what it stands for.
        for chain in found:
            self._declare(chain.sides[0], chain.sides[1] if chain.relations else None)
        for chain in found:
            self.claims += self._claims(chain)
        for claim in list(self.claims):
            self.claims += self._labels(claim)
        self.claims.sort(key=lambda claim: (claim.line, claim.column))

    def add(self, subject: str, value: Node) -> None:
        """Claim that a quantity, written as in a text file, has a value."""
        left = self._parsed([token for tokens in text_tokens(subject) for token in tokens])
        self.claims.append(Claim(len(self.claims) + 1, len(subject) + 2, "=", left, value, head=left))

    def _parsed(self, tokens: list[Token]) -> Node:
        try:
            return parse(tokens, self.vocabulary, self._is_latex)
        except RecursionError:
            raise InputError("it is nested too deeply") from None

    def _declare(self, tokens: list[Token], definition: list[Token] | None) -> None:
        """Note a new name, if these tokens are one, with or without arguments and a logarithm in front."""
        tokens = tokens[1:] if tokens and tokens[0].text in (r"\ln", r"\log") else tokens
        cut = next((position for position, token in enumerate(tokens) if is_sign(token, "(")), len(tokens))
        with suppress(FgsymError):
            name = self._parsed(tokens[:cut])
            spelt = name.parts[0] if name.kind in ("name", "shorthand") else None
            is_call = cut < len(tokens) and is_sign(tokens[-1], ")")
            if (
                not spelt
                or definition is None
                or self.vocabulary.find(spelt)
                or spelt in _BUILT_IN
                or spelt.endswith("'")
            ):
                return
            if self._is_new_call(tokens) if is_call else cut == len(tokens):
                self.vocabulary.shorthands.add(key_of(spelt))
                if is_call:
                    self.vocabulary.functions.add(key_of(spelt))
                if definition[:1] and definition[0].text in (r"\{", "{") and len(split(definition[1:-1], ",")) > 1:
                    self.vocabulary.clusters.add(key_of(spelt))

    def _is_new_call(self, tokens: list[Token]) -> bool:
        try:
            return self._parsed(tokens).kind not in ("probability", "moment", "compare", "function")
        except FgsymError:
            return spelling(tokens[:1]) not in ("p", "P")

    def _claims(self, chain: Chain) -> Iterator[Claim]:
        if not chain.relations:
            first = chain.sides[0][0]
            yield Claim(first.line, first.column, fault="it has no =, ∝ or ≈, so it claims nothing that can be checked")
            return
        sides = list(map(self._side, chain.sides))
        try:
            where = dict(pair for tokens in chain.qualifiers for pair in self._qualifier(tokens))
        except FgsymError as error:
            sides, where = [error.cause] * len(sides), {}
        head, previous = sides[0] if isinstance(sides[0], Node) else None, None
        for relation, left, right in zip(chain.relations, sides, sides[1:], strict=False):
            claim = Claim(relation.line, relation.column, relation.text, head=head, previous=previous, where=where)
            if isinstance(left, Node) and isinstance(right, Node):
                claim = replace(claim, left=left, right=right)
                claim = self._definition(claim) if previous is None else claim
            else:
                claim = replace(claim, fault=left if isinstance(left, str) else str(right))
            yield (previous := claim)

    def _side(self, tokens: list[Token]) -> Node | str:
        try:
            return self._parsed(tokens)
        except FgsymError as error:
            return error.cause

    def _qualifier(self, tokens: list[Token]) -> Iterator[tuple[str, str]]:
        """What a remark fixes. One that says a claim holds for every state fixes nothing."""
        subject, *states = split(tokens, "=", "∈")
        variable = self.vocabulary.graph.variables.get(self.vocabulary.find(spelling(subject)) or "")
        labels = spelling(states[0]).removeprefix(r"\{").removesuffix(r"\}").split(",") if states else []
        if variable and len(labels) == 1 and variable.is_finite:
            yield variable.name, variable.states[variable.position(labels[0])]
        elif not variable or (labels and "…" not in labels and set(labels) != set(variable.states)):
            raise InputError(f"the remark '{spelling(tokens)}' cannot be read")

    def _definition(self, claim: Claim) -> Claim:
        """The claim, marked as a definition if its left side is a name that has none yet."""
        assert claim.left and claim.right
        left, body = claim.left, claim.right
        if left.kind == "function" and left.parts[0] == "log":
            left, body = left.parts[1], node("function", "exp", body)
        if left.kind not in ("shorthand", "message"):
            return claim
        key, arguments = left.parts[0] if left.kind == "shorthand" else message_key(*left.parts[:3]), left.parts[-1]
        if left.kind == "message" and not self._needs_definition(*left.parts):
            return claim
        found = self.shorthands.find(key, arguments)
        names = tuple(argument.parts[0] for argument in arguments or () if argument.kind == "name")
        if found and (left.kind == "shorthand" or found.parameters == names or len(names) < len(found.parameters)):
            return claim
        if not all(
            written_state(x) or (x.kind == "name" and x.parts[0] in self.vocabulary.graph.variables)
            for x in arguments or ()
        ):
            return replace(claim, fault=f"the arguments of '{key}' must be variables or states")
        if claim.relation != "=":
            return replace(claim, fault=f"'{key}' is not known, and only = can define it")
        self.shorthands.add(key, arguments, body)
        if left.kind == "message" and self._is_on_cycle(*left.parts[:3]):
            return replace(
                claim, fault=f"{key} lies on a cycle, where no message is exact; it is taken as a definition"
            )
        return replace(claim, defines=key)

    def _needs_definition(self, letter: str, sender: str, recipient: str, arguments: tuple[Node, ...] | None) -> bool:
        if not self.vocabulary.clusters.isdisjoint((sender, recipient)) or self._is_on_cycle(letter, sender, recipient):
            return True
        return (sender, recipient) in self._edges and (letter in _POINTERS or len(arguments or ()) > 1)

    def _is_on_cycle(self, _: str, sender: str, recipient: str) -> bool:
        factors = self.vocabulary.graph.factors
        pairs = ((sender, recipient), (recipient, sender))
        is_edge = any(a in factors and b in (variable.name for variable in factors[a].scope) for a, b in pairs)
        return is_edge and (sender, recipient) not in self._edges

    def _labels(self, claim: Claim) -> Iterator[Claim]:
        """A brace that is labelled with a message claims to be that message."""
        sides = [claim.right, *[claim.left] * (claim.previous is None)]
        for body, tokens in (part.parts for side in sides if side for part in walk(side) if part.kind == "braced"):
            label = self._side([token for token in tokens if not is_sign(token, "=")])
            if isinstance(label, Node) and label.kind == "message":
                yield Claim(tokens[0].line, tokens[0].column, "=", label, body, head=label, where=claim.where)
