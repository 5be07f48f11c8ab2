"""Chapter 2: read a regression table that has a dummy and an interaction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _basics import rounded, t_p_values
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, printed, require, tr
from qlib.textbook.least_squares import least_squares, with_ones

TERMS = ["intercept", "floor", "centre[yes]", "area", "centre[yes]:area"]
SMALLEST, LARGEST = 40, 140


@dataclass
class Given:
    """`coef` and `se` follow TERMS, and are rounded as they are printed."""

    flats: int
    coef: list[float]
    se: list[float]
    area: int
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    n = int(rng.integers(150, 400))
    floor, centre = rng.integers(7, size=n), rng.integers(2, size=n)
    area = rng.uniform(SMALLEST, LARGEST, n)
    X = with_ones(np.column_stack([floor, centre, area, centre * area]))
    y = X @ rng.uniform([200, 2, -110, 5, 3.5], [350, 4, -70, 9, 6]) + rng.normal(0, 90, n)
    coef = least_squares(X, y)
    variance = np.sum((y - X @ coef) ** 2) / (n - len(TERMS))
    se = np.sqrt(variance * np.diag(np.linalg.inv(X.T @ X)))
    require(0.5 < coef[1] / se[1] < 1.6, "the floor's slope is not small and positive")
    require(coef[2] < -20 and coef[2] + SMALLEST * coef[4] > 0, "the dummy does not mislead")
    return Given(
        n,
        coef.round(2).tolist(),
        se.round(2).tolist(),
        5 * int(rng.integers(11, 25)),
        int(rng.integers(4)),
        rng.permutation(4).tolist(),
    )


def solve(given: Given) -> Problem:
    output = pd.DataFrame({"coef": given.coef, "se": given.se}, index=TERMS)
    output["p_value"] = t_p_values(np.divide(given.coef, given.se), given.flats - len(TERMS))
    text = tr(
        """
        The formula `rent ~ floor + centre * area` was fitted by least squares to {flats} simulated
        flats. The rent is in euros a month, and the areas run from {smallest} to {largest} square
        metres. The factor `centre` says whether a flat is in the city centre.

        {output}
        """,
        flats=given.flats,
        smallest=SMALLEST,
        largest=LARGEST,
        output=printed(output, digits=2),
    )
    claims = _claims()
    meaning = Part(
        tr("Which statement about the table is true?"),
        claims[given.claim].reason,
        numbers=[true_claim("meaning", claims, given.claim, given.order)],
        lines=0,
    )
    return Problem(text, [_interaction(given), _uncertainty(given), meaning])


def _interaction(given: Given) -> Part:
    _, _, dummy, outside, extra = given.coef
    slope, gap = outside + extra, dummy + extra * given.area
    return Part(
        tr(
            """
            In the centre, how much does the predicted rent rise per square metre? And for two flats
            of ${area}$ square metres on the same floor, how much more is predicted for the one in
            the centre than for the one outside it?
            """,
            area=given.area,
        ),
        tr(
            r"""
            In the centre the dummy is one, so the interaction adds to the slope:
            ${outside} + {extra} = {slope}$ euros per square metre.

            The two flats differ in the dummy and in the interaction, and the other terms cancel.
            So the gap is ${dummy} + {extra} \cdot {area} = {gap}$ euros.
            """,
            outside=outside,
            extra=extra,
            slope=slope,
            dummy=dummy,
            area=given.area,
            gap=gap,
        ),
        numbers=[
            Number(
                "slope",
                tr("The slope in the centre"),
                slope,
                mistakes={
                    tr("That is the slope outside the centre."): outside,
                    tr("That is the difference between the two slopes."): extra,
                },
            ),
            Number(
                "gap",
                tr("The gap in rent"),
                gap,
                mistakes={
                    tr("That is the gap at an area of zero."): dummy,
                    tr("Add the coefficient of the dummy."): gap - dummy,
                    tr("Both flats have the term in area, so it cancels."): dummy
                    + slope * given.area,
                },
            ),
        ],
        code=f"slope, gap = {outside} + {extra}, {dummy} + {extra} * {given.area}",
        lines=3,
    )


def _uncertainty(given: Given) -> Part:
    coef, se = given.coef[1], given.se[1]
    lower, upper = coef - 2 * se, coef + 2 * se
    return Part(
        tr(
            """
            Find the t statistic of `floor`, and the upper end of its 95% confidence interval. Take
            $2$ as the quantile of Student's distribution. Say in one sentence, with units, what
            the interval tells a tenant.
            """
        ),
        tr(
            r"""
            The t statistic is ${coef} / {se} = {t}$. The interval is ${coef} \pm 2 \cdot {se}$,
            from ${lower}$ to ${upper}$. Among flats of equal area and location, the data agree with
            any change in this range, in euros a month for each floor higher. That includes no
            change.
            """,
            coef=coef,
            se=se,
            t=rounded(coef / se),
            lower=lower,
            upper=upper,
        ),
        numbers=[
            Number("t", tr("The t statistic"), coef / se),
            Number(
                "upper",
                tr("The upper end"),
                upper,
                mistakes={tr("That adds one standard error, not two."): coef + se},
            ),
        ],
        rubric={tr("Gives a range of euros per floor, with the other features held fixed"): 1},
        code=f"t, upper = {coef} / {se}, {coef} + 2 * {se}",
        lines=3,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("The data leave open whether the rent changes with the floor."),
            tr("The data show that the rent does not change with the floor."),
            tr(
                """
                A coefficient that is not significant need not be zero. The interval for `floor`
                contains zero, and it also contains slopes of several euros.
                """
            ),
        ),
        Claim(
            tr("The row `area` gives the slope for the flats outside the centre."),
            tr("The row `area` gives the mean slope of all the flats together."),
            tr(
                """
                Beside an interaction, the row `area` is the slope where the dummy is zero. So it
                belongs to the baseline level alone, the flats outside the centre.
                """
            ),
        ),
        Claim(
            tr("At every area in the data, the model makes the centre more expensive."),
            tr("At equal area and floor, the model makes the centre less expensive."),
            tr(
                """
                The negative coefficient of the dummy is the gap at an area of zero. Add the
                interaction, and the gap is positive even for the smallest flat.
                """
            ),
        ),
        Claim(
            tr("The p-value of `floor` is computed by assuming that its slope is zero."),
            tr("The p-value of `floor` is the probability that its slope is zero."),
            tr(
                """
                A p-value assumes that the slope is zero. It is the probability, in that case, of a
                t statistic at least as far from zero as ours.
                """
            ),
        ),
    ]


QUESTION = Question(tr("Reading a regression table"), draw, solve, chapter=2, redraw_copies=True)
