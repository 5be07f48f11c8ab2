"""Which of a course's files students get: the released pages, and what those pages use.

An instructor's folder may also hold drafts, class lists, exams and withheld solutions, so no folder
of it but `_static` and the licences is taken whole.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.errors import ConfigError

from qlib.bundle_paths import BUNDLE
from qlib.course.book import NOTE
from qlib.course.checks.loading import CALL, check_file
from qlib.course.folder import BOOK, files
from qlib.course.selection import chapter_files, numbered_pages
from qlib.course.site.release import cells_of, refuse_private
from qlib.course.slides.links import deck_files

CREDITS = ["data/README.md", "data/licences"]
SUPPORT = ["_config.yml", "_toc.yml", "LICENSE", "_static", "data/rebuild.py", *CREDITS]
QUOTED = re.compile(r"""(?<=["'`])[^"'`\n]+(?=["'`])""")
# A comment is matched only to pass over it.
NAMES_IN_CODE = re.compile(
    r"""
    \#.*
    | \bload(?:_array)?\(\s*(?:name\s*=\s*)?["'](?P<table>[^"'\n]+)["']\s*[,)]
    | (?P<quote>["'])(?P<path>.*?)(?P=quote)
    | ^[ ]*(?:from|import)[ ]+(?P<module>\w+)
    """,
    re.VERBOSE | re.MULTILINE,
)


def course_files(app: Sphinx) -> dict[Path, Path]:
    """The files for the download, relative to the course, and where each one is."""
    course = Path(app.srcdir)
    unused = _of_left_out_chapters(app)
    chosen = set(files(course, [*SUPPORT, *_credited_tables(course)])) - unused
    chosen |= set(deck_files(course, app.config.decks))
    for docname in app.env.found_docs:
        page = Path(app.env.doc2path(docname, base=False))
        used = {*_shown_by(docname, app), *_read_by(page, course)}
        for path in used:
            refuse_private(page, path, app.config.released_solutions)
        chosen |= {page, *used}
    unnamed = set(files(course, ["data"])) - chosen - unused
    if left_out := sorted(path.as_posix() for path in unnamed):
        print(
            f"\n{NOTE}The download leaves out {', '.join(left_out)}, which no published page "
            f"names. To include a file, give it a row in the table of data/README.md."
        )
    if any(path.parts[0] == "data" and not (course / path).exists() for path in chosen):
        chosen |= set(files(BUNDLE, CREDITS))
    return {path: _source(path, course) for path in chosen}


def _source(path: Path, course: Path) -> Path:
    """A check or a table that the course lacks comes from the wheel, which students do not get."""
    return course / path if (course / path).exists() else BUNDLE / path


def _credited_tables(course: Path) -> list[str]:
    credits = course / "data" / "README.md"
    text = credits.read_text(encoding="utf-8", errors="replace") if credits.exists() else ""
    names = re.findall(r"^\| *`([^`]+)` *\|", text, re.MULTILINE)
    return [f"data/{name}{suffix}" for name in names for suffix in ("", ".csv")]


def _of_left_out_chapters(app: Sphinx) -> set[Path]:
    """The tables that only left-out chapters name. A task may name its table in its text alone."""
    edition = app.config.edition
    if not edition.left_out:
        return set()
    course, shipped = edition.course, numbered_pages(BUNDLE)
    # The installed course still has the chapters that were deleted from the folder.
    deleted = (BUNDLE / page for page in shipped if not (course / page).exists())
    theirs = _quoted([*(course / page for page in edition.absent), *deleted])
    if course == BUNDLE and set(edition.left_out) - chapter_files(course).keys():
        theirs |= {path.stem for path in course.glob("data/*.csv")}
    ours = _quoted(course / page for page in edition.pages)
    tables = set(files(course, ["data"])) - set(files(course, SUPPORT))
    return {table for table in tables if table.stem in theirs - ours}


def _quoted(pages: Iterable[Path]) -> set[str]:
    """The names, without folder or suffix, that these pages have in quotes or as code."""
    names = set()
    for page in set(pages):
        if page.suffix == ".ipynb":
            text = "\n".join(cell.source for cell in cells_of(page))
        else:
            text = page.read_text(encoding="utf-8", errors="replace")
        names |= {Path(name).stem for name in QUOTED.findall(text)}
    return names


def _shown_by(docname: str, app: Sphinx) -> Iterator[Path]:
    """The pictures, linked files and included text that Sphinx put on the site for this page."""
    for name in app.env.dependencies.get(docname, ()):
        path = _in_course(app.srcdir / name, Path(app.srcdir))
        # Left out: the notebooks' own figures, and the code behind the API reference.
        if path and path.parts[0] not in ("_build", "qlib") and "site-packages" not in path.parts:
            yield path


def _read_by(page: Path, course: Path) -> Iterator[Path]:
    """The checks that a notebook calls, and the files that its code or theirs names."""
    cells = cells_of(course / page) if page.suffix == ".ipynb" else []
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    for checks in set(map(check_file, CALL.findall(code))):
        if (source := _source(checks, course)).is_file():
            code += "\n" + source.read_text(encoding="utf-8", errors="replace")
            yield checks
    for name in {name[0]: name for name in NAMES_IN_CODE.finditer(code)}.values():
        found = [_in_course(place, course) for place in _places(name, course / page, course)]
        if name["table"]:
            found.append(_in_course(BUNDLE / "data" / f"{name['table']}.csv", BUNDLE))
        path = next(filter(None, found), None)
        if path is None or path.name.startswith("."):  # A hidden file may hold a password.
            continue
        if path.parts[0] not in (*BOOK, page.parts[0]):
            raise ConfigError(
                f"{page.as_posix()} reads {path.as_posix()}, which students would not have. "
                f"Move that file to data/ to publish it, and correct the notebook."
            )
        yield path


def _places(name: re.Match[str], notebook: Path, course: Path) -> list[Path]:
    """Where the file would be, if this piece of a notebook's code names one."""
    beside, data = notebook.parent, course / "data"
    if name["module"]:
        return [beside / f"{name['module']}.py"]
    written = re.sub(r"\\+", "/", name["table"] or name["path"] or "")
    # The second as in DATA / "rents.csv", or ROOT / "data/rents.csv".
    places = [beside / written, data / written.removeprefix("data/")]
    return [*places, data / f"{written}.csv"] if name["table"] else places


def _in_course(path: Path, course: Path) -> Path | None:
    """The path relative to the course, if it is a file there."""
    path = Path(os.path.normpath(path))
    # Unlike Path.is_file, this takes any text, even one too long for a name.
    is_file = os.path.isfile(path)  # noqa: PTH113
    return path.relative_to(course) if is_file and path.is_relative_to(course) else None
