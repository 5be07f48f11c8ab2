"""Chapter 8: from a ROC curve to a confusion matrix, and to the cut-off of most profit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from qlib.exams import Figure, Number, Part, Problem, Question, listed, require, tr
from qlib.textbook.arrays import Floats

NAMES = "PQR"
# The points lie on the lines of the grid, so that each can be read exactly.
GRID = 0.1


@dataclass
class Given:
    """The shares of the goods and of the bads refused at each point, and the point of part a."""

    false_positive: list[float]
    sensitivity: list[float]
    point: int
    goods: int
    bads: int
    earns: int
    loses: int


def draw(rng: Generator) -> Given:
    x = np.sort(rng.choice(np.arange(1, 8), 3, replace=False))
    y = np.sort(rng.choice(np.arange(3, 10), 3, replace=False))
    slopes = np.diff([0, *y, 10]) / np.diff([0, *x, 10])
    require(np.all(np.diff(slopes) < 0), "the curve does not bend one way")
    given = Given(
        (GRID * x).round(1).tolist(),
        (GRID * y).round(1).tolist(),
        int(rng.integers(3)),
        100 * int(rng.integers(11, 20)),
        10 * int(rng.integers(11, 30)),
        10 * int(rng.integers(3, 10)),
        100 * int(rng.integers(2, 10)),
    )
    *_, second, first = np.sort(_profits(given))
    require(second > 0 and first > 1.03 * second, "no cut-off is clearly best")
    return given


def _profits(given: Given) -> Floats:
    earned = given.earns * given.goods * (1 - np.array(given.false_positive))
    return earned - given.loses * given.bads * (1 - np.array(given.sensitivity))


def solve(given: Given) -> Problem:
    def paint(figure: Any) -> None:
        axes, ticks = figure.subplots(), GRID * np.arange(11)
        axes.plot([0, 1], [0, 1], color="0.4", linestyle="--", linewidth=1)
        axes.plot([0, *given.false_positive, 1], [0, *given.sensitivity, 1], color="black")
        axes.plot(given.false_positive, given.sensitivity, "o", color="black", markersize=5)
        for name, *place in zip(NAMES, given.false_positive, given.sensitivity, strict=True):
            axes.annotate(name, place, xytext=(-11, 4), textcoords="offset points")
        axes.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks)
        axes.set(xlabel=tr("False positive rate"), ylabel=tr("Sensitivity"))
        axes.grid(color="0.8", linewidth=0.5)

    text = tr(
        """
        This is the ROC curve of a scorecard on {goods} good and {bads} bad simulated loans. A bad
        loan is the positive class, and a loan that is classed as bad is refused. Three cut-offs are
        marked, each on a crossing of the grid.
        """,
        goods=given.goods,
        bads=given.bads,
    )
    figure = Figure(paint, tr("A ROC curve through three marked points."), size=(4, 3.3))
    return Problem(text, [_precision(given), _profit(given)], figures=[figure])


def _precision(given: Given) -> Part:
    rate, sensitivity = given.false_positive[given.point], given.sensitivity[given.point]
    false, true = rate * given.goods, sensitivity * given.bads
    return Part(
        tr(
            """
            Write down the confusion matrix at the cut-off {name}. What share of the refused
            applicants is bad?
            """,
            name=NAMES[given.point],
        ),
        tr(
            r"""
            The lender refuses ${sensitivity} \cdot {bads} = {true}$ bads and
            ${rate} \cdot {goods} = {false}$ goods. It accepts ${missed}$ bads and ${kept}$ goods.
            The precision is ${true} / ({true} + {false}) = {precision}$.
            """,
            sensitivity=sensitivity,
            bads=given.bads,
            true=true,
            rate=rate,
            goods=given.goods,
            false=false,
            missed=given.bads - true,
            kept=given.goods - false,
            precision=true / (true + false),
        ),
        numbers=[
            Number(
                "precision",
                tr("The precision"),
                true / (true + false),
                share=True,
                mistakes={
                    tr(
                        "That is the sensitivity, the share of the bads that is refused."
                    ): sensitivity,
                    tr("There are many more goods than bads. Use counts, not rates."): sensitivity
                    / (sensitivity + rate),
                },
                weight=2,
            )
        ],
        rubric={tr("Gives the four counts"): 1},
        code=f"""
            true, false = {sensitivity} * {given.bads}, {rate} * {given.goods}
            precision = true / (true + false)
            """,
        lines=4,
    )


def _profit(given: Given) -> Part:
    profits = _profits(given)
    return Part(
        tr(
            """
            An accepted good loan earns {earns} euros, and an accepted bad one loses {loses}. Which
            of the three cut-offs gives the largest total profit, and how large is it? Why should
            the lender not choose by accuracy?
            """,
            earns=given.earns,
            loses=given.loses,
        ),
        tr(
            """
            At each cut-off, add what the accepted goods earn, and subtract what the accepted bads
            lose. That gives $({profits})$ euros, so {name} is best.

            Accuracy counts both errors alike. Here an accepted bad loan costs more than a refused
            good one.
            """,
            profits=listed(profits),
            name=NAMES[profits.argmax()],
        ),
        numbers=[Number("profit", tr("The largest profit, in euros"), profits.max(), weight=2)],
        rubric={tr("Says that accuracy ignores the unequal costs of the two errors"): 1},
        code=f"""
            import numpy as np

            goods = {given.goods} * (1 - np.array({given.false_positive}))
            bads = {given.bads} * (1 - np.array({given.sensitivity}))
            profit = np.max({given.earns} * goods - {given.loses} * bads)
            """,
        lines=5,
    )


QUESTION = Question(tr("A cut-off from a ROC curve"), draw, solve, chapter=8, redraw_copies=True)
