"""Chapter 10: read the log of a boosting run, and stop it early."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _claims import Claim, claim_with_reason
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, printed, require, tr

CHECKS, PATIENCE = 12, 2


@dataclass
class Given:
    """The losses are those after `every`, 2 `every`, ... trees. `claim` picks the true option."""

    every: int
    eta: float
    slower: int
    training: list[float]
    validation: list[float]
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    steps = np.arange(CHECKS)
    floor, bottom = rng.uniform(3, 7), rng.integers(5, 9)
    excess = np.exp(-steps * 3 / bottom)
    training = floor * (0.9 + excess - 0.025 * steps)
    validation = floor * (1 + excess + 0.15 * steps / bottom + rng.normal(0, 0.03, CHECKS))
    validation = validation.round(2)
    require(len(set(validation)) == CHECKS, "two losses are equal")
    best, stop = _stopped(validation.tolist())
    require(stop < CHECKS - 1 and stop == best + PATIENCE, "the run does not stop in time")
    require(np.any(np.diff(validation[: best + 1]) > 0), "the patience is never needed")
    return Given(
        int(rng.choice([15, 20, 25, 30, 40])),
        float(rng.choice([0.12, 0.24, 0.36])),
        int(rng.choice([3, 4, 6])),
        training.round(2).tolist(),
        validation.tolist(),
        int(rng.integers(4)),
        rng.permutation(4).tolist(),
    )


def _stopped(losses: list[float]) -> tuple[int, int]:
    """The place of the least loss so far when the run stops, and the place at which it stops."""
    best = 0
    for place, loss in enumerate(losses):
        best = place if loss < losses[best] else best
        if place - best == PATIENCE:
            break
    return best, place


def solve(given: Given) -> Problem:
    trees = given.every * np.arange(1, CHECKS + 1)
    log = pd.DataFrame({"trees": trees, "train": given.training, "valid": given.validation})
    text = tr(
        r"""
        A simulated run of gradient boosting has the learning rate $\eta = {eta}$ and trees of depth
        4. Its log has the loss on the training rows (`train`) and the validation rows (`valid`).

        {log}
        """,
        eta=given.eta,
        log=printed(log.to_string(col_space=8, index=False, float_format="%.2f")),
    )
    statement = claim_with_reason(_claims(), given.claim, given.order)
    return Problem(text, [_early_stopping(given), statement])


def _early_stopping(given: Given) -> Part:
    best, stop = _stopped(given.validation)
    kept = given.every * (best + 1)
    hasty = int(np.argmax(np.diff(given.validation) > 0))
    gap = given.validation[best] - given.training[best]
    return Part(
        tr(
            r"""
            Early stopping looks only at these lines. It stops after {patience} consecutive lines
            bring no new least validation loss, and keeps the best model that it has seen. For that
            model, by how much does the validation loss exceed the training loss? By the rule of
            thumb for learning rates, how many trees would give about the same model at
            $\eta = {eta}$?
            """,
            patience=PATIENCE,
            eta=given.eta / given.slower,
        ),
        tr(
            r"""
            The validation loss first rises after ${hasty}$ trees, but the next line brings a new
            least loss, so the run goes on. It stops at ${stop}$ trees, and keeps the model with
            ${kept}$. There the losses differ by ${validation} - {training} = {gap}$.

            The product of the rate and the number of trees stays about the same. The rate is
            divided by ${slower}$, so we expect ${slower} \cdot {kept} = {more}$ trees.
            """,
            hasty=given.every * (hasty + 1),
            stop=given.every * (stop + 1),
            kept=kept,
            validation=given.validation[best],
            training=given.training[best],
            gap=gap,
            slower=given.slower,
            more=given.slower * kept,
        ),
        numbers=[
            Number(
                "gap",
                tr("The difference of the losses"),
                gap,
                tolerance=0.004,
                mistakes={
                    tr("The run stops there, but it keeps an earlier model."): given.validation[
                        stop
                    ]
                    - given.training[stop],
                    tr("One rise of the loss does not stop the run."): given.validation[hasty]
                    - given.training[hasty],
                },
            ),
            Number(
                "trees",
                tr("Trees at the new rate"),
                given.slower * kept,
                mistakes={tr("A smaller rate needs more trees, not fewer."): kept / given.slower},
            ),
        ],
        rubric={tr("Follows the rule past the first rise, and keeps the best model"): 1},
        code=f"""
            gap = {given.validation[best]} - {given.training[best]}
            trees = {given.slower} * {kept}
            """,
        lines=3,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("The kept model's validation loss tends to understate its loss on new rows."),
            tr("The kept model's validation loss tends to overstate its loss on new rows."),
            tr("That loss was chosen for being the least, so it has been lucky on average."),
        ),
        Claim(
            tr("Unlike in a forest, many more trees can raise the loss on new rows."),
            tr("As in a forest, many more trees cost time but leave the test loss stable."),
            tr(
                """
                A forest averages its trees. Boosting adds them, and in the end it fits the noise.
                """
            ),
        ),
        Claim(
            tr("With stumps in place of these trees, the model would have no interactions."),
            tr("With stumps in place of these trees, the model would be linear in each feature."),
            tr(
                """
                A stump uses one feature, so a sum of stumps is an additive model. Each feature's
                curve is a step function, which can have any shape.
                """
            ),
        ),
        Claim(
            tr("A model with a larger gap between its two losses can be the better one."),
            tr("The best model is the one whose two losses are closest to each other."),
            tr(
                """
                A model that has learnt nothing has two similar losses. Judge by validation alone.
                """
            ),
        ),
    ]


QUESTION = Question(tr("The log of a boosting run"), draw, solve, chapter=10, redraw_copies=True)
