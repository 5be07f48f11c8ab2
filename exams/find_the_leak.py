"""Chapter 1: find the line that misuses the test rows or a later fact, and measure a leak."""

from dataclasses import dataclass

from _steps import Step, find_the_fault
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr


@dataclass
class Given:
    """The sizes and means of the two sets, and the training rows' standard deviation."""

    fault: int
    n_train: int
    n_test: int
    train_mean: int
    test_mean: int
    sd: int


def draw(rng: Generator) -> Given:
    n_test, mean = 50 * int(rng.integers(2, 9)), int(rng.integers(85, 130))
    return Given(
        int(rng.integers(len(_steps()))),
        n_test * int(rng.integers(3, 5)),
        n_test,
        mean,
        mean + int(rng.integers(6, 20)),
        int(rng.choice([20, 25, 40, 50])),
    )


def solve(given: Given) -> Problem:
    text = tr(
        """
        An agency wants to predict the `price` of a house on the day that it is put on sale. Its
        table `houses` also has `area`, `rooms`, `age`, last year's property `tax`, and the agency's
        `fee`, which is a share of the final price. Some features have missing values.

        The earlier sales are in `train`, and the later ones in `test`. An analyst runs the steps
        below, fits a model to `Z[best]`, and tests it on `Z_new[best]`. The function
        `standardise(A, B)` gives the z-scores of `A`, by the means and standard deviations of `B`.
        """
    )
    return Problem(text, [find_the_fault(_steps(), given.fault), _shift(given)])


def _steps() -> list[Step]:
    return [
        Step(
            '`cols = ["area", "rooms", "age", "tax"]`',
            tr("All four are known on the day of the prediction."),
            '`cols = ["area", "rooms", "age", "fee"]`',
            tr(
                """
                The fee is computed from the price, and is unknown on the day of the prediction.
                The test error will be tiny, but the model cannot be used. Splitting first does not
                prevent this kind of leakage. Leave `fee` out.
                """
            ),
        ),
        Step(
            "`fill = train[cols].median()`",
            tr("The medians are learned from the training rows alone, as they should be."),
            "`fill = houses[cols].median()`",
            tr(
                """
                These medians are learned from all rows, so the test rows help to fill the training
                rows. The leak is usually small, but the test no longer imitates rows that we have
                never seen. Use `train[cols].median()`.
                """
            ),
        ),
        Step(
            "`X, X_new = train[cols].fillna(fill), test[cols].fillna(fill)`",
            tr("Both sets must be filled with the same values, learned from the training rows."),
            "`X, X_new = train[cols].fillna(fill), test[cols].fillna(test[cols].median())`",
            tr(
                """
                The test rows are filled with their own medians. So one house's prediction depends
                on the other test houses, and a single new house could not be filled at all. The
                test does not imitate real use. Fill both sets with `fill`.
                """
            ),
        ),
        Step(
            "`Z, Z_new = standardise(X, X), standardise(X_new, X)`",
            tr("The test rows must be scaled by the training rows' means and spreads."),
            "`Z, Z_new = standardise(X, X), standardise(X_new, X_new)`",
            tr(
                """
                The test rows are scaled by their own means and spreads. So one area gets different
                z-scores in the two sets, and a real change between them is hidden from the model.
                A single new house could not be scaled at all. Use `standardise(X_new, X)`.
                """
            ),
        ),
        Step(
            '`best = Z.corrwith(train["price"]).abs().nlargest(2).index`',
            tr("Features may be chosen by the response, if only the training rows are used."),
            '`best = Z_new.corrwith(test["price"]).abs().nlargest(2).index`',
            tr(
                """
                The features are chosen because they fit the test rows' prices. So the test error
                tends to be too low, and with many features even noise would look useful. Choose by
                the correlations of `Z` with `train["price"]`.
                """
            ),
        ),
    ]


def _shift(given: Given) -> Part:
    n, m, k, later, sd = given.n_train, given.train_mean, given.n_test, given.test_mean, given.sd
    z, pooled = (later - m) / sd, (n * m + k * later) / (n + k)
    return Part(
        tr(
            r"""
            The column `area` has no missing values. In the {n} training rows it has the mean ${m}$
            and $\hat\sigma = {sd}$. In the {k} test rows it has the mean ${later}$. What is the
            mean of the test rows' z-scores, when they are computed correctly? And which mean would
            be subtracted by someone who standardises before splitting?
            """,
            n=n,
            m=m,
            sd=sd,
            k=k,
            later=later,
        ),
        tr(
            r"""
            Every row is scaled by the training rows' numbers. So the test z-scores have the mean
            $({later} - {m}) / {sd} = {z}$. It is not zero, and should not be: the later houses are
            larger, and the model must see that.

            Before the split, the mean is
            $({n} \cdot {m} + {k} \cdot {later}) / {total} = {pooled}$. The test rows have moved it,
            and with it the z-score of every training row.
            """,
            n=n,
            m=m,
            sd=sd,
            k=k,
            later=later,
            z=z,
            total=n + k,
            pooled=pooled,
        ),
        numbers=[
            Number(
                "z",
                tr("The mean test z-score"),
                z,
                mistakes={tr("Only the training rows' z-scores have the mean zero."): 0},
            ),
            Number(
                "pooled",
                tr("The mean before splitting"),
                pooled,
                tolerance=0.06,
                mistakes={tr("Weight each mean by its number of rows."): (m + later) / 2},
            ),
        ],
        code=f"z, pooled = ({later} - {m}) / {sd}, ({n} * {m} + {k} * {later}) / {n + k}",
        lines=3,
    )


QUESTION = Question(tr("A fault in the preparation"), draw, solve, chapter=1, redraw_copies=True)
