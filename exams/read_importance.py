"""Chapter 6: read the importances of a forest, with a useless feature and two correlated ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _claims import Claim, true_claim
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, printed, tr

FEATURES = ["area", "rooms", "age", "serial"]


@dataclass
class Given:
    """`shuffled` has the test loss with each feature shuffled, and `both` with the first two."""

    loss: float
    shuffled: list[float]
    both: float
    impurity: list[float]
    claim: int
    order: list[int]


def draw(rng: Generator) -> Given:
    loss = round(rng.uniform(21, 39), 1)
    rises = np.append(rng.uniform([3, 2, 9], [8, 6, 14]), 0).round(1)
    # The pair always matters more than the age, as one of the statements says.
    both = round(loss + rises[:2].sum() + rng.uniform(11, 19), 1)
    impurity = rng.uniform([0.3, 0.15, 0.2, 0.15], [0.4, 0.22, 0.26, 0.2])
    impurity = (impurity / impurity.sum()).round(2)
    impurity[0] = round(1 - impurity[1:].sum(), 2)
    shuffled = (loss + rises).round(1).tolist()
    claim, order = int(rng.integers(4)), rng.permutation(4).tolist()
    return Given(loss, shuffled, both, impurity.tolist(), claim, order)


def solve(given: Given) -> Problem:
    output = pd.DataFrame({"impurity": given.impurity, "shuffled": given.shuffled}, index=FEATURES)
    text = tr(
        """
        A forest predicts the rents of simulated flats from their `area`, their number of `rooms`,
        their `age`, and a `serial` number drawn at random. Its test loss is ${loss}$. The table has
        each feature's impurity importance, and the test loss after that feature is shuffled. With
        `area` and `rooms` shuffled together, the test loss is ${both}$.

        {output}
        """,
        loss=given.loss,
        both=given.both,
        output=printed(
            output.to_string(col_space=8, formatters=["{:.2f}".format, "{:.1f}".format])
        ),
    )
    return Problem(text, [_pair(given), _serial(), _statement(given)])


def _pair(given: Given) -> Part:
    area, rooms, *_ = np.array(given.shuffled) - given.loss
    pair = given.both - given.loss
    return Part(
        tr(
            """
            Find the permutation importance of `area`. By how much does that of the pair exceed the
            sum of those of `area` and `rooms`? Explain why it is larger.
            """
        ),
        tr(
            r"""
            An importance is the rise in the loss: ${area}$ for `area`, ${rooms}$ for `rooms`, and
            ${pair}$ for the pair. The excess is ${pair} - {area} - {rooms} = {excess}$.

            The two features are correlated. While only one is shuffled, the other still tells the
            forest much about the size of the flat. So each looks weak alone.
            """,
            area=area,
            rooms=rooms,
            pair=pair,
            excess=pair - area - rooms,
        ),
        numbers=[
            Number("area", tr("The importance of `area`"), area),
            Number(
                "excess",
                tr("The excess of the pair"),
                pair - area - rooms,
                mistakes={tr("That is the importance of the pair. Subtract both others."): pair},
            ),
        ],
        rubric={tr("Says that correlated features stand in for each other"): 1},
        code=f"""
            area, rooms = {given.shuffled[0]} - {given.loss}, {given.shuffled[1]} - {given.loss}
            excess = {given.both} - {given.loss} - area - rooms
            """,
        lines=4,
    )


def _serial() -> Part:
    return Part(
        tr("The two measures disagree about `serial`. Which is right, and why is the other wrong?"),
        tr(
            """
            The permutation importance is right: shuffling `serial` leaves the test loss as it is.
            Impurity importance adds up gains on the training rows. A column with many different
            values offers many cuts, and some of them fit the noise.
            """
        ),
        rubric={tr("Says that training gains reward a column with many values, by chance"): 2},
        lines=3,
    )


def _statement(given: Given) -> Part:
    claims = _claims()
    return Part(
        tr("Which statement is justified?"),
        claims[given.claim].reason,
        numbers=[true_claim("claim", claims, given.claim, given.order)],
        lines=0,
    )


def _claims() -> list[Claim]:
    return [
        Claim(
            tr("This forest relies more on the size of a flat than on its age."),
            tr("This forest relies more on the age of a flat than on its size."),
            tr(
                """
                Both `area` and `rooms` measure the size. Shuffled together, they raise the loss
                more than `age` does.
                """
            ),
        ),
        Claim(
            tr("A forest fitted without `area` could rely more on `rooms`."),
            tr("A forest fitted without `area` and `rooms` would lose little."),
            tr("Each of the two looks weak only because the other can take its place."),
        ),
        Claim(
            tr("Older flats could have lower rents, although `age` has a positive importance."),
            tr("Older flats tend to have higher rents, since `age` has a positive importance."),
            tr("An importance is a rise in the loss. It has no direction."),
        ),
        Claim(
            tr("The importance of `age` measures its use in this forest's predictions."),
            tr("The importance of `age` measures its causal effect on the rent."),
            tr("An importance describes this model. It shows no cause."),
        ),
    ]


QUESTION = Question(tr("Reading importances"), draw, solve, chapter=6, redraw_copies=True)
