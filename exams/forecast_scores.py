"""Chapter 10: the interval score of four intervals, and the CRPS of five quantiles."""

from dataclasses import dataclass

import numpy as np
from _feedback import SUMMED, SWAPPED
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, show, table, tr
from qlib.textbook.quantile_regression import pinball

LEVELS = [0.1, 0.3, 0.5, 0.7, 0.9]


@dataclass
class Given:
    """One `y` is below its interval, one is above and two are inside."""

    lo: list[float]
    hi: list[float]
    y: list[float]
    percent: int
    quantiles: list[float]
    outcome: float


def draw(rng: Generator) -> Given:
    lo = rng.integers(16, 40, 4)
    hi = lo + rng.integers(6, 16, 4)
    below, above = rng.integers(1, 7, 2)
    y = np.array([lo[0] - below, hi[1] + above, *rng.integers(lo[2:] + 1, hi[2:])])
    quantiles = rng.integers(10, 30) + np.cumsum(rng.integers(2, 12, len(LEVELS)))
    gap = rng.choice([0, len(LEVELS) - 2])
    outcome = rng.integers(quantiles[gap] + 1, quantiles[gap + 1])
    lo, hi, y = rng.permutation(np.array([lo, hi, y]), axis=1).tolist()
    return Given(lo, hi, y, int(rng.choice([60, 80, 90])), quantiles.tolist(), int(outcome))


def solve(given: Given) -> Problem:
    parts = [_intervals(given), _distribution(given)]
    text = tr(
        """
        A model gave these {percent}% prediction intervals for four delivery times, in minutes. Work
        by hand.

        {table}
        """,
        percent=given.percent,
        table=table(
            {tr("Lower end"): given.lo, tr("Upper end"): given.hi, tr("True time"): given.y}
        ),
    )
    return Problem(text, parts)


def _intervals(given: Given) -> Part:
    lo, hi, y = np.array([given.lo, given.hi, given.y])
    alpha = (100 - given.percent) / 100
    width, miss = hi - lo, np.maximum(lo - y, 0) + np.maximum(y - hi, 0)
    each = width + 2 / alpha * miss
    mistakes = {
        tr("A miss costs 2/α per unit, not 1/α."): np.mean(width + miss / alpha),
        tr("α is the share that may be missed, not the coverage."): np.mean(
            width + 2 / (1 - alpha) * miss
        ),
        tr("The width counts too."): np.mean(2 / alpha * miss),
        SUMMED: each.sum(),
    }
    return Part(
        tr(
            """
            Find the mean interval score. Why is the coverage alone not enough to rank two models?
            """
        ),
        tr(
            r"""
            Here $\alpha = {alpha}$. A row's score is its width plus $2/\alpha = {price}$ times the
            distance by which the interval misses.

            {table}

            The mean is ${mean}$. A model that ignores every feature can have the right coverage,
            with wide intervals. The score also charges for width.
            """,
            alpha=alpha,
            price=2 / alpha,
            table=table({tr("Width"): width, tr("Miss"): miss, tr("Score"): each}),
            mean=each.mean(),
        ),
        numbers=[Number("score", tr("The mean interval score"), each.mean(), mistakes=mistakes)],
        rubric={
            tr("Charges for the width, and for a miss on either side"): 1,
            tr("Explanation: wide, uninformative intervals can have the right coverage"): 1,
        },
        code=f"""
            import numpy as np

            lo, hi = np.array([{listed(lo)}]), np.array([{listed(hi)}])
            y = np.array([{listed(y)}])
            miss = np.maximum(lo - y, 0) + np.maximum(y - hi, 0)
            score = np.mean(hi - lo + 2 / {show(alpha)} * miss)
            """,
    )


def _distribution(given: Given) -> Part:
    y, pairs = np.array([given.outcome]), list(zip(given.quantiles, LEVELS, strict=True))
    losses = np.array([pinball(y, q, tau) for q, tau in pairs])
    errors, crps = given.outcome - np.array(given.quantiles), 2 * losses.mean()
    mistakes = {
        tr("The CRPS is twice the mean pinball loss."): crps / 2,
        tr("Average over the levels; do not add."): 2 * losses.sum(),
        SWAPPED: 2 * np.mean([pinball(y, q, 1 - tau) for q, tau in pairs]),
    }
    return Part(
        tr(
            """
            For another order the model gave the quantiles $({quantiles})$ at the levels
            $({levels})$. The true time was ${outcome}$. Approximate the CRPS from these five
            quantiles.
            """,
            quantiles=listed(given.quantiles),
            levels=listed(LEVELS),
            outcome=given.outcome,
        ),
        tr(
            r"""
            Take the pinball loss of each quantile at its own level.

            {table}

            The CRPS is twice their mean: $2 \cdot {total} / 5 = {crps}$ minutes.
            """,
            table=table({tr("Level"): LEVELS, tr("Residual"): errors, tr("Pinball loss"): losses}),
            total=losses.sum(),
            crps=crps,
        ),
        numbers=[Number("crps", tr("The CRPS"), crps, mistakes=mistakes)],
        rubric={tr("Uses each quantile's own level in its pinball loss"): 1},
        code=f"""
            tau = np.array([{listed(LEVELS)}])
            e = {show(given.outcome)} - np.array([{listed(given.quantiles)}])
            crps = 2 * np.maximum(tau * e, (tau - 1) * e).mean()
            """,
    )


QUESTION = Question(
    tr("Scoring intervals and distributions"), draw, solve, chapter=10, redraw_copies=True
)
