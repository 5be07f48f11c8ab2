"""Fit a chapter's explorer to a wide screen, with type that the back row can read."""

import copy

from qlib.explorers.sphinx_extension import as_html
from qlib.explorers.vega import Spec

# An explorer is drawn at about this size, and then enlarged with its type to fill the slide.
WIDTH, HEIGHT, AXIS, TYPE = 800, 230, 72, 17
ENLARGED = 2.1


def explorer(spec: Spec) -> str:
    """The panels stand side by side, where a page has them one above another."""
    spec = copy.deepcopy(spec)
    panels = spec["marks"]
    spec["layout"] |= {"columns": len(panels), "align": "all", "padding": 12}
    spec["config"]["axis"] |= {"labelFontSize": TYPE, "titleFontSize": TYPE, "labelSeparation": 6}
    spec["config"]["legend"] |= {"labelFontSize": TYPE, "rowPadding": 0}
    width = WIDTH // len(panels) - AXIS
    fixed = {"name": "plotWidth", "value": width}
    spec["signals"] = [fixed if old["name"] == fixed["name"] else old for old in spec["signals"]]
    # Vega's strokes, which include the dots, do not grow with the drawing.
    (styles,) = (signal["value"] for signal in spec["signals"] if signal["name"] == "styles")
    for style in styles:
        style["width"] *= ENLARGED
    for panel in panels:
        _fit_panel(panel, width)
    return as_html(spec)


def _fit_panel(panel: Spec, width: int) -> None:
    dash = f"datum.style.dashed ? [{5 * ENLARGED}, {7 * ENLARGED}] : null"
    panel["marks"][0]["encode"]["update"]["strokeDash"] = {"signal": dash}
    panel["encode"]["update"]["height"] = {"value": HEIGHT}
    for signal in panel["signals"]:
        if signal["name"] == "height":
            signal["value"] = HEIGHT
    (labels,) = (scale["domain"] for scale in panel["scales"] if scale["name"] == "color")
    for legend in panel["legends"]:
        legend["columns"] = _columns(labels, width)


def _columns(labels: list[str], width: int) -> int:
    """As many of a legend's columns as fit above the panel, since each row takes its height."""
    entries = [0.45 * TYPE * len(label) + 30 for label in labels]
    counts = range(1, len(entries) + 1)
    fitting = (n for n in counts if sum(max(entries[i::n]) for i in range(n)) <= width + 10)
    return max(fitting, default=1)
