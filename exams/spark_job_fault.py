"""Chapter 9: find the fault in the plan of a distributed job, and count what a job costs."""

from dataclasses import dataclass

from _steps import Step, find_the_fault
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr

BYTES = 8


@dataclass
class Given:
    fault: int
    features: int
    partitions: int
    folds: int


def draw(rng: Generator) -> Given:
    return Given(
        int(rng.integers(len(_steps()))),
        int(rng.integers(12, 60)),
        100 * int(rng.integers(2, 10)),
        int(rng.choice([4, 5, 6])),
    )


def solve(given: Given) -> Problem:
    text = tr(
        """
        A table has billions of readings from one hour of an experiment. It lies in {partitions}
        partitions, sorted by time. It has {features} features, of which one is the time in seconds
        since 1970. An analyst plans to fit the LASSO, with {folds}-fold cross-validation, and to
        report the median of the response. The steps of the plan are listed below.
        """,
        partitions=given.partitions,
        features=given.features,
        folds=given.folds,
    )
    return Problem(text, [find_the_fault(_steps(), given.fault), _cost(given)])


def _steps() -> list[Step]:
    return [
        Step(
            tr("For each fold, an executor centres its rows, and then sums their products."),
            tr("Centring before squaring is safe, also when a mean is large."),
            tr("For each fold, an executor sums raw products; the means are removed later."),
            tr(
                """
                The times are huge beside their spread, and their squares have more digits than a
                float holds. Subtracting the square of the mean at the end can cancel most of the
                digits that were kept, and the scatter is wrong. Centre each partition first, and
                merge the centred summaries.
                """
            ),
        ),
        Step(
            tr("The driver adds the scatter matrices, and the scatter between their means."),
            tr("The scatter of a table is that within its parts plus that between them."),
            tr("The driver adds the scatter matrices, and takes that sum as the table's scatter."),
            tr(
                r"""
                The sum holds only the scatter within the partitions. The table is sorted, so their
                means differ greatly, and the fit misses every change from one partition to another.
                Add $\sum_k n_k (\bar z_k - \bar z)(\bar z_k - \bar z)^\top$.
                """
            ),
        ),
        Step(
            tr("A fold's error is found from its own summary and the fit to the other folds."),
            tr("A fold's summary gives the RSS of any linear model, so no rows are needed."),
            tr("A fold's error is found from its own summary and the fit to all the folds."),
            tr(
                """
                The fit has seen the fold, so this is a training error. It is least with no
                penalty, which would always be chosen. Merge the summaries of the other folds, fit
                to those, and score that fit on the fold's summary.
                """
            ),
        ),
        Step(
            tr("The final model is fitted to the merged summaries, with no further pass."),
            tr("The count, the means and the scatter decide the LASSO at every strength."),
            tr("The final model is the mean of the partitions' own fits, weighted by size."),
            tr(
                """
                The mean of the partitions' fits is not the fit of the table. Each partition covers
                only some seconds, so its fit sees no slower change. The mean of sparse fits need
                not even be sparse. Fit once, to the merged summaries.
                """
            ),
        ),
        Step(
            tr("The median is read from counts in shared bins, to the width of one bin."),
            tr("Counts in shared bins add up exactly, and show which bin holds the median."),
            tr("The median is read from the partitions' medians, as their middle value."),
            tr(
                """
                The median of the medians need not be near the median of the table, when the
                partitions differ as sorted ones do. Add up counts in shared bins, or use
                `approxQuantile`, which states its error.
                """
            ),
        ),
    ]


def _cost(given: Given) -> Part:
    columns = given.features + 1
    numbers = 1 + columns + columns**2
    megabytes = BYTES * numbers * given.folds * given.partitions / 1e6
    without_response = 1 + given.features + given.features**2
    return Part(
        tr(
            """
            Each partition sends one summary for each fold: the count, the means and the whole
            scatter matrix, of the features and the response. A number takes {bytes} bytes. How
            many megabytes (millions of bytes) reach the driver? How does that change if every
            partition grows to ten times its rows?
            """,
            bytes=BYTES,
        ),
        tr(
            r"""
            With the response there are ${columns}$ columns. A summary has
            $1 + {columns} + {columns}^2 = {numbers}$ numbers. In all that is
            ${bytes} \cdot {numbers} \cdot {folds} \cdot {partitions}$ bytes, or ${megabytes}$
            megabytes. More rows change nothing: the size of a summary does not depend on them.
            """,
            columns=columns,
            numbers=numbers,
            bytes=BYTES,
            folds=given.folds,
            partitions=given.partitions,
            megabytes=megabytes,
        ),
        numbers=[
            Number(
                "megabytes",
                tr("Megabytes sent"),
                megabytes,
                mistakes={
                    tr("The response is a column of the summary too."): megabytes
                    * without_response
                    / numbers,
                    tr("Each partition sends a summary for every fold."): megabytes / given.folds,
                },
            )
        ],
        rubric={tr("Says that a summary's size does not depend on the number of rows"): 1},
        code=f"""
            columns = {given.features} + 1
            numbers = 1 + columns + columns**2
            megabytes = {BYTES} * numbers * {given.folds} * {given.partitions} / 1e6
            """,
        lines=4,
    )


QUESTION = Question(tr("The plan of a large job"), draw, solve, chapter=9, redraw_copies=True)
