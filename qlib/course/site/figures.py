"""Show a stored figure at the size that it declares, so that a page stays light.

A notebook keeps twice those pixels, for the slides.
"""

import json
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from qlib.course.notebooks import stored_figure, with_palette
from qlib.course.site.memory import remembered

PNG = "image/png"


def _reduce_figures(app: Sphinx, docname: str, source: list[str]) -> None:
    if Path(app.env.doc2path(docname)).suffix != ".ipynb" or PNG not in source[0]:
        return
    notebook = json.loads(source[0])
    outputs = [
        output
        for cell in notebook["cells"]
        for output in cell.get("outputs", [])
        if PNG in output.get("data", {}) and "width" in output.get("metadata", {}).get(PNG, {})
    ]
    halves = remembered(app, f"figures of {docname}", outputs, lambda: list(map(_halved, outputs)))
    for output, half in zip(outputs, halves, strict=True):
        if half:
            output["data"][PNG] = half
            del output["metadata"][PNG]
    source[0] = json.dumps(notebook)


def _halved(output: dict[str, Any]) -> str | None:
    """None unless the figure is as `qlib refresh` stores it."""
    figure = stored_figure(output["data"][PNG])
    is_doubled = figure.mode == "P" and figure.width // 2 == output["metadata"][PNG]["width"]
    return with_palette(figure.convert("RGB").reduce(2)) if is_doubled else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", _reduce_figures)
