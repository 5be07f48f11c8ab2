"""All that a person reads is Italian: in each question of the bank, and in a whole exam."""

import re
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup

from qlib.bundle_paths import BUNDLE, PACKAGE
from qlib.exams import drawing, records, spec
from qlib.exams.bank import Bank
from qlib.exams.language import localise, speaking
from qlib.exams.language.catalogue import Catalogue, message_key, problems
from qlib.exams.language.sentences import library_sentences
from qlib.exams.source import Script
from qlib.exams.untranslated import texts_of, untranslated
from tests.exams.helpers import SEED, pdf_text, qlib, rows

BANK = BUNDLE / "exams"
# Common English words that are not also Italian.
ENGLISH = """
    about above after all an and answer answers are at be because below between box but by can
    each exam find first fit fitted for from give has have how hand if into is it its left level
    loss mark marks mean model more name not number of on one only or other page paper points
    prediction question questions residual right row rows rubric score share solution than that the
    their then there these they this to total training true two value values was what when where
    which why will with work working write wrong you your
"""
BORROWED = (
    r"branch and bound|leave.one.out|out.of.(bag|time)|(z|p).(score|value)|(statistica|test) score"
)
CODE = r"(?s:```.*?```)|`[^`]*`"
DECIMAL_POINT = r"(?<![\w.])\d+\.\d"


def english_in(text):
    text = re.sub(rf"{CODE}|{BORROWED}|\\[a-zA-Z]+|[\w-]+[_.]\w[\w.]*|\ball['’]", " ", text.lower())
    return set(re.findall(r"[^\W\d_]{2,}", text)) & set(ENGLISH.split())


def points_in(text):
    return re.findall(rf".{{0,20}}{DECIMAL_POINT}.{{0,9}}", re.sub(CODE, " ", text))


def test_the_scan_finds_english_and_points():
    assert english_in("La media of `the` righe, $\\left(x\\right)$") == {"of"}
    assert points_in("Vale 1.5") and not points_in("Q1.1 vale 1,5 o `1.5`")


def assert_current(path, sentences):
    catalogue = Catalogue.read(path)
    assert problems(sentences, (catalogue,)) == []
    assert {message_key(m) for m in catalogue.parsed() if m.id} == {s.key for s in sentences}
    assert "language model" in catalogue.parsed().header_comment


def test_the_librarys_catalogue_is_complete_and_current():
    path = PACKAGE / "exams" / "language" / "it.po"
    assert_current(path, library_sentences())


def test_the_banks_catalogues_are_complete_and_current():
    scripts = [script for script in map(Script.read, BANK.glob("*.py")) if script.sentences]
    folder = BANK / "translations" / "it"
    assert {path.stem for path in folder.glob("*.po")} == {s.path.stem for s in scripts}
    for script in scripts:
        assert_current(folder / f"{script.path.stem}.po", script.sentences)


@pytest.mark.parametrize("path", [BANK / "default.toml", *sorted(BANK.glob("homework/*.toml"))])
def test_our_specs_have_an_italian_heading(path):
    heading = spec.read_spec(path, with_data=False, language="it").heading
    assert not english_in(f"{heading.title} {heading.instructions}")


def key(variant):
    numbers = [(n.value, n.tolerance, [*n.mistakes.values()]) for n in variant.problem.numbers]
    return variant.parameters, variant.data, numbers, [c.letter for c in variant.problem.choices]


