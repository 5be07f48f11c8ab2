"""The rest of the 2026 exam: quantile regression by subgradient descent, from scratch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from _descents import GAMMA, STEPS, Run, descend
from _feedback import NO_ONES, SUMMED, SWAPPED
from _split import Split, split
from numpy.random import Generator

from qlib.exams import (
    Data,
    Number,
    Part,
    Problem,
    Question,
    Sample,
    listed,
    require,
    round_up,
    show,
    table,
    tr,
)
from qlib.textbook.arrays import Floats
from qlib.textbook.least_squares import with_ones
from qlib.textbook.quantile_regression import pinball, pinball_grad

SUMMED_STEPS = tr("The subgradient was summed over the rows, so each step was n times too long.")
# On `insurance`, the size of y over the size of a row of X is about this, and the exam has
# η₀ = 0.1 and a start in [0, 1). Other tables get both in proportion.
INSURANCE_SLOPE, INSURANCE_ROW = 230, 52


@dataclass
class Given:
    """The original paper has no `trial` coefficients and no `new_row`: it marks only the shares."""

    levels: list[float]
    eta0: float
    start_below: float
    starts: list[list[float]]
    trial: list[float] | None = None
    new_row: list[float] | None = None
    edition: int = 1  # Stored papers of edition 1 have boxes for the shares, and no test loss.


class Fits(NamedTuple):
    """Descents at the first level: `right` from each start, and one after each usual mistake."""

    right: Floats
    swapped: Floats
    summed: Floats


def draw(rng: Generator, sample: Sample) -> Given:
    X, y = split(sample)[:2]
    require(y.std() > 0 and X.std(axis=0).all(), "a column is constant in the training rows")
    row = np.sqrt(1 + (X**2).sum(axis=1).mean())
    slope = y.std() / row / INSURANCE_SLOPE
    start_below = 10.0 ** round(np.log10(slope))
    trial = [
        y.mean() / 2 + np.copysign(y.std(), y.mean()) / 4,
        *(y.std() / np.abs(X).mean(axis=0) / X.shape[1]),
    ]
    return Given(
        levels=[
            float(rng.choice([0.7, 0.75, 0.8, 0.85, 0.9])),
            float(rng.choice([0.1, 0.15, 0.2, 0.25, 0.3])),
            0.5,
        ],
        eta0=10.0 ** round(np.log10(0.1 * slope * INSURANCE_ROW / row)),
        start_below=start_below,
        # The first start is the solution's. The others show how far a start can move the answers.
        starts=(start_below * rng.integers(0, 100, (3, X.shape[1] + 1)) / 100).tolist(),
        trial=[float(f"{value * rng.uniform(0.3, 1):.2g}") for value in trial],
        new_row=[float(f"{rng.choice(column):.3g}") for column in X.T],
        edition=2,
    )


def solve(given: Given, sample: Sample) -> Problem:
    rows = split(sample)
    X, y = with_ones(rows.X_train), rows.y_train
    high, start = given.levels[0], given.starts[0]
    corners = [[0.0] * len(start), [given.start_below] * len(start)]
    runs = [Run(tau, start) for tau in given.levels]
    if given.new_row is not None:
        runs += [Run(1 - high, start), Run(high, start, pace=len(y))]
        runs += [Run(high, other) for other in [*given.starts[1:], *corners]]
    betas = descend(X, y, given.eta0, runs)
    parts = [_loss_and_subgradient(given, X, y), _descent(given), _shares(given, X, y, betas[:3])]
    if given.new_row is not None:
        fits = Fits(np.vstack([betas[0], betas[5:]]), swapped=betas[3], summed=betas[4])
        parts.append(_loss_and_prediction(given, X, y, fits))
        if given.edition > 1:
            parts.append(_test_loss(high, rows, fits))
    return Problem(
        tr(
            r"""
            {text} Fit the linear model $\hat y = X \beta$ to the training set, where $X$ is a
            column of ones followed by the features, **not** rescaled. Work in the notebook, with
            NumPy.
            """,
            text=rows.text,
        ),
        [*parts, _explanation()],
        rows.setup,
    )


def _loss_and_subgradient(given: Given, X: Floats, y: Floats) -> Part:
    ask, numbers, tau = "", [], given.levels[0]
    code = """
        def loss(X, beta, y, tau):
            e = y - X @ beta
            return np.maximum(tau * e, (tau - 1) * e).mean()


        def subgradient(X, beta, y, tau):
            s = (y < beta @ X.T) - tau
            return s @ X / len(y)


        X = np.column_stack([np.ones(len(X_train)), X_train])"""
    if given.trial is not None:
        beta = np.array(given.trial)
        require(np.abs(y - X @ beta).min() > 1e-9 * y.std(), "a residual is zero")
        ask = tr(
            r"""
            Evaluate the loss on the training set at $\tau = {tau}$ and $\beta = ({beta})$, the
            intercept first.
            """,
            tau=tau,
            beta=listed(beta),
        )
        value = pinball(y, X @ beta, tau)
        mistakes = {
            SWAPPED: pinball(y, X @ beta, 1 - tau),
            SUMMED: len(y) * value,
            NO_ONES: pinball(y, X[:, 1:] @ beta[1:], tau),
        }
        tolerance = round_up(0.001 * value)
        numbers = [
            Number(
                "trial",
                tr(r"The loss at this $\beta$"),
                value,
                tolerance=tolerance,
                mistakes=mistakes,
            )
        ]
        code += f"\n        trial = loss(X, np.array([{listed(beta)}]), y_train, tau={show(tau)})"
    return Part(
        tr(
            r"""
            Write functions for the mean pinball loss of $\beta$ and for its subgradient
            $g(\beta) = X^\top s / n$, where $s_i = 1 - \tau$ if $y_i < \hat y_i$, and $s_i = -\tau$
            otherwise. {ask}
            """,
            ask=ask,
        ),
        tr(
            r"""
            With the residuals $e = y - X \beta$, the loss is
            $L(\beta) = \frac1n \sum_i \rho_\tau(e_i)$. The slope of $\rho_\tau(e_i)$ in $\hat y_i$
            is $s_i$, and the chain rule gives $g$. At $e_i = 0$ any $s_i$ from $-\tau$ to
            $1 - \tau$ is right, such as $0$.
            """
        ),
        numbers=numbers,
        rubric={
            tr("Code: the loss has the right weight on each side, and is a mean"): 1,
            tr("Code: the subgradient has the right signs, and $X$ has its column of ones"): 2,
        },
        code=code,
        starter="""
            def loss(X, beta, y, tau): ...


            def subgradient(X, beta, y, tau): ...
            """,
        lines=0,
    )


def _power(value: float) -> str:
    """A power of ten, without a row of zeros to count."""
    return show(value) if value >= 0.001 else f"10^{{{round(np.log10(value))}}}"


def _descent(given: Given) -> Part:
    return Part(
        tr(
            r"""
            Write the descent $\beta \leftarrow \beta - \eta_t\, g(\beta)$, with the step
            $\eta_t = \eta_0 / (1 + \gamma t)$, $\eta_0 = {eta0}$ and $\gamma = {gamma}$. Start with
            each coefficient uniform between $0$ and ${largest}$, take {steps} steps, and return the
            last $\beta$.
            """,
            eta0=_power(given.eta0),
            gamma=_power(GAMMA),
            largest=_power(given.start_below),
            steps=format(STEPS, ","),
        ),
        tr(
            """
            A subgradient does not shrink near the minimum, so the step must. The code uses one draw
            of the start; the tolerances allow for any other.
            """
        ),
        rubric={
            tr("Code: the step decays as asked"): 1,
            tr("Code: the start, update and loop are right"): 1,
        },
        code=f"""
            def descend(X, y, tau):
                beta = np.array([{listed(given.starts[0])}])
                for t in range({STEPS}):
                    eta = {given.eta0!r} / (1 + {show(GAMMA)} * t)
                    beta = beta - eta * subgradient(X, beta, y, tau)
                return beta
            """,
        starter="def descend(X, y, tau): ...",
        lines=0,
    )


def _shares(given: Given, X: Floats, y: Floats, betas: Floats) -> Part:
    shares = (y <= betas @ X.T).mean(axis=1)
    boxes = [
        Number(
            f"share_{name}",
            tr(r"The share at $\tau = {tau}$", tau=tau),
            share,
            # A fit that has fully converged gives τ, and another start moves a few rows.
            tolerance=round_up(abs(share - tau) + max(0.01, 3 / len(y))),
            mistakes={} if name == "middle" else {SWAPPED: 1 - tau},
            also=[tau],
            weight=0.5 if given.new_row and name != "high" else 1,
            share=True,
            guessable=True,
        )
        for name, tau, share in zip(["high", "low", "middle"], given.levels, shares, strict=True)
    ]
    # τ is a right answer and is printed in the question, so the shares are marked as working.
    numbers, rubric = [], {tr("Code: prints the three shares, each from its own fit"): 1}
    if given.edition == 1:
        numbers, rubric = boxes, {}
    slopes = [
        pinball_grad(X, beta, y, tau)[0] for beta, tau in zip(betas, given.levels, strict=True)
    ]
    comment = tr("A column of levels runs the descents side by side, one in each row.")
    return Part(
        tr(
            r"""
            Run it for $\tau = {levels}$. For each, print the share of training rows with
            $y_i \le \hat y_i$.
            """,
            levels=listed(given.levels),
        ),
        tr(
            r"""
            The intercept's part of the subgradient, $g_0$, is that share minus $\tau$. So the share
            is $\tau$ at the minimum, to within a few rows, and close to it after the descent.

            {table}

            Where a gap is left, the descent has not finished: on unscaled columns the intercept
            moves slowly. Anything from the share in the table to $\tau$ is right.
            """,
            table=table({tr("Level"): given.levels, tr("Share"): shares, "$g_0$": slopes}),
        ),
        numbers=numbers,
        rubric=rubric,
        code=f"""
            # {comment}
            betas = descend(X, y_train, np.c_[[{listed(given.levels)}]])
            share_high, share_low, share_middle = (np.mean(y_train <= X @ b) for b in betas)
            """,
        starter=tr("# Fit each level, and print its share."),
        lines=0,
    )


def _marked(
    name: str,
    label: str,
    values: Floats,
    relative: float,
    mistakes: Mapping[str, float],
) -> Number:
    """The first of `values` is the key. The others, from other starts, set its tolerance."""
    value, rest = values[0], values[1:]
    tolerance = round_up(max(relative * abs(value), 4 * np.abs(rest - value).max()))
    # Longer steps may end at the same place, and are then left to the marks for the code.
    told = {
        feedback: wrong
        for feedback, wrong in mistakes.items()
        if feedback != SUMMED_STEPS or abs(wrong - value) > 2 * tolerance
    }
    return Number(name, label, value, tolerance=tolerance, mistakes=told, also=rest, weight=2)


def _losses(X: Floats, y: Floats, tau: float, fits: Fits) -> tuple[Floats, dict[str, float]]:
    """The loss on these rows from each start, and after each mistake."""
    losses = np.array([pinball(y, X @ beta, tau) for beta in fits.right])
    return losses, {
        SWAPPED: pinball(y, X @ fits.swapped, 1 - tau),
        SUMMED: len(y) * losses[0],
        SUMMED_STEPS: pinball(y, X @ fits.summed, tau),
    }


def _loss_and_prediction(given: Given, X: Floats, y: Floats, fits: Fits) -> Part:
    assert given.new_row is not None
    tau, x, beta = given.levels[0], np.array([1, *given.new_row]), fits.right[0]
    losses, wrong_losses = _losses(X, y, tau, fits)
    wrong_predictions = {SWAPPED: x @ fits.swapped, SUMMED_STEPS: x @ fits.summed}
    return Part(
        tr(
            r"""
            For the fit at $\tau = {tau}$, give the loss on the training set, and the prediction for
            a new row whose features are $({new_row})$.
            """,
            tau=tau,
            new_row=listed(given.new_row),
        ),
        tr(
            r"""
            The descent ends at $\beta = ({beta})$, where the loss is ${loss}$. The new row with its
            leading one is $x = ({x})$, and $x^\top \beta = {prediction}$.
            """,
            beta=listed(beta),
            loss=losses[0],
            x=listed(x),
            prediction=x @ beta,
        ),
        numbers=[
            _marked("fitted_loss", tr("The training loss"), losses, 0.001, wrong_losses),
            _marked("prediction", tr("The prediction"), fits.right @ x, 0.005, wrong_predictions),
        ],
        code=f"""
            fitted_loss = loss(X, betas[0], y_train, tau={show(tau)})
            prediction = np.array([{listed(x)}]) @ betas[0]
            """,
        starter=tr("# Print the loss and the prediction."),
        lines=0,
    )


def _test_loss(tau: float, rows: Split, fits: Fits) -> Part:
    losses, mistakes = _losses(with_ones(rows.X_test), rows.y_test, tau, fits)
    fitted = with_ones(rows.X_train) @ fits.right[0]
    mistakes[tr("That is the loss on the training set.")] = pinball(rows.y_train, fitted, tau)
    return Part(
        tr("Give the loss of that same fit on the test set."),
        tr(
            """
            The coefficients stay as they are, and the test rows get their column of ones. The mean
            loss over those {n} rows is ${loss}$. The descent never saw them, so this estimates the
            loss on new rows. By chance it can be below the training loss.
            """,
            n=len(rows.y_test),
            loss=losses[0],
        ),
        numbers=[_marked("test_loss", tr("The test loss"), losses, 0.002, mistakes)],
        code=f"""
            X_new = np.column_stack([np.ones(len(X_test)), X_test])
            test_loss = loss(X_new, betas[0], y_test, tau={show(tau)})
            """,
        starter=tr("# Print the loss on the test set."),
        lines=0,
    )


def _explanation() -> Part:
    return Part(
        tr("Say in three lines what the algorithm computes."),
        tr(
            r"""
            It estimates the conditional quantile $Q(\tau \mid x)$ as a linear function of $x$, by
            minimising the mean pinball loss. That loss charges $\tau$ per unit for predicting too
            low and $1 - \tau$ for predicting too high, so the fit settles with a share $\tau$ of
            the rows at or below it. At $\tau = 0.5$ this is median regression.
            """
        ),
        rubric={
            tr("Explanation: a quantile of $y$ *given* $x$, not a mean or an overall quantile"): 2,
            tr(r"Explanation: links the unequal costs to the share $\tau$ below the fit"): 1,
        },
        lines=4,
    )


QUESTION = Question(
    tr("Quantile regression by descent"),
    draw,
    solve,
    chapter=5,
    data=Data("insurance", ["age", "bmi", "children"], "charges", rows=700),
    original=Given([0.8, 0.2, 0.5], 0.1, 1, [[0.64, 0.27, 0.04, 0.02]]),
    redraw_copies=True,
)
