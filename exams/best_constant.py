"""The first question of the 2026 exam: minimise the pinball loss of a constant, by hand."""

from dataclasses import dataclass

import numpy as np
from _feedback import INTERPOLATED, SUMMED, SWAPPED
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.quantile_regression import pinball
from qlib.textbook.statistics import quantile


@dataclass
class Given:
    y: list[float]
    tau: float
    edition: int = 1  # Stored papers of edition 1 have boxes for the best c, as in 2026.


def draw(rng: Generator) -> Given:
    # At these levels the best c is the second of six values from one end: never an extreme.
    tau = rng.choice([0.2, 0.3, 0.7, 0.8])
    # Close values and then a far one, as in the original.
    y = np.cumsum([rng.integers(10, 40), *rng.integers(1, 10, 4), rng.integers(10, 25)])
    require(y.sum() % 6 == 0 and y.mean() not in y, "the mean is awkward by hand, or is a value")
    return Given(y.tolist(), float(tau), edition=2)


def solve(given: Given) -> Problem:
    y = np.array(given.y)
    return Problem(
        tr(
            r"""
            A model predicts the same constant $c$ for each of the values $y = ({y})$. Its mean
            pinball loss at the level $\tau$ is

            $$L(c) = \frac{{1}}{{n}} \sum_{{i=1}}^n \rho_\tau(y_i - c),$$

            where $\rho_\tau(e) = \max\{{\tau e, (\tau - 1) e\}}$. Work by hand.
            """,
            y=listed(y),
        ),
        [_one_best(y, given.tau, given.edition), _many_best(y, given.edition)],
    )


def _losses(y: Floats, tau: float) -> str:
    """The loss at each value, from how far the others lie above and below it."""
    e = np.subtract.outer(y, y)
    return table(
        {
            "$c$": y,
            tr("$A$, the total distance of the values above $c$"): e.clip(min=0).sum(axis=0),
            tr("$B$, the total distance of the values below $c$"): (-e).clip(min=0).sum(axis=0),
            rf"$L(c) = ({show(tau)} A + {show(1 - tau)} B) / {len(y)}$": [
                pinball(y, c, tau) for c in y
            ],
        }
    )


def _one_best(y: Floats, tau: float, edition: int) -> Part:
    n, c = len(y), quantile(y, tau)
    loss, below = pinball(y, c, tau), np.sum(y < c)
    require(below < n * tau < below + 1, "the minimum is flat")
    swapped = quantile(y, 1 - tau)
    least = Number(
        "loss",
        tr("The least loss"),
        loss,
        mistakes={SUMMED: n * loss, SWAPPED: pinball(y, swapped, 1 - tau)},
    )
    ask = tr(r"For $\tau = {tau}$, find the $c$ that minimises $L$, and the least loss.", tau=tau)
    if edition == 1:
        mistakes = {
            SWAPPED: swapped,
            tr("That is the mean, which minimises the squared loss."): np.mean(y),
            INTERPOLATED: np.quantile(y, tau),
        }
        numbers, comparison = [Number("c", tr("The best $c$"), c, mistakes=mistakes), least], ""
    else:
        # The best c is one of the given values, so it is left to the marks for the working.
        at_mean = pinball(y, y.mean(), tau)
        mistakes = {SUMMED: n * (at_mean - loss), tr("That is the loss at the mean."): at_mean}
        excess = Number("excess", tr("The rise in the loss"), at_mean - loss, mistakes=mistakes)
        numbers = [least, excess]
        ask += " " + tr("By how much does the loss rise if $c$ is the mean of the values instead?")
        comparison = tr(
            "At the mean, ${mean}$, the loss is ${at_mean}$: a rise of ${rise}$.",
            mean=y.mean(),
            at_mean=at_mean,
            rise=excess.value,
        )
    return Part(
        ask,
        tr(
            r"""
            $L$ is convex and piecewise linear, with corners only at the values, so it is enough to
            try those. A value above $c$ costs $\tau$ per unit, and a value below it $1 - \tau$.

            {table}

            The least loss is ${loss}$, at $c = {c}$. This is the quantile at level $\tau$: the
            share of values below $c$ is ${below}/{n} \le {tau}$, and the share at or below it is
            ${at_most}/{n} \ge {tau}$. {comparison}
            """,
            table=_losses(y, tau),
            loss=loss,
            c=c,
            below=below,
            n=n,
            tau=tau,
            at_most=below + 1,
            comparison=comparison,
        ),
        numbers=numbers,
        rubric={
            tr(r"Weights values above $c$ by $\tau$, and values below it by $1 - \tau$"): 1,
            tr("Finds the best $c$, and justifies it by the corners or the quantile condition"): 1,
        },
        code=f"""
            import numpy as np
            from qlib.textbook.quantile_regression import pinball

            y = np.array([{listed(y)}])
            c = min(y, key=lambda value: pinball(y, value, tau={show(tau)}))
            loss = pinball(y, c, tau={show(tau)})
            excess = pinball(y, y.mean(), tau={show(tau)}) - loss
            """,
        lines=7,
    )


def _many_best(y: Floats, edition: int) -> Part:
    n = len(y)
    low, high = y[n // 2 - 1], y[n // 2]
    loss = pinball(y, low, 0.5)
    if edition == 1:
        ask = tr(r"Do the same for $\tau = 0.5$. Is the best $c$ unique? Explain.")
        ending = tr("Any such $c$ is marked right.")
        best = Number(
            "median",
            tr("A best $c$ (one number)"),
            (low + high) / 2,
            tolerance=(high - low) / 2,
            also=[low, high, np.median(y)],
        )
    else:
        ask = tr(
            r"For $\tau = 0.5$, find every $c$ that minimises $L$, and the least loss. Explain."
        )
        ending = tr("Its ends are ${width}$ apart.", width=high - low)
        best = Number("width", tr("The largest best $c$ minus the smallest"), high - low)
    comment = tr("The middle of the flat stretch.")
    return Part(
        ask,
        tr(
            """
            Now both sides cost $0.5$ per unit.

            {table}

            The least loss is ${loss}$, and **every** $c$ in $[{low}, {high}]$ attains it. Inside
            that interval {half} values lie on each side, so a move of $c$ saves on one side what it
            costs on the other, and $L$ is flat. {ending}
            """,
            table=_losses(y, 0.5),
            loss=loss,
            low=low,
            high=high,
            half=n // 2,
            ending=ending,
        ),
        numbers=[
            best,
            Number(
                "median_loss",
                tr("The least loss"),
                loss,
                mistakes={
                    SUMMED: n * loss,
                    tr("That is the mean absolute error; at τ = 0.5 the loss is half of it."): 2
                    * loss,
                },
            ),
        ],
        rubric={
            tr("Gives the whole interval of minimisers"): 1,
            tr("Explains that the slope is zero there, with as many values on each side"): 1,
        },
        code=f"""
            median = (y[{n // 2 - 1}] + y[{n // 2}]) / 2  # {comment}
            width = y[{n // 2}] - y[{n // 2 - 1}]
            median_loss = pinball(y, median, tau=0.5)
            """,
        lines=6,
    )


QUESTION = Question(
    tr("The best constant"),
    draw,
    solve,
    chapter=5,
    original=Given([1, 2, 3, 10], 0.8),
    redraw_copies=True,
)
