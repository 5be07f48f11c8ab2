"""Chapter 11: compare a model with a baseline on the same days."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, table, tr

DAYS = 4
CRITICAL_T = 3.18  # For a two-sided test at 5%, with DAYS - 1 degrees of freedom.


@dataclass
class Given:
    baseline: list[float]
    model: list[float]
    flights: int


def draw(rng: Generator) -> Given:
    model, saved = rng.integers(80, 200, DAYS), rng.integers(-15, 45, DAYS)
    require(saved.sum() > 0 and saved.sum() % DAYS == 0, "the mean is awkward by hand")
    require(saved.min() < 0 and len(set(saved)) == DAYS, "the days are too alike")
    ratio = saved.mean() / (saved.std(ddof=1) / np.sqrt(DAYS))
    require(0.5 < ratio < 1.7, "the conclusion is not clear")
    require(saved.mean() > DAYS and saved.mean() / ratio > DAYS + 1, "an answer is given")
    return Given((model + saved).tolist(), model.tolist(), int(rng.integers(35, 60)))


def solve(given: Given) -> Problem:
    days: dict[str, list[float]] = {
        tr("Day"): [*range(1, DAYS + 1)],
        tr("Baseline"): given.baseline,
        tr("Model"): given.model,
    }
    return Problem(
        tr(
            """
            A model and a baseline set the allowances for the same flights, on {days} test days with
            {flights} flights each. The table has their mean costs, in dollars a flight. Treat the
            days as independent, and work by hand.

            {table}
            """,
            days=DAYS,
            flights=given.flights,
            table=table(days),
        ),
        [_saving(given), _design()],
    )


def _saving(given: Given) -> Part:
    baseline, model = np.array(given.baseline), np.array(given.model)
    d = baseline - model
    variance = d.var(ddof=1)
    se = np.sqrt(variance / DAYS)
    unpaired = np.sqrt((baseline.var(ddof=1) + model.var(ddof=1)) / DAYS)
    return Part(
        tr(
            """
            Find the model's mean saving for one flight, and its standard error, clustered by day.
            Do these days show that the model is better? With {df} degrees of freedom, the
            quantile of $t$ at the level $0.975$ is ${critical_t}$.
            """,
            df=DAYS - 1,
            critical_t=CRITICAL_T,
        ),
        tr(
            r"""
            The daily savings are ${d}$, with the mean ${mean}$. Their squared deviations sum to
            ${squares}$, so $s^2 = {variance}$ and the standard error is
            $s / \sqrt{{{days}}} = {se}$.

            The saving is only ${ratio}$ standard errors. With so few days it would need
            ${critical_t}$, so it could well be chance. That does not show that the two rules are
            equally good: we need more days.
            """,
            d=listed(d),
            mean=d.mean(),
            squares=(DAYS - 1) * variance,
            variance=variance,
            days=DAYS,
            se=se,
            ratio=d.mean() / se,
            critical_t=CRITICAL_T,
        ),
        numbers=[
            Number(
                "saving",
                tr("The mean saving"),
                d.mean(),
                mistakes={tr("The saving is the baseline's cost minus the model's."): -d.mean()},
            ),
            Number(
                "se",
                tr("Its standard error"),
                se,
                mistakes={
                    tr("Subtract the two costs of each day first: they are paired."): unpaired,
                    tr("Divide the sum of squares by one less than the number of days."): d.std()
                    / np.sqrt(DAYS),
                    tr("That is the standard deviation of the days."): np.sqrt(variance),
                    tr("The independent observations are the days, not the flights."): se
                    / np.sqrt(given.flights),
                },
                weight=2,
            ),
        ],
        rubric={
            tr("Compares the saving over its standard error with $t$, and finds it unproven"): 1
        },
        code=f"""
            import numpy as np

            d = np.array([{listed(baseline)}]) - np.array([{listed(model)}])
            saving, se = d.mean(), d.std(ddof=1) / np.sqrt(len(d))
            """,
        lines=7,
    )


def _design() -> Part:
    return Part(
        tr(
            """
            The allowance is set two hours before departure. A colleague proposes to add the
            flight's departure delay as a feature, and to test on flights drawn at random from the
            whole year. Explain what is wrong with each proposal, and say what to do instead.
            """
        ),
        tr(
            """
            The departure delay is not known at the decision, so it is target leakage. No split can
            reveal that. Use the delays of flights that have already left.

            A random split puts flights of one day on both sides, and they share its weather and its
            queues. The test cost would be lower than on new days. Test on the latest days.
            """
        ),
        rubric={
            tr("Says that the feature is unknown at the decision, and must be left out"): 1,
            tr("Says that flights of one day are dependent, and splits by time"): 1,
        },
        lines=6,
    )


QUESTION = Question(tr("A paired comparison by days"), draw, solve, chapter=11, redraw_copies=True)
