"""Moodle's reports of a quiz. The exam's two questions have boxes of 3 and 7 points."""

import csv

import openpyxl
import pytest

from tests.exams.helpers import qlib, rows
from tests.exams.marked_class import COUNT, HEADER, column, enter, fresh, graded, issues, table

PEOPLE = "Last name,First name,Email address,Status,Started,Completed,Duration"
WHEN = "3 June 2027  9:00 AM,3 June 2027  9:40 AM,40 mins"
ENGLISH = [
    f"{PEOPLE},Grade/10.00,Q. 1 /3.00,Q. 2 /7.00",
    f"Lee,Ann,ann@example.org,Finished,{WHEN},5.00,2.00,3.00",
    f"Fox,Cy,cy@example.org,Finished,{WHEN},7.00,-,7.00",
    "Overall average,,,,,,,6.00,1.00,5.00",
]
# Both questions were left at one mark, and the quiz is out of 30.
ITALIAN = [
    'Cognome,Nome,Indirizzo email,Stato,Iniziato,Completato,Tempo impiegato,"Valutazione/30,00",'
    '"D. 1 /15,00","D. 2 /15,00"',
    f'Lee,Ann,ann@example.org,Completato,{WHEN},"16,43","10,00","6,43"',
    f'Fox,Cy,cy@example.org,Completato,{WHEN},"15,00",-,"15,00"',
    'Media generale,,,,,,,"15,71","5,00","10,71"',
]
POLISH = [
    "Nazwisko;Imię;Adres e-mail;Stan;Ocena/2,00;Pyt. 1 /1,00;Pyt. 2 /1,00",
    "Lee;Ann;ANN@example.org;Zakończone;1,10;0,67;0,43",
    "Fox;Cy;cy@example.org;Zakończone;1,00;-;1,00",
]
WHOLE_NUMBERS = [line.replace(".00", "") for line in ENGLISH]


@pytest.fixture
def exam_for(tmp_path_factory, here):
    return lambda kind: fresh(tmp_path_factory, kind)


def attempt(who, grade, first, second):
    return f"{who},X,{who}@example.org,Any,{WHEN},{grade},{first},{second}"


@pytest.mark.parametrize("lines", [ENGLISH, ITALIAN, POLISH, WHOLE_NUMBERS])
def test_every_language_and_scaling_gives_the_exams_own_points(exam_for, lines):
    exam_for("moodle")
    marks = graded(table(*lines))
    assert column(marks, "Q1 quiz") == ["2", "", "0"] and column(marks, "Q2 quiz") == ["3", "", "7"]
    assert column(marks, "status") == ["to mark: Q1a", "no answers", "to mark: Q1a"]
    assert ["exam's points count" in line for line in issues()] == [True] * (
        lines in (ITALIAN, POLISH)
    )


def test_a_workbook(exam_for):
    exam_for("moodle")
    book = openpyxl.Workbook()
    for row in csv.reader(ENGLISH):
        book.active.append([float(cell) if cell[1:] == ".00" else cell or None for cell in row])
    book.save("quiz.xlsx")
    assert column(graded("quiz.xlsx"), "total") == ["5", "", "7"]


def test_attempts_without_a_class_list_and_then_written_work(exam_for):
    exam_for("numbered")
    lines = [
        attempt("al", "3.00", "3.00", "0.00"),
        attempt("al", "8.00", "1.00", "7.00"),
        attempt("al", "-", "3.00", "7.00"),
        attempt("bo", "-", "-", "-"),
        attempt("cy", "Not yet graded", "Requires grading", "2.50"),
        attempt("di", "0.00", "-", "-"),
    ]
    marks = graded(table(ENGLISH[0], *lines, name="quiz.csv"))
    assert list(marks) == ["al@example.org", "cy@example.org", "di@example.org"]
    assert column(marks, "total") == ["8", "2.5", "0"]
    assert issues() == [
        "al@example.org 3 attempts, 2 finished: the best finished one counts",
        "bo@example.org no finished attempt in the quiz: not marked",
        "cy@example.org Q. 1 /3.00 is 'Requires grading', which is no mark yet",
    ]
    enter(-1, "Q1a", points=1)
    marks = graded(table("Email,Q1a points", "al@example.org,3", "cy@example.org,3"))
    assert column(marks, "status") == ["complete", "to mark: Q1 quiz", "complete"]
    exported = [(r["Email address"], r["Test"]) for r in rows("exam/marks/moodle-gradebook.csv")]
    assert exported == [("al@example.org", "11"), ("di@example.org", "1")]
    again = table(ENGLISH[0], lines[0], lines[-1], name="quiz.csv")
    assert column(graded(again), "total") == ["6", "1"]


def test_the_reports_of_two_groups_add_up(exam_for):
    exam_for("moodle")
    graded(table(*ENGLISH[:2]))
    assert column(graded(table(ENGLISH[0], ENGLISH[2], name="b.csv")), "total") == ["5", "", "7"]


def test_another_order_shows_in_the_marks_where_the_maxima_were_left_at_one(exam_for, capsys):
    exam_for("moodle")
    assert qlib("grade", "exam", table(POLISH[0], POLISH[1].replace("0,67;0,43", "0,43;0,67"))) == 1
    assert "another order" in capsys.readouterr().err
    by_hand = POLISH[1].replace("0,67", "0,50")
    assert graded(table(POLISH[0], by_hand))["007"]["total"] == "4.5"


def test_answers_to_the_paper_outrank_the_quiz(exam_for):
    exam_for("moodle")
    graded(table(*ENGLISH))
    assert column(graded(table(HEADER, f"7,2.5,B,{COUNT},3")), "total") == ["13", "", "7"]
    assert issues() == ["007 has answers to the paper, which count in place of the quiz"]


def test_names_match_where_no_id_does(exam_for):
    exam_for("canvas")
    assert column(graded(table(*ENGLISH)), "total") == ["5", "", "7"]
    assert issues() == ["answers.csv has no id of the class list: matched by names"]


def test_a_stranger_is_marked_and_listed_and_a_doubtful_row_is_not_marked(exam_for):
    exam_for("moodle")
    swapped = ENGLISH[1].replace("Lee,Ann", "Fox,Cy")
    marks = graded(table(ENGLISH[0], swapped, attempt("di", "1.00", "1.00", "-")))
    assert column(marks, "status") == ["id in doubt", "no answers", "id in doubt", "to mark: Q1a"]
    assert "di@example.org in the quiz, but not on the class list" in issues()


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("Grade/10.00,Q. 1 /7.00,Q. 2 /3.00", "another order"),
        ("Grade/10.00,Q. 1 /10.00,Q. 2 /0.00", "has marks for 1 question"),
        ("Grade/10.00,Response 1,Response 2", "with the marks for each question"),
        ("Notes,Q. 1 /3.00,Q. 2 /7.00", "no column such as 'Grade/10.00'"),
    ],
)
def test_a_report_that_does_not_fit_is_refused(exam_for, capsys, header, cause):
    exam_for("moodle")
    assert qlib("grade", "exam", table(f"{PEOPLE},{header}", *ENGLISH[1:])) == 1
    assert cause in capsys.readouterr().err
