import base64
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from sphinx.util.matching import patmatch

from qlib.cli import main
from qlib.course import book, notebooks, refresh, sheets
from qlib.course.chapter_lists import released_solutions
from qlib.course.site.release import _as_pattern, is_private
from tests.course.settings import configure
from tests.course.sites import BUNDLED, append, contents, encoded, jupyter_book, mentions, png


def test_a_build_is_the_same_whatever_was_built_before(course, tmp_path):
    figure = new_code_cell("plot()", outputs=[new_output("display_data", encoded(png("red")))])
    append(course / "solutions/08-eight.ipynb", figure, new_markdown_cell("[key](key.txt)"))
    (course / "solutions" / "key.txt").write_text("axolotl")
    (course / "_static" / "old.txt").write_text("old")
    shutil.copy(course / "chapters/05-five.ipynb", course / "chapters/06-dropped.ipynb")
    site = book.build(course)
    assert png("red") in contents(site).values()
    assert mentions(site, "axolotl") >= {
        "solutions/08-eight.html",
        "_search/names.json",
        "_sources/solutions/08-eight.ipynb",
        f"{BUNDLED}/solutions/08-eight.ipynb",
        f"{BUNDLED}/solutions/key.txt",
    }

    shutil.move(course / "solutions", tmp_path / "elsewhere")
    (course / "_static" / "old.txt").unlink()
    (course / "chapters" / "06-dropped.ipynb").unlink()
    (course / "chapters/08-eight.ipynb").rename(course / "chapters/01-first.ipynb")
    configure(course, "released_solutions", "none")
    fresh = shutil.copytree(course, tmp_path / "fresh", ignore=shutil.ignore_patterns("_build"))
    assert contents(jupyter_book(course)) == contents(book.build(fresh))
    assert not mentions(site, "axolotl")
    assert not list(site.parent.glob(".draft*"))
    assert not list(site.parent.rglob("solutions/*"))


def test_a_solution_that_is_withheld_later_leaves_the_search_and_every_cache(course):
    site = book.build(course)
    assert any(name.endswith(".pf_fragment") for name in mentions(site, "axolotl"))
    configure(course, "released_solutions", "[5]")
    assert not mentions(book.build(course), "axolotl")
    assert any(name.endswith(".pf_fragment") for name in mentions(site, "zebrafish"))
    kept = [path for path in site.parent.rglob("*") if path.is_file()]
    assert [path for path in kept if b"axolotl" in path.read_bytes()] == []


def test_only_what_is_released_is_published_whatever_it_is_called(course):
    course = course.rename(course.with_name("Regression [2027]"))
    withheld = course / "solutions" / "08-eight.ipynb"
    odd = ["08-eight [old]", "08-è #2 (100%)", "8-eight", "Copy of 05-five", "old/05-five"]
    for name in [*(f"solutions/{name}" for name in odd), "notes [old]", "exams/05-five"]:
        (course / name).parent.mkdir(exist_ok=True)
        shutil.copy(withheld, course / f"{name}.ipynb")
    (course / "chapters" / "._05-five.ipynb").write_bytes(b"\0\5\26\7")
    chapter = course / "chapters" / "9-nine [new] (è), #1.ipynb"
    shutil.copy(course / "chapters" / "05-five.ipynb", chapter)
    card = {"tags": ["review-card"]}
    append(chapter, new_markdown_cell("## Review card\nquokka", metadata=card))
    append(chapter, new_markdown_cell("[The answers](../solutions/08-eight.ipynb)"))
    unlisted = shutil.copy(chapter, course / "chapters" / "07-unlisted.ipynb")
    append(unlisted, new_markdown_cell("## Review card\naxolotl", metadata=card))
    (course / "pages").mkdir()
    (course / "pages" / "revision.md").write_text("# Revision\n\n<!-- review cards -->\n")
    toc = (course / "_toc.yml").read_text().replace("chapters/*", "chapters/[09][!7]*")
    (course / "_toc.yml").write_text(toc + "- file: pages/revision\n")
    configure(course, "released_solutions", "[5]")

    site = book.build(course)
    assert not mentions(site, "axolotl")
    assert not [name for name in contents(site) if "solutions/08" in name]
    assert f"{BUNDLED}/solutions/05-five.ipynb" in mentions(site, "zebrafish")
    assert "Worked solution to 5.2" in (site / "exercises/05-five.html").read_text("utf-8")
    assert mentions(site, "quokka") >= {f"chapters/{chapter.stem}.html", "pages/revision.html"}
    revision = BeautifulSoup((site / "pages/revision.html").read_bytes(), "html.parser")
    assert (site / "pages" / unquote(revision.select_one("article h2 a")["href"])).is_file()


