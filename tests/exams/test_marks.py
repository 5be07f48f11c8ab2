"""Tables, notebooks and the marker's entries come together, and none is lost."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZipFile

import pytest

from qlib.exams.marks.book import Markbook
from qlib.exams.marks.output import write_marks
from tests.exams import handing_in
from tests.exams.helpers import FORMAT_1, contents, qlib, rows
from tests.exams.marked_class import (
    COUNT,
    HEADER,
    SPEC,
    column,
    enter,
    fresh,
    graded,
    hand_in,
    issues,
    table,
)

RUBRIC = [
    {"text": "Divides", "points": 2, "met": True},
    {"text": "Checks", "points": 1, "met": False},
]


@pytest.fixture(autouse=True)
def exam(tmp_path_factory, here):
    return fresh(tmp_path_factory, "moodle")


def feedback(who, exam="exam"):
    return Path(exam, "marks", "feedback", f"{who}.txt").read_text(encoding="utf-8")


def test_a_table_read_again_replaces_itself_and_keeps_the_markers_entries(capsys):
    graded(table(HEADER, f"7,2.5,B,{COUNT},3", f"108,2.5,B,{COUNT},"))
    enter(1, "Q1a", points=1.5)
    assert column(graded(), "total") == ["13", "11.5", ""]
    marks = graded(table(HEADER, f"108,,B,{COUNT},"))
    assert column(marks, "total") == ["", "10.5", ""]
    assert column(marks, "status") == ["no answers", "complete", "no answers"]
    assert "more cells for 2 students ('007', '108')" in capsys.readouterr().out


def test_two_assistants_each_mark_half_of_the_class(capsys):
    Path("other").mkdir()
    second = "other/first.csv"
    graded(table(HEADER, f"7,2.5,B,{COUNT},3", "108,,,,,,,,,,", name="first.csv"))
    marks = graded(table(HEADER, "7,,,,,,,,,,", f"108,1,B,{COUNT},1", name=second))
    assert column(marks, "total") == ["13", "10", ""] and not issues()
    assert "first.csv still counts for 1 student ('007')" in capsys.readouterr().out
    assert column(graded(table(HEADER, f"108,1,B,{COUNT},2", name=second)), "total")[1] == "11"
    assert column(graded(second, "--replace"), "total") == ["", "11", ""]


def test_tables_combine_cell_by_cell_and_a_disagreement_is_listed():
    graded(table("id,Q1a points", "7,1", "108,2", "109,3", "5,1", name="points.csv"))
    marks = graded(table(HEADER, f"7,2.5,B,{COUNT},", f"108,2.5,B,{COUNT},0.5"))
    assert column(marks, "total") == ["11", "10.5", "3"]
    assert marks["109"]["status"].startswith("to mark: Q1.1")
    assert issues() == [
        "5 points.csv: unknown id: not marked",
        "108 Q1a: answers.csv has '0.5' and points.csv '2': answers.csv counts",
    ]


def test_an_old_batch_read_again_does_not_undo_a_resubmission():
    for answer in ("1", "2.5", "1"):
        hand_in(0, {"Q1.1": answer})
    assert graded()["007"]["total"] == "1" and "was read before" in issues()[0]
    hand_in(0, {"Q1.1": "1"}, go_back=True)
    assert graded()["007"]["total"] == "0"
    book = Markbook(Path("exam"))
    book.add_submissions({}, withheld={book.students[0]: "corrupt notebook"})
    assert graded()["007"]["total"] == "0" and "007 the earlier a.ipynb still counts" in issues()


def test_the_page_outranks_a_table_and_a_table_a_notebook():
    hand_in(0, {"Q1.1": "10", "Q1.2": "A", "Q2.1": "1"})
    enter(0, "Q1.2", answer="b")
    enter(0, "Q1a", criteria=RUBRIC)
    row = graded(table(HEADER, '7,"2,5",C,1.0,,,,,,,3'))["007"]
    assert [row[item] for item in ("Q1.1", "Q1.2", "Q1a", "total")] == ["1", "2", "2", "6"]
    assert issues() == [
        "007 Q1.1: the table has '2,5' and the notebook '10': the table counts",
        "007 Q1.2: the page has 'b' and the table 'C': the page counts",
        "007 Q1.2: the page has 'b' and the notebook 'A': the page counts",
        "007 Q1a: the page has 2 and the table 3: the page counts",
    ]


def test_a_box_that_nobody_typed_is_no_zero():
    enter(0, "Q1a", points=3)
    enter(0, "Q1.1", answer="")
    marks = graded(table("id,Q1a points", "108,2"))
    assert marks["007"]["Q1.1"] == "0" and marks["007"]["status"].startswith("to mark: Q1.2 Q2.1")
    assert marks["108"]["status"].startswith("to mark: Q1.1 Q1.2")


def test_a_resubmission_keeps_the_points_and_is_flagged_until_it_is_checked():
    for position in (0, 1):
        hand_in(position, {"Q1.1": "2.4"}, "First.")
    enter(0, "Q1a", points=2)
    enter(0, "Q1.1", points=0.5)
    graded(table("id,Q1a points", "108,1"))
    hand_in(0, {"Q1.1": "2.4", "Q2.1": "1"}, "First.")
    assert column(graded(), "status") == ["complete", "complete", "no answers"]
    for position in (0, 1):
        hand_in(position, {"Q1.1": "2.3"}, "Second.")
    marks = graded("answers.csv")
    assert column(marks, "status")[:2] == ["to check again: Q1.1 Q1a", "to check again: Q1a"]
    assert column(marks, "total")[:2] == ["2.5", "1"]
    assert not Path("exam/marks/moodle-gradebook.csv").exists()
    book = Markbook(Path("exam"))
    for position, item in [(0, "Q1a"), (0, "Q1.1"), (1, "Q1a")]:
        enter(position, item, seen=book.result(book.students[position]).items[item].seen)
    assert column(graded(), "status")[:2] == ["complete", "complete"]


def test_a_late_batch_adds_and_feedback_goes_back_under_moodles_names(exam):
    ann, bo, cy = Markbook(exam).students

    def batch(name, student, folder):
        notebook = handing_in.fill(handing_in.given(exam, student), {"Q1.1": "2.5"})
        return handing_in.zipped(Path(name), {f"{folder}/exam.ipynb": notebook})

    hand_in(0, {"Q1.1": "2.5"}, file="Ann Lee_4711_assignsubmission_file/exam.ipynb")
    hand_in(1, {"Q1.2": "B"}, file="late/Bo_12_assignsubmission_file_my_work.ipynb")
    marks = graded(batch("late.zip", cy, "Cy Fox_13_assignsubmission_file"))
    assert column(marks, "total")[:2] == ["1", "2"] and any("109" in line for line in issues())
    graded(table("id,Q1a points", f"{ann.id},1", f"{bo.id},1"))
    with ZipFile("exam/marks/moodle-feedback.zip") as archive:
        # Moodle splits a folder's name into the name, the number, and the plugin's type and name.
        folders = [name.split("/")[0].split("_", 4) for name in archive.namelist()]
        assert [parts[1:] for parts in folders] == [
            [number, "assignsubmission", "file", ""] for number in ("4711", "12")
        ]
        assert archive.read(archive.namelist()[0]).decode("utf-8-sig") == feedback("007")


def test_entries_saved_beside_runs_of_the_command_all_arrive(exam):
    book = Markbook(exam)
    jobs = [(student, f"Q2.{k}", str(k)) for k in range(1, 8) for student in book.students]

    def save(job):
        book.save_entry(*job[:2], answer=job[2])
        write_marks(book)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, jobs))
    assert [row["total"] for row in rows("exam/marks/marks.csv")] == ["7", "7", "7"]


@pytest.mark.parametrize("points", [3.1, -1, float("nan")])
def test_impossible_points_are_refused_and_the_old_ones_stay(points):
    enter(0, "Q1a", points=2)
    with pytest.raises(ValueError, match="Q1a"):
        enter(0, "Q1a", points=points)
    assert enter(0, "Q1a", comment="Good.").total == 2


def test_a_corrected_folder_takes_the_work_the_scale_and_the_class_list(tmp_path_factory):
    graded(table(HEADER, f"7,2.5,B,{COUNT},"), "--scale", "100")
    enter(0, "Q1a", criteria=RUBRIC, comment="Tidy.")
    for name in ("half.py", "count.py"):
        shutil.copy(tmp_path_factory.getbasetemp() / "marked-moodle" / name, name)
    Path("spec.toml").write_text(SPEC.replace('"half.py"', '"half.py"\npoints = 12'))
    assert qlib("exam", "spec.toml", "--from", "exam", "--out", "new") == 0
    row = graded(exam="new")["007"]
    assert (row["Q1a"], row["total"], row["out of"], row["grade"]) == ("4", "17", "19", "89.47")
    assert "[x] Divides (4 points)" in feedback("007", "new")
    assert rows("new/marks/moodle-gradebook.csv")[0]["Email address"] == "ann@example.org"


def test_with_out_a_table_leaves_a_format_1_folder_as_it_is():
    old = shutil.copytree(FORMAT_1, Path("old"))
    before, paper = contents(old), Markbook(old).paper(Markbook(old).students[0])
    lines = [f"{Markbook(old).students[0].id},{box.id},{box.key}" for box in paper.boxes.values()]
    assert qlib("grade", old, table("id,box,answer", *lines), "--out", "m", "--scale", "10") == 0
    first = contents("m")
    assert qlib("grade", old, "--out", "m") == 0
    assert (contents(old), contents("m")) == (before, first)
    graded("answers.csv", "--scale", "10", exam="old")
    assert contents(old)["marks/marks.csv"] == first["marks.csv"]


def test_with_nothing_stored_or_edited_marks_nothing_changes(capsys):
    assert qlib("grade", "exam") == 1 and "holds no answers yet" in capsys.readouterr().err
    graded(table(HEADER, f"7,2.5,B,{COUNT},3"))
    Path("exam/marks/marks.csv").write_text("moderated")
    assert qlib("grade", "exam", table(HEADER, f"7,1,A,{COUNT},0")) == 1
    shutil.rmtree("exam/marks")
    assert graded()["007"]["total"] == "13"


def test_a_damaged_store_is_named_and_left(capsys):
    Path("exam/work").mkdir()
    Path("exam/work/work.sqlite").write_text("no database " * 20)
    assert qlib("grade", "exam", table(HEADER, f"7,2.5,B,{COUNT},3")) == 1
    assert "work.sqlite cannot be read" in capsys.readouterr().err
    assert Path("exam/work/work.sqlite").read_text() == "no database " * 20


def test_feedback_shows_choices_criteria_and_comments_and_every_distractor_is_counted():
    enter(0, "Q1a", criteria=RUBRIC, comment="Say {why}.\n$1.5")
    graded(table(HEADER, f"7,10,(a),{COUNT},", f"108,2.5,B,{COUNT},", f"109,2.5,E,{COUNT},"))
    assert feedback("007").splitlines()[2:13] == [
        "Total: 9 of 13 points",
        "",
        "Q1.1  0 of 1 point. You gave 10; the answer is 2.5. That is twice.",
        "Q1.2  0 of 2 points. You gave A; the answer is B. That doubles.",
        "    A. More",
        "    B. Less",
        "Q1a  written work: 2 of 3 points.",
        "    [x] Divides (2 points)",
        "    [ ] Checks (1 point)",
        "    Comment: Say {why}.",
        "    $1.5",
    ]
    assert issues() == ["109 Q1.2: 'E' is not one of the letters A to C: left for you"]
    counts = [(r["example"], r["offered"], r["chosen"]) for r in rows("exam/marks/choices.csv")]
    assert counts == [("Less", "3", "1"), ("More", "3", "1"), ("Equal", "3", "0")]


def test_feedback_in_italian():
    assert qlib("exam", "quick.toml", "--original", "--language", "it", "--out", "it") == 0
    header = "id;Q1.1;Q1.2;Q1.3;Q1.4;Q1a points;Q1b points"
    graded(table(header, "1;10;1,2;2;1,25;2;2"), "--scale", "30L", exam="it")
    assert "Totale: 8 su 8 punti\nVoto: 30 e lode" in feedback("001", "it")
    graded(table(header, "1;10;4,8;;1,25;0,5;0"), exam="it")
    text = feedback("001", "it")
    assert "Totale: 2,5 su 8 punti\nVoto: 9/30 (insufficiente)" in text
    assert "Q1.2  0 su 1 punto. Hai risposto 4,8; la risposta corretta è 1,2." in text
