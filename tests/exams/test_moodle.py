"""Read moodle.xml back by the rules of Moodle's importer."""

import base64
import html
import re
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from qlib.exams.records import Box
from qlib.exams.render import cloze
from tests.exams.helpers import FORMAT_1, MANUAL, from_manual, qlib, rows
from tests.exams.moodle_reader import blanks


def test_a_category_per_question_and_a_cloze_per_paper(default_exam):
    questions = ElementTree.parse(default_exam / "instructor/moodle.xml").getroot()
    assert [question.get("type") for question in questions] == ["category", "cloze", "cloze"] * 2
    found = blanks(questions[4].findtext("questiontext/text"))
    key = rows(default_exam / "instructor/answers.csv")[4:8]
    assert [weight for weight, _ in found] == [float(row["points"]) for row in key]
    for (_, alternatives), row in zip(found, key, strict=True):
        assert alternatives[0] == (100, row["answer"], row["tolerance"], "")
    assert "swapped" in found[0][1][1][3] and found[0][1][1][0] == 0


def test_the_data_is_attached(default_exam):
    text = (
        ElementTree.parse(default_exam / "instructor/moodle.xml").getroot()[4].find("questiontext")
    )
    file = text.find("file")
    assert file.attrib == {"name": "question-2.csv", "path": "/", "encoding": "base64"}
    assert (
        base64.b64decode(file.text) == (default_exam / "students/007/question-2.csv").read_bytes()
    )
    assert 'href="@@PLUGINFILE@@/question-2.csv"' in text.findtext("text")


def test_one_box_makes_a_numerical_question(here):
    (here / "mean.py").write_text(from_manual("python"))
    (here / "spec.toml").write_text('title = "/2026/27 <a>"\n[[questions]]\nfile = "mean.py"')
    assert qlib("exam", "spec.toml", "--out", "exam") == 0
    category, question = ElementTree.parse("exam/instructor/moodle.xml").getroot()
    path = re.split(r"(?<!/)/(?!/)", category.findtext("category/text"))
    names = [html.unescape(name.strip().replace("//", "/")) for name in path]
    assert names == ["$course$", "top", "/2026/27 <a>", "Q1 A weighted mean (maximum mark 1)"]
    (row,), (right, wrong) = rows("exam/instructor/answers.csv"), question.findall("answer")
    assert (question.get("type"), right.get("fraction"), wrong.get("fraction")) == (
        "numerical",
        "100",
        "0",
    )
    assert (right.findtext("text"), right.findtext("tolerance")) == (
        row["answer"],
        row["tolerance"],
    )
    assert wrong.findtext("feedback/text") == "That ignores the weights."


def test_the_whole_bank_is_legible_and_says_how_to_answer(here):
    assert qlib("exam", "--from", FORMAT_1, "--out", "new") == 0
    root = ElementTree.parse("new/instructor/moodle.xml").getroot()
    tables = re.findall("<table[^>]*>", "".join(root.itertext()))
    assert len(tables) > 10
    assert set(tables) == {'<table class="table table-sm table-bordered w-auto">'}
    for text in root.findall("question/questiontext/text"):
        before_any_blank = text.text.partition(":NUMERICAL:")[0]
        assert "Type no fraction" in before_any_blank and "0,1234" in before_any_blank


def test_the_maximum_marks_are_those_of_the_key_and_the_manual(default_exam):
    names = ElementTree.parse(default_exam / "instructor/moodle.xml").findall("*/category/text")
    key = [row for row in rows(default_exam / "instructor/answers.csv") if row["id"] == "007"]
    for number, name in enumerate(names, start=1):
        mark = sum(float(row["points"]) for row in key if row["box"].startswith(f"Q{number}."))
        assert name.text.endswith(f"(maximum mark {mark:g})")
        assert f"{mark:g} for Q{number}" in " ".join(MANUAL.split())
    assert len(names) == 2


def test_an_essay_is_worth_its_written_work(here, capsys):
    code = re.sub(r"numbers=\[.*?\n        \],", "", from_manual("python"), flags=re.DOTALL)
    (here / "why.py").write_text(code)
    with (here / "quick.toml").open("a") as spec:
        spec.write('points = 5\n[[questions]]\nfile = "why.py"\npoints = 3')
    assert qlib("exam", "quick.toml", "--out", "exam") == 0
    assert "set the maximum mark of Q1 to 2.5, Q2 to 3." in capsys.readouterr().out
    essay = ElementTree.parse("exam/instructor/moodle.xml").getroot()[3]
    assert essay.get("type") == "essay" and "Type your answer" in essay.findtext(
        "questiontext/text"
    )


@given(
    st.lists(st.sampled_from([*"}{#~\\&<%=:a", r"\frac{1}{2}", "&lt;", r"\}", r"\#"]), min_size=1)
)
def test_any_feedback_survives_inside_a_blank(pieces):
    feedback = "".join(pieces)
    mistakes = {"first": -4, "second": 9}
    box = Box(id="Q1.1", label="", points=1, answer=2, tolerance=0, share=False, mistakes=mistakes)
    blank = cloze.blank(box, 3, dict.fromkeys(mistakes, feedback))
    ((weight, alternatives),) = blanks(f"{blank} and a later }}")
    assert weight == 3
    assert [found[3].strip() for found in alternatives] == ["", feedback, feedback]
