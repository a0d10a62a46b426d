"""The symbols of one document: the model's names, made distinct, and the letters that a derivation adds to them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fgsym.errors import unknown
from fgsym.model.graph import Factor, FactorGraph
from fgsym.model.naming import split_member
from fgsym.model.variables import Variable, number_in
from fgsym.render import names
from fgsym.render.latex import to_latex
from fgsym.render.maths import (
    COMMA,
    DOTS,
    GIVEN,
    NEGATIVE,
    Either,
    Glyph,
    Maths,
    Script,
    applied,
    digits,
    fenced,
    joined,
    row,
)
from fgsym.render.style import Style

# The first letter of each that the model leaves free is used.
_LETTERS = {
    "message": "μνη",
    "total": "ZΩΞ",
    "probability": "pPπ",
    "potential": "ψΨχ",
    "cluster": "CSD",
    "pointer": "ϕBζ",
    "partial": "ρωκ",
    "factor_subtree": "FΦU",
    "variable_subtree": "GΓV",
    "ratio": "rRλ",
    "log-ratio": "LΛλ",
    "states": "KNn",
    "forward": "αaF",
    "backward": "βbB",
    "best": "δγD",
    "transfer": "WΓΛ",
    "plate": "MΨΛ",
    "variance": "PVΣ",
    "gain": "KLH",
    "smoother_gain": "GJΓ",
}


class Notation:
    """`for_web` keeps letters beyond ASCII as they are, for renderers that are not pdflatex."""

    def __init__(self, graph: FactorGraph, style: Style, for_web: bool) -> None:
        self.graph, self.style, self._for_web = graph, style, for_web
        declared = graph.names
        for name in style.names.keys() - declared - {split_member(name)[0] for name in declared}:
            raise unknown("name", name, declared)
        self._names: dict[str, Maths] = {}
        self._printed: set[str] = set()
        # Of x_1 and x1, the one that asks for a subscript gets it.
        for name in sorted(declared, key=lambda name: (name not in style.names, "_" not in name)):
            self.name(name)
        self._has_vectors = graph.has_vectors
        self.is_network = graph.is_network
        self.letters = {role: self._free_letter(role, options) for role, options in _LETTERS.items()}
        if style.message_symbol:
            self.letters["message"] = _own_latex(style.message_symbol, "μ")

    def name(self, name: str) -> Maths:
        if name not in self._names:
            self._names[name] = self._distinct(name)
        return self._names[name]

    def introduce(self, name: str, symbol: Maths) -> None:
        """Say how a name that a derivation brings in is written."""
        self._names[name] = symbol

    def entry(self, array: str, indices: Maths) -> Maths:
        """An entry of an array: by subscripts, unless the array's name has one or another name would look the same."""
        name = self.name(array)
        in_brackets, tex = row(name, fenced(indices, "[")), to_latex(name)
        # The named parts of a derivation with vectors are numbered by subscripts too.
        is_ambiguous = self._has_vectors or "_" in tex or any(other.startswith(f"{tex}_") for other in self._printed)
        return in_brackets if is_ambiguous else Either(Script(name, indices), in_brackets)

    def is_taken(self, tex: str) -> bool:
        return tex in self._printed

    def unprintable_names(self) -> list[str]:
        labels = (label for variable in self.graph.variables.values() for label in variable.states)
        return [name for name in (*self._names, *labels) if name not in self.style.names and names.unprintable(name)]

    def variable(self, variable: Variable) -> Maths:
        return self.name(variable.name)

    def variables(self, variables: Sequence[Variable]) -> Maths:
        """A list, with dots in any run of more than three such as x1, x2, x3, x4."""
        runs: list[list[Variable]] = []
        for variable in variables:
            if runs and _successor(runs[-1][-1].name) == variable.name:
                runs[-1].append(variable)
            else:
                runs.append([variable])
        shown = (run if len(run) <= 3 else [run[0], None, run[-1]] for run in runs)
        return joined(COMMA, (self.variable(variable) if variable else DOTS for run in shown for variable in run))

    def label(self, text: str) -> Maths:
        if number_in(text) is not None and re.fullmatch(r"-?[0-9./]+", text):
            return row(NEGATIVE if text.startswith("-") else None, digits(text.lstrip("-")))
        return names.verbatim(text, self._for_web)

    def state(self, variable: Variable, position: int) -> Maths:
        return self.label(variable.states[position])

    def factor(self, factor: Factor, arguments: Sequence[Maths]) -> Maths:
        """A factor at some arguments, one for each variable of its scope."""
        if not factor.is_conditional:
            return applied(self.name(factor.name), arguments)
        head = self.letters["probability"] if self.is_network else self.name(factor.name)
        return conditional(head, arguments[:1], arguments[1:])

    def _distinct(self, name: str) -> Maths:
        plain = names.verbatim(name, self._for_web)
        typeset: Maths = names.symbol(name, self._for_web)
        family = split_member(name)[0]
        if name in self.style.names:
            typeset = _own_latex(self.style.names[name], name)
        elif family in self.style.names and isinstance(
            member := names.symbol(f"x{name[len(family) :]}", self._for_web), Script
        ):
            typeset = replace(member, base=_own_latex(f"{{{self.style.names[family]}}}", family))
        elif name.startswith("p_") and name in self.graph.factors and name[2:] in self.graph.variables:
            typeset = Script(names.letter("p"), self.name(name[2:]))
        if name not in self.style.names and to_latex(typeset) in self._printed:
            typeset = plain
            while to_latex(typeset) in self._printed:
                typeset = row(typeset, Glyph("sign", "'", "′", 0.3))
        self._printed.add(to_latex(typeset))
        return Either(typeset, plain)

    def _free_letter(self, role: str, options: str) -> Glyph:
        """A letter that is not one of the model's names, nor the stem of one if it will have subscripts too."""
        stems = self._printed if role in ("probability", "total") else {t.split("_")[0] for t in self._printed}
        letters = [names.letter(option) for option in options]
        fallback = replace(letters[0], tex=rf"\tilde{{{letters[0].tex}}}", text=f"{letters[0].text}\u0303")
        return next((letter for letter in letters if letter.tex not in stems), fallback)


def conditional(head: Maths, outcomes: Iterable[Maths], conditions: Sequence[Maths]) -> Maths:
    """`p(a, b | c, d)`."""
    given = row(GIVEN, joined(COMMA, conditions)) if conditions else None
    return row(head, fenced(row(joined(COMMA, outcomes), given)))


def _own_latex(tex: str, text: str) -> Glyph:
    """LaTeX that the user gave as an option. It is the only text that is passed on as it is."""
    visible = re.sub(r"\\(math|text|bold|hat|bar|tilde|vec|operator)[a-z]*|[{}_^ ]", "", tex)
    spelt = names.symbol(visible.lstrip("\\"), for_web=True)
    width = 0.8 * len(re.sub(r"\\[A-Za-z]+", "x", visible))
    return Glyph("letter", tex, spelt.text if isinstance(spelt, Glyph) and spelt.kind == "letter" else text, width)


def _successor(name: str) -> str | None:
    match = re.fullmatch(r"(.*?)([0-9]{1,9})(\]?)", name)
    return f"{match[1]}{int(match[2]) + 1}{match[3]}" if match else None
