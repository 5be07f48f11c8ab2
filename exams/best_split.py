"""Chapter 6: the first split of a tree, under the squared and the pinball loss."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.statistics import quantile
from qlib.textbook.trees import pinball_loss, squared_loss


@dataclass
class Given:
    x: list[float]
    y: list[float]
    tau: float
    edition: int = 1  # Stored papers of edition 1 have boxes for an x and a y of the table.


def draw(rng: Generator) -> Given:
    x = np.cumsum(rng.integers(1, 6, 4)) + rng.integers(0, 10)
    # No leaf of 1 to 3 rows has a flat minimum at these levels.
    y, tau = rng.integers(1, 25, 4), rng.choice([0.7, 0.8, 0.9])
    # Every paper has a whole mean at the root, and thirds in both leaves of three rows.
    require(y.sum() % 4 == 0 and y[1:].sum() % 3 and y[:-1].sum() % 3, "the means are unusual")
    return Given(x.tolist(), y.tolist(), float(tau), edition=2)


def _search(
    given: Given, centre: Callable[[Floats], float], cost: Callable[[Floats], float]
) -> tuple[int, float, str]:
    """How many rows the best split sends left, its loss, and the table of all the splits."""
    sides = [np.split(np.array(given.y), [k]) for k in range(1, len(given.y))]
    totals = np.array([cost(left) + cost(right) for left, right in sides])
    require(np.sort(totals)[1] > totals.min() + 1e-3, "two splits tie")
    rows = {
        tr("Last $x$ on the left"): given.x[:-1],
        tr("Left prediction"): [centre(left) for left, _ in sides],
        tr("Right prediction"): [centre(right) for _, right in sides],
        tr("Left loss"): [cost(left) for left, _ in sides],
        tr("Right loss"): [cost(right) for _, right in sides],
        tr("Total"): totals.tolist(),
    }
    return int(totals.argmin()) + 1, totals.min(), table(rows)


def solve(given: Given) -> Problem:
    x, y, tau = given.x, np.array(given.y), given.tau
    k, rss, squared_table = _search(given, np.mean, squared_loss)
    m, loss, pinball_table = _search(
        given, lambda y: quantile(y, tau), lambda y: pinball_loss(y, tau)
    )
    averaged = tr("That is the mean over the rows; the total was asked for.")
    root_rss, root_loss = squared_loss(y), pinball_loss(y, tau)
    rss_box = Number("rss", tr("Its RSS"), rss, mistakes={averaged: rss / len(y)})
    loss_box = Number("loss", tr("The total loss"), loss, mistakes={averaged: loss / len(y)})
    if given.edition == 1:
        mean = {tr("That is the leaf's mean, not its quantile."): np.mean(y[m:])}
        squared_boxes = [
            Number("last_left", tr("The largest $x$ in the left leaf"), x[k - 1]),
            rss_box,
        ]
        prediction = Number("prediction", tr("The prediction"), quantile(y[m:], tau), mistakes=mean)
        pinball_boxes, gain = [loss_box, prediction], ""
    else:
        squared_boxes = [rss_box, Number("rss_gain", tr("Its gain"), root_rss - rss)]
        pinball_boxes = [loss_box, Number("loss_gain", tr("Its gain"), root_loss - loss)]
        gain = tr("Give its gain too: the loss with no split, minus the loss with this one.")
    squared = Part(
        tr("Find the split with the least residual sum of squares. {gain}", gain=gain),
        tr(
            """
            Each leaf predicts its mean, and its loss is the sum of the squared deviations from
            that.

            {squared_table}

            The best split sends $x$ up to ${cut}$ left, and leaves an RSS of ${rss}$. With no split
            the RSS is ${root_rss}$, so the gain is ${gain}$.
            """,
            squared_table=squared_table,
            cut=x[k - 1],
            rss=rss,
            root_rss=root_rss,
            gain=root_rss - rss,
        ),
        numbers=squared_boxes,
        rubric={tr("Tries every split, with each leaf's own mean"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook import statistics, trees

            x, y = np.array([{listed(x)}]), np.array([{listed(y)}])
            rss_gain, _, c = trees.best_split(x[:, None], y, trees.squared_loss)
            last_left, rss = x[x <= c].max(), trees.squared_loss(y) - rss_gain
            """,
        lines=8,
    )
    quantiles = Part(
        tr(
            r"""
            Now find the split with the least total pinball loss at $\tau = {tau}$, summed over the
            rows. {gain} What does that tree predict at $x = {x}$?
            """,
            tau=tau,
            gain=gain,
            x=x[-1],
        ),
        tr(
            r"""
            Each leaf predicts its quantile at level $\tau$. A row costs ${tau}$ per unit above
            that, and ${rest}$ per unit below it.

            {pinball_table}

            The best split sends $x$ up to ${cut}$ left, at a total loss of ${loss}$. With no split
            the loss is ${root_loss}$, so the gain is ${gain}$. The right leaf predicts
            ${prediction}$.
            """,
            tau=tau,
            rest=1 - tau,
            pinball_table=pinball_table,
            cut=x[m - 1],
            loss=loss,
            root_loss=root_loss,
            gain=root_loss - loss,
            prediction=quantile(y[m:], tau),
        ),
        numbers=pinball_boxes,
        rubric={
            tr("Tries every split, with each leaf's own quantile, and gives the prediction"): 1
        },
        code=f"""
            tau = {show(tau)}
            loss_gain, _, c = trees.best_split(x[:, None], y, lambda y: trees.pinball_loss(y, tau))
            loss = trees.pinball_loss(y, tau) - loss_gain
            prediction = statistics.quantile(y[x > c], tau)
            """,
        lines=8,
    )
    rows = table({tr("Row"): range(1, len(x) + 1), "$x$": x, "$y$": y})
    text = tr("A tree makes one split of these rows. A leaf may hold one row. Work by hand.")
    return Problem(f"{text}\n\n{rows}", [squared, quantiles])


QUESTION = Question(tr("The first split of a tree"), draw, solve, chapter=6, redraw_copies=True)
