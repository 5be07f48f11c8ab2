"""Turn points into a grade: on a range such as 100, on 30 with lode, or in named bands."""

import math
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from qlib.exams.marks.work import Stored
from qlib.exams.writing import show
from qlib.tables.numbers import readings

LODE = "30L"
LODE_PASS_MARK = 18
# Each band's lowest percentage.
NAMED_BANDS = {
    "letters": "A=90 B=80 C=70 D=60 F=0",
    "polish": "5=90 4.5=80 4=70 3.5=60 3=50 2=0",
}
BAND = re.compile(r"(?P<name>[^=]*[^=\s])\s*=\s*(?P<floor>\d+(?:\.\d+)?)%?(?:[;,\s]+|$)")
ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "nearest": lambda steps: math.floor(steps + Fraction(1, 2)),
    "up": math.ceil,
    "down": math.floor,
}
CENT = Fraction(1, 100)

Positive = Annotated[float, Field(gt=0, le=100_000)]


class Scale(Stored):
    """The user's choice. Each field is the option of that name, and None is its default."""

    name: str
    rounding: Literal["nearest", "up", "down"] | None = None
    step: Annotated[float, Field(ge=0.01, le=100_000)] | None = None
    pass_mark: str | None = None
    full_marks: Positive | None = None
    lode: Positive | None = None
    lode_as: Annotated[float, Field(ge=30, le=100)] | None = None


class Grade(NamedTuple):
    """`number` is what a numeric gradebook gets. `passed` is None if there is no pass mark."""

    label: str
    number: float
    passed: bool | None


def exact(value: float) -> Fraction:
    """Without the noise of floating point, so that 17.499999999999996 is 17.5."""
    return Fraction(f"{value:.9f}")


class Range:
    """Grades from 0 to a maximum, in proportion to the points."""

    def __init__(self, scale: Scale, out_of: float, maximum: float) -> None:
        self.has_lode = scale.name.upper() == LODE
        if not self.has_lode:
            _refuse(scale, "lode", "lode_as")
        self.maximum, self.full_marks = maximum, scale.full_marks or out_of
        self.rounding = scale.rounding or "nearest"
        self.step = exact(scale.step or (1 if self.has_lode else 0.01))
        if self.step % CENT or exact(maximum) % self.step:
            raise ValueError(f"--step must divide {show(maximum)}, and have at most two decimals.")
        self.pass_mark: float | None = LODE_PASS_MARK if self.has_lode else None
        if scale.pass_mark is not None:
            self.pass_mark = _number(scale.pass_mark)
            if self.pass_mark is None or not 0 <= self.pass_mark <= maximum:
                raise ValueError(f"--pass-mark must be a number from 0 to {show(maximum)}.")
        best = self._score(out_of)
        self.lode = best if scale.lode is None else exact(scale.lode)
        if self.has_lode and (self.lode > best or self._rounded(self.lode) < maximum):
            raise ValueError(
                f"--lode must be a score that rounds to 30, and at most {show(float(best))}, which "
                f"all the points give. For scores above 30, lower --full-marks."
            )
        self.lode_as = scale.lode_as or maximum

    def grade(self, points: float) -> Grade:
        score = self._score(points)
        if self.has_lode and score >= self.lode:
            return Grade(LODE, self.lode_as, True)
        value = self._rounded(score)
        passed = None if self.pass_mark is None else value >= exact(self.pass_mark)
        return Grade(show(float(value)), float(value), passed)

    def rules(self) -> Iterator[str]:
        yield f"{show(self.full_marks)} points give {show(self.maximum)}"
        way = (
            "to the nearest" if self.rounding == "nearest" else f"{self.rounding} to a multiple of"
        )
        yield f"rounded {way} {show(float(self.step))}"
        if self.pass_mark is not None:
            yield f"{show(self.pass_mark)} passes"
        if self.has_lode:
            yield f"lode from {show(float(self.lode))} before rounding"
            yield f"a gradebook gets {show(self.lode_as)} for it"

    def _score(self, points: float) -> Fraction:
        return exact(points / self.full_marks * self.maximum)

    def _rounded(self, score: Fraction) -> Fraction:
        steps = ROUNDINGS[self.rounding](score / self.step)
        return min(steps * self.step, exact(self.maximum))


