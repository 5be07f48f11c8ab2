"""Make the site that of the included chapters: its menu, its pages' text and their sources."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.errors import ConfigError
from sphinx_external_toc.api import FileItem

from qlib.course.book import NOTE
from qlib.course.chapter_lists import included_chapters
from qlib.course.edition import fitting, home
from qlib.course.edition.mentions import unlinked
from qlib.course.edition.scope import Edition, is_shared
from qlib.course.selection import chapter_files, is_included
from qlib.course.site import gather
from qlib.course.site.release import RELEASE

BOX = re.compile(rf'(?s)<div class="[^"]*\b{home.CARDS}\b.*?</div>')
NEXT_LIST = re.compile(r'</ol>\s*<ol\b(?:[^>]*\bstart="(\d+)")?[^>]*>\s*<li')


def _describe(app: Sphinx, config: Config) -> None:
    """As a setting, so that a change to it counts as a change to every page."""
    course, title, author = Path(app.srcdir), str(config.html_title), str(config.author or "")
    config.edition = edition = Edition.of(course, title, author, config.published_pages)
    for document in config.external_site_map.values():
        for tree in document.subtrees:
            tree.items[:] = [item for item in tree.items if not _is_left_out(item, edition)]
    deleted = [str(number) for number in edition.left_out if number not in chapter_files(course)]
    if deleted and included_chapters(course) is None:
        print(f"\n{NOTE}The folder has no chapter {', '.join(deleted)}, so the site leaves it out.")


def _is_left_out(item: object, edition: Edition) -> bool:
    """In the students' download, only the setting still tells of a chapter that the menu lists."""
    return isinstance(item, FileItem) and (
        edition.lacks(Path(item)) or not is_included(Path(item), edition.course)
    )


def _page(app: Sphinx, docname: str) -> Path:
    return Path(docname + Path(app.env.doc2path(docname)).suffix)


def _shared_page(app: Sphinx, page: Path, text: str) -> str:
    try:
        return fitting.shared_page(text, page, app.config.edition) if is_shared(page) else text
    except ValueError as cause:
        raise ConfigError(str(cause)) from None


def _prune(app: Sphinx, docname: str, source: list[str]) -> None:
    _with_cards(app.env).pop(docname, None)
    if is_shared(page := _page(app, docname)):
        text = _shared_page(app, page, source[0])
        if home.CARDS in text:
            _with_cards(app.env)[docname] = (source[0], text)
        source[0] = fitting.for_the_site(text)


def _unlink(app: Sphinx, docname: str, source: list[str]) -> None:
    page = _page(app, docname)
    if page.suffix == ".md":
        source[0] = unlinked(source[0], page, app.config.edition)
    elif page.suffix == ".ipynb":
        source[0] = _notebook(app, page, source[0].encode()).decode()


def _notebook(app: Sphinx, page: Path, content: bytes) -> bytes:
    try:
        return fitting.notebook(content, page, app.config.edition)
    except ValueError as cause:
        raise ConfigError(f"{page.as_posix()} cannot be published: {cause}.") from None


def _unlink_docstring(app: Sphinx, *arguments: Any) -> None:
    lines = arguments[-1]
    if lines:
        lines[:] = unlinked("\n".join(lines), Path(), app.config.edition).split("\n")


def _with_cards(env: BuildEnvironment) -> dict[str, tuple[str, str]]:
    """The text of each page with chapters' cards, before and after it was last fitted."""
    return vars(env).setdefault("pages_with_cards", {})


def _outdated(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
    """A card may show the title and the opening of its chapter."""
    return [
        docname
        for docname, (source, text) in _with_cards(env).items()
        if _shared_page(app, _page(app, docname), source) != text
    ]


def _join_cards(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """After a gap in the numbers Markdown starts a new list, but the cards share one grid."""

    def item(start: re.Match[str]) -> str:
        number = start[1] or "1"
        return f'<li value="{number}" style="counter-set: list-item {number}"'

    if page in _with_cards(app.env):
        context["body"] = BOX.sub(lambda box: NEXT_LIST.sub(item, box[0]), context["body"])


def as_given(app: Sphinx, page: Path) -> bytes:
    """A page or deck as students get it. JupyterLab gathers nothing, so a page comes filled."""
    given = vars(app).setdefault("pages_as_given", {})
    if page not in given:
        given[page] = _fitted(app, page, (app.srcdir / page).read_bytes())
    return given[page]


def _fitted(app: Sphinx, page: Path, content: bytes) -> bytes:
    if page.suffix != ".md":
        return _notebook(app, page, content) if page.suffix == ".ipynb" else content
    text = content.decode("utf-8-sig", errors="replace")
    fitted = unlinked(gather.filled(app, _shared_page(app, page, text)), page, app.config.edition)
    return content if fitted == text else fitted.encode()


def _write_sources(app: Sphinx, error: Exception | None) -> None:
    """Each page's button downloads its source, which Sphinx copies from the folder."""
    if error is not None or app.builder.format != "html":
        return
    for page in app.config.published_pages:
        for suffix in {"", app.config.html_sourcelink_suffix}:
            if (copy := Path(app.outdir, "_sources", f"{page}{suffix}")).is_file():
                copy.write_bytes(as_given(app, page))


def setup(app: Sphinx) -> None:
    app.setup_extension("sphinx.ext.autodoc")
    app.add_config_value("edition", None, "")
    app.connect("config-inited", _describe, priority=RELEASE + 1)
    app.connect("env-get-outdated", _outdated)
    # Before and after the text that other parts put into a page.
    app.connect("source-read", _prune, priority=300)
    app.connect("source-read", _unlink, priority=700)
    app.connect("autodoc-process-docstring", _unlink_docstring)
    app.connect("html-page-context", _join_cards)
    app.connect("build-finished", _write_sources)
