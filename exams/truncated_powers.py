"""Chapter 4: read a spline written in truncated powers."""

from dataclasses import dataclass
from math import factorial

import numpy as np
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, listed, show, term, tr
from qlib.textbook.splines import truncated_power


@dataclass
class Given:
    degree: int
    line: list[float]
    knots: list[float]
    bends: list[float]
    x: float


def draw(rng: Generator) -> Given:
    first, past = rng.integers([1, 2], 4).tolist()
    x = first + past
    bends = rng.choice([-5, -4, -3, -2, 2, 3, 4, 5], 2).tolist()
    return Given(3, rng.integers(2, 9, 2).tolist(), [first, x + 2], bends, x)


def solve(given: Given) -> Problem:
    d, x, (b0, b1), (k1, k2), (c1, c2) = given.degree, given.x, given.line, given.knots, given.bends

    def bent_part(degree: int) -> float:
        powers = truncated_power(np.array([x]), np.array(given.knots), degree)
        return float(powers[0, -2:] @ given.bends)

    value, slope = b0 + b1 * x + bent_part(d), b1 + d * bent_part(d - 1)
    jump, untruncated = factorial(d) * c2, tr("A truncated power is zero to the left of its knot.")
    evaluate = Part(
        tr("Find the value and the slope of $f$ at $x = {x}$.", x=x),
        tr(
            r"""
            The point is past the first knot and before the second, so only the first truncated
            power counts:

            $$f({x}) = {b0} + {b1} \cdot {x} + {c1} \cdot {past}^{d} = {value}, \qquad f'({x}) =
            {b1} + {c1} \cdot {d} \cdot {past}^{order} = {slope}.$$
            """,
            x=x,
            b0=b0,
            b1=b1,
            c1=term(c1),
            past=x - k1,
            d=d,
            value=value,
            order=d - 1,
            slope=slope,
        ),
        numbers=[
            Number(
                "value",
                tr("The value"),
                value,
                mistakes={untruncated: value + c2 * (x - k2) ** d},
            ),
            Number(
                "slope",
                tr("The slope"),
                slope,
                mistakes={untruncated: slope + c2 * d * (x - k2) ** (d - 1)},
            ),
        ],
        code=f"""
            import numpy as np

            knots, bends = np.array([{listed(given.knots)}]), np.array([{listed(given.bends)}])
            past = np.maximum({show(x)} - knots, 0)
            value = {show(b0)} + {show(b1)} * {show(x)} + bends @ past**{d}
            slope = {show(b1)} + bends @ ({d} * past ** {d - 1})
            """,
        lines=4,
    )
    smooth = Part(
        tr(
            """
            Which derivatives of $f$ are continuous at $x = {k2}$? Find the jump in the lowest one
            that is not: its value on the right, less that on the left.
            """,
            k2=k2,
        ),
        tr(
            r"""
            Only the last term changes its formula there. On the right, it and its derivatives up to
            order ${order}$ still hold a factor $x - {k2}$, so they start from zero, and are
            continuous. The derivative of order ${d}$ goes from $0$ to ${d}! \cdot {c2} = {jump}$.
            """,
            order=d - 1,
            k2=k2,
            d=d,
            c2=term(c2),
            jump=jump,
        ),
        numbers=[
            Number(
                "jump", tr("The jump"), jump, mistakes={tr("Differentiating brings down d!."): c2}
            ),
        ],
        rubric={tr("Shows that the derivatives below the degree are continuous"): 2},
        code=f"jump = {factorial(d)} * bends[1]",
    )
    bent = " ".join(
        rf"{'-' if c < 0 else '+'} {show(abs(c))} \left(x - {show(k)}\right)_\text{{+}}^{d}"
        for c, k in zip(given.bends, given.knots, strict=True)
    )
    text = tr(
        r"""
        With $u_\text{{+}} = \max\{{u, 0\}}$, a spline is

        $$f(x) = {b0} + {b1} x {bent}.$$

        Work by hand.
        """,
        b0=b0,
        b1=b1,
        bent=bent,
    )
    return Problem(text, [evaluate, smooth])


QUESTION = Question(tr("A spline in truncated powers"), draw, solve, chapter=4, redraw_copies=True)
