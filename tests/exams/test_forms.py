"""Choices, figures and printed output, in every file of an exam."""

import base64
import io
import json
import re
import subprocess
import sys
from xml.etree import ElementTree
from zipfile import ZipFile

import matplotlib
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader

from qlib.exams import Choice, Figure, Part, Problem, printed, records
from qlib.exams.answers import Option
from qlib.exams.language import Language, speaking
from qlib.exams.marking import Mark, mark
from qlib.exams.question import UnfitDrawError
from qlib.exams.records import Box
from qlib.exams.render import cloze
from tests.exams.helpers import SEED, contents, pdf_text, qlib, rows
from tests.exams.moodle_reader import blanks, right_answers

QUESTION = r"""
from dataclasses import dataclass
import pandas as pd
from qlib.exams import *

@dataclass
class Given:
    slope: float
    order: list[int]

def draw(rng):
    return Given(rng.integers(11, 90) / 10 + 0.05, rng.permutation(3))

def solve(given: Given):
    slope = given.slope
    alt = 'A "line" {1:NM:=1} <b>'
    shown = Figure(lambda fig: fig.subplots().plot([0, slope]), alt, size=(3, 2))
    secret = Figure(lambda fig: fig.subplots().bar(0, slope), "SECRET bar", size=(2, 1))
    wrong = {"It falls by $2.5$.": "SECRET sign", r"It is flat: $\frac{0}{1}$.": "SECRET zero"}
    boxes = [Choice("way", "The line", "It rises.", wrong, order=given.order, weight=2)]
    boxes += [Number("twice", "Twice", 2 * slope)] * NUMBERS
    output = printed(pd.DataFrame({"coef": [slope], "P>|t|": [0.5]}, ["a<b"]), digits=2)
    part = Part(f"{output} Which?", "SECRET", numbers=boxes, solution_figures=[secret])
    return Problem("A fit.", [part], figures=[shown])

QUESTION = Question("A line", draw, solve)
"""
SHOWN, SECRET = (600, 400), (400, 200)
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    """Question 1 is a choice alone, and question 2 is a choice and a number."""
    folder = tmp_path_factory.mktemp("forms")
    for numbers in range(2):
        (folder / f"q{numbers}.py").write_text(QUESTION.replace("NUMBERS", str(numbers)))
    (folder / "spec.toml").write_text('questions = [{file = "q0.py"}, {file = "q1.py"}]')
    arguments = [folder / "spec.toml", "--variants", 2, "--seed", SEED]
    assert qlib("exam", *arguments, "--out", folder / "exam") == 0
    return folder / "exam"


def key(exam, paper="001"):
    return [row["answer"] for row in rows(exam / "instructor/answers.csv") if row["id"] == paper]


def pdf_images(path):
    return sorted({image.image.size for page in PdfReader(path).pages for image in page.images})


def size(content):
    return Image.open(io.BytesIO(content)).size


def test_the_key_has_the_letter_that_the_sheet_prints(exam):
    for paper in ("001", "002"):
        letters = re.findall(r"([ABC])\. ?It rises", pdf_text(exam / f"students/{paper}/exam.pdf"))
        assert letters == key(exam, paper)[:2]


def test_a_student_gets_the_figure_and_nothing_of_the_solution(exam):
    assert pdf_images(exam / "students/001/exam.pdf") == [SHOWN]
    assert pdf_images(exam / "instructor/all-papers.pdf") == [SHOWN]
    assert pdf_images(exam / "instructor/papers/001/solution.pdf") == [SECRET, SHOWN]
    assert "SECRET" not in pdf_text(exam / "students/001/exam.pdf")
    assert not any(b"SECRET" in content for content in contents(exam / "students").values())
    notebook = (exam / "students/001/exam.ipynb").read_text(encoding="utf-8")
    images = re.findall(r"image/png;base64,([\w+/=]+)", notebook)
    assert [size(base64.b64decode(image)) for image in images] == [SHOWN, SHOWN]


def test_the_solution_names_each_mistake_and_the_rubric_points_to_the_key(exam):
    assert "SECRET sign" in pdf_text(exam / "instructor/papers/001/solution.pdf")
    assert "Q1.1 The letter in the student's key" in pdf_text(exam / "instructor/rubric.pdf")


