"""The solution notebook, with the outputs of really running it."""

import ast
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_output

from qlib.exams.answers import Number
from qlib.exams.language import localise, tr
from qlib.exams.paper import Paper, Section, Task, listed_options
from qlib.exams.question import Part
from qlib.exams.render import notebook_text
from qlib.exams.render.notebook_text import code_cell, markdown_cell, notebook_of
from qlib.exams.writing import FIGURES, led_by, show


def solution(paper: Paper, folder: Path) -> str:
    return notebook_of(solved_cells(paper, folder))


def solved_cells(paper: Paper, folder: Path) -> list[NotebookNode]:
    """Run the solution in `folder`, which holds the data, and check it against the key."""
    title = tr("{title}: worked solution", title=paper.heading.title)
    cells, kernel = [markdown_cell(notebook_text.heading(paper, title))], Kernel(folder)
    for section in paper.sections:
        cells += [kernel.run(cell, section) for cell in _opening(section)]
        for task in section.tasks:
            cells += [kernel.run(cell, section) for cell in _worked(task)]
            kernel.compare(task.part, section)
    return cells


def _opening(section: Section) -> Iterator[NotebookNode]:
    yield markdown_cell(notebook_text.opening(section))
    if setup := section.variant.problem.setup:
        yield code_cell(setup)


def _worked(task: Task) -> Iterator[NotebookNode]:
    options = [option for box in task.boxes for option in listed_options(box)]
    worked = led_by(f"**{tr('Solution.')}**", task.part.solution)
    figures = notebook_text.shown(task.part.solution_figures)
    key = [f"**{box.id}** {box.label}: **{localise(box.key)}**" for box in task.boxes]
    yield markdown_cell("\n\n".join([notebook_text.asked(task), *options, worked, *figures, *key]))
    if task.part.code:
        prints = [
            f'print(f"{box.id}  {{{number.name}:{_format(number.value)}}}")'
            for box, number in zip(task.boxes, task.part.numbers, strict=True)
            if isinstance(number, Number)
        ]
        yield code_cell("\n".join([task.part.code, *prints]))


def _format(value: float) -> str:
    """`z` keeps rounding noise around zero from printing as -0."""
    return "z.0f" if value.is_integer() and not 0 < abs(value) < 10**FIGURES else f".{FIGURES}g"


class Kernel:
    """Runs cells in this process: a Jupyter kernel takes longer to start than a paper to make.

    It keeps what a cell prints and the value of its last line, and no figures.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.count = folder, 0
        self.variables: dict[str, Any] = {"__name__": "__main__"}

    def run(self, cell: NotebookNode, section: Section) -> NotebookNode:
        if cell.cell_type != "code":
            return cell
        self.count += 1
        cell.execution_count = self.count
        try:
            with (
                contextlib.chdir(self.folder),
                contextlib.redirect_stdout(io.StringIO()) as printed,
            ):
                value = self._evaluate(cell.source)
        except Exception as error:
            raise _fault(section, f"failed. {type(error).__name__}: {error}") from error
        if printed.getvalue():
            cell.outputs.append(new_output("stream", name="stdout", text=printed.getvalue()))
        if value is not None:
            shown = {"text/plain": repr(value)}
            cell.outputs.append(new_output("execute_result", shown, execution_count=self.count))
        return cell

    def _evaluate(self, source: str) -> Any:
        tree = ast.parse(source)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, "<cell>", "exec"), self.variables)
        if not isinstance(last, ast.Expr):
            return None
        return eval(compile(ast.Expression(last.value), "<cell>", "eval"), self.variables)

    def compare(self, part: Part, section: Section) -> None:
        for number in part.numbers if part.code else []:
            if not isinstance(number, Number):
                continue
            if (found := self.variables.get(number.name)) is None:
                raise _fault(section, f"does not set {number.name}.")
            if not number.accepts(float(show(found))):
                given, key = show(found), show(number.value)
                raise _fault(section, f"gives {number.name} = {given}, but its key says {key}.")


def _fault(section: Section, what: str) -> ValueError:
    return ValueError(f"The code of question {section.number} ({section.title}) {what}")
