"""Replace a reference, such as `{{figure: words of its caption}}`, by what it names."""

import re
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

from qlib.course.slides import SlideError, explorers, figures, formulas, markup, tables
from qlib.course.slides.chapter import GAP, Chapter, has

FORMULA_OPTIONS = ("steps", "stacked", "lines")
# The options of each kind, besides `section` and `code`, which narrow the search.
BLOCKS = {
    "figure": ("part", "axis"),
    "explorer": (),
    "equation": FORMULA_OPTIONS,
    "formula": FORMULA_OPTIONS,
    "table": ("rows", "columns", "mark"),
    "output": ("from", "to", "rows", "columns"),
    "function": ("from", "to"),
    "code": ("from", "to"),
    "question": (),
}
IN_LINE = {"number": (), "value": ("row", "column"), "maths": ()}
BLOCK = re.compile(rf"\s*\{{\{{ *({'|'.join(BLOCKS)}) *:(.*)\}}\}}\s*")
# It ends at the first two braces that close nothing inside it.
INLINE = re.compile(r"\{\{ *([a-z]+) *:((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}\}")
OPTION = re.compile(r"\s*\|\s+(?=[a-z]+:\s|(?:steps|stacked)\s*(?:\||$))")
HOLE = "___"
NUMBER = r"(?<![\d.])(?<!\d,)([-−+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?)(?![.,]?\d)"


@dataclass
class Reference:
    kind: str
    words: str
    options: dict[str, str]

    @classmethod
    def read(cls, kind: str, text: str) -> "Reference":
        words, *given = OPTION.split(text)
        pairs = (option.partition(":") for option in given)
        options = {name.strip(): value.strip() for name, _, value in pairs}
        allowed = [*(BLOCKS | IN_LINE)[kind], "section", "code"]
        if unknown := [name for name in options if name not in allowed]:
            raise SlideError(f'"{unknown[0]}" is not one of its options: {", ".join(allowed)}')
        return cls(kind, words.strip(), options)

    def __getitem__(self, option: str) -> str:
        return self.options.get(option, "")

    def names(self, option: str) -> list[str]:
        return [name.strip() for name in self[option].split(";") if name.strip()]

    def find(self, chapter: Chapter, kind: str = "", words: str = "") -> Any:
        return chapter.find(kind or self.kind, words or self.words, self["section"], self["code"])


def block(found: re.Match[str], chapter: Chapter) -> str:
    """The HTML for a reference that has a line to itself."""
    try:
        return _block(Reference.read(found[1], found[2]), chapter)
    except SlideError as error:
        raise SlideError(f"{found[0].strip()}: {error}") from None


def _block(reference: Reference, chapter: Chapter) -> str:
    if reference.kind == "function":
        names = reference.words.split(";")
        source = "\n\n".join(reference.find(chapter, words=name) for name in names)
        return markup.code("\n".join(_excerpt(source, reference)), "python")
    content = reference.find(chapter)
    match reference.kind:
        case "figure":
            return figures.figure(content[0], content[1], reference["part"], reference["axis"])
        case "explorer":
            return explorers.explorer(content)
        case "equation" | "formula":
            steps, stacked = (name in reference.options for name in ("steps", "stacked"))
            return formulas.html(content, steps, stacked, reference.names("lines"))
        case "table":
            return content.html(*map(reference.names, ["rows", "columns", "mark"]))
        case "output":
            return f'<pre class="printed">{escape(_printed(content, reference))}</pre>'
        case "code":
            source = textwrap.dedent("\n".join(_excerpt(content[0], reference)))
            return markup.code(source, content[1])
    asked, answer = map(markup.MARKDOWN.render, content)
    return f'<div class="question">{asked}</div><div class="answer fragment">{answer}</div>'


def _with(words: str, lines: list[str]) -> list[int]:
    if found := [i for i, line in enumerate(lines) if has(line, words)]:
        return found
    raise SlideError(f'no line has "{words}"')


def _excerpt(text: str, reference: Reference) -> list[str]:
    lines = text.strip("\n").split("\n")
    lines = lines[_with(reference["from"], lines)[0] :]
    return lines[: _with(reference["to"], lines)[0] + 1] if reference["to"] else lines


def _printed(text: str, reference: Reference) -> str:
    lines = _excerpt(text, reference)
    if rows := reference.names("rows"):
        lines = [lines[i] for i in sorted({i for words in rows for i in _with(words, lines)})]
    if columns := reference.names("columns"):
        lines = tables.printed_columns(lines, columns)
    return "\n".join(lines)


def filled(text: str, chapter: Chapter) -> str:
    """The Markdown with the chapter's numbers and inline maths in the place of their references."""

    def fill(found: re.Match[str]) -> str:
        in_maths = len(re.findall(r"(?<!\\)\$\$?", INLINE.sub("", text[: found.start()]))) % 2
        try:
            return _in_line(found[1], found[2], chapter, bool(in_maths))
        except SlideError as error:
            raise SlideError(f"{found[0]}: {error}") from None

    done = INLINE.sub(fill, text)
    if unread := re.search(r"\{\{ *[A-Za-z]+ *:.*", done):
        raise SlideError(f"{unread[0]}: this reference is not closed, or its kind has a capital")
    return done


def _in_line(kind: str, text: str, chapter: Chapter, in_maths: bool) -> str:
    if kind in BLOCKS:
        raise SlideError("it needs a line to itself, on the slide and not in the notes")
    if kind not in IN_LINE:
        raise SlideError(f"the kinds of reference are {', '.join(BLOCKS | IN_LINE)}")
    reference = Reference.read(kind, text)
    if kind == "maths":
        return reference.find(chapter) if in_maths else f"${reference.find(chapter)}$"
    if kind == "value":
        value = reference.find(chapter, "table").value(reference["row"], reference["column"])
    else:
        value = _number(reference, chapter)
    if in_maths:
        return value.replace("%", r"\%").replace(",", "{,}")
    return re.sub(r"^-(?=\d)", "−", escape(value))


def _number(reference: Reference, chapter: Chapter) -> str:
    """The number in the phrase's hole. The phrase must stand in exactly one place."""
    if reference.words.count(HOLE) != 1:
        raise SlideError(f"write {HOLE} once, in the place of the number")
    # The text keeps its spaces here, or the numbers of a printed row would run together.
    signs = re.findall(rf"{HOLE}|\.\.\.|[^\s*`]", reference.words)
    special = {HOLE: NUMBER, GAP: r".{0,80}?"}
    pattern = r"[\s*`]*".join(special.get(sign) or re.escape(sign) for sign in signs)
    texts = chapter.among("text", reference["section"], reference["code"])
    known = reference.words.replace(HOLE, GAP)
    found = [
        number
        for item in texts
        if has(item.words, known)
        for number in re.findall(pattern, item.content, re.DOTALL | re.IGNORECASE)
    ]
    if len(found) != 1:
        raise SlideError(f"the chapter has this phrase {len(found)} times, and not once")
    return found[0]
