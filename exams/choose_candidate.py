"""Chapter 11: choose among candidates from a table of validation costs, and report the test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from qlib.exams import Choice, Number, Part, Problem, Question, printed, require, tr

# From the simplest to the most flexible.
KINDS = ["linear", "additive", "forest", "boosting"]


@dataclass
class Given:
    """`se` belongs to each cost's difference from the lowest. The last three are test results."""

    costs: list[float]
    se: list[float]
    baseline: float
    model: float
    test_se: float


def draw(rng: Generator) -> Given:
    chosen = int(rng.integers(len(KINDS)))
    lowest = rng.integers(min(chosen + 1, len(KINDS) - 1), len(KINDS))
    se = rng.uniform(1.5, 4.5, len(KINDS)).round(1)
    # Those simpler than the chosen one miss the rule, but would pass a rule of two errors.
    ratios = np.where(np.arange(len(KINDS)) < chosen, rng.uniform(1.25, 1.9, len(KINDS)), 0.0)
    ratios[chosen] = rng.uniform(0.4, 0.8)
    ratios[chosen + 1 :] = rng.uniform(0.3, 1.9, len(KINDS) - chosen - 1)
    se[lowest] = 0
    costs = (rng.uniform(110, 180) + ratios * se).round(1)
    require(len(set(costs)) == len(KINDS), "two costs are equal")
    model = int(rng.integers(100, 170))
    test_se = round(rng.uniform(2.1, 4.9), 1)
    return Given(costs.tolist(), se.tolist(), model + int(rng.integers(14, 45)), model, test_se)


def solve(given: Given) -> Problem:
    scores = pd.DataFrame({"cost": given.costs, "SE": given.se}, index=KINDS)
    text = tr(
        """
        Four models set allowances for the same flights, in rolling-origin validation. They are
        listed from the simplest to the most flexible, with simulated results. `cost` is in dollars
        per flight. `SE` is the clustered standard error of its difference from the lowest cost.

        {scores}
        """,
        scores=printed(scores.to_string(col_space=8, float_format="%.1f")),
    )
    return Problem(text, [_chosen(given), _reported(given)])


def _chosen(given: Given) -> Part:
    excess = np.array(given.costs) - min(given.costs)
    within = excess <= np.array(given.se)
    chosen = int(np.argmax(within))
    too_costly = tr("Its cost is more than one standard error above the lowest.")
    not_simplest = tr("A simpler model is also within one standard error of the lowest cost.")
    wrong = {
        f"`{kind}`": not_simplest if within[place] else too_costly
        for place, kind in enumerate(KINDS)
        if place != chosen
    }
    order = [*range(1, chosen + 1), 0, *range(chosen + 1, len(KINDS))]
    working = pd.DataFrame({"cost - min": excess, "SE": given.se}, index=KINDS)
    return Part(
        tr(
            """
            Which model does the one-standard-error rule choose? Why is the standard error that of
            a difference, and not that of the model's own cost?
            """
        ),
        tr(
            """
            {working}

            The simplest model whose difference is at most its standard error is `{kind}`.

            All the models meet the same days, and a bad day is costly for all of them. A
            difference removes what they share. The error of one cost would be much larger, and
            would hide real differences.
            """,
            working=printed(working.to_string(col_space=8, float_format="%.1f")),
            kind=KINDS[chosen],
        ),
        numbers=[
            Choice("model", tr("The model"), f"`{KINDS[chosen]}`", wrong, order=order, weight=2)
        ],
        rubric={tr("Says that pairing removes the variation that the models share"): 1},
        lines=3,
    )


def _reported(given: Given) -> Part:
    saving = given.baseline - given.model
    least = saving - 2 * given.test_se
    return Part(
        tr(
            """
            On the test months the baseline costs {baseline} dollars per flight, and the chosen
            model {model}. Their difference has the clustered standard error {se}. Give the lower
            end of the confidence interval for the saving, at two standard errors, and the saving as
            a share of the baseline's cost. Write the report's first two sentences, for a manager.
            """,
            baseline=given.baseline,
            model=given.model,
            se=given.test_se,
        ),
        tr(
            r"""
            The saving is ${saving} \pm {margin}$ dollars, so the interval begins at ${least}$. Its
            share of the baseline's cost is ${saving} / {baseline} = {share}$.

            For example: "Use the model to set each flight's allowance. In months that it had never
            seen, it saved about ${saving}$ dollars per flight against today's rule, and very
            probably between ${least}$ and ${most}$."
            """,
            saving=saving,
            margin=2 * given.test_se,
            least=least,
            most=saving + 2 * given.test_se,
            baseline=given.baseline,
            share=saving / given.baseline,
        ),
        numbers=[
            Number(
                "least",
                tr("The lower end"),
                least,
                mistakes={tr("Subtract two standard errors, not one."): saving - given.test_se},
            ),
            Number(
                "share",
                tr("The saving, as a share"),
                saving / given.baseline,
                share=True,
                mistakes={
                    tr("Divide by the baseline's cost, not the model's."): saving / given.model
                },
            ),
        ],
        rubric={
            tr("Begins with the action to take"): 1,
            tr("Gives the saving in dollars, against the baseline, with its uncertainty"): 1,
        },
        code=f"""
            saving = {given.baseline} - {given.model}
            least, share = saving - 2 * {given.test_se}, saving / {given.baseline}
            """,
        lines=5,
    )


QUESTION = Question(tr("Choosing and reporting"), draw, solve, chapter=11, redraw_copies=True)
