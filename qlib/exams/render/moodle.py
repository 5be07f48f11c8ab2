"""Moodle XML: a numerical or multichoice question where there is one box, and otherwise cloze.

The elements follow Moodle's importer, in question/format/xml/format.php.
"""

import base64
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from html import escape
from pathlib import Path
from tempfile import TemporaryFile
from xml.etree.ElementTree import Element, SubElement, tostring

from qlib.exams.drawing import data_file
from qlib.exams.figures import Figure
from qlib.exams.language import tr
from qlib.exams.paper import Paper, Section
from qlib.exams.records import Box, QuestionRecord
from qlib.exams.render import cloze, pandoc
from qlib.exams.writing import led_by, show

OPENING, CLOSING = b'<?xml version="1.0" encoding="UTF-8"?>\n<quiz>\n', b"</quiz>\n"
# Moodle's themes give a bare table no padding and no lines.
TABLE = '<table class="table table-sm table-bordered w-auto"'
ATTACHED = "@@PLUGINFILE@@/"
ONE_OPTION_IN_THE_PAPERS_ORDER = {
    "single": "true",
    "shuffleanswers": "false",
    "answernumbering": "ABCD",
}

# The files that belong to one text, by name.
Files = dict[str, bytes]


def maximum_mark(question: QuestionRecord) -> float:
    """What it is worth in a quiz: its boxes, or the written work of an essay."""
    return round(sum(box.points for box in question.boxes) or sum(question.written.values()), 2)


def write(papers: Iterable[list[str]], count: int, path: Path) -> None:
    """Moodle wants a question's variants together, so each of the `count` gathers on disk."""
    with ExitStack() as stack, path.open("wb") as xml:
        spools = [stack.enter_context(TemporaryFile(dir=path.parent)) for _ in range(count)]
        for elements in papers:
            for element, spool in zip(elements, spools, strict=True):
                spool.write(element.encode())
        xml.write(OPENING)
        for spool in spools:
            spool.seek(0)
            shutil.copyfileobj(spool, xml)
        xml.write(CLOSING)


def _category(exam_title: str, section: Section) -> str:
    """The element that files the questions after it. A slash in a name is written twice."""
    # Moodle gives a random question one mark, so the right one is shown where it must be typed.
    mark = tr("maximum mark {mark}", mark=maximum_mark(section.record()))
    names = [exam_title, f"Q{section.number} {section.title} ({mark})"]
    path = "/".join(f" {escape(name, quote=False).replace('/', '//')} " for name in names)
    question = Element("question", type="category")
    _text(question, "category", f"$course$/top/{path}".rstrip())
    return tostring(question, encoding="unicode") + "\n"


def questions(paper: Paper, is_first: bool) -> list[str]:
    """The XML of each question of the paper. The first paper's also open the categories."""
    converted = pandoc.fragments(_texts(paper), "html")
    html = {text: _for_moodle(piece) for text, piece in converted.items()}
    return [
        (_category(paper.heading.title, section) if is_first else "")
        + _question(section, paper.student.id, html)
        for section in paper.sections
    ]


def _for_moodle(html: str) -> str:
    # As an entity, a brace in LaTeX or in a column's name cannot open a blank.
    return re.sub(r"<table(?![^>]*class=)", TABLE, html).replace("{", "&#123;")


def _texts(paper: Paper) -> Iterator[str]:
    for section in paper.sections:
        yield section.variant.problem.text
        for task in section.tasks:
            yield from (_lettered(task.letter, task.part.ask), task.part.solution)
            for box in task.boxes:
                yield from (box.label, *box.mistakes)
                for _, text, mistake in box.options:
                    yield from (text,) if mistake is None else (text, mistake)


def _lettered(letter: str, text: str) -> str:
    return led_by(f"**({letter})**", text)


def _kind(boxes: list[Box]) -> str:
    if len(boxes) == 1:
        return "multichoice" if boxes[0].options else "numerical"
    return "cloze" if boxes else "essay"


