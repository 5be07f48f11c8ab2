"""Chapter 9: fold the rows far from a rough fit into sums, and check a candidate against them."""

from dataclasses import dataclass

import numpy as np
from _basics import rounded
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, listed, require, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.least_squares import least_squares, with_ones
from qlib.textbook.quantile_regression import pinball
from qlib.textbook.statistics import quantile


@dataclass
class Given:
    """Both planes list the intercept first."""

    tau: float
    rough: list[float]
    band: float
    candidate: list[float]


def draw(rng: Generator, sample: Sample) -> Given:
    X, y = with_ones(sample.X.to_numpy(float)), sample.y.to_numpy(float)
    tau = float(rng.choice([0.6, 0.7, 0.8]))
    few = rng.permutation(len(y))[: len(y) // 3]
    rough = _plane(X[few], y[few], tau)
    band = rounded(quantile(np.abs(y - X @ rough), rng.uniform(0.1, 0.2)), 2)
    # Tilted, and moved out of the band, so that some far rows change sides.
    tilted = rough[1:] + rng.choice([-0.5, 0.5]) * band / X[:, 1:].std(axis=0)
    level = rough[0] + X[:, 1:].mean(axis=0) @ (rough[1:] - tilted)
    level -= rng.uniform(2.2, 3) * band
    candidate = np.array([rounded(value, 4) for value in (level, *tilted)])
    e, after = y - X @ rough, y - X @ candidate
    edges = np.concatenate([np.abs(e) - band, after])
    require(np.abs(edges).min() > 1e-9 * y.std(), "a row lies on an edge")
    require(np.sum((np.abs(e) > band) & (e * after < 0)) > 1, "too few rows change sides")
    return Given(tau, rough.tolist(), band, candidate.tolist())


def _plane(X: Floats, y: Floats, tau: float) -> Floats:
    """Least squares, raised to the quantile of its residuals."""
    beta = least_squares(X, y)
    beta[0] += quantile(y - X @ beta, tau)
    return np.array([rounded(value, 4) for value in beta])


def solve(given: Given, sample: Sample) -> Problem:
    X, y = with_ones(sample.X.to_numpy(float)), sample.y.to_numpy(float)
    text = tr(
        r"""
        {described} We want its quantile regression at $\tau = {tau}$, as if the rows lay on many
        machines. A rough fit has the coefficients $({rough})$, the intercept first. The rows more
        than ${band}$ above it form $U$, those more than ${band}$ below it form $D$, and the others
        form $N$. With the residuals $e_i$ of any plane, the folded loss is

        $$\tilde L = \frac1n \left[ \sum_{{i \in N}} \rho_\tau(e_i) + \tau \sum_{{i \in U}} e_i
        + (\tau - 1) \sum_{{i \in D}} e_i \right].$$
        """,
        described=sample.described,
        tau=given.tau,
        rough=listed(given.rough),
        band=given.band,
    )
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)
        X, y = np.column_stack([np.ones(len(table)), table[:, :-1]]), table[:, -1]
        tau, band = {given.tau}, {given.band}
        rough = np.array({given.rough})
        candidate = np.array({given.candidate})
        """
    e = y - X @ given.rough
    side = np.sign(e) * (np.abs(e) > given.band)
    after = y - X @ given.candidate
    return Problem(text, [_folded(given, side, after), _checked(given, side, after)], setup)


def _folded(given: Given, side: Floats, e: Floats) -> Part:
    """`side` is 1 in U, −1 in D and 0 in N; `e` holds the candidate's residuals."""
    tau, near = given.tau, side == 0
    kept = near.sum() * pinball(e[near], 0, tau)
    up, down = e[side > 0].sum(), e[side < 0].sum()
    folded = (kept + tau * up + (tau - 1) * down) / len(e)
    return Part(
        tr(
            r"""
            Keep the rows of $N$. Reduce $U$ and $D$ to their sums of $x_i$ and of $y_i$. From
            these alone, find $\tilde L$ for the candidate $({candidate})$.
            """,
            candidate=listed(given.candidate),
        ),
        tr(
            r"""
            $N$ has ${near}$ rows, whose pinball losses add up to ${kept}$. For the others,
            $\sum e_i = \sum y_i - \left(\sum x_i\right)^\top \beta$. That is ${up}$ in $U$ and
            ${down}$ in $D$. So $\tilde L = {folded}$.
            """,
            near=near.sum(),
            kept=kept,
            up=up,
            down=down,
            folded=folded,
        ),
        numbers=[
            Number("near", tr("Rows in $N$"), near.sum(), tolerance=0),
            Number(
                "folded",
                r"$\tilde L$",
                folded,
                mistakes={
                    tr("That is the true loss. A folded row keeps the line of its group."): pinball(
                        e, 0, tau
                    ),
                    tr("That is the sum. Divide by the number of rows."): folded * len(e),
                },
                weight=2,
            ),
        ],
        rubric={tr("Code: uses only the sums of the far rows"): 1},
        code="""
            U, D = y - X @ rough > band, y - X @ rough < -band
            N = ~U & ~D
            near = N.sum()
            e = y[N] - X[N] @ candidate
            up, down = (y[far].sum() - X[far].sum(axis=0) @ candidate for far in (U, D))
            kept = np.maximum(tau * e, (tau - 1) * e).sum()
            folded = (kept + tau * up + (tau - 1) * down) / len(y)
            """,
        starter=tr("# Form U, D and N. Then compute the folded loss."),
        lines=0,
    )


def _checked(given: Given, side: Floats, e: Floats) -> Part:
    crossed = side * e < 0
    gap = np.abs(e[crossed]).sum() / len(e)
    return Part(
        tr(
            r"""
            Now read all the rows. By how much does the candidate's true mean pinball loss $L$
            exceed $\tilde L$? Which rows cause the gap? Suppose that the candidate minimised
            $\tilde L$: what could you conclude about $L$, and what would you do next?
            """
        ),
        tr(
            r"""
            Of the far rows, ${crossed}$ lie on the wrong side of the candidate. For each of them,
            $\tilde L$ uses the smaller of the two lines, which is too low by $|e_i|$. So
            $L - \tilde L = {gap}$.

            The least $\tilde L$ is a lower bound for $L$. The candidate's true loss is above that
            bound, so we have no proof that it minimises $L$. Move those rows into $N$, or widen the
            band, and solve again.
            """,
            crossed=crossed.sum(),
            gap=gap,
        ),
        numbers=[Number("gap", r"$L - \tilde L$", gap)],
        rubric={
            tr("Says that the gap comes from far rows on the wrong side"): 1,
            tr("Says that nothing is proved, and solves again with more near rows"): 1,
        },
        code="""
            e = y - X @ candidate
            gap = np.maximum(tau * e, (tau - 1) * e).mean() - folded
            """,
        starter=tr("# Compute the true loss, and find the far rows on the wrong side."),
        lines=4,
    )


QUESTION = Question(
    tr("Folding the far rows"),
    draw,
    solve,
    chapter=9,
    data=Data("deliveries", ["distance"], "time_to_delivery", rows=400),
    redraw_copies=True,
)
