"""Seeds, regeneration, and the promise that no work is lost."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qlib.exams import build
from tests.exams.helpers import FORMAT_1, NAMES, SEED, contents, from_manual, pdf_text, qlib, rows


def quick(out, *options):
    return qlib("exam", "quick.toml", "--out", out, *options)


def test_the_same_seed_gives_the_same_bytes_with_any_number_of_workers(here):
    assert quick("one", "--variants", 6, "--seed", SEED, "--jobs", 1) == 0
    command = ["exam", "quick.toml", "--out", "a/two", "--variants=6", "--seed", SEED, "--jobs=2"]
    subprocess.run([sys.executable, "-m", "qlib", *command], check=True)
    assert contents("one") == contents("a/two")


def test_without_a_seed_a_secret_one_is_recorded(here):
    assert quick("first") == quick("second") == 0
    first, second = (
        json.loads(Path(name, "instructor/manifest.json").read_bytes())["seed"]
        for name in ("first", "second")
    )
    assert first != second and len(first) == 32
    assert quick("again", "--seed", first) == 0
    assert contents("again") == contents("first")


def test_adding_a_student_changes_no_other_paper(here):
    (here / "roster.csv").write_text("id,name\nb2,Bo\nc3,Cy\n")
    assert quick("exam", "--roster", "roster.csv", "--seed", SEED) == 0
    before = contents("exam/students") | contents("exam/instructor/papers")
    (here / "roster.csv").write_text("id,name\na1,Al\nc3,Cy\nb2,Bo\n")
    assert quick("exam", "--roster", "roster.csv", "--seed", SEED) == 0
    after = contents("exam/students") | contents("exam/instructor/papers")
    assert before.items() < after.items() and "a1/exam.pdf" in after
    assert after["b2/paper.json"] != after["c3/paper.json"]


def test_from_gives_the_same_bytes_with_no_random_number(default_exam, here, monkeypatch):
    monkeypatch.delattr(np.random, "default_rng")
    assert qlib("exam", "--from", default_exam, "--out", "new") == 0
    assert contents("new") == contents(default_exam)
    assert len(list(Path("new/students").iterdir())) == len(NAMES)


def test_from_takes_up_a_corrected_solution(here, capsys):
    question = here / "mean.py"
    question.write_text(from_manual("python"))
    (here / "spec.toml").write_text('[[questions]]\nfile = "mean.py"')
    assert qlib("exam", "spec.toml", "--out", "old") == 0
    question.write_text(
        question.read_text()
        .replace("is zero at", "vanishes at")
        .replace("(1, 30, 3)", "(50, 90, 3)")
    )
    assert qlib("exam", "--from", "old", "--out", "new") == 0
    assert "The key has changed in 0 papers." in capsys.readouterr().out
    assert "vanishes at" in pdf_text("new/instructor/papers/001/solution.pdf")
    assert contents("new/students") == contents("old/students")
    assert rows("new/instructor/answers.csv") == rows("old/instructor/answers.csv")
    (here / "spec.toml").write_text('[[questions]]\nfile = "mean.py"\npoints = 12')
    assert qlib("exam", "spec.toml", "--from", "old", "--out", "reweighted") == 0
    assert rows("reweighted/instructor/answers.csv")[0]["points"] == "4"
    assert "The key has changed in 1 paper." in capsys.readouterr().out


@pytest.mark.parametrize("options", [[], ["--latest"]])
def test_format_1_always_opens(here, options):
    assert qlib("exam", "--from", FORMAT_1, "--out", "new", *options) == 0
    stored = json.loads((FORMAT_1 / "instructor/papers/001/paper.json").read_bytes())["questions"]
    answers = [box["answer"] for question in stored for box in question["boxes"]]
    assert [float(row["answer"]) for row in rows("new/instructor/answers.csv")] == answers
    # This paper has the whole bank, so it also shows that all the LaTeX is typeset.
    assert not set("\\$") & set(pdf_text("new/instructor/papers/001/solution.pdf"))
    assert qlib("grade", FORMAT_1, "new/instructor/answers.csv", "--out", "marks") == 0
    points = sum(box["points"] for question in stored for box in question["boxes"])
    assert float(rows("marks/marks.csv")[0]["total"]) == points


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("manifest.json", '"format": 2', '"format": 3', "is in format 3"),
        ("manifest.json", '"papers"', '"people"', "manifest.json is damaged: papers"),
        ("papers/007/paper.json", "{", "", "paper.json is damaged"),
        ("papers/007/question-2.csv", "age", "years", "question-2.csv has changed"),
    ],
)
def test_a_damaged_folder_is_refused(default_exam, here, capsys, file, old, new, message):
    path = shutil.copytree(default_exam, here / "old") / "instructor" / file
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    assert qlib("exam", "--from", "old", "--out", "new") == 1
    assert message in capsys.readouterr().err and not Path("new").exists()


def test_no_run_overwrites_work_or_a_paper(here, capsys):
    def refused(message, *options):
        before = contents(here)
        assert quick(*options) == 1
        assert message in capsys.readouterr().err and contents(here) == before

    refused("holds other work: quick.toml is there", ".")
    refused("is a file", "quick.toml")
    assert quick("exam", "--seed", SEED, "--variants", 2) == 0
    refused("holds an exam. Choose another folder", "exam")
    refused("holds an exam with another seed", "exam", "--seed", "another", "--variants", 3)
    refused("holds an exam with another seed", "exam", "--original", "--variants", 2)
    refused("must be outside", "exam", "--from", "exam")
    assert quick("other") == 0
    refused("would change or remove students/001", "other", "--from", "exam")
    Path("other/instructor/responses.csv").write_text("typed in")
    refused("responses.csv has been edited", "other", "--from", "exam")


def test_an_empty_working_folder_is_filled_in_place(here, monkeypatch):
    (here / "empty").mkdir()
    monkeypatch.chdir("empty")
    assert qlib("exam", "../quick.toml", "--out", ".") == 0
    names = {path.name for path in Path().iterdir()}
    assert names == {"students", "instructor", ".gitignore", ".checksums.json"}


@pytest.mark.parametrize("folder", ["_static/exam", "_build/html/exam", "chapters", "data/a/b"])
def test_output_stays_out_of_what_the_site_publishes(here, capsys, folder):
    (here / "chapters").mkdir()
    (here / "_config.yml").touch()
    assert quick(folder) == 1
    assert "site publishes" in capsys.readouterr().err


def test_a_full_disk_leaves_nothing(here, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(build, "_write_manifest", fail)
    assert quick("a/b") == 1
    assert [path.name for path in here.iterdir()] == ["quick.toml"]
