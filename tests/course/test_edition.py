"""The setting `included_chapters`, and the rules that fit a page's text to it."""

import re
from pathlib import Path

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from pypdf import PdfReader

from qlib.bundle_paths import BUNDLE
from qlib.cli import main
from qlib.course import book, notebooks
from qlib.course.chapter_lists import included_chapters
from qlib.course.edition import fitting
from qlib.course.edition.mentions import unlinked
from qlib.course.edition.scope import Edition
from qlib.course.selection import chapter_of, is_included, numbered_pages
from tests.course.settings import configure

PAGE, FIVE, EIGHT = Path("pages/p.md"), "../chapters/05-five.ipynb", "../chapters/08-eight.ipynb"
ONLY_FIVE = Edition(
    Path(), "T", "A", (Path("chapters/05-five.ipynb"),), (Path("chapters/08-eight.ipynb"),), (8,)
)


def listed(folder, text):
    (folder / "_config.yml").write_text(text, "utf-8")
    return included_chapters(folder)


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        ("all", None),
        ('"All"', None),
        ("[5, 1, 5]", {1, 5}),
        ("[05, 08, 010]", {5, 8, 10}),
        ("5", {5}),
        ('"1-3"', {1, 2, 3}),
        ("1, 2 5", {1, 2, 5}),
        ("[1 \N{EN DASH} 3, '10']", {1, 2, 3, 10}),
        ("\n    - 1\n    - 4-5", {1, 4, 5}),
    ],
)
def test_a_value_works_as_meant(tmp_path, value, meant):
    assert listed(tmp_path, f"sphinx:\n  config:\n    included_chapters: {value}\n") == meant
    beside = "sphinx:\n  config:\n    included_chapters: all\n"
    assert listed(tmp_path, f"\ufeffincluded_chapters: {value}\r\n{beside}") == meant


@pytest.mark.parametrize("value", ["[]", "", "none", "splines", "[5-1]", "[1.5]", "[-1]", "{a: 1}"])
def test_any_other_value_is_refused(tmp_path, value):
    with pytest.raises(ValueError, match="must be all, or a list of one chapter or more"):
        listed(tmp_path, f"included_chapters: {value}")


@pytest.mark.parametrize("key", ["include_chapters", "included-chapters", "excluded_chapters"])
def test_a_misspelt_key_is_refused(tmp_path, key):
    with pytest.raises(ValueError, match=f"{key}, which is no setting"):
        listed(tmp_path, f"sphinx:\n  config:\n    {key}: [1]")
    assert listed(tmp_path, f"parse:\n  myst_substitutions:\n    {key}: x") is None


def test_two_lists_are_refused(tmp_path):
    with pytest.raises(ValueError, match="twice"):
        listed(tmp_path, "included_chapters: [1]\nincluded_chapters: [2]")


def test_a_file_belongs_to_the_chapter_in_its_name(course):
    configure(course, "included_chapters", "[5, 9]")
    kept = ["slides/05-five.md", "exercises/checks/ch05.py", "data/08-x.csv", "chapters/2027.md"]
    gone = ["slides/08-eight.md", "exercises/checks/ch08.py", "slides/09-without-a-chapter.md"]
    assert [name for name in kept + gone if is_included(Path(name), course)] == kept


@pytest.mark.parametrize("command", ["build", "notebooks"])
def test_an_unknown_chapter_is_named(course, capsys, command):
    configure(course, "included_chapters", "[5, 15]")
    assert main([command, str(course)]) == 1
    assert "names chapter 15, but no file in chapters/ begins with 15-" in capsys.readouterr().err


def test_only_included_notebooks_are_run(course, capsys, monkeypatch):
    monkeypatch.chdir(course)
    configure(course, "included_chapters", "[5]")
    assert main(["notebooks"]) == 0
    folders = ("chapters", "exercises", "solutions")
    assert capsys.readouterr().out.split() == [str(Path(f, "05-five.ipynb")) for f in folders]
    monkeypatch.setattr(notebooks, "execute", lambda *_: None)
    main(["refresh", "chapters"])
    assert re.search("05-five.ipynb: u.*\n.*08-eight.ipynb: skipped", capsys.readouterr().out)
    main(["refresh", "chapters/08-eight.ipynb"])
    assert "skipped" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "fitted"),
    [
        (f"Use [trees]({EIGHT}#A) or [lines]({FIVE}).", f"Use trees or [lines]({FIVE})."),
        (f"You need trees\n([chapter 8]({EIGHT})).", "You need trees."),
        (f"As [chapter 8]({EIGHT}) shows.", "As chapter 8 (not included here) shows."),
        (f"See\n[`Tree`](<{EIGHT}>).", "See\n`Tree` (not included here)."),
        (f'<a href="{EIGHT}">Trees</a> help.', "Trees help."),
        ("Chapter 8's tree, chapter 5's line.", "The omitted chapter 8's tree, chapter 5's line."),
        ("As in chapter 8.", "As in chapter 8 (not included here)."),
        ("Koenker (2005), chapter 8.\nChapter 8 of Wood.", None),
        (f"## Chapter 8\n`[a]({EIGHT})`\n```\nchapter 8\n```\n![a](../chapters/08-a.png)", None),
        ("[A wrong number](../chapters/55-x.ipynb), [name](../chapters/08-eihgt.ipynb)", None),
        ("[Gone](../chapters/07-best-subset.ipynb), [too](../slides/05-five.md)", "Gone, too"),
        ("[A typo](../chapters/05-fiev.ipynb) [far](https://example.org/chapters/08-a.md)", None),
    ],
)
def test_a_mention_of_a_left_out_chapter(text, fitted):
    assert unlinked(text, PAGE, ONLY_FIVE) == (fitted or text)
    assert unlinked(fitted or text, PAGE, ONLY_FIVE) == (fitted or text)


