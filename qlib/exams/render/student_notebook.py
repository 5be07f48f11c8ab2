"""The notebook that a student answers in and hands in. It carries its data, and holds no key."""

import base64
import inspect
import re
import zlib
from collections.abc import Iterator
from functools import cache

from nbformat import NotebookNode

from qlib.exams.drawing import data_file
from qlib.exams.language import tr
from qlib.exams.paper import Paper, Section, Task, listed_options
from qlib.exams.records import Box
from qlib.exams.render import notebook_text
from qlib.exams.render.notebook_text import code_cell, markdown_cell, notebook_of
from qlib.exams.submissions import answer_sheet
from qlib.exams.submissions.markers import Identity, place

# Each editor has its own way to fold a cell. The first is Jupyter's, and the second Colab's.
FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}
COMMENTS = re.compile(r'^ *(""".*?"""\n+|#[^\n]*\n)|  # [^\n]*', re.MULTILINE | re.DOTALL)


def student_notebook(paper: Paper, exam_code: str) -> str:
    identity = Identity(exam_code, paper.student.id)
    cells = [_heading(paper, identity), _first_code(paper, identity)]
    for section in paper.sections:
        # What is written above a question's first part counts as work on that part.
        cells += _placed(f"Q{section.number}a", list(_opening(section)))
        for task in section.tasks:
            cells += _placed(f"Q{section.number}{task.letter}", list(_task(task)))
    cells += _placed("", _last_step())
    return notebook_of(cells)


def _placed(part: str, cells: list[NotebookNode]) -> list[NotebookNode]:
    cells[0].source = f"{place(part, (cell.source for cell in cells))}\n\n{cells[0].source}"
    return cells


def _heading(paper: Paper, identity: Identity) -> NotebookNode:
    how = tr("""
        This notebook is yours alone: other students have other numbers. Run the cell below first.

        To answer, replace the dots in a `save_answer` cell, and **run that cell**. Give a number
        such as `1.25`, a formula such as `5 / 4`, or a variable. Give it exactly or to at least
        four significant figures. Only the answers that the cells show as saved are marked.

        Show your working under each part: it earns points of its own. You may add cells.
        """)
    own = map(notebook_text.plain, filter(None, paper.heading.instructions.split("\n")))
    heading = notebook_text.heading(paper, paper.heading.title)
    return markdown_cell("\n\n".join([f"<!-- {identity} -->", heading, *own, how]))


def _first_code(paper: Paper, identity: Identity) -> NotebookNode:
    boxes = {
        box.id: "".join(option.letter for option in box.options)
        for section in paper.sections
        for box in section.boxes
    }
    files = {
        data_file(section.number): base64.b64encode(zlib.compress(data.encode())).decode()
        for section in paper.sections
        if (data := section.variant.data) is not None
    }
    # In a namespace of its own, where no variable of the student's can replace one of its names.
    lines = [
        f"# @title {tr('Run this cell first. Do not change it.')}",
        f"exec({_answer_sheet_code()!r}, _sheet := {{}})",
        f"_sheet = _sheet['AnswerSheet']({str(identity)!r}, {boxes!r}, {_words()!r})",
        f"_sheet.start(get_ipython(), {files!r})",
        "save_answer, check_answers = _sheet.save, _sheet.check",
    ]
    return code_cell("\n".join(lines), metadata=FOLDED)


@cache
def _answer_sheet_code() -> str:
    return COMMENTS.sub("", inspect.getsource(answer_sheet))


def _words() -> dict[str, str]:
    """What the answer sheet says. Its placeholders are filled in the notebook."""
    box, given, boxes = "{box}", "{given}", "{boxes}"
    return {
        "ready": tr("Ready. You can start."),
        "moved": tr("Your data files are in {folder}, the new working folder.", folder="{folder}"),
        "saved": tr("{box}: saved {answer}", box=box, answer="{answer}"),
        "blank": tr("{box}: no answer yet.", box=box),
        "no box": tr("Not saved: {box} is none of {boxes}.", box=box, boxes=boxes),
        "comma": tr(
            "{box}: not saved. Give one number with a decimal point and no comma, not {given}.",
            box=box,
            given=given,
        ),
        "several": tr(
            "{box}: not saved. Give exactly one value, not {given}.", box=box, given=given
        ),
        "no number": tr("{box}: not saved. {given} is not a finite number.", box=box, given=given),
        "no letter": tr(
            "{box}: not saved. Give one of the letters {letters}, in quotes.",
            box=box,
            letters="{letters}",
        ),
        "missing": tr(
            "No answer is saved for {boxes}. If you have answered them, run all the cells again.",
            boxes=boxes,
        ),
        "complete": tr("Every answer is saved. Now save this notebook, and hand it in."),
    }


def _opening(section: Section) -> Iterator[NotebookNode]:
    yield markdown_cell(notebook_text.opening(section))
    if setup := section.variant.problem.setup:
        yield code_cell(setup)


def _task(task: Task) -> Iterator[NotebookNode]:
    yield markdown_cell(notebook_text.asked(task))
    if task.part.starter:
        yield code_cell(task.part.starter)
    if task.rubric and (task.part.lines or not task.part.starter):
        yield markdown_cell(f"*{tr('Double-click here, and write your working.')}*")
    for box in task.boxes:
        yield from _box(box)


def _box(box: Box) -> list[NotebookNode]:
    label = [f"**{box.id}** {box.label}", *listed_options(box)]
    if box.options:
        label.append(f"*{tr('Put a letter between the quotes.')}*")
    blank = '"..."' if box.options else "..."
    return [
        markdown_cell("\n\n".join(label)),
        code_cell(f'save_answer("{box.id}", {blank})'),
    ]


def _last_step() -> list[NotebookNode]:
    title = tr("Before you hand in")
    text = tr("""
        1. Run all the cells, from the first to the last. The last one lists what has no answer.
        2. Save the notebook with its outputs. In Colab, download it as an `.ipynb` file.
        3. Hand in that one file.
        """)
    return [markdown_cell(f"## {title}\n\n{text}"), code_cell("check_answers()")]
