"""Chapter 6: repair a band with a conformal margin, and see what the guarantee leaves open."""

import math
from dataclasses import dataclass

import numpy as np
from _basics import rounded
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, code_span, listed, require, tr
from qlib.textbook.least_squares import least_squares, with_ones


@dataclass
class Given:
    """The band is the plane `centre`, plus and minus `half`. The first `m` rows calibrate it."""

    centre: list[float]
    half: float
    percent: int
    m: int
    cut: float


def draw(rng: Generator, sample: Sample) -> Given:
    X, y = with_ones(sample.X.to_numpy(float)), sample.y.to_numpy(float)
    m = len(y) // 4 + int(rng.integers(5))
    beta = least_squares(X, y)
    half = rounded(rng.uniform(0.4, 0.9) * np.std(y - X @ beta), 2)
    cut = rounded(np.quantile(X[m:, 1], rng.uniform(0.7, 0.85)), 3)
    require(np.sum(X[m:, 1] > cut) > 1, "the slice has too few rows")
    centre = [rounded(value, 4) for value in beta]
    return Given(centre, half, int(rng.choice([75, 80, 85])), m, cut)


def solve(given: Given, sample: Sample) -> Problem:
    X, y, m = with_ones(sample.X.to_numpy(float)), sample.y.to_numpy(float), given.m
    scores = np.abs(y - X @ given.centre) - given.half
    k, ranked = math.ceil((m + 1) * given.percent / 100), np.sort(scores[:m])
    require(k < m, "there are too few calibration rows")
    margin = ranked[k - 1]
    require(np.abs(scores[m:] - margin).min() > 1e-9 * y.std(), "a test row lies on the edge")
    covered, far = scores[m:] <= margin, X[m:, 1] > given.cut
    calibrate = Part(
        tr(
            "Find the conformal margin that gives the band a coverage of {percent}%.",
            percent=given.percent,
        ),
        tr(
            r"""
            A row's score is $\max(\mathrm{{lo}} - y,\, y - \mathrm{{hi}})$, which is negative
            inside the band. The margin is the score of rank
            $\lceil ({m} + 1) \cdot {coverage} \rceil = {k}$, which is ${margin}$.
            """,
            m=m,
            coverage=given.percent / 100,
            k=k,
            margin=margin,
        ),
        numbers=[
            Number(
                "margin",
                tr("The margin"),
                margin,
                mistakes={
                    tr("The rank is one too low. Add one to the count, and round up."): ranked[
                        k - 2
                    ],
                    tr("The rank is one too high. Python counts from zero."): ranked[k],
                    tr("A score is the distance from the band, not from its centre."): margin
                    + given.half,
                },
                weight=2,
            )
        ],
        rubric={tr("Code: scores only the calibration rows, and takes the right rank"): 1},
        code=f"""
            scores = np.maximum(lo - y, y - hi)
            k = int(np.ceil((m + 1) * {given.percent} / 100))
            margin = np.sort(scores[:m])[k - 1]
            """,
        starter=tr("# Score the calibration rows, and find the margin."),
        lines=0,
    )
    check = Part(
        tr(
            """
            Move each end of the band outwards by the margin, or inwards if the margin is negative.
            Find the new coverage on all the test rows, and on those in which {feature} exceeds
            ${cut}$. What does the method promise about each of the two, and under which assumption?
            """,
            feature=code_span(sample.X.columns[0]),
            cut=given.cut,
        ),
        tr(
            """
            The coverage is ${overall}$ on all the test rows, and ${far}$ in the slice.

            If the calibration rows and a new row are exchangeable, the new row is covered with at
            least the stated probability. That is an average over new rows and over calibration
            sets, so one test set can fall short. Nothing is promised within a slice. This band has
            one width everywhere, so it covers too little wherever the noise is larger.
            """,
            overall=covered.mean(),
            far=covered[far].mean(),
        ),
        numbers=[
            Number("overall", tr("Coverage on all the test rows"), covered.mean(), share=True),
            Number("in_slice", tr("Coverage in the slice"), covered[far].mean(), share=True),
        ],
        rubric={
            tr("Says that the guarantee is marginal, and does not hold in a slice"): 1,
            tr("Names exchangeability"): 1,
        },
        code=f"""
            covered = ((lo - margin <= y) & (y <= hi + margin))[m:]
            overall, in_slice = covered.mean(), covered[X[m:, 0] > {given.cut}].mean()
            """,
        starter=tr("# Find both coverages."),
        lines=4,
    )
    text = tr(
        """
        {described} A prediction band is given. Its centre is the linear function with the
        coefficients $({centre})$, the intercept first. Its ends lie ${half}$ below and above the
        centre. The first {m} rows are for calibration, and the others for testing.
        """,
        described=sample.described,
        centre=listed(given.centre),
        half=given.half,
        m=m,
    )
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)
        X, y, m = table[:, :-1], table[:, -1], {m}
        centre = {given.centre[0]} + X @ {given.centre[1:]}
        lo, hi = centre - {given.half}, centre + {given.half}
        """
    return Problem(text, [calibrate, check], setup)


QUESTION = Question(
    tr("A conformal margin"),
    draw,
    solve,
    chapter=6,
    data=Data("ames", ["Gr_Liv_Area"], "Sale_Price", rows=300),
    redraw_copies=True,
)
