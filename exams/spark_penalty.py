"""Chapter 9: read a call of Spark ML, and translate its penalty."""

from dataclasses import dataclass

from numpy.random import Generator

from qlib.exams import Choice, Number, Part, Problem, Question, printed, show, tr


@dataclass
class Given:
    """`case` picks the kind of penalty, and the direction of the change of units, in part b."""

    strength: float
    mix: float
    y_sd: float
    case: int
    order: list[int]


def draw(rng: Generator) -> Given:
    return Given(
        float(rng.choice([0.3, 0.4, 0.6, 0.7, 0.8, 0.9])),
        float(rng.choice([0.1, 0.2, 0.3, 0.4, 0.6, 0.7])),
        float(rng.choice([4, 5, 20, 25])),
        int(rng.integers(4)),
        rng.permutation(4).tolist(),
    )


def solve(given: Given) -> Problem:
    call = (
        "model = LinearRegression(\n"
        f'    labelCol="y", regParam={show(given.strength)}, elasticNetParam={show(given.mix)}\n'
        ").fit(rows)"
    )
    text = tr(
        r"""
        A job in Spark ML makes this call. The response has the standard deviation
        $\hat\sigma_y = {y_sd}$.

        {call}

        Write $\lambda_S$ for `regParam`, $r_S$ for `elasticNetParam`, and $b_j$ for the
        coefficients of the standardised features, in the units of the response. Spark minimises

        $$\frac{{\mathrm{{RSS}}}}{{2n}} + \lambda_S r_S \sum_j \left|b_j\right|
        + \frac{{\lambda_S (1 - r_S)}}{{2 \hat\sigma_y}} \sum_j b_j^2.$$
        """,
        y_sd=given.y_sd,
        call=printed(call),
    )
    return Problem(text, [_translated(given), _in_other_units(given)])


def _translated(given: Given) -> Part:
    absolute = given.strength * given.mix
    squared = given.strength * (1 - given.mix) / given.y_sd
    lam = absolute + squared
    all_divided = tr("Only the ridge term is divided by the standard deviation of the response.")
    return Part(
        tr(
            r"""
            You want the same fit on one computer. The course's elastic net has the penalty
            $\lambda \left[ r \sum_j \left|b_j\right| + \frac{{1 - r}}{{2}} \sum_j b_j^2 \right]$.
            Find $\lambda$ and $r$.
            """
        ),
        tr(
            r"""
            Match the two terms: $\lambda r = \lambda_S r_S = {absolute}$, and
            $\lambda (1 - r) = \lambda_S (1 - r_S) / \hat\sigma_y = {squared}$. Their sum is
            $\lambda = {lam}$, and so $r = {absolute} / {lam} = {r}$.
            """,
            absolute=absolute,
            squared=squared,
            lam=lam,
            r=absolute / lam,
        ),
        numbers=[
            Number(
                "lam",
                r"$\lambda$",
                lam,
                mistakes={
                    all_divided: given.strength / given.y_sd,
                    tr("Spark's strength is ours only for the LASSO."): given.strength,
                },
            ),
            Number(
                "r",
                "$r$",
                absolute / lam,
                mistakes={tr("The ridge term is weaker, so the mix changes too."): given.mix},
            ),
        ],
        rubric={tr("Equates the factors of both terms of the penalty"): 1},
        code=f"""
            absolute = {given.strength} * {given.mix}
            lam = absolute + {given.strength} * (1 - {given.mix}) / {given.y_sd}
            r = absolute / lam
            """,
        lines=5,
    )


def _in_other_units(given: Given) -> Part:
    is_lasso, is_larger = divmod(given.case, 2)
    ask = [
        tr(
            """
            Another job fits **ridge**, and its response is a time in minutes. The response is then
            converted to **hours**, and the job runs again with the same `regParam`. With both fits
            expressed in minutes, how does the new one compare with the old one? Give the reason.
            """
        ),
        tr(
            """
            Another job fits **ridge**, and its response is a time in minutes. The response is then
            converted to **seconds**, and the job runs again with the same `regParam`. With both
            fits expressed in minutes, how does the new one compare with the old one? Give the
            reason.
            """
        ),
        tr(
            """
            Another job fits **the LASSO**, and its response is a time in minutes. The response is
            then converted to **hours**, and the job runs again with the same `regParam`. With both
            fits expressed in minutes, how does the new one compare with the old one? Give the
            reason.
            """
        ),
        tr(
            """
            Another job fits **the LASSO**, and its response is a time in minutes. The response is
            then converted to **seconds**, and the job runs again with the same `regParam`. With
            both fits expressed in minutes, how does the new one compare with the old one? Give the
            reason.
            """
        ),
    ][2 * is_lasso + is_larger]
    less, more = tr("Its slopes are shrunk less."), tr("Its slopes are shrunk more.")
    right, reverse = (less, more) if is_larger else (more, less)
    wrong = {
        reverse: tr("The penalty is weaker when the response is in larger numbers."),
        tr("Its slopes are unchanged."): tr(
            "Spark standardises the response, but it divides the strength by the same number."
        ),
        tr("It depends on the features' units."): tr(
            "Spark standardises the features, so their units play no part."
        ),
    }
    return Part(
        ask,
        tr(
            r"""
            Multiply $y$ and every $b_j$ by $c$. The RSS grows by the factor $c^2$. The LASSO term
            grows only by $c$. So does the ridge term, since $\hat\sigma_y$ grows by $c$ as well.
            Beside the RSS, either penalty is therefore divided by $c$: it is weaker in seconds, and
            stronger in hours.
            """
        ),
        numbers=[Choice("change", tr("The new fit"), right, wrong, order=given.order)],
        rubric={tr("Compares how the RSS and the penalty change with the unit"): 2},
        lines=3,
    )


QUESTION = Question(tr("Spark's penalty"), draw, solve, chapter=9, redraw_copies=True)