def test_a_page_brings_its_pictures_and_tables_and_nothing_else(course, capsys):
    tables = ["data/rents.csv", "data/2027/Prezzi è.xlsx", "data/own.csv", "data/credited.csv"]
    needed = [*tables, "chapters/helpers.py", "chapters/map.png", "images/logo.png"]
    for name in [*needed, "data/marks.csv", "chapters/notes.txt"]:
        (course / name).parent.mkdir(parents=True, exist_ok=True)
        (course / name).write_bytes(png("blue") if name in needed else b"pangolin")
    (course / "data" / "README.md").write_text("| `credited` | 10 rows |\n")
    code = """import helpers
        pd.read_csv("../data/rents.csv")["marks"]  # and not "../data/marks.csv"
        read_table(DATA / '2027/Prezzi è.xlsx'), datasets.load("own")"""
    pasted = {"image.png": encoded(png("red")), "my shot.png": encoded(png("green"))}
    text = """![a](attachment:image.png) ![b](attachment:my%20shot.png) ![c](../images/logo.png)

<img src="attachment:image.png" width="20">

<img src="map.png">"""
    cells = new_code_cell(code), new_markdown_cell(text, attachments=pasted)
    append(course / "chapters" / "05-five.ipynb", *cells)

    site = book.build(course)
    assert {f"{BUNDLED}/{name}" for name in needed} <= set(contents(site))
    assert not mentions(site, "pangolin")
    assert "leaves out data/marks.csv, which" in capsys.readouterr().out
    page = BeautifulSoup((site / "chapters/05-five.html").read_bytes(), "html.parser")
    shown = [
        base64.b64decode(source.partition(",")[2])
        if source.startswith("data:")
        else (site / "chapters" / source).read_bytes()
        for source in (image["src"] for image in page.select("article img"))
    ]
    assert shown == [png(colour) for colour in ("red", "green", "blue", "red", "blue")]


def test_a_failed_build_keeps_the_old_site_unless_that_shows_what_is_now_withheld(course):
    site = book.build(course)
    (site / ".git").write_text("gitdir: elsewhere")
    before = contents(site)
    (course / "index.md").write_text("# Course\n\n[A broken link](nowhere.md)\n")
    with pytest.raises(ValueError, match="nowhere"):
        book.build(course)
    assert contents(site) == before

    configure(course, "released_solutions", "[5, 6]")
    with pytest.raises(ValueError, match="names chapter 6, but there is none") as failure:
        book.build(course)
    assert "Traceback" not in str(failure.value)
    assert [path.name for path in site.parent.rglob("*")] == ["html", ".git"]


@pytest.mark.parametrize("mistake", ["typed in", "copied"])
def test_answers_outside_solutions_stop_the_build(course, type_into, tmp_path, mistake):
    configure(course, "released_solutions", "none")
    if mistake == "typed in":
        type_into(course / "exercises" / "08-eight.ipynb", "return ...", "return 1")
    else:
        shutil.copy(course / "solutions/08-eight.ipynb", course / "chapters/08-eight-Copy1.ipynb")
    shutil.move(course / "solutions", tmp_path / "elsewhere")
    with pytest.raises(ValueError, match=r"08-eight.*\.ipynb holds someone's answers"):
        book.build(course)


