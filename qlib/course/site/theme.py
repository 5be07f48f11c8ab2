"""Fit the stock theme to this site: less to load, JupyterLab's maths, phones and paper.

The look belongs to the course, and is in its `_static/course.css`.
"""

import json
import re
from pathlib import Path
from typing import Any

from docutils import nodes
from markupsafe import escape
from sphinx.application import Sphinx
from sphinx.config import Config

STATIC = Path(__file__).with_name("static")
QUESTION = "quick-question"


def _drop_unused(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """Jupyter Book always loads Thebe's set-up, twice, which is an error in the console.

    It also loads sphinx-design, which only a page with its cards or tabs needs.
    """
    unused = "thebe" if "sd-" in context.get("body", "") else "thebe|sphinx-design|design-tabs"
    for kind in ("script_files", "css_files"):
        context[kind] = [
            asset
            for asset in context.get(kind, [])
            if not re.search(unused, f"{asset.filename} {asset.attributes.get('body')}".lower())
        ]


def _escape_titles(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """The theme writes these into the page as HTML. Jinja will not escape them a second time."""
    for name in ("docstitle", "pagetitle", "root_title", "author"):
        if context.get(name):
            context[name] = escape(context[name])


def _drop_icon_script(app: Sphinx, error: Exception | None) -> None:
    """The theme draws its icons with a 1.5 MB script, though its font holds the same icons."""
    script = Path(app.outdir, "_static", "scripts", "fontawesome.js")
    if script.exists():
        script.write_text("/* The icons come from the theme's font. */\n", encoding="utf-8")


def _configure(app: Sphinx, config: Config) -> None:
    config.templates_path = [*config.templates_path, str(Path(__file__).with_name("templates"))]
    # MathJax's full bundle adds 0.4 MB for a menu and speech rules; screen readers get MathML.
    config.mathjax_path = "mathjax/startup.js"
    parts = ["input/tex", "output/chtml", "a11y/assistive-mml"]
    # Matching the text's height would make a formula's size depend on when the fonts arrive.
    ours = {"loader": {"load": parts}, "chtml": {"matchFontHeight": False}}
    config.mathjax3_config = ours | (config.mathjax3_config or {})
    config.html_static_path = [*config.html_static_path, str(STATIC)]


def _box_quick_questions(app: Sphinx, docname: str, source: list[str]) -> None:
    """A Markdown cell's tags do not reach the page by themselves, as those of a code cell do."""
    if QUESTION not in source[0] or Path(app.env.doc2path(docname)).suffix != ".ipynb":
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and QUESTION in cell["metadata"].get("tags", []):
            cell["source"] = f'<div class="{QUESTION}">\n\n{"".join(cell["source"])}\n\n</div>'
    source[0] = json.dumps(notebook)


def _keep_maths_as_written(app: Sphinx, doctree: nodes.document) -> None:
    """Sphinx wraps maths of several lines in a `split`, where an equation's \\tag is an error."""
    for block in doctree.findall(nodes.math_block):
        if not block.get("nowrap"):
            block["nowrap"] = True
            block[:] = [nodes.Text(rf"\[{block.astext()}\]")]


def setup(app: Sphinx) -> None:
    app.connect("config-inited", _configure)
    app.add_css_file("reading.css", priority=700)
    # After the course's own style sheet, whose priority is 800.
    app.add_css_file("print.css", priority=900, media="print")
    # In this order: open the answers for printing, fit their formulas, and see what overflows.
    for script in ["print.js", "fit.js", "reading.js"]:
        app.add_js_file(script, priority=700)
    app.connect("source-read", _box_quick_questions)
    app.connect("doctree-read", _keep_maths_as_written)
    app.connect("html-page-context", _drop_unused, priority=900)
    app.connect("html-page-context", _escape_titles, priority=900)
    app.connect("build-finished", _drop_icon_script)
