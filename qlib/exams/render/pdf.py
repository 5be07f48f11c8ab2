"""PDFs, by Typst. The template gets a paper as JSON, so a name is never read as markup."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import typst

from qlib.exams.figures import Figure
from qlib.exams.paper import Paper, Section, Task
from qlib.exams.records import Box
from qlib.exams.render import pandoc
from qlib.exams.render.fonts import typesetter_for
from qlib.exams.writing import counted, show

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
            "points": counted(box.points, "point"),
            "answer": box.key,
            "options": [
                {"letter": letter, "text": markup(text), "mistake": mistake and markup(mistake)}
                for letter, text, mistake in box.options
            ],
            "tolerance": show(box.tolerance),
            "mistakes": [(show(wrong), markup(text)) for text, wrong in box.mistakes.items()],
        }

    def task(task: Task) -> dict[str, Any]:
        return {
            "letter": task.letter,
            "points": counted(task.points, "point"),
            "ask": markup(task.part.ask),
            "solution": markup(task.part.solution),
            "figures": list(map(_figure, task.part.figures)),
            "solution-figures": list(map(_figure, task.part.solution_figures)),
            "code": task.part.code if task.part.starter else "",
            "lines": task.part.lines,
            "boxes": list(map(box, task.boxes)),
            "rubric": [(counted(n, "point"), markup(text)) for text, n in task.rubric.items()],
        }

    def section(section: Section) -> dict[str, Any]:
        return {
            "number": section.number,
            "title": section.title,
            "points": counted(section.points, "point"),
            "text": markup(section.variant.problem.text),
            "figures": list(map(_figure, section.variant.problem.figures)),
            "tasks": list(map(task, section.tasks)),
        }

    return paper.heading.model_dump() | {
        "id": paper.student.id,
        "name": paper.student.name,
        "instructions": paper.instructions,
        "points": counted(paper.points, "point"),
        "sections": list(map(section, paper.sections)),
    }
