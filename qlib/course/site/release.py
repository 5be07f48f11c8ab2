"""List the pages that are released. Sphinx reads those, and the download starts from them."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError
from sphinx.util.matching import get_matching_files, patmatch

from qlib.course import chapter_lists, notebooks, selection, sheets

# Priorities for the event config-inited. The table of contents is read at 900.
RELEASE, AFTER_RELEASE = 910, 930
# The chapters whose solutions are released, or None for all.
Released = Collection[int] | None


def is_released(path: Path, released: Released) -> bool:
    """Whether the setting releases the solutions of the chapter that the file is named for."""
    return released is None or path.name.startswith(tuple(f"{number:02}-" for number in released))


def is_private(path: Path, released: Released) -> bool:
    """Whether students must not get this file, whose path is relative to the course."""
    folder, *inside = path.parts
    if folder.casefold() == "solutions" and inside:
        return not is_released(Path(inside[0]), released)
    return folder.casefold() == "exams"


def notebooks_in(folder: str, pages: list[Path]) -> list[Path]:
    return [page for page in pages if page.parent == Path(folder) and page.suffix == ".ipynb"]


def cells_of(path: Path) -> list[NotebookNode]:
    """A notebook's cells, not to be changed. Several parts of a build look at each notebook."""
    return _cells(path, path.read_bytes())


@lru_cache(maxsize=256)
def _cells(path: Path, _content: bytes) -> list[NotebookNode]:
    return notebooks.read(path).cells


def _list_pages(app: Sphinx, config: Config) -> None:
    course, only_listed = Path(app.srcdir), config.only_pages_in_contents
    try:
        selection.refuse_unknown(course)
        released = chapter_lists.released_solutions(course)
    except ValueError as cause:
        raise ConfigError(str(cause)) from None
    config.released_solutions = None if released is None else sorted(released)
    sources = [f"**{suffix}" for suffix in config.source_suffix]
    found = get_matching_files(app.srcdir, sources, [*config.exclude_patterns, ".*", "**/.*"])
    config.published_pages = [
        page
        for page in sorted(map(Path, found))
        if not only_listed or _in_contents(page, config.external_site_map)
        if not is_private(page, config.released_solutions) and selection.is_included(page, course)
    ]
    config.include_patterns = [_as_pattern(page) for page in config.published_pages]


def _take_over_the_listing(app: Sphinx, config: Config) -> None:
    """Jupyter Book would exclude the other files, but it reads their names as patterns."""
    config.only_pages_in_contents = getattr(config, "external_toc_exclude_missing", False)
    config.external_toc_exclude_missing = False


def _in_contents(page: Path, contents: Any) -> bool:
    name = page.with_suffix("").as_posix()
    named = name in contents or page.as_posix() in contents
    return named or any(patmatch(name, pattern) for pattern in contents.globs())


def _as_pattern(path: Path) -> str:
    """The Sphinx pattern for this name. It has no escapes, but a set may hold a special sign."""
    return path.as_posix().translate(str.maketrans({"[": "[][]", "*": "[*]", "?": "[?]"}))


def _refuse_answers(app: Sphinx, config: Config) -> None:
    """Stop if a withheld chapter's answers are in a page outside `solutions/`."""
    course, released = Path(app.srcdir), config.released_solutions
    for chapter in released or []:
        exists = any(is_released(path, [chapter]) for path in course.glob("chapters/*"))
        # The students' download has no file of a chapter that is not included.
        listed = chapter_lists.included_chapters(course)
        if not exists and (listed is None or chapter in listed):
            raise ConfigError(f"released_solutions names chapter {chapter}, but there is none.")
    for page in config.published_pages:
        if page.suffix == ".ipynb" and not is_released(page, released) and _answered(course, page):
            raise ConfigError(
                f"{page.as_posix()} holds someone's answers, but its solutions are withheld. "
                f"Move it out of the course and run `qlib refresh` before publishing."
            )


def _answered(course: Path, page: Path) -> bool:
    notebook = notebooks.read(course / page)
    has_solutions = page.parts[0] == "exercises" and (course / "solutions" / page.name).exists()
    if has_solutions or sheets.is_generated(notebook):
        return sheets.holds_work(notebook)
    return any({"answer", "solution"} & set(notebooks.tags(cell)) for cell in notebook.cells)


def refuse_private(page: Path, used: Path, released: Released) -> None:
    """Stop if a page would bring a private file along. A released solution may use its folder."""
    own_file = page.parts[0] == used.parts[0] == "solutions" and not used.parts[1][0].isdigit()
    if is_private(used, released) and not own_file:
        raise ConfigError(
            f"{page.as_posix()} uses {used.as_posix()}, which students must not get. "
            f"Take it out of that page, or move it to data/ to publish it."
        )


def setup(app: Sphinx) -> None:
    # `chapter_lists` reads these two from the file.
    app.add_config_value(chapter_lists.RELEASED, None, "env")
    app.add_config_value(chapter_lists.INCLUDED, None, "")
    app.add_config_value("only_pages_in_contents", False, "")
    app.add_config_value("published_pages", [], "")
    app.connect("config-inited", _take_over_the_listing)
    app.connect("config-inited", _list_pages, priority=RELEASE)
    app.connect("config-inited", _refuse_answers, priority=AFTER_RELEASE)
