"""One question of one paper as Markdown, and the three places that it can be read from."""

import json
import re
from collections.abc import Iterable, Iterator
from html import unescape
from pathlib import Path
from typing import NamedTuple

from qlib.exams.figures import Figure
from qlib.exams.language import localise
from qlib.exams.paper import Section
from qlib.exams.records import QuestionRecord, paper_folder
from qlib.exams.roster import Student
from qlib.exams.writing import literal

# The cells of solution.ipynb, in any language.
OPENING = re.compile(r"## \D*(?P<number>\d+)\. (?P<title>.*) \(.*\)\s*(?P<text>(?s:.*))")
PART = re.compile(
    r"\*\*\((?P<letter>[a-z])\)\*\* \*[^*]+\* (?P<ask>.*?)\n\n\*\*\w\w+\.\*\*\s(?P<solution>.*)",
    re.DOTALL,
)
FIGURE = re.compile(r'<img src="([^"]*)" alt="([^"]*)"[^>]*>')
OPTION = re.compile(r"^\*\*[A-Z]\.\*\* .*$", re.MULTILINE)
KEY_LINE = re.compile(r"^\*\*(Q\d+\.\d+)\*\* .*\*\*([^*]+)\*\*$", re.MULTILINE)


class SheetPart(NamedTuple):
    boxes: list[str]
    ask: str = ""
    solution: str = ""
    code: str = ""
    criteria: tuple[tuple[str, float], ...] = ()


class Sheet(NamedTuple):
    """`notice` tells the marker what is missing, or does not come from the exam's folder."""

    title: str
    text: str
    parts: dict[str, SheetPart]
    notice: str = ""


def from_section(section: Section) -> Sheet:
    parts = {
        f"Q{section.number}{task.letter}": SheetPart(
            [box.id for box in task.boxes],
            _illustrated(task.part.ask, task.part.figures),
            _illustrated(task.part.solution, task.part.solution_figures),
            task.part.code if task.part.starter else "",
            tuple(task.rubric.items()),
        )
        for task in section.tasks
    }
    problem = section.variant.problem
    return Sheet(literal(section.title), _illustrated(problem.text, problem.figures), parts)


def _illustrated(text: str, figures: Iterable[Figure]) -> str:
    return "\n\n".join([text, *(_image(figure.image().uri, figure.alt) for figure in figures)])


def _image(address: str, alt: str) -> str:
    return f"![{literal(alt)}]({address})"


def _without_html(text: str) -> str:
    return FIGURE.sub(lambda figure: _image(figure[1], unescape(figure[2])), text)


def from_key(number: int, key: QuestionRecord) -> Sheet:
    """The key does not say to which part a box belongs, so the boxes make a part of their own."""
    boxes = {f"Q{number}": SheetPart([box.id for box in key.boxes])} if key.boxes else {}
    return Sheet("", "", boxes | {name: SheetPart([]) for name in key.written})


def from_notebook(exam: Path, student: Student, number: int, key: QuestionRecord) -> Sheet | None:
    """The solution that was made with the paper, unless it has gone or disagrees with the key."""
    try:
        cells = json.loads((paper_folder(exam, student) / "solution.ipynb").read_bytes())["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    matches = _question_in(map(_without_html, texts), number)
    if (opening := next(matches, None)) is None:
        return None
    parts: dict[str, SheetPart] = {}
    answers: dict[str, str] = {}
    for part in matches:
        found = dict(KEY_LINE.findall(part["solution"]))
        solution = KEY_LINE.sub("", part["solution"]).strip()
        ask = OPTION.sub("", part["ask"])  # The key has the options.
        parts[f"Q{number}{part['letter']}"] = SheetPart(list(found), ask, solution)
        answers |= found
    if answers != {box.id: localise(box.key) for box in key.boxes} or key.written.keys() - parts:
        return None
    return Sheet(opening["title"], opening["text"], parts)


def _question_in(texts: Iterable[str], number: int) -> Iterator[re.Match[str]]:
    """The question's opening, and then its parts."""
    inside = False
    for text in texts:
        if opening := OPENING.fullmatch(text):
            inside = int(opening["number"]) == number
        if inside and (found := opening or PART.fullmatch(text)):
            yield found
