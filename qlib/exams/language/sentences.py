"""The sentences that a Python file gives to `tr` and `trn`, and what a translation must keep."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from string import Formatter
from typing import NamedTuple

from qlib.exams.writing import unindent

LITERALS = {"tr": 1, "trn": 2}
LIBRARY = Path(__file__).parents[1]


class Sentence(NamedTuple):
    """`forms` holds the text, or its singular and its plural."""

    forms: tuple[str, ...]

    @property
    def key(self) -> str:
        return key_of(self.forms[0])

    @property
    def id(self) -> str | tuple[str, ...]:
        return self.forms if len(self.forms) > 1 else self.forms[0]


def key_of(template: str) -> str:
    return " ".join(template.split())


def unwrapped(template: str) -> str:
    """Without the line breaks that mean nothing, as a translator sees it."""
    text = unindent(template)
    if "```" in text or text.startswith("#"):
        return text
    text = re.sub(r"\$\$[^$]+\$\$", lambda formula: key_of(formula[0]), text)
    return re.sub(r"(?<!\n)\n(?!\n| *(?:[-*+] |\d+[.)] |[|#>])) *", " ", text)


@cache
def sentences_in(path: Path, code: bytes) -> tuple[Sentence, ...]:
    """In the order of the file. Babel's extractor would pass over an f-string in silence."""
    try:
        nodes = ast.walk(ast.parse(code))
    except SyntaxError as error:
        raise ValueError(f"{path}, line {error.lineno}: {error.msg}.") from None
    found: dict[str, Sentence] = {}
    calls = [node for node in nodes if isinstance(node, ast.Call) and _name(node) in LITERALS]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        wanted = LITERALS[_name(call)]
        texts = [getattr(argument, "value", None) for argument in call.args[:wanted]]
        forms = tuple(unwrapped(text) for text in texts if isinstance(text, str))
        if len(forms) < wanted:
            raise ValueError(
                f"{path}, line {call.lineno}: {_name(call)} needs its text in plain quotes, not "
                f'in an f-string or a variable. Write tr("It is {{x}}.", x=x).'
            )
        sentence = Sentence(forms)
        if sentence.key and (len(forms) > 1 or sentence.key not in found):
            found[sentence.key] = sentence
    return tuple(found.values())


def _name(call: ast.Call) -> str:
    return getattr(call.func, "id", None) or getattr(call.func, "attr", "")


@cache
def library_sentences() -> tuple[Sentence, ...]:
    codes = {path: path.read_bytes() for path in sorted(LIBRARY.rglob("*.py"))}
    found = {
        sentence.key: sentence
        for path, code in codes.items()
        if re.search(rb"\btrn?\(", code)
        for sentence in sentences_in(path, code)
    }
    return tuple(found.values())


def faults(sentence: Sentence, translation: str) -> Iterator[str]:
    """Why the translation cannot stand for the sentence."""
    english = sentence.forms[-1]
    try:
        wanted, given = _placeholders(english), _placeholders(translation)
    except ValueError:
        yield "a brace is not closed. LaTeX's braces are doubled"
        return
    # A form for one number only may spell it out.
    optional = {"{n}"} if len(sentence.forms) > 1 else set()
    if unknown := given - wanted - optional:
        yield f"the English has no placeholder {', '.join(sorted(unknown))}"
    if lost := wanted - given - optional:
        yield f"it lacks the placeholder {', '.join(sorted(lost))}"
    for mark, name in [("$", "dollar signs"), ("`", "backticks")]:
        if (_unescaped(mark, translation) - _unescaped(mark, english)) % 2:
            yield f"its {name} are not in pairs"
    if _open_braces(translation) != _open_braces(english):
        yield "its doubled braces are not in pairs"
    if _decimals(translation) != _decimals(english):
        yield (
            "its decimals are not those of the English. Write them with a point, which becomes "
            "the language's own mark, and write thousands with no separator"
        )
    if _is_comment(english) and not _is_comment(translation):
        yield "each line of a comment must begin with #"


def _is_comment(text: str) -> bool:
    return all(line.startswith("#") for line in text.splitlines())


def _placeholders(template: str) -> set[str]:
    """As they are written, so that {x.real}, {x!r} and {x:9} are not {x}."""
    return {
        "{" + name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "") + "}"
        for _, name, spec, conversion in Formatter().parse(template)
        if name is not None
    }


def _unescaped(mark: str, text: str) -> int:
    return re.sub(r"\\.", "", text).count(mark)


def _open_braces(template: str) -> int:
    text = "".join(literal for literal, *_ in Formatter().parse(template))
    return _unescaped("{", text) - _unescaped("}", text)


def _decimals(text: str) -> set[str]:
    return set(re.findall(r"\d+\.\d+", text))
