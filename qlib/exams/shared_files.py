"""The files of an exam folder that are about the whole class."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from qlib.exams import records
from qlib.exams.responses import KEY_HEADER
from qlib.exams.roster import Student
from qlib.exams.schema import Heading
from qlib.exams.spreadsheet import write_csv

ALL_PAPERS, MOODLE = Path("instructor", "all-papers.pdf"), Path("instructor", "moodle.xml")

# The exam folder, or the draft of one, that holds each student's paper.
Homes = Mapping[Student, Path]


def sheet_of(exam: Path, student: Student, heading: Heading) -> Path:
    """The student's PDF. The notebook has the same name, but for the suffix."""
    return exam / "students" / student.folder / f"{heading.kind}.pdf"


def write_tables(homes: Homes, draft: Path) -> None:
    write_csv(draft / "instructor" / "answers.csv", KEY_HEADER, _key(homes))
    _write_blank_responses(homes, draft)


def _key(homes: Homes) -> Iterator[list[Any]]:
    """One paper is read at a time, so that memory does not grow with the class."""
    for student, home in homes.items():
        for box in records.read_paper(home, student).boxes.values():
            yield [*student, box.id, box.answer, box.tolerance, box.points, box.label]


def _write_blank_responses(homes: Homes, draft: Path) -> None:
    columns: dict[str, None] = {}
    for student, home in homes.items():
        for question in records.read_paper(home, student).questions:
            columns |= dict.fromkeys(box.id for box in question.boxes)
            columns |= dict.fromkeys(map(records.points_column, question.written))
    rows = ([*student, *[None] * len(columns)] for student in homes)
    write_csv(draft / "instructor" / "responses.csv", ["id", "name", *columns], rows)
