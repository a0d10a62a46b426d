"""TeX's own reading of a source: tokens, comments and the user's macros."""

import re
from collections import deque
from dataclasses import dataclass
from itertools import islice

from fgsym import limits
from fgsym.check.reading.tokens import Token
from fgsym.errors import InputError

_TEX = re.compile(
    r"""(?P<skip>%[^\n]*|\\begin\{(?P<raw>verbatim\*?|comment|lstlisting|minted)\}.*?\\end\{(?P=raw)\}
    |\\verb\*?(?P<mark>[^A-Za-z\s])[^\n]*?(?P=mark)|\\iffalse\b.*?\\(else|fi)\b|\\(url|href)\{[^{}\n]*\})
    |(?P<command>\\[A-Za-z]+|\\[^\n])|(?P<space>\s+|\\)|(?P<letter>[^\W\d_])|(?P<number>[0-9])|(?P<sign>.)""",
    re.VERBOSE | re.DOTALL,
)
_DEFINERS = {r"\newcommand", r"\renewcommand", r"\providecommand", r"\def", r"\DeclareMathOperator", r"\let"}
_LONGEST_NAME = 40
Stream = deque[Token]


@dataclass(frozen=True)
class _Macro:
    body: list[Token]
    arguments: int = 0
    default: list[Token] | None = None


def expanded(text: str) -> Stream:
    """The tokens of a LaTeX source with its macros expanded. An expansion stands on the line of its use."""
    stream, result = Stream(_tokens(text)), Stream()
    budget = limits.MACRO_TOKENS + 10 * len(stream)
    macros: dict[str, _Macro] = {}
    while stream:
        token = stream.popleft()
        if token.text in (r"\begin", r"\end") and (name := _environment_name(stream)) and token.text + name in macros:
            argument(stream)
            token = token._replace(text=token.text + name)
        if token.text in (r"\newenvironment", r"\renewenvironment"):
            name, count = "".join(part.text for part in argument(stream)), _count(stream)
            default = optional(stream)
            macros[rf"\begin{name}"], macros[rf"\end{name}"] = (
                _Macro(argument(stream), count, default),
                _Macro(argument(stream)),
            )
        elif token.text in _DEFINERS:
            _define(token, stream, macros)
        elif token.kind == "word":
            result.append(token._replace(kind="command" if token.text.startswith("\\") else "letter"))
        elif macro := macros.get(token.text):
            given = [] if macro.default is None else [optional(stream) or macro.default]
            given += [argument(stream) for _ in range(macro.arguments - len(given))]
            body = _substituted(macro.body, given, token)
            budget -= len(body) + 1
            if budget < 0:
                raise InputError(f"the macro {token.text} on line {token.line} expands without end")
            stream.extendleft(reversed(body))
        else:
            result.append(token)
    return result


def _tokens(text: str) -> list[Token]:
    tokens, line, line_start = [], 1, 0
    for match in _TEX.finditer(text):
        if match.lastgroup != "skip":
            tokens.append(Token(match.lastgroup, match[0], line, match.start() - line_start + 1))  # type: ignore[arg-type]
        if "\n" in match[0]:
            line, line_start = line + match[0].count("\n"), match.start() + match[0].rindex("\n") + 1
    return tokens


def _define(definer: Token, stream: Stream, macros: dict[str, _Macro]) -> None:
    skip(stream, "*")
    name = "".join(token.text for token in argument(stream)).strip()
    if definer.text == r"\def":
        count = 0
        while stream and stream[0].text != "{":
            count += stream.popleft().text == "#"
        macro = _Macro(argument(stream), count)
    elif definer.text == r"\let":
        skip(stream, "=")
        body = argument(stream)
        # The alias keeps today's meaning, even if the original is later defined in terms of the alias.
        macro = macros.get(body[0].text, _Macro([body[0]._replace(kind="word")])) if body else _Macro([])
    elif definer.text == r"\DeclareMathOperator":
        name_of, opening, closing = (definer._replace(text=text) for text in (r"\operatorname", "{", "}"))
        macro = _Macro([name_of, opening._replace(kind="sign"), *argument(stream), closing._replace(kind="sign")])
    else:
        count, default = _count(stream), optional(stream)
        macro = _Macro(argument(stream), count, default)
    if name.startswith("\\") and (definer.text != r"\providecommand" or name not in macros):
        macros[name] = macro


def _count(stream: Stream) -> int:
    digits = "".join(token.text for token in optional(stream) or ()).strip()
    return int(digits) if re.fullmatch("[0-9]", digits) else 0


def _environment_name(stream: Stream) -> str:
    """The name in the braces at the front of the stream, which stay there."""
    return "".join(token.text for token in islice(stream, 1, _LONGEST_NAME)).partition("}")[0]


def _substituted(body: list[Token], given: list[list[Token]], use: Token) -> list[Token]:
    result: list[Token] = []
    for token in body:
        if result and result[-1].text == "#" and token.kind == "number" and 1 <= int(token.text) <= len(given):
            result[-1:] = given[int(token.text) - 1]
        else:
            result.append(token._replace(line=use.line, column=use.column))
    return result


def next_token(stream: Stream) -> Token | None:
    """The token at the front of the stream, once any spaces are taken from it."""
    while stream and stream[0].kind == "space":
        stream.popleft()
    return stream[0] if stream else None


def skip(stream: Stream, text: str) -> bool:
    """Take a token from the stream if it is the next."""
    return bool((token := next_token(stream)) and token.text == text and stream.popleft())


def argument(stream: Stream) -> list[Token]:
    """What the next braces hold, or else the next token."""
    if skip(stream, "{"):
        return _until(stream, "}")
    return [stream.popleft()] if stream else []


def optional(stream: Stream) -> list[Token] | None:
    return _until(stream, "]") if skip(stream, "[") else None


def _until(stream: Stream, closing: str) -> list[Token]:
    tokens, level = [], 0
    while stream and ((token := stream.popleft()).text != closing or level):
        level += (token.text == "{") - (token.text == "}")
        tokens.append(token)
    return tokens
