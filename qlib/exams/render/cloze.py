"""The answers that Moodle knows for a box, and how a blank of a cloze question spells them.

The syntax follows question/type/multianswer/questiontype.php in Moodle.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from html import escape
from typing import NamedTuple

from qlib.exams.marking import candidates
from qlib.exams.records import Box
from qlib.exams.writing import show


class Alternative(NamedTuple):
    """An option's HTML, or a number and its absolute tolerance, which always have points."""

    percent: int
    value: str
    tolerance: str | None
    feedback: str


def alternatives(box: Box, html: Mapping[str, str]) -> list[Alternative]:
    """Of numbers, Moodle takes the first that fits. `html` has each text of the box."""

    def judged(value: str, tolerance: str | None, mistake: str | None) -> Alternative:
        if mistake is None:
            return Alternative(100, value, tolerance, "")
        return Alternative(0, value, tolerance, inline(html[mistake]))

    if box.options:
        return [judged(inline(html[text]), None, mistake) for _, text, mistake in box.options]
    return [judged(show(value), show(within), why) for value, within, why in candidates(box)]


def blank(box: Box, weight: int, html: Mapping[str, str]) -> str:
    """A choice is a column of buttons, since a drop-down list cannot show maths."""
    spelled = [
        f"%{percent}%"
        + (_in_blank(value) if tolerance is None else f"{value}:{tolerance}")
        + (f"#{_in_blank(feedback)}" if feedback else "")
        for percent, value, tolerance, feedback in alternatives(box, html)
    ]
    return f"{{{weight}:{'MULTICHOICE_V' if box.options else 'NUMERICAL'}:{'~'.join(spelled)}}}"


def whole_weights(points: list[float]) -> list[int]:
    """Whole numbers in the proportion of `points`, and the points themselves if they are whole.

    >>> whole_weights([2, 4]), whole_weights([0.5, 1.25]), whole_weights([10 / 3, 20 / 3])
    ([2, 4], [2, 5], [10, 20])
    """
    exact = [Fraction(value).limit_denominator(10_000) for value in points]
    scale = math.lcm(*(value.denominator for value in exact))
    return [max(1, int(value * scale)) for value in exact]


def inline(html: str) -> str:
    return html.removeprefix("<p>").removesuffix("</p>")


def _in_blank(html: str) -> str:
    """Moodle decodes entities once, then \\} and \\#; ~ and a last backslash have no escape."""
    text = escape(html, quote=False).replace("}", r"\}").replace("#", r"\#").replace("~", "&#126;")
    return f"{text} " if text.endswith("\\") else text
