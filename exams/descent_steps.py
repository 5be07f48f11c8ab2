"""Chapter 3: two steps of gradient descent, and the longest step that converges."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, require, show, table, term, tr
from qlib.textbook.descent import gradient_descent, half_mse_grad


@dataclass
class Given:
    x: list[float]
    y: list[float]
    start: float
    eta0: float


def draw(rng: Generator) -> Given:
    x = np.sort(rng.integers(1, 6, 4))
    y = rng.integers(2, 5) * x + rng.integers(-1, 3, 4)
    require((x @ x) % 2 == 0 and (x @ y) % 2 == 0, "the means are awkward by hand")
    return Given(
        x.tolist(), y.tolist(), float(rng.choice([-1, 1])), float(rng.choice([0.02, 0.04, 0.1]))
    )


def solve(given: Given) -> Problem:
    x, y, eta0 = np.array(given.x), np.array(given.y), given.eta0
    X, a, b = x[:, None], x @ x / 4, x @ y / 4

    def path(eta0: float, gamma: float) -> list[float]:
        start = np.array([given.start])
        betas = gradient_descent(lambda beta: half_mse_grad(X, beta, y), start, eta0, gamma, 2)
        return betas.ravel().tolist()

    start, first, second = path(eta0, gamma=1)
    steps = Part(
        tr(
            r"""
            Derive the gradient. From the start $\beta_0 = {start}$, take the steps $t = 0$ and
            $t = 1$ of gradient descent, with $\eta_t = {eta0} / (1 + t)$.
            """,
            start=start,
            eta0=eta0,
        ),
        tr(
            r"""
            $L'(\beta) = -\frac1n \sum_i x_i (y_i - \beta x_i) = a \beta - b$, where
            $a = \frac1n \sum_i x_i^2 = {a}$ and $b = \frac1n \sum_i x_i y_i = {b}$. So

            $$\beta_1 = {start} - {eta0} \cdot {first_slope} = {first},$$

            $$\beta_2 = {first} - {eta1} \cdot {second_slope} = {second}.$$
            """,
            a=a,
            b=b,
            start=start,
            eta0=eta0,
            first_slope=term(a * start - b),
            first=first,
            eta1=eta0 / 2,
            second_slope=term(a * first - b),
            second=second,
        ),
        numbers=[
            Number(
                "first",
                r"$\beta_1$",
                first,
                mistakes={
                    tr("That step goes up the gradient."): 2 * start - first,
                    tr("The gradient was summed over the rows, not averaged."): path(4 * eta0, 1)[
                        1
                    ],
                    tr("The half in the loss cancels the 2 of the square."): path(2 * eta0, 1)[1],
                },
            ),
            Number(
                "second",
                r"$\beta_2$",
                second,
                mistakes={tr("The second step is half as long as the first."): path(eta0, 0)[2]},
            ),
        ],
        rubric={tr("Derives the gradient"): 1, tr("Evaluates it afresh for the second step"): 1},
        code=f"""
            import numpy as np
            from qlib.textbook.descent import gradient_descent, half_mse_grad

            X, y = np.c_[[{listed(x)}]], np.array([{listed(y)}])
            betas = gradient_descent(
                lambda beta: half_mse_grad(X, beta, y),
                np.array([{show(start)}]), eta0={show(eta0)}, gamma=1, steps=2,
            )
            first, second = betas[1:, 0]
            """,
        lines=8,
    )
    bound = Part(
        tr(
            r"""
            With a constant step $\eta$, the descent converges exactly when $0 < \eta < \eta_c$.
            Derive $\eta_c$.
            """
        ),
        tr(
            r"""
            The minimum is at $\hat\beta = b/a$, and a step multiplies the error $\beta - \hat\beta$
            by $1 - \eta a$. The error dies away exactly when $\left|1 - \eta a\right| < 1$, so
            $\eta_c = 2/a = {bound}$.
            """,
            bound=2 / a,
        ),
        numbers=[
            Number(
                "bound",
                r"$\eta_c$",
                2 / a,
                mistakes={
                    tr("That is the bound for the MSE, without the half."): 1 / a,
                    tr("That is the bound for the RSS."): 1 / (4 * a),
                },
            )
        ],
        rubric={tr("Shows that each step multiplies the error by one factor"): 2},
        code="bound = 2 / np.mean(X**2)",
    )
    text = tr(
        r"""
        The model $\hat y = \beta x$ has no intercept. Its loss is $L(\beta) = \frac{{1}}{{2n}}
        \sum_i \left(y_i - \beta x_i\right)^2$ on the rows below. Work by hand.

        {table}
        """,
        table=table({tr("Row"): range(1, 5), "$x$": x, "$y$": y}),
    )
    return Problem(text, [steps, bound])


QUESTION = Question(tr("Two steps of descent"), draw, solve, chapter=3, redraw_copies=True)
