"""Multiple choice in which each statement is true on some papers and false on the others."""

from collections.abc import Sequence
from typing import NamedTuple

from qlib.exams import Choice, Part, tr


class Claim(NamedTuple):
    """A true statement, the false belief that resembles it, and the fact that tells them apart."""

    true: str
    false: str
    reason: str


def true_claim(
    name: str, claims: Sequence[Claim], right: int, order: Sequence[int], weight: int = 2
) -> Choice:
    """One claim is put in its true form, and the others in their false forms."""
    wrong = {claim.false: claim.reason for k, claim in enumerate(claims) if k != right}
    return Choice(
        name, tr("The true statement"), claims[right].true, wrong, order=order, weight=weight
    )


def claim_with_reason(claims: Sequence[Claim], right: int, order: Sequence[int]) -> Part:
    """Half of the weight goes to the choice, and half to the student's reason."""
    return Part(
        tr("Which statement is true? Give the reason."),
        claims[right].reason,
        numbers=[true_claim("claim", claims, right, order, weight=1)],
        rubric={tr("Gives a correct reason for the true statement"): 1},
        lines=2,
    )
