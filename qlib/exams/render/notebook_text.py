"""The Markdown and the cells that the student's notebook and the solution notebook share."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_notebook

from qlib.course.notebooks import serialise
from qlib.exams.figures import Figure
from qlib.exams.language import tr
from qlib.exams.paper import Paper, Section, Task
from qlib.exams.writing import literal


def plain(text: str) -> str:
    r"""Markdown that reads as `text`. Jupyter finds maths after any $ or \ in a run of text."""
    return re.sub(r"\\([$\\])", lambda sign: f"<span>&#{ord(sign[1])};</span>", literal(text))


def heading(paper: Paper, title: str) -> str:
    facts = [paper.student.name, tr("Paper {id}", id=paper.student.id), paper.heading.date]
    return f"# {plain(title)}\n\n**{' · '.join(map(plain, filter(None, facts)))}**"


def opening(section: Section) -> str:
    return "\n\n".join([section.opening, *shown(section.variant.problem.figures)])


def asked(task: Task) -> str:
    return "\n\n".join([task.titled, *shown(task.part.figures)])


def shown(figures: Iterable[Figure]) -> list[str]:
    """Each is written into the text, since Colab shows no attachment."""
    return [figure.html(figure.image().uri) for figure in figures]


def markdown_cell(source: str) -> NotebookNode:
    """Unlike nbformat's, these cells are validated only once, when their notebook is written."""
    return from_dict({"cell_type": "markdown", "metadata": {}, "source": source})


def code_cell(source: str, metadata: Mapping[str, Any] | None = None) -> NotebookNode:
    unrun: dict[str, Any] = {"cell_type": "code", "execution_count": None, "outputs": []}
    return from_dict(unrun | {"metadata": dict(metadata or {}), "source": source})


def notebook_of(cells: list[NotebookNode]) -> str:
    notebook = new_notebook()
    notebook.cells = cells
    return serialise(notebook)
