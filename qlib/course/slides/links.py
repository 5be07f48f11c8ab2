"""Make the links and pictures that a lecturer writes on a slide work in the built deck."""

import base64
import mimetypes
import posixpath
import re
from collections.abc import Collection, Iterator
from html import unescape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from docutils.nodes import make_id

from qlib.course.slides import FOLDER, SlideError
from qlib.course.slides.markup import MARKDOWN
from qlib.course.slides.outline import COMMENT

LINK = re.compile(r'<a href="([^"]*)"[^>]*>(.*?)</a>', re.DOTALL)
PICTURE = re.compile(r'(<img [^>]*?src=")(?!data:)([^"]*)')


def to_pages(html: str, pages: Collection[str]) -> str:
    """A link to a notebook leads to its page. If that is not published, only the words stay."""

    def link(found: re.Match[str]) -> str:
        address = urlsplit(unescape(found[1]))
        name, suffix = posixpath.splitext(unquote(address.path))
        if address.netloc or suffix not in (".ipynb", ".md"):
            return found[0]
        if (page := posixpath.normpath(posixpath.join(FOLDER, name))) not in pages:
            return found[2]
        anchor = f"#{make_id(unquote(address.fragment))}" if address.fragment else ""
        return f'<a href="../{quote(page)}.html{anchor}">{found[2]}</a>'

    return LINK.sub(link, html)


def with_pictures(html: str, folder: Path) -> str:
    """Pictures go into the deck itself. They come from its folder, which holds no solution."""

    def picture(found: re.Match[str]) -> str:
        if (path := _picture(found[2], folder)) is None:
            raise SlideError(f"{unquote(found[2])} is not a picture in the folder {FOLDER}")
        content = base64.b64encode((folder / path).read_bytes()).decode()
        return f"{found[1]}data:{mimetypes.guess_type(path)[0]};base64,{content}"

    return PICTURE.sub(picture, html)


def _picture(address: str, folder: Path) -> Path | None:
    path, folder = (folder / unquote(unescape(address))).resolve(), folder.resolve()
    is_picture = (mimetypes.guess_type(path)[0] or "").startswith("image/") and path.is_file()
    return path.relative_to(folder) if is_picture and path.is_relative_to(folder) else None


def deck_files(course: Path, names: list[str]) -> Iterator[Path]:
    """These decks and the pictures that they show, relative to the course."""
    for name in names:
        yield (deck := Path(FOLDER, f"{name}.md"))
        text = (course / deck).read_text(encoding="utf-8", errors="replace")
        if "![" in text or "<img" in text:
            found = PICTURE.findall(MARKDOWN.render(COMMENT.sub("", text)))
            pictures = (_picture(address, course / FOLDER) for _, address in found)
            yield from (FOLDER / path for path in pictures if path)
