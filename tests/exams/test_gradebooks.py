"""The tables for Moodle and Canvas hold one assignment, and only final marks."""

from pathlib import Path

import pytest

from qlib.exams.marks.book import Markbook
from qlib.exams.marks.identities import class_list
from qlib.exams.marks.output import write_marks
from tests.exams.helpers import qlib, rows
from tests.exams.marked_class import (
    COUNT,
    HEADER,
    LISTS,
    column,
    fresh,
    graded,
    hand_in,
    issues,
    table,
)

ANSWERS = [HEADER, f"7,2.5,B,{COUNT},3", f"108,1,A,{COUNT},0.5"]
MOODLE, CANVAS = "exam/marks/moodle-gradebook.csv", "exam/marks/canvas-gradebook.csv"


@pytest.fixture
def exam_for(tmp_path_factory, here):
    return lambda kind: fresh(tmp_path_factory, kind)


def canvas():
    return Path(CANVAS).read_text(encoding="utf-8-sig").splitlines()


def test_moodle_gets_ids_marks_and_feedback_as_text(exam_for, capsys):
    exam = exam_for("moodle")
    assert "55.5" not in (exam / "instructor/class-list.json").read_text(encoding="utf-8")
    graded(table(*ANSWERS))
    ann, bo = rows(MOODLE)
    assert list(ann) == ["ID number", "Email address", "Full name", "Test", "Feedback"]
    assert list(ann.values())[:4] == ["007", "ann@example.org", "Ann Lee", "13"]
    assert (bo["Full name"], bo["Test"]) == ("'=Bo <b>", "7.5")
    assert bo["Feedback"].startswith("Test<br>Paper 108  =Bo &lt;b&gt;<br>Total: 7.5 of 13")
    said = capsys.readouterr().out
    assert "map 'ID number' to useridnumber" in said and "leave out 1 student" in said


def test_a_half_marked_total_is_exported_only_on_request_and_only_once(exam_for):
    exam_for("moodle")
    marks = graded(table(*ANSWERS, f"109,2.5,B,{COUNT},"), "--scale", "30L")
    assert column(marks, "grade") == ["30L", "17", ""]
    assert column(marks, "passed") == ["yes", "no", ""]
    assert [row["Test"] for row in rows(MOODLE)] == ["30", "17"]
    graded("--unfinished", "--lode-as", "31")
    assert [row["Test"] for row in rows(MOODLE)] == ["31", "17", "23"]
    write_marks(Markbook(Path("exam")))
    assert [row["Test"] for row in rows(MOODLE)] == ["31", "17"]


def test_canvas_gets_its_own_columns_back_and_no_other_assignment(exam_for):
    exam_for("canvas")
    graded(table(*ANSWERS))
    assert canvas() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Test",
        "Points Possible,,,,,13",
        '"Lee, Ann",108,007,ann,Mon,13',
        '"Bo, B",901,108,bo,Tue,7.5',
    ]
    assert not Path(MOODLE).exists()


def test_an_export_at_marking_time_gives_the_ids_and_the_assignments_points(exam_for, capsys):
    exam_for("moodle")
    header, *rest = LISTS["canvas"].splitlines()
    export = table(header, ",,,,,Manual Posting,Manual Posting,", *rest, name="export.csv")
    graded(table(*ANSWERS), "--gradebook", export)
    Path(export).unlink()
    graded()
    assert canvas() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Test (42)",
        "Points Possible,,,,,26",
        '"Lee, Ann",108,007,ann,Mon,26',
        '"Bo, B",901,108,bo,Tue,15',
    ]
    graded("--scale", "10", "--assignment", "other")
    assert [line.rpartition(",")[2] for line in canvas()] == ["Other (41)", "10", "10", "5.77"]
    assert "changes 'Other (41)' from 5 points to 10" in capsys.readouterr().out


@pytest.mark.parametrize("recased", [str.lower, str.upper])
def test_a_canvas_export_is_known_in_any_case(exam_for, recased):
    exam_for("moodle")
    header, *rest = LISTS["canvas"].splitlines()
    rest = [line.replace(",901,", ",901.0,") for line in rest]  # As pandas saves it.
    graded(table(*ANSWERS), "--gradebook", table(recased(header), *rest, name="export.csv"))
    assert canvas()[2:] == ['"Lee, Ann",108,007,ann,Mon,26', '"Bo, B",901,108,bo,Tue,15']


def test_no_row_for_moodle_has_a_blank_id(exam_for):
    exam_for("canvas")
    lines = ["Nome,Cognome,Codice identificativo,Indirizzo email,Username"]
    lines += ["Ann,Lee,,a@example.org,ann", "B,Bo,108,b@example.org,"]
    graded(table(*ANSWERS), "--gradebook", table(*lines, name="export.csv"))
    assert [list(row.values())[:3] for row in rows(MOODLE)] == [
        ["a@example.org", "Ann Lee", "13"],
        ["b@example.org", "B Bo", "7.5"],
    ]


def test_a_student_whom_the_export_lacks_or_confuses_is_listed(exam_for, capsys):
    exam_for("moodle")
    header = "First name,Last name,ID number"
    graded(table(*ANSWERS), "--gradebook", table(header, "Cy,Fox,7", "=Bo,<b>,108", name="e.csv"))
    assert [row["ID number"] for row in rows(MOODLE)] == ["108"]
    assert issues() == ["007 has no row of their own in e.csv: not exported"]
    assert qlib("grade", "exam", "--gradebook", table(header, "Di,Orr,5", name="e.csv")) == 1
    assert "No student of this exam is in e.csv" in capsys.readouterr().err


def test_a_papers_number_is_never_taken_for_a_students(exam_for):
    exam_for("numbered")
    graded(table(HEADER, f"001,2.5,B,{COUNT},3"))
    assert not Path(MOODLE).exists() and not Path(CANVAS).exists()
    graded(table(f"Email,{HEADER}", f"di@example.org,001,2.5,B,{COUNT},3"))
    assert rows(MOODLE)[0]["Email address"] == "di@example.org"
    graded(table(f"Email,{HEADER}", *(f"di@example.org,00{k},2.5,B,{COUNT},3" for k in (1, 2))))
    assert not Path(MOODLE).exists() and len(issues()) == 2


def test_numbered_homework_is_exported_by_who_handed_it_in(exam_for):
    exam_for("numbered")
    hand_in(0, {"Q1.1": "2.5"}, file="Cy Fox_13_assignsubmission_file/homework.ipynb")
    hand_in(1, {"Q1.2": "B"}, file="bob_901_5550_homework.ipynb")
    graded("--unfinished")
    assert canvas()[2:] == ["002,901,,,,2"]
    graded("--unfinished", "--gradebook", table(LISTS["moodle"]))
    assert [(row["ID number"], row["Test"]) for row in rows(MOODLE)] == [("109", "1")]


@pytest.mark.parametrize(
    "lines",
    [
        ["Identificativo,Nome completo,Indirizzo email", "Partecipante 31,Al,al@example.org"],
        ["ID,Vollständiger Name,E-Mail-Adresse", "Teilnehmer/in31,Al,al@example.org"],
        ["Full name,Email address,Identifier", "Al,al@example.org,Participant 31"],
    ],
)
def test_a_grading_worksheet_gives_the_participants_numbers(here, lines):
    assert qlib("exam", "quick.toml", "--roster", table(*lines), "--out", "exam") == 0
    person = class_list(Path("exam"), Markbook(Path("exam")).students)["al@example.org"]
    assert (person.participant, person.ids) == ("31", ["al@example.org"])
