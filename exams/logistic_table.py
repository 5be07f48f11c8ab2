"""Chapter 3: from the table of a logistic regression to odds ratios and a probability."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from _basics import rounded
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, printed, require, tr
from qlib.textbook.least_squares import with_ones

TERMS = ["intercept", "years", "bill", "complained"]
NEWTON_STEPS = 6


@dataclass
class Given:
    """`coef` and `se` follow TERMS. `years` and `bill` describe one customer."""

    customers: int
    coef: list[float]
    se: list[float]
    longer: int
    years: int
    bill: int
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    n = 10 * int(rng.integers(80, 160))
    features = [rng.integers(13, size=n), rng.uniform(15, 70, n), rng.random(n) < 0.25]
    X = with_ones(np.column_stack(features))
    truth = rng.uniform([-1.6, -0.25, 0.015, 0.7], [-0.8, -0.1, 0.03, 1.5])
    y, beta = rng.logistic(size=n) < X @ truth, truth
    for _ in range(NEWTON_STEPS):
        pi = 1 / (1 + np.exp(-X @ beta))
        covariance = np.linalg.inv(X.T * (pi * (1 - pi)) @ X)
        beta = beta + covariance @ X.T @ (y - pi)
    se = np.sqrt(np.diag(covariance))
    require(np.all(beta * np.sign(truth) > 2.5 * se), "a coefficient is not clearly significant")
    return Given(
        n,
        beta.round(3).tolist(),
        se.round(3).tolist(),
        int(rng.integers(3, 7)),
        int(rng.integers(2, 10)),
        5 * int(rng.integers(4, 14)),
        int(rng.integers(4)),
        rng.permutation(4).tolist(),
    )


def solve(given: Given) -> Problem:
    text = tr(
        """
        A logistic regression predicts whether a telephone company's customer leaves within a year
        ($y = 1$). It was fitted to {customers} simulated customers. The features are the `years` as
        a customer, the monthly `bill` in euros, and the dummy `complained`.

        {output}
        """,
        customers=given.customers,
        output=printed(pd.DataFrame({"coef": given.coef, "se": given.se}, index=TERMS)),
    )
    claims = _claims()
    meaning = Part(
        tr("Which statement about this model is true? The other features are held fixed."),
        claims[given.claim].reason,
        numbers=[true_claim("meaning", claims, given.claim, given.order)],
        lines=0,
    )
    return Problem(text, [_odds_ratios(given), _probability(given), meaning])


def _odds_ratios(given: Given) -> Part:
    k, per_year, coef, se = given.longer, given.coef[1], given.coef[3], given.se[3]
    ratio, end = math.exp(k * per_year), coef + 1.96 * se
    upper, logarithm = math.exp(end), tr("That is in log-odds. Take its exponential.")
    return Part(
        tr(
            r"""
            By what factor do ${k}$ more years multiply the odds of leaving, with the other features
            fixed? Also find the upper end of the 95% confidence interval for the odds ratio of
            `complained`. Use the normal quantile $1.96$.
            """,
            k=k,
        ),
        tr(
            r"""
            The years add ${k} \cdot ({per_year}) = {change}$ to the log-odds, so they multiply the
            odds by $\exp({change}) = {ratio}$.

            Make the interval in log-odds first. Its upper end is
            ${coef} + 1.96 \cdot {se} = {end}$. So that of the odds ratio is
            $\exp({end}) = {upper}$.
            """,
            k=k,
            per_year=per_year,
            change=k * per_year,
            ratio=rounded(ratio),
            coef=coef,
            se=se,
            end=end,
            upper=rounded(upper),
        ),
        numbers=[
            Number(
                "ratio",
                tr("The factor"),
                ratio,
                mistakes={
                    logarithm: k * per_year,
                    tr("That is the odds ratio for one year."): math.exp(per_year),
                    tr("Odds ratios multiply: take a power."): k * math.exp(per_year),
                },
            ),
            Number(
                "upper",
                tr("The upper end"),
                upper,
                mistakes={
                    logarithm: end,
                    tr("The standard error is in log-odds. Add it before the exponential."): (
                        math.exp(coef) + 1.96 * se
                    ),
                },
            ),
        ],
        code=f"""
            from math import exp

            ratio, upper = exp({k} * {per_year}), exp({coef} + 1.96 * {se})
            """,
        lines=3,
    )


def _probability(given: Given) -> Part:
    intercept, per_year, per_euro, complaint = given.coef
    score = intercept + per_year * given.years + per_euro * given.bill + complaint
    pi = 1 / (1 + math.exp(-score))
    return Part(
        tr(
            """
            Someone has been a customer for ${years}$ years, has a bill of ${bill}$ euros, and has
            complained. What is the probability of leaving? Show the linear predictor.
            """,
            years=given.years,
            bill=given.bill,
        ),
        tr(
            r"""
            The linear predictor is $x^\top \beta = {intercept} + ({per_year}) \cdot {years} +
            {per_euro} \cdot {bill} + {complaint} = {score}$. That is the log-odds, so
            $\pi = 1 / (1 + \exp(-x^\top \beta)) = {pi}$.
            """,
            intercept=intercept,
            per_year=per_year,
            years=given.years,
            per_euro=per_euro,
            bill=given.bill,
            complaint=complaint,
            score=score,
            pi=rounded(pi),
        ),
        numbers=[
            Number(
                "pi",
                tr("The probability"),
                pi,
                share=True,
                mistakes={
                    tr("That is the odds. Divide by one plus the odds."): math.exp(score),
                    tr("That is the probability of staying."): 1 - pi,
                    tr("The intercept is missing."): 1 / (1 + math.exp(intercept - score)),
                },
            )
        ],
        rubric={tr("The linear predictor has all four terms"): 1},
        code=f"""
            score = {intercept} + {per_year} * {given.years}
            score += {per_euro} * {given.bill} + {complaint}
            pi = 1 / (1 + exp(-score))
            """,
        lines=3,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("A complaint multiplies the odds of leaving by one factor for everyone."),
            tr("A complaint multiplies the probability of leaving by one factor for everyone."),
            tr(
                """
                The exponential of a coefficient is a ratio of odds, and is the same for everyone.
                The ratio of probabilities is near it only when leaving is rare.
                """
            ),
        ),
        Claim(
            tr(
                "One more year lowers the log-odds of leaving by the same amount for all customers."
            ),
            tr("One more year lowers everyone's probability of leaving by the same amount."),
            tr(
                """
                The model is linear in the log-odds. The probability follows an S-shaped curve, so
                it changes most near one half, and little near zero or one.
                """
            ),
        ),
        Claim(
            tr("The bill has the coefficient nearest to zero, and yet its effect is significant."),
            tr("The bill has the coefficient nearest to zero, so its effect is not significant."),
            tr(
                """
                A coefficient's size depends on the feature's units, and so does its standard error.
                The Wald test uses their ratio, which for `bill` is above two in any units.
                """
            ),
        ),
        Claim(
            tr("The intercept is the log-odds of leaving when all the features are zero."),
            tr("The intercept is the log-odds of leaving among all the customers together."),
            tr(
                """
                The intercept describes only a customer whose features are all zero. The share who
                left is an average over all customers, whose features are not zero.
                """
            ),
        ),
    ]


QUESTION = Question(tr("Reading a logistic regression"), draw, solve, chapter=3, redraw_copies=True)
