"""What the formats show: the same numbers, users' words as text, and no secret to a student."""

import html
import json
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import nbformat
import pytest
from markdown_it import MarkdownIt
from pypdf import PdfReader

from qlib.course import notebooks
from qlib.exams.render import fonts, pandoc
from qlib.exams.roster import Student
from tests.exams.helpers import NAMES, SEED, contents, from_manual, pdf_text, qlib, rows


def key(exam, student="007"):
    return [row for row in rows(exam / "instructor/answers.csv") if row["id"] == student]


def docx_text(path):
    return "".join(
        ElementTree.fromstring(zipfile.ZipFile(path).read("word/document.xml")).itertext()
    )


def outputs(notebook):
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_a_student_gets_three_files_and_no_secret(default_exam):
    folder = default_exam / "students/007"
    files = contents(folder)
    assert set(files) == {"exam.pdf", "exam.ipynb", "question-2.csv"}
    visible = pdf_text(folder / "exam.pdf") + files["exam.ipynb"].decode()
    visible += docx_text(default_exam / "instructor/papers/007/exam.docx")
    assert "Q2.4" in visible and "24 points" in visible
    assert not any(SEED.encode() in content for content in [*files.values(), visible.encode()])
    assert not any(row["answer"] in visible for row in key(default_exam)[4:])
    assert "Solution" not in visible and not PdfReader(folder / "exam.pdf").attachments


def test_every_format_shows_the_same_numbers(default_exam):
    folder = default_exam / "instructor/papers/007"
    solution = pdf_text(folder / "solution.pdf")
    cells = outputs(notebooks.read(folder / "solution.ipynb"))
    printed = "".join(output.text for cell in cells for output in cell)
    moodle = (default_exam / "instructor/moodle.xml").read_text(encoding="utf-8")
    assert len(key(default_exam)) == 8
    for row in key(default_exam):
        assert f"{row['answer']} ± {row['tolerance']}" in solution
        assert f"{row['box']}  {row['answer']}\n" in printed
        assert f"%100%{row['answer']}:{row['tolerance']}" in moodle


def test_a_real_kernel_gives_the_stored_outputs(default_exam):
    folder = default_exam / "instructor/papers/007"
    stored, fresh = (notebooks.read(folder / "solution.ipynb") for _ in range(2))
    nbformat.validate(stored)
    # The student's notebook must run too, as it is handed out.
    starter = notebooks.read(default_exam / "students/007/exam.ipynb")
    assert not any(outputs(starter))
    fresh.cells += starter.cells
    notebooks.execute(fresh, folder)
    assert outputs(fresh)[: len(outputs(stored))] == outputs(stored)


@pytest.mark.parametrize(("student", "name"), NAMES.items())
def test_names_stay_text(default_exam, student, name):
    folder = Student(student).folder
    sheet, private = default_exam / "students" / folder, default_exam / "instructor/papers" / folder
    assert sheet.resolve().parent == default_exam.resolve() / "students"
    for path in (sheet / "exam.pdf", private / "solution.pdf"):
        assert name.replace(" ", "") in pdf_text(path).replace(" ", "")
    assert name in docx_text(private / "exam.docx")
    heading = MarkdownIt().render(notebooks.read(sheet / "exam.ipynb").cells[0].source)
    assert name in html.unescape(re.sub("</?span>", "", heading)) and "<b>" not in heading
    assert key(default_exam, student)[0]["name"] == (f"'{name}" if name[0] == "=" else name)


def test_chinese_is_set_in_a_font_of_the_machine(default_exam):
    used = PdfReader(default_exam / "students/007/exam.pdf").pages[0]["/Resources"]["/Font"]
    assert not any("LastResort" in used[name]["/BaseFont"] for name in used)
    assert fonts.typesetter_for("王學김あ Жωمש ✓", "s1").fonts
    assert not fonts.typesetter_for("Łukasz Жωمש ✓", "s1").fonts


@pytest.mark.parametrize(
    ("letter", "package"), [("王", "fonts-noto-cjk"), ("த", "fonts-noto-core")]
)
def test_a_letter_that_no_font_has_is_refused(here, capsys, monkeypatch, letter, package):
    can_show = fonts._can_show  # As on a machine with no fonts of its own.
    monkeypatch.setattr(fonts, "_can_show", lambda character, _: can_show(character, False))
    (here / "roster.csv").write_text(f"id,name\ns1,Ana {letter}\n", encoding="utf-8")
    assert qlib("exam", "quick.toml", "--roster", "roster.csv", "--out", "exam") == 1
    error = capsys.readouterr().err
    assert f"has {letter}, which the paper of s1 needs" in error and package in error


def test_a_box_from_a_font_of_last_resort_is_no_letter():
    assert not fonts._can_show("\U0010fffd", system_fonts=True)


def test_the_rubric_gives_partial_credit(default_exam):
    rubric = pdf_text(default_exam / "instructor/rubric.pdf")
    for words in ["Gives the whole interval", "Code: the step decays", "Explanation: links"]:
        assert words in rubric


