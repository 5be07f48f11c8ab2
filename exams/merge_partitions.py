"""Chapter 9: one line from the summaries of two partitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, require, table, tr


@dataclass
class Given:
    """Each list has one entry for each partition."""

    n: list[int]
    x_mean: list[float]
    y_mean: list[float]
    s_xx: list[float]
    s_xy: list[float]


def draw(rng: Generator) -> Given:
    # Sizes in the ratio 1 to 3, and means a multiple of 4 apart, keep the merged means whole.
    n = 5 * rng.integers(2, 7) * np.array([1, 3])
    x_mean = rng.integers(2, 9) + np.array([0, 4])
    y_mean = rng.integers(20, 40) + np.array([0, 4 * rng.integers(4, 9)])
    s_xx = 10 * rng.integers(4, 20, 2)
    slopes = rng.integers(-3, 4, 2)
    require(slopes.all() and slopes[0] != slopes[1] and slopes.sum(), "the slopes are too simple")
    between = n.prod() / n.sum() * np.diff(x_mean)[0] * np.diff([x_mean, y_mean]).ravel()
    slope = (slopes @ s_xx + between[1]) / (s_xx.sum() + between[0])
    averages = np.array([slopes.mean(), slopes @ n / n.sum()])
    require(np.abs(averages - slope).min() > 0.2, "an average of the slopes is right by chance")
    return Given(*(row.tolist() for row in (n, x_mean, y_mean, s_xx, slopes * s_xx)))


def solve(given: Given) -> Problem:
    rows: dict[str, list[Any]] = {
        tr("Partition"): ["A", "B"],
        "$n_k$": given.n,
        r"$\bar x_k$": given.x_mean,
        r"$\bar y_k$": given.y_mean,
        "$S_{xx}$": given.s_xx,
        "$S_{xy}$": given.s_xy,
    }
    text = tr(
        """
        A table with one feature lies in two partitions. Each executor sends the driver its count,
        its means, and its sums of squares and of products about its own means. Work by hand.

        {rows}
        """,
        rows=table(rows),
    )
    return Problem(text, [_merged(given), _averaged(given)])


def _merged(given: Given) -> Part:
    n, x, y = np.array([given.n, given.x_mean, given.y_mean])
    x_bar, y_bar = n @ x / n.sum(), n @ y / n.sum()
    between_xx, between_xy = n @ (x - x_bar) ** 2, n @ ((x - x_bar) * (y - y_bar))
    s_xx, s_xy = sum(given.s_xx) + between_xx, sum(given.s_xy) + between_xy
    slope = s_xy / s_xx
    only_within = tr("The scatter between the partitions is missing.")
    return Part(
        tr("Find $S_{{xx}}$ for the whole table, and its least-squares line."),
        tr(
            r"""
            Weight the means by the counts: $\bar x = {x_bar}$ and $\bar y = {y_bar}$. The scatter
            of the table is that within the partitions plus that between them.

            $$S_{{xx}} = {within_xx} + \sum_k n_k (\bar x_k - \bar x)^2
            = {within_xx} + {between_xx} = {s_xx}$$

            $$S_{{xy}} = {within_xy} + \sum_k n_k (\bar x_k - \bar x)(\bar y_k - \bar y)
            = {within_xy} + {between_xy} = {s_xy}$$

            So $\beta_1 = S_{{xy}} / S_{{xx}} = {slope}$, and
            $\beta_0 = \bar y - \beta_1 \bar x = {intercept}$.
            """,
            x_bar=x_bar,
            y_bar=y_bar,
            within_xx=sum(given.s_xx),
            within_xy=sum(given.s_xy),
            between_xx=between_xx,
            between_xy=between_xy,
            s_xx=s_xx,
            s_xy=s_xy,
            slope=slope,
            intercept=y_bar - slope * x_bar,
        ),
        numbers=[
            Number(
                "s_xx",
                "$S_{xx}$",
                s_xx,
                mistakes={
                    only_within: sum(given.s_xx),
                    tr("Weight each partition's squared distance by its count."): sum(given.s_xx)
                    + np.sum((x - x_bar) ** 2),
                    tr("The mean of the table weights the partitions by their counts."): sum(
                        given.s_xx
                    )
                    + n @ (x - x.mean()) ** 2,
                },
            ),
            Number(
                "slope",
                r"$\beta_1$",
                slope,
                mistakes={only_within: sum(given.s_xy) / sum(given.s_xx)},
            ),
            Number("intercept", r"$\beta_0$", y_bar - slope * x_bar, tolerance=0.05),
        ],
        rubric={tr("Adds the scatter between the partitions to that within them"): 1},
        code=f"""
            import numpy as np

            n, x, y = np.array({[given.n, given.x_mean, given.y_mean]})
            x_bar, y_bar = n @ x / n.sum(), n @ y / n.sum()
            s_xx = sum({given.s_xx}) + n @ (x - x_bar) ** 2
            s_xy = sum({given.s_xy}) + n @ ((x - x_bar) * (y - y_bar))
            slope = s_xy / s_xx
            intercept = y_bar - slope * x_bar
            """,
        lines=9,
    )


def _averaged(given: Given) -> Part:
    first, second = np.divide(given.s_xy, given.s_xx)
    return Part(
        tr(
            """
            A colleague lets each executor fit its own line, and averages the two slopes. Why does
            that not give the slope of the table, even with the counts as weights?
            """
        ),
        tr(
            """
            The partitions' own slopes are ${first}$ and ${second}$. Each line sees only the
            variation within its partition. Here B has both the larger $x$ and the larger $y$. That
            difference between the partitions is part of the table's slope, and no average of their
            slopes contains it.
            """,
            first=first,
            second=second,
        ),
        rubric={tr("Says that the separate fits miss the difference between the partitions"): 2},
        lines=3,
    )


QUESTION = Question(tr("Merging two partitions"), draw, solve, chapter=9, redraw_copies=True)
