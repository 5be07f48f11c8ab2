"""Chapter 4: fit three regression splines to a table, and choose one by leave-one-out errors."""

from dataclasses import dataclass
from textwrap import dedent
from typing import Any, NamedTuple

import numpy as np
from _basics import arrays, exactly, noticeable, reading
from numpy.random import Generator

from qlib.exams import (
    Data,
    Number,
    Part,
    Problem,
    Question,
    Sample,
    code_span,
    listed,
    require,
    table,
    tr,
)
from qlib.textbook.arrays import Floats
from qlib.textbook.splines import truncated_power
from qlib.textbook.statistics import quantile

KNOTS = 17
# Each model takes every sixth, every second or every knot, so the three are nested.
STRIDES = {"A": 6, "B": 2, "C": 1}
# Nearer to 1, the leave-one-out residual would depend on the rounding errors of the basis.
HIGHEST_LEVERAGE = 0.99999
# Given to the student, because scikit-learn's least squares takes truncated powers for dependent
# columns on some samples, and then returns another curve with no warning.
B_SPLINES = """\
from scipy.interpolate import BSpline


def b_splines(points, inner):
    t = [x.min()] * 4 + list(inner) + [x.max()] * 4
    return BSpline.design_matrix(points, t, 3).toarray()


"""


@dataclass
class Given:
    knots: list[float]
    x_new: float


class Fit(NamedTuple):
    knots: list[float]
    prediction: float
    training: float
    held_out: float
    gcv: float


def draw(rng: Generator, sample: Sample) -> Given:
    # Quantiles of the distinct values, so that ties in a lecturer's table repeat no knot.
    distinct = np.unique(arrays(sample)[0][:, 0])
    require(len(distinct) >= 2 * KNOTS, f"the first feature needs {2 * KNOTS} distinct values")
    knots = exactly(quantile(distinct, np.arange(1, KNOTS + 1) / (KNOTS + 1)))
    piece = rng.integers(5, 9)
    return Given(knots, *exactly([(knots[piece] + knots[piece + 1]) / 2]))


def solve(given: Given, sample: Sample) -> Problem:
    X, y = arrays(sample)
    fits = {
        name: _fit(X[:, 0], y, given.knots[stride - 1 :: stride], given.x_new)
        for name, stride in STRIDES.items()
    }
    text = tr(
        """
        {described} In the notebook, `x` is {feature} and `y` is the response. Fit three cubic
        regression splines (not natural ones) by least squares. The notebook has a function for
        their B-splines, and their inner knots as `knots`:

        {knots}
        """,
        described=sample.described,
        feature=code_span(sample.X.columns[0]),
        knots="\n".join(f"- {name}: ${listed(fit.knots)}$" for name, fit in fits.items()),
    )
    knots = "".join(f'    "{name}": [{listed(fit.knots)}],\n' for name, fit in fits.items())
    setup = f"{dedent(reading(sample, one_feature=True))}knots = {{\n{knots}}}"
    return Problem(text, [_training(fits, given.x_new, len(y)), _held_out(fits)], setup)


def _fit(x: Floats, y: Floats, knots: list[float], x_new: float) -> Fit:
    # Scaling x changes no curve, and keeps the truncated powers well enough conditioned.
    points, scaled_knots = ((np.array(v) - x.mean()) / x.std() for v in ([*x, x_new], knots))
    basis = truncated_power(points, scaled_knots, 3)
    Q, R = np.linalg.qr(basis[:-1])
    e, h = y - Q @ (Q.T @ y), np.sum(Q**2, axis=1)
    require(h.max() < HIGHEST_LEVERAGE, "one row alone decides a piece of the spline")
    prediction, mse = basis[-1] @ np.linalg.solve(R, Q.T @ y), np.mean(e**2)
    return Fit(knots, prediction, mse, np.mean((e / (1 - h)) ** 2), mse / (1 - h.mean()) ** 2)


