"""Chapter 7: cross-validate a best subset, with the search outside the folds and inside them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from _basics import arrays
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, code_span, require, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.least_squares import least_squares, with_ones

FOLDS, SIZE, MOST_FEATURES = 5, 3, 12


@dataclass
class Given:
    size: int


def draw(rng: Generator, sample: Sample) -> Given:
    X = sample.X.to_numpy(float)
    require(SIZE < X.shape[1] <= MOST_FEATURES, f"it needs {SIZE + 1} to {MOST_FEATURES} features")
    require(np.linalg.matrix_rank(X - X.mean(axis=0)) == X.shape[1], "a column is aliased")
    return Given(SIZE)


def _best(X: Floats, y: Floats, size: int) -> list[int]:
    """Each subset's fall in the RSS, from the inner products of the standardised columns."""
    Z = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-300)
    subsets = np.array(list(combinations(range(X.shape[1]), size)))
    grams, products = (Z.T @ Z)[subsets[:, :, None], subsets[:, None, :]], (Z.T @ y)[subsets]
    falls = np.einsum("si,sij,sj->s", products, np.linalg.pinv(grams, hermitian=True), products)
    second, first = np.argsort(falls)[-2:]
    require(falls[first] - falls[second] > 1e-9 * falls[first], "two subsets tie")
    return list(subsets[first])


def _cross_validated(X: Floats, y: Floats, subsets: list[list[int]]) -> float:
    e = np.empty(len(y))
    for fold, subset in enumerate(subsets):
        out, A = np.arange(len(y)) % FOLDS == fold, with_ones(X[:, subset])
        e[out] = y[out] - A[out] @ least_squares(A[~out], y[~out])
    return float(np.mean(e**2))


def solve(given: Given, sample: Sample) -> Problem:
    X, y = arrays(sample)
    best, folds = _best(X, y, given.size), np.arange(len(y)) % FOLDS
    in_folds = [_best(X[folds != fold], y[folds != fold], given.size) for fold in range(FOLDS)]
    outside, inside = _cross_validated(X, y, [best] * FOLDS), _cross_validated(X, y, in_folds)
    require(any(s != best for s in in_folds), "every fold picks the same subset: add weak features")
    require(inside > outside, "the luck of the folds hides the optimism")
    A = with_ones(X[:, best])
    training = np.mean((y - A @ least_squares(A, y)) ** 2)
    once = Part(
        tr(
            """
            Try every subset of {size} features on all the rows, and take the one of least RSS. Keep
            that subset fixed, and find its cross-validated mean squared error. Fit its coefficients
            again for each fold.
            """,
            size=given.size,
        ),
        tr(
            "The best subset is {subset}. Its cross-validated error is ${error}$.",
            subset=", ".join(code_span(sample.X.columns[j]) for j in best),
            error=outside,
        ),
        numbers=[
            Number(
                "outside",
                tr("The error of the fixed subset"),
                outside,
                mistakes={
                    tr("That is the training error."): training,
                    tr("That is the root of the mean squared error."): np.sqrt(outside),
                },
            )
        ],
        rubric={tr("Code: tries every subset, each with an intercept"): 1},
        code=f"""
            from itertools import combinations


            def residuals(subset, fitted):
                A = np.column_stack([np.ones(len(y)), X[:, subset]])
                return y - A @ np.linalg.lstsq(A[fitted], y[fitted])[0]


            def best(rows):
                subsets = combinations(range(X.shape[1]), {given.size})
                return min(subsets, key=lambda s: np.sum(residuals(s, rows)[rows] ** 2))


            def error(subsets):
                e = [residuals(s, fold != k)[fold == k] for k, s in enumerate(subsets)]
                return np.mean(np.concatenate(e) ** 2)


            outside = error([best(fold >= 0)] * {FOLDS})
            """,
        starter=tr("# Find the best subset, and cross-validate it."),
        lines=0,
    )
    again = Part(
        tr(
            """
            Now repeat the search for each fold, on the rows of the other folds alone, and find the
            error again. Which of the two errors would you report, and why do they differ?
            """
        ),
        tr(
            """
            The error is now ${error}$. The number of folds that chose another subset is ${others}$.

            Report this one. In the first part, every held-out row had helped to choose the subset,
            so it was not new to the model. The subset fits those rows partly by luck, and the first
            error tends to be too low.
            """,
            error=inside,
            others=sum(subset != best for subset in in_folds),
        ),
        numbers=[
            Number(
                "inside",
                tr("The error with the search inside"),
                inside,
                mistakes={tr("That keeps one subset for all the folds."): outside},
                weight=2,
            )
        ],
        rubric={tr("Reports the second, since the held-out rows helped to choose the first"): 2},
        code=f"inside = error([best(fold != k) for k in range({FOLDS})])",
        starter=tr("# Cross-validate the search itself."),
        lines=4,
    )
    text = tr(
        """
        {described} Count the rows from zero. A row's fold is the remainder of its number after
        division by {folds}. Every model has an intercept. Average the squared errors over all the
        rows.
        """,
        described=sample.described,
        folds=FOLDS,
    )
    setup = f"""
        import numpy as np
        import pandas as pd

        table = pd.read_csv("{sample.file}").to_numpy(float)
        X, y = table[:, :-1], table[:, -1]
        fold = np.arange(len(y)) % {FOLDS}
        """
    return Problem(text, [once, again], setup)


QUESTION = Question(
    tr("A search inside the folds"),
    draw,
    solve,
    chapter=7,
    data=Data("diabetes", ["age", "bmi", "bp", "s1", "s3", "s4", "s5", "s6"], "progression", 60),
    redraw_copies=True,
)
