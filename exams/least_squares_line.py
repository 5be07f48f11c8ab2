"""Chapter 2: a least-squares line and its R², by hand."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, table, term, tr
from qlib.textbook.least_squares import least_squares, r_squared, with_ones

# Deviations of x whose squares add up to 10, 20 or 40, which are easy to divide by.
SPACINGS = [[-2, -1, 0, 1, 2], [-3, -1, 0, 1, 3], [-4, -2, 0, 2, 4]]


@dataclass
class Given:
    x: list[float]
    y: list[float]


def draw(rng: Generator) -> Given:
    deviations = np.array(rng.choice(SPACINGS))
    y = rng.integers(12, 20) + rng.choice([-2, -1, 1, 2]) * deviations + rng.integers(-3, 4, 5)
    y[2] += -y.sum() % 5
    require(deviations @ y != 0, "the line is flat")
    return Given((deviations + rng.integers(4, 8)).tolist(), y.tolist())


def solve(given: Given) -> Problem:
    x, y = np.array(given.x), np.array(given.y)
    intercept, slope = least_squares(with_ones(x), y)
    fitted = intercept + slope * x
    rss, r2 = np.sum((y - fitted) ** 2), r_squared(y, fitted)
    dx, dy = x - x.mean(), y - y.mean()
    line = Part(
        tr(
            r"""
            Write down the normal equations for the line $\hat y = \beta_0 + \beta_1 x$, and solve
            them.
            """
        ),
        tr(
            r"""
            Setting both derivatives of the RSS to zero gives $\sum_i e_i = 0$ and
            $\sum_i x_i e_i = 0$. The first says $\beta_0 = \bar y - \beta_1 \bar x$. Put into the
            second, it leaves $\beta_1 = \sum_i (x_i - \bar x)(y_i - \bar y) / \sum_i (x_i - \bar
            x)^2$. Here $\bar x = {x_mean}$ and $\bar y = {y_mean}$.

            {table}

            So $\beta_1 = {sxy}/{sxx} = {slope}$, and $\beta_0 = {y_mean} - {factor} \cdot {x_mean}
            = {intercept}$.
            """,
            x_mean=x.mean(),
            y_mean=y.mean(),
            table=table(
                {tr("Row"): range(1, 6), tr("Deviation of $x$"): dx, tr("Deviation of $y$"): dy}
            ),
            sxy=dx @ dy,
            sxx=dx @ dx,
            slope=slope,
            factor=term(slope),
            intercept=intercept,
        ),
        numbers=[
            Number(
                "slope",
                r"$\beta_1$",
                slope,
                mistakes={
                    tr("That line is forced through the origin."): (x @ y) / (x @ x),
                    tr("That regresses x on y."): (dx @ dy) / (dy @ dy),
                },
            ),
            Number("intercept", r"$\beta_0$", intercept),
        ],
        rubric={tr("States both normal equations"): 1, tr("Solves them, with the sums shown"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook.least_squares import least_squares, r_squared, with_ones

            x, y = np.array([{listed(x)}]), np.array([{listed(y)}])
            intercept, slope = least_squares(with_ones(x), y)
            """,
        lines=9,
    )
    fit = Part(
        tr("Find the residual sum of squares and $R^2$."),
        tr(
            """
            Each residual is $y_i$ less the line.

            {table}

            Their squares add up to ${rss}$. The squared deviations of $y$ add up to ${syy}$, so
            $R^2 = 1 - {rss}/{syy} = {r2}$.
            """,
            table=table({"$y_i$": y, tr("Fitted"): fitted, "$e_i$": y - fitted}),
            rss=rss,
            syy=dy @ dy,
            r2=r2,
        ),
        numbers=[
            Number("rss", tr("RSS"), rss, mistakes={tr("That is the MSE."): rss / 5}),
            Number(
                "r2",
                "$R^2$",
                r2,
                mistakes={tr("That is the share left unexplained, 1 − R²."): 1 - r2},
                share=True,
            ),
        ],
        rubric={tr("Compares the RSS with the squares around the mean"): 1},
        code="""
            fitted = intercept + slope * x
            rss, r2 = np.sum((y - fitted) ** 2), r_squared(y, fitted)
            """,
    )
    rows = table({tr("Row"): range(1, 6), "$x$": x, "$y$": y})
    text = tr("Work by hand with these five rows.")
    return Problem(f"{text}\n\n{rows}", [line, fit])


QUESTION = Question(tr("A least-squares line"), draw, solve, chapter=2, redraw_copies=True)
