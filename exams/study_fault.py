"""Chapter 11: find the fault in the plan of a study, and count the rows of its join."""

from dataclasses import dataclass

from _steps import Step, find_the_fault
from numpy.random import Generator

from qlib.exams import Number, Part, Problem, Question, tr


@dataclass
class Given:
    """Of the `trips`, `unmatched` have no reading for their hour, and `repeated` have `copies`."""

    fault: int
    trips: int
    unmatched: int
    repeated: int
    copies: int


def draw(rng: Generator) -> Given:
    return Given(
        int(rng.integers(len(_steps()))),
        int(rng.integers(3000, 9000)),
        int(rng.integers(110, 400)),
        int(rng.integers(20, 90)),
        int(rng.integers(3, 6)),
    )


def solve(given: Given) -> Problem:
    text = tr(
        """
        Each evening, a transport firm promises a time of arrival for each of the next day's trips.
        To be late costs it much more than to be early. An analyst has {trips} past trips, and plans
        a model for next year. The last months are set aside for testing. The steps of the plan are
        listed below.
        """,
        trips=given.trips,
    )
    return Problem(text, [find_the_fault(_steps(), given.fault), _joined(given)])


def _steps() -> list[Step]:
    return [
        Step(
            tr("Trips that broke down have no time of arrival, and are counted as very late."),
            tr("These times are missing because they are large, so the trips must stay."),
            tr("Trips that broke down have no time of arrival, and are left out of the table."),
            tr(
                """
                These are the worst trips: their times are missing not at random. Without them the
                upper quantiles are too low, so the firm is late more often than it expects. Keep
                them, with a stated large delay, and test how much that figure matters.
                """
            ),
        ),
        Step(
            tr("The features are the route, the load, and the rain forecast the evening before."),
            tr("The forecast is known when the promise is made."),
            tr("The features are the route, the load, and the rain measured during the trip."),
            tr(
                """
                The rain during the trip is unknown when the promise is made. This is target
                leakage: the model looks better than it can be in use, and no split reveals that.
                Use the forecast that was known in the evening.
                """
            ),
        ),
        Step(
            tr("Each model is validated on whole months, after a fit to the earlier months."),
            tr("That imitates the use of the model, which predicts the future from the past."),
            tr("Each model is validated on random trips, after a fit to the remaining trips."),
            tr(
                """
                Trips of one day share its weather and traffic, and would lie on both sides of the
                split. A flexible model can recognise the day, so its cost looks too low and it may
                be chosen wrongly. Validate on later months, by rolling origin.
                """
            ),
        ),
        Step(
            tr("The models are ranked by the pinball loss, at the level that the costs give."),
            tr("At the critical ratio, the pinball loss is the firm's cost divided by a constant."),
            tr("The models are ranked by the squared error, which punishes large errors most."),
            tr(
                """
                The squared error treats early and late alike, and favours a model of the mean. The
                firm would be late far too often for its costs. Rank by the pinball loss at the
                critical ratio, which is the cost divided by a constant.
                """
            ),
        ),
        Step(
            tr(
                "The winner of the validation is run on the last months, and that cost is reported."
            ),
            tr("The test rows took no part in the choice, so that cost is a fair estimate."),
            tr("All the models are run on the last months, and the lowest cost is reported."),
            tr(
                """
                The test rows then choose the model, so the reported cost tends to be too low. This
                is the winner's curse. Choose on the validation months, and run only the chosen
                model and the baseline on the test months.
                """
            ),
        ),
    ]


def _joined(given: Given) -> Part:
    extra = given.repeated * (given.copies - 1)
    left, inner = given.trips + extra, given.trips + extra - given.unmatched
    return Part(
        tr(
            """
            The trips are joined to a table of weather by place and hour. For {unmatched} trips it
            has no row. For {repeated} others it has {copies} rows each, and for the rest it has
            one. How many rows does an inner join give, and how many a left join? What should the
            analyst do?
            """,
            unmatched=given.unmatched,
            repeated=given.repeated,
            copies=given.copies,
        ),
        tr(
            r"""
            Either join copies a trip once for each match, which adds
            ${repeated} \cdot ({copies} - 1) = {extra}$ rows. A left join keeps the trips with no
            match, and has ${left}$ rows. An inner join drops them, and has ${inner}$.

            Make the key of the weather unique first. Then use a left join, and fill its gaps, since
            the firm needs a promise for those trips too.
            """,
            repeated=given.repeated,
            copies=given.copies,
            extra=extra,
            left=left,
            inner=inner,
        ),
        numbers=[
            Number(
                "inner",
                tr("Rows of the inner join"),
                inner,
                tolerance=0,
                mistakes={
                    tr("A trip is copied once for each row that matches it."): inner - extra,
                    tr("One of the matching rows was counted already."): inner + given.repeated,
                },
            ),
            Number(
                "left",
                tr("Rows of the left join"),
                left,
                tolerance=0,
                mistakes={tr("A left join copies rows too."): given.trips},
            ),
        ],
        rubric={tr("Removes the repeated keys, and keeps the trips with no match"): 1},
        code=f"""
            left = {given.trips} + {given.repeated} * ({given.copies} - 1)
            inner = left - {given.unmatched}
            """,
        lines=4,
    )


QUESTION = Question(tr("The plan of a study"), draw, solve, chapter=11, redraw_copies=True)
