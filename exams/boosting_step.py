"""Chapter 10: one step of gradient boosting, under the squared loss and the pinball loss."""

from dataclasses import dataclass

import numpy as np
from _feedback import INTERPOLATED
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.statistics import quantile

ROWS, LEFT = 6, 3
NO_RATE = tr("The leaf's value must be multiplied by the learning rate.")


@dataclass
class Given:
    y: list[float]
    eta: float
    tau: float


def draw(rng: Generator) -> Given:
    # Both leaves and the whole sample have whole means, so every paper's arithmetic is as easy.
    means = rng.integers(20, 40) + np.array([[0], [2 * rng.integers(4, 13)]])
    deviations = rng.integers(-9, 10, (2, LEFT - 1))
    y = (means + np.column_stack([deviations, -deviations.sum(axis=1)])).ravel()
    require(len(set(y)) == ROWS, "two responses are equal")
    # At these levels no quantile of three or six values is a flat minimum.
    tau = rng.choice([0.3, 0.4, 0.6, 0.7])
    return Given(y.tolist(), float(rng.choice([0.2, 0.3, 0.4, 0.6])), float(tau))


def solve(given: Given) -> Problem:
    y, x = np.array(given.y), np.arange(1, ROWS + 1)
    parts = [_squared(y, given.eta), _pinball(y, given.eta, given.tau)]
    text = tr(
        r"""
        Gradient boosting starts from the best constant $f_0$, and adds one stump with the learning
        rate $\eta = {eta}$. Take the stump's cut as given: the left leaf has the rows with
        $x \le {cut}$. Work by hand.

        {table}
        """,
        eta=given.eta,
        cut=LEFT + 0.5,
        table=table({"$x$": x, "$y$": y}),
    )
    return Problem(text, parts)


def _squared(y: Floats, eta: float) -> Part:
    start = y.mean()
    e = y - start
    left, right = e[:LEFT].mean(), e[LEFT:].mean()
    fit = start + eta * right
    return Part(
        tr("Under the squared loss, find the value of the left leaf, and the prediction $f_1(5)$."),
        tr(
            r"""
            The start is the mean, $f_0 = {start}$. The pseudo-residuals are the residuals,
            $e = ({e})$. Each leaf takes their mean: ${left}$ on the left and ${right}$ on the
            right. So $f_1(5) = {start} + {eta} \cdot {right} = {fit}$.
            """,
            start=start,
            e=listed(e),
            left=left,
            right=right,
            eta=eta,
            fit=fit,
        ),
        numbers=[
            Number(
                "leaf",
                tr(r"The left leaf, before it is multiplied by $\eta$"),
                left,
                mistakes={
                    tr("A leaf takes the mean of the residuals, not of y."): y[:LEFT].mean(),
                    tr("A residual is y minus the prediction."): -left,
                },
            ),
            Number("mean_fit", "$f_1(5)$", fit, mistakes={NO_RATE: start + right}),
        ],
        rubric={tr("Starts from the mean, and fits the leaves to the residuals"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook.statistics import quantile

            y, eta = np.array([{listed(y)}]), {show(eta)}
            e = y - y.mean()
            leaf, mean_fit = e[:{LEFT}].mean(), y.mean() + eta * e[{LEFT}:].mean()
            """,
    )


def _pinball(y: Floats, eta: float, tau: float) -> Part:
    start = quantile(y, tau)
    e = y - start
    r = tau - (e < 0)
    numbers, values, rough = [], [], np.quantile(y, tau)
    for name, x, rows in [("left_fit", 2, slice(LEFT)), ("right_fit", 5, slice(LEFT, None))]:
        value = quantile(e[rows], tau)
        mistakes = {
            NO_RATE: start + value,
            tr("A leaf takes a quantile of its residuals, not the mean of its pseudo-residuals."): (
                start + eta * r[rows].mean()
            ),
            INTERPOLATED: rough + eta * np.quantile(y[rows] - rough, tau),
        }
        numbers.append(Number(name, f"$f_1({x})$", start + eta * value, mistakes=mistakes))
        values.append(value)
    return Part(
        tr(
            r"""
            Start again, under the pinball loss at $\tau = {tau}$. Write down the pseudo-residuals,
            and find $f_1(2)$ and $f_1(5)$. A quantile is the smallest value at which the ECDF
            reaches $\tau$.
            """,
            tau=tau,
        ),
        tr(
            r"""
            The start is the quantile of $y$, $f_0 = {start}$. The pseudo-residual is $\tau - 1$ for
            a negative residual, and $\tau$ for a positive one. At zero, anything between the two is
            right.

            {table}

            The pseudo-residuals serve only to choose the cut. Each leaf takes the quantile of its
            residuals: ${left}$ on the left and ${right}$ on the right. Multiply by $\eta$ and add
            $f_0$: $f_1(2) = {left_fit}$ and $f_1(5) = {right_fit}$.
            """,
            start=start,
            table=table({"$x$": range(1, ROWS + 1), tr("Residual"): e, tr("Pseudo-residual"): r}),
            left=values[0],
            right=values[1],
            left_fit=numbers[0].value,
            right_fit=numbers[1].value,
        ),
        numbers=numbers,
        rubric={
            tr(r"The pseudo-residuals are $\tau$ and $\tau - 1$, on the right sides"): 1,
            tr("Each leaf takes the quantile of its residuals"): 1,
        },
        code=f"""
            start = quantile(y, {show(tau)})
            left_fit = start + eta * quantile(y[:{LEFT}] - start, {show(tau)})
            right_fit = start + eta * quantile(y[{LEFT}:] - start, {show(tau)})
            """,
    )


QUESTION = Question(tr("One step of boosting"), draw, solve, chapter=10, redraw_copies=True)
