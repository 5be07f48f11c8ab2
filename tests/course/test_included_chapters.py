"""The real course with some of its chapters: the site, the download and a student's updates."""

import json
import os
import re
import shutil
import subprocess
import sys
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell, new_notebook

from qlib.course import book, notebooks, sheets
from qlib.course.folder import init
from tests.course.crawling import broken_in_folder, broken_on_site
from tests.course.settings import configure
from tests.course.sites import BUNDLED, contents, mentions

TITLE, AUTHOR = "Statistica <II> & *più* $5", "The <b>department</b>"
OWN = """\
# Rents

Flats are dear. What should one cost? See [trees](07-best-subset.ipynb#Branch-and-bound).

## Per square metre
"""
SHEET = "exercises/05-quantile-regression.ipynb"


def lecturers_folder(folder, included):
    init(folder)
    configure(folder, "included_chapters", included)
    configure(folder, "released_solutions", "all")
    config = (folder / "_config.yml").read_text("utf-8")
    for key, value in {"title": TITLE, "author": AUTHOR}.items():
        config = re.sub(rf"(?m)^{key}:.*", f"{key}: '{value}'", config)
    (folder / "_config.yml").write_text(config, "utf-8")
    own = notebooks.serialise(new_notebook(cells=[new_markdown_cell(OWN)]))
    notebooks.write(own, folder / "chapters/12-rents.ipynb")
    return folder


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """One folder's sites, as its lecturer changes the setting."""
    root = tmp_path_factory.mktemp("sites")
    course, built = lecturers_folder(root / "course", "all"), {}
    for name, included in {"early": "[1, 2, 5]", "own": "[12]", "late": "[2, 6, 12]"}.items():
        configure(course, "included_chapters", included)
        built[name] = shutil.copytree(book.build(course), root / name)
    return built


def page(site, name):
    return BeautifulSoup((site / f"{name}.html").read_bytes(), "html.parser")


def texts(soup, selector):
    return [" ".join(tag.text.split()) for tag in soup.select(selector)]


def unzipped(site, folder):
    with ZipFile(site / "qlib-course.zip") as archive:
        archive.extractall(folder)
    return folder / "qlib-course"


def as_student(folder, library, *arguments):
    """Run qlib in `folder`, with the library of the download that was unzipped at `library`."""
    command, env = [sys.executable, "-P", "-m", "qlib"], os.environ | {"PYTHONPATH": str(library)}
    done = subprocess.run(
        [*command, *map(str, arguments)], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("name", "first"), [("early", "01"), ("own", "12"), ("late", "02")])
def test_no_link_is_broken(sites, name, first):
    assert broken_on_site(sites[name]) == []
    assert page(sites[name], "index").select_one(".home-ways a")["href"][:11] == f"chapters/{first}"


def test_chapters_keep_their_numbers(sites):
    five = page(sites["early"], "chapters/05-quantile-regression")
    assert texts(five, "article .section-number")[:2] == ["5.", "5.1."]
    assert texts(five, ".caption-number")[0] == "Fig. 5.1"
    assert five.title.text == f"5. Quantile regression — {TITLE}"
    own = page(sites["late"], "chapters/12-rents")
    assert texts(own, "article .section-number") == ["12.", "12.1."]
    assert texts(own, ".bd-sidenav a")[1:4] == [
        "2. Linear regression",
        "6. Quantile trees and forests",
        "12. Rents",
    ]
    assert texts(own, ".left-prev .prev-next-title") == ["6. Quantile trees and forests"]
    assert mentions(sites["late"], "Chapter 6: Quantile trees and forests")


