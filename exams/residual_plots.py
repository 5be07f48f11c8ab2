"""Chapter 2: tell four residual plots apart, and say what each means for the fit."""

from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

from qlib.exams import Choice, Figure, Part, Problem, Question, tr
from qlib.textbook.least_squares import least_squares, with_ones

BEND, FUNNEL, SKEW, BAND = range(4)
NAMES = ["I", "II", "III", "IV"]
SLICES, ROWS_IN_A_SLICE = 10, 12


@dataclass
class Given:
    """Plot k has `patterns[k]`. Part (a) looks for `sought`, and (b) asks about `examined`.

    `levels` has, for each pattern, the quantile of the noise in each row, in thousandths.
    """

    patterns: list[int]
    levels: list[list[int]]
    sign: int
    sought: int
    examined: int
    order: list[int]


def draw(rng: Generator) -> Given:
    sought = int(rng.choice([BEND, FUNNEL, SKEW]))
    return Given(
        rng.permutation(4).tolist(),
        [_levels(rng) for _ in NAMES],
        int(rng.choice([-1, 1])),
        sought,
        int(rng.choice([pattern for pattern in (BEND, FUNNEL, SKEW, BAND) if pattern != sought])),
        rng.permutation(4).tolist(),
    )


def _levels(rng: Generator) -> list[int]:
    """Each slice of x gets the whole range of the noise, so that chance draws no false pattern."""
    strata = np.concatenate([rng.permutation(ROWS_IN_A_SLICE) for _ in range(SLICES)])
    uniform = (strata + rng.random(len(strata))) / ROWS_IN_A_SLICE
    return [round(level) for level in 12 + 976 * uniform]


def solve(given: Given) -> Problem:
    text = tr(
        """
        A line was fitted by least squares to each of four simulated tables, whose rows are
        independent. These are the residual plots.
        """
    )
    alt = tr("Four scatter plots, I to IV, of the residuals against the predictions.")
    figure = Figure(partial(_paint, given), alt, size=(6, 3.8))
    return Problem(text, [_find(given), _act(given), _no_evidence()], figures=[figure])


def _paint(given: Given, figure: Any) -> None:
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for axes, name, pattern in zip(panels, NAMES, given.patterns, strict=True):
        levels = np.array(given.levels[pattern]) / 1000
        x = np.linspace(-1, 1, len(levels))
        normal = np.array([NormalDist().inv_cdf(level) for level in levels])
        noise = {
            BEND: 0.55 * normal + 2.8 * given.sign * x**2,
            FUNNEL: (1 + 0.85 * given.sign * x) * normal,
            SKEW: -1.2 * np.log(1 - levels),
            BAND: normal,
        }[pattern]
        y = 30 + 10 * x + noise
        fitted = with_ones(x) @ least_squares(with_ones(x), y)
        axes.axhline(0, color="0.5", linewidth=0.8)
        axes.scatter(fitted, y - fitted, s=7, color="black", linewidths=0)
        axes.set(
            title=_plot(name), ylim=(-4.6, 4.6), xlabel=tr("Prediction"), ylabel=tr("Residual")
        )
        axes.label_outer()


def _plot(name: str) -> str:
    return tr("Plot {name}", name=name)


def _signs() -> dict[int, str]:
    return {
        BEND: tr(
            """
            This plot bends: the mean of the residuals changes with the prediction. So the line
            misses a curve, and its predictions are biased.
            """
        ),
        FUNNEL: tr(
            """
            This plot is a funnel: the residuals are centred on zero everywhere, but their spread
            changes. The noise is heteroscedastic.
            """
        ),
        SKEW: tr(
            """
            This plot has one spread everywhere, with many small negative residuals and a few large
            positive ones. The noise is skewed to the right.
            """
        ),
        BAND: tr(
            """
            This plot is a horizontal band, symmetric about zero and of even width. It shows no
            fault.
            """
        ),
    }


def _find(given: Given) -> Part:
    ask = {
        BEND: tr(
            """
            For which table are the predictions too high on average in one part of their range,
            and too low in another?
            """
        ),
        FUNNEL: tr(
            """
            For which table is the classical prediction interval far too wide at one end of the
            range, and too narrow at the other?
            """
        ),
        SKEW: tr(
            """
            For which table do far more responses lie above the classical prediction interval than
            below it, all along the range?
            """
        ),
    }[given.sought]
    signs, place = _signs(), given.patterns.index(given.sought)
    others = {
        _plot(name): signs[round(pattern)]
        for name, pattern in zip(NAMES, given.patterns, strict=True)
        if name != NAMES[place]
    }
    # The options stay in the order of the plots.
    order = [*range(1, place + 1), 0, *range(place + 1, len(NAMES))]
    choice = Choice("plot", tr("The plot"), _plot(NAMES[place]), others, order=order, weight=2)
    return Part(ask, signs[given.sought], numbers=[choice], lines=0)


def _act(given: Given) -> Part:
    actions = {
        BEND: tr("The line misses a curve. Add a column, such as the square of the feature."),
        FUNNEL: tr(
            "The variance is not constant. Keep the line, but use sandwich standard errors."
        ),
        SKEW: tr("The noise is skewed. Keep the line, but distrust the prediction interval."),
        BAND: tr("The plot shows no fault. Keep the line, and use the classical intervals."),
    }
    needs = {
        BEND: tr("A missing column shows as a bend. Here the mean residual is zero all along."),
        FUNNEL: tr("Unequal variances show as a funnel. Here the vertical spread stays the same."),
        SKEW: tr("Skewed noise has one long tail. Here the spread is the same above and below."),
        BAND: tr("That needs a symmetric, horizontal band of even width, which this plot is not."),
    }
    wrong = {actions[k]: needs[k] for k in actions if k != given.examined}
    return Part(
        tr(
            "What does plot {name} show, and what should the analyst do?",
            name=NAMES[given.patterns.index(given.examined)],
        ),
        _signs()[given.examined],
        numbers=[
            Choice(
                "action",
                tr("The diagnosis"),
                actions[given.examined],
                wrong,
                order=given.order,
                weight=2,
            )
        ],
        lines=0,
    )


def _no_evidence() -> Part:
    return Part(
        tr(
            """
            In all four tables the residuals have the mean zero, and no correlation with the
            feature. The analyst concludes that a line suits all four. Is that evidence? Explain.
            """
        ),
        tr(
            r"""
            No. The normal equations say $X^\top e = 0$. For the column of ones that is
            $\sum_i e_i = 0$, and for the feature it is $\sum_i x_i e_i = 0$. So both facts hold for
            any data, even for a line fitted to a parabola.
            """
        ),
        rubric={tr("Says no: the normal equations force both facts, for any data"): 2},
        lines=3,
    )


QUESTION = Question(tr("Four residual plots"), draw, solve, chapter=2)
