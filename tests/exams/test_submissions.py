"""Reading what a class hands in."""

import io
import json
import re
import shutil
import struct
from copy import deepcopy
from pathlib import Path
from zipfile import ZipFile

import nbformat
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from qlib.course import notebooks
from qlib.exams import records
from qlib.exams.marking import mark
from qlib.exams.submissions import files, saved
from qlib.exams.submissions.ipynb import UnmarkableError, read_cells
from qlib.exams.submissions.markers import Identity
from tests.exams.handing_in import (
    ANNA,
    BO,
    CY,
    as_bytes,
    box_cell,
    cell_with,
    code,
    fill,
    given,
    read,
    right_answers,
    zipped,
)
from tests.exams.helpers import SEED, qlib, rows

FIT = """import matplotlib.pyplot as plt
beta = np.linalg.lstsq(np.c_[np.ones(160), X_train], y_train)[0]
print("fitted")
plt.plot(beta);"""
MOODLE_ANNA, MOODLE_BO = "Anna Rossi_71_assignsubmission_file", "Bo Li_72_assignsubmission_file"


@pytest.fixture(scope="module")
def executed(homework, tmp_path_factory):
    """Anna's and Bo's notebooks, one after the other in one kernel, in an empty folder."""
    anna, bo = (fill(given(homework, s), right_answers(homework, s)) for s in (ANNA, BO))
    cell_with(anna, "# Fit the model").source = FIT
    cell_with(anna, "Double-click").source = "It is the <b>slope</b>."
    feature = records.read_paper(homework, ANNA).questions[0].parameters["feature"]
    fill(anna, {"Q1.1": f"\n    beta[{feature + 1}]  # computed\n"})
    fill(bo, {"Q1.2": "1,250", "Q2.2": "4.091"})
    both = nbformat.v4.new_notebook()
    both.cells = anna.cells + bo.cells
    notebooks.execute(both, tmp_path_factory.mktemp("kernel"))
    return anna, bo


@pytest.fixture
def anna(executed):
    return deepcopy(executed[0])


@pytest.fixture
def bo(executed):
    return deepcopy(executed[1])


@pytest.fixture
def hand_in(homework, tmp_path):
    return lambda files: read(homework, zipped(tmp_path / "class.zip", files))


def outcomes(exam, student, submission):
    boxes = records.read_paper(exam, student).boxes
    return {mark(submission.answers.get(name, ""), box).outcome for name, box in boxes.items()}


def test_saved_answers_and_work_are_read(homework, hand_in, anna, bo):
    found, withheld, issues = hand_in({"a.ipynb": anna, "b.ipynb": bo})
    assert outcomes(homework, ANNA, found[ANNA]) == {"right"} and not withheld and not issues
    fit, text, answer = found[ANNA].work["Q1a"]
    assert fit.source == FIT and [output.kind for output in fit.outputs] == ["text", "image/png"]
    assert (text.kind, text.source) == ("text", "It is the <b>slope</b>.")
    assert "beta[" in answer.source and not answer.outputs
    assert not any(found[BO].work.values())
    assert found[BO].doubts == {"Q1.2": "the notebook refused '1,250'"}
    assert found[BO].answers["Q2.2"] == "4.0910"  # Never 4091.


def test_the_command_marks_them_and_runs_nothing(homework, here, anna):
    anna.cells.append(code("open('ran', 'w')"))
    shutil.copytree(homework, "hw")
    assert qlib("grade", "hw", zipped("class.zip", {f"{MOODLE_ANNA}/a.ipynb": anna})) == 0
    boxes = records.read_paper(homework, ANNA).boxes.values()
    assert float(rows("hw/marks/marks.csv")[0]["total"]) == sum(box.points for box in boxes)
    assert not list(here.rglob("ran"))
    # A corrected folder has the marks, and still takes the notebooks that were handed out.
    spec = (homework.parent / "a.toml").read_text().replace("Homework 5", "Week 5")
    Path("new.toml").write_text(spec)
    assert qlib("exam", "new.toml", "--from", "hw", "--out", "new") == 0
    assert qlib("grade", "new") == 0
    assert rows("new/marks/marks.csv") == rows("hw/marks/marks.csv")
    assert list(read(Path("new"), Path("class.zip")).found) == [ANNA]


