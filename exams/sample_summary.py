"""Chapter 1: mean, variance, ECDF and quartiles of a small sample."""

from dataclasses import dataclass

import numpy as np
from _feedback import INTERPOLATED
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, tr
from qlib.textbook import statistics


@dataclass
class Given:
    y: list[float]
    t: float


def draw(rng: Generator) -> Given:
    # Seven is no multiple of 4, so each quartile is the only value that fits its definition.
    y = rng.choice(np.arange(10, 25), 7, replace=False) + rng.integers(0, 15)
    y[1] = y[0]
    y[-1] += -y.sum() % len(y)
    require(len(set(y)) == len(y) - 1, "a second value is repeated")
    require(y.min() < y[0] < y.max(), "the repeated value is at an end")
    return Given(rng.permutation(y).tolist(), y[0])


def solve(given: Given) -> Problem:
    y, t, n = np.array(given.y), given.t, len(given.y)
    mean, variance, values = y.mean(), statistics.variance(y), np.unique(y)
    height, (q1, q3) = statistics.ecdf(y, t), statistics.quantile(y, [0.25, 0.75])
    squares, at_most = (y - mean) ** 2, [f"${np.sum(y <= value)}/{n}$" for value in values]
    moments = Part(
        tr("Find the mean, and the variance $s^2$ with the divisor $n - 1$."),
        tr(
            r"""
            The values add up to ${total}$, so $\bar y = {total}/{n} = {mean}$.

            {table}

            So $s^2 = {squares}/{divisor} = {variance}$.
            """,
            total=y.sum(),
            n=n,
            mean=mean,
            table=table({"$y_i$": y, tr("Deviation"): y - mean, tr("Squared"): squares}),
            squares=squares.sum(),
            divisor=n - 1,
            variance=variance,
        ),
        numbers=[
            Number("mean", tr("The mean"), mean),
            Number(
                "variance",
                tr("The variance"),
                variance,
                mistakes={
                    tr("That divides by n, not by n − 1."): squares.mean(),
                    tr("That is the standard deviation."): np.sqrt(variance),
                },
            ),
        ],
        rubric={tr("Squares the deviations from the mean"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook import statistics

            y = np.array([{listed(y)}])
            mean, variance = y.mean(), statistics.variance(y)
            """,
    )
    order = Part(
        tr(
            r"""
            Find the ECDF at ${t}$, and the interquartile range. A quantile $Q(\tau)$ is the
            smallest value at which the ECDF reaches $\tau$.
            """,
            t=t,
        ),
        tr(
            r"""
            The ECDF counts the values at or below its argument.

            {table}

            So $\hat F({t}) = {height}$. The ECDF first reaches $0.25$ at ${q1}$ and $0.75$ at
            ${q3}$, so the interquartile range is ${iqr}$.
            """,
            table=table({tr("Value"): values, tr("ECDF"): at_most}),
            t=t,
            height=height,
            q1=q1,
            q3=q3,
            iqr=q3 - q1,
        ),
        numbers=[
            Number(
                "height",
                rf"$\hat F({show(t)})$",
                height,
                mistakes={
                    tr("The ECDF includes the values equal to its argument."): np.mean(y < t)
                },
                share=True,
            ),
            Number(
                "iqr",
                tr("The interquartile range"),
                q3 - q1,
                mistakes={INTERPOLATED: np.ptp(np.quantile(y, [0.25, 0.75]))},
            ),
        ],
        rubric={tr("Sorts the values, and reads both quartiles from the ECDF"): 1},
        code=f"""
            q1, q3 = statistics.quantile(y, [0.25, 0.75])
            height, iqr = statistics.ecdf(y, {show(t)}), q3 - q1
            """,
    )
    return Problem(
        tr("A sample holds the values ${y}$. Work by hand.", y=listed(y)), [moments, order]
    )


QUESTION = Question(tr("Summarising a sample"), draw, solve, chapter=1, redraw_copies=True)
