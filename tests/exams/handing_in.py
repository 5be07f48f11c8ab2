"""A small homework, and a student who fills its notebook in."""

import json
import zipfile

import nbformat

from qlib.course import notebooks
from qlib.exams import records
from qlib.exams.roster import Student
from qlib.exams.submissions.reading import read_submissions

ANNA, BO, CY = Student("s101", "Anna Rossi"), Student("s102", "Bo Li"), Student("s-3", "Cy D'Èste")
ROSTER = "id,name\n" + "".join(f"{s.id},{s.name}\n" for s in (ANNA, BO, CY))
SPEC = """
kind = "homework"
title = "Homework 5"
[[questions]]
name = "held-out-error"
[[questions]]
file = "line.py"
"""
QUESTION = """
from qlib.exams import Choice, Figure, Number, Part, Problem, Question

def solve(slope: float):
    line = Figure(lambda fig: fig.subplots().plot([0, slope]), "A line.")
    way = Choice("way", "It goes", "Up", {"Down": "HIDDEN", "Across": "HIDDEN"}, order=[1, 0, 2])
    half = Number("half", "Half its slope", slope / 2)
    part = Part("Look.", "HIDDEN", numbers=[way, half], rubric={"HIDDEN": 1}, figures=[line],
                solution_figures=[Figure(lambda fig: fig.subplots(), "HIDDEN")])
    return Problem(f"The slope is {slope}.", [part])

QUESTION = Question("A line", lambda rng: rng.integers(1000, 9000) / 100, solve)
"""


def given(exam, student):
    return notebooks.read(next((exam / "students" / student.folder).glob("*.ipynb")))


def cell_with(notebook, text):
    return next(cell for cell in notebook.cells if text in cell.source[:2000])


def box_cell(notebook, box):
    return cell_with(notebook, f'save_answer("{box}"')


def fill(notebook, answers):
    for box, typed in answers.items():
        box_cell(notebook, box).source = f'save_answer("{box}", {typed})'
    return notebook


def right_answers(exam, student):
    return {box.id: repr(box.answer) for box in records.read_paper(exam, student).boxes.values()}


def said(cell):
    """What the answer sheet told the student."""
    return cell.outputs[-1].data["text/plain"].partition("\n")[2]


def code(source):
    return nbformat.v4.new_code_cell(source)


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path


def read(exam, path):
    students = records.read_manifest(exam).students
    return read_submissions(path, exam, {s: records.read_paper(exam, s) for s in students})
