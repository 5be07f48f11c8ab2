"""Chapter 10: write backfitting, and run it on a table."""

from dataclasses import dataclass

import numpy as np
from _basics import arrays
from numpy.polynomial import Polynomial
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, code_span, require, tr
from qlib.textbook.arrays import Floats

SWEEPS = 50


@dataclass
class Given:
    degree: int
    feature: int


def draw(rng: Generator, sample: Sample) -> Given:
    degree = int(rng.choice([2, 3]))
    require(sample.X.shape[1] > 1, "backfitting needs two features or more")
    require(sample.X.nunique().min() > degree + 1, "a feature has too few values for a curve")
    return Given(degree, int(rng.integers(sample.X.shape[1])))


def _backfit(X: Floats, y: Floats, degree: int, sweeps: int) -> list[Floats]:
    """The curves after each sweep, with a column for each feature."""
    f, after = np.zeros(X.shape), []
    # An orthonormal basis for each feature, so that a smooth is two products.
    bases = [np.linalg.qr(np.vander((x - x.mean()) / x.std(), degree + 1)).Q for x in X.T]
    for _ in range(sweeps):
        for j, basis in enumerate(bases):
            f[:, j] += basis @ (basis.T @ (y - y.mean() - f.sum(axis=1)))
        after.append(f.copy())
    return after


def solve(given: Given, sample: Sample) -> Problem:
    (X, y), j = arrays(sample), given.feature
    first, *_, last = _backfit(X, y, given.degree, SWEEPS)
    alone = np.column_stack([Polynomial.fit(x, y - y.mean(), given.degree)(x) for x in X.T])
    feature = code_span(sample.X.columns[j])

    def rmse(f: Floats) -> float:
        return float(np.sqrt(np.mean((y - y.mean() - f.sum(axis=1)) ** 2)))

    # With nearly unrelated features, these mistakes change nothing.
    no_residuals, one_sweep = {}, {}
    if abs(rmse(alone) / rmse(first) - 1) > 0.02:
        no_residuals = {tr("Each curve must smooth the partial residuals."): rmse(alone)}
    if abs(first[:, j].std() / last[:, j].std() - 1) > 0.02:
        one_sweep = {tr("That is the curve after one sweep."): first[:, j].std()}
    sweep = Part(
        tr(
            """
            Start with every curve at zero, and make one sweep, taking the features in the order of
            the columns. Give the root mean squared error of the fit.
            """
        ),
        tr(
            r"""
            Each curve is the smooth of $y - \bar y$ minus the other curves as they stand, the new
            ones included. After one sweep the error is ${rmse}$.
            """,
            rmse=rmse(first),
        ),
        numbers=[
            Number(
                "first_rmse",
                tr("The RMSE after one sweep"),
                rmse(first),
                mistakes=no_residuals,
            )
        ],
        rubric={tr("Code: smooths the partial residuals, and centres each curve"): 2},
        code=f"""
            def backfit(sweeps):
                f = np.zeros(X.shape)
                for _ in range(sweeps):
                    for j, x in enumerate(X.T):
                        partial = y - y.mean() - f.sum(axis=1) + f[:, j]
                        curve = np.polynomial.Polynomial.fit(x, partial, {given.degree})(x)
                        f[:, j] = curve - curve.mean()
                return f


            first_rmse = np.sqrt(np.mean((y - y.mean() - backfit(1).sum(axis=1)) ** 2))
            """,
        starter=tr("# Write backfitting as a function of the number of sweeps."),
        lines=0,
    )
    settled = Part(
        tr(
            """
            Make {sweeps} sweeps. Give the standard deviation, over the rows, of the curve of
            {feature}, with the divisor $n$. Compare it with that after one sweep. Why does the
            curve change after the first sweep, and when would it not?
            """,
            sweeps=SWEEPS,
            feature=feature,
        ),
        tr(
            """
            It is ${first}$ after one sweep, and ${last}$ at the end, where the error is ${rmse}$.

            The features are related, so the first curve at first takes over a part of the others'
            effects. Later sweeps hand that part back. If no curve could imitate another, as with
            exactly unrelated features, one sweep would be enough.
            """,
            first=first[:, j].std(),
            last=last[:, j].std(),
            rmse=rmse(last),
        ),
        numbers=[
            Number(
                "spread",
                tr("The curve's standard deviation"),
                last[:, j].std(),
                mistakes=one_sweep,
                weight=2,
            )
        ],
        rubric={tr("Explains that related features share an effect, and unrelated ones do not"): 2},
        code=f"spread = backfit({SWEEPS})[:, {j}].std()",
        starter=tr("# Run more sweeps, and look at the curve."),
        lines=4,
    )
    text = tr(
        r"""
        {described} Fit the additive model $\bar y + \sum_j f_j(x_j)$ to all the rows by
        backfitting. The smoother is the least-squares polynomial of degree {degree}, with an
        intercept. Centre each curve.
        """,
        described=sample.described,
        degree=given.degree,
    )
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)
        X, y = table[:, :-1], table[:, -1]
        """
    return Problem(text, [sweep, settled], setup)


QUESTION = Question(
    tr("Backfitting"),
    draw,
    solve,
    chapter=10,
    data=Data("ames", ["Year_Built", "Gr_Liv_Area", "Total_Bsmt_SF"], "Sale_Price", rows=200),
    redraw_copies=True,
)
