"""Chapter 1: read counts and quartiles from the graph of an ECDF, and turn it into a box plot."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from qlib.exams import Figure, Number, Part, Problem, Question, require, tr

# The heights are twentieths, so that each lies on a line of the grid.
STEPS, LONGEST = 20, 36


@dataclass
class Given:
    """The ECDF reaches `heights` twentieths at `times`. `first` and `last` are places in both."""

    calls: int
    times: list[int]
    heights: list[int]
    first: int
    last: int


def draw(rng: Generator) -> Given:
    # In every variant Q₃, and no other quartile, is at a step whose height is exactly its level.
    lower = np.sort(rng.choice([2, 3, 4, 6, 7, 8, 9, 11, 12, 13], 4, replace=False))
    heights = [*lower.tolist(), 15, int(rng.integers(16, 18)), 19, 20]
    gaps = [rng.integers(2, 8), *rng.integers(1, 4, 4), *rng.integers(2, 6, 2), rng.integers(4, 12)]
    times = np.cumsum(gaps).tolist()
    given = Given(
        STEPS * int(rng.integers(6, 25)),
        times,
        heights,
        int(rng.integers(3)),
        int(rng.integers(4, 7)),
    )
    q1, median, q3 = _quartiles(given)
    reach = 1.5 * (q3 - q1)
    require(times[0] < q1 < median < q3, "two lines of the box plot coincide")
    require(q1 - reach < times[0], "a value is below the lower fence")
    require(times[-2] + 1 <= q3 + reach <= times[-1] - 1, "not exactly one time is a dot")
    require(times[-1] < LONGEST, "a time is off the plot")
    return given


def solve(given: Given) -> Problem:
    text = tr(
        """
        The figure shows the ECDF of the lengths of {calls} simulated telephone calls, in whole
        minutes. Every step lies on a line of the grid. A filled dot belongs to the graph.
        """,
        calls=given.calls,
    )
    alt = tr("A staircase: the share of calls that last at most each number of minutes.")
    figure = Figure(partial(_paint_ecdf, given), alt, size=(6.2, 3.3))
    return Problem(text, [_counts(given), _box_plot(given)], figures=[figure])


def _quartiles(given: Given) -> list[int]:
    places = np.searchsorted(np.round(given.heights), [5, 10, 15])
    return [given.times[place] for place in places]


def _counts(given: Given) -> Part:
    F = np.append(0, given.heights) / STEPS
    a, b, n = given.times[given.first], given.times[given.last], given.calls
    under_a, at_a = F[given.first : given.first + 2]
    under_b, at_b = F[given.last : given.last + 2]
    equal, between = n * (at_a - under_a), n * (at_b - at_a)
    return Part(
        tr(
            """
            How many calls lasted exactly ${a}$ minutes? How many lasted more than ${a}$ minutes,
            but at most ${b}$?
            """,
            a=a,
            b=b,
        ),
        tr(
            r"""
            The jump at a value is the share of calls that equal it. At ${a}$ the graph jumps from
            ${under_a}$ to ${at_a}$, which makes ${n} \cdot ({at_a} - {under_a}) = {equal}$ calls.

            $\hat F(t)$ is the top of the jump, since it counts the values that are at most $t$. So
            the second count is
            $n\,[\hat F({b}) - \hat F({a})] = {n} \cdot ({at_b} - {at_a}) = {between}$.
            """,
            a=a,
            b=b,
            n=n,
            under_a=under_a,
            at_a=at_a,
            at_b=at_b,
            equal=equal,
            between=between,
        ),
        numbers=[
            Number("equal", tr("Calls of exactly that length"), equal, tolerance=0.1),
            Number(
                "between",
                tr("Calls in that range"),
                between,
                tolerance=0.1,
                mistakes={
                    tr("That includes the calls at the lower end."): between + equal,
                    tr("That leaves out the calls at the upper end."): n * (under_b - at_a),
                },
            ),
        ],
        code=f"equal, between = {n} * ({at_a} - {under_a}), {n} * ({at_b} - {at_a})",
        lines=2,
    )


def _box_plot(given: Given) -> Part:
    q1, median, q3 = _quartiles(given)
    fence, (whisker, dot) = q3 + 1.5 * (q3 - q1), given.times[-2:]
    next_step = given.times[given.times.index(q3) + 1]
    alt = tr("The box plot of the calls, with its upper fence as a dotted line.")
    return Part(
        tr(
            r"""
            A quantile $Q(\tau)$ is the smallest value at which the ECDF reaches $\tau$. Find the
            three quartiles, and describe or sketch the box plot. Where is its upper fence, and
            where does its upper whisker end?
            """
        ),
        tr(
            r"""
            Go across at the heights $0.25$, $0.5$ and $0.75$ to the staircase, and then down. That
            gives $Q_1 = {q1}$, the median ${median}$, and $Q_3 = {q3}$. A whole step has the height
            $0.75$, and its left end is the smallest value that reaches it.

            The upper fence is ${q3} + 1.5 \cdot ({q3} - {q1}) = {fence}$. A whisker ends at the
            last data value within its fence, so the whiskers end at ${least}$ and ${whisker}$.
            The calls of ${dot}$ minutes are drawn as a dot.
            """,
            q1=q1,
            median=median,
            q3=q3,
            fence=fence,
            least=given.times[0],
            whisker=whisker,
            dot=dot,
        ),
        numbers=[
            Number(
                "fence",
                tr("The upper fence"),
                fence,
                tolerance=0.1,
                mistakes={
                    tr("The fence is measured from Q₃."): fence - q3 + median,
                    tr("Q₃ is the left end of its step."): next_step + 1.5 * (next_step - q1),
                },
            ),
            Number(
                "whisker",
                tr("The end of the upper whisker"),
                whisker,
                tolerance=0.1,
                mistakes={
                    tr("A whisker ends at a data value, not at the fence."): fence,
                    tr("That value is beyond the fence, so it is a dot."): dot,
                },
            ),
        ],
        rubric={
            tr("The box has the right quartiles and median"): 1,
            tr("The lower whisker ends at the least value, and the largest is a dot"): 1,
        },
        code=f"""
            fence = {q3} + 1.5 * ({q3} - {q1})
            whisker = max(t for t in {given.times} if t <= fence)
            """,
        solution_figures=[Figure(partial(_paint_box, given, fence), alt, size=(6.2, 1.2))],
    )


def _paint_ecdf(given: Given, figure: Any) -> None:
    axes, F = figure.subplots(), np.append(0, given.heights) / STEPS
    axes.hlines(F, [0, *given.times], [*given.times, LONGEST], color="black", zorder=3)
    dots = {"s": 16, "edgecolors": "black", "zorder": 4, "clip_on": False}
    axes.scatter(given.times, F[:-1], facecolors="white", **dots)
    axes.scatter(given.times, F[1:], facecolors="black", **dots)
    axes.set(ylim=(-0.02, 1.02), yticks=np.arange(11) / 10, ylabel=tr("ECDF"))
    axes.set_yticks(np.arange(STEPS + 1) / STEPS, minor=True)
    _minutes(axes)
    axes.grid(which="major", color="0.7", linewidth=0.5)
    axes.grid(which="minor", color="0.85", linewidth=0.5)


def _paint_box(given: Given, fence: float, figure: Any) -> None:
    axes, (q1, median, q3) = figure.subplots(), _quartiles(given)
    axes.plot([q1, q3, q3, q1, q1], [-1, -1, 1, 1, -1], "k-")
    axes.plot([median, median], [-1, 1], "k-")
    axes.hlines([0, 0], [given.times[0], q3], [q1, given.times[-2]], color="black")
    axes.plot(given.times[-1], 0, "ko")
    axes.axvline(fence, color="black", linestyle=":")
    axes.set(ylim=(-2, 2), yticks=[])
    _minutes(axes)


def _minutes(axes: Any) -> None:
    axes.set(xlim=(0, LONGEST), xticks=range(0, LONGEST + 1, 2), xlabel=tr("Length (minutes)"))
    axes.set_xticks(range(LONGEST + 1), minor=True)


QUESTION = Question(tr("From an ECDF to a box plot"), draw, solve, chapter=1, redraw_copies=True)
