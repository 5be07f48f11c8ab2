"""What an exam folder stores about the work of its students. Students are named by their ids."""

import json
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from qlib.exams.roster import Identities
from qlib.exams.submissions.work import Cell

# A student's id, or "", and what is wrong.
Issue = tuple[str, str]


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Submission(Stored):
    """A notebook. `answers` is by box (Q1.1), as typed; `parts` is by part (Q1a).

    `file` is its path in the zip or folder, with slashes. `doubts` says, by box, why an answer
    was not taken.
    """

    file: str
    answers: dict[str, str] = {}
    parts: dict[str, list[Cell]] = {}
    doubts: dict[str, str] = {}

    def receipt(self) -> "Receipt":
        # Running a notebook again changes its outputs, and not what the student wrote.
        written = {
            part: digest([cell.source for cell in cells])
            for part, cells in self.parts.items()
            if part
        }
        return Receipt(file=self.file, answers=self.answers, written=written, doubts=self.doubts)


class Receipt(Stored):
    """All that marks need of a submission, without its pictures. `written` holds digests."""

    file: str
    answers: dict[str, str]
    written: dict[str, str]
    doubts: dict[str, str]

    @property
    def content(self) -> str:
        """A digest of the notebook, whatever it is called."""
        return digest([self.answers, self.written, self.doubts])


class Criterion(Stored):
    text: str
    points: float = Field(ge=0)
    met: bool


class Entry(Stored):
    """What the marker entered for one item: a box, or a part's written work.

    `answer` is a box's answer from paper, where "" says that it was left blank. `points` count
    in place of the key's verdict or of the criteria that were met. `seen` and `out_of` record
    the work and the item's worth at the time of marking.
    """

    answer: str | None = None
    criteria: list[Criterion] = []
    points: float | None = Field(default=None, ge=0)
    comment: str = ""
    seen: str | None = None
    out_of: float | None = None

    @property
    def awarded(self) -> float | None:
        if self.points is None and self.criteria:
            return sum(criterion.points for criterion in self.criteria if criterion.met)
        return self.points


class Table(Stored):
    """A table of answers: each student's cells by item, or why they were not taken.

    `origin` is its whole path and its sheet. `seen` has the digests of the written work for which
    the cells' points were given.
    """

    file: str
    origin: str = ""
    has_boxes: bool
    cells: dict[str, dict[str, str]]
    withheld: dict[str, str]
    issues: list[Issue]
    identities: Identities = {}
    seen: dict[str, dict[str, str]] = {}


class Attempt(Stored):
    """A student's share of each question's mark in a quiz. None awaits marking in Moodle."""

    name: str
    shares: list[float | None]


class Quiz(Stored):
    """An export of a quiz, with its `origin` as for a table. Its students need not have papers."""

    file: str
    origin: str = ""
    attempts: dict[str, Attempt]
    withheld: dict[str, str]
    issues: list[Issue]
    identities: Identities


class Export(Stored):
    """Who is in a gradebook, by their rows' names and ids, and its assignments' maximum points."""

    file: str
    rows: list[dict[str, str]]
    assignments: dict[str, float | None]


def digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:16]
