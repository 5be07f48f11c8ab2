"""Chapter 4: multiple choice on a smoothing spline's degrees of freedom, units and limits."""

from dataclasses import dataclass

import numpy as np
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Choice, Part, Problem, Question, listed, require, show, tr

# Values of λμ for which 1 / (1 + λμ) is a short decimal.
PRODUCTS = [0.25, 1, 1.5, 3, 4, 9, 19, 24]


@dataclass
class Given:
    """`eigenvalues` are those of Ω that are not zero. Part (b) multiplies x by `factor`."""

    lam: float
    eigenvalues: list[float]
    factor: int
    claim: int
    orders: list[list[int]]


def draw(rng: Generator) -> Given:
    lam = float(rng.choice([0.2, 0.25, 0.5, 2, 4, 5]))
    return Given(
        lam,
        (np.sort(rng.choice(PRODUCTS, 4, replace=False)) / lam).round(6).tolist(),
        int(rng.choice([2, 3, 4, 5, 10])),
        int(rng.integers(4)),
        [rng.permutation(4).tolist() for _ in range(3)],
    )


def solve(given: Given) -> Problem:
    text = tr(
        r"""
        A smoothing spline minimises
        $\sum_i \left(y_i - f(x_i)\right)^2 + \lambda \int f''(x)^2\,dx$.
        Its fitted values are $\hat y = Sy$, with $S = \left(I + \lambda \Omega\right)^{{-1}}$.
        Here there are six distinct $x_i$, and $\lambda = {lam}$.
        """,
        lam=given.lam,
    )
    claims = _claims()
    limits = Part(
        tr("Which statement about this smoothing spline is true?"),
        claims[given.claim].reason,
        numbers=[true_claim("limits", claims, given.claim, given.orders[2])],
        lines=0,
    )
    return Problem(text, [_degrees_of_freedom(given), _units(given), limits])


def _degrees_of_freedom(given: Given) -> Part:
    mu = np.array([0, 0, *given.eigenvalues])
    shares = 1 / (1 + given.lam * mu)
    df = shares.sum()
    mistakes = {
        tr("That leaves out the two zero eigenvalues, whose patterns are kept whole."): df - 2,
        tr("That adds up the shares that are removed, and not those that are kept."): len(mu) - df,
        tr("That leaves out λ: each share is 1 / (1 + λμ)."): np.sum(1 / (1 + mu)),
    }
    require(np.diff(np.sort([df, *mistakes.values()])).min() > 0.1, "two options are close")
    wrong = {f"${value:.2f}$": why for why, value in mistakes.items()}
    return Part(
        tr(
            r"""
            Suppose that $\Omega$ has the eigenvalues ${mu}$. How many effective degrees of freedom
            does the fit have? Also say why two eigenvalues are zero.
            """,
            mu=listed(mu),
        ),
        tr(
            r"""
            The smoother keeps the share $1 / (1 + \lambda \mu_j)$ of each eigenvector, and df is
            the sum of these shares: ${shares} = {df}$.

            An eigenvalue is the roughness of its pattern. Straight lines have no roughness, and
            they span two dimensions.
            """,
            shares=listed(shares, " + "),
            df=df,
        ),
        numbers=[
            Choice(
                "df",
                tr("The degrees of freedom"),
                f"${df:.2f}$",
                wrong,
                order=given.orders[0],
                weight=2,
            )
        ],
        rubric={tr("Says that straight lines have no roughness, and span two dimensions"): 1},
        lines=3,
    )


def _units(given: Given) -> Part:
    c, lam = given.factor, given.lam

    def option(power: int) -> str:
        return rf"${show(lam)} \cdot {c}^{{{power}}}$"

    wrong = {
        option(4): tr("That forgets that dx is stretched too, which cancels one power."),
        option(-3): tr("That is how the roughness changes. λ must make up for it."),
        option(1): tr("That forgets to square the second derivative."),
    }
    return Part(
        tr(
            r"""
            We change the units, so that every $x_i$ is multiplied by ${c}$. Which $\lambda$ now
            gives the same fitted values as before?
            """,
            c=c,
        ),
        tr(
            r"""
            Stretch the same curve by $c = {c}$. Its RSS stays the same. Its second derivative is
            divided by $c^2$, and the square of that by $c^4$, while $dx$ is multiplied by $c$. So
            the roughness is divided by $c^3$, and $\lambda$ must be multiplied by $c^3$. The
            degrees of freedom do not change, which makes them the better number to report.
            """,
            c=c,
        ),
        numbers=[Choice("units", tr("The new λ"), option(3), wrong, order=given.orders[1])],
        lines=0,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("As λ grows without limit, the fit tends to the least-squares line."),
            tr("As λ grows without limit, the fit tends to the mean of the responses."),
            tr(
                """
                The penalty is zero for every straight line, whatever its slope. So a huge λ leaves
                the best line, and not the best constant.
                """
            ),
        ),
        Claim(
            tr("As λ falls to zero, the fit tends to a natural cubic spline through all points."),
            tr("As λ falls to zero, the fit tends to a single polynomial through all points."),
            tr(
                """
                Many curves pass through all the points, and any positive λ prefers the least rough
                of them. That is the natural cubic spline.
                """
            ),
        ),
        Claim(
            tr("Beyond the largest x, the fit continues as a straight line."),
            tr("Beyond the largest x, the fit continues as its last cubic piece."),
            tr(
                """
                Bending beyond the data adds roughness, and cannot lower the RSS. So the fit is a
                natural spline, which is straight beyond its boundary knots.
                """
            ),
        ),
        Claim(
            tr("A larger λ lowers the degrees of freedom, and leaves the knots as they are."),
            tr("A larger λ lowers the degrees of freedom by removing some of the knots."),
            tr(
                """
                A smoothing spline has a knot at every distinct x, whatever λ is. Like ridge, the
                penalty shrinks the rough patterns, and removes none.
                """
            ),
        ),
    ]


QUESTION = Question(tr("The smoothing parameter"), draw, solve, chapter=4)
