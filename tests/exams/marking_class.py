"""A small class for the tests of the marking page, and a server for it."""

import json
import shutil
import threading
from contextlib import contextmanager
from functools import cache

from qlib.exams.marking_page.api import Marking
from qlib.exams.marking_page.serving import listen
from qlib.exams.marks.book import Markbook
from qlib.exams.marks.work import Submission
from qlib.exams.submissions.work import Cell
from tests.exams.helpers import qlib, rows

QUESTION = """
from qlib.exams import Choice, Figure, Number, Part, Problem, Question, table

def solve(n: int):
    double = Number("double", "Its double, $2n$", 2 * n, mistakes={"That is $n^2$.": n * n})
    odd = Choice("odd", "The odd one", "$2n + 1$", {"$4n$": "That is even."}, order=[1, 0])
    line = Figure(lambda fig: fig.subplots().plot([0, n]), "A line.", size=(2, 1.5))
    rubric = {"Adds $n$ to itself": 2, "Checks the sum": 1}
    worked = f"Twice {n} is {2 * n}.\\n\\n" + table({"$n$": [n], "$2n$": [2 * n]})
    parts = [
        Part("Double it.", worked, numbers=[double], rubric=rubric),
        Part("Which is odd?", "See the line.", numbers=[odd], solution_figures=[line]),
    ]
    return Problem(f"Take $n = {n}$.", parts)

QUESTION = Question("Doubling", lambda rng: rng.integers(11, 999), solve)
"""
NAMES = {"1": "Ada", "2": "<img src=x onerror=alert(1)>", "../3": "Niccolò"}


@cache
def _made(home):
    home.mkdir()
    (home / "doubling.py").write_text(QUESTION, encoding="utf-8")
    (home / "spec.toml").write_text('[[questions]]\nfile = "doubling.py"\n', encoding="utf-8")
    listed = "".join(f"{who},{name}\n" for who, name in NAMES.items())
    (home / "class.csv").write_text(f"id,name\n{listed}", encoding="utf-8")
    options = ["--roster", home / "class.csv", "--seed", "a-seed-for-the-marking-page"]
    assert qlib("exam", home / "spec.toml", *options, "--out", home / "exam") == 0
    (home / "doubling.py").unlink()
    return home / "exam"


def fresh_exam(tmp_path_factory):
    """Q1a has the box Q1.1 (1 point) and two criteria (2 and 1). Q1b has the choice Q1.2."""
    made = _made(tmp_path_factory.getbasetemp() / "marking-class")
    return shutil.copytree(made, tmp_path_factory.mktemp("marking") / "exam")


def doubles(exam):
    """Each student's right answer to Q1.1."""
    key = rows(exam / "instructor" / "answers.csv")
    return [row["answer"] for row in key if row["box"] == "Q1.1"]


def hand_in(exam, work):
    """`work` has the answers and the cells of Q1a, by the student's position."""
    book = Markbook(exam)
    book.add_submissions(
        {
            book.students[index]: Submission(file="a.ipynb", answers=answers, parts={"Q1a": cells})
            for index, (answers, cells) in work.items()
        }
    )


def text(source):
    return Cell(kind="text", source=source)


def marks(exam, *columns):
    table = rows(exam / "marks" / "marks.csv")
    return [[float(row[name]) if row[name] else None for name in columns] for row in table]


def edit_json(path, edit):
    content = json.loads(path.read_bytes())
    edit(content)
    path.write_text(json.dumps(content), encoding="utf-8")


@contextmanager
def serving(exam):
    with listen(Marking(exam)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
