"""The Sphinx extension that makes the book a course site. `_config.yml` loads it."""

from typing import Any

from sphinx.application import Sphinx

PARTS = ["release", "draft", "edition", "numbering", "memory", "incremental", "api", "links"]
PARTS += ["exercise_links", "gather", "search", "launch", "download", "theme", "embedded_explorers"]
PARTS += ["figures"]


def heading_anchor(title: str) -> str:
    """Name a heading as JupyterLab does, so that one link works there and on the site."""
    return title.strip().replace(" ", "-")


def setup(app: Sphinx) -> dict[str, Any]:
    for part in PARTS:
        app.setup_extension(f"{__name__}.{part}")
    app.setup_extension("qlib.course.runner.extension")
    app.setup_extension("qlib.course.pdf.sphinx_extension")
    app.setup_extension("qlib.course.slides.sphinx_extension")
    return {"parallel_read_safe": True}
