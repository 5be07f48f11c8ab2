"""Chapter 5: what the picture of an exact quantile line says of its level, and of an outlier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from _lines import quantile_line
from numpy.random import Generator

from qlib.exams import Choice, Figure, Number, Part, Problem, Question, require, tr

ROWS = 25
# Every other point is this far from the line, so that its side can be seen.
CLEARANCE = 0.9


@dataclass
class Given:
    """`e` holds the residuals, two of them zero. `move` picks what is done to the row `marked`."""

    x: list[float]
    e: list[float]
    intercept: float
    slope: float
    marked: int
    move: int
    order: list[int]


def draw(rng: Generator) -> Given:
    x = (np.linspace(1, 19, ROWS) + rng.uniform(-0.15, 0.15, ROWS)).round(2)
    y = 14 + rng.uniform(0.3, 0.7) * x + rng.uniform(-4, 4, ROWS)
    intercept, slope = quantile_line(x, y, 0.5 + rng.choice([-1, 1]) * rng.uniform(0.12, 0.36))
    e = (y - intercept - slope * x).round(2)
    e += CLEARANCE * np.sign(e)  # No sign changes, so the line is still the exact fit.
    move = int(rng.integers(4))
    side = np.flatnonzero((e > 0 if move % 2 else e < 0) & (np.abs(x - 10) < 6))
    require(len(side) > 0, "no point can be marked")
    marked = int(side[np.argmax(np.abs(e[side]))])
    return Given(
        x.tolist(), e.tolist(), intercept, slope, marked, move, rng.permutation(4).tolist()
    )


def solve(given: Given) -> Problem:
    x, e = np.array(given.x), np.array(given.e)
    line = given.intercept + given.slope * x

    def paint(figure: Any) -> None:
        axes, y = figure.subplots(), line + e
        axes.plot(x, line, color="0.3", linewidth=1)
        axes.plot(x, y, "o", color="black", markersize=4)
        place = x[given.marked], y[given.marked]
        axes.plot(*place, "o", color="black", markersize=11, fillstyle="none")
        axes.set(xlabel="x", ylabel="y")
        axes.margins(y=0.08)

    text = tr(
        r"""
        The line is an exact linear quantile regression, with an intercept, of these {rows}
        simulated points. It passes through two of them.
        """,
        rows=ROWS,
    )
    figure = Figure(paint, tr("The points, one of them circled, and the line."), size=(5, 2.9))
    return Problem(text, [_level(int(np.sum(e < 0))), _moved(given)], figures=[figure])


def _level(below: int) -> Part:
    above = ROWS - below - 2
    swapped = tr("The level is the share below the line, and not the share above it.")
    return Part(
        tr(
            r"""
            Count the points below the line, on it and above it. Which limits for the level $\tau$
            follow from these counts? Explain why, by moving the line up or down.
            """
        ),
        tr(
            r"""
            There are ${below}$ points below the line and two on it. So
            ${below}/{rows} \le \tau \le {up_to}/{rows}$, that is, ${least} \le \tau \le {most}$.

            Raise the line a little. Each point below it or on it costs $1 - \tau$ more for each
            unit, and each point above costs $\tau$ less. At a minimum that cannot lower the loss,
            which gives the upper limit. Lowering the line gives the other.
            """,
            below=below,
            rows=ROWS,
            up_to=below + 2,
            least=below / ROWS,
            most=(below + 2) / ROWS,
        ),
        numbers=[
            Number(
                "least",
                tr("The lower limit"),
                below / ROWS,
                share=True,
                mistakes={swapped: above / ROWS},
            ),
            Number(
                "most",
                tr("The upper limit"),
                (below + 2) / ROWS,
                share=True,
                mistakes={swapped: (above + 2) / ROWS},
            ),
        ],
        rubric={tr("Argues that no shift of the line may lower the loss"): 2},
        code=f"least, most = {below} / {ROWS}, ({below} + 2) / {ROWS}",
        lines=4,
    )


def _moved(given: Given) -> Part:
    is_sideways, is_above = divmod(given.move, 2)
    stays = tr("It stays where it is, with the same slope.")
    turns = tr("It turns towards that point, and gets a different slope.")
    little = tr("It shifts a little that way, with the same slope.")
    far = tr("It shifts to that point, with the same slope.")
    if is_sideways:
        ask = tr(
            "By a typing error, the circled point moves very far to the right, at the same height."
        )
    elif is_above:
        ask = tr("By a typing error, the circled point moves very far straight up.")
    else:
        ask = tr("By a typing error, the circled point moves very far straight down.")
    only_sign = tr("Only the sign of a residual enters the subgradient, and not its size.")
    leverage = tr("The sign of a residual is multiplied by its x, so a far x has a large pull.")
    wrong = dict.fromkeys((stays, turns, little, far), leverage if is_sideways else only_sign)
    right = turns if is_sideways else stays
    del wrong[right]
    return Part(
        tr("{change} The line is fitted again. What happens to it, and why?", change=ask),
        tr(
            r"""
            A row adds $s_i x_i$ to the subgradient, where $s_i$ depends only on the side of the
            line on which it lies. Moving it up or down on its own side changes nothing, so the line
            stays optimal. But nothing limits $x_i$. A row far to the right outweighs all the others
            in the slope, and the line turns towards it.
            """
        ),
        numbers=[Choice("line", tr("The line"), right, wrong, order=given.order)],
        rubric={tr("Gives the row's term in the subgradient as the reason"): 1},
        lines=3,
    )


QUESTION = Question(tr("A quantile line in a picture"), draw, solve, chapter=5, redraw_copies=True)
