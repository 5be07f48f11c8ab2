"""Whether a number copied from a question earns points, and whether its variants are alike."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from qlib.exams.answers import Number
from qlib.exams.question import Problem
from qlib.exams.writing import counted

# A digit in a name, such as x1 or \beta_0, is no number.
NUMERAL = re.compile(
    r"(?P<minus>[-−]\s*)?(?<![\w.])"
    r"(?P<digits>[1-9]\d{0,2}(?:(?:,|\{,\})\d{3})+(?![\d.])|\d+(?:\.\d+)?)(?P<power>[eE][-+]\d+)?"
    r"(?P<percent>\s*\\?%)?"
)
MOST_DIGITS_OVER_FEWEST = 1.5
# Not the extremes, which drift apart as more seeds are tried.
FEWEST_AND_MOST = [0.05, 0.95]


def copies(problem: Problem) -> Iterator[tuple[Number, float]]:
    """Each box that a number on the student's sheet would pass, with that number."""
    printed = sorted(set(_readings(_sheet(problem))))
    for number in problem.numbers:
        for value in printed:
            # Marking reads 80 as 80% in the box of a share.
            if number.accepts(value) or (
                number.share and value > 1 and number.accepts(value / 100)
            ):
                yield number, value
                break


def inequalities(problems: Sequence[Problem]) -> Iterator[str]:
    """How the variants differ in what a student must read, and in the work that they take."""
    if not problems:
        return
    given = [len(_numerals(_sheet(problem))) for problem in problems]
    if min(given) < max(given):
        yield f"its variants differ in length: they give {_between(given, 'number')}"
    workings = [_numerals(_working(problem)) for problem in problems]
    steps = [len(working) for working in workings]
    totals = [sum(map(_significant_digits, working)) for working in workings]
    digits = np.quantile(totals, FEWEST_AND_MOST, method="nearest").tolist()
    if min(steps) < max(steps):
        yield f"its variants differ in difficulty: their solutions have {_between(steps, 'number')}"
    elif max(digits) > MOST_DIGITS_OVER_FEWEST * min(digits):
        yield f"its variants differ in difficulty: their solutions have {_between(digits, 'digit')}"


def _sheet(problem: Problem) -> str:
    """All that a student reads, with the printed output and what describes the figures."""
    texts = [problem.text, *(part.ask for part in problem.parts)]
    texts += [box.label for box in problem.boxes]
    texts += [option.text for choice in problem.choices for option in choice.options]
    return "\n".join([*texts, *(figure.alt for figure in problem.sheet_figures)])


def _working(problem: Problem) -> str:
    return "\n".join(part.solution for part in problem.parts)


def _numerals(text: str) -> list[str]:
    return [match["digits"] for match in NUMERAL.finditer(text)]


def _readings(text: str) -> Iterator[float]:
    """A number may be copied with or without its minus sign and its percent sign."""
    for match in NUMERAL.finditer(text):
        value = float(re.sub("[{,}]", "", match["digits"]) + (match["power"] or ""))
        yield value
        if match["minus"]:
            yield -value
        if match["percent"]:
            yield value / 100


def _significant_digits(numeral: str) -> int:
    return max(1, len(re.sub(r"\D", "", numeral).lstrip("0")))


def _between(counts: list[int], noun: str) -> str:
    return f"from {min(counts)} to {counted(max(counts), noun)}"
