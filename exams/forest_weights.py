"""Chapter 6: from a forest's leaves to its weights, its mean and its quantiles."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, tr
from qlib.textbook.forests import forest_weights
from qlib.textbook.statistics import weighted_quantile

ROWS, TREES = 6, 2


@dataclass
class Given:
    """`y` increases. `counts[b][i]` is how often row i is in the leaf of tree b that x reaches."""

    y: list[float]
    counts: list[list[int]]
    row: int
    tau: float
    edition: int = 1  # Stored papers of edition 1 have a box for the quantile, a y of the table.


def draw(rng: Generator) -> Given:
    y = np.sort(rng.choice(np.arange(10, 60), ROWS, replace=False))
    counts = np.array(
        [rng.multinomial(size, [1 / ROWS] * ROWS) for size in rng.permutation([4, 5])]
    )
    row = rng.choice(np.flatnonzero(counts.sum(axis=0)))
    require((counts > 0).sum() == 7 and counts.any(axis=0).sum() == 5, "the leaves are unusual")
    tau = rng.choice([0.25, 0.3, 0.7, 0.75, 0.8])
    return Given(y.tolist(), counts.tolist(), int(row) + 1, float(tau), edition=2)


def solve(given: Given) -> Problem:
    y, counts, i, tau = np.array(given.y), np.array(given.counts), given.row - 1, given.tau
    sizes = counts.sum(axis=1)
    shares = counts / sizes[:, None]
    weights = forest_weights(counts, counts > 0)
    F, answer = np.cumsum(weights), weighted_quantile(y, weights, tau)
    require(np.abs(F - tau).min() > 1e-3, "the weighted ECDF is flat at τ")
    pooled = counts[:, i].sum() / sizes.sum()
    averaged = np.mean([weighted_quantile(y, leaf, tau) for leaf in counts])
    by_tree = {tr("Share in tree {tree}", tree=b + 1): shares[b] for b in range(TREES)}
    weigh = Part(
        tr("Find the weight $w_i(x)$ of every row, and give that of row {row}.", row=given.row),
        tr(
            """
            In each tree a row has its share of the leaf: its count over ${first}$ in the first, and
            over ${second}$ in the second. Its weight is the mean of the two shares.

            {table}
            """,
            first=sizes[0],
            second=sizes[1],
            table=table({tr("Row"): range(1, ROWS + 1), **by_tree, "$w_i(x)$": weights}),
        ),
        numbers=[
            Number(
                "weight",
                f"$w_{given.row}(x)$",
                weights[i],
                mistakes={
                    tr("That is the bare frequency of sharing a leaf."): np.mean(counts[:, i] > 0),
                    tr("That pools the leaves; each tree has one vote."): pooled,
                },
                share=True,
            )
        ],
        rubric={tr("Divides by each leaf's size, then averages over the trees"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook.forests import forest_weights
            from qlib.textbook.statistics import weighted_quantile

            y, counts = np.array([{listed(y)}]), np.array({given.counts})
            weights = forest_weights(counts, counts > 0)
            weight = weights[{i}]
            """,
    )
    mean = weights @ y
    mistake = tr("That averages the trees' quantiles; a forest averages their ECDFs.")
    if given.edition == 1:
        box = Number("quantile", tr("The quantile"), answer, mistakes={mistake: averaged})
    else:
        # The tolerance allows for a mean that was rounded to one decimal.
        box = Number(
            "above",
            tr("The quantile minus the mean"),
            answer - mean,
            tolerance=0.06,
            mistakes={mistake: averaged - mean},
        )
    predict = Part(
        tr(r"Find the forest's mean at $x$, and its quantile at $\tau = {tau}$.", tau=tau),
        tr(
            r"""
            The mean is $\sum_i w_i(x)\, y_i = {mean}$, which is also the mean of the two leaves'
            means. The weighted ECDF adds the weights in the order of $y$.

            {table}

            It first reaches ${tau}$ at $y = {answer}$. That quantile minus the mean is
            ${difference}$.
            """,
            mean=mean,
            table=table({"$y$": y, tr("Weighted ECDF"): F}),
            tau=tau,
            answer=answer,
            difference=answer - mean,
        ),
        numbers=[Number("mean", tr("The mean"), mean), box],
        rubric={tr("Builds the weighted ECDF"): 1},
        code=f"""
            mean, quantile = weights @ y, weighted_quantile(y, weights, {show(tau)})
            above = quantile - mean
            """,
    )
    leaves = {tr("Times in the leaf of tree {tree}", tree=b + 1): counts[b] for b in range(TREES)}
    text = tr(
        """
        A quantile forest has two trees. The table shows how often each training row lies in the
        leaf that a new point $x$ reaches, counting the repeats of the bootstrap. Work by hand.

        {table}
        """,
        table=table({tr("Row $i$"): range(1, ROWS + 1), "$y_i$": y, **leaves}),
    )
    return Problem(text, [weigh, predict])


QUESTION = Question(tr("The weights of a forest"), draw, solve, chapter=6, redraw_copies=True)
