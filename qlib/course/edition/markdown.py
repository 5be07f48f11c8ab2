"""The little of Markdown that fitting a page needs. A parser would not give the same text back."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

LINK = re.compile(
    r"(?<![!\\])\[(?P<words>(?:\\.|[^\[\]\\]|\[[^\[\]]*\])*)\]"
    r"""\((?P<address><[^>\n]*>|(?:[^\s()]|\([^\s()]*\))*)(?:\s+"[^"\n]*")?\)"""
)
FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`\n]*)$")
HOLDS_PROSE = re.compile(r"\{(?!code|eval-rst|math|raw)")
VERBATIM = re.compile(r"(?s:<script\b.*?</script>)|(?<!`)(`+)[^`\n].*?(?<!`)\1(?!`)")
# From Unicode's range for private use.
STAND_IN = re.compile("\ue000(\\d+)\ue001")


def without_code(text: str) -> tuple[str, Callable[[str], str]]:
    """The text with a stand-in for each piece of code, and the function that puts them back."""
    pieces: list[str] = []

    def stand_in(code: str) -> str:
        pieces.append(code)
        return f"\ue000{len(pieces) - 1}\ue001"

    def restore(changed: str) -> str:
        return STAND_IN.sub(lambda found: pieces[int(found[1])], changed)

    parts = []
    for is_code, lines in groupby(_fenced(text), key=lambda line: line[0]):
        part = "\n".join(line for _, line in lines)
        indent = part[: len(part) - len(part.lstrip(" "))]
        if is_code:
            parts.append(indent + stand_in(part.removeprefix(indent)))
        else:
            parts.append(VERBATIM.sub(lambda code: stand_in(code[0]), part))
    return "\n".join(parts), restore


def _fenced(text: str) -> Iterator[tuple[bool, str]]:
    """Each line, and whether it is part of a block of code."""
    directives: list[str] = []
    code = ""
    for line in text.split("\n"):
        was_code, fence = bool(code), FENCE.match(line)
        signs, info = (fence[1], fence[2].strip()) if fence else ("", "")
        if code:
            code = "" if signs.startswith(code) and not info else code
        elif HOLDS_PROSE.match(info):
            directives.append(signs)
        elif directives and signs.startswith(directives[-1]) and not info:
            directives.pop()
        else:
            code = signs
        yield was_code or bool(code), line


def escaped(text: str) -> str:
    """Markdown, on one line, that shows exactly this text."""
    return re.sub(r"([\\`*_\[\]<>#$&{}|~])", r"\\\1", " ".join(text.split()))