def test_the_home_page_is_that_of_the_lecturers_course(sites):
    home = page(sites["late"], "index")
    assert texts(home, "article h1") == [f"{TITLE}#"]
    assert texts(home, ".logo__title, .bd-sidenav__home-link, .onlyprint h1") == [TITLE] * 3
    assert texts(home, ".component-author") == [f"By {AUTHOR}"]
    assert [card.get("value") for card in home.select(".home-chapters li")] == [None, "6", "12"]
    assert [cards.get("start") for cards in home.select(".home-chapters ol")] == ["2"]
    assert texts(home, ".home-chapters li")[-1] == "Rents What should one cost?"
    assert "Spark" not in home.article.text
    for name, chapter in {"early": "chapters/05", "late": "chapters/02"}.items():
        (box,) = page(sites[name], "index").select(".home-try")
        assert box.select(".explorer") and box.a["href"].startswith(chapter)


def test_nothing_of_a_left_out_chapter_is_published(sites):
    site = sites["early"]
    assert not [name for name in contents(site) if re.search(r"/(ch|0)0?[346-9](-|\.py)", name)]
    for word in ("Backfitting", "Conformal intervals", "Breiman", "weight-of-evidence"):
        shared = {name for name in mentions(site, word) if "pages/" in name or "index" in name}
        assert not shared - {"pages/api.html"}, word
    assert len(page(site, "pages/exercises").select(".runner-progress")) == 3
    assert texts(page(site, "pages/instructors"), "table td:first-child")[:5] == list("12345")
    tables = {name.rpartition("/")[2] for name in contents(site) if f"{BUNDLED}/data/" in name}
    assert "engel.csv" in tables and not {"flights.csv", "weather.csv", "mcycle.csv"} & tables


def test_deleting_chapters_gives_the_site_that_changing_the_setting_does(sites, tmp_path):
    course = lecturers_folder(tmp_path, "all")
    for path in [*course.glob("*/[0-9][0-9]-*"), *course.glob("exercises/checks/ch*.py")]:
        if int(re.search(r"\d+", path.name)[0]) not in (2, 6, 12):
            path.unlink()
    fresh, listed = contents(book.build(course)), contents(sites["late"])
    assert sorted(fresh) == sorted(listed)
    assert [name for name in fresh if fresh[name] != listed[name]] == [f"{BUNDLED}/_config.yml"]


def test_the_download_builds(sites, tmp_path):
    folder = unzipped(sites["early"], tmp_path)
    assert (folder / "README.md").read_text("utf-8").startswith(r"# Statistica \<II\>")
    as_student(folder, folder, "init", ".")
    assert broken_in_folder(folder) == []
    as_student(folder, folder, "build")
    assert broken_on_site(book.site_of(folder)) == []
    for name in ("index", "pages/glossary", "chapters/05-quantile-regression"):
        assert page(book.site_of(folder), name).article == page(sites["early"], name).article


def test_an_update_brings_a_chapter_and_keeps_the_work_in_any(sites, tmp_path):
    library, folder = (unzipped(sites["early"], tmp_path / name) for name in ("library", "work"))
    as_student(folder, library, "init", ".")
    kept = folder / "exercises/02-linear-regression.ipynb"
    assert not sheets.holds_work(notebooks.read(kept))
    for path in (kept, folder / SHEET):
        notebook = nbformat.read(path, 4)
        next(c for c in notebook.cells if c.source == sheets.WRITTEN_BLANK).source = "My proof"
        nbformat.write(notebook, path)
    dropped = (folder / SHEET).read_bytes()

    said = as_student(folder, library, "update", sites["late"] / "qlib-course.zip")
    assert "Conflict" not in said and f"Kept      {SHEET}" in said
    assert (folder / SHEET).read_bytes() == dropped and "My proof" in kept.read_text("utf-8")
    for name in ("chapters/12-rents.ipynb", "exercises/checks/ch06.py", "pages/glossary.md"):
        assert (folder / name).read_bytes() == contents(sites["late"])[f"{BUNDLED}/{name}"]
    assert broken_in_folder(folder) == []
    cells = json.loads((folder / "chapters/12-rents.ipynb").read_bytes())["cells"]
    assert "See trees (not included here)." in "".join(cells[0]["source"])
