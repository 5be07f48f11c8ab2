"""Chapter 10: read a calibration plot, and name what is wrong with the forecasts."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

from qlib.exams import Choice, Figure, Number, Part, Problem, Question, require, tr

LEVELS = np.arange(1, 10) / 10
# The shares lie on the lines of the grid, so that each can be read exactly.
GRID = 0.05
TOO_HIGH, TOO_LOW, TOO_NARROW, TOO_WIDE = range(4)


@dataclass
class Given:
    """`lower` is the place in LEVELS of the interval's lower end."""

    fault: int
    shares: list[float]
    lower: int
    orders: int
    order: list[int]


def draw(rng: Generator) -> Given:
    fault, size = int(rng.integers(4)), rng.uniform(0.4, 0.8)
    shift = {TOO_HIGH: size, TOO_LOW: -size}.get(fault, 0)
    scale = {TOO_NARROW: 1.1 - size, TOO_WIDE: 1.1 + size}.get(fault, 1)
    normal = NormalDist()
    shares = np.array([normal.cdf(shift + scale * normal.inv_cdf(tau)) for tau in LEVELS])
    shares = (GRID * np.round(shares / GRID)).round(2)
    lower = int(rng.integers(3))
    require(shares[lower] > 0 and shares[-1 - lower] < 1, "nothing lies beyond one end")
    orders = 20 * int(rng.integers(21, 50))
    return Given(fault, shares.tolist(), lower, orders, rng.permutation(4).tolist())


def solve(given: Given) -> Problem:
    def paint(figure: Any) -> None:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="0.4", linestyle="--", linewidth=1)
        axes.plot(LEVELS, given.shares, color="black", marker="o", markersize=4, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=np.arange(11) / 10, yticks=np.arange(11) / 10)
        axes.set_yticks(np.arange(21) * GRID, minor=True)
        axes.grid(which="both", color="0.8", linewidth=0.5)
        axes.set(xlabel=tr("Level of the quantile"), ylabel=tr("Share at or below it"))

    text = tr(
        """
        A model predicts nine quantiles of each delivery time. This is its calibration plot on
        {orders} simulated test orders. Every point lies on a line of the grid.
        """,
        orders=given.orders,
    )
    alt = tr("The share of test orders at or below each predicted quantile, against its level.")
    figure = Figure(paint, alt, size=(4.2, 3.4))
    return Problem(text, [_counted(given), _diagnosed(given), _sharpness()], figures=[figure])


def _counted(given: Given) -> Part:
    lo, hi = LEVELS[given.lower], LEVELS[-1 - given.lower]
    below, up_to = given.shares[given.lower], given.shares[-1 - given.lower]
    inside, late = given.orders * (up_to - below), given.orders * (1 - up_to)
    return Part(
        tr(
            """
            Customers are shown the interval from the quantile at ${lo}$ to that at ${hi}$. How
            many of the test orders arrived within it, and how many after it?
            """,
            lo=lo,
            hi=hi,
        ),
        tr(
            r"""
            The plot has the shares ${below}$ and ${up_to}$ at those levels. So
            ${orders} \cdot ({up_to} - {below}) = {inside}$ orders arrived within the interval, and
            ${orders} \cdot (1 - {up_to}) = {late}$ after it.
            """,
            below=below,
            up_to=up_to,
            orders=given.orders,
            inside=inside,
            late=late,
        ),
        numbers=[
            Number(
                "inside",
                tr("Orders within it"),
                inside,
                tolerance=0.5,
                mistakes={
                    tr("That is what the levels promise. Read the shares."): given.orders
                    * (hi - lo),
                    tr("Subtract the orders that arrived before the interval."): given.orders
                    * up_to,
                },
            ),
            Number("late", tr("Orders after it"), late, tolerance=0.5),
        ],
        code=f"""
            inside = {given.orders} * ({up_to} - {below})
            late = {given.orders} * (1 - {up_to})
            """,
        lines=2,
    )


def _diagnosed(given: Given) -> Part:
    signs = {
        tr("The forecasts are too high."): tr(
            "Forecasts that are too high put the whole curve above the diagonal."
        ),
        tr("The forecasts are too low."): tr(
            "Forecasts that are too low put the whole curve below the diagonal."
        ),
        tr("The forecasts are too narrow."): tr(
            """
            Forecasts that are too narrow give a curve that is flatter than the diagonal in the
            middle.
            """
        ),
        tr("The forecasts are too wide."): tr(
            """
            Forecasts that are too wide give a curve that is steeper than the diagonal in the
            middle.
            """
        ),
    }
    right = list(signs)[given.fault]
    sign = signs.pop(right)
    choice = Choice("fault", tr("The fault"), right, signs, order=given.order, weight=2)
    return Part(tr("What is wrong with the forecasts?"), sign, numbers=[choice], lines=0)


def _sharpness() -> Part:
    return Part(
        tr(
            """
            The plot of a second model lies exactly on the diagonal. Explain why that model may
            still be the less useful one, and name a score that would decide.
            """
        ),
        tr(
            """
            The diagonal shows calibration alone. A forecast that ignores every feature, and gives
            each order the quantiles of all past times, lies on it too. We also want sharpness. The
            interval score and the CRPS measure both.
            """
        ),
        rubric={
            tr("Says that a calibrated forecast can be wide and uninformative"): 1,
            tr("Names a proper score, such as the CRPS or the interval score"): 1,
        },
        lines=3,
    )


QUESTION = Question(tr("Reading a calibration plot"), draw, solve, chapter=10, redraw_copies=True)
