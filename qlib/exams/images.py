"""Figures and pictures as pixels. Every format shows the same image, which has no metadata."""

import base64
import io
from collections.abc import Callable
from typing import Any, NamedTuple

from qlib.exams.language import decimal_mark, localise

DOTS_PER_INCH = 200
GREYS = ["0", "0.45", "0.2", "0.6"]
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "font.size": 9,
    "grid.color": "0.85",
    "image.cmap": "Greys",
    "legend.edgecolor": "0.85",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
}


class Image(NamedTuple):
    """A PNG or JPEG file, and its width on paper in inches."""

    content: bytes
    mime: str
    pixels: tuple[int, int]
    width: float

    @property
    def suffix(self) -> str:
        return self.mime.removeprefix("image/")

    @property
    def base64(self) -> str:
        return base64.b64encode(self.content).decode()

    @property
    def uri(self) -> str:
        return f"data:{self.mime};base64,{self.base64}"


def painted(draw: Callable[[Any], object], size: tuple[float, float]) -> Image:
    """The style starts from matplotlib's defaults, so a user's settings change no byte."""
    import matplotlib.style
    import PIL.Image
    from cycler import cycler
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    lines = cycler(color=GREYS, linestyle=["-", "--", ":", "-."])
    with matplotlib.style.context(["default", STYLE | {"axes.prop_cycle": lines}]):
        figure = Figure(size, DOTS_PER_INCH, layout="constrained")
        canvas: Any = FigureCanvasAgg(figure)
        draw(figure)
        if not figure.axes:
            raise ValueError("The figure is empty. Paint on the one that draw is given.")
        if decimal_mark() != ".":
            _localise(figure)
        canvas.draw()
    pixels = PIL.Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    return encoded(pixels.convert("L"), "png", size[0])


def _localise(figure: Any) -> None:
    """Ticks get their labels only as they are drawn, so their formatters are wrapped."""
    from matplotlib.axis import Axis
    from matplotlib.text import Text

    def localised(format_ticks: Callable[[Any], list[str]]) -> Callable[[Any], list[str]]:
        return lambda values: [localise(str(label)) for label in format_ticks(values)]

    for text in figure.findobj(Text):
        text.set_text(localise(text.get_text()))
    for axis in figure.findobj(Axis):
        for formatter in (axis.get_major_formatter(), axis.get_minor_formatter()):
            formatter.format_ticks = localised(formatter.format_ticks)


def encoded(pixels: Any, kind: str, width: float) -> Image:
    """The resolution is recorded, since Word takes the size from it."""
    file = io.BytesIO()
    pixels.save(file, kind, dpi=(pixels.width / width,) * 2, quality=88)
    return Image(file.getvalue(), f"image/{kind}", pixels.size, width)
