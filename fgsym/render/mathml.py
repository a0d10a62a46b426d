"""Mathematics as MathML Core, which browsers show with no script and no download."""

from html import escape

from fgsym.render.maths import Brace, Either, Fraction, Glyph, Maths, Matrix, Operator, Root, Row, Script

_BRACKET_SIZES = (100, 120, 170, 220)
_LARGE = {"Σ": "∑"}


def to_mathml(item: Maths) -> str:
    """One element. The brackets of matrices and the braces are drawn by classes, so they need no special font."""
    match item:
        case Glyph():
            return _glyph(item)
        case Row(items):
            return f"<mrow>{''.join(map(to_mathml, items))}</mrow>"
        case Script(base, below, above):
            tag = "msubsup" if below and above else "msub" if below else "msup"
            return _element(tag, *(part for part in (base, below, above) if part))
        case Fraction(numerator, denominator, small):
            style = f'<mfrac displaystyle="{str(not small).lower()}">'
            return _element("mfrac", numerator, denominator).replace("<mfrac>", style, 1)
        case Operator(symbol, below, above):
            sign = f'<mtext class="large">{_LARGE[symbol.text]}</mtext>' if symbol.text in _LARGE else _glyph(symbol)
            tag = "munderover" if above else "munder"
            return f'<{tag} class="operator">{sign}{to_mathml(below)}{to_mathml(above) if above else ""}</{tag}>'
        case Root(body):
            return _element("msqrt", body)
        case Matrix(rows):
            lines = ("".join(_element("mtd", entry) for entry in line) for line in rows)
            table = "".join(f"<mtr>{line}</mtr>" for line in lines)
            return f'<mrow class="matrix{" cases" * item.is_cases}"><mtable>{table}</mtable></mrow>'
        case Brace(body, label):
            return f'<munder><mrow class="brace">{to_mathml(body)}</mrow>{to_mathml(label)}</munder>'
        case Either(typeset):
            return to_mathml(typeset)


def _element(tag: str, *children: Maths) -> str:
    return f"<{tag}>{''.join(map(to_mathml, children))}</{tag}>"


def _glyph(glyph: Glyph) -> str:
    text = escape(glyph.text)
    match glyph.kind:
        case "letter":
            return f'<mtext class="letter">{text}</mtext>'
        case "word" | "number":
            return f"<mtext>{text}</mtext>"
        case "function" if glyph.text == "∫":
            return '<mtext class="large">∫</mtext>'
        case "function":
            return f'<mtext class="function">{text}</mtext>'
        case "times" | "space":
            return f'<mspace width="{glyph.width}em"></mspace>'
        case "open" | "close" if glyph.size:
            return f'<mtext class="bracket" style="--size: {_BRACKET_SIZES[glyph.size]}%">{text}</mtext>'
        case "open" | "close" | "sign" | "stop":
            return f"<mtext>{text}</mtext>"
        case _:
            return f'<mo form="infix" stretchy="false">{text}</mo>'
