"""Chapter 2: fit least squares to a table, and judge it on held-out rows."""

from dataclasses import dataclass

import numpy as np
from _feedback import NO_ONES
from _split import split
from numpy.random import Generator

from qlib.exams import (
    Data,
    Number,
    Part,
    Problem,
    Question,
    Sample,
    code_span,
    listed,
    require,
    tr,
)
from qlib.textbook.least_squares import least_squares, r_squared, with_ones


@dataclass
class Given:
    feature: int


def draw(rng: Generator, sample: Sample) -> Given:
    X = split(sample).X_train
    require(np.linalg.matrix_rank(X - X.mean(axis=0)) == X.shape[1], "a column is aliased")
    return Given(int(rng.integers(X.shape[1])))


def solve(given: Given, sample: Sample) -> Problem:
    X, y, X_test, y_test, text, setup = split(sample)
    j, beta = given.feature, least_squares(with_ones(X), y)
    fitted, predicted = with_ones(X) @ beta, with_ones(X_test) @ beta
    mse, r2 = np.mean((y_test - predicted) ** 2), r_squared(y_test, predicted)
    # On a centred table, or one that is fitted almost perfectly, these mistakes change nothing.
    no_ones, training_r2 = {}, {}
    if abs(beta[0]) > 0.1 * y.std():
        no_ones = {NO_ONES: least_squares(X, y)[j]}
    if r_squared(y, fitted) < 0.9:
        training_r2 = {tr("That is the training R²."): r_squared(y, fitted)}
    fit = Part(
        tr(
            """
            Fit least squares, with an intercept, to the training set. Give the coefficient of
            {feature}, and say what it means.
            """,
            feature=code_span(sample.X.columns[j]),
        ),
        tr(
            r"""
            The fit is $\hat\beta = ({beta})$, the intercept first. Between two rows that differ by
            one unit of this feature, and agree in any others, the prediction differs by ${slope}$.
            That is an association, not a cause.
            """,
            beta=listed(beta),
            slope=beta[j + 1],
        ),
        numbers=[Number("coefficient", tr("The coefficient"), beta[j + 1], mistakes=no_ones)],
        rubric={
            tr("Code: fits the training rows only, with an intercept"): 1,
            tr("Explanation: per unit of the feature, with the others held fixed"): 1,
        },
        code=f"""
            ones = np.ones((len(X_train), 1))
            beta = np.linalg.lstsq(np.hstack([ones, X_train]), y_train)[0]
            coefficient = beta[{j + 1}]
            """,
        starter=tr("# Fit the model, and print its coefficients."),
        lines=2,
    )
    judge = Part(
        tr(
            """
            Give the root mean squared error and $R^2$ on the test set, taking $R^2$ about the test
            set's own mean. Why can this $R^2$ be negative, when the training one cannot?
            """
        ),
        tr(
            """
            The test MSE is ${mse}$, whose root is ${rmse}$. The test responses have the variance
            ${variance}$, so $R^2$ is one less their ratio, ${r2}$.

            On the training set the constant mean is one of the models that least squares chooses
            among, so the fit cannot lose to it. On other rows it can.
            """,
            mse=mse,
            rmse=np.sqrt(mse),
            variance=y_test.var(),
            r2=r2,
        ),
        numbers=[
            Number(
                "rmse",
                tr("The test RMSE"),
                np.sqrt(mse),
                mistakes={
                    tr("That is the MSE: take its root."): mse,
                    tr("That is the error on the training set."): np.sqrt(
                        np.mean((y - fitted) ** 2)
                    ),
                },
            ),
            Number("r2", tr("The test $R^2$"), r2, mistakes=training_r2),
        ],
        rubric={tr("Explanation: the mean is a candidate on the training rows only"): 1},
        code="""
            mse = np.mean((y_test - beta[0] - X_test @ beta[1:]) ** 2)
            rmse, r2 = np.sqrt(mse), 1 - mse / y_test.var()
            """,
        starter=tr("# Print the test RMSE and R²."),
        lines=3,
    )
    return Problem(tr("{text} Work in the notebook.", text=text), [fit, judge], setup)


QUESTION = Question(
    tr("Least squares on held-out rows"),
    draw,
    solve,
    chapter=2,
    data=Data("diabetes", ["bmi", "bp", "s5"], "progression", rows=200),
    redraw_copies=True,
)
