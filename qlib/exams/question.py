"""What a question is made of. All text is Markdown, with LaTeX between dollar signs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import pandas as pd

from qlib.exams.answers import Choice, Number
from qlib.exams.figures import Figure
from qlib.exams.language import trn
from qlib.exams.writing import code_span, markdown, unindent


class UnfitDrawError(Exception):
    """The numbers drawn make a poor question, so others are drawn."""


def require(condition: Any, otherwise: str) -> None:
    """In a question's `draw` or `solve`, ask for new numbers unless `condition` holds.

    Examples
    --------
    >>> from qlib.exams import require
    >>> losses = [3, 1, 2]
    >>> require(losses.count(min(losses)) == 1, "two splits tie")
    """
    if not condition:
        raise UnfitDrawError(otherwise)


@dataclass
class Part:
    """One lettered part of a question.

    Parameters
    ----------
    ask, solution : str
        What the student reads, and the worked solution.
    numbers : list of Number or Choice
        Its boxes.
    rubric : dict
        What the instructor looks for in the written work, each with its weight.
    code : str
        Python for the solution notebook. It must set the variable of each Number.
    starter : str
        Python for the student's notebook, in a part that is answered there.
    lines : int
        Lines of answer space on the sheet.
    figures, solution_figures : list of Figure
        Shown after `ask`, and after `solution`. A student's files have only the first.

    Examples
    --------
    >>> from qlib.exams import Number, Part
    >>> Part("Add 1 and 2.", "$1 + 2 = 3$.", numbers=[Number("total", "Sum", 3)]).weight
    1
    """

    ask: str
    solution: str
    _: KW_ONLY
    numbers: Sequence[Number | Choice] = ()
    rubric: Mapping[str, float] = field(default_factory=dict)
    code: str = ""
    starter: str = ""
    lines: int = 6
    figures: Sequence[Figure] = ()
    solution_figures: Sequence[Figure] = ()

    def __post_init__(self) -> None:
        self.ask, self.solution = markdown(self.ask), markdown(self.solution)
        self.code, self.starter = unindent(self.code), unindent(self.starter)
        if not self.weight > 0 or any(weight <= 0 for weight in self.rubric.values()):
            raise ValueError("Each part needs numbers or a rubric, with positive weights.")
        for box in self.numbers:
            if isinstance(box, Choice):
                require(box.is_distinct, f"{box.name} has fewer distinct options than its order")

    @property
    def weight(self) -> float:
        """The weights of its numbers and its rubric together."""
        return sum(number.weight for number in self.numbers) + sum(self.rubric.values())


@dataclass
class Problem:
    """One variant of a question: its opening text, its parts, and code for both notebooks.

    `figures` are shown after the text.

    Examples
    --------
    >>> from qlib.exams import Part, Problem
    >>> why = Part("Why?", "It resists outliers.", rubric={"Names outliers": 2})
    >>> len(Problem("An analyst reports the median.", [why]).parts)
    1
    """

    text: str
    parts: Sequence[Part]
    setup: str = ""
    figures: Sequence[Figure] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        self.text, self.setup = markdown(self.text), unindent(self.setup)
        names = [box.name for box in self.boxes]
        if not 1 <= len(self.parts) <= 26 or len(set(names)) < len(names):
            raise ValueError("A problem needs 1 to 26 parts, and another name for each box.")

    @property
    def boxes(self) -> list[Number | Choice]:
        """The answers of all the parts."""
        return [box for part in self.parts for box in part.numbers]

    @property
    def numbers(self) -> list[Number]:
        """The numeric answers."""
        return [box for box in self.boxes if isinstance(box, Number)]

    @property
    def choices(self) -> list[Choice]:
        """The multiple choices."""
        return [box for box in self.boxes if isinstance(box, Choice)]

    @property
    def sheet_figures(self) -> list[Figure]:
        """The figures that a student sees."""
        return [*self.figures, *(figure for part in self.parts for figure in part.figures)]

    @property
    def all_figures(self) -> list[Figure]:
        """Those, and the figures of the worked solution."""
        return [*self.sheet_figures, *(f for part in self.parts for f in part.solution_figures)]

    @property
    def texts(self) -> list[str]:
        """Each piece of Markdown, and each figure's description."""
        texts = [self.text, *(figure.alt for figure in self.all_figures)]
        for part in self.parts:
            texts += [part.ask, part.solution, *part.rubric]
        for number in self.numbers:
            texts += [number.label, *number.mistakes]
        for choice in self.choices:
            texts += [choice.label, choice.right, *choice.wrong, *choice.wrong.values()]
        return texts

    def with_figures(self, change: Callable[[Sequence[Figure]], list[Figure]]) -> "Problem":
        """A copy in which each list of figures has been through `change`."""
        parts = [
            replace(p, figures=change(p.figures), solution_figures=change(p.solution_figures))
            for p in self.parts
        ]
        return replace(self, parts=parts, figures=change(self.figures))


@dataclass(frozen=True)
class Data:
    """The table that a question samples `rows` rows from, unless the spec gives another.

    Examples
    --------
    >>> from qlib.exams import Data
    >>> Data("engel", features=["income"], target="foodexp", rows=100).rows
    100
    """

    name: str
    features: Sequence[str]
    target: str
    rows: int


@dataclass(frozen=True)
class Sample:
    """One student's rows, as read from the CSV file that the student gets.

    Examples
    --------
    >>> import pandas as pd
    >>> from qlib.exams import Sample
    >>> Sample("q1.csv", pd.DataFrame({"x": [1, 2], "y": [3, 5]})).described
    'The file `q1.csv` has 2 rows, with the feature `x` and the response `y`.'
    """

    file: str
    frame: pd.DataFrame

    @property
    def X(self) -> pd.DataFrame:
        """The features: every column but the last."""
        return self.frame.iloc[:, :-1]

    @property
    def y(self) -> pd.Series:
        """The response: the last column."""
        return self.frame.iloc[:, -1]

    @property
    def described(self) -> str:
        """A sentence for the sheet."""
        return trn(
            "The file {file} has {rows} rows, with the feature {features} and the response {y}.",
            "The file {file} has {rows} rows, with the features {features} and the response {y}.",
            self.X.shape[1],
            rows=len(self.frame),
            file=code_span(self.file),
            features=", ".join(map(code_span, self.X)),
            y=code_span(self.y.name),
        )


@dataclass(frozen=True)
class Question:
    """A question. Its file ends in ``QUESTION = Question(...)``.

    Parameters
    ----------
    title : str
    draw : function of a NumPy generator
        Returns the variant's parameters, as a dataclass of numbers, strings and lists.
    solve : function of those parameters, annotated with their class
        Returns a :class:`Problem`. It uses no randomness, since `--from` calls it alone.
    chapter : int, optional
    data : Data, optional
        With this, `draw` and `solve` take a :class:`Sample` as their second argument.
    original : dataclass, optional
        The parameters that `--original` uses.
    redraw_copies : bool
        Draw again when a number printed in the question would pass in one of its boxes.

    Examples
    --------
    >>> from qlib.exams import Number, Part, Problem, Question
    >>> def solve(n: int):
    ...     double = Number("double", "Its double", 2 * n)
    ...     return Problem(f"Take {n}.", [Part("Double it.", "Add it.", numbers=[double])])
    >>> Question("Doubling", lambda rng: rng.integers(9), solve).solve(4).numbers[0].value
    8.0
    """

    title: str
    draw: Callable[..., Any]
    solve: Callable[..., Problem]
    _: KW_ONLY
    chapter: int | None = None
    data: Data | None = None
    original: Any = None
    redraw_copies: bool = False
