"""Specs, rosters and the command line."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qlib.exams import spec
from qlib.exams.commands import shared
from qlib.exams.roster import Student
from tests.exams.helpers import qlib

HAND, DATA = '[[questions]]\nname = "best-constant"\n', '[[questions]]\nname = "held-out-error"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ('titel = "x"', "titel: there is no such key"),
        ("title = 3", "title: input should be a valid string"),
        ("title = x", "is not valid TOML: Invalid value (at line 1"),
        ('page = "a3"', "page: input should be 'a4' or 'us-letter'"),
        ("questions = []", "questions: list should have at least 1"),
        (f"{HAND}{HAND}points = -1", "questions[2].points: input should be greater than 0"),
        (f"{HAND}points = nan", "questions[1].points"),
        (f'{HAND}title = "x"', "questions[1].title: there is no such key"),
        (f'{HAND}file = "x.py"', "questions[1]: give either name"),
        ('[[questions]]\nname = "best-const"', "Did you mean 'best-constant'?"),
        ('[[questions]]\nfile = "absent.py"', "questions[1].file: [Errno 2]"),
        ('[[questions]]\nfile = "quick.toml"', "questions[1].file: The question quick failed"),
        (f"{HAND}data.rows = 50", "questions[1].data: best-constant draws its own numbers"),
        (f"data.rows = 50\n{HAND}", "data: none of the questions takes data"),
        (f"{DATA}data.rows = 5000", "questions[1].data.rows: a student needs"),
        (f'{DATA}data.sheet = "A"', "questions[1].data.sheet: this applies only to a file"),
        (f'{DATA}data.target = "bmi"', "questions[1].data.features: name each column once"),
        ('data.features = ["sex"]', "data.features: 'sex' is not numeric"),
        ('data.target = "cost"', "data.target: 'cost' is not a column"),
        ('data.name = "engel"', "data.features: this key is needed"),
        ('data.file = "absent.csv"', "data.file: [Errno 2]"),
    ],
)
def test_a_bad_spec_names_its_key(here, capsys, text, message):
    (here / "bad.toml").write_text(text)
    assert qlib("exam", "bad.toml", "--out", "exam") == 1
    error = capsys.readouterr().err
    assert error.startswith("qlib: bad.toml") and message in error
    assert not Path("exam").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_spec_as_windows_saves_it(here, encoding):
    (here / "spec.toml").write_bytes(f'title = "Esame: università"\r\n{HAND}'.encode(encoding))
    assert spec.read_spec(here / "spec.toml").heading.title == "Esame: università"


@given(
    st.sets(st.text("./\\:~_a王 ", min_size=1) | st.sampled_from(["CON", "nul.txt", "王" * 150]))
)
def test_each_id_gets_a_safe_folder_of_its_own(ids):
    folders = {Student(text).folder for text in ids}
    assert len(folders) == len(ids)
    for name in folders:
        assert not set(name) & set("/\\: ") and "." not in (name[0], name[-1])
        assert name.split(".")[0].lower() not in ("con", "nul") and len(name.encode()) < 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["exam", "--out=x", "--variants=0"], "--variants must be from 1"),
        (["exam", "--out=x", "--seed= "], "--seed is empty"),
        (["exam", "--out=x", "--from=."], "is not an exam folder"),
        (["exam", "--out=x", "--from=.", "--variants=2"], "takes its students from OLD"),
        (["grade", ".", "answers.csv"], "is not an exam folder"),
    ],
)
def test_bad_commands(here, capsys, arguments, message):
    assert qlib(*arguments) == 1
    assert message in capsys.readouterr().err


def test_a_missing_extra_says_what_to_install(here, capsys, monkeypatch):
    monkeypatch.setattr(shared.extras, "find_spec", lambda name: None if name == "typst" else name)
    assert qlib("exam", "--out", "exam") == 1
    assert (
        "need typst. Install the course again with its extra: in a clone or download, pip install"
        in capsys.readouterr().err
    )


def test_the_commands_load_nothing_heavy():
    code = "import sys, qlib.exams.commands; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", *shared.EXTRA} & set(loaded.stdout.split())
