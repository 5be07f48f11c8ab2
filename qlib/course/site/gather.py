"""Fill the revision page and the bibliography from the chapters, where their text stands once."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from qlib.course import notebooks
from qlib.course.edition.fitting import NOTHING_YET
from qlib.course.site import heading_anchor
from qlib.course.site.release import cells_of, notebooks_in

MARKER = re.compile("<!-- (review cards|references) -->")
PLAIN_HEADING = re.compile(r"[A-Za-z0-9 ,.:?'-]+")
Chapters = dict[Path, list[NotebookNode]]


class Passage(NamedTuple):
    """The text of a chapter's cell, less its heading, with links that work from `pages/`."""

    number: str
    title: str
    page: str
    text: str
    sections: dict[str, str]


def _tagged(chapters: Chapters, tag: str) -> Iterator[Passage]:
    for path, cells in chapters.items():
        number = re.match(r"0*(\d+)", path.name)
        page = f"../chapters/{quote(path.name)}"
        for cell in cells:
            if number and tag in notebooks.tags(cell):
                title = cells[0].source.partition("\n")[0].lstrip("# ")
                text = notebooks.markdown(cell).partition("\n")[2].strip()
                text = re.sub(r"\]\((?=[\w%-]+[./])", "](../chapters/", text)
                text = text.replace("](#", f"]({page}#")
                yield Passage(number[1], title, page, text, _sections(cells))


def _sections(cells: list[NotebookNode]) -> dict[str, str]:
    """The text under each heading that teaches something."""
    taught = (c for c in cells if not {"review-card", "references"} & set(notebooks.tags(c)))
    text = "\n".join(cell.source for cell in taught if cell.cell_type == "markdown")
    text = re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)
    found = re.findall(r"^## +([^\n]+)(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)
    # The anchor of a heading with markup in it differs between JupyterLab and the site.
    return {title.strip(): body for title, body in found if PLAIN_HEADING.fullmatch(title)}


def _link(words: str, page: str, heading: str) -> str:
    return f"[{words}]({page}#{heading_anchor(heading)})"


def _with_links(card: Passage) -> str:
    """Link each point's bold opening to the section of that name, or the one that defines it."""

    def link(point: re.Match[str]) -> str:
        term = point[1].casefold()
        titled = (title for title in card.sections if title.casefold() in (term, f"the {term}"))
        defining = (t for t, body in card.sections.items() if f"**{term}**" in body.casefold())
        heading = next(chain(titled, defining), None)
        return f"- **{_link(point[1], card.page, heading)}{point[2]}**" if heading else point[0]

    text = re.sub(r"^- \*\*([^*\[\]\n]+?)([.:]?)\*\*", link, card.text, flags=re.MULTILINE)
    sections = " · ".join(_link(title, card.page, title) for title in card.sections)
    return f"{text}\n\nSections: {sections}" if sections else text


def review_cards(chapters: Chapters) -> str:
    return "\n\n".join(
        f"## [{card.number}. {card.title}]({card.page})\n\n{_with_links(card)}"
        for card in _tagged(chapters, "review-card")
    )


def references(chapters: Chapters) -> str:
    """Every chapter's references in one alphabetical list, each with the chapters that cite it."""
    cited: dict[str, list[str]] = {}
    for number, _, page, text, _ in _tagged(chapters, "references"):
        for entry in re.split(r"^- ", text, flags=re.MULTILINE)[1:]:
            cited.setdefault(" ".join(entry.split()), []).append(f"[{number}]({page})")
    return "\n".join(
        f"- {entry} (Chapter{'s' * (len(cited[entry]) > 1)} {', '.join(cited[entry])})"
        for entry in sorted(cited, key=str.casefold)
    )


def _chapters(app: Sphinx) -> list[Path]:
    return [Path(app.srcdir, path) for path in notebooks_in("chapters", app.config.published_pages)]


def filled(app: Sphinx, page: str) -> str:
    """The page with what its markers ask for. They stay, so that it can be filled afresh."""
    for name, gather in [("review cards", review_cards), ("references", references)]:
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        before, marker, after = page.partition(start)
        if marker:
            chapters = {path: cells_of(path) for path in _chapters(app)}
            text = gather(chapters) or NOTHING_YET
            page = f"{before}{start}\n\n{text}\n\n{end}{after.rpartition(end)[2]}"
    return page


def _fill(app: Sphinx, docname: str, source: list[str]) -> None:
    if MARKER.search(source[0]):
        _gathered(app.env)[docname] = (source[0], text := filled(app, source[0]))
        source[0] = text
    else:
        _gathered(app.env).pop(docname, None)


def _gathered(env: BuildEnvironment) -> dict[str, tuple[str, str]]:
    """Each gathering page's text, before and after it was last filled."""
    return vars(env).setdefault("gathered", {})


def _outdated(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
    return [name for name, (page, text) in _gathered(env).items() if filled(app, page) != text]


def setup(app: Sphinx) -> None:
    app.connect("env-get-outdated", _outdated)
    app.connect("source-read", _fill)