def test_the_word_file(exam):
    with ZipFile(exam / "instructor/papers/001/exam.docx") as docx:
        xml = docx.read("word/document.xml")
        assert {size(docx.read(name)) for name in docx.namelist() if "media/" in name} == {SHOWN}
    root = ElementTree.fromstring(xml)
    assert root.find(".//{*}docPr").get("descr") == 'A "line" {1:NM:=1} <b>'
    assert int(root.find(".//{*}extent").get("cx")) / 914400 == pytest.approx(3, rel=0.01)
    paragraphs = [[run.text for run in p.iter(f"{WORD}t")] for p in root.iter(f"{WORD}p")]
    assert f"{key(exam)[0]}. It rises." in map("".join, paragraphs)
    header, row = next(lines for lines in paragraphs if "coef" in "".join(lines))
    assert row.startswith("a<b") and len(header) == len(row)
    assert b"SECRET" not in xml


def test_moodle_has_a_choice_alone_and_inside_cloze(exam):
    _, alone, _, _, mixed, _ = ElementTree.parse(exam / "instructor/moodle.xml").getroot()
    assert (alone.get("type"), mixed.get("type")) == ("multichoice", "cloze")
    assert right_answers(alone) + right_answers(mixed) == key(exam)
    assert [alone.findtext(tag) for tag in ("single", "defaultgrade")] == ["true", "2"]
    assert sorted(e.text or "" for e in alone.findall("answer/feedback/text"))[1] == "SECRET sign"
    assert [weight for weight, _ in blanks(mixed.findtext("questiontext/text"))] == [2, 1]
    assert mixed.findtext("questiontext/text").count("{") == 2
    assert "Type no fraction" not in alone.findtext("questiontext/text")
    for tag, pixels in [("questiontext", SHOWN), ("generalfeedback", SECRET)]:
        (file,) = mixed.findall(f"{tag}/file")
        assert size(base64.b64decode(file.text)) == pixels
        assert f'src="@@PLUGINFILE@@/{file.get("name")}" alt="' in mixed.findtext(f"{tag}/text")


def test_solving_again_gives_the_same_bytes(exam, tmp_path):
    with matplotlib.rc_context({"font.size": 20, "axes.facecolor": "red"}):
        assert qlib("exam", "--from", exam, "--out", tmp_path / "again") == 0
    assert contents(tmp_path / "again") == contents(exam)


def test_in_italian_moodle_shows_commas_and_keeps_its_key(exam, tmp_path):
    arguments = [exam.parent / "spec.toml", "--seed", SEED, "--language", "it"]
    assert qlib("exam", *arguments, "--out", tmp_path / "it") == 0
    mixed = ElementTree.parse(tmp_path / "it/instructor/moodle.xml").getroot()[3]
    text = mixed.findtext("questiontext/text")
    assert right_answers(mixed) == key(exam)[1:] and "." in key(exam)[2]
    assert any("2&#123;,}5" in option for _, option, _, _ in blanks(text)[0][1])
    assert "0,1234 in italiano" in text and "0.1234 in inglese" in text
    assert "0.50" in text, "printed output keeps its points"
    assert PdfReader(tmp_path / "it/students/001/exam.pdf").root_object["/Lang"] == "it"
    assert key(exam)[2].replace(".", ",") in pdf_text(
        tmp_path / "it/instructor/papers/001/solution.pdf"
    )
    with ZipFile(tmp_path / "it/instructor/papers/001/exam.docx") as docx:
        assert re.search(rb'<w:lang [^>]*w:val="it"', docx.read("word/styles.xml"))


def test_a_figure_has_decimal_commas():
    painted = []

    def draw(fig):
        painted.append(fig.subplots())
        painted[0].plot([0, 1], label="τ = 0.9")
        painted[0].set_xticks([0, 0.5])
        painted[0].set_yticks([0.25], ["at 0.25"])
        painted[0].legend()

    with speaking(Language("it")):
        Figure(draw, "A line.").image()
        (axes,) = painted
        texts = [*axes.get_xticklabels(), *axes.get_yticklabels(), *axes.get_legend().texts]
    assert [text.get_text() for text in texts] == ["0,0", "0,5", "at 0,25", "τ = 0,9"]


def test_an_exam_without_figures_loads_no_matplotlib(here):
    code = "import sys, qlib.cli; qlib.cli.main(['exam', 'quick.toml', '--out', 'exam'])"
    check = "; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code + check], check=True)
    assert (here / "exam/students/001/exam.pdf").is_file()


