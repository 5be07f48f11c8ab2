"""Chapter 11: check a constant baseline in two slices, and build a stronger one."""

from dataclasses import dataclass

import numpy as np
from _basics import rounded
from _split import split
from numpy.random import Generator

from qlib.exams import Data, Number, Part, Problem, Question, Sample, code_span, require, tr
from qlib.textbook.arrays import Floats
from qlib.textbook.statistics import quantile


@dataclass
class Given:
    """The upper slice has the rows whose first feature exceeds `cut`."""

    underage: int
    overage: int
    cut: float


def draw(rng: Generator, sample: Sample) -> Given:
    rows = split(sample)
    x, x_test = rows.X_train[:, 0], rows.X_test[:, 0]
    cut = rounded(quantile(x, rng.uniform(0.5, 0.8)), 3)
    require(min(np.sum(x_test > cut), np.sum(x_test <= cut)) > 1, "a slice has no test rows")
    # At a whole rank the minimum is flat, and rounding would decide between two values.
    counts = np.array([len(x), np.sum(x > cut), np.sum(x <= cut)])
    costs = [(under, over) for under in range(5, 15) for over in (2, 3)]
    costs = [(under, over) for under, over in costs if np.all(counts * under % (under + over))]
    underage, overage = rng.choice(costs).tolist()
    return Given(underage, overage, cut)


def solve(given: Given, sample: Sample) -> Problem:
    X, y, X_test, y_test, described, setup = split(sample)
    upper, upper_test = X[:, 0] > given.cut, X_test[:, 0] > given.cut
    tau = given.underage / (given.underage + given.overage)

    def cost(promise: float | Floats) -> float:
        e = y_test - promise
        return float(np.maximum(given.underage * e, -given.overage * e).mean())

    constant, low, high = quantile(y, tau), quantile(y[~upper], tau), quantile(y[upper], tau)
    baseline, sliced = cost(constant), cost(np.where(upper_test, high, low))
    exceeded = y_test > constant
    first = Part(
        tr(
            """
            The baseline promises one value for every row: the constant of least cost on the
            training set. Find its mean cost on the test set. In each slice of the test set, find
            the share of rows that exceed the promise. Is the baseline calibrated?
            """
        ),
        tr(
            r"""
            The constant is the quantile at $\tau = c_u / (c_u + c_o) = {tau}$, which is
            ${constant}$. Its test cost is ${baseline}$.

            The share $1 - \tau = {aim}$ should exceed it. Over all test rows it is ${overall}$. In
            the lower slice it is ${lower}$, and in the upper one ${upper}$. The baseline is
            calibrated only if the share is near its aim in both slices: a good overall share is not
            enough. A slice has few test rows, so a small difference can be chance.
            """,
            tau=tau,
            constant=constant,
            baseline=baseline,
            aim=1 - tau,
            overall=exceeded.mean(),
            lower=exceeded[~upper_test].mean(),
            upper=exceeded[upper_test].mean(),
        ),
        numbers=[
            Number(
                "baseline",
                tr("The baseline's test cost"),
                baseline,
                mistakes={
                    tr("That promises the mean. The costs ask for a quantile."): cost(y.mean()),
                    tr("The costs are swapped."): cost(quantile(y, 1 - tau)),
                },
            ),
            Number(
                "exceeded",
                tr("The share that exceeds it in the upper slice"),
                exceeded[upper_test].mean(),
                share=True,
            ),
        ],
        rubric={tr("Compares the share in each slice with one minus the level"): 1},
        code=f"""
            c_u, c_o = {given.underage}, {given.overage}
            upper, upper_test = X_train[:, 0] > {given.cut}, X_test[:, 0] > {given.cut}


            def best(y):
                return np.quantile(y, c_u / (c_u + c_o), method="inverted_cdf")


            def cost(promise):
                return np.maximum(c_u * (y_test - promise), c_o * (promise - y_test)).mean()


            baseline = cost(best(y_train))
            exceeded = np.mean(y_test[upper_test] > best(y_train))
            """,
        starter=tr("# Find the best constant. Then judge it on the test set, and in each slice."),
        lines=3,
    )
    second = Part(
        tr(
            """
            A second baseline promises each slice its own best constant. Find its mean cost on the
            test set. Against which of the two baselines should a new model be judged, and why?
            """
        ),
        tr(
            """
            The constants are ${low}$ for the lower slice and ${high}$ for the upper one. The test
            cost is ${sliced}$, against ${baseline}$.

            A model is worth only what it saves against a rule that the firm could use without it.
            Two constants are such a rule. So judge it against the better of the two baselines, or
            the model gets the credit for a gain that needs no model.
            """,
            low=low,
            high=high,
            sliced=sliced,
            baseline=baseline,
        ),
        numbers=[Number("sliced", tr("Its test cost"), sliced, weight=2)],
        rubric={
            tr("Code: takes both constants from the training set"): 1,
            tr("Says that a model must beat the best simple rule"): 1,
        },
        code="sliced = cost(np.where(upper_test, best(y_train[upper]), best(y_train[~upper])))",
        starter=tr("# Find a constant for each slice, and the test cost of that rule."),
        lines=3,
    )
    text = tr(
        r"""
        {described} For each row, a firm promises a value of the response in advance. Each unit by
        which the promise is too low costs {underage} dollars, and each unit by which it is too high
        costs {overage}. The upper slice has the rows in which {feature} exceeds ${cut}$, and the
        lower slice has the others. Do not interpolate: a quantile $Q(\tau)$ is the smallest value
        at which the ECDF reaches $\tau$.
        """,
        described=described,
        underage=given.underage,
        overage=given.overage,
        feature=code_span(sample.X.columns[0]),
        cut=given.cut,
    )
    return Problem(text, [first, second], setup)


QUESTION = Question(
    tr("A baseline, slice by slice"),
    draw,
    solve,
    chapter=11,
    data=Data("deliveries", ["distance"], "time_to_delivery", rows=600),
    redraw_copies=True,
)
