"""Chapter 8: the weights of evidence of a binned feature."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, table, tr
from qlib.textbook.scorecards import weight_of_evidence

BINS = [tr("Owns"), tr("Rents"), tr("Other")]


@dataclass
class Given:
    goods: list[float]
    bads: list[float]


def draw(rng: Generator) -> Given:
    goods = 10 * (2 + rng.multinomial(rng.choice([14, 34, 44]), [0.55, 0.3, 0.15]))
    bads = 2 + rng.multinomial(rng.choice([34, 44, 74]), [0.25, 0.5, 0.25])
    return Given(goods.tolist(), bads.tolist())


def solve(given: Given) -> Problem:
    goods, bads = np.array(given.goods), np.array(given.bads)
    g, b = goods / goods.sum(), bads / bads.sum()
    woe = weight_of_evidence(goods, bads)
    require(abs(woe[1]) > 0.2, "the weight is too near zero to survive rounding")
    information = (b - g) @ woe
    shares = {
        tr("Share of the bads"): b,
        tr("Share of the goods"): g,
        tr("Weight of evidence"): woe,
    }
    if woe[1] > 0:
        meaning = tr(
            """
            This is their log-odds of default less the portfolio's, so they are riskier than the
            average applicant.
            """
        )
    else:
        meaning = tr(
            """
            This is their log-odds of default less the portfolio's, so they are safer than the
            average applicant.
            """
        )
    weigh = Part(
        tr(
            """
            A bin's weight of evidence is the natural logarithm of its share of the bads over its
            share of the goods. Find the three weights, without smoothing. Give that of those who
            rent, and say what its sign means.
            """
        ),
        tr(
            r"""
            There are ${bads}$ bads and ${goods}$ goods.

            {table}

            For those who rent, $\ln({bad_share}/{good_share}) = {woe}$. {meaning}
            """,
            bads=bads.sum(),
            goods=goods.sum(),
            table=table({tr("Home"): BINS, **shares}),
            bad_share=b[1],
            good_share=g[1],
            woe=woe[1],
            meaning=meaning,
        ),
        numbers=[
            Number(
                "renting",
                tr("The weight of evidence"),
                woe[1],
                mistakes={
                    tr("Goods and bads are swapped: higher means riskier."): -woe[1],
                    tr("That is the bin's log-odds; the weight uses shares."): np.log(bads / goods)[
                        1
                    ],
                    tr("The logarithm is the natural one."): woe[1] / np.log(10),
                },
            )
        ],
        rubric={
            tr("Finds the shares within each class"): 1,
            tr("Reads the sign against the portfolio"): 1,
        },
        code=f"""
            import numpy as np

            goods, bads = np.array([{listed(goods)}]), np.array([{listed(bads)}])
            g, b = goods / goods.sum(), bads / bads.sum()
            woe = np.log(b / g)
            renting = woe[1]
            """,
        lines=7,
    )
    value = Part(
        tr(
            """
            The information value adds up, over the bins, the share of the bads less the share of
            the goods, times the weight. Find it. Why must the weights come from training rows
            alone?
            """
        ),
        tr(
            """
            It is ${terms} = {information}$. The weights are computed from the response, so weights
            that had seen the validation rows would carry their outcomes into the feature, and
            flatter the model.
            """,
            terms=listed((b - g) * woe, " + "),
            information=information,
        ),
        numbers=[Number("information", tr("The information value"), information)],
        rubric={tr("Explains that the weights use the response, and so can leak it"): 1},
        code="information = (b - g) @ woe",
        lines=5,
    )
    rows = table({tr("Home"): BINS, tr("Goods"): goods, tr("Bads"): bads})
    text = tr("Training loans are counted by the applicant's home. Work with a calculator.")
    return Problem(f"{text}\n\n{rows}", [weigh, value])


QUESTION = Question(tr("Weight of evidence"), draw, solve, chapter=8, redraw_copies=True)
