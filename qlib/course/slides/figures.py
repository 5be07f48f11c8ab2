"""Show a chapter's figure, or cut one of its panels out."""

import base64
import io
import re
from html import escape

import numpy as np
from PIL import Image

from qlib.course.slides import SlideError

PARTS = ("top", "bottom", "left", "right")


def figure(png: str, alt: str, part: str, axis: str) -> str:
    if axis and (axis, part) != ("shared", "top"):
        raise SlideError('axis must be shared, and goes with "part: top"')
    if part:
        image = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGBA")
        pixels = np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))
        Image.fromarray(_part(pixels[..., :3], part, bool(axis))).save(file := io.BytesIO(), "PNG")
        png = base64.b64encode(file.getvalue()).decode()
    source = f"data:image/png;base64,{escape(''.join(png.split()))}"
    return f'<figure><img src="{source}" alt="{escape(alt)}"></figure>'


def _part(pixels: np.ndarray, part: str, shares_axis: bool) -> np.ndarray:
    if part not in PARTS:
        raise SlideError(f"part must be one of {', '.join(PARTS)}")
    if part in ("left", "right"):
        turned = pixels.swapaxes(0, 1)
        return np.split(turned, [_after_a_panel(turned)])[part == "right"].swapaxes(0, 1)
    top, bottom = np.split(pixels, [_widest_gap(pixels)])
    if shares_axis:
        return np.concatenate([top, _below_the_axis(bottom)])
    return top if part == "top" else bottom


def _is_blank(pixels: np.ndarray) -> np.ndarray:
    """For each row, whether it has one colour."""
    return np.ptp(pixels, axis=1).max(axis=1) < 16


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


def _below_the_axis(pixels: np.ndarray) -> np.ndarray:
    """The labels and any legend: all from the first blank row under the lowest long line."""
    lines = np.flatnonzero((pixels.max(axis=2) < 160).mean(axis=1) > 0.6)
    if not lines.size:
        raise SlideError("the figure's lower panel has no axis")
    under = pixels[lines[-1] + 1 :]
    return under[np.argmax(_is_blank(under)) :] if len(under) else under