def _training(fits: dict[str, Fit], x_new: float, n: int) -> Part:
    fit, parameters = fits["B"], [len(fit.knots) + 4 for fit in fits.values()]
    rows: dict[str, list[Any]] = {
        tr("Spline"): list(fits),
        tr("Parameters"): parameters,
        tr("Training MSE"): [fit.training for fit in fits.values()],
    }
    mistakes = {
        tr("That is the RSS. Divide it by n."): n * fit.training,
        tr("That divides by the degrees of freedom, not by n."): (
            n * fit.training / (n - parameters[1])
        ),
    }
    return Part(
        tr(
            """
            Give the prediction of spline B at $x = {x_new}$, and its training MSE. Explain why the
            order of the three training MSEs was known before any fit.
            """,
            x_new=x_new,
        ),
        tr(
            r"""
            With $K$ inner knots, one basis is $1$, $x$, $x^2$, $x^3$ and a $(x - \xi_k)_+^3$ for
            each knot. The B-splines make the same curves. Spline B predicts ${prediction}$.

            {table}

            Each spline's knots include those of the one before. A new knot adds a column, which
            can never raise the RSS. So C has the least training error on any data.
            """,
            prediction=fit.prediction,
            table=table(rows),
        ),
        numbers=[
            Number("prediction", tr("The prediction of B"), fit.prediction),
            Number(
                "training_mse",
                tr("The training MSE of B"),
                fit.training,
                mistakes=noticeable(fit.training, mistakes),
            ),
        ],
        rubric={tr("Says that the knots are nested, and that a column cannot raise the RSS"): 1},
        code=f"""
            def basis(points, inner):
                u, xi = ((np.array(v) - x.mean()) / x.std() for v in (points, inner))
                cubes = np.maximum(u[:, None] - xi, 0) ** 3
                return np.hstack([u[:, None] ** np.arange(4), cubes])


            beta = np.linalg.lstsq(basis(x, knots["B"]), y)[0]
            prediction = (basis([{x_new}], knots["B"]) @ beta)[0]
            training_mse = np.mean((y - basis(x, knots["B"]) @ beta) ** 2)
            """,
        starter=B_SPLINES + tr("# Fit spline B. Its B-splines add up to 1, so add no intercept."),
        lines=3,
    )


def _held_out(fits: dict[str, Fit]) -> Part:
    errors = {name: fit.held_out for name, fit in fits.items()}
    numbers = [
        Number(
            f"loo_{name.lower()}",
            tr("The leave-one-out MSE of {name}", name=name),
            fit.held_out,
            mistakes=noticeable(
                fit.held_out,
                {
                    tr("That is the training MSE."): fit.training,
                    tr("That is GCV, which gives every row the mean leverage."): fit.gcv,
                },
            ),
        )
        for name, fit in fits.items()
    ]
    return Part(
        tr(
            """
            Find the leave-one-out MSE of each spline. Keep the knots fixed, and let the end pieces
            continue as cubics beyond the rows of a fit. Which spline would you use? Explain the
            differences by bias and variance.
            """
        ),
        tr(
            """
            One fit is enough for each spline: the leave-one-out residual of row $i$ is
            $e_i / (1 - h_i)$, where $h_i$ is its leverage. Refitting $n$ times gives the same.

            {table}

            Spline {best} has the least error, so we choose it. With too few knots a spline cannot
            follow the curve, which is bias. With too many it follows the noise, which is variance.
            That is worst in the end pieces, where a row can have a leverage near $1$. The training
            MSE rewards the fall in bias, and does not count the variance.
            """,
            table=table({tr("Spline"): list(fits), tr("Leave-one-out MSE"): errors.values()}),
            best=min(errors, key=errors.__getitem__),
        ),
        numbers=numbers,
        rubric={
            tr("Chooses by the leave-one-out error, and not by the training error"): 1,
            tr("Links few knots to bias, and many to variance"): 1,
        },
        code="""
            def leave_one_out(inner):
                Q, _ = np.linalg.qr(basis(x, inner))
                e, h = y - Q @ (Q.T @ y), np.sum(Q**2, axis=1)
                return np.mean((e / (1 - h)) ** 2)


            loo_a, loo_b, loo_c = map(leave_one_out, knots.values())
            """,
        starter=tr("# Print the leave-one-out MSE of each spline."),
        lines=4,
    )


QUESTION = Question(
    tr("Choosing the knots"),
    draw,
    solve,
    chapter=4,
    data=Data("mcycle", ["times"], "accel", rows=95),
    redraw_copies=True,
)
