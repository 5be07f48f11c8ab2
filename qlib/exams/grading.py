"""Take in a table, a quiz's export or a batch of notebooks, and renew the marks."""

from pathlib import Path
from typing import Any, NamedTuple

from qlib.exams.marks import gradebooks, quiz
from qlib.exams.marks.book import Markbook
from qlib.exams.marks.identities import class_list
from qlib.exams.marks.output import Report, people, write_marks
from qlib.exams.marks.scales import grader
from qlib.exams.marks.settings import (
    MARKS,
    Given,
    Settings,
    changed_scale,
    current_settings,
    is_own,
    remembered,
)
from qlib.exams.marks.work import Export, Quiz, Submission, Table
from qlib.exams.people import People, read_people
from qlib.exams.records import points_column
from qlib.exams.responses import column_key, read_responses
from qlib.exams.submissions.reading import holds_notebooks, read_submissions
from qlib.exams.writing import one_line


class Request(NamedTuple):
    """The options of `qlib grade`. None leaves a setting as it was."""

    answers: Path | None
    out: Path | None
    reading: dict[str, Any]
    scale: str | None
    scale_options: dict[str, Any]
    gradebook: Path | None
    assignment: str | None
    unfinished: bool
    replace: bool


def grade(exam: Path, request: Request) -> Report:
    out, answers = request.out or exam / MARKS, request.answers
    given = remembered(exam, out)
    book = Markbook(exam, given.sources)
    given.settings = _settings(book, given, request)
    is_table = answers is not None and not holds_notebooks(answers)
    earlier = book.sources()
    if answers is None:
        if request.replace:
            raise ValueError("--replace needs the file that is to count.")
        if not earlier.files and not any(r.has_work for r in book.results().values()):
            raise ValueError(f"{exam} holds no answers yet. Name a table, or the notebooks.")
    elif is_table:
        new = _read_table(book, answers, **request.reading)
        new.origin = f"{answers.resolve()} {request.reading.get('sheet') or ''}"
        given.sources = earlier.adding(new, alone=request.replace)
    else:
        _take_notebooks(book, answers, go_back=request.replace)
    book = Markbook(exam, given.sources)
    if request.gradebook and (export := current_settings(exam, given).export):
        _require_students(export, book)
    report = write_marks(book, out, given, request.unfinished)
    report.notes += book.sources().changes_since(earlier)
    if is_table and not is_own(exam, out):
        report.notes.append(f"With --out, {exam} does not keep the table for `qlib mark`.")
    return report


def _settings(book: Markbook, given: Given, request: Request) -> Settings | None:
    """The settings to remember. A faulty one stops the command before anything is stored."""
    old = current_settings(book.exam, given)
    new = old.model_copy()
    new.scale = changed_scale(old.scale, request.scale, request.scale_options)
    if new.scale:
        grader(new.scale, sum(book.paper(book.manifest.students[0]).worth.values()))
    if request.assignment is not None:
        new.assignment = one_line(request.assignment) or None
    if request.gradebook is not None:
        # The options for reading are for the answers, if those are a table.
        options = {name: value for name, value in request.reading.items() if name != "id_column"}
        is_alone = request.answers is None or holds_notebooks(request.answers)
        table = read_people(request.gradebook, **(options if is_alone else {}))
        new.export = gradebooks.read_export(table)
    return given.settings if new == old else new


def _require_students(export: Export, book: Markbook) -> None:
    if not gradebooks.in_export(export, people(book))[0]:
        raise ValueError(f"No student of this exam is in {export.file}, by id or by name.")


def _read_table(
    book: Markbook, path: Path, id_column: str | None = None, **options: Any
) -> Table | Quiz:
    table, students = read_people(path, **options), book.manifest.students
    paper = book.paper(students[0])
    columns = {column_key(name) for name in [*paper.boxes, *map(points_column, paper.worth)]}
    has_answers = bool(table.find(["box"])) or any(column_key(h) in columns for h in table.columns)
    if quiz.is_quiz(table, has_answers):
        return quiz.read_quiz(table, paper, class_list(book.exam, students), id_column)
    return _answers(book, table, id_column)


def _answers(book: Markbook, table: People, id_column: str | None) -> Table:
    students = book.students
    papers = [book.paper(student) for student in students]
    boxes = list(dict.fromkeys(box for paper in papers for box in paper.boxes))
    items = dict.fromkeys(item for paper in papers for item in paper.worth)
    parts = {points_column(item): item for item in items if item not in boxes}
    read = read_responses(table, students, boxes, list(parts), id_column)
    cells = {
        student.id: {parts.get(column, column): cell for column, cell in row.items()}
        for student, row in read.scripts.items()
    }
    return Table(
        file=table.file,
        has_boxes=any(column not in parts for row in read.scripts.values() for column in row),
        cells=cells,
        withheld={student.id: reason for student, reason in read.withheld.items()},
        issues=read.issues,
        identities=read.identities,
        seen=_seen(book, cells),
    )


def _seen(book: Markbook, cells: dict[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """Points that an earlier table had too were given for the work as it was then."""
    seen = {who: dict(receipt.written) for who, receipt in book.receipts().items()}
    earlier = book.sources()
    for who in seen.keys() & cells.keys():
        for part, old in earlier.cells(who).items():
            if old.seen is not None and old.text == cells[who].get(part):
                seen[who][part] = old.seen
    return seen


def _take_notebooks(book: Markbook, path: Path, go_back: bool) -> None:
    papers = {student: book.paper(student) for student in book.manifest.students}
    found, withheld, issues = read_submissions(path, book.exam, papers)
    submissions = {
        student: Submission(file=one.file, answers=one.answers, parts=one.work, doubts=one.doubts)
        for student, one in found.items()
    }
    book.add_submissions(submissions, issues, withheld, go_back)
