"""PDFs, by Typst. The template gets a paper as JSON, so a name is never read as markup."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import typst

from qlib.exams.figures import Figure
from qlib.exams.language import current, in_points, number, tr
from qlib.exams.paper import Paper, Section, Task
from qlib.exams.records import Box
from qlib.exams.render import pandoc
from qlib.exams.render.fonts import typesetter_for

TEMPLATE = Path(__file__).with_name("paper.typ")


def pdfs(paper: Paper, kinds: Iterable[str], as_image: bool = False) -> list[bytes]:
    """The paper as each of `kinds`: "sheet", "solution" or "rubric".

    With `as_image`, each is one long PNG image instead.
    """
    texts: list[str] = []
    _document(paper, texts.append)
    document = _document(paper, pandoc.fragments(texts, "typst").__getitem__)
    content = json.dumps(document | {"one-page": as_image}, ensure_ascii=False)
    output: dict[str, Any] = {"format": "png", "ppi": 100} if as_image else {}
    compiler, fonts = typesetter_for(content, paper.student.id)
    template, inputs = TEMPLATE.read_bytes(), {"paper": content, "fonts": fonts}
    try:
        return [
            cast(bytes, compiler.compile(template, sys_inputs=inputs | {"kind": kind}, **output))
            for kind in kinds
        ]
    except typst.TypstError as error:
        raise ValueError(f"A question's text cannot be typeset: {error.message}") from None


def _figure(figure: Figure) -> dict[str, Any]:
    """Typst's inputs are text, so the image travels inside an SVG element."""
    image = figure.image()
    size = 'width="{}" height="{}"'.format(*image.pixels)
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="{image.uri}"/></svg>'
    return {"svg": svg, "alt": figure.alt, "inches": image.width}


def _document(paper: Paper, markup: Callable[[str], Any]) -> dict[str, Any]:
    """What the template reads. `markup` is applied to each piece of Markdown."""

    def box(box: Box) -> dict[str, Any]:
        return {
            "id": box.id,
            "label": markup(box.label),
            "points": in_points(box.points),
            "answer": box.answer if isinstance(box.answer, str) else _signed(box.answer),
            "tolerance": number(box.tolerance),
            "mistakes": [
                (tr("Not {value}:", value=_signed(wrong)), markup(text))
                for text, wrong in box.mistakes.items()
            ],
            "options": [
                {"letter": letter, "text": markup(text), "mistake": mistake and markup(mistake)}
                for letter, text, mistake in box.options
            ],
        }

    def task(task: Task) -> dict[str, Any]:
        return {
            "letter": task.letter,
            "points": in_points(task.points),
            "ask": markup(task.part.ask),
            "figures": list(map(_figure, task.part.figures)),
            "solution": markup(task.part.solution),
            "solution-figures": list(map(_figure, task.part.solution_figures)),
            "code": task.part.code if task.part.starter else "",
            "lines": task.part.lines,
            "boxes": list(map(box, task.boxes)),
            "rubric": [(in_points(n), markup(text)) for text, n in task.rubric.items()],
        }

    def section(section: Section) -> dict[str, Any]:
        return {
            "heading": section.heading,
            "points": in_points(section.points),
            "text": markup(section.variant.problem.text),
            "figures": list(map(_figure, section.variant.problem.figures)),
            "tasks": list(map(task, section.tasks)),
        }

    return paper.heading.model_dump(include={"date", "page"}) | {
        "language": current().tag.partition("-")[0],
        "id": paper.student.id,
        "name": paper.student.name,
        "instructions": paper.instructions,
        "words": _words(paper),
        "how-to-mark": markup(_how_to_mark()),
        "sections": list(map(section, paper.sections)),
    }


def _words(paper: Paper) -> dict[str, Any]:
    """The template's own words, as plain text."""
    title, paper_id = paper.heading.title, paper.student.id
    return {
        "title": {
            "sheet": title,
            "solution": tr("{title}: worked solution", title=title),
            "rubric": tr("{title}: marking rubric", title=title),
        },
        "total": f"{tr('Total:')} {in_points(paper.points)}",
        "name": tr("Name:"),
        "paper": tr("Paper:"),
        "footer": tr("Paper {id}", id=paper_id),
        "page": tr("{page} of {pages}", page="{page}", pages="{pages}"),
        "written": tr("Written"),
        "no-credit": tr("No credit:"),
        "right-number": tr("Within the tolerance in the student's key."),
        "right-letter": tr("The letter in the student's key."),
        "whose-rubric": tr(
            "This rubric holds for every paper. Its wording is that of paper {id}; each student's "
            "numbers are in that student's worked solution.",
            id=paper_id,
        ),
    }


def _how_to_mark() -> str:
    return tr(
        "`qlib grade` marks the boxes. Award each written criterion in full, in half or not at "
        "all. Enter the points with `qlib mark`, or as a sum for each part in `responses.csv`. "
        "Follow an error through: a right method applied to an earlier wrong number earns the "
        "criterion."
    )


def _signed(value: float) -> str:
    return re.sub("^-", "−", number(value))