class Bands:
    """Named grades, each from a percentage up. Nothing is rounded."""

    def __init__(self, scale: Scale, out_of: float) -> None:
        _refuse(scale, "rounding", "step", "lode", "lode_as")
        self.full_marks = scale.full_marks or out_of
        self.floors = _floors(NAMED_BANDS.get(scale.name.lower(), scale.name))
        labels = list(self.floors)
        values = [value for value in map(_number, labels) if value is not None]
        # Where the best grade is the lowest number, a gradebook would add the numbers up wrongly.
        is_numeric = len(values) == len(labels) and values == sorted(values, reverse=True)
        self.numbers = dict(zip(labels, values, strict=True)) if is_numeric else {}
        self.maximum = values[0] if is_numeric else 100
        self.pass_mark = scale.pass_mark or (
            labels[-2] if scale.name.lower() in NAMED_BANDS else None
        )
        if self.pass_mark is not None and self.pass_mark not in labels:
            raise ValueError(f"--pass-mark must be one of {', '.join(labels)}.")

    def grade(self, points: float) -> Grade:
        percent = min(exact(points / self.full_marks * 100), Fraction(100))
        label = next(label for label, floor in self.floors.items() if percent >= floor)
        passed = None if self.pass_mark is None else percent >= self.floors[self.pass_mark]
        # Rounded down, so that a gradebook with these bands shows the same letter.
        return Grade(label, self.numbers.get(label, float(percent // CENT * CENT)), passed)

    def rules(self) -> Iterator[str]:
        bands = ", ".join(f"{label} from {show(float(low))}%" for label, low in self.floors.items())
        yield f"{bands} of {show(self.full_marks)} points"
        if self.pass_mark is not None:
            yield f"{self.pass_mark} passes"
        if not self.numbers:
            yield "a gradebook gets the percentage"


Grader = Range | Bands


def grader(scale: Scale, out_of: float) -> Grader:
    """The scale, for a paper of `out_of` points."""
    if scale.full_marks and exact(scale.full_marks) > exact(out_of):
        raise ValueError(f"--full-marks cannot be above the paper's {show(out_of)} points.")
    if "=" in scale.name or scale.name.lower() in NAMED_BANDS:
        return Bands(scale, out_of)
    maximum = 30 if scale.name.upper() == LODE else _number(scale.name)
    if maximum is None or not 1 <= maximum <= 1000:
        raise ValueError(
            f"--scale is {scale.name!r}. Give {LODE}, a maximum from 1 to 1000, "
            f'{", ".join(NAMED_BANDS)}, bands such as "pass=60 fail=0", or none.'
        )
    return Range(scale, out_of, maximum)


def _number(text: str) -> float | None:
    values = set(readings(text).values())
    return values.pop() if len(values) == 1 else None


def _floors(bands: str) -> dict[str, Fraction]:
    """The best band first. A name may hold spaces.

    >>> {name: float(floor) for name, floor in _floors("no=0, very good=62.5%; 3,5=50").items()}
    {'very good': 62.5, '3,5': 50.0, 'no': 0.0}
    """
    if re.search(r"=\s*\d+,\d+%?(?:[;,\s]+[^=\s]|[;,\s]*$)", bands):
        raise ValueError("In --scale, write a percentage with a decimal point, such as 62.5.")
    pairs, end = [], 0
    while match := BAND.match(bands, end):
        pairs.append((match["name"].strip(), Fraction(match["floor"])))
        end = match.end()
    floors = dict(sorted(pairs, key=lambda pair: -pair[1]))
    levels = set(floors.values())
    if end < len(bands) or not 2 <= len(levels) == len(pairs) or min(levels) or max(levels) > 100:
        raise ValueError(
            f"--scale is {bands!r}. Give each band its own name and lowest percentage, with one "
            f'band from 0, as in "A=85 B=70 C=55 F=0".'
        )
    return floors


def _refuse(scale: Scale, *fields: str) -> None:
    for field in fields:
        if getattr(scale, field) is not None:
            raise ValueError(f"--{field.replace('_', '-')} does not go with --scale {scale.name}.")
