"""Fit a chapter's figures and explorers to a wide screen."""

import base64
import copy
import io
import re
from html import escape

from PIL import Image

from qlib.course.slides import SlideError
from qlib.explorers.sphinx_extension import as_html
from qlib.explorers.vega import Spec

# An explorer is drawn at about this size, and then enlarged with its type to fill the slide.
WIDTH, HEIGHT, AXIS = 780, 225, 70
ENLARGED = 2.25


def figure(png: str, alt: str, part: str) -> str:
    if part:
        half = _half(Image.open(io.BytesIO(base64.b64decode(png))), part)
        half.save(file := io.BytesIO(), "PNG")
        png = base64.b64encode(file.getvalue()).decode()
    source = f"data:image/png;base64,{escape(''.join(png.split()))}"
    return f'<figure><img src="{source}" alt="{escape(alt)}"></figure>'


def _half(image: Image.Image, part: str) -> Image.Image:
    """Cut a tall figure between its panels: at the wide blank strip nearest to its middle."""
    if part not in ("top", "bottom"):
        raise SlideError("part must be top or bottom")
    width, height = image.size
    grey = image.convert("RGBA").convert("L").tobytes()
    rows = (grey[y * width : (y + 1) * width] for y in range(height))
    blank = bytes(max(row) - min(row) < 16 for row in rows)
    gaps = list(re.compile(b"\x01+").finditer(blank, height // 4, height * 3 // 4))
    if not gaps:
        raise SlideError("the figure has no gap between an upper and a lower panel")
    widest = max(len(gap[0]) for gap in gaps)
    middles = (sum(gap.span()) // 2 for gap in gaps if len(gap[0]) >= 0.75 * widest)
    cut = min(middles, key=lambda y: abs(y - height / 2))
    return image.crop((0, 0, width, cut) if part == "top" else (0, cut, width, height))


def explorer(spec: Spec) -> str:
    """The panels stand side by side, where a page has them one above another."""
    spec = copy.deepcopy(spec)
    panels = spec["marks"]
    spec["layout"] |= {"columns": len(panels), "align": "all", "padding": 16}
    width = {"name": "plotWidth", "value": WIDTH // len(panels) - AXIS}
    spec["signals"] = [width if old["name"] == width["name"] else old for old in spec["signals"]]
    # Vega's strokes, which include the dots, do not grow with the drawing.
    (styles,) = (signal["value"] for signal in spec["signals"] if signal["name"] == "styles")
    for style in styles:
        style["width"] *= ENLARGED
    for panel in panels:
        dash = f"datum.style.dashed ? [{5 * ENLARGED}, {7 * ENLARGED}] : null"
        panel["marks"][0]["encode"]["update"]["strokeDash"] = {"signal": dash}
        panel["encode"]["update"]["height"] = {"value": HEIGHT}
        for signal in panel["signals"]:
            if signal["name"] == "height":
                signal["value"] = HEIGHT
    return as_html(spec)
