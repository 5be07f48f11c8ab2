"""Show a stored figure at the size that it declares, so that a page stays light.

A notebook keeps twice those pixels, for the slides.
"""

import json
from pathlib import Path

from sphinx.application import Sphinx

from qlib.course.notebooks import stored_figure, with_palette

PNG = "image/png"


def _reduce_figures(app: Sphinx, docname: str, source: list[str]) -> None:
    if Path(app.env.doc2path(docname)).suffix != ".ipynb" or PNG not in source[0]:
        return
    notebook = json.loads(source[0])
    for output in (output for cell in notebook["cells"] for output in cell.get("outputs", [])):
        width = output.get("metadata", {}).get(PNG, {}).get("width")
        if width and PNG in output["data"]:
            figure = stored_figure(output["data"][PNG])
            if figure.mode == "P" and figure.width // 2 == width:  # As `qlib refresh` stores it.
                output["data"][PNG] = with_palette(figure.convert("RGB").reduce(2))
                del output["metadata"][PNG]
    source[0] = json.dumps(notebook)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _reduce_figures)
