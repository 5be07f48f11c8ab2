"""Chapter 6: find the fault in the use of a forest, and say what more trees can gain."""

from dataclasses import dataclass

from _steps import Step, find_the_fault
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr


@dataclass
class Given:
    """One tree's prediction has this `variance`, and two trees have this `correlation`."""

    fault: int
    variance: int
    correlation: float
    trees: int


def draw(rng: Generator) -> Given:
    return Given(
        int(rng.integers(len(_steps()))),
        int(rng.choice([40, 60, 80, 120, 140, 160, 180])),
        float(rng.choice([0.15, 0.2, 0.3, 0.35, 0.4, 0.45])),
        int(rng.choice([4, 5, 10])),
    )


def solve(given: Given) -> Problem:
    text = tr(
        """
        A clinic has records of several visits by each of its patients. An analyst wants a
        prediction interval for the blood pressure of new patients, from a quantile regression
        forest. The features include a patient's age and town. The steps of the work are listed
        below.
        """
    )
    return Problem(text, [find_the_fault(_steps(), given.fault), _variance(given)])


def _steps() -> list[Step]:
    return [
        Step(
            tr("A fifth of the patients, with all their visits, is kept for testing."),
            tr("The model will meet new patients, so whole patients are held out."),
            tr("A fifth of the visits, drawn at random from all, is kept for testing."),
            tr(
                """
                Most test visits then have visits of the same patient among the training rows. The
                forest can recognise the patient, so its intervals look better than they will be for
                new patients. Hold out whole patients.
                """
            ),
        ),
        Step(
            tr(
                """
                To split on the town, towns are ranked by their mean response in the training rows.
                """
            ),
            tr("That is the usual way to split on a factor, and the test rows take no part in it."),
            tr("To split on the town, towns are ranked by their mean response in the whole table."),
            tr(
                """
                The test responses help to rank the towns, which is leakage. With many small towns
                the ranking nearly gives those responses away, and the test looks too good. Rank the
                towns on the training rows alone.
                """
            ),
        ),
        Step(
            tr("The leaf size is the one of least pinball loss on held-out training patients."),
            tr("Those patients did not grow the trees, and the test rows stay untouched."),
            tr("The leaf size is the one of least pinball loss on the rows that grew the trees."),
            tr(
                """
                Each row is its own closest neighbour, so the smallest leaves always win. Their
                intervals are too narrow for new patients. Compare the leaf sizes on patients that
                were held out of the fit.
                """
            ),
        ),
        Step(
            tr("Each end of the interval is a quantile of the mean of the trees' ECDFs."),
            tr("The mean of the trees' ECDFs is the weighted ECDF of the forest."),
            tr("Each end of the interval is a quantile of the trees' predicted means."),
            tr(
                """
                The trees' means show how uncertain the mean is. They leave out the spread of the
                responses within a leaf, so the interval is too narrow. Take the quantiles of the
                training responses, under the forest's weights.
                """
            ),
        ),
        Step(
            tr("For ages above any in the table, the report says that no interval is reliable."),
            tr("A forest cannot extrapolate, and its interval gives no warning of that."),
            tr("For ages above any in the table, the report says that the interval will widen."),
            tr(
                """
                Beyond the last cut on age, a higher age leads to the same leaves. The interval
                neither follows the trend nor widens, so the reader trusts it where it has no
                support. State the range of ages, and give no interval outside it.
                """
            ),
        ),
    ]


def _variance(given: Given) -> Part:
    limit = given.correlation * given.variance
    forest = limit + (given.variance - limit) / given.trees
    return Part(
        tr(
            """
            At one point, a single tree's prediction has the variance ${variance}$, and any two
            trees have the correlation ${correlation}$. Find the variance of the mean of {trees}
            trees, and its limit as trees are added. What can lower that limit?
            """,
            variance=given.variance,
            correlation=given.correlation,
            trees=given.trees,
        ),
        tr(
            r"""
            The variance is $\psi \sigma_T^2 + (1 - \psi) \sigma_T^2 / B = {limit} + {rest} =
            {forest}$. More trees remove only the second term, so the limit is ${limit}$. To lower
            it, make the trees less alike: let each node choose among fewer features.
            """,
            limit=limit,
            rest=forest - limit,
            forest=forest,
        ),
        numbers=[
            Number(
                "forest",
                tr("The variance of the mean"),
                forest,
                mistakes={tr("That holds for independent trees."): given.variance / given.trees},
            ),
            Number(
                "limit",
                tr("Its limit"),
                limit,
                mistakes={tr("Only independent trees reach a variance of zero."): 0},
            ),
        ],
        rubric={tr("Lowers the correlation, for example by feature sampling"): 1},
        code=f"""
            limit = {given.correlation} * {given.variance}
            forest = limit + (1 - {given.correlation}) * {given.variance} / {given.trees}
            """,
        lines=4,
    )


QUESTION = Question(tr("Using a forest"), draw, solve, chapter=6, redraw_copies=True)
