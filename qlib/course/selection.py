"""Which chapters a course has: those that `included_chapters` in `_config.yml` names.

A file belongs to a chapter by its name alone, as `exercises/05-topic.ipynb` does to chapter 5.
"""

import re
from pathlib import Path, PurePath

from qlib.course.chapter_lists import INCLUDED, included_chapters

FOLDERS = ["chapters", "exercises", "solutions", "slides"]
NUMBERED = re.compile(rf"(?:{'|'.join(FOLDERS)})/(\d{{1,3}})(?!\d)|exercises/checks/ch(\d+)\.py$")


def chapter_of(path: PurePath) -> int | None:
    """The number of the chapter that a file belongs to. The path is relative to the course."""
    named = NUMBERED.match(path.as_posix())
    return int(named[1] or named[2]) if named else None


def is_included(path: PurePath, course: Path) -> bool:
    """Whether the course keeps this file, whose path is relative to it. Shared files are kept."""
    number, listed = chapter_of(path), included_chapters(course)
    if number is None:
        return True
    if path.parts[0] == "slides" and number not in chapter_files(course):
        return False  # A deck is made from its chapter's outputs.
    return listed is None or number in listed


def numbered_pages(course: Path) -> list[Path]:
    """The pages of all the folder's chapters, included or not, relative to the course."""
    found = (path.relative_to(course) for name in FOLDERS for path in course.glob(f"{name}/*"))
    pages = (path for path in found if path.suffix in (".ipynb", ".md"))
    return sorted(page for page in pages if chapter_of(page) is not None)


def chapter_files(course: Path) -> dict[int, Path]:
    """The folder's chapters by number, included or not."""
    chapters = (page for page in numbered_pages(course) if page.parts[0] == "chapters")
    return {chapter_of(page) or 0: page for page in chapters}


def included_notebooks(course: Path) -> list[Path]:
    """The notebooks that have to run, withheld solutions among them."""
    refuse_unknown(course)
    found = (path for name in FOLDERS for path in course.glob(f"{name}/[!.]*.ipynb"))
    return sorted(path for path in found if is_included(path.relative_to(course), course))


def refuse_unknown(course: Path) -> None:
    known = {chapter_of(page) or 0 for page in numbered_pages(course)}
    if unknown := sorted((included_chapters(course) or set()) - known):
        raise ValueError(
            f"{INCLUDED} in _config.yml names chapter {unknown[0]}, but no file in chapters/ "
            f"begins with {unknown[0]:02}-. "
            f"The folder has chapters {', '.join(map(str, sorted(known)))}."
        )
