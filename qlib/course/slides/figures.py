"""Show a chapter's figure, or cut one of its panels out."""

import base64
import io
import re
from html import escape

import numpy as np
from PIL import Image

from qlib.course.notebooks import stored_figure
from qlib.course.slides import SlideError

PARTS = ("top", "bottom", "left", "right")


def figure(png: str, alt: str, part: str, axis: str) -> str:
    if axis and (axis, part) != ("shared", "top"):
        raise SlideError('axis must be shared, and goes with "part: top"')
    if part:
        png = _cut(stored_figure(png), part, bool(axis))
    source = f"data:image/png;base64,{escape(''.join(png.split()))}"
    return f'<figure><img src="{source}" alt="{escape(alt)}"></figure>'


def _cut(image: Image.Image, part: str, shares_axis: bool) -> str:
    """The panel is found in greys, and keeps the figure's palette."""
    if part not in PARTS:
        raise SlideError(f"part must be one of {', '.join(PARTS)}")
    if image.mode != "P" or "transparency" in image.info:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    greys, pixels = np.asarray(image.convert("L")), np.asarray(image)
    if part in ("left", "right"):
        kept = np.split(pixels, [_after_a_panel(greys.T)], axis=1)[part == "right"]
    else:
        gap = _widest_gap(greys)
        kept = np.split(pixels, [gap])[part == "bottom"]
        if shares_axis:
            kept = np.concatenate([kept, pixels[gap + _below_the_axis(greys[gap:]) :]])
    panel = Image.fromarray(kept)
    if palette := image.getpalette():
        panel.putpalette(palette)
    panel.save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _is_blank(pixels: np.ndarray) -> np.ndarray:
    """For each row, whether it has one colour."""
    return np.ptp(pixels, axis=1) < 16


def _widest_gap(pixels: np.ndarray) -> int:
    """The row between two panels: in the wide blank strip nearest to the middle."""
    height = len(pixels)
    blank = re.compile(b"\x01+")
    gaps = list(blank.finditer(_is_blank(pixels).tobytes(), height // 4, height * 3 // 4))
    if not gaps:
        raise SlideError("the figure has no gap between an upper and a lower panel")
    widest = max(len(gap[0]) for gap in gaps)
    middles = (sum(gap.span()) // 2 for gap in gaps if len(gap[0]) >= 0.75 * widest)
    return min(middles, key=lambda y: abs(y - height / 2))


def _after_a_panel(columns: np.ndarray) -> int:
    """The end of a panel that is nearest to the middle. The next one keeps its axis's labels."""
    width = len(columns)
    inked = re.finditer(b"\x00+", _is_blank(columns).tobytes())
    ends = [panel.end() for panel in inked if len(panel[0]) > width / 10][:-1]
    if not ends:
        raise SlideError("the figure has no gap between a left and a right panel")
    return min(ends, key=lambda x: abs(x - width / 2))


def _below_the_axis(pixels: np.ndarray) -> int:
    """Where the labels and any legend begin: the first blank row under the lowest long line."""
    lines = np.flatnonzero((pixels < 160).mean(axis=1) > 0.6)
    if not lines.size:
        raise SlideError("the figure's lower panel has no axis")
    under = pixels[lines[-1] + 1 :]
    return int(lines[-1] + 1 + (np.argmax(_is_blank(under)) if len(under) else 0))
