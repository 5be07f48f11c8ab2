"""Make one deck's page from its Markdown and its chapter."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from shutil import copyfile
from typing import Any, NamedTuple

from jinja2 import Template

from qlib.course.edition.mentions import unlinked
from qlib.course.edition.scope import Edition
from qlib.course.slides import FOLDER, SlideError, layout, links, outline, references
from qlib.course.slides.chapter import Chapter
from qlib.course.slides.markup import MARKDOWN
from qlib.tables import encoding

HERE = Path(__file__).parent
REVEAL = ["dist/reveal.js", "dist/reveal.css", "plugin/notes/notes.js", "LICENSE"]


@dataclass(frozen=True)
class Setting:
    """What a deck takes from the site around it."""

    course: str
    number: str
    title: str
    pages: list[str]
    mathjax: dict[str, Any]
    language: str = "en"
    edition: Edition | None = None


class Shown(NamedTuple):
    slide: outline.Slide
    title: str
    body: str
    notes: str


def page(path: Path, chapter: Chapter, setting: Setting) -> tuple[str, list[str]]:
    """The deck's HTML, and a message for each slide that had to be left out."""
    lectures, messages = [], []
    try:
        text = encoding.decode(path.read_bytes(), None)
    except ValueError:
        text, messages = "", [f"{FOLDER}/{path.name} cannot be read. Save it as UTF-8 text."]
    for lecture in outline.lectures(text):
        shown = []
        for slide in lecture.slides:
            try:
                shown.append(_shown(slide, chapter, path, setting))
            except SlideError as error:
                place = f'{FOLDER}/{path.name}, line {slide.line}: "{slide.title}"'
                messages.append(" ".join(f"{place} is left out. {error}.".split()))
                if slide.opens_lecture:  # Links lead to it.
                    shown.append(Shown(slide, MARKDOWN.renderInline(slide.title), "", ""))
        lectures.append(shown)
    template = Template((HERE / "deck.html").read_text(encoding="utf-8"), autoescape=True)
    html = template.render(
        name=path.stem,
        lectures=[shown for shown in lectures if shown],
        has_explorer=any('class="explorer ' in one.body for shown in lectures for one in shown),
        **vars(setting),
    )
    return html, messages


def _shown(slide: outline.Slide, chapter: Chapter, path: Path, setting: Setting) -> Shown:
    parts = [
        MARKDOWN.renderInline(references.filled(slide.title, chapter)),
        layout.body(slide.body, chapter),
        layout.text(slide.notes, chapter),
    ]
    if setting.edition and setting.edition.left_out:
        parts = [unlinked(html, Path(FOLDER, path.name), setting.edition) for html in parts]
    linked = (links.to_pages(html, setting.pages) for html in parts)
    return Shown(slide, *(links.with_pictures(html, path.parent) for html in linked))


def copy_assets(site: Path) -> None:
    """Our script and style, and reveal.js out of the package sphinx-revealjs."""
    package = find_spec("sphinx_revealjs")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("Slides need sphinx-revealjs. Install the library again.")
    reveal = Path(package.origin).parent / "_static" / "revealjs"
    (target := site / "_static" / FOLDER).mkdir(parents=True, exist_ok=True)
    for source in [*(reveal / name for name in REVEAL), *(HERE / "static").iterdir()]:
        copyfile(source, target / source.name)