@pytest.mark.parametrize(
    ("name", "cell", "message"),
    [
        ("solutions/08.pdf", new_markdown_cell("[a](../solutions/08.pdf)"), "must not get"),
        ("class/marks.csv", new_code_cell("open('../class/marks.csv')"), "Move that file to data/"),
    ],
)
def test_a_page_cannot_bring_a_private_file_along(course, name, cell, message):
    configure(course, "released_solutions", "[5]")
    (course / name).parent.mkdir(exist_ok=True)
    (course / name).write_text("pangolin")
    append(course / "chapters" / "05-five.ipynb", cell)
    with pytest.raises(ValueError, match=message):
        book.build(course)
    assert list((course / "_build" / "html").iterdir()) == []


@pytest.mark.parametrize(
    ("released", "hidden"),
    [
        ("all", []),
        ("None", ["05", "08"]),
        ("[]", ["05", "08"]),
        ("[5]", ["08"]),
        ("[08]", ["05"]),
        ("[1-6]", ["08"]),
    ],
)
@pytest.mark.parametrize("place", ["", "sphinx:\n  ", "sphinx:\n  config:\n    "])
def test_the_setting_chooses_the_chapters(tmp_path, place, released, hidden):
    (tmp_path / "_config.yml").write_text(f"{place}released_solutions: {released}")
    released = released_solutions(tmp_path)
    private = [n for n in ("05", "08") if is_private(Path(f"solutions/{n}-a.ipynb"), released)]
    assert private == hidden
    assert is_private(Path("exams/bank.py"), released)


@pytest.mark.parametrize(
    "line",
    [f"released_solutions: {value}" for value in ("", "[five]", "false", "[3-1]")]
    + [f"{key}: none" for key in ("release_solutions", "released-solution", "solutions")],
)
def test_a_mistyped_setting_releases_nothing(tmp_path, line):
    (tmp_path / "_config.yml").write_text(line)
    with pytest.raises(ValueError, match="released_solutions"):
        released_solutions(tmp_path)


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("sphinx:\n  config:\n    released_solutions: none", "has sphinx twice"),
        ("title: Mine", "has title twice, on lines 1 and"),
        ("subtitle: Statistics II: regression", "text with a colon in quotes"),
    ],
)
def test_settings_that_would_be_lost_stop_the_build(course, added, message):
    config = course / "_config.yml"
    config.write_text(config.read_text("utf-8") + added, "utf-8")
    with pytest.raises(ValueError, match=message):
        book.build(course)
    assert not (course / "_build").exists()


@given(st.text("ab[]*?!^-", min_size=1), st.text("ab", min_size=1))
def test_a_name_is_never_read_as_a_pattern(name, other):
    pattern = _as_pattern(Path(name))
    assert patmatch(name, pattern)
    assert bool(patmatch(other, pattern)) == (other == name)


def test_a_notebook_that_cannot_run_here_still_gets_the_colab_cell(course, monkeypatch):
    monkeypatch.setattr(refresh, "unmet", lambda path: "no Java")
    configure(course, "url", "https://github.com/example/course")
    assert main(["refresh", str(course)]) == 0
    for folder in ("chapters", "solutions", "exercises"):
        notebook = notebooks.read(course / folder / "05-five.ipynb")
        assert "example/course@main" in notebook.cells[1].source
    assert not sheets.holds_work(notebook)


def test_launch_buttons_appear_once_the_repository_is_configured(course):
    for path in course.glob("*/08-*"):
        path.unlink()
    page = book.build(course) / "chapters" / "05-five.html"
    assert not re.search("mybinder|colab", page.read_text("utf-8"))

    configure(course, "url", "https://github.com/example/course")
    assert main(["refresh", str(course)]) == 0
    html = (book.build(course) / "chapters" / "05-five.html").read_text("utf-8")
    assert "mybinder.org/v2/gh/example/course/main?urlpath=lab/tree/chapters/05-five" in html
    assert "colab.research.google.com/github/example/course/blob/main/chapters/05-five" in html
    for folder in ("chapters", "solutions", "exercises"):
        setup = notebooks.read(course / folder / "05-five.ipynb").cells[1]
        assert "git+https://github.com/example/course@main" in setup.source
        assert setup.outputs == []
