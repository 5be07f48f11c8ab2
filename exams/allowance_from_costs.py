"""Chapter 11: from two costs to an allowance, when one flight was cancelled."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, tr
from qlib.textbook.quantile_regression import pinball
from qlib.textbook.statistics import quantile

FLIGHTS = 8


@dataclass
class Given:
    delays: list[float]
    rebooked: float
    underage: float
    overage: float


def draw(rng: Generator) -> Given:
    underage, overage = rng.integers(3, 20), rng.integers(2, 10)
    tau = underage / (underage + overage)
    # In these ranges the cancelled flight moves the quantile by one place, and is never itself it.
    require(5 / 8 < tau < 5 / 7 or 6 / 8 < tau < 6 / 7, "the cancellation changes nothing")
    delays = rng.integers(5, 25) + np.cumsum(rng.integers(3, 14, FLIGHTS - 1))
    rebooked = 10 * rng.integers(15, 31)
    return Given(rng.permutation(delays).tolist(), int(rebooked), int(underage), int(overage))


def solve(given: Given) -> Problem:
    return Problem(
        tr(
            """
            A travel office adds one allowance to every flight. Each minute by which the delay
            exceeds the allowance costs {underage} dollars, and each unused minute costs {overage}
            dollars. Of {flights} past flights, {flown} had the delays ${delays}$ minutes. The other
            was cancelled, and its traveller arrived {rebooked} minutes late. Work by hand.
            """,
            underage=given.underage,
            overage=given.overage,
            flights=FLIGHTS,
            flown=FLIGHTS - 1,
            delays=listed(given.delays),
            rebooked=given.rebooked,
        ),
        [_best(given), _without_the_cancellation(given)],
    )


def _level(given: Given) -> float:
    return given.underage / (given.underage + given.overage)


def _best(given: Given) -> Part:
    y, tau = np.array([*given.delays, given.rebooked]), _level(given)
    a = quantile(y, tau)
    short, spare = np.maximum(y - a, 0).sum(), np.maximum(a - y, 0).sum()
    total = given.underage * short + given.overage * spare
    dropped = y - quantile(y[:-1], tau)
    dropped_cost = np.maximum(given.underage * dropped, -given.overage * dropped).mean()
    # The allowance is one of the given delays, so it has no box: a copied number must not score.
    return Part(
        tr(
            """
            Find the level of the quantile that minimises the cost, the best allowance for these
            flights, and its mean cost for one flight.
            """
        ),
        tr(
            r"""
            The level is $\tau = c_u / (c_u + c_o) = {tau}$. The sorted delays are ${ordered}$.
            Since ${flights} \tau = {position}$, the quantile is value number {rank}, which is
            ${a}$.

            The delays above it exceed it by ${short}$ minutes in all, and the others leave
            ${spare}$ unused. The mean cost is $({underage} \cdot {short} + {overage} \cdot {spare})
            / {flights} = {cost}$ dollars.
            """,
            tau=tau,
            ordered=listed(np.sort(y)),
            flights=FLIGHTS,
            position=FLIGHTS * tau,
            rank=np.sum(y <= a),
            a=a,
            short=short,
            spare=spare,
            underage=given.underage,
            overage=given.overage,
            cost=total / FLIGHTS,
        ),
        numbers=[
            Number(
                "tau",
                tr("The level"),
                tau,
                tolerance=0.005,
                share=True,
                mistakes={tr("The costs are swapped."): 1 - tau},
            ),
            Number(
                "cost",
                tr("Its mean cost"),
                total / FLIGHTS,
                tolerance=0.06,
                weight=2,
                mistakes={
                    tr("Count the cancelled flight when you find the quantile."): dropped_cost,
                    tr("That is the total over the flights."): total,
                    tr("That is the pinball loss. Give the cost in dollars."): pinball(y, a, tau),
                },
            ),
        ],
        rubric={tr("Counts the cancelled flight as the largest delay, and finds the quantile"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook.statistics import quantile

            y = np.array([{listed(y)}])
            c_u, c_o = {given.underage}, {given.overage}
            tau = c_u / (c_u + c_o)
            allowance = quantile(y, tau)
            cost = np.maximum(c_u * (y - allowance), c_o * (allowance - y)).mean()
            """,
        lines=7,
    )


def _without_the_cancellation(given: Given) -> Part:
    y, tau = np.array([*given.delays, given.rebooked]), _level(given)
    best, a = quantile(y, tau), quantile(y[:-1], tau)
    above = np.sum(y > a)
    extra = (best - a) * (given.underage * above - given.overage * (FLIGHTS - above)) / FLIGHTS
    return Part(
        tr(
            """
            An analyst drops the cancelled flight, and finds the best allowance for the others. By
            how much does that raise the mean cost over all {flights} flights? Why is it wrong to
            drop the flight? Would the best allowance change if its traveller had arrived twice as
            late?
            """,
            flights=FLIGHTS,
        ),
        tr(
            r"""
            With {flown} values the quantile is number {rank}, which is ${a}$. It is ${shorter}$
            minutes shorter. In each of those minutes {above} flights cost more and {below} cost
            less, so the mean cost rises by ${shorter} \cdot ({above} \cdot {underage} - {below}
            \cdot {overage}) / {flights} = {extra}$ dollars.

            The delay is missing because it is large, so dropping it biases the quantile downwards.
            A still larger value would change nothing: a quantile only counts the values above it.
            """,
            flown=FLIGHTS - 1,
            rank=np.sum(y <= a),
            a=a,
            shorter=best - a,
            above=above,
            below=FLIGHTS - above,
            underage=given.underage,
            overage=given.overage,
            flights=FLIGHTS,
            extra=extra,
        ),
        numbers=[
            Number(
                "extra",
                tr("The rise in the mean cost"),
                extra,
                tolerance=0.06,
                mistakes={tr("That is the rise in the total cost."): FLIGHTS * extra},
            )
        ],
        rubric={
            tr("Explains that the missing delay is a large one, so dropping it is a bias"): 1,
            tr("Explains that a quantile does not depend on how far above it a value lies"): 1,
        },
        code="""
            shorter = quantile(y[:-1], tau)
            extra = np.maximum(c_u * (y - shorter), c_o * (shorter - y)).mean() - cost
            """,
        lines=7,
    )


QUESTION = Question(tr("An allowance from costs"), draw, solve, chapter=11, redraw_copies=True)
