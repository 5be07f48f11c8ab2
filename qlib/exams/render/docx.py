"""The sheet as a Word file, with equations that Word can edit."""

from collections.abc import Iterable, Iterator

from qlib.exams.figures import Figure
from qlib.exams.language import current, in_points, tr
from qlib.exams.paper import Paper, Task, listed_options
from qlib.exams.render import pandoc
from qlib.exams.writing import literal

BLANK = literal("_" * 24)
EMPTY_LINE = "&nbsp;"


def docx(paper: Paper) -> bytes:
    text = "\n\n".join(_paragraphs(paper))
    return pandoc.convert(text, "docx", language=current().tag, page=paper.heading.page)


def _paragraphs(paper: Paper) -> Iterator[str]:
    heading, student = paper.heading, paper.student
    yield f"# {literal(heading.title)}"
    yield literal(heading.date)
    yield f"**{tr('Name:')}** {literal(student.name) or BLANK}"
    yield f"**{tr('Paper:')}** {literal(student.id)}"
    yield f"**{tr('Total:')}** {in_points(paper.points)}"
    yield from map(literal, paper.instructions)
    for section in paper.sections:
        yield section.opening
        yield from _images(section.variant.problem.figures)
        for task in section.tasks:
            yield task.titled
            yield from _images(task.part.figures)
            yield from _answer_space(task)


def _images(figures: Iterable[Figure]) -> list[str]:
    return [f"![{literal(figure.alt)}]({figure.image().uri})" for figure in figures]


def _answer_space(task: Task) -> list[str]:
    """In the order of the PDF: options are part of what is asked, so they follow it directly."""
    lines = [EMPTY_LINE] * task.part.lines
    boxes = [
        paragraph
        for box in task.boxes
        for paragraph in [*listed_options(box), f"**{box.id}** {box.label}: {BLANK}"]
    ]
    return boxes + lines if all(box.options for box in task.boxes) else lines + boxes
