"""What goes in a box: a number, or the letter of an option."""

import math
from collections.abc import Iterable, Mapping
from string import ascii_uppercase
from typing import Any, NamedTuple

from qlib.exams.writing import show

# Answers are asked to four significant figures. This leaves room for rounding along the way.
RELATIVE_TOLERANCE = 0.005
TOLERANCE_AT_ZERO = 1e-6


def within(given: float, answer: float, tolerance: float) -> bool:
    """The one rule of marking. Both ends of the range are inside it."""
    return bool(abs(given - answer) <= tolerance + 1e-12 * max(abs(answer), tolerance))


def round_up(tolerance: float) -> float:
    """Round a tolerance up to two significant figures.

    Examples
    --------
    >>> from qlib.exams import round_up
    >>> round_up(123.4)
    130.0
    """
    if tolerance == 0:
        return TOLERANCE_AT_ZERO
    unit = 10.0 ** (math.floor(math.log10(tolerance)) - 1)
    return math.ceil(tolerance / unit - 1e-9) * unit


def default_tolerance(value: float) -> float:
    return round_up(RELATIVE_TOLERANCE * abs(value))


class Number:
    """A numeric answer: one box on the sheet, marked by `qlib grade` and by Moodle.

    Parameters
    ----------
    name : str
        The variable that holds it in the solution's code.
    label : str
        What stands beside the box.
    value : float
    tolerance : float, optional
        Absolute. The default is 0.5% of the value; give 0 for a count.
    mistakes : dict
        Feedback for each usual mistake, and the value that it leads to. A draw in which a mistake
        would be marked right is replaced.
    also : list of float
        What other correct methods give. Each must be within the tolerance.
    weight : float
        Its share of the question's points.
    share : bool
        Whether it is a proportion, so that 0.8, 80% and 80 are one answer.
    guessable : bool
        Tells the stress test that the same answer is meant to fit many variants.

    Examples
    --------
    >>> from qlib.exams import Number
    >>> loss = Number("loss", "Least loss", 1.2, mistakes={"That is the sum.": 4.8})
    >>> loss.tolerance, loss.accepts(1.204), loss.accepts(4.8)
    (0.006, True, False)
    """

    def __init__(
        self,
        name: str,
        label: str,
        value: Any,
        *,
        tolerance: Any = None,
        mistakes: Mapping[str, Any] | None = None,
        also: Iterable[Any] = (),
        weight: float = 1,
        share: bool = False,
        guessable: bool = False,
    ) -> None:
        if not name.isidentifier():
            raise ValueError(f"The name of a Number must be a variable's name, not {name!r}.")
        if not math.isfinite(value):
            raise ValueError(f"The value of {name} is {value}.")
        self.name, self.label, self.value = name, label, float(show(value))
        if tolerance is None:
            tolerance = default_tolerance(self.value)
        if not (0 <= tolerance < math.inf and 0 < weight < math.inf):
            raise ValueError(f"{name} needs a tolerance of 0 or more and a positive weight.")
        self.tolerance = float(show(tolerance))
        self.mistakes = {
            feedback: float(show(wrong))
            for feedback, wrong in (mistakes or {}).items()
            if math.isfinite(wrong)
        }
        self.also = [float(other) for other in also]
        self.weight, self.share, self.guessable = weight, share, guessable

    def accepts(self, given: float) -> bool:
        """Whether `given` earns the points."""
        return within(given, self.value, self.tolerance)


class Option(NamedTuple):
    """`mistake` is the feedback for choosing it. The right option has none."""

    letter: str
    text: str
    mistake: str | None


class Choice:
    """A multiple choice: one box on the sheet, answered with a letter.

    Parameters
    ----------
    name : str
        Another than that of any other box. The solution's code need not set it.
    label : str
        What stands beside the box.
    right : str
        The right option, as one paragraph of Markdown.
    wrong : dict
        Each wrong option, and the feedback that names its mistake. A draw in which two options
        are the same is replaced.
    order : list of int
        A permutation, made in `draw` and kept in the parameters. It lists the options as they
        are printed: 0 is `right`, and 1, 2, ... are the wrong ones.
    weight : float
        Its share of the question's points.
    guessable : bool
        Tells the stress test that the same option is meant to be right in every variant.

    Examples
    --------
    >>> from qlib.exams import Choice
    >>> wrong = {"The mean": "One outlier moves it.", "The range": "It is no centre."}
    >>> Choice("centre", "The robust centre", "The median", wrong, order=[2, 0, 1]).letter
    'B'
    """

    def __init__(
        self,
        name: str,
        label: str,
        right: str,
        wrong: Mapping[str, str],
        *,
        order: Iterable[Any],
        weight: float = 1,
        guessable: bool = False,
    ) -> None:
        if not name.isidentifier():
            raise ValueError(f"The name of a Choice must be a variable's name, not {name!r}.")
        if not 0 < weight < math.inf:
            raise ValueError(f"{name} needs a positive weight.")
        # The stress test moves the numbers in a list by a hair.
        self.order = [round(position) for position in order]
        count = len(self.order)
        if sorted(self.order) != list(range(count)) or not len(wrong) < count:
            raise ValueError(f"The order of {name} must list 0 to {len(wrong)}, each once.")
        if not 2 <= count <= len(ascii_uppercase):
            raise ValueError(f"{name} needs 2 to {len(ascii_uppercase)} options.")
        if not all(isinstance(text, str) and text.strip() for text in [right, *wrong]):
            raise ValueError(f"Each option of {name} must be text. Write a number with show().")
        self.name, self.label, self.right = name, label, _paragraph(right)
        self.wrong = {_paragraph(text): _paragraph(why) for text, why in wrong.items()}
        self.weight, self.guessable = weight, guessable

    @property
    def is_distinct(self) -> bool:
        """Whether its options all differ. Two equal keys of `wrong` show as one too few."""
        return len({self.right, *self.wrong}) == len(self.order)

    @property
    def letter(self) -> str:
        """The right answer."""
        return ascii_uppercase[self.order.index(0)]

    @property
    def options(self) -> list[Option]:
        """The options as they are printed."""
        given = [(self.right, None), *self.wrong.items()]
        return [Option(ascii_uppercase[place], *given[k]) for place, k in enumerate(self.order)]


def _paragraph(text: str) -> str:
    return " ".join(text.split())
