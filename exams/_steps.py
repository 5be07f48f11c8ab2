"""An analysis in steps, of which exactly one is wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from qlib.exams import Choice, Part, tr


class Step(NamedTuple):
    """A step as it should be, and why that is sound; as it goes wrong, and the harm and cure."""

    sound: str
    defence: str
    faulty: str
    repair: str


def find_the_fault(steps: Sequence[Step], fault: int) -> Part:
    """The steps are the options. They stay in their order, so the fault decides the letter."""
    others = [step for place, step in enumerate(steps) if place != fault]
    order = [*range(1, fault + 1), 0, *range(fault + 1, len(steps))]
    wrong = {step.sound: step.defence for step in others}
    return Part(
        tr(
            """
            Exactly one step is wrong. Which? Judge each step as if the others were right. Say what
            harm the wrong one does, and how to repair it.
            """
        ),
        steps[fault].repair,
        numbers=[
            Choice("step", tr("The wrong step"), steps[fault].faulty, wrong, order=order, weight=2)
        ],
        rubric={tr("Says what harm the step does"): 1, tr("Gives a repair that works"): 1},
        lines=4,
    )
