"""Late students."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader

from tests.exams.helpers import SEED, contents, qlib, rows

LATE = "id,name\ns103,Late Comer\nS101,Anna Rossi\n"


def add(folder, *options, roster=LATE):
    Path("late.csv").write_text(roster)
    return qlib("exam", *options, "--roster", "late.csv", "--out", folder)


def variants(folder):
    questions = ElementTree.parse(Path(folder, "instructor/moodle.xml")).getroot()
    return [question.findtext("name/text", "category")[-4:] for question in questions]


def test_the_folder_is_as_if_the_student_had_been_there(here):
    assert qlib("exam", "quick.toml", "--seed", SEED, "--variants", 1, "--out", "grown") == 0
    assert qlib("exam", "--variants", 2, "--out", "grown") == 0
    assert qlib("exam", "quick.toml", "--seed", SEED, "--variants", 2, "--out", "whole") == 0
    assert contents("grown") == contents("whole")


def test_a_folder_of_format_1_in_the_middle_of_marking(format_1, capsys):
    assert qlib("grade", format_1, format_1 / "instructor/answers.csv") == 0
    (format_1 / "instructor/responses.csv").write_text("typed in")
    (format_1 / "students/s101/scan.pdf").write_text("mine")
    before = contents(format_1)
    assert add(format_1) == 0
    assert "The new one is instructor/responses-2.csv" in capsys.readouterr().out
    after = contents(format_1)
    changed = {Path(name).name for name in before if after[name] != before[name]}
    assert changed == {"answers.csv", "moodle.xml", "manifest.json", ".checksums.json"}
    ids = ["s101", "s102", "s103"]
    assert [row["id"] for row in rows(format_1 / "instructor/responses-2.csv")] == ids
    assert variants(format_1) == ["gory", *ids] * 2
    assert len(PdfReader(format_1 / "instructor/all-papers.pdf").outline) == 3
    assert qlib("grade", format_1, format_1 / "instructor/answers.csv") == 0
    assert len({row["total"] for row in rows(format_1 / "marks/marks.csv")}) == 1


@pytest.mark.parametrize("stop", ["exam.pdf", "moodle.xml", "manifest.json"])
def test_a_run_that_was_stopped_can_be_repeated(format_1, monkeypatch, stop):
    replace = Path.replace

    def fail(path, target):
        if path.name == stop:
            raise OSError("The file is open in another program")
        return replace(path, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", fail)
        assert add(format_1) == 1
    assert add(format_1) == 0
    assert variants(format_1).count("s103") == 2 and not list(format_1.rglob("*-2.pdf"))
    assert len(rows(format_1 / "instructor/responses.csv")) == 3


def test_another_exam_or_class_is_not_mixed_in(format_1, capsys):
    def refused(message, *options, **roster):
        before = contents(format_1)
        assert add(format_1, *options, **roster) == 1
        assert message in capsys.readouterr().err and contents(format_1) == before

    same = '[[questions]]\nname = "best-constant"\n[[questions]]\nname = "held-out-error"\n'
    Path("title.toml").write_text(f'title = "July"\n{same}')
    Path("data.toml").write_text(f'title = "June"\n{same}[data]\nrows = 100')
    refused("differs in its questions", "quick.toml")
    refused("differs in its title", "title.toml")
    refused("differs in its data for question 2", "data.toml")
    refused("none of these students", roster="id,name\nx1,Other Class\n")
    with (format_1 / "instructor/questions/question-1.py").open("a") as stored:
        stored.write("# Not as today's.\n")
    refused("without --latest", "--latest")


def test_a_folder_whose_questions_have_changed_says_what_to_do(here, capsys):
    assert qlib("exam", "quick.toml", "--out", "exam") == 0
    assert qlib("exam", "--variants", 2, "--language", "it", "--out", "exam") == 1
    assert "differs in its language." in capsys.readouterr().err
    record = Path("exam/instructor/papers/001/paper.json")
    record.write_bytes(record.read_bytes().replace(b'"Q1.1"', b'"Q1.9"'))
    before = contents("exam")
    assert qlib("exam", "--variants", 2, "--out", "exam") == 1
    assert "only the late students" in capsys.readouterr().err and contents("exam") == before
