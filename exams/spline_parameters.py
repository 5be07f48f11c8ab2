"""Chapter 4: count the parameters of a spline."""

from dataclasses import dataclass

from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr


@dataclass
class Given:
    knots: int
    degree: int


def draw(rng: Generator) -> Given:
    return Given(knots=int(rng.integers(3, 16)), degree=int(rng.integers(2, 6)))


def solve(given: Given) -> Problem:
    K, d = given.knots, given.degree
    pieces, free, natural = (K + 1) * (d + 1), K + d + 1, K + 2
    comment = tr("One column for each parameter.")
    count = Part(
        tr(
            """
            A separate polynomial of degree ${d}$ is fitted on each interval. How many coefficients
            is that in all? How many are free in a spline of degree ${d}$, the intercept included?
            Justify the difference.
            """,
            d=d,
        ),
        tr(
            r"""
            The knots make ${intervals}$ intervals, each with ${each}$ coefficients: ${pieces}$ in
            all. At each knot a spline agrees in its value and its derivatives up to order
            ${order}$, which is ${d}$ constraints. That leaves ${pieces} - {d} \cdot {K} = {free}$,
            or $K + d + 1$.
            """,
            intervals=K + 1,
            each=d + 1,
            pieces=pieces,
            order=d - 1,
            d=d,
            K=K,
            free=free,
        ),
        numbers=[
            Number(
                "pieces",
                tr("Separate polynomials"),
                pieces,
                tolerance=0,
                mistakes={tr("K inner knots make K + 1 intervals."): (d + 1) * K},
            ),
            Number(
                "free",
                tr("The spline"),
                free,
                tolerance=0,
                mistakes={
                    tr("The intercept is missing."): free - 1,
                    tr("(d + 1)(K − 1) is a common misprint of the count."): (d + 1) * (K - 1),
                },
            ),
        ],
        rubric={tr("Counts $d$ constraints at each knot, and names them"): 2},
        code=f"""
            import numpy as np
            from qlib.textbook.splines import natural_cubic, truncated_power

            x, knots = np.linspace(0, 1, 100), np.linspace(0, 1, {K} + 2)
            pieces = (len(knots) - 1) * ({d} + 1)
            free = truncated_power(x, knots[1:-1], {d}).shape[1]  # {comment}
            """,
        lines=5,
    )
    ends = Part(
        tr("How many are free in a natural *cubic* spline on the same knots? What is it for?"),
        tr(
            """
            A cubic spline has ${K} + 4$. A natural one goes on as a straight line, so its second
            derivative is zero at each of the two boundary knots. That leaves ${natural}$: one per
            knot, the boundary included. It tames the fit at the edges, where data lie on one side
            only.
            """,
            K=K,
            natural=natural,
        ),
        numbers=[
            Number(
                "natural",
                tr("The natural cubic spline"),
                natural,
                tolerance=0,
                mistakes={
                    tr("One per knot includes the two boundary knots."): K,
                    tr("That is the ordinary cubic spline."): K + 4,
                },
            )
        ],
        rubric={
            tr("States the boundary conditions, and that they cut the variance at the edges"): 1
        },
        code="natural = natural_cubic(x, knots).shape[1]",
        lines=4,
    )
    text = tr(
        "The range of a feature has a boundary knot at each end, and $K = {K}$ inner knots.", K=K
    )
    return Problem(text, [count, ends])


QUESTION = Question(
    tr("Counting a spline's parameters"), draw, solve, chapter=4, redraw_copies=True
)
