"""Users' names and labels as mathematics. Whatever they hold, they stay text."""

import re
import unicodedata

from fgsym.render.maths import COMMA, Glyph, Maths, Script, digits, joined

_GREEK = dict(
    zip(
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi
        psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega vartheta varphi varsigma epsilon""".split(),
        "αβγδεζηθικλμνξπρστυϕχψωΓΔΘΛΞΠΣΥΦΨΩϑφςϵ",
        strict=True,
    )
)
_COMMANDS = {letter: f"\\{name}" for name, letter in _GREEK.items()} | {"µ": r"\mu"}
# Greek letters that LaTeX spells with Latin ones.
_COMMANDS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_GREEK["epsilon"] = "ε"
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True))
_LETTERS = {"ı": r"\i", "ß": r"\ss", "æ": r"\ae", "Æ": r"\AE", "œ": r"\oe", "Œ": r"\OE", "ø": r"\o", "Ø": r"\O"}
_LETTERS |= {"ł": r"\l", "Ł": r"\L"}
# In mathematics, since text fonts differ in these and web renderers lack their commands.
_SIGNS = {"\\": r"\backslash", "~": r"\sim", "^": r"\wedge", "<": "<", ">": ">", "|": "|", "{": r"\{", "}": r"\}"}
_SIGNS |= {"_": r"\_", "%": r"\%", "$": r"\$", "&": r"\&", "#": r"\#", '"': r"\prime\prime", "`": r"\prime"}
_SIGNS |= {"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "±": r"\pm", "×": r"\times", "−": "-", "→": r"\to", "∞": r"\infty"}
_SIGNS |= {"°": r"{}^\circ", "·": r"\cdot", "²": "{}^2", "³": "{}^3", "–": r"\text{--}", "’": r"\text{'}"} | _COMMANDS
_ITALIC_WIDTHS = dict.fromkeys("MW", 1.09) | {"m": 0.88, "w": 0.75} | dict.fromkeys("fnhuxϕφψωμ", 0.66)
_ITALIC_WIDTHS |= dict.fromkeys("fnhux", 0.6) | dict.fromkeys("ilt", 0.37) | dict.fromkeys("bce", 0.47)
_UPRIGHT_WIDTHS = {"M": 0.92, "W": 1.03, "m": 0.84, "w": 0.73, "%": 0.84, "I": 0.37, "_": 0.4, "@": 0.78}
_UPRIGHT_WIDTHS |= dict.fromkeys("iljft.,;:'!|[]ı", 0.36) | dict.fromkeys("rscez()/- ", 0.45) | dict.fromkeys("ago0123456789", 0.5)


def letter(character: str) -> Glyph:
    """A Latin or Greek letter, as a mathematical symbol."""
    width = _ITALIC_WIDTHS.get(character, 0.92 if character.isupper() else 0.55 if character.isascii() else 0.64)
    return Glyph("letter", _COMMANDS.get(character, character), character, width)


def verbatim(text: str, for_web: bool) -> Glyph:
    """Any text, upright and letter for letter."""
    text = "".join(c if c.isprintable() else "\ufffd" for c in text)
    if re.fullmatch(r"[A-Za-z0-9_]+", text):
        return Glyph("word", rf"\mathrm{{{text}}}".replace("_", r"\_"), text, sum(map(_upright_width, text)))
    pieces, width = [], 0.0
    for signs, plain in re.findall(f"([{re.escape(''.join(_SIGNS))}])|([^{re.escape(''.join(_SIGNS))}]+)", text):
        spelt = [c if for_web else _spelt(c) or f"[U+{ord(c):04X}]" for c in plain]
        words = re.sub(r"([-'!?,])(?=[-'`,])", r"\1{}", "".join(spelt))  # no ligatures
        pieces.append(f"{{{_SIGNS[signs]}}}" if signs else rf"\text{{{words}}}")
        width += 0.8 if signs else sum(_upright_width(c) if for_web or _spelt(c) else 4.8 for c in plain)
    return Glyph("word", "".join(pieces) or r"\text{``''}", text, width)


def unprintable(text: str) -> bool:
    """Whether some character is beyond the fonts of a plain pdflatex, and is shown by its code."""
    return any(character not in _SIGNS and _spelt(character) is None for character in text)


def symbol(name: str, for_web: bool) -> Maths:
    """A name as a person would write it: `x1` and `f_a` with subscripts, `theta` in Greek, and a word upright."""
    if head := _head(name):
        return head
    match = re.fullmatch(r"([^\W\d_]+?)(?:_(\w+)|([0-9]+))|([a-z])([A-Z])", name)
    if match and (stem := match[1] or match[4]):
        index = match[2] or match[3] or match[5]
        if head := _head(stem):
            return Script(head, _index(index, for_web))
        if index.isascii() and index.isdigit():
            return Script(verbatim(stem, for_web), digits(index))
    return verbatim(name, for_web)


def _head(text: str) -> Glyph | None:
    text = _GREEK.get(text, text)
    return letter(text) if text in _COMMANDS or (len(text) == 1 and text.isascii() and text.isalpha()) else None


def _index(text: str, for_web: bool) -> Maths:
    pieces = text.split("_")
    if all(re.fullmatch(r"[0-9]+", piece) or _head(piece) for piece in pieces):
        return joined(COMMA, (_head(piece) or digits(piece) for piece in pieces))
    return symbol(text, for_web) if len(pieces) == 1 else verbatim(text, for_web)


def _spelt(character: str) -> str | None:
    """A character in LaTeX's text mode, with no package."""
    if character.isascii():
        return character
    base, *marks = unicodedata.normalize("NFD", character)
    if not (base.isascii() or base in _LETTERS) or not all(mark in _ACCENTS for mark in marks):
        return None
    text = _LETTERS.get(base, r"\i" if base == "i" and marks and marks[0] < "\u0320" else base)
    for mark in marks:
        text = f"\\{_ACCENTS[mark]}{{{text}}}"
    return f"{{{text}}}"


def _upright_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return _UPRIGHT_WIDTHS.get(character, 0.56 if character.islower() else 0.78)