def test_a_part_taller_than_a_page_goes_on_to_the_next(here):
    tall = QUESTION.replace("NUMBERS", "1").replace("(3, 2)", "(1, 8)")
    (here / "tall.py").write_text(tall.replace("[shown]", "[shown, shown]"))
    (here / "spec.toml").write_text('questions = [{file = "tall.py"}]')
    assert qlib("exam", "spec.toml", "--out", "exam") == 0
    pages = PdfReader("exam/students/001/exam.pdf").pages
    assert sum(bool(page.images) for page in pages) == 2 and "Q1.2" in pages[-1].extract_text()


def test_a_preview_is_two_images(exam, here):
    assert qlib("questions", exam.parent / "q1.py", "--preview", "seen") == 0
    sheet, solution = (Image.open(f"seen/q1-{kind}.png") for kind in ("sheet", "solution"))
    assert sheet.width == solution.width and sheet.tobytes() != solution.tobytes()


def test_a_newer_format_is_refused(exam, tmp_path):
    manifest = json.loads((exam / records.MANIFEST).read_bytes())
    assert manifest["format"] == 2
    (tmp_path / "instructor").mkdir()
    (tmp_path / records.MANIFEST).write_text(json.dumps(manifest | {"format": 3}))
    with pytest.raises(ValueError, match=r"format 3.*Upgrade qlib"):
        records.read_manifest(tmp_path)


def choice_box(*options):
    fields = {"id": "Q1.1", "label": "", "points": 2, "tolerance": 0, "share": False}
    return Box(**fields, answer="B", mistakes={}, options=options)


BOX = choice_box(Option("A", "a", "Not A."), Option("B", "b", None), Option("C", "c", "Not C."))


@pytest.mark.parametrize("typed", ["B", "b", "(b)", "B)", "[B]", "b.", "(B).", " b ", "'B'", "Ｂ"])
def test_a_letter_as_people_type_it(typed):
    assert mark(typed, BOX) == Mark("right", 2)
    assert mark(typed.replace("Ｂ", "B").lower().replace("b", "c"), BOX) == Mark(
        "wrong", 0, "Not C."
    )


@pytest.mark.parametrize("typed", ["AB", "A, B", "B or C", "(A)(B)", "B?", "2", "D", "b because"])
def test_anything_else_is_left_for_the_instructor(typed):
    assert mark(typed, BOX) == Mark("unread")


def test_a_key_whose_letter_is_not_the_right_option_is_damaged():
    with pytest.raises(ValueError, match="is no answer"):
        choice_box(Option("A", "a", None), Option("B", "b", "Not B."))


@given(st.permutations(range(4)))
def test_the_letter_follows_the_order(order):
    choice = Choice("c", "", "0", {"1": "one", "2": "two", "3": "three"}, order=order)
    assert [int(option.text) for option in choice.options] == order
    assert [option.letter for option in choice.options if option.text == "0"] == [choice.letter]


@pytest.mark.parametrize("wrong", [{"same": "", "b": ""}, {"b": ""}, {"b  c": "", "b c": ""}])
def test_equal_options_ask_for_another_draw(wrong):
    with pytest.raises(UnfitDrawError):
        Part("", "", numbers=[Choice("c", "", "same", wrong, order=[0, 1, 2])])


@pytest.mark.parametrize("order", [[0, 0, 1], [1, 2, 3], [0, 1]])
def test_an_order_must_be_a_permutation(order):
    with pytest.raises(ValueError, match="must list 0 to 2"):
        Choice("c", "", "a", {"b": "", "c": ""}, order=order)


@given(st.lists(st.sampled_from([*"}{#~\\%=:a", "&amp;", "&#123;", r"\}", r"\#"]), min_size=1))
def test_any_option_survives_inside_a_blank(pieces):
    text = "".join(pieces)
    html = dict.fromkeys(["a", "b", "c", "Not A.", "Not C."], text)
    ((_, options),) = blanks(f"{cloze.blank(BOX, 1, html)} and a later }}")
    assert [(percent, value.strip()) for percent, value, *_ in options] == [
        (percent, text) for percent in (0, 100, 0)
    ]


@given(st.lists(st.text("a $`", min_size=1, max_size=20).filter(str.strip), min_size=1, max_size=4))
def test_printed_output_keeps_its_columns_in_an_indented_text(lines):
    lines = ["first", *(line.rstrip() for line in lines)]
    output = printed("\n".join(lines))
    text = Problem(f"\n    {output}\n    After.\n", [Part("", "", rubric={"": 1})]).text
    assert text.split("\n")[1 : len(lines) + 1] == lines and text.endswith("\nAfter.")


def test_output_too_wide_for_a_page_is_refused():
    with pytest.raises(ValueError, match="a page holds 100"):
        printed(pd.DataFrame([[1.0] * 20]))
