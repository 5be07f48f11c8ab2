"""A small exam for the tests of marks, made once for each class list."""

import shutil
from pathlib import Path

from qlib.exams.marks.book import Markbook
from qlib.exams.marks.work import Submission
from qlib.exams.submissions.work import Cell
from tests.exams.helpers import SEED, qlib, rows

# Q1.1 is 2.5 (1 point), Q1.2 is B (2 points), and Q1a has 3 points. Q2.1 to Q2.7 are 1 to 7.
QUESTIONS = {
    "half.py": """
from qlib.exams import Choice, Number, Part, Problem, Question

def solve(n: int):
    way = Choice("way", "It is", "Less", {"More": "That doubles.", "Equal": "That is n."},
                 order=[1, 0, 2], weight=2)
    half = Number("half", "Half", 2.5, mistakes={"That is twice.": 10})
    return Problem("Take 5.", [Part("Halve.", "2.5", numbers=[half, way], rubric={"Divides": 3})])

QUESTION = Question("Half", lambda rng: 1, solve)
""",
    "count.py": """
from qlib.exams import Number, Part, Problem, Question

def solve(n: int):
    boxes = [Number(f"n{k}", "Next", k) for k in range(1, 8)]
    return Problem("Count.", [Part("Go on.", "So.", numbers=boxes)])

QUESTION = Question("Count", lambda rng: 1, solve)
""",
}
SPEC = 'title = "Test"\n[[questions]]\nfile = "half.py"\n[[questions]]\nfile = "count.py"\n'
HEADER = "id,Q1.1,Q1.2,Q2.1,Q2.2,Q2.3,Q2.4,Q2.5,Q2.6,Q2.7,Q1a points"
COUNT = "1,2,3,4,5,6,7"
LISTS = {
    "moodle": (
        "First name,Last name,ID number,Email address,Assignment: Other (Real)\n"
        "Ann,Lee,007,ann@example.org,55.5\n"
        "=Bo,<b>,108,bo@example.org,-\n"
        "Cy,Fox,109,cy@example.org,-\n"
    ),
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Other (41),Test (42),Current Score\n"
        "    Points Possible,,,,,5.00,26.00,(read only)\n"
        '"Lee, Ann",108,007,ann,Mon,4.00,,80\n'
        '"Bo, B",901,108,bo,Tue,3.00,,60\n'
        '"Fox, Cy",902,109,cy,Mon,,11.00,\n'
    ),
}


def fresh(tmp_path_factory, kind):
    """A copy of the exam, as `exam` in the current folder. `kind` is of LISTS, or "numbered"."""
    home = tmp_path_factory.getbasetemp() / f"marked-{kind}"
    if not (home / "exam").exists():
        home.mkdir(exist_ok=True)
        for name, text in (
            QUESTIONS | {"spec.toml": SPEC, "list.csv": LISTS.get(kind, "")}
        ).items():
            (home / name).write_text(text, encoding="utf-8")
        who = ["--roster", home / "list.csv"] if kind in LISTS else ["--variants", 2]
        assert qlib("exam", home / "spec.toml", *who, "--seed", SEED, "--out", home / "exam") == 0
    return shutil.copytree(home / "exam", Path("exam"))


def table(*lines, name="answers.csv"):
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def graded(*arguments, exam="exam"):
    assert qlib("grade", exam, *arguments) == 0
    return {row["id"]: row for row in rows(f"{exam}/marks/marks.csv")}


def column(marks, name):
    return [row[name] for row in marks.values()]


def issues(exam="exam"):
    return [f"{row['id']} {row['issue']}".strip() for row in rows(f"{exam}/marks/issues.csv")]


def hand_in(position, answers, text="", file="a.ipynb", go_back=False):
    book = Markbook(Path("exam"))
    parts = {"Q1a": [Cell(kind="text", source=text)]}
    work = Submission(file=file, answers=answers, parts=parts)
    book.add_submissions({book.students[position]: work}, go_back=go_back)


def enter(position, item, **fields):
    book = Markbook(Path("exam"))
    return book.save_entry(book.students[position], item, **fields)
