"""Chapter 7: find the fault in a search for features, and the chance of a false discovery."""

from dataclasses import dataclass

from _steps import Step, find_the_fault
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr


@dataclass
class Given:
    fault: int
    features: int
    level: float


def draw(rng: Generator) -> Given:
    fault = int(rng.integers(len(_steps())))
    return Given(fault, int(rng.integers(21, 60)), float(rng.choice([0.01, 0.02, 0.05])))


def solve(given: Given) -> Problem:
    text = tr(
        """
        A clinic has {features} measurements on each patient, and a few values are missing. An
        analyst splits the patients into two halves. On the first half, branch and bound looks for a
        linear model with few features. The steps of the work are listed below.
        """,
        features=given.features,
    )
    return Problem(text, [find_the_fault(_steps(), given.fault), _false_discovery(given)])


def _steps() -> list[Step]:
    return [
        Step(
            tr("Every model is fitted to the rows that are complete in all the measurements."),
            tr("Sums of squares can be compared only on the same rows."),
            tr("Every model is fitted to the rows that are complete in its own measurements."),
            tr(
                """
                The models then have different rows, so their RSS cannot be compared. A feature with
                many gaps wins, merely because it leaves fewer rows to add up. Fill the gaps first,
                or fit every model to the same rows.
                """
            ),
        ),
        Step(
            tr("A node is pruned if all its features together fit no better than the incumbent."),
            tr("No subset of those features can have a lower RSS, so nothing is lost."),
            tr("A node is pruned if its fixed features alone fit no better than the incumbent."),
            tr(
                """
                Adding free features lowers the RSS, so that of the fixed ones is no lower bound.
                The search can discard the best model. Bound a node by the RSS of its fixed and free
                features together.
                """
            ),
        ),
        Step(
            tr("The size is chosen by cross-validation, with a new search inside each fold."),
            tr("That validates the whole procedure, the search included."),
            tr("The size is chosen by cross-validation of the subsets that one search found."),
            tr(
                """
                The search has seen the rows of every fold, so the errors are too low, and most of
                all for the large models. The chosen size tends to be too large. Repeat the search
                inside each fold.
                """
            ),
        ),
        Step(
            tr("The p-values of the chosen features come from a fit to the second half."),
            tr("Those rows took no part in the choice, so their p-values are valid."),
            tr("The p-values of the chosen features come from a fit to both halves."),
            tr(
                """
                The first half chose these features for looking strong, so the p-values are too
                small and the slopes too large. Test on the second half alone.
                """
            ),
        ),
        Step(
            tr("The report says that no model of this size fits the first half better."),
            tr("That is just what an exact search proves."),
            tr("The report says that no model of this size predicts new patients better."),
            tr(
                """
                An exact search proves only the least RSS on its own rows. Part of that lead is
                luck, and another subset or the LASSO may predict better. Claim only the fit, and
                compare the predictions on the second half.
                """
            ),
        ),
    ]


def _false_discovery(given: Given) -> Part:
    chance = 1 - (1 - given.level) ** given.features
    return Part(
        tr(
            """
            Suppose that no measurement has any effect, and that their p-values are independent.
            What is the probability that the smallest is below ${level}$? What does that mean for a
            search among many features?
            """,
            level=given.level,
        ),
        tr(
            """
            Each p-value is above ${level}$ with probability ${stays}$. So at least one is below it
            with probability $1 - {stays}^{{{features}}} = {chance}$. That is far above ${level}$.
            So a search often finds a feature that looks significant by chance alone.
            """,
            level=given.level,
            stays=1 - given.level,
            features=given.features,
            chance=chance,
        ),
        numbers=[
            Number(
                "chance",
                tr("The probability for the smallest"),
                chance,
                share=True,
                mistakes={
                    tr("That is the expected number of small p-values."): given.level
                    * given.features,
                    tr("That is the probability that none is below the level."): 1 - chance,
                },
                weight=2,
            )
        ],
        rubric={tr("Says that the best of many features can look significant by chance"): 1},
        code=f"chance = 1 - (1 - {given.level}) ** {given.features}",
        lines=4,
    )


QUESTION = Question(tr("A search for features"), draw, solve, chapter=7, redraw_copies=True)
