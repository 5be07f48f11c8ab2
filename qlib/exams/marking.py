"""Mark one typed answer. Nothing that a student wrote is ever run."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from qlib.exams.answers import default_tolerance, within
from qlib.exams.records import Box
from qlib.tables.numbers import readings

BLANKS = {"", "-", "--", "–", "—", "?", "…", "...", "na", "n/a", "none", "null", "nan"}
# "c = 10", "≈ 1.2", "about 80%", and the apostrophe with which a spreadsheet marks text.
LEAD_IN = re.compile(r"^(?:(?:[^\W\d]\w*)?\s*[=≈]|~|'|(?:about|approx\.?)\s)\s*", re.IGNORECASE)
# "b", "(B)", "b)", "[B]", "B.", and any of them in quotes.
LETTER = re.compile(r"""[\s'"‘“«(\[]*([A-Z])[\s'"’”»)\].]*""")

Outcome = Literal["right", "wrong", "blank", "unread"]


class Mark(NamedTuple):
    outcome: Outcome
    points: float = 0
    mistake: str | None = None


def is_blank(text: str) -> bool:
    return text.casefold() in BLANKS


def typed_values(text: str) -> list[float]:
    """Each number that the text can mean.

    >>> typed_values("1,25"), typed_values("c = 5/4"), typed_values("4,090"), typed_values("2 or 3")
    ([1.25], [1.25], [4.09, 4090.0], [])
    """
    top, slash, bottom = LEAD_IN.sub("", text).partition("/")
    values = readings(top)
    if slash:
        divisors = readings(bottom)
        values = {mark: values[mark] / divisors[mark] for mark in values if divisors.get(mark)}
    return sorted(set(filter(math.isfinite, values.values())))


def typed_letter(text: str) -> str | None:
    """The one letter that the text is.

    >>> typed_letter("(b)"), typed_letter("C."), typed_letter("A or B"), typed_letter("AB")
    ('B', 'C', None, None)
    """
    match = LETTER.fullmatch(unicodedata.normalize("NFKC", text).upper())
    return match[1] if match else None


def candidates(box: Box) -> Iterator[tuple[float, float, str | None]]:
    """Each value that is recognised, with its tolerance and its mistake; the right ones first."""
    for mistake, value in [(None, float(box.answer)), *box.mistakes.items()]:
        tolerance = box.tolerance
        if mistake is not None:  # A sum is rounded more coarsely than the mean that it stands for.
            tolerance = max(tolerance, default_tolerance(value))
        yield value, tolerance, mistake
        # A share may be given in percent with no sign, unless that could be a share itself.
        if box.share and 100 * (value - tolerance) > 1:
            yield 100 * value, 100 * tolerance, mistake


def mark(text: str, box: Box) -> Mark:
    """The two readings of "4,090" are a thousandfold apart, so the student gets the better one."""
    if is_blank(text):
        return Mark("blank")
    if box.options:
        return _mark_choice(text, box)
    values = typed_values(text)
    if not values:
        return Mark("unread")
    for value, tolerance, mistake in candidates(box):
        if any(within(given, value, tolerance) for given in values):
            return Mark("right", box.points) if mistake is None else Mark("wrong", 0, mistake)
    return Mark("wrong")


def _mark_choice(text: str, box: Box) -> Mark:
    """A letter that no option has is a slip of the typist's, more likely than an answer."""
    chosen = {option.letter: option for option in box.options}.get(typed_letter(text) or "")
    if chosen is None:
        return Mark("unread")
    return Mark("right", box.points) if chosen.mistake is None else Mark("wrong", 0, chosen.mistake)


def meaning(text: str) -> list[float] | str:
    """What two spellings of one answer share."""
    return typed_values(text) or typed_letter(text) or text.strip()
