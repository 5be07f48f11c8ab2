"""Chapter 2: a confidence interval, a prediction interval, and whom the second really covers."""

from dataclasses import dataclass

import numpy as np
from _basics import arrays, exactly, noticeable, reading, t_quantile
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
    show,
    tr,
)
from qlib.textbook.arrays import Floats
from qlib.textbook.least_squares import least_squares, with_ones

# No residual is this near the end of its interval, relatively, so a rounded t counts the same rows.
MARGIN = 3e-4


@dataclass
class Given:
    new_row: list[float]


def draw(rng: Generator, sample: Sample) -> Given:
    X, y = arrays(sample)
    require(len(y) > X.shape[1] + 5, "there are too few rows for the features")
    require(np.linalg.matrix_rank(X - X.mean(axis=0)) == X.shape[1], "a column is aliased")
    rank = int(len(y) * rng.uniform(0.75, 0.95))
    return Given(exactly(X[np.argsort(X[:, 0], kind="stable")[rank]]))


def solve(given: Given, sample: Sample) -> Problem:
    features, y = arrays(sample)
    X, x = with_ones(features), np.append(1, given.new_row)
    df, beta = len(y) - X.shape[1], least_squares(X, y)
    e, t = y - X @ beta, t_quantile(0.95, df)
    s, (Q, R) = np.sqrt(e @ e / df), np.linalg.qr(X)
    h = np.sum(np.linalg.solve(R.T, x) ** 2)
    reach = t * s * np.sqrt(1 + np.sum(Q**2, axis=1))
    require(np.all(np.abs(np.abs(e) / reach - 1) > MARGIN), "a row is at the end of its interval")
    text = tr(
        """
        {described} Fit least squares to all the rows, with an intercept. Work in the notebook.
        """,
        described=sample.described,
    )
    parts = [
        _widths(given, sample, x @ beta, s, h, t, df),
        _coverage(np.abs(e) <= reach, X @ beta > y.mean(), e),
    ]
    return Problem(text, parts, reading(sample))


def _widths(
    given: Given, sample: Sample, y_hat: float, s: float, h: float, t: float, df: int
) -> Part:
    mean, single = t * s * np.sqrt(h), t * s * np.sqrt(1 + h)
    values = zip(sample.X.columns, given.new_row, strict=True)
    whole = tr("That is the whole width. Give half of it.")
    level = tr("That is a 95% interval. A 90% interval leaves 5% in each tail.")
    wider = t_quantile(0.975, df) / t
    mean_mistakes = {
        tr("That is the interval for one new response."): single,
        whole: 2 * mean,
        level: wider * mean,
    }
    single_mistakes = {
        tr("That is the interval for the mean. Add the new row's own noise."): mean,
        whole: 2 * single,
        level: wider * single,
    }
    return Part(
        tr(
            r"""
            A new row has {row}. Find the classical 90% confidence interval for its mean response,
            and the 90% prediction interval for its own response. Each has the form
            $\hat y \pm w$: give $w$. What happens to each $w$ as the number of rows grows?
            """,
            row=", ".join(f"{code_span(name)} = ${show(value)}$" for name, value in values),
        ),
        tr(
            r"""
            The fit gives $\hat y = {y_hat}$ and $s = {s}$, with ${df}$ degrees of freedom. The
            $0.95$ quantile of Student's distribution is $t = {t}$, and the new row has
            $h = x^\top (X^\top X)^{{-1}} x = {h}$. For the mean, $w = t s \sqrt{{h}} = {mean}$.
            For one response, $w = t s \sqrt{{1 + h}} = {single}$.

            With more rows, $h$ tends to zero, and so does the first $w$. The second tends to
            $1.645\,\sigma$: knowing the line does not remove a new row's noise.
            """,
            y_hat=y_hat,
            s=s,
            df=df,
            t=round(t, 4),
            h=h,
            mean=mean,
            single=single,
        ),
        numbers=[
            Number(
                "w_mean", tr("$w$ for the mean"), mean, mistakes=noticeable(mean, mean_mistakes)
            ),
            Number(
                "w_single",
                tr("$w$ for one response"),
                single,
                mistakes=noticeable(single, single_mistakes),
            ),
        ],
        rubric={tr("Says that only the first shrinks to zero, since a new row has noise"): 1},
        code=f"""
            design = np.column_stack([np.ones(len(y)), X])
            Q, R = np.linalg.qr(design)
            fitted, df = Q @ (Q.T @ y), len(y) - design.shape[1]
            s = np.sqrt(np.sum((y - fitted) ** 2) / df)
            t = {t:.5f}  # scipy.stats.t.ppf(0.95, df)
            h = np.sum(np.linalg.solve(R.T, [1, {listed(given.new_row)}]) ** 2)
            w_mean, w_single = t * s * np.sqrt(h), t * s * np.sqrt(1 + h)
            """,
        starter=tr("# Fit the model, and print both half-widths."),
        lines=3,
    )


def _coverage(inside: np.ndarray, high: np.ndarray, e: Floats) -> Part:
    require(0 < high.sum() < len(high), "all predictions are equal")
    share, ratio = inside[high].mean(), np.sqrt(np.mean(e[high] ** 2) / np.mean(e[~high] ** 2))
    return Part(
        tr(
            r"""
            Make that prediction interval at every row of the table. Call a row *high* if
            $\hat y_i > \bar y$. What share of the high rows' responses lies in their intervals?
            Find the ratio of their RMSE to that of the other rows, and draw the residual plot.
            Which assumption of the interval does this check? Say whether it holds, and name a
            remedy in case it does not.
            """
        ),
        tr(
            """
            The intervals contain ${inside}$ of the ${high}$ high rows, the share ${share}$. Among
            the other rows the share is ${other}$. Both should be near $0.9$. The ratio of the RMSEs
            is ${ratio}$, and should be near $1$.

            The interval assumes that the noise has one variance in all rows. When the ratio is far
            from $1$, the residual plot is a funnel. The interval is then too narrow for the noisier
            group and too wide for the other, and more rows do not help. Try the logarithm of a
            positive response, or fit each end as a quantile.
            """,
            inside=inside[high].sum(),
            high=high.sum(),
            share=share,
            other=inside[~high].mean(),
            ratio=ratio,
        ),
        numbers=[
            Number("coverage", tr("Coverage of the high rows"), share, tolerance=0.001, share=True),
            Number(
                "ratio",
                tr("The ratio of the RMSEs"),
                ratio,
                mistakes=noticeable(ratio, {tr("That is the ratio of the MSEs."): ratio**2}),
            ),
        ],
        rubric={
            tr("Judges the coverage against 90% and the ratio against 1, with the plot"): 1,
            tr("Names the assumption of one variance, and a remedy other than more rows"): 1,
        },
        code="""
            inside = np.abs(y - fitted) <= t * s * np.sqrt(1 + np.sum(Q**2, axis=1))
            high = fitted > y.mean()
            squares = (y - fitted) ** 2
            coverage = inside[high].mean()
            ratio = np.sqrt(squares[high].mean() / squares[~high].mean())
            """,
        starter=tr(
            "# Print the share and the ratio, and plot the residuals against the predictions."
        ),
        lines=4,
    )


QUESTION = Question(
    tr("Two intervals, and their coverage"),
    draw,
    solve,
    chapter=2,
    data=Data("ames", ["Gr_Liv_Area"], "Sale_Price", rows=300),
    redraw_copies=True,
)
