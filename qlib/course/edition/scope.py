"""What an edition of the course has, and which links lead out of it."""

import posixpath
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from qlib.bundle_paths import BUNDLE
from qlib.course.chapter_lists import included_chapters
from qlib.course.edition.markdown import LINK, without_code
from qlib.course.selection import chapter_files, chapter_of, is_included, numbered_pages
from qlib.course.update import record

PAGE_SUFFIXES = ("", ".html", ".ipynb", ".md")
HOME = Path("index.md")
CARD = re.compile(r"^\d+[.)] +(.*(?:\n+ +\S.*)*)\n*", re.MULTILINE)


@dataclass(frozen=True)
class Edition:
    """`pages` belong to the included chapters. `absent` are in the folder, but not included.

    `left_out` has the number of each chapter that is not included, or was deleted.
    """

    course: Path
    title: str
    author: str
    pages: tuple[Path, ...] = ()
    absent: tuple[Path, ...] = ()
    left_out: tuple[int, ...] = ()

    @classmethod
    def of(cls, course: Path, title: str, author: str, published: list[Path]) -> "Edition":
        def is_kept(page: Path) -> bool:
            # Solutions may only be withheld, and decks are in no table of contents.
            is_optional = page.parts[0] in ("solutions", "slides")
            return is_included(page, course) if is_optional else page in published

        found = numbered_pages(course)
        pages = tuple(filter(is_kept, found))
        edition = cls(course, title, author, pages, tuple(p for p in found if p not in pages))
        known = chapter_files(course).keys() | edition._linked_chapters(published)
        return replace(edition, left_out=tuple(sorted(known - edition.chapters.keys())))

    def _linked_chapters(self, published: list[Path]) -> set[int]:
        """Only the links of the shared pages still tell of a chapter that was deleted."""
        shared = filter(is_shared, published)
        linked = {to for page in shared for to in linked_pages(page, self._prose(page))}
        chapters = (target for target in linked if target.parts[0] == "chapters")
        return {chapter_of(target) or 0 for target in chapters if self.lacks(target)}

    def _prose(self, page: Path) -> str:
        text = (self.course / page).read_text(encoding="utf-8-sig", errors="replace")
        return without_code(text)[0]

    @property
    def chapters(self) -> dict[int, Path]:
        """The included chapters, by number and in order."""
        numbered = ((chapter_of(page) or 0, page) for page in self.pages)
        return {number: page for number, page in sorted(numbered) if page.parts[0] == "chapters"}

    def lacks(self, target: Path) -> bool:
        """Whether this is a chapter's page that was left out or deleted, and no mistyped name."""
        number, name = chapter_of(target), _name(target)
        if number is None or name in map(_name, self.pages):
            return False
        if name in map(_name, self.absent):
            return True
        given = [*numbered_pages(BUNDLE), *record.names(self.course)]
        if any(p.parent == target.parent and chapter_of(p) == number for p in self.pages):
            return name in map(_name, given)  # Another page has its number now.
        known = {_name(page).name for page in [*given, *self.pages, *self.absent, *self._cards()]}
        # A copy of the repository, or a download of some chapters, knows no other chapter's name.
        is_cut_out = number not in (included_chapters(BUNDLE) or [number])
        return name.name in known or self.course == BUNDLE or is_cut_out

    def _cards(self) -> list[Path]:
        """A deleted chapter keeps its card, even where the installed course never had it."""
        text = self._prose(HOME) if (self.course / HOME).is_file() else ""
        return linked_pages(HOME, " ".join(CARD.findall(text)))


def _name(page: Path) -> Path:
    return page.with_suffix("") if page.suffix in PAGE_SUFFIXES else page


def is_shared(page: Path) -> bool:
    return page.suffix == ".md" and chapter_of(page) is None


def target_of(page: Path, address: str) -> Path | None:
    """The chapter's page that a link on `page` leads to, if it leads to one."""
    name = unquote(address.strip("<>").partition("#")[0])
    target = Path(posixpath.normpath(posixpath.join(page.parent.as_posix(), name)).lstrip("/"))
    is_page = name and ":" not in name and target.suffix in PAGE_SUFFIXES
    return target if is_page and chapter_of(target) is not None else None


def linked_pages(page: Path, text: str) -> list[Path]:
    return [found for link in LINK.finditer(text) if (found := target_of(page, link["address"]))]
