"""Chapter 8: how well a score ranks a handful of loans."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, table, tr
from qlib.textbook import scorecards
from qlib.textbook.statistics import ecdf

GOODS, BADS = 5, 4


@dataclass
class Given:
    score: list[float]
    y: list[int]


def draw(rng: Generator) -> Given:
    goods = rng.choice(np.arange(1, 15), GOODS, replace=False)
    bads = rng.choice(np.arange(4, 19), BADS, replace=False)
    require(np.isin(bads, goods).sum() == 1, "not exactly one bad ties with a good")
    # Both answers are multiples of 0.05, and no score is.
    score, y = (5 * np.r_[goods, bads] + 2) / 100, np.repeat([0, 1], [GOODS, BADS])
    require(scorecards.gini(y, score) > 0, "the score ranks backwards")
    order = np.argsort(score, kind="stable")
    return Given(score[order].tolist(), y[order].tolist())


def solve(given: Given) -> Problem:
    score, y = np.array(given.score), np.array(given.y)
    goods, bads = score[y == 0], score[y == 1]
    wins, ties = (bads[:, None] > goods).sum(axis=1), (bads[:, None] == goods).sum(axis=1)
    pairs, gini = len(goods) * len(bads), scorecards.gini(y, score)
    ks = scorecards.kolmogorov_smirnov(y, score)
    rank = Part(
        tr(
            r"""
            Find the Gini coefficient, $2\,\mathrm{{AUC}} - 1$. In the AUC a tied pair counts half.
            """
        ),
        tr(
            """
            Compare each of the {bads} bads with each of the {goods} goods.

            {table}

            So the AUC is $({wins} + {ties}/2)/{pairs} = {auc}$, and the Gini coefficient is
            ${gini}$.
            """,
            bads=len(bads),
            goods=len(goods),
            table=table(
                {
                    tr("Score of the bad"): bads,
                    tr("Goods below it"): wins,
                    tr("Goods tied with it"): ties,
                }
            ),
            wins=wins.sum(),
            ties=ties.sum(),
            pairs=pairs,
            auc=(gini + 1) / 2,
            gini=gini,
        ),
        numbers=[
            Number(
                "gini",
                tr("Gini"),
                gini,
                mistakes={
                    tr("That is the AUC."): (gini + 1) / 2,
                    tr("The ties were counted as wins."): gini + ties.sum() / pairs,
                    tr("The ties were counted as losses."): gini - ties.sum() / pairs,
                },
                share=True,
                weight=2,
            )
        ],
        rubric={tr("Counts the pairs of one bad and one good"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook import scorecards

            score = np.array([{listed(score)}])
            y = np.array([{listed(y)}])
            gini = scorecards.gini(y, score)
            """,
    )
    cuts = np.unique(score)
    counts = {
        name: [f"${np.sum(group <= cut)}/{len(group)}$" for cut in cuts]
        for name, group in [(tr("ECDF of the goods"), goods), (tr("ECDF of the bads"), bads)]
    }
    widest = cuts[np.abs(ecdf(goods, cuts) - ecdf(bads, cuts)).round(9).argmax()]
    gap = Part(
        tr(
            """
            Find the Kolmogorov–Smirnov distance between the scores of the goods and of the bads.
            Would either measure change if every score were halved?
            """
        ),
        tr(
            """
            It is the widest gap between the two ECDFs. Tied loans enter together.

            {table}

            The gap is widest at ${widest}$, where it is ${ks}$. Halving keeps the order, so neither
            measure changes: they judge the ranking, and say nothing of calibration.
            """,
            table=table({tr("Score"): cuts, **counts}),
            widest=widest,
            ks=ks,
        ),
        numbers=[Number("ks", tr("Kolmogorov–Smirnov"), ks, share=True, weight=2)],
        rubric={tr("Builds both ECDFs"): 1, tr("Explains that only the order matters"): 1},
        code="ks = scorecards.kolmogorov_smirnov(y, score)",
        lines=7,
    )
    text = tr(
        """
        A model gives {n} loans these scores. A high score means risky, and $y = 1$ is a default: a
        bad. Work by hand.

        {table}
        """,
        n=len(y),
        table=table({tr("Score"): score, "$y$": y}),
    )
    return Problem(text, [rank, gap])


QUESTION = Question(tr("Gini and Kolmogorov–Smirnov"), draw, solve, chapter=8, redraw_copies=True)
