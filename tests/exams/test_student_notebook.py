"""The notebook as a student meets it, in a real kernel."""

import json
import math
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from qlib.course import notebooks
from qlib.exams import records
from qlib.exams.marking import typed_values
from qlib.exams.submissions.answer_sheet import as_number
from qlib.exams.submissions.markers import Identity, identity_in
from tests.exams.handing_in import ANNA, BO, SPEC, box_cell, code, fill, given, said
from tests.exams.helpers import SEED, qlib

NUMBER, CHOICE = "Q2.2", "Q2.1"
TYPED = [
    (NUMBER, "5 / 4", "saved 1.25"),
    (NUMBER, "1,25", "saved 1.25"),
    (NUMBER, "1,05", "saved 1.05"),
    (NUMBER, "-0,5", "saved -0.5"),
    (NUMBER, "0,125", "saved 0.125"),
    (NUMBER, "80%", "saved 0.8"),
    (NUMBER, "'5/4'", "saved 1.25"),
    (NUMBER, "np.float32(0.5)", "saved 0.5"),
    (NUMBER, "np.int64(3)", "saved 3"),
    (NUMBER, "np.array([[2.5]])", "saved 2.5"),
    (NUMBER, "pd.Series([2.5], ['bmi'])", "saved 2.5"),
    (NUMBER, "1,250", "decimal point"),
    (NUMBER, "1, 25", "decimal point"),
    (NUMBER, "(1,25)", "decimal point"),
    (NUMBER, "1,5 / 2", "decimal point"),
    (NUMBER, "np.arange(3)", "exactly one value"),
    (NUMBER, "np.nan", "not a finite number"),
    (NUMBER, "None", "not a finite number"),
    (NUMBER, "np.mean", "not a finite number"),
    (NUMBER, "np.array([True])", "not a finite number"),
    (NUMBER, "'<b>'", "not a finite number"),
    (NUMBER, "...", "no answer yet"),
    (CHOICE, "'(b)'", "saved B"),
    (CHOICE, "'D'", "letters A, B, C"),
    (CHOICE, "'AB'", "letters A, B, C"),
    (CHOICE, "2", "letters A, B, C"),
    ("Q9.9", "1", "none of Q1.1"),
]


def test_each_answer_is_saved_or_the_student_is_told_why_not(homework, tmp_path):
    notebook = fill(given(homework, ANNA), {"Q1.1": "len(table)"})
    tried = [code(f'save_answer("{box}", {typed})') for box, typed, _ in TYPED]
    last = code("import sys; print('qlib' in sys.modules)")
    # The names that the answer sheet uses are the student's to take.
    notebook.cells += [code("time = json = re = math = html = 0"), *tried, last]
    (tmp_path / "question-1.csv").write_text("another homework's data")
    notebooks.execute(notebook, tmp_path)
    for cell, (_, typed, expected) in zip(tried, TYPED, strict=True):
        assert expected in said(cell), typed
        assert "<b>" not in cell.outputs[0].data["text/html"]
    assert said(box_cell(notebook, "Q1.1")) == "Q1.1: saved 200"
    check = next(cell for cell in notebook.cells if cell.source == "check_answers()")
    assert "No answer is saved for Q1.2, Q1.3, Q2.1, Q2.2." in said(check)
    assert last.outputs[0].text == "False\n"
    assert (tmp_path / "question-1.csv").read_text() == "another homework's data"


@for_all(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_marking_reads_every_saved_number(value):
    assert any(math.isclose(read, value, rel_tol=1e-11) for read in typed_values(as_number(value)))


@for_all(st.text(min_size=1))
def test_any_id_survives_in_a_comment(paper):
    identity = Identity("0123456789ab", paper)
    assert identity_in(f"<!-- {identity} -->") == identity and "--" not in str(identity)


def test_it_says_whose_it_is_and_holds_no_secret(homework):
    notebook = given(homework, ANNA)
    nbformat.validate(notebook)
    text = json.dumps(notebook)
    assert "Anna Rossi" in notebook.cells[0].source and "s101" in notebook.cells[0].source
    assert text.count("data:image/png") == 1 and "**B.** Up" in text
    assert {cell.cell_type for cell in notebook.cells} == {"markdown", "code"}
    keys = [box.key for box in records.read_paper(homework, ANNA).boxes.values() if not box.options]
    assert not any(secret in text for secret in [SEED, "HIDDEN", *keys])


def test_homework_is_found_by_its_number_and_is_not_for_printing(here, capsys):
    for folder in ("chapters", "exams/homework"):
        (here / folder).mkdir(parents=True)
    (here / "_config.yml").touch()
    (here / "exams/homework/42-own.toml").write_text(SPEC.partition("[[questions]]\nfile")[0])
    assert qlib("exam", "--homework", 42, "--out", "hw") == 0
    assert (
        "print" not in capsys.readouterr().out and not Path("hw/instructor/all-papers.pdf").exists()
    )
    with zipfile.ZipFile("hw/instructor/notebooks.zip") as archive:
        notebook = archive.read("homework-5-001.ipynb")
    assert notebook == Path("hw/students/001/homework.ipynb").read_bytes()
    assert qlib("exam", "--homework", 43, "--out", "other") == 1
    assert "42-own" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("header", "word"),
    [
        ("Identifier,Full name,ID number,Status,Grade", "Participant "),
        ("Identificativo,Nome completo,Codice identificativo,Stato,Valutazione", "Partecipante "),
    ],
)
def test_a_grading_worksheet_gives_a_zip_that_moodle_hands_out(homework, here, header, word):
    shutil.copytree(homework, "hw")
    rows = f"{header}\n{word}71,Bo Li,s102,-,\n{word}72,Anna Rossi,s101,-,\n"
    Path("worksheet.csv").write_text(rows)
    assert qlib("exam", "--roster", "worksheet.csv", "--out", "hw") == 0
    with zipfile.ZipFile("hw/instructor/moodle-handout.zip") as archive:
        # Moodle's importer splits a name into five, and looks at the three in the middle.
        sent = {tuple(name.split("_", 4)[1:4]): archive.read(name) for name in archive.namelist()}
    assert sent == {
        (number, "assignsubmission", "file"): Path(
            "hw/students", s.id, "homework.ipynb"
        ).read_bytes()
        for number, s in [("71", BO), ("72", ANNA)]
    }
