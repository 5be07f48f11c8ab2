"""Chapter 3: the elastic net, the LASSO and ridge on one standardised feature."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, require, show, tr
from qlib.textbook.penalised import soft_threshold


@dataclass
class Given:
    z: float
    lam: float
    r: float


def draw(rng: Generator) -> Given:
    z, lam = rng.choice([-1, 1]) * rng.integers(8, 100) / 10, rng.choice([0.4, 0.5, 0.6, 1, 1.5, 2])
    require(abs(z) > lam, "the LASSO gives zero, which can be guessed")
    r = rng.choice([0.2, 0.25, 0.5, 0.8])
    quotients = np.array([z / (1 + lam), soft_threshold(z, lam * r) / (1 + lam * (1 - r))])
    require(np.allclose(quotients, quotients.round(3), 0, 1e-9), "a division is awkward by hand")
    return Given(z, float(lam), float(r))


def solve(given: Given) -> Problem:
    z, lam, r = given.z, given.lam, given.r

    def fit(r: float) -> float:
        return soft_threshold(z, lam * r) / (1 + lam * (1 - r))

    comment = tr("Two rows are enough for a standardised feature with this z.")
    shrink = Part(
        tr(
            r"""
            Derive the minimiser. For $\lambda = {lam}$, evaluate it for the LASSO ($r = 1$), for
            ridge ($r = 0$) and for $r = {r}$.
            """,
            lam=lam,
            r=r,
        ),
        tr(
            r"""
            Up to a constant the objective is $\frac12 (\beta - z)^2$ plus the penalty. At the
            minimum $0 = \beta - z + \lambda (1 - r) \beta + \lambda r s$, where $s$ is the sign of
            $\beta$, or any number in $[-1, 1]$ if $\beta = 0$. So

            $$\hat\beta = \frac{{S(z, \lambda r)}}{{1 + \lambda (1 - r)}},$$

            where the soft threshold $S(z, t)$ moves $z$ towards zero by $t$ and stops there. The
            LASSO gives $S({z}, {lam}) = {lasso}$, ridge gives ${z}/{ridge_divisor} = {ridge}$, and
            the mix gives ${thresholded}/{divisor} = {mixed}$.
            """,
            z=z,
            lam=lam,
            lasso=fit(1),
            ridge_divisor=1 + lam,
            ridge=fit(0),
            thresholded=soft_threshold(z, lam * r),
            divisor=1 + lam * (1 - r),
            mixed=fit(r),
        ),
        numbers=[
            Number(
                "lasso",
                tr("The LASSO"),
                fit(1),
                mistakes={
                    tr("That is hard thresholding: what survives is shrunk too."): z,
                    tr("That moves away from zero."): 2 * z - fit(1),
                },
            ),
            Number(
                "ridge",
                tr("Ridge"),
                fit(0),
                mistakes={tr("The ridge penalty has a half in front."): z / (1 + 2 * lam)},
            ),
            Number(
                "mixed",
                f"$r = {show(r)}$",
                fit(r),
                mistakes={
                    tr("The ridge part of the shrinkage is missing."): soft_threshold(z, lam * r)
                },
            ),
        ],
        rubric={
            tr("Reduces the loss to a square in one variable"): 1,
            tr("Treats the corner at zero"): 1,
        },
        code=f"""
            import numpy as np
            from qlib.textbook.penalised import coordinate_descent

            # {comment}
            X, y = np.array([[-1], [1]]), np.array([{show(-z)}, {show(z)}])
            lasso, ridge, mixed = (
                coordinate_descent(X, y, lam={show(lam)}, r=r)[-1, 0] for r in (1, 0, {show(r)})
            )
            """,
        lines=10,
    )
    vanish = Part(
        tr(
            r"""
            For $r = {r}$, what is the least $\lambda$ that gives $\hat\beta = 0$? Why is there none
            for ridge?
            """,
            r=r,
        ),
        tr(
            r"""
            The threshold swallows $z$ once $\lambda r \ge \left|z\right|$, so from
            $\lambda = {size}/{r} = {least}$ on. The ridge penalty has no corner: its slope at zero
            is zero, so it only divides $z$.
            """,
            size=abs(z),
            r=r,
            least=abs(z) / r,
        ),
        numbers=[
            Number(
                "lam_max",
                tr(r"The least $\lambda$"),
                abs(z) / r,
                mistakes={tr("That is the LASSO's value; only the share r thresholds."): abs(z)},
            )
        ],
        rubric={tr("Explains that exact zeros need the corner of the absolute value"): 1},
        code=f"lam_max = {show(abs(z))} / {show(r)}",
        lines=3,
    )
    text = tr(
        r"""
        One feature is standardised, so that $\frac1n \sum_i x_i^2 = 1$. The response is centred,
        and $z = \frac1n \sum_i x_i y_i = {z}$. The elastic net minimises

        $$\frac{{1}}{{2n}} \sum_i \left(y_i - \beta x_i\right)^2 + \lambda \left[ r
        \left|\beta\right| + \frac{{1 - r}}{{2}} \beta^2 \right].$$

        Work by hand.
        """,
        z=z,
    )
    return Problem(text, [shrink, vanish])


QUESTION = Question(tr("Shrinking one coefficient"), draw, solve, chapter=3, redraw_copies=True)
