"""A question's figures. Nothing is painted, and matplotlib is not loaded, until one is shown."""

from collections.abc import Callable
from contextlib import nullcontext
from copy import copy
from html import escape
from typing import TYPE_CHECKING, Any

from qlib.exams.images import Image, painted
from qlib.exams.language import localise
from qlib.exams.pictures import SUFFIXES, fitted
from qlib.exams.writing import one_line

if TYPE_CHECKING:
    from qlib.exams.source import Source

# In inches: what fits on a page beside a part's letter.
WIDEST, TALLEST = 6.5, 8
SCREEN_PIXELS_PER_INCH = 110


class Figure:
    """A figure that a question paints, in the exams' black-and-white style.

    Parameters
    ----------
    draw : function of a Matplotlib figure
        It uses no randomness, and no pyplot. Colours become greys.
    alt : str
        Plain text for a student who cannot see the figure. It must not give the answer away.
    size : (float, float)
        The width and the height in inches, at most 6.5 and 8.

    Examples
    --------
    >>> from qlib.exams import Figure
    >>> line = Figure(lambda fig: fig.subplots().plot([1, 3, 2]), "A line through three points.")
    >>> line.image().mime
    'image/png'
    """

    def __init__(
        self, draw: Callable[[Any], object], alt: str, *, size: tuple[float, float] = (4.5, 2.8)
    ) -> None:
        if not (0.5 <= size[0] <= WIDEST and 0.5 <= size[1] <= TALLEST):
            raise ValueError(f"A figure's size is in inches, from 0.5 to ({WIDEST}, {TALLEST}).")
        self.draw, self.alt, self.size = draw, one_line(alt), size
        if not self.alt:
            raise ValueError("A figure needs a description, for a student who cannot see it.")
        self.source: Source | None = None
        self._image: Image | None = None

    @staticmethod
    def from_file(file: str, alt: str, *, width: float = 4.5) -> "Figure":
        """A PNG, JPEG or SVG file of your own, which is stored with the exam.

        Parameters
        ----------
        file : str
            Its path from the question's folder, written out in full in the question's code.
        alt : str
        width : float
            In inches. A tall picture is made narrower, to fit the page.

        Examples
        --------
        >>> from qlib.exams import Figure
        >>> Figure.from_file("pictures/rents.png", "Rent against area.", width=3).alt
        'Rent against area.'
        """
        return _Picture(file, alt, width)

    def image(self) -> Image:
        """What every format shows."""
        self._image = self._image or self._make()
        return self._image

    def localised(self) -> "Figure":
        """A copy whose description has the current language's decimal mark."""
        figure = copy(self)
        figure.alt = localise(self.alt)
        return figure

    def html(self, address: str) -> str:
        """The element that shows the image at that address, at its size on paper."""
        width = round(SCREEN_PIXELS_PER_INCH * self.image().width)
        return f'<img src="{escape(address)}" alt="{escape(self.alt)}" width="{width}">'

    def _make(self) -> Image:
        with self.source.blamed() if self.source else nullcontext():
            return painted(self.draw, self.size)


class _Picture(Figure):
    def __init__(self, file: str, alt: str, width: float) -> None:
        super().__init__(lambda _: None, alt, size=(width, TALLEST))
        if not file.lower().endswith(SUFFIXES):
            raise ValueError(f"The name of the picture {file} must end in {', '.join(SUFFIXES)}.")
        self.file = file

    def _make(self) -> Image:
        if self.source is None:
            raise ValueError(f"The picture {self.file} belongs to no question.")
        if picture := self.source.pictures.get(self.file):
            return fitted(picture, self.size)
        path = self.source.script.path.parent / self.file
        if path.is_file():
            raise ValueError(
                f'The question {self.source.name} must have "{self.file}" as one piece of text in '
                f"its code, so that the picture is stored with the exam."
            )
        raise ValueError(f"The question {self.source.name} shows {path}, which is missing.")
