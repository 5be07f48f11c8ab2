"""Chapter 5: fit a quantile on the logarithmic scale, and transform it back."""

from dataclasses import dataclass

import numpy as np
from _basics import rounded
from _lines import quantile_line
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, code_span, require, tr
from qlib.textbook.least_squares import least_squares, with_ones
from qlib.textbook.quantile_regression import pinball


@dataclass
class Given:
    tau: float
    x: float


def draw(rng: Generator, sample: Sample) -> Given:
    x = sample.X.iloc[:, 0]
    require(min(x.min(), sample.y.min()) > 0, "the first feature and the response must be positive")
    place = rounded(x.quantile(rng.uniform(0.6, 0.97)), 3)
    return Given(float(rng.choice([0.15, 0.25, 0.75, 0.85])), place)


def solve(given: Given, sample: Sample) -> Problem:
    x, y, tau = sample.X.iloc[:, 0].to_numpy(float), sample.y.to_numpy(float), given.tau
    u, v, at = np.log(x), np.log(y), np.log(given.x)
    intercept, slope = quantile_line(u, v, tau)
    predicted = np.exp(intercept + slope * at)
    loss = pinball(y, np.exp(intercept + slope * u), tau)
    beta = least_squares(with_ones(u), v)
    factor = np.mean(np.exp(v - with_ones(u) @ beta))
    fit = Part(
        tr(
            r"""
            Fit the linear quantile regression of $\ln y$ on $\ln x$ at $\tau = {tau}$, with any
            exact solver and no penalty. Predict the quantile of $y$ itself at $x = {x}$. Give also
            the mean pinball loss of such predictions of $y$, over all the rows.
            """,
            tau=tau,
            x=given.x,
        ),
        tr(
            r"""
            The line has the intercept ${intercept}$ and the slope ${slope}$. At $\ln x = {at}$ it
            gives ${logarithm}$, whose exponential is ${predicted}$. The loss in the units of $y$ is
            ${loss}$.
            """,
            intercept=intercept,
            slope=slope,
            at=at,
            logarithm=np.log(predicted),
            predicted=predicted,
            loss=loss,
        ),
        numbers=[
            Number(
                "predicted",
                tr("The predicted quantile"),
                predicted,
                mistakes={
                    tr("That is the quantile of ln y. Transform it back."): np.log(predicted),
                    tr("That is least squares on the logarithms."): np.exp(beta @ [1, at]),
                },
                weight=2,
            ),
            Number(
                "loss",
                tr("The mean pinball loss"),
                loss,
                mistakes={
                    tr("That is the loss of the logarithms."): pinball(
                        v, intercept + slope * u, tau
                    )
                },
            ),
        ],
        rubric={tr("Code: fits the logarithms at the given level, with an intercept"): 1},
        code=f"""
            from scipy.optimize import linprog

            # {tr("The unknowns are the coefficients, and both parts of each residual.")}
            n, tau = len(y), {tau}
            X = np.column_stack([np.ones(n), np.log(x)])
            beta = linprog(
                np.concatenate([[0, 0], np.full(n, tau), np.full(n, 1 - tau)]),
                A_eq=np.hstack([X, np.eye(n), -np.eye(n)]),
                b_eq=np.log(y),
                bounds=[(None, None)] * 2 + [(0, None)] * (2 * n),
            ).x[:2]
            predicted = np.exp(beta @ [1, np.log({given.x})])
            e = y - np.exp(X @ beta)
            loss = np.maximum(tau * e, (tau - 1) * e).mean()
            """,
        starter=tr("# Fit the logarithms, and transform the predictions back."),
        lines=0,
    )
    why = Part(
        tr(
            r"""
            Why may you transform a quantile back in this way? A colleague fits least squares to
            the logarithms, and calls the exponential of that fit the mean of $y$. Is it too high,
            too low or right? Support your answer with the residuals of that fit.
            """
        ),
        tr(
            r"""
            The exponential is increasing, so it keeps the order of the values. The share below a
            prediction is the same on both scales.

            The mean has no such property. The residuals $e_i$ of the logarithms have the mean zero,
            but the exponential is convex, so the mean of $\exp e_i$ exceeds one. Here it is
            ${factor}$. The colleague's value is too low by about that factor.
            """,
            factor=factor,
        ),
        rubric={
            tr("Says that an increasing function keeps the order, and so the quantiles"): 1,
            tr("Shows that the transformed mean is too low"): 2,
        },
        code="""
            e = np.log(y) - X @ np.linalg.lstsq(X, np.log(y))[0]
            print(round(np.exp(e).mean(), 4))
            """,
        starter=tr("# Fit least squares to the logarithms, and look at its residuals."),
        lines=5,
    )
    text = tr(
        "{described} Call {feature} $x$, and the response $y$.",
        described=sample.described,
        feature=code_span(sample.X.columns[0]),
    )
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)
        x, y = table[:, 0], table[:, -1]
        """
    return Problem(text, [fit, why], setup)


QUESTION = Question(
    tr("Quantiles in logarithms"),
    draw,
    solve,
    chapter=5,
    data=Data("ames", ["Gr_Liv_Area"], "Sale_Price", rows=150),
    redraw_copies=True,
)