def _question(section: Section, paper_id: str, html: dict[str, str]) -> str:
    boxes, kind = section.boxes, _kind(section.boxes)
    question = Element("question", type=kind)
    name = tr("{title}, paper {id}", title=f"Q{section.number} {section.title}", id=paper_id)
    _text(question, "name", escape(name, quote=False))
    # Moodle serves the files of the feedback only to a student who may see the feedback.
    for tag, paragraphs in [("questiontext", _body), ("generalfeedback", _worked)]:
        files: Files = {}
        element = _text(question, tag, "\n".join(paragraphs(section, html, files)), format="html")
        for name, content in files.items():
            attached = SubElement(element, "file", name=name, path="/", encoding="base64")
            attached.text = base64.b64encode(content).decode()
    if kind != "cloze":  # Moodle takes the sum of a cloze question's weights instead.
        SubElement(question, "defaultgrade").text = show(
            boxes[0].points if boxes else section.points
        )
    if len(boxes) == 1:
        _add_answers(question, boxes[0], html)
    return tostring(question, encoding="unicode") + "\n"


def _add_answers(question: Element, box: Box, html: dict[str, str]) -> None:
    for tag, setting in ONE_OPTION_IN_THE_PAPERS_ORDER.items() if box.options else ():
        SubElement(question, tag).text = setting
    for percent, value, tolerance, feedback in cloze.alternatives(box, html):
        answer = _text(question, "answer", value, fraction=str(percent))
        if tolerance is None:
            answer.set("format", "html")
        else:
            SubElement(answer, "tolerance").text = tolerance
        _text(answer, "feedback", feedback, format="html")


def _body(section: Section, html: dict[str, str], files: Files) -> Iterator[str]:
    problem, data = section.variant.problem, section.variant.data
    yield html[problem.text]
    yield from _images(problem.figures, files)
    if data is not None:
        files[file := data_file(section.number)] = data.encode()
        yield f'<p>{escape(tr("Data:"))} <a href="{ATTACHED}{file}">{file}</a></p>'
    yield from map(_note, _how_to_answer(section.boxes))
    weights = iter(cloze.whole_weights([box.points for box in section.boxes]))
    for task in section.tasks:
        yield html[_lettered(task.letter, task.part.ask)]
        yield from _images(task.part.figures, files)
        for box in task.boxes:
            label = cloze.inline(html[box.label])
            blank = cloze.blank(box, next(weights), html) if len(section.boxes) > 1 else ""
            # A column of buttons cannot stand inside a paragraph.
            yield f"<div>{label}: {blank}</div>" if box.options else f"<p>{label}: {blank}</p>"
        if task.rubric and section.boxes:
            yield _note(tr("Hand in your working for this part separately."))


def _worked(section: Section, html: dict[str, str], files: Files) -> Iterator[str]:
    for task in section.tasks:
        yield f"<h5>({task.letter})</h5>\n{html[task.part.solution]}"
        yield from _images(task.part.solution_figures, files)


def _how_to_answer(boxes: list[Box]) -> Iterator[str]:
    yield tr("Use the numbers on this page. A printed paper may have others.")
    if not boxes:
        yield tr("Type your answer and your working in the box below.")
    if not all(box.options for box in boxes):
        # Moodle reads no fraction, and a decimal comma only if the student's language has one.
        yield tr(
            "Type each answer as one decimal number, exactly or to at least four significant "
            "figures. Type no fraction, percent sign, unit or thousands separator. Use the decimal "
            "mark of the language that Moodle is shown in: {point} in English; {comma} in Italian, "
            "Polish or German.",
            point="0.1234",
            comma="0,1234",
        )


def _note(text: str) -> str:
    return f"<p><em>{escape(text, quote=False)}</em></p>"


def _images(figures: Sequence[Figure], files: Files) -> Iterator[str]:
    """The lecturer's name for a picture may give the answer away, so it gets a number."""
    for figure in figures:
        name = f"figure-{len(files) + 1}.{figure.image().suffix}"
        files[name] = figure.image().content
        yield _for_moodle(f"<p>{figure.html(ATTACHED + name)}</p>")


def _text(parent: Element, tag: str, text: str, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    SubElement(element, "text").text = text
    return element