@pytest.mark.parametrize(
    "name",
    [
        f"{MOODLE_ANNA}/homework.ipynb",
        f"{MOODLE_ANNA}_/week 5/s102 was no help.IPYNB",
        f"{MOODLE_ANNA}_homework.ipynb.txt",
        "ROSSI ANNA MARIA_71_assignsubmission_file\\homework.ipynb",
        "Participant_71_assignsubmission_file/homework.ipynb",
        "rossianna_LATE_123_456_homework-1.ipynb",
        "anon_x7Kq2_456_homework.ipynb",
        "s101/homework (2).ipynb",
    ],
)
@pytest.mark.parametrize("as_zip", [True, False])
def test_every_layout(homework, tmp_path, anna, name, as_zip):
    litter = dict.fromkeys([f"__MACOSX/{name}", ".ipynb_checkpoints/a.ipynb", ".DS_Store"], b"x")
    path = zipped(tmp_path / "class.ZIP", {name: anna, "question-1.csv": b"x", **litter})
    if not as_zip:
        shutil.unpack_archive(path, path := tmp_path / "class", "zip")
    found, _, issues = read(homework, path)
    assert list(found) == [ANNA] and not issues


def test_a_students_own_zip_and_other_files(homework, hand_in, anna):
    own = zipped(io.BytesIO(), {"hw/done.ipynb": anna, "hw/blank.ipynb": given(homework, ANNA)})
    found, withheld, issues = hand_in(
        {f"{MOODLE_ANNA}/hw.zip": own.getvalue(), f"{MOODLE_BO}/hw.pdf": b"%PDF"}
    )
    assert found[ANNA].file == f"{MOODLE_ANNA}/hw.zip/hw/done.ipynb"
    assert withheld == {BO: "no notebook"} and "hw.pdf" in dict(issues)[BO.id]


@pytest.mark.parametrize(
    "name",
    [f"{MOODLE_BO}/s101.ipynb", "libo_9_456_hw.ipynb", "s102.ipynb", "Li Bo - homework/a.ipynb"],
)
def test_someone_elses_notebook_costs_its_owner_nothing(hand_in, anna, name):
    found, withheld, issues = hand_in({f"{MOODLE_ANNA}/a.ipynb": anna, name: anna})
    assert list(found) == [ANNA] and withheld == {BO: "someone else's notebook"}
    assert "the paper of s101 Anna Rossi" in dict(issues)[BO.id]


@pytest.mark.parametrize(
    ("listed", "pattern"),
    [
        ("Identifier,Full name,ID number\nParticipant 72,Anna Rossi,s102", "Anna Rossi_{}_{}"),
        ("Student,ID,SIS User ID,SIS Login ID\nAnna Rossi,72,s102,bo", "rossianna_{}_5_{}"),
    ],
)
def test_the_number_in_a_path_goes_before_the_name(homework, here, anna, listed, pattern):
    shutil.copytree(homework, "hw")
    Path("list.csv").write_text(listed)
    assert qlib("exam", "--roster", "list.csv", "--out", "hw") == 0
    files = {pattern.format(number, "assignsubmission_file.ipynb"): anna for number in (71, 72)}
    found, withheld, _ = read(Path("hw"), zipped(Path("class.zip"), files))
    assert list(found) == [ANNA] and withheld == {BO: "someone else's notebook"}


def test_a_shared_folder_shows_no_name_or_id_and_each_finds_their_own(homework, here, capsys):
    with ZipFile(homework / "instructor/notebooks.zip") as archive:
        shared = {name: archive.read(name).decode() for name in archive.namelist()}
    # A figure or a table in base64 may hold any few letters by chance.
    shown = re.sub(r"[\w+/]{80,}", "", json.dumps(shared, ensure_ascii=False))
    assert list(shared) == sorted(shared) and len(shared) == 4
    assert not any(word in shown for word in ["s101", "s102", "Rossi", "Bo Li", "Èste"])
    finder = nbformat.reads(shared["00-find-your-notebook.ipynb"], 4).cells[1].source
    for typed in ("s999", " S101"):
        exec(finder.replace('my_id = ""', f"my_id = {typed!r}"), {})
    unknown, name = capsys.readouterr().out.splitlines()[-2:]
    assert "not on the class list" in unknown
    own = fill(nbformat.reads(shared[name], 4), right_answers(homework, ANNA))
    notebooks.execute(own, here)
    found, _, issues = read(homework, zipped(here / "class.zip", {name: own}))
    assert outcomes(homework, ANNA, found[ANNA]) == {"right"} and not issues


