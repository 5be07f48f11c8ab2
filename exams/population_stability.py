"""Chapter 8: the population stability index of two sets of new applicants."""

from dataclasses import dataclass

import numpy as np
from _basics import rounded
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, code_span, listed, require, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.statistics import quantile

BINS = 5


@dataclass
class Given:
    """A campaign would bring the new rows whose first feature is at most `limit`."""

    cuts: list[float]
    limit: float


def draw(rng: Generator, sample: Sample) -> Given:
    x, y = sample.X.iloc[:, 0].to_numpy(float), sample.y.to_numpy(float)
    cuts = [rounded(quantile(y[: len(y) // 2], k / BINS), 3) for k in range(1, BINS)]
    return Given(cuts, rounded(quantile(x, rng.uniform(0.45, 0.7)), 3))


def _shares(values: Floats, cuts: list[float]) -> Floats:
    counts = np.bincount(np.searchsorted(cuts, values), minlength=BINS)
    require(counts.all(), "a bin is empty: the response needs more rows, or fewer ties")
    return counts / len(values)


def _psi(expected: Floats, actual: Floats) -> float:
    return float((actual - expected) @ np.log(actual / expected))


def solve(given: Given, sample: Sample) -> Problem:
    x, y = sample.X.iloc[:, 0].to_numpy(float), sample.y.to_numpy(float)
    n = len(y) // 2
    expected, actual = _shares(y[:n], given.cuts), _shares(y[n:], given.cuts)
    attracted = _shares(y[n:][x[n:] <= given.limit], given.cuts)
    psi, campaign = _psi(expected, actual), _psi(expected, attracted)
    require(psi > 1e-3, "the index is too near zero")
    base_ten = tr("Use the natural logarithm.")
    same = Part(
        tr(
            """
            Find the population stability index of the new applicants. Both groups are random
            samples of one table, so why is it not zero? About how large would chance alone make it?
            """
        ),
        tr(
            r"""
            The expected shares are $({expected})$, and the actual ones $({actual})$. So
            $\sum_k (a_k - e_k) \ln(a_k / e_k) = {psi}$.

            No term is negative, so any sampling noise adds to the index. With $K$ bins and samples
            of $n$ and $m$ rows, chance gives about $(K - 1)(1/n + 1/m) = {chance}$.
            """,
            expected=listed(expected),
            actual=listed(actual),
            psi=psi,
            chance=(BINS - 1) * (1 / n + 1 / (len(y) - n)),
        ),
        numbers=[
            Number("psi", tr("The index"), psi, mistakes={base_ten: psi / np.log(10)}, weight=2)
        ],
        rubric={
            tr("Says that sampling noise always adds to the index, more so in small samples"): 1
        },
        code="""
            def shares(values):
                return np.bincount(np.searchsorted(cuts, values)) / len(values)


            def index(values):
                expected, actual = shares(old), shares(values)
                return np.sum((actual - expected) * np.log(actual / expected))


            psi = index(new)
            """,
        starter=tr("# Find the share of each bin in both groups, and the index."),
        lines=3,
    )
    changed = Part(
        tr(
            """
            Suppose that an advertisement attracts only the new applicants whose {feature} is at
            most ${limit}$. Find their index, against all the past applicants. Does a large index
            prove that a scorecard has become wrong? Does a small one prove that it is still right?
            """,
            feature=code_span(sample.X.columns[0]),
            limit=given.limit,
        ),
        tr(
            """
            Their shares are $({actual})$, and the index is ${psi}$.

            It proves neither. The index never looks at outcomes. A scorecard can stay calibrated
            for a new mix of applicants, and a recession can double the risk of an unchanged mix.
            Check the calibration when the outcomes arrive.
            """,
            actual=listed(attracted),
            psi=campaign,
        ),
        numbers=[
            Number(
                "campaign", tr("Their index"), campaign, mistakes={base_ten: campaign / np.log(10)}
            )
        ],
        rubric={tr("Says that the index sees no outcomes, so it proves neither"): 2},
        code=f"campaign = index(new[x_new <= {given.limit}])",
        starter=tr("# Find the index of those applicants."),
        lines=4,
    )
    text = tr(
        """
        {described} The first {n} rows are past applicants, and the others are new ones. A lender
        monitors {column} in {bins} bins, with the cuts $({cuts})$. A value equal to a cut belongs
        to the lower bin.
        """,
        described=sample.described,
        n=n,
        column=code_span(sample.y.name),
        bins=BINS,
        cuts=listed(given.cuts),
    )
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)
        old, new, x_new = table[:{n}, -1], table[{n}:, -1], table[{n}:, 0]
        cuts = {given.cuts}
        """
    return Problem(text, [same, changed], setup)


QUESTION = Question(
    tr("Population stability"),
    draw,
    solve,
    chapter=8,
    data=Data("credit_data", ["Age"], "Seniority", rows=600),
    redraw_copies=True,
)
