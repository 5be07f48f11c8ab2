"""Chapter 4: find the fault in a report on a spline, and compute a GCV score and a band."""

import math
from dataclasses import dataclass

from _basics import rounded
from _steps import Step, find_the_fault
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr


@dataclass
class Given:
    """A smoothing spline's fit to `days` rows, and the `leverage` of one of them."""

    fault: int
    days: int
    df: int
    rss: int
    leverage: float


def draw(rng: Generator) -> Given:
    days = 10 * int(rng.integers(6, 13))
    return Given(
        int(rng.integers(len(_steps()))),
        days,
        int(rng.integers(6, 13)),
        10 * int(days * rng.uniform(1, 5)),
        int(rng.integers(6, 25)) / 100,
    )


def solve(given: Given) -> Problem:
    text = tr(
        """
        An analyst fits a town's daily demand for electricity by a cubic regression spline in the
        temperature. The table has {days} simulated days, which are independent. The steps below are
        from the analyst's report.
        """,
        days=given.days,
    )
    return Problem(text, [find_the_fault(_steps(), given.fault), _band(given)])


def _steps() -> list[Step]:
    return [
        Step(
            tr("We use B-splines in place of truncated powers, to reduce the rounding errors."),
            tr("Both bases make the same curves, and B-splines are far better conditioned."),
            tr("We use B-splines in place of truncated powers, to get a more flexible curve."),
            tr(
                """
                On the same knots, both bases make exactly the same curves. So a curve that was too
                stiff stays too stiff: only the coefficients and the rounding errors change. For
                more flexibility, add knots.
                """
            ),
        ),
        Step(
            tr("We estimate an intercept, and a coefficient for each B-spline but the first."),
            tr("The B-splines add up to one, so beside an intercept one of them must go."),
            tr("We estimate an intercept, and a coefficient for every one of the B-splines."),
            tr(
                """
                The B-splines add up to one, which is the intercept's column. So one column is
                aliased, and the coefficients have no unique values or standard errors. Drop one
                B-spline, or the intercept. The curve stays the same.
                """
            ),
        ),
        Step(
            tr("We choose the number of knots that has the least cross-validated MSE."),
            tr("Held-out rows show both too few knots and too many."),
            tr("We choose the number of knots that has the least MSE on the fitted rows."),
            tr(
                """
                The training error tends to fall with every further knot. So this chooses nearly the
                largest number tried, and the curve follows the noise and predicts badly. Choose by
                cross-validation.
                """
            ),
        ),
        Step(
            tr("We give the curve's confidence band as the range for the mean demand."),
            tr("The band describes the uncertainty of the curve, which is the mean demand."),
            tr("We give the curve's confidence band as the range for one day's demand."),
            tr(
                """
                The band is for the curve, which is the mean demand at a temperature. One day has
                its own noise too, so far too many days will fall outside it. Give a prediction
                interval, which adds the variance of the noise.
                """
            ),
        ),
        Step(
            tr("For days far hotter than any in the table, we take no forecast from the curve."),
            tr("Beyond the data any curve is a guess, and a cubic can turn quickly."),
            tr("For days far hotter than any in the table, we forecast from the last piece."),
            tr(
                """
                The end piece is the least well determined, and a cubic grows quickly beyond the
                data. So the forecast can be wrong by any amount. Give no forecast there, or use a
                natural spline and say that its straight line is still a guess.
                """
            ),
        ),
    ]


def _band(given: Given) -> Part:
    n, df, rss, leverage = given.days, given.df, given.rss, given.leverage
    gcv, variance = rss / n / (1 - df / n) ** 2, rss / (n - df)
    width = 2 * math.sqrt(variance * leverage)
    return Part(
        tr(
            r"""
            A smoothing spline on the same days has $\mathrm{{df}} = {df}$ and
            $\mathrm{{RSS}} = {rss}$. Find its GCV score. One day has $S_{{ii}} = {leverage}$. There
            the pointwise band is $\hat y_i \pm w$, with $w = 2 s \sqrt{{S_{{ii}}}}$, where $s^2$
            estimates the variance of the noise from the residual degrees of freedom. Find $w$.
            Why does such a band cover the true curve less often at a sharp peak?
            """,
            df=df,
            rss=rss,
            leverage=leverage,
        ),
        tr(
            r"""
            $\mathrm{{GCV}} = (\mathrm{{RSS}} / n) / \left(1 - \mathrm{{df}} / n\right)^2 = {gcv}$,
            with $n = {n}$. The residuals have $n - \mathrm{{df}} = {left}$ degrees of freedom, so
            $s^2 = {rss} / {left} = {variance}$, and
            $w = 2 \sqrt{{{variance} \cdot {leverage}}} = {width}$.

            Smoothing flattens a peak, so the bias is largest there. The band allows only for the
            average bias, and so holds on average over $x$, but not at each $x$.
            """,
            gcv=rounded(gcv),
            n=n,
            left=n - df,
            rss=rss,
            variance=rounded(variance),
            leverage=leverage,
            width=rounded(width),
        ),
        numbers=[
            Number(
                "gcv",
                "GCV",
                gcv,
                mistakes={
                    tr("That is the training MSE."): rss / n,
                    tr("The divisor, 1 − df/n, must be squared."): variance,
                },
            ),
            Number(
                "w",
                "$w$",
                width,
                mistakes={
                    tr("Divide the RSS by n − df, not by n."): 2 * math.sqrt(rss / n * leverage)
                },
            ),
        ],
        rubric={tr("Says that smoothing flattens a peak, so the bias is largest there"): 1},
        code=f"""
            gcv = {rss} / {n} / (1 - {df} / {n}) ** 2
            w = 2 * ({rss} / ({n} - {df}) * {leverage}) ** 0.5
            """,
        lines=5,
    )


QUESTION = Question(tr("A report on a spline"), draw, solve, chapter=4, redraw_copies=True)
