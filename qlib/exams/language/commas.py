"""Decimal commas in Markdown. Code and addresses keep their points."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

PIECE = re.compile(
    r"""
    (?P<verbatim>
        ^[ ]*(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^[ ]*(?P=fence)|\Z)
      | (?<=\n\n)(?:[ ]{4}.*\n?)+
      | \\[!-~]
      | (?<!`)(?P<ticks>`+)(?!`)(?s:.+?)(?<!`)(?P=ticks)(?!`)
      | \]\([^)\s]*\) | \b(?:https?://|www\.|doi:)\S+ | (?<![\w.+-])[\w.+-]+@[\w.-]+
    )
    | (?P<maths> \$\$(?:\\.|[^$\\])+\$\$ | \$(?!\s)(?:\\.|[^$\\])+(?<!\s)\$ )
    """,
    re.VERBOSE | re.MULTILINE,
)
# Not the box Q1.1, the version 1.2.3 or the file 1.5.csv.
DECIMAL = re.compile(r"(?<![^\W_])(?<!\w[._])(\d+)\.(\d+)(?!\d|\.\w)")
TOKEN = re.compile(
    r"""
    (?P<words> \\(?:text\w*|mbox)\{[^{}]*\} )
    | (?P<length> \\(?:[hv]space\*?\{[^{}]*\}|\\\[[^\]]*\]) )
    | (?P<decimal> \d+\.\d+ )
    | (?P<written> (?<![\d,])\d+(?:\{,\}|,)\d+(?![.,]?\d) )
    | (?P<opening> \\?[{] | [(\[] | \\langle )
    | (?P<closing> \\?[}] | [)\]] | \\rangle )
    | (?P<comma> ,(?!\s*(?:\$|&|\\\\|\\q?quad|\\text|\\end)) )
    | \\[a-zA-Z]+ | \\. | \d+
    """,
    re.VERBOSE,
)
IN_BRACKETS = re.compile(r"(?:(?<=[(\[{])|(?<=[(\[]-))\d+,\d+(?:\\right)?\\?[)\]}]")
NUMBER_FOLLOWS = re.compile(r"(?:\s|\\[ ,;:])*[-+−]?\d")
# While prose is rewritten, each piece of maths or code is one of these characters.
A_DECIMAL, AN_INTEGER, OTHER = "\ufdd0", "\ufdd1", "\ufdd2"
ITEM = rf"(?:[-+−]?\d+(?:\.\d+)?(?:e[-+]\d+)?%?|[{A_DECIMAL}{AN_INTEGER}])"
ROW = re.compile(rf"(?<![\w.])(?<!\d,){ITEM}(?:,\s+{ITEM})+(?![.,]?\d)")
BRACKETS = re.compile(r"[(\[](?:[^()\[\]]|\([^()]*\))*[)\]]")
TWO_WORDS = re.compile(r"[^\W\d]{2}\s+[\w$\ufdd0-\ufdd2]|[\w\ufdd0-\ufdd2]\s+[^\W\d]{2,}\b(?!\()")


def with_decimal_commas(markdown: str) -> str:
    r"""Points become commas, and the commas between numbers become semicolons.

    A comma that stands alone between digits is a decimal comma already, and stays.

    >>> print(with_decimal_commas(r"Q1.1 is 2.5, or $\max(0, 2.5)$, or `max(0, 2.5)`."))
    Q1.1 is 2,5, or $\max(0; 2{,}5)$, or `max(0, 2.5)`.
    """
    return _rewritten(markdown, _prose, _maths)


def without_tight_commas(markdown: str) -> str:
    """Rewrite the English commas between digits, which would be read as decimal commas.

    >>> print(without_tight_commas("10,000 or $10{,}000$ points in $[0,1]$"))
    10000 or $10000$ points in $[0, 1]$
    """

    def plain(separator: str) -> Callable[[str], str]:
        thousands = rf"(?<![\d.,])[1-9]\d{{0,2}}(?:{re.escape(separator)}\d{{3}})+(?!,?\d)"
        return lambda text: re.sub(
            r"(?<=\d),(?=\d)", ", ", re.sub(thousands, lambda n: n[0].replace(separator, ""), text)
        )

    return _rewritten(markdown, plain(","), plain("{,}"))


def _rewritten(markdown: str, prose: Callable[[str], str], maths: Callable[[str], str]) -> str:
    pieces = []

    def set_aside(piece: re.Match[str]) -> str:
        pieces.append(maths(piece[0]) if piece["maths"] else piece[0])
        if re.fullmatch(r"\$[-+]?\d+(\.\d+)?(\\%)?\$", piece[0]):
            return A_DECIMAL if "." in piece[0] else AN_INTEGER
        return OTHER

    marks = f"[{A_DECIMAL}-{OTHER}]"
    text, put_back = prose(PIECE.sub(set_aside, re.sub(marks, "", markdown))), iter(pieces)
    return re.sub(marks, lambda _: next(put_back), text)


def _prose(text: str) -> str:
    def separated(items: re.Match[str]) -> str:
        has_decimal = A_DECIMAL in items[0] or DECIMAL.search(items[0])
        if not has_decimal or TWO_WORDS.search(items[0]):
            return items[0]
        return re.sub(r",(?!\d)|(?<!\d),", ";", items[0])

    return DECIMAL.sub(r"\1,\2", ROW.sub(separated, BRACKETS.sub(separated, text)))


@dataclass
class _Group:
    """What stands between two brackets. Its commas all change, or none does."""

    commas: list[int] = field(default_factory=list)
    has_decimal: bool = False
    has_adjacent_numbers: bool = False


def _maths(formula: str) -> str:
    letters, groups = list(formula), [_Group()]

    def close() -> None:
        group = groups.pop()
        for place in group.commas if group.has_decimal or group.has_adjacent_numbers else ():
            letters[place] = ";"

    for token in TOKEN.finditer(formula):
        start, end, kind = *token.span(), token.lastgroup
        if kind == "words":
            letters[start:end] = _prose(token[0])
        elif kind in ("decimal", "written"):
            # Alone in brackets, 0,1 may be an interval, and keeps LaTeX's space after its comma.
            is_loose = "{" in token[0] or IN_BRACKETS.match(formula, start)
            marks = "." if is_loose else ".,"
            letters[start:end] = ["{,}" if letter in marks else letter for letter in token[0]]
            for group in groups:
                group.has_decimal = True
        elif kind == "opening":
            groups.append(_Group())
        elif kind == "closing" and len(groups) > 1:
            close()
        elif kind == "comma":
            groups[-1].commas.append(start)
            if formula[:start].rstrip()[-1].isdigit() and NUMBER_FOLLOWS.match(formula, end):
                groups[-1].has_adjacent_numbers = True
    while groups:
        close()
    return "".join(letters)
