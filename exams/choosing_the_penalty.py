"""Chapter 3: multiple choice on the one-standard-error rule, and on what each penalty does."""

import math
from dataclasses import dataclass

import numpy as np
from _basics import rounded
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Choice, Part, Problem, Question, show, table, tr

FOLDS, PENALTIES = 10, 8
# How many standard errors the mean lies above the least, from three places before it to five after.
# The rule and each of its mistakes then choose different penalties, none by a narrow margin.
LEAST_RISE = [4.0, 1.5, 0.4, 0, 0.12, 0.55, 1.6, 4.5, 8.0]
MOST_RISE = [5.0, 2.5, 0.8, 0, 0.22, 0.80, 2.6, 6.0, 10.0]


@dataclass
class Given:
    """`omitted` is the mistake that has no option. `claims` are the true ones of parts (b), (c)."""

    lams: list[float]
    means: list[float]
    sds: list[float]
    omitted: int
    claims: list[int]
    orders: list[list[int]]


def draw(rng: Generator) -> Given:
    sd, first = rng.uniform(25, 45), int(rng.integers(2))
    rise = rng.uniform(LEAST_RISE, MOST_RISE)[first : first + PENALTIES]
    return Given(
        (rng.choice([0.01, 0.02, 0.03, 0.05, 0.1]) * 2 ** np.arange(PENALTIES)).round(2).tolist(),
        (rng.uniform(150, 300) + rise * sd / math.sqrt(FOLDS)).round().tolist(),
        (sd * rng.uniform(0.95, 1.05, PENALTIES)).round().tolist(),
        int(rng.integers(4)),
        rng.integers(4, size=2).tolist(),
        [rng.permutation(4).tolist() for _ in range(3)],
    )


def solve(given: Given) -> Problem:
    rows = {r"$\lambda$": given.lams, tr("Mean"): given.means, tr("Standard deviation"): given.sds}
    text = tr(
        r"""
        A LASSO on standardised features was cross-validated with {folds} folds. For each $\lambda$,
        the table gives the mean and the standard deviation of the folds' MSEs. The numbers are
        simulated.

        {table}
        """,
        folds=FOLDS,
        table=table(rows),
    )
    questions = [
        ("path", tr(r"Which statement about the choice of $\lambda$ is true?"), _on_the_choice()),
        ("methods", tr("The analyst tries other methods. Which statement is true?"), _on_methods()),
    ]
    parts = [
        Part(ask, claims[k].reason, numbers=[true_claim(name, claims, k, order)], lines=0)
        for (name, ask, claims), k, order in zip(
            questions, map(round, given.claims), given.orders[1:], strict=True
        )
    ]
    return Problem(text, [_rule(given), *parts])


def _rule(given: Given) -> Part:
    lams, means = np.array(given.lams), np.array(given.means)
    best = means.argmin()
    sd = given.sds[best]
    se = sd / math.sqrt(FOLDS)

    def within(allowance: float) -> list[str]:
        return [rf"$\lambda = {show(lam)}$" for lam in lams[means <= means[best] + allowance]]

    mistakes = [
        (within(0)[0], tr("That has the least mean. The rule goes on to a simpler model.")),
        (within(se)[0], tr("That is the smallest λ within the limit. A larger λ is simpler.")),
        (within(sd)[-1], tr("That adds the standard deviation. Divide it by √k, for k folds.")),
        (within(sd / FOLDS)[-1], tr("That divides the standard deviation by k, not by √k.")),
    ]
    del mistakes[given.omitted]
    right = within(se)[-1]
    return Part(
        tr(
            r"Which $\lambda$ does the one-standard-error rule choose? Show the limit that it uses."
        ),
        tr(
            r"""
            The least mean is ${least}$, at $\lambda = {best}$. Its standard error is
            ${sd} / \sqrt{{{folds}}} = {se}$, so the limit is ${limit}$. The rule takes the largest
            penalty whose mean is within that limit, {right}. That is the simplest model that is
            not clearly worse than the best.
            """,
            least=means[best],
            best=lams[best],
            sd=sd,
            folds=FOLDS,
            se=rounded(se, 3),
            limit=rounded(means[best] + se),
            right=right,
        ),
        numbers=[
            Choice(
                "rule", tr("The penalty"), right, dict(mistakes), order=given.orders[0], weight=2
            )
        ],
        rubric={tr("The limit is the least mean plus its standard error"): 1},
        lines=2,
    )


def _on_the_choice() -> list[Claim]:
    return [
        Claim(
            tr("The training MSE is lowest at the smallest λ in the table."),
            tr("The training MSE is lowest where the cross-validated MSE is."),
            tr(
                """
                A weaker penalty lets the fit follow the training rows more closely. So the training
                error always prefers the smallest λ, and cannot choose it.
                """
            ),
        ),
        Claim(
            tr("The least mean tends to understate that model's error on new rows."),
            tr("The least mean is an unbiased estimate of that model's error on new rows."),
            tr(
                """
                The least of many noisy estimates was chosen partly for its good luck. So it tends
                to be too low, and a fair estimate needs separate test rows.
                """
            ),
        ),
        Claim(
            tr("A larger λ usually gives the fit more bias and less variance."),
            tr("A larger λ usually gives the fit less bias and more variance."),
            tr(
                """
                The penalty pulls the coefficients towards zero, which is a bias. In return they
                change less from sample to sample.
                """
            ),
        ),
        Claim(
            tr("A feature that the chosen model drops may still predict the response well."),
            tr("A feature that the chosen model drops is unrelated to the response."),
            tr(
                """
                A zero says only that the feature's covariance with the residuals is at most λ in
                size. An active feature that resembles it may have taken its place.
                """
            ),
        ),
    ]


def _on_methods() -> list[Claim]:
    return [
        Claim(
            tr("Proximal descent sets the LASSO's inactive coefficients to exactly zero."),
            tr("Subgradient descent sets the LASSO's inactive coefficients to exactly zero."),
            tr(
                """
                Only thresholding sends a whole interval to zero, as proximal and coordinate descent
                do. Under subgradient descent, the coefficients keep jumping across zero.
                """
            ),
        ),
        Claim(
            tr("Ridge with a large λ makes the coefficients small, but keeps every feature."),
            tr("Ridge with a large λ drops the weak features, and keeps the strong ones."),
            tr(
                """
                Ridge removes a share of a coefficient, and the LASSO a fixed amount. The L2 penalty
                has no corner at zero, so it selects nothing.
                """
            ),
        ),
        Claim(
            tr("The elastic net tends to share an effect evenly among nearly equal features."),
            tr("The LASSO tends to share an effect evenly among nearly equal features."),
            tr(
                """
                The L1 penalty is the same however an effect is shared, so noise decides. It is the
                L2 part of the elastic net that prefers equal shares.
                """
            ),
        ),
        Claim(
            tr("Without standardising, the LASSO's selection depends on the features' units."),
            tr("Without standardising, the LASSO's selection is the same in any units."),
            tr(
                """
                A feature in smaller units has larger values, and needs a smaller coefficient. So it
                pays less penalty for the same effect, and is kept more easily.
                """
            ),
        ),
    ]


QUESTION = Question(tr("Choosing the penalty"), draw, solve, chapter=3)
