"""Chapter 7: forward selection misses the best pair."""

from dataclasses import dataclass
from itertools import combinations
from math import log

from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, require, table, tr
from qlib.textbook.subsets import bic, forward_selection, subset_rss

FEATURES = (0, 1, 2, 3)
SINGLES_AND_PAIRS = [*combinations(FEATURES, 1), *combinations(FEATURES, 2)]


@dataclass
class Given:
    """`rss` is keyed by the features' letters, and comes from real fits of n rows."""

    n: int
    rss: dict[str, int]
    edition: int = 1  # Stored papers of edition 1 have boxes for two RSS of the table.


def draw(rng: Generator) -> Given:
    n = rng.choice([20, 25, 40, 50])
    X = rng.normal(size=(n, 4))
    X[:, 2] = X[:, 0] + X[:, 1] + 0.8 * X[:, 2]  # A decoy: the best feature alone, but not needed.
    y = rng.uniform(2, 4) * (X[:, 0] + X[:, 1] + 0.6 * rng.normal(size=n))
    X = X[:, rng.permutation(4)]
    rss = {_letters(S): round(subset_rss(X, y, S)) for S in SINGLES_AND_PAIRS}
    return Given(int(n), rss, edition=2)


def _letters(model: tuple[int, ...]) -> str:
    return "".join("ABCD"[j] for j in sorted(model))


def solve(given: Given) -> Problem:
    n, rss = given.n, given.rss
    require(len(set(rss.values())) == len(rss), "two models tie")
    first, forward = (
        _letters(forward_selection(lambda S: rss[_letters(S)], FEATURES, k)) for k in (1, 2)
    )
    pairs = [model for model in rss if len(model) == 2]
    best, reached = min(pairs, key=rss.__getitem__), [pair for pair in pairs if first in pair]
    lacks = tr("That pair lacks the feature chosen first.")
    fall, gap = rss[first] - rss[forward], rss[forward] - rss[best]
    if given.edition == 1:
        ask = tr("Give the RSS of the pair that forward selection reaches, and of the best pair.")
        boxes = [
            Number(
                "forward",
                tr("Forward selection"),
                rss[forward],
                tolerance=0,
                mistakes={lacks: rss[best]},
            ),
            Number("best", tr("The best pair"), rss[best], tolerance=0),
        ]
    else:
        ask = tr(
            """
            By how much does the second step of forward selection lower the RSS? How much lower
            still is the RSS of the best pair?
            """
        )
        boxes = [
            Number(
                "fall",
                tr("The fall at the second step"),
                fall,
                tolerance=0,
                mistakes={lacks: fall + gap},
            ),
            Number("gap", tr("The further fall, to the best pair"), gap, tolerance=0),
        ]
    search = Part(
        tr("{ask} Why do the two pairs differ?", ask=ask),
        tr(
            """
            Forward selection starts with {first}, the best single feature, and so compares only
            {reached}. It takes {forward}, with an RSS of ${forward_rss}$: a fall of ${fall}$. The
            best of all six pairs is {best}, with ${best_rss}$, which is ${gap}$ lower. Forward
            selection never takes a feature back, and the best pair need not hold the best single
            feature.
            """,
            first=first,
            reached=", ".join(reached),
            forward=forward,
            forward_rss=rss[forward],
            fall=fall,
            best=best,
            best_rss=rss[best],
            gap=gap,
        ),
        numbers=boxes,
        rubric={tr("Explains that the best models of two sizes need not be nested"): 2},
        code=f"""
            rss = {rss}
            first = min("ABCD", key=rss.get)
            forward = min(rss[model] for model in rss if len(model) == 2 and first in model)
            best = min(rss[model] for model in rss if len(model) == 2)
            fall, gap = rss[first] - forward, forward - best
            """,
        lines=4,
    )
    change = bic(rss[best], 2, n) - bic(rss[first], 1, n)
    fit_gain = change - log(n)
    size = Part(
        tr(
            r"""
            For a model with $k$ features, BIC is $n \ln(\mathrm{{RSS}}/n) + (k + 1) \ln n$. Find
            the BIC of the best pair less that of the best single feature. Which do you choose?
            """
        ),
        tr(
            r"""
            The difference is ${n} \ln({best_rss}/{first_rss}) + \ln {n} = {fit_gain} + {price} =
            {change}$. Lower is better, so choose {chosen}. The RSS alone would always favour the
            larger model.
            """,
            n=n,
            best_rss=rss[best],
            first_rss=rss[first],
            fit_gain=fit_gain,
            price=log(n),
            change=change,
            chosen=best if change < 0 else first,
        ),
        numbers=[
            Number(
                "change",
                tr("The difference in BIC"),
                change,
                mistakes={
                    tr("The price of the second feature is missing."): fit_gain,
                    tr("The logarithm is the natural one."): change / log(10),
                },
            )
        ],
        rubric={tr("Chooses the lower BIC"): 1},
        code=f"""
            from math import log

            change = {n} * log(best / rss[first]) + log({n})
            """,
        lines=4,
    )
    text = tr(
        """
        Four features, A to D, were measured on $n = {n}$ rows. These are the residual sums of
        squares of all the models with one or two of them. Work by hand, with a calculator.

        {table}
        """,
        n=n,
        table=table({tr("Model"): list(rss), tr("RSS"): list(rss.values())}),
    )
    return Problem(text, [search, size])


QUESTION = Question(
    tr("Forward selection and the best subset"), draw, solve, chapter=7, redraw_copies=True
)