def test_copies_are_marked_once_and_differing_ones_not_at_all(hand_in, anna, bo):
    other = deepcopy(bo)
    cell_with(other, "Double-click").source = "Second thoughts."
    found, withheld, issues = hand_in(
        {"a.ipynb": anna, "a-1.ipynb": anna, "b.ipynb": bo, "b-1.ipynb": other}
    )
    assert list(found) == [ANNA] and withheld == {BO: "differing notebooks"}
    assert "marked once" in dict(issues)[ANNA.id]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"", "corrupt notebook"),
        (b'{"cells": [{"cell_ty', "corrupt notebook"),
        (b"\xff\xd8\xff\xe0 a photograph", "corrupt notebook"),
        (b"[" * 5000, "corrupt notebook"),
        (b'{"cells": 3}', "corrupt notebook"),
        (b'{"cells": []}', "not a paper"),
        (b" " * 6_000_000, "file too large"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_listed_and_the_rest_are_marked(hand_in, anna, content, status):
    found, withheld, issues = hand_in({"a.ipynb": anna, f"{MOODLE_BO}/b.ipynb": content})
    assert list(found) == [ANNA] and withheld == {BO: status} and status in dict(issues)[BO.id]


def test_unrun_cleared_and_another_exams_notebooks(homework, default_exam, hand_in, anna):
    for cell in anna.cells:
        cell.pop("outputs", None)
    handed = {"a.ipynb": anna, "c.ipynb": given(homework, CY)}
    other = (default_exam / "students/007/exam.ipynb").read_bytes()
    found, withheld, _ = hand_in(handed | {f"{MOODLE_BO}/b.ipynb": other})
    assert not found
    assert withheld == {ANNA: "unrun notebook", CY: "unrun notebook", BO: "another exam's notebook"}


def test_what_editors_do_to_cells_changes_no_answer(hand_in, anna):
    before = hand_in({"a.ipynb": anna}).found[ANNA]
    cell = box_cell(anna, "Q1.2")
    cell.source = "# My answer\n" + cell.source.replace('"', "'").replace(", ", ",")
    anna.cells.append(deepcopy(box_cell(anna, "Q1.3")))
    anna.cells.insert(2, anna.cells.pop(anna.cells.index(box_cell(anna, "Q2.2"))))
    anna.cells.append(code(box_cell(anna, "Q2.1").source))  # Split off, without its output.
    box_cell(anna, "Q2.1").source = ""
    for cell in anna.cells:
        cell.pop("id")
        cell.metadata, cell.source = {}, cell.source.replace("\n", "\r\n").splitlines(True)
    del anna.cells[:2]
    after = hand_in({"a.ipynb": json.dumps(anna).encode("utf-8-sig")}).found[ANNA]
    assert after.answers == before.answers and after.work["Q1a"] == before.work["Q1a"]


def test_a_doubtful_box_is_not_guessed_at(hand_in, anna, bo):
    fill(anna, {"Q1.2": "7", "Q1.3": "..."})
    box_cell(anna, "Q2.2").update(box_cell(bo, "Q2.2"))
    anna.cells.remove(box_cell(anna, "Q2.1"))
    submission = hand_in({"a.ipynb": anna}).found[ANNA]
    assert list(submission.answers) == ["Q1.1"]
    causes = {"Q1.2": "now has '7'", "Q1.3": "edited", "Q2.1": "deleted", "Q2.2": "paper 's102'"}
    assert all(cause in submission.doubts[box] for box, cause in causes.items())


def test_of_two_cells_for_a_box_the_one_that_ran_last_counts(hand_in, anna):
    later = code('save_answer("Q2.2", 9)')
    receipt = {"paper": str(saved.identity_of(read_cells(as_bytes(anna)))), "box": "Q2.2"}
    receipt |= {"answer": "9", "code": later.source, "time": 1e12}
    later.outputs = [{"data": {"text/plain": saved.RECEIPT + json.dumps(receipt)}}]
    anna.cells.insert(0, later)
    assert hand_in({"a.ipynb": anna}).found[ANNA].answers["Q2.2"] == "9"


def test_a_zip_that_lies_or_is_too_large_is_refused(homework, tmp_path, anna, monkeypatch):
    path = zipped(tmp_path / "class.zip", {"b.ipynb": b" " * 10**7, "a.ipynb": anna})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 10**7), struct.pack("<I", 9)))
    found, _, [(_, issue)] = read(homework, path)
    assert list(found) == [ANNA] and "corrupt zip" in issue
    monkeypatch.setattr(files, "LARGEST_TOTAL", 1000)
    with pytest.raises(ValueError, match="too large"):
        read(homework, path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ValueError, match="zip cannot be read"):
        read(homework, path)
    with pytest.raises(ValueError, match="holds no notebook"):
        read(homework, zipped(path, {"a.pdf": b""}))


