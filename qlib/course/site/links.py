"""Make the pictures and links that work in JupyterLab work on the site, whatever their names."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

from qlib.course import notebooks
from qlib.course.site.release import is_private


def _embed_pasted(app: Sphinx, docname: str, source: list[str]) -> None:
    if "attachment:" not in source[0] or Path(app.env.doc2path(docname)).suffix != ".ipynb":
        return
    notebook = nbformat.reads(source[0], as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = notebooks.markdown(cell)
    source[0] = nbformat.writes(notebook)


def _collect_html_images(app: Sphinx, config: Config) -> None:
    config.myst_enable_extensions = {*config.myst_enable_extensions, "html_image"}


def _decode_picture_names(app: Sphinx, doctree: nodes.document) -> None:
    """Sphinx would look for a file called my%20plot.png."""
    for image in doctree.findall(nodes.image):
        if not urlsplit(image["uri"]).scheme:
            image["uri"] = unquote(image["uri"])


def _settle_page_links(app: Sphinx, doctree: nodes.document) -> None:
    """Leave a link to a withheld or left-out page as plain text, and decode the other names."""
    for link in list(doctree.findall(addnodes.pending_xref)):
        if link["reftype"] != "myst":
            continue
        if link["refdomain"] is None:  # MyST found no such file.
            name, _, anchor = link["reftarget"].partition("#")
            if not (page := app.env.path2doc(app.env.relfn2path(unquote(name))[0])):
                continue
            link.attributes.update(refdomain="doc", reftarget=page, reftargetid=anchor or None)
        target = Path(link["reftarget"])
        if is_private(target, app.config.released_solutions) or app.config.edition.lacks(target):
            link.replace_self(link.children)


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _collect_html_images)
    app.connect("source-read", _embed_pasted)
    app.connect("doctree-read", _decode_picture_names, priority=400)  # Before they are collected.
    app.connect("doctree-read", _settle_page_links)
