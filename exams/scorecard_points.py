"""Chapter 8: from a scorecard's table to a probability, and to the long-run default rate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, printed, require, tr

BINS = {
    "Seniority": ["(-inf, 2]", "(2, 10]", "(10, inf]"],
    "Income": ["(-inf, 80]", "(80, inf]", "(missing)"],
}
# An applicant's value in each bin. The first two of the seniority lie on a bin's closed end.
SENIORITY, INCOME = [2, 10, 14], [65, 130]
REFERENCE = 600


@dataclass
class Given:
    """`points` follows BINS. The two default rates are in per cent."""

    base: int
    points: list[int]
    seniority: int
    income: int
    odds: int
    pdo: int
    sample_rate: int
    true_rate: int
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    points = rng.integers([-39, 2, 21, -25, 11, -45], [-20, 10, 40, -10, 25, -28])
    given = Given(
        int(rng.integers(515, 560)),
        points.tolist(),
        int(rng.integers(3)),
        int(rng.integers(2)),
        int(rng.choice([30, 40, 50])),
        int(rng.choice([20, 25])),
        int(rng.choice([20, 25, 30])),
        int(rng.integers(4, 10)),
        int(rng.integers(4)),
        rng.permutation(4).tolist(),
    )
    require(1.5 < _odds(given) < 15, "the applicant is extreme")
    return given


def _total(given: Given) -> int:
    return given.base + given.points[given.seniority] + given.points[3 + given.income]


def _odds(given: Given) -> float:
    return given.odds * 2 ** ((_total(given) - REFERENCE) / given.pdo)


def solve(given: Given) -> Problem:
    rows = [("(base)", ""), *((feature, bin_) for feature in BINS for bin_ in BINS[feature])]
    card = pd.DataFrame(rows, columns=["feature", "bin"]).assign(points=[given.base, *given.points])
    text = tr(
        """
        On this invented scorecard, {reference} points mean odds of {odds} goods to one bad, and
        every {pdo} points more double those odds.

        {card}
        """,
        reference=REFERENCE,
        odds=given.odds,
        pdo=given.pdo,
        card=printed(card.to_string(col_space=8, index=False)),
    )
    return Problem(text, [_probability(given), _corrected(given), _statement(given)])


def _probability(given: Given) -> Part:
    odds = _odds(given)
    terms = [given.base, given.points[given.seniority], given.points[3 + given.income]]
    return Part(
        tr(
            """
            An applicant has a `Seniority` of {seniority} and an `Income` of {income}. Find the
            total of the points, and the probability of default.
            """,
            seniority=SENIORITY[given.seniority],
            income=INCOME[given.income],
        ),
        tr(
            r"""
            A bin includes its right end. The total is ${terms} = {total}$. The odds of goods to
            bads are ${reference_odds} \cdot 2^{{({total} - {reference})/{pdo}}} = {odds}$. So the
            probability of default is $1 / (1 + {odds}) = {probability}$.
            """,
            terms=listed(terms, " + "),
            total=_total(given),
            reference_odds=given.odds,
            reference=REFERENCE,
            pdo=given.pdo,
            odds=odds,
            probability=1 / (1 + odds),
        ),
        numbers=[
            Number(
                "total",
                tr("The total"),
                _total(given),
                tolerance=0,
                mistakes={tr("Add the base points too."): _total(given) - given.base},
            ),
            Number(
                "probability",
                tr("The probability of default"),
                1 / (1 + odds),
                share=True,
                mistakes={
                    tr("That is the odds of default, not its probability."): 1 / odds,
                    tr("That is the probability of a good loan."): odds / (1 + odds),
                },
                weight=2,
            ),
        ],
        code=f"""
            total = {listed(terms, " + ")}
            odds = {given.odds} * 2 ** ((total - {REFERENCE}) / {given.pdo})
            probability = 1 / (1 + odds)
            """,
        lines=4,
    )


def _corrected(given: Given) -> Part:
    sample, true = given.sample_rate, given.true_rate
    factor = ((100 - true) / true) / ((100 - sample) / sample)
    shift = given.pdo * np.log2(factor)
    return Part(
        tr(
            """
            The card was fitted to a sample with {sample}% bads, but the long-run default rate is
            {true}%. How many points must be added to the base to correct this?
            """,
            sample=sample,
            true=true,
        ),
        tr(
            r"""
            The odds of goods to bads are multiplied by
            $({true_goods}/{true}) / ({sample_goods}/{sample}) = {factor}$. That is
            ${pdo} \log_2 {factor} = {shift}$ points, the same for everyone.
            """,
            true_goods=100 - true,
            true=true,
            sample_goods=100 - sample,
            sample=sample,
            factor=factor,
            pdo=given.pdo,
            shift=shift,
        ),
        numbers=[
            Number(
                "shift",
                tr("The points to add"),
                shift,
                tolerance=0.5,
                mistakes={
                    tr("Compare the odds, not the default rates."): given.pdo
                    * np.log2(sample / true),
                    tr("Defaults are rarer than in the sample, so the points must rise."): -shift,
                },
                weight=2,
            ),
        ],
        code=f"""
            import numpy as np

            shift = {given.pdo} * np.log2(({100 - true} / {true}) / ({100 - sample} / {sample}))
            """,
        lines=3,
    )


def _statement(given: Given) -> Part:
    claims = _claims()
    return Part(
        tr("Which statement about this correction is true?"),
        claims[given.claim].reason,
        numbers=[true_claim("change", claims, given.claim, given.order, weight=1)],
        lines=0,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("It leaves the ROC curve and Gini as they are."),
            tr("It lifts the ROC curve, and raises Gini with it."),
            tr("Every total moves by the same amount, so the ranking stays."),
        ),
        Claim(
            tr("It can lower the Brier score on new loans."),
            tr("It leaves the Brier score on new loans as it is."),
            tr("Every probability changes, and the Brier score measures the probabilities."),
        ),
        Claim(
            tr("It multiplies everyone's odds of default by one factor."),
            tr("It multiplies everyone's probability of default by one factor."),
            tr("Points are linear in the log-odds, so adding points multiplies the odds."),
        ),
        Claim(
            tr("At a fixed cut-off in points, it changes who is accepted."),
            tr("At a fixed cut-off in points, it accepts the same people."),
            tr("The totals move and the cut-off does not, so some applicants cross it."),
        ),
    ]


QUESTION = Question(tr("Reading a scorecard"), draw, solve, chapter=8, redraw_copies=True)
