"""Write the deck of each published chapter into the site, and link to it from the chapter."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

from qlib.course.book import NOTE
from qlib.course.folder import files
from qlib.course.selection import chapter_of
from qlib.course.site.memory import file_digest, remembered
from qlib.course.site.release import RELEASE, cells_of, notebooks_in
from qlib.course.slides import FOLDER, deck
from qlib.course.slides.chapter import Chapter


def _keep_out_of_the_book(app: Sphinx, config: Config) -> None:
    config.exclude_patterns = [*config.exclude_patterns, f"{FOLDER}/*.md"]


def _list_decks(app: Sphinx, config: Config) -> None:
    """As a setting, the list makes the next build start afresh when a deck comes or goes."""
    chapters = notebooks_in("chapters", config.published_pages)
    config.decks = [c.stem for c in chapters if Path(app.srcdir, FOLDER, f"{c.stem}.md").is_file()]


def _link(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    name = page.removeprefix("chapters/")
    if name != page and name in app.config.decks and "header_buttons" in context:
        button = {"type": "link", "url": context["pathto"](f"{FOLDER}/{name}"), "label": "slides"}
        button |= {"icon": "fas fa-chalkboard", "tooltip": "This chapter's lecture slides"}
        context["header_buttons"].append(button | {"text": "\u00a0Slides"})


def _settle_links(app: Sphinx, doctree: nodes.document) -> None:
    """A page's link to a deck's Markdown leads to the deck."""
    decks = {f"{FOLDER}/{name}" for name in app.config.decks}
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link["reftype"] == "myst" and link["reftarget"] in decks:
            address = app.builder.get_relative_uri(app.env.docname, link["reftarget"])
            anchor = f"#{link['reftargetid']}" if link.get("reftargetid") else ""
            link.replace_self(nodes.reference("", "", *link.children, refuri=address + anchor))


def _setting(app: Sphinx, docname: str) -> deck.Setting:
    return deck.Setting(
        course=app.config.html_title,
        number=str(chapter_of(Path(f"{docname}.ipynb")) or ""),
        title=app.env.titles[docname].astext(),
        pages=sorted(app.env.found_docs),
        mathjax=app.config.mathjax3_config,
        language=app.config.language,
        edition=app.config.edition,
    )


def _page(app: Sphinx, name: str, pictures: object) -> tuple[str, list[str]]:
    """The deck and its messages, from the last build's work if nothing that it shows changed."""
    source, docname = Path(app.srcdir, FOLDER, f"{name}.md"), f"chapters/{name}"
    notebook, setting = Path(app.env.doc2path(docname)), _setting(app, docname)
    inputs = [file_digest(source), file_digest(notebook), setting, pictures]
    return remembered(
        app,
        f"{FOLDER}/{name}",
        inputs,
        lambda: deck.page(source, Chapter(cells_of(notebook)), setting),
    )


def _write(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.name != "html":
        return
    course, site = Path(app.srcdir), Path(app.outdir)
    for path in sorted(course.glob(f"{FOLDER}/[0-9]*.md")):
        if not (course / "chapters" / f"{path.stem}.ipynb").exists():
            print(f"\n{NOTE}{FOLDER}/{path.name} is left out: no chapter has the same name.")
    if not app.config.decks:
        return
    deck.copy_assets(site)
    (site / FOLDER).mkdir(exist_ok=True)
    others = (path for path in files(course, [FOLDER]) if path.suffix != ".md")
    pictures = [(path, file_digest(course / path)) for path in others]
    for name in app.config.decks:
        html, messages = _page(app, name, pictures)
        (site / FOLDER / f"{name}.html").write_bytes(html.encode())
        for message in messages:
            print(f"\n{NOTE}{message}")


def setup(app: Sphinx) -> None:
    app.add_config_value("decks", [], "")
    app.connect("config-inited", _keep_out_of_the_book)
    app.connect("config-inited", _list_decks, priority=RELEASE + 1)
    app.connect("doctree-read", _settle_links)
    app.connect("html-page-context", _link, priority=790)
    app.connect("build-finished", _write)
