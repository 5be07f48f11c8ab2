"""Chapter 1: fill a gap and standardise, with the training rows only."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, show, tr
from qlib.textbook.statistics import quantile


@dataclass
class Given:
    observed: list[float]
    test: float
    edition: int = 1  # Stored papers of edition 1 have a box for the median, a given value.


def draw(rng: Generator) -> Given:
    # Of many columns, take one whose mean and standard deviation are whole once it is filled.
    observed = rng.integers(1, 20, (20_000, 5))
    filled = np.column_stack([observed, np.median(observed, axis=1)])
    whole = (filled.mean(axis=1) % 1 == 0) & (filled.std(axis=1) % 1 == 0)
    column = observed[whole & (filled.std(axis=1) > 1)][0] + rng.integers(10, 40)
    return Given(column.tolist(), column.max() + rng.integers(2, 12), edition=2)


def solve(given: Given) -> Problem:
    median, test = quantile(np.array(given.observed), 0.5), given.test
    column = np.array([*given.observed, median])
    mean, sd = column.mean(), column.std()
    z, pooled = (test - mean) / sd, np.append(column, test)
    by_mean = {tr("That is the mean of the observed values."): np.mean(given.observed)}
    by_zero = {tr("That counts the gap as zero."): sum(given.observed) / 6}
    if given.edition == 1:
        filled = Number("median", tr("The value filled in"), median, mistakes=by_mean)
        numbers, rubric = [filled, Number("mean", tr("The mean"), mean, mistakes=by_zero)], {}
    else:
        numbers = [Number("mean", tr("The mean"), mean, mistakes=by_mean | by_zero)]
        rubric = {tr("Fills the gap with the median of the training rows"): 1}
    fill = Part(
        tr("Fill the gap with the median. Give that value, and the mean of the filled column."),
        tr(
            """
            In order, the observed values are ${ordered}$, so the median is ${median}$. With it the
            column adds up to ${total}$, and its mean is ${total}/6 = {mean}$.
            """,
            ordered=listed(sorted(given.observed)),
            median=median,
            total=column.sum(),
            mean=mean,
        ),
        numbers=numbers,
        rubric=rubric,
        code=f"""
            import numpy as np
            from qlib.textbook import statistics

            observed = np.array([{listed(given.observed)}])
            median = statistics.quantile(observed, 0.5)
            column = np.append(observed, median)
            mean = column.mean()
            """,
        lines=3,
    )
    scale = Part(
        tr(
            """
            Find the z-score that the model should be given for the test row. Use the filled column,
            and the divisor $n$ in the standard deviation. Say which rows you used, and why.
            """
        ),
        tr(
            """
            The squared deviations from ${mean}$ are ${squares}$. Their mean is ${variance}$, so the
            standard deviation is ${sd}$, and $z = ({test} - {mean})/{sd} = {z}$.

            Only the training rows count. A test row stands for data that does not exist yet; if it
            shaped the scaling, it would leak into the model that it is meant to judge.
            """,
            mean=mean,
            squares=listed((column - mean) ** 2),
            variance=sd**2,
            sd=sd,
            test=test,
            z=z,
        ),
        numbers=[
            Number(
                "z",
                tr("The z-score"),
                z,
                mistakes={
                    tr("The test row leaked into the scaling."): (test - pooled.mean())
                    / pooled.std(),
                    tr("That uses the divisor n − 1."): (test - mean) / column.std(ddof=1),
                    tr("That divides by the variance."): z / sd,
                },
                weight=2,
            )
        ],
        rubric={
            tr("Shows the variance"): 1,
            tr("Uses the training rows only, and names leakage"): 1,
        },
        code=f"z = ({show(test)} - mean) / column.std()",
    )
    text = tr(
        """
        In six training rows a feature is ${observed}$ and, once, missing. In a test row it is
        ${test}$. Work by hand.
        """,
        observed=listed(given.observed),
        test=test,
    )
    return Problem(text, [fill, scale])


QUESTION = Question(tr("Imputing and standardising"), draw, solve, chapter=1, redraw_copies=True)
