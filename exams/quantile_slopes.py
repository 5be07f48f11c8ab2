"""Chapter 5: read the coefficients of a quantile regression at three levels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, printed, require, tr

LEVELS = [0.1, 0.5, 0.9]


@dataclass
class Given:
    """Each list has one entry for each level. `correlation` is that of the two outer slopes."""

    intercepts: list[float]
    slopes: list[float]
    se: list[float]
    correlation: float
    miles: int
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    intercepts = (rng.uniform(10, 16) + np.cumsum(rng.uniform(2, 6, 3))).round(1)
    slopes = (rng.uniform(0.6, 1.6) + np.cumsum(rng.uniform(0.3, 0.9, 3))).round(2)
    se = (rng.uniform(0.2, 0.5, 3) * [1, 0.6, 1.2]).round(2)
    given = Given(
        intercepts.tolist(),
        slopes.tolist(),
        se.tolist(),
        float(rng.choice([0.11, 0.12, 0.13, 0.14])),
        int(rng.integers(3, 10)),
        int(rng.integers(4)),
        rng.permutation(4).tolist(),
    )
    # The two intervals overlap, and yet the test rejects.
    rise = slopes[2] - slopes[0]
    require(2.15 * _se_of_rise(given) < rise < 1.9 * (se[0] + se[2]), "the test is no surprise")
    return given


def _se_of_rise(given: Given) -> float:
    low, _, high = given.se
    return float(np.sqrt(low**2 + high**2 - 2 * given.correlation * low * high))


def solve(given: Given) -> Problem:
    output = pd.DataFrame(
        {"tau": LEVELS, "intercept": given.intercepts, "slope": given.slopes, "se": given.se}
    )
    text = tr(
        """
        These are linear quantile regressions of delivery time, in minutes, on distance, in miles,
        for one simulated table. `se` is the standard error of the slope.

        {output}
        """,
        output=printed(output.to_string(col_space=8, index=False, float_format="%.2f")),
    )
    return Problem(text, [_interval(given), _test(given), _statement(given)])


def _interval(given: Given) -> Part:
    lo, _, hi = np.array(given.intercepts) + given.miles * np.array(given.slopes)
    return Part(
        tr(
            "How wide is the 80% prediction interval for an order from {miles} miles away?",
            miles=given.miles,
        ),
        tr(
            "The outer lines give ${lo}$ and ${hi}$ minutes there, so the width is ${width}$.",
            lo=lo,
            hi=hi,
            width=hi - lo,
        ),
        numbers=[
            Number(
                "width",
                tr("The width, in minutes"),
                hi - lo,
                mistakes={
                    tr("The intercepts differ too."): given.miles
                    * (given.slopes[2] - given.slopes[0])
                },
            )
        ],
        code=f"""
            import numpy as np

            intercepts, slopes = np.array({[given.intercepts, given.slopes]})
            lo, _, hi = intercepts + {given.miles} * slopes
            width = hi - lo
            """,
        lines=2,
    )


def _test(given: Given) -> Part:
    rise, se = given.slopes[2] - given.slopes[0], _se_of_rise(given)
    low, _, high = given.se
    return Part(
        tr(
            """
            The 95% confidence intervals of the two outer slopes overlap. The two estimates have the
            correlation ${correlation}$. Find the Wald statistic $z$ for the upper slope minus the
            lower one. At the 5% level, what do you conclude about the spread of the times?
            """,
            correlation=given.correlation,
        ),
        tr(
            r"""
            The difference is ${rise}$. Its variance is
            ${low}^2 + {high}^2 - 2 \cdot {correlation} \cdot {low} \cdot {high} = {variance}$, so
            $z = {z}$. That exceeds $1.96$, and we reject equal slopes: the spread grows with the
            distance. Intervals that overlap are no test of a difference.
            """,
            rise=rise,
            low=low,
            high=high,
            correlation=given.correlation,
            variance=se**2,
            z=rise / se,
        ),
        numbers=[
            Number(
                "z",
                "$z$",
                rise / se,
                mistakes={
                    tr("Both fits use the same rows, so subtract twice their covariance."): rise
                    / np.hypot(low, high),
                    tr("Add the variances, not the standard errors."): rise / (low + high),
                },
                weight=2,
            )
        ],
        rubric={tr("Rejects equal slopes, and says that the spread grows with the distance"): 1},
        code=f"""
            variance = {low}**2 + {high}**2 - 2 * {given.correlation} * {low} * {high}
            z = (slopes[2] - slopes[0]) / np.sqrt(variance)
            """,
        lines=4,
    )


def _statement(given: Given) -> Part:
    claims = _claims()
    return Part(
        tr("Which statement about the slope at the highest level is true?"),
        claims[given.claim].reason,
        numbers=[true_claim("meaning", claims, given.claim, given.order)],
        lines=0,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("It is the rise, for each mile, in the time by which nine orders in ten arrive."),
            tr("It is the rise, for each mile, in the time that nine orders in ten exceed."),
            tr("The level is the share of the orders at or below the line, at each distance."),
        ),
        Claim(
            tr("It compares the slow orders at one distance with those a mile further away."),
            tr(
                """
                It tells how much longer one given slow order would take from a mile further away.
                """
            ),
            tr("The slope compares two distributions. One order need not keep its rank."),
        ),
        Claim(
            tr("It is estimated from all the orders, the fastest tenth of them included."),
            tr("It is the least-squares slope among the slowest tenth of all the orders."),
            tr("Every row takes part in the fit. No rows are chosen by their response."),
        ),
        Claim(
            tr("It describes the times of the near orders as well as those of the distant ones."),
            tr("It describes the times of the most distant tenth of the orders."),
            tr("The level refers to the response at a given distance, and not to the distance."),
        ),
    ]


QUESTION = Question(tr("Slopes at three levels"), draw, solve, chapter=5, redraw_copies=True)