def test_computed_prose_is_fitted_like_typed_prose():
    shown = new_output("display_data", {"text/markdown": f"It is 3.\nSee [trees]({EIGHT})."})
    stored = notebooks.serialise(new_notebook(cells=[new_code_cell("", outputs=[shown])]))
    (cell,) = nbformat.reads(fitting.notebook(stored.encode(), PAGE, ONLY_FIVE), 4).cells
    assert cell.outputs[0].data["text/markdown"] == "It is 3.\nSee trees (not included here)."


def test_what_serves_only_a_left_out_chapter_goes():
    lines = [
        "+# Page",
        "-## Terms",
        f"-- **[Tree]({EIGHT})**, unlike [a line]({FIVE}),",
        "-  goes on here.",
        "+## Empty before",
        "+## Steps",
        f"+- Read [about trees]({EIGHT}).",
        "+- **Models**",
        f"-  - [A tree]({EIGHT})",
        f"+  - [A line]({FIVE})",
        "+| Chapter | Uses |",
        "+|---|---|",
        f"-| 8 | [a line]({FIVE}) |",
        f"+| any | [a tree]({EIGHT}), [a line]({FIVE}) |",
        f"-| any | [a tree]({EIGHT}) |",
        "+| any | x <!-- if chapter 4, 5 or 8 --> |",
        "-Both. <!-- if chapters 5 and 8 -->",
        "+Instead. <!-- if no chapter 4 or 8 -->",
        "-Not instead. <!-- if no chapter 5 or 8 -->",
        "-<!-- if every chapter -->",
        "-All of them.",
        "-<!-- end if -->",
        "-<!-- explorer ../chapters/08-eight.ipynb#A -->",
        "+```",
        "+<!-- if chapter 8 -->",
        "+```",
    ]
    text = "".join(f"{line[1:]}\n" for line in lines)
    kept = "".join(f"{line[1:]}\n" for line in lines if line[0] == "+")
    assert fitting.shared_page(text, PAGE, ONLY_FIVE) == kept
    assert fitting.shared_page(text.replace("\n", "\r\n"), PAGE, ONLY_FIVE) == kept


@pytest.mark.parametrize(
    "marker",
    ["<!-- if chapter 5 -->", "A. <!-- if chapter 5 to 8 -->", "<!-- if no chapters 5 and 8 -->A."],
)
def test_a_faulty_marker_is_named(marker):
    with pytest.raises(ValueError, match=r"pages/p\.md has"):
        fitting.shared_page(f"# Page\n{marker}\n", PAGE, ONLY_FIVE)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 11), min_size=1))
def test_the_shared_pages_link_exactly_the_included_chapters(numbers):
    shared = [Path("index.md"), *(p.relative_to(BUNDLE) for p in BUNDLE.glob("pages/*.md"))]
    pages = [page for page in numbered_pages(BUNDLE) if page.parts[0] == "chapters"]
    kept = [page for page in pages if chapter_of(page) in numbers]
    absent = [page for page in pages if page not in kept]
    edition = Edition(BUNDLE, "T", "A", (*kept,), (*absent,), (*map(chapter_of, absent),))

    def fitted(text, page):
        return unlinked(fitting.shared_page(text, page, edition), page, edition)

    for page in shared:
        text = fitted((BUNDLE / page).read_text("utf-8"), page)
        linked = set(re.findall(r"(?<=[(/])chapters/\d\d-[\w-]+\.ipynb", text))
        assert linked <= {page.as_posix() for page in kept}
        assert len(linked) == len(kept) or page.stem not in ("index", "glossary")
        assert fitted(text, page) == text


def test_a_listed_menu_the_pdf_and_a_rebuild_follow(course, type_into):
    (course / "_toc.yml").write_text(
        "format: jb-book\nroot: index\noptions:\n  numbered: true\nchapters:\n"
        "- file: chapters/05-five\n- file: chapters/08-eight\n- file: chapters/12-own\n"
        "- file: chapters/13-not-in-this-download\n- glob: solutions/*\n"
    )
    (course / "index.md").write_text("# {{ title }}\n\n:::{div} home-chapters\n:::\n")
    own = new_notebook(cells=[new_markdown_cell("# Rents\n\nWhy so dear?")])
    notebooks.write(notebooks.serialise(own), course / "chapters/12-own.ipynb")
    lists = "included_chapters: [5, 12]\nreleased_solutions: none"
    config = re.sub("(?m)^title:.*", "title: Wombats", (course / "_config.yml").read_text("utf-8"))
    (course / "_config.yml").write_text(f"{lists}\n{config}", "utf-8")
    pdf = PdfReader(book.build(course, pdf=True) / "book.pdf")
    text = " ".join(" ".join(page.extract_text() for page in pdf.pages).split())
    assert pdf.metadata.title == "Wombats" and "eight" not in text and "zebrafish" not in text
    assert "5. Chapter 05-five 12. Rents Why so dear?" in text

    type_into(course / "chapters/12-own.ipynb", "so dear", "so small")
    assert "Why so small?" in (book.build(course, pdf=True) / "index.html").read_text("utf-8")