@pytest.mark.parametrize(("questions", "pages"), [(1, 1), (2, 2), (3, 3)])
def test_all_the_papers_each_start_on_a_new_sheet(here, questions, pages):
    (here / "spec.toml").write_text((here / "quick.toml").read_text() * questions)
    (here / "roster.csv").write_text("id,name\nb2,Bo (x) \\ Ł\na1,Al\n", encoding="utf-8")
    assert qlib("exam", "spec.toml", "--roster", "roster.csv", "--seed", SEED, "--out", "e") == 0
    expected = []
    for student in ("b2", "a1"):
        sheet = PdfReader(f"e/students/{student}/exam.pdf").pages
        assert len(sheet) == pages
        expected += [page.extract_text() for page in sheet] + [""] * (pages % 2)
    joined = PdfReader("e/instructor/all-papers.pdf")
    assert [page.extract_text() for page in joined.pages] == expected
    assert len({tuple(page.mediabox) for page in joined.pages}) == 1
    assert joined.viewer_preferences.duplex == "/DuplexFlipLongEdge"
    marks = {mark.title: joined.get_destination_page_number(mark) for mark in joined.outline}
    assert marks == {"b2 Bo (x) \\ Ł": 0, "a1 Al": len(expected) // 2}


def test_pandoc_goes_on_after_a_bad_text_or_its_own_death():
    with pytest.raises(ValueError, match="Could not convert TeX math"):
        pandoc.convert(r"$\nosuchcommand$", "typst")
    assert pandoc.convert("*王*", "html").decode() == "<p><em>王</em></p>"
    pandoc._pandoc().kill()
    pandoc._pandoc().wait()
    with pytest.raises(OSError):
        pandoc.convert("lost", "html")
    assert pandoc.convert("next", "html") == b"<p>next</p>"


def test_git_ignores_the_output(here):
    subprocess.run(["git", "init", "-q"], check=True)
    assert qlib("exam", "quick.toml", "--out", "exams/june") == 0
    status = subprocess.run(["git", "status", "-s", "-uall"], capture_output=True, check=True)
    assert status.stdout.split() == [b"??", b"quick.toml"]


def test_the_spec_in_the_manual(here):
    (here / "spec.toml").write_text(from_manual("toml").replace("resit", "#resit $a$ <i>"))
    (here / "weighted_mean.py").write_text(from_manual("python"))
    lines = [f"{30 + k},5;{k % 7};{400 + 9 * k + k * k % 90};Flat {k}" for k in range(150)]
    (here / "rents.csv").write_text("\n".join(["area;floor;rent;tenant", "40;;500;Gap", *lines]))
    assert qlib("exam", "spec.toml", "--out", "exam") == 0
    sheet = pdf_text("exam/students/001/exam.pdf")
    for words in ["Regression: #resit $a$ <i>", "7 September 2027", "Two hours.", "15 points"]:
        assert words in sheet
    data = rows("exam/students/001/question-3.csv")
    assert len(data) == 100 and list(data[0]) == ["area", "floor", "rent"]
    assert all(row["area"].endswith(".5") for row in data)
    assert [row["points"] for row in key(here / "exam", "001")[:4]] == ["0.75"] * 4


def test_columns_with_awkward_names(here):
    names = ["=cmd|x", "a `b` {1:NM:=2} $c$ <d>", 'y, "net"']
    header = ";".join('"' + name.replace('"', '""') + '"' for name in names)
    lines = [f"{k};{k * k % 17};{3 * k + k**3 % 41}" for k in range(60)]
    (here / "table.csv").write_text("\n".join([header, *lines]))
    (here / "spec.toml").write_text(
        '[[questions]]\nname = "held-out-error"\n[data]\nfile = "table.csv"\n'
        f"features = {json.dumps(names[:2])}\ntarget = {json.dumps(names[2])}"
    )
    assert qlib("exam", "spec.toml", "--out", "exam", "--seed", SEED) == 0
    assert list(rows("exam/students/001/question-1.csv")[0]) == [f"'{names[0]}", *names[1:]]
    assert names[1] in docx_text("exam/instructor/papers/001/exam.docx")
    text = ElementTree.parse("exam/instructor/moodle.xml").findtext(".//questiontext/text")
    assert re.findall(r"\{\d*:(\w+):", text) == ["NUMERICAL"] * 3 and "<d>" not in text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"|x| + |-y|^2", r"\left|x\right| + \left|-y\right|^2"),
        (r"\lvert X_j (y) \rvert / n", r"\left|X_j (y)\right| / n"),
        (r"\|b\|_1 + ||c||", r"\lVert b\rVert_1 + \lVert c\rVert"),
        (r"\left| |a| - 1 \right|", r"\left| \left|a\right| - 1 \right|"),
        (r"P(a | b) + P(c | d)", r"P(a \mid b) + P(c \mid d)"),
        (r"\{x | x > |é|\}", r"\{x \mid x > \left|é\right|\}"),
    ],
)
def test_bars_are_spaced_as_in_latex(typed, meant):
    assert pandoc.convert(f"${typed}$", "typst") == pandoc.convert(f"${meant}$", "typst")


@pytest.mark.parametrize(("page", "width"), [("a4", "11906"), ("us-letter", "12240")])
def test_the_word_file_has_the_size_of_the_page(here, page, width):
    (here / "a.toml").write_text(f'page = "{page}"\n' + (here / "quick.toml").read_text())
    assert qlib("exam", "a.toml", "--out", "exam") == 0
    with zipfile.ZipFile("exam/instructor/papers/001/exam.docx") as docx:
        (size,) = ElementTree.fromstring(docx.read("word/document.xml")).iterfind(".//{*}pgSz")
    assert width in size.attrib.values()