def test_many_small_bombs_are_refused_too(hand_in):
    small = zipped(io.BytesIO(), {"a.ipynb": b"x" * 4_000_000}).getvalue()
    with pytest.raises(ValueError, match="unpacks to over"):
        hand_in({f"{k}.zip": small for k in range(100)})


PIECES = st.sampled_from(
    ['save_answer("Q1.1",', "(", ")", "\n", "#", "qlib-receipt ", "{}", "\ud83d"]
)
TEXT = st.lists(PIECES).map("".join) | st.none() | st.integers() | st.lists(PIECES)
OUTPUT = st.fixed_dictionaries(
    {"data": st.dictionaries(st.sampled_from(["text/plain", "image/png"]), TEXT), "ename": TEXT}
)
CELL = st.fixed_dictionaries(
    {"cell_type": st.sampled_from(["code", "raw"]), "source": TEXT, "outputs": st.lists(OUTPUT)}
)


@for_all(st.lists(CELL, max_size=3))
def test_odd_cells_give_no_answer_and_no_crash(cells):
    try:
        sheet = saved.read_sheet(read_cells(as_bytes({"cells": cells})), Identity("", ""), ["Q1.1"])
    except UnmarkableError:
        return
    assert not sheet.answers and all(c.model_dump_json() for c in sheet.work.get("", []))


def test_format_1_notebooks_are_read(format_1):
    anna = given(format_1, ANNA)
    cell_with(anna, "**Q1.1**").source = (
        "By symmetry.\n\n**Q1.1** The least loss: **$4{,}5$**\n\n**Q1.2** The rise in the loss: …\n"
        "2/3\nIt is small."
    )
    second = cell_with(anna, "**Q1.3**")
    second.source = second.source.replace("…", "… 8", 1).replace("loss: …", "loss: 2 or 3")
    path = zipped("class.zip", {"a.ipynb": anna, "b.ipynb": given(format_1, BO)})
    found, withheld, _ = read(format_1, Path(path))
    assert found[ANNA].answers == {"Q1.1": "4,5", "Q1.2": "2/3", "Q1.3": "8", "Q1.4": "2 or 3"}
    assert found[ANNA].work["Q1a"][0].source.split() == ["By", "symmetry.", "It", "is", "small."]
    assert withheld == {BO: "unrun notebook"}
    assert qlib("exam", "--from", format_1, "--out", "new") == 0
    assert read(Path("new"), Path(path)).found == found


def test_format_1_notebooks_of_another_sitting_are_not(format_1):
    Path("class.csv").write_text("id,name\ns101,Anna Rossi\n")
    spec = '[[questions]]\nname = "best-constant"\n[[questions]]\nname = "held-out-error"'
    Path("resit.toml").write_text(spec)
    options = ["--roster", "class.csv", "--seed", SEED[::-1], "--out", "resit"]
    assert qlib("exam", "resit.toml", *options) == 0
    june = format_1 / "students/s101/exam.ipynb"
    assert read(Path("resit"), june).withheld == {ANNA: "another exam's notebook"}
    solution = format_1 / "instructor/papers/s101/solution.ipynb"
    assert read(format_1, solution).withheld == {ANNA: "worked solution"}