@pytest.mark.parametrize("name", Bank().names())
def test_a_question_is_italian_and_has_the_english_key(name):
    (english,), (italian,) = spec.entries_of(name), spec.entries_of(name, "it")
    assert italian.source.script.sentences
    for seed in range(1 if italian.pool else 2):
        variant = drawing.draw(italian, 1, drawing.generator(seed))
        assert key(variant) == key(drawing.draw(english, 1, drawing.generator(seed)))
        with speaking(italian.source.language):
            texts = [italian.source.question.title, *texts_of(variant.problem)]
            text = "\n\n".join(map(localise, texts))
        assert (english_in(text), points_in(text)) == (set(), [])
        # In maths, a bare comma between digits is neither a decimal comma nor a separator.
        assert not re.findall(r"\d,\d", "".join(re.findall(r"\$+[^$]+\$+", re.sub(CODE, "", text))))
    assert untranslated(italian.source, variant) == []


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    """A hand question, one with data, and the bank's first with a figure and a choice; marked."""
    folder = tmp_path_factory.mktemp("italian")
    names = ["soft-thresholding", "held-out-error", "calibration-plot"]
    questions = "".join(f'[[questions]]\nname = "{name}"\npoints = 7.5\n' for name in names)
    (folder / "spec.toml").write_text(f'language = "it"\ndate = 2027-09-07\n{questions}')
    out = folder / "exam"
    assert qlib("exam", folder / "spec.toml", "--seed", SEED, "--out", out) == 0
    boxes = records.read_paper(out, records.read_manifest(out).students[0]).boxes.values()
    answers = {box.id: next(iter(box.mistakes.values()), box.answer) for box in boxes}
    answers |= {"Q1.2": "", "Q1.3": "2 o 3", "Q1a points": 0.5}
    typed = [str(answer).replace(".", ",") for answer in answers.values()]
    lines = [["id", *answers], ["001", *typed]]
    (folder / "answers.csv").write_text("\n".join(map(";".join, lines)))
    assert qlib("grade", out, folder / "answers.csv") == 0
    return out


def notebook_text(path):
    cells = nbformat.read(path, 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return re.sub(r"<(img |!--)[^>]*>", "", prose) + "\n".join(re.findall(r"# .*", code))


def docx_text(path):
    document = ElementTree.fromstring(ZipFile(path).read("word/document.xml"))
    return " ".join("".join(paragraph.itertext()) for paragraph in document.findall(".//{*}p"))


def html_text(html):
    page = BeautifulSoup(html, "html.parser")
    for code in page(["pre", "code", "style"]):
        code.decompose()
    return page.get_text(" ")


def moodle_text(path):
    texts = ElementTree.parse(path).findall(".//text")
    text = html_text(" ".join(element.text or "" for element in texts))
    # Of a cloze field, people read only the options and the feedback.
    return re.sub(r"\{\d*:[A-Z_]+:|[=~%]-?[\d.]+(:[\d.e-]+)?", " ", text)


READERS = {".pdf": pdf_text, ".ipynb": notebook_text, ".docx": docx_text, ".xml": moodle_text}
READERS |= {".txt": lambda path: path.read_text("utf-8-sig")}
READERS |= {".html": lambda path: html_text(path.read_text("utf-8"))}


def test_a_whole_exam_and_its_feedback_are_italian(exam):
    files = [path for path in exam.rglob("*") if path.suffix in READERS]
    found = {}
    for path in files:
        text = READERS[path.suffix](path)
        # The PDF shows code and commands, and Moodle's advice shows both decimal marks.
        text = re.sub(r"import numpy.*?(?=\(b\))|qlib mark|0\.1234 in inglese", "", text)
        found[path.relative_to(exam).as_posix()] = [*english_in(text), *points_in(text)]
    assert not any(found.values()), str(found)
    assert {Path(name).suffix for name in found} >= {".pdf", ".ipynb", ".docx", ".xml"}
    assert any("feedback" in name for name in found) and "instructor/rubric.pdf" in found
    sheet = pdf_text(exam / "students" / "001" / "exam.pdf")
    assert re.search(r"= 0,\d", sheet)  # Typst would put a space after the comma.
    assert all(text in sheet for text in ["Esame", "7 settembre 2027", "22,5 punti", "Q1.1"])


def test_data_and_the_key_keep_their_points(exam):
    data = rows(exam / "students" / "001" / "question-2.csv")
    assert any(float(row["s5"]) % 1 for row in data)
    assert any(float(row["tolerance"]) % 1 for row in rows(exam / "instructor" / "answers.csv"))
