"""Chapter 7: choose a size by Mallows' Cp, from the output of a search for the best subsets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _claims import Claim, claim_with_reason
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, printed, require, tr
from qlib.textbook.arrays import Floats

FEATURES = 6
SIZES = np.arange(1, FEATURES + 1)


@dataclass
class Given:
    """`rss` is that of the best subset of each size. `claim` picks the true option."""

    n: int
    rss: list[float]
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    n, variance = int(rng.integers(40, 120)), int(rng.choice([20, 40, 50]))
    best = rng.integers(2, FEATURES)
    # What each further feature saves, in units of the variance: above 2 until the best size.
    useful, useless = rng.uniform(2.5, 16, best - 1), rng.uniform(0.1, 1.6, FEATURES - best)
    falls = np.rint(variance * np.sort(np.append(useful, useless)))
    rss = variance * (n - FEATURES - 1) + np.append(0, np.cumsum(falls))[::-1]
    given = Given(n, rss.tolist(), int(rng.integers(4)), rng.permutation(4).tolist())
    require(_cp(given).min() > 1, "the least criterion is near zero")
    return given


def _cp(given: Given) -> Floats:
    return np.array(given.rss) / _variance(given) - given.n + 2 * (SIZES + 1)


def _variance(given: Given) -> float:
    return given.rss[-1] / (given.n - FEATURES - 1)


def solve(given: Given) -> Problem:
    output = pd.DataFrame({"k": SIZES, "RSS": given.rss})
    text = tr(
        """
        A simulated table has {n} rows and {features} features. An exact search gives the least RSS
        of each size $k$. Every model has an intercept, which does not count towards its size.

        {output}
        """,
        n=given.n,
        features=FEATURES,
        output=printed(output.to_string(col_space=8, index=False, float_format="%.0f")),
    )
    statement = claim_with_reason(_claims(), given.claim, given.order)
    return Problem(text, [_criterion(given), statement])


def _criterion(given: Given) -> Part:
    cp, variance = _cp(given), _variance(given)
    return Part(
        tr(
            r"""
            Estimate the variance of the noise, and find the least
            $C_p = \mathrm{{RSS}} / \hat\sigma^2 - n + 2(k + 1)$. Which size does it choose? Why can
            the RSS not choose the size?
            """
        ),
        tr(
            r"""
            The model with all the features gives
            $\hat\sigma^2 = {rss} / ({n} - {features} - 1) = {variance}$. The values of $C_p$ are
            $({cp})$. The least is ${least}$, at the size ${size}$.

            Adding a feature never raises the RSS, so the RSS would always choose every feature.
            """,
            rss=given.rss[-1],
            n=given.n,
            features=FEATURES,
            variance=variance,
            cp=listed(cp),
            least=cp.min(),
            size=SIZES[cp.argmin()],
        ),
        numbers=[
            Number(
                "least",
                tr("The least $C_p$"),
                cp.min(),
                mistakes={
                    tr("The intercept is a parameter too."): cp.min() - 2,
                    tr("Estimate the variance with the divisor n − p − 1, not n."): np.min(
                        np.array(given.rss) * given.n / given.rss[-1] - given.n + 2 * (SIZES + 1)
                    ),
                },
                weight=2,
            )
        ],
        rubric={
            tr("Estimates the variance from the full model, and chooses the right size"): 1,
            tr("Says that the RSS never rises when a feature is added"): 1,
        },
        code=f"""
            import numpy as np

            n, rss, k = {given.n}, np.array([{listed(given.rss)}]), np.arange(1, {FEATURES + 1})
            least = np.min(rss / (rss[-1] / (n - {FEATURES} - 1)) - n + 2 * (k + 1))
            """,
        lines=7,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("BIC would choose this size or a smaller one."),
            tr("BIC would choose a larger size than this one."),
            tr(
                r"""
                BIC asks for a larger fall in the RSS from each feature, since $\ln n$ exceeds two.
                """
            ),
        ),
        Claim(
            tr("Adjusted R² would choose this size or a larger one."),
            tr("Adjusted R² would choose a smaller size than this one."),
            tr("Adjusted R² accepts a feature for about half the fall in the RSS that Cp needs."),
        ),
        Claim(
            tr("The best pair of features can leave out the best single one."),
            tr("The best pair of features always contains the best single one."),
            tr("The best subsets of different sizes need not be nested."),
        ),
        Claim(
            tr("The search tends to make the chosen model's $C_p$ too low."),
            tr("The search tends to make the chosen model's $C_p$ too high."),
            tr(
                """
                Cp is derived for a model that was fixed in advance. A search picks a model whose
                RSS is low partly by luck.
                """
            ),
        ),
    ]


QUESTION = Question(tr("Choosing the size"), draw, solve, chapter=7, redraw_copies=True)
