"""Chapter 1: the shape of a real column, its box plot, and what one typing error does."""

from dataclasses import dataclass

import numpy as np
from _basics import arrays, noticeable, reading, rounded
from numpy.random import Generator

from qlib.exams import (
    Data,
    Number,
    Part,
    Problem,
    Question,
    Sample,
    code_span,
    require,
    round_up,
    tr,
)
from qlib.textbook.arrays import Floats
from qlib.textbook.statistics import quantile


@dataclass
class Given:
    """The largest response is mistyped as `factor` times itself."""

    factor: int


def draw(rng: Generator, sample: Sample) -> Given:
    X, y = arrays(sample)
    require(np.ptp(X[:, 0]) > 0 and np.ptp(y) > 0, "a column is constant")
    require(y.max() > 0, "no response is positive")
    return Given(int(rng.choice([10, 100])))


def solve(given: Given, sample: Sample) -> Problem:
    X, y = arrays(sample)
    text = tr(
        "{described} In the notebook, `x` is {feature} and `y` is the response.",
        described=sample.described,
        feature=code_span(sample.X.columns[0]),
    )
    parts = [_shape(y), _box_plot(y), _typing_error(X[:, 0], y, given.factor)]
    return Problem(text, parts, reading(sample, one_feature=True))


def _shape(y: Floats) -> Part:
    n, z = len(y), (y - y.mean()) / y.std()
    skewness, kurtosis = np.mean(z**3), np.mean(z**4)
    corrected = tr("pandas corrects this for small samples. Use the definition in the question.")
    divisor = tr("The standard deviation in the z-scores has the divisor n, not n − 1.")
    skewness_mistakes = {
        corrected: skewness * np.sqrt(n * (n - 1)) / (n - 2),
        divisor: skewness * (1 - 1 / n) ** 1.5,
    }
    kurtosis_mistakes = {
        tr("That is the excess kurtosis. Add 3."): kurtosis - 3,
        divisor: kurtosis * (1 - 1 / n) ** 2,
    }
    return Part(
        tr(
            """
            Turn $y$ into z-scores, with the divisor $n$ in the standard deviation. Find the
            skewness and the kurtosis: the means of the third and fourth powers of the z-scores.
            What does each say about the tails of $y$, compared with those of a normal distribution?
            """
        ),
        tr(
            r"""
            Here $\bar y = {mean}$ and $\hat\sigma = {sd}$. The skewness is ${skewness}$, and the
            kurtosis is ${kurtosis}$.

            A normal distribution has the skewness $0$ and the kurtosis $3$. A positive skewness
            points to a longer right tail, and a negative one to a longer left tail. A kurtosis
            above $3$ means that a few distant values supply more of the spread than in a normal
            distribution. It measures the tails, and not the sharpness of the peak.
            """,
            mean=y.mean(),
            sd=y.std(),
            skewness=skewness,
            kurtosis=kurtosis,
        ),
        numbers=[
            Number(
                "skewness",
                tr("The skewness"),
                skewness,
                mistakes=noticeable(skewness, skewness_mistakes),
            ),
            Number(
                "kurtosis",
                tr("The kurtosis"),
                kurtosis,
                mistakes=noticeable(kurtosis, kurtosis_mistakes),
            ),
        ],
        rubric={tr("Compares with 0 and 3, and reads both as statements about the tails"): 1},
        code="""
            z = (y - y.mean()) / y.std()
            skewness, kurtosis = np.mean(z**3), np.mean(z**4)
            """,
        starter=tr("# Print the skewness and the kurtosis of y."),
        lines=3,
    )


def _box_plot(y: Floats) -> Part:
    q1, q3 = quantile(y, [0.25, 0.75])
    fence = q3 + 1.5 * (q3 - q1)
    # A tight tolerance, so that NumPy's default rule is usually recognised.
    tolerance = round_up(0.001 * abs(fence))
    low, high = np.quantile(y, [0.25, 0.75])
    interpolated = high + 1.5 * (high - low)
    mistakes = noticeable(fence, {tr("The fence is measured from Q₃."): fence - q3 + np.median(y)})
    if abs(interpolated - fence) > 2.1 * tolerance:
        mistakes[tr("Those quartiles are interpolated; ours are values of y.")] = interpolated
    return Part(
        tr(
            r"""
            Find the upper fence of the box plot of $y$. Do not interpolate: a quantile $Q(\tau)$ is
            the smallest value at which the ECDF reaches $\tau$.
            """
        ),
        tr(
            r"""
            The quartiles are $Q_1 = {q1}$ and $Q_3 = {q3}$. So the upper fence is
            $Q_3 + 1.5\,(Q_3 - Q_1) = {fence}$. The number of values above it is ${dots}$. Such
            values deserve a look, but they need not be mistakes: a long tail puts values there.
            """,
            q1=q1,
            q3=q3,
            fence=fence,
            dots=np.sum(y > fence),
        ),
        numbers=[
            Number("fence", tr("The upper fence"), fence, tolerance=tolerance, mistakes=mistakes)
        ],
        code="""
            q1, q3 = np.quantile(y, [0.25, 0.75], method="inverted_cdf")
            fence = q3 + 1.5 * (q3 - q1)
            """,
        starter=tr("# Print the quartiles and the upper fence."),
        lines=0,
    )


def _typing_error(x: Floats, y: Floats, factor: int) -> Part:
    mistyped = y.copy()
    mistyped[y.argmax()] *= factor
    before, after = np.corrcoef(x, y)[0, 1], np.corrcoef(x, mistyped)[0, 1]
    return Part(
        tr(
            """
            Find the correlation of $x$ and $y$. Then imitate a typing error: multiply the largest
            response by ${factor}$ (only the first, if several are equal), and find the correlation
            again. Explain the change. What does the error do to the upper fence, and why?
            """,
            factor=factor,
        ),
        tr(
            """
            The correlation goes from ${before}$ to ${after}$. It is a mean of products of z-scores,
            and the mistyped row alone now supplies the share ${share}$ of the squared deviations of
            $y$. So the result depends greatly on where that one row lies in $x$.

            The fence does not move. The largest value is still the largest, so the values at the
            ranks of the quartiles are the same. Quantiles are robust, and the correlation is not.
            """,
            before=before,
            after=after,
            share=rounded((mistyped.max() - mistyped.mean()) ** 2 / (len(y) * mistyped.var()), 2),
        ),
        numbers=[
            Number("before", tr("The correlation"), before),
            Number("after", tr("The correlation with the error"), after),
        ],
        rubric={
            tr("Says that one row dominates the sums in the correlation"): 1,
            tr("Says that the fence stays, since the quartiles depend on ranks"): 1,
        },
        code=f"""
            mistyped = y.copy()
            mistyped[y.argmax()] *= {factor}
            before, after = np.corrcoef(x, y)[0, 1], np.corrcoef(x, mistyped)[0, 1]
            """,
        starter=tr("# Print both correlations. Make the error in a copy of y."),
        lines=4,
    )


QUESTION = Question(
    tr("Shape and outliers"),
    draw,
    solve,
    chapter=1,
    data=Data("ames", ["Gr_Liv_Area"], "Sale_Price", rows=110),
    redraw_copies=True,
)
