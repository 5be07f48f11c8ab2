"""Make the links and pictures that a lecturer writes on a slide work in the built deck."""

import base64
import mimetypes
import posixpath
import re
from collections.abc import Collection
from html import unescape
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from docutils.nodes import make_id

from qlib.course.slides import FOLDER, SlideError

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
        name = unquote(unescape(found[2]))
        path, kind = (folder / name).resolve(), mimetypes.guess_type(name)[0] or ""
        is_picture = kind.startswith("image/") and path.is_file()
        if not is_picture or not path.is_relative_to(folder.resolve()):
            raise SlideError(f"{name} is not a picture in the folder {FOLDER}")
        return f"{found[1]}data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"

    return PICTURE.sub(picture, html)
