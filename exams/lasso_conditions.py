"""Chapter 3: fit the LASSO to a table, prove the fit optimal, and measure its shrinkage."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _basics import arrays, noticeable, reading, rounded
from numpy.random import Generator

from qlib.exams import (
    Data,
    Number,
    Part,
    Problem,
    Question,
    Sample,
    code_span,
    printed,
    require,
    tr,
)
from qlib.textbook.arrays import Floats
from qlib.textbook.least_squares import least_squares
from qlib.textbook.penalised import coordinate_descent

# No feature is this near to entering or leaving, as a share of λ, so all solvers select alike.
MARGIN = 0.02


@dataclass
class Given:
    lam: float


def draw(rng: Generator, sample: Sample) -> Given:
    X, _ = arrays(sample)
    require(np.linalg.matrix_rank(X - X.mean(axis=0)) == X.shape[1], "a column is aliased")
    Z, y = _standardised(sample)
    return Given(rounded(rng.uniform(0.15, 0.35) * np.abs(Z.T @ y).max() / len(y), 2))


def solve(given: Given, sample: Sample) -> Problem:
    Z, y = _standardised(sample)
    beta = _lasso(Z, y, given.lam)
    text = tr(
        r"""
        {described} Standardise the features, with the divisor $n$, and centre the response. With
        these as $X$ and $y$, the LASSO minimises
        $$\frac{{1}}{{2n}} \lVert y - X\beta \rVert^2 + \lambda \lVert \beta \rVert_1.$$
        Work in the notebook, with any library. Give coefficients for the standardised features.
        """,
        described=sample.described,
    )
    names = list(sample.X.columns)
    parts = [_empty(Z, y, names), _fit(Z, y, beta, given.lam, names), _refit(Z, y, beta, names)]
    return Problem(text, parts, reading(sample))


def _standardised(sample: Sample) -> tuple[Floats, Floats]:
    X, y = arrays(sample)
    return (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()


def _lasso(Z: Floats, y: Floats, lam: float) -> Floats:
    for sweeps in (20, 200, 2000):
        *_, previous, beta = coordinate_descent(Z, y, lam, sweeps=sweeps)
        if converged := np.abs(beta - previous).max() < 1e-7 * lam:
            break
    require(converged, "the features are too collinear")
    covariance = Z.T @ (y - Z @ beta) / len(y)
    distance = np.where(beta == 0, lam - np.abs(covariance), np.abs(beta))
    require(distance.min() > MARGIN * lam, "a feature is about to enter or leave")
    return np.asarray(beta)


def _empty(Z: Floats, y: Floats, names: list[str]) -> Part:
    sizes = np.abs(Z.T @ y) / len(y)
    return Part(
        tr(r"Find the least $\lambda$ at which every coefficient is zero."),
        tr(
            r"""
            At $\beta = 0$ the residuals are $y$. That fit is optimal when no feature's covariance
            with them exceeds $\lambda$ in size. So
            $\lambda_{{\max}} = \max_j \lvert X_j^\top y \rvert / n = {lam_max}$. The maximum
            belongs to {feature}, which is the first feature to enter the path.
            """,
            lam_max=sizes.max(),
            feature=code_span(names[sizes.argmax()]),
        ),
        numbers=[
            Number(
                "lam_max",
                r"$\lambda_{\max}$",
                sizes.max(),
                mistakes={tr("Divide by n: the loss is a mean."): len(y) * sizes.max()},
            )
        ],
        code="""
            Z, centred = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
            lam_max = np.abs(Z.T @ centred).max() / len(y)
            """,
        starter=tr("# Standardise X, centre y, and print the least λ that gives the empty model."),
        lines=0,
    )


def _fit(Z: Floats, y: Floats, beta: Floats, lam: float, names: list[str]) -> Part:
    j, e = np.abs(beta).argmax(), y - Z @ beta
    loss, penalty = np.mean(e**2) / 2, lam * np.abs(beta).sum()
    conditions = pd.DataFrame({"beta": beta, "X.T@e/n": Z.T @ e / len(y)}, index=names)
    mistakes = {
        tr("That is the loss alone. Add the penalty."): loss,
        tr("The loss is half the MSE."): 2 * loss + penalty,
    }
    return Part(
        tr(
            r"""
            Fit the LASSO with $\lambda = {lam}$. Give the coefficient of {feature}, and the least
            value of the objective. Then print each feature's covariance with the residuals,
            $X_j^\top e / n$, and explain how these numbers prove that your fit is optimal.
            """,
            lam=lam,
            feature=code_span(names[j]),
        ),
        tr(
            r"""
            The coefficient is ${coefficient}$. The objective is the loss plus the penalty,
            ${loss} + {penalty} = {objective}$.

            {conditions}

            Each active feature has the covariance $X_j^\top e / n = \lambda
            \operatorname{{sign}}(\beta_j)$, and no other has one larger than $\lambda$ in size. So
            zero is a subgradient of the objective. The objective is convex, so this is a minimum.
            """,
            coefficient=beta[j],
            loss=loss,
            penalty=penalty,
            objective=loss + penalty,
            conditions=printed(conditions.map(rounded).astype(str)),
        ),
        numbers=[
            Number("coefficient", tr("The LASSO's coefficient"), beta[j]),
            Number(
                "objective",
                tr("The objective"),
                loss + penalty,
                mistakes=noticeable(loss + penalty, mistakes),
            ),
        ],
        rubric={
            tr("Checks that each active feature's covariance is λ times its coefficient's sign"): 1,
            tr("Checks that no other covariance exceeds λ in size"): 1,
        },
        code=f"""
            from qlib.textbook.penalised import coordinate_descent

            beta = coordinate_descent(Z, centred, {lam}, sweeps=500)[-1]
            e = centred - Z @ beta
            coefficient, objective = beta[{j}], np.mean(e**2) / 2 + {lam} * np.abs(beta).sum()
            print(np.column_stack([beta, Z.T @ e / len(y)]).round(4))
            """,
        starter=tr("# Fit the LASSO. Print its coefficients, objective and covariances."),
        lines=3,
    )


def _refit(Z: Floats, y: Floats, beta: Floats, names: list[str]) -> Part:
    j, active, refit = np.abs(beta).argmax(), beta != 0, np.zeros(len(beta))
    refit[active] = least_squares(Z[:, active], y)
    mistakes = {tr("That fit has all the features. Use the active ones."): least_squares(Z, y)[j]}
    return Part(
        tr(
            """
            Fit least squares to the active features alone, and give the new coefficient of
            {feature}. Why does it differ from the LASSO's? Could you trust this fit's p-values?
            """,
            feature=code_span(names[j]),
        ),
        tr(
            """
            The coefficient goes from ${before}$ to ${after}$. The penalty both selects and shrinks,
            and the refit keeps the selection but removes the shrinkage. Its p-values tend to be too
            small, because the same rows chose the features.
            """,
            before=beta[j],
            after=refit[j],
        ),
        numbers=[
            Number(
                "refitted",
                tr("The refitted coefficient"),
                refit[j],
                mistakes=noticeable(refit[j], mistakes),
            )
        ],
        rubric={
            tr("Says that the refit removes the penalty's shrinkage"): 1,
            tr("Says that the p-values are too small, since the same rows chose the features"): 1,
        },
        code=f"""
            refit = np.zeros(len(beta))
            refit[beta != 0] = np.linalg.lstsq(Z[:, beta != 0], centred)[0]
            refitted = refit[{j}]
            """,
        starter=tr("# Fit least squares to the features whose coefficients are not zero."),
        lines=3,
    )


QUESTION = Question(
    tr("A LASSO fit, and its proof"),
    draw,
    solve,
    chapter=3,
    data=Data("diabetes", ["age", "bmi", "bp", "s1", "s3", "s5"], "progression", rows=120),
    redraw_copies=True,
)
