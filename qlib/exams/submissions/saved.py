"""Read the answers that a notebook's outputs hold, and check that its code still says the same."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from qlib.exams.submissions.answer_sheet import RECEIPT
from qlib.exams.submissions.cells import Sheet, code_cell, text_cell
from qlib.exams.submissions.ipynb import NotebookCell, UnmarkableError
from qlib.exams.submissions.markers import PLACE, Identity, fingerprint, identity_in
from qlib.exams.submissions.work import Cell

CALL = re.compile(r"""^save_answer\(\s*["'](Q\d+\.\d+)["']\s*,""", re.MULTILINE)
BLANK = re.compile(r'\.\.\.|"\.*"|')
BARE_CALL = re.compile(r'save_answer\("Q[\d.]+",[-+\d.,%"]*(?:[A-Za-z]")?\)')
LONGEST_CALL = 2000
MOST_COPIES = 20
NOT_RUN, PASTED = "was typed but not run, or its output was cleared", "was pasted from"


class Receipt(BaseModel):
    """One output of the answer sheet. That of a value which was refused has no `answer`."""

    paper: str
    box: str | None = None
    given: Annotated[str, Field(max_length=100)] = ""
    answer: Annotated[str, Field(max_length=100)] | None = None
    code: str = ""
    time: float = 0
    saved: dict[str, Annotated[str, Field(max_length=100)]] = {}


class Run(NamedTuple):
    """A receipt, with its cell's code as it was then and as it is now."""

    receipt: Receipt
    then: str
    now: str


class Call(NamedTuple):
    """A call of `save_answer`: its cell's code as far as its end, and its second argument."""

    code: str
    typed: str


class DoubtError(Exception):
    """The box is left for the instructor."""


def identity_of(cells: list[NotebookCell]) -> Identity | None:
    """The heading says it, and so do the first code cell and every receipt."""
    texts = [cell.text for cell in cells] + [r.paper for cell in cells for r in _receipts(cell)]
    return next(filter(None, map(identity_in, texts)), None)


def read_sheet(cells: list[NotebookCell], identity: Identity, boxes: Collection[str]) -> Sheet:
    runs, calls, listed = defaultdict(list), defaultdict(list), dict[str, str]()
    for cell in filter(lambda cell: cell.is_code, cells):
        now = _bare(cell.text)
        for box, receipt in {receipt.box: receipt for receipt in _receipts(cell)}.items():
            if box in boxes:
                runs[box].append(Run(receipt, _bare(receipt.code), now))
            elif receipt.paper == str(identity):
                listed |= receipt.saved
        for box, call in _calls(cell.text, boxes):
            calls[box].append(call)
    sheet = Sheet({}, {}, _work(cells))
    for box in boxes:
        try:
            if answer := _answer(runs[box], calls[box], identity):
                sheet.answers[box] = answer
            elif box in listed and not calls[box]:
                raise DoubtError(f"{listed[box]!r} was saved, but its cell has been deleted")
        except DoubtError as doubt:
            sheet.doubts[box] = str(doubt)
    _require_some_run(sheet)
    return sheet


def _require_some_run(sheet: Sheet) -> None:
    if sheet.answers or not sheet.doubts:
        return
    if all(PASTED in doubt for doubt in sheet.doubts.values()):
        raise UnmarkableError("someone else's notebook", "all its answers are of another paper")
    if all(NOT_RUN in doubt for doubt in sheet.doubts.values()):
        raise UnmarkableError("unrun notebook", "its answers were not run, or were cleared")


def _answer(runs: list[Run], calls: list[Call], identity: Identity) -> str | None:
    """Of several cells for one box, the one that ran last counts."""
    if max(len(runs), len(calls)) > MOST_COPIES:
        raise DoubtError(f"over {MOST_COPIES} cells answer it")
    for run in runs:
        if (origin := identity_in(run.receipt.paper)) and origin != identity:
            source = f"paper {origin.paper!r}" if origin.exam == identity.exam else "another exam"
            raise DoubtError(f"its cell {PASTED} {source}")
    last = max(reversed(runs), key=lambda run: run.receipt.time, default=None)
    edited = f"it was edited after {last and last.receipt.given!r} was run"
    for call in calls:
        if not BLANK.fullmatch(call.typed) and not any(call.code in run.then for run in runs):
            typed = repr(call.typed[:60])
            raise DoubtError(f"{edited}, and now has {typed}" if last else f"{typed} {NOT_RUN}")
    if last is None:
        return None
    # A cell that was split has only a piece of the code that ran.
    if not (last.now and last.now in last.then) and not any(c.code in last.then for c in calls):
        raise DoubtError(edited)
    if last.receipt.answer is None:
        raise DoubtError(f"the notebook refused {last.receipt.given!r}")
    # Typed by a person, 4.091 may mean 4091. Saved by Python, it cannot.
    return re.sub(r"\.\d{3}$", r"\g<0>0", last.receipt.answer)


def _receipts(cell: NotebookCell) -> Iterator[Receipt]:
    for output in cell.outputs:
        if (text := output.plain).startswith(RECEIPT):
            with suppress(ValidationError):
                yield Receipt.model_validate_json(text.removeprefix(RECEIPT).partition("\n")[0])


def _bare(code: str) -> str:
    """Code without what a formatter or a new comment would change."""
    return "".join(re.sub("#.*", "", code).replace("'", '"').split())


def _calls(code: str, boxes: Collection[str]) -> Iterator[tuple[str, Call]]:
    for box, found in {found[1]: found for found in CALL.finditer(code)}.items():
        if box in boxes:
            typed = _argument(_bare(code[found.end() : found.end() + LONGEST_CALL]))
            yield box, Call(_bare(code[: found.end()]) + typed, typed.removesuffix(")"))


def _argument(rest: str) -> str:
    """The text as far as the bracket that closes the call."""
    depth = 1
    for bracket in re.finditer(r"[()]", rest):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            return rest[: bracket.end()]
    return rest


def _work(cells: list[NotebookCell]) -> dict[str, list[Cell]]:
    """Each cell that the student wrote or changed belongs to the part that it stands under."""
    places = [PLACE.search(cell.text) for cell in cells]
    given = {code for found in filter(None, places) for code in found[2].split()}
    work: dict[str, list[Cell]] = {}
    part = ""
    for cell, found in zip(cells, places, strict=True):
        part = found[1] if found else part
        written = work.setdefault(part, [])
        source = PLACE.sub("", cell.text).strip()
        if not source or fingerprint(source) in given or identity_in(source):
            continue
        if not cell.is_code:
            written.append(text_cell(source, cell.attachments))
        elif "#" in source or not BARE_CALL.fullmatch(_bare(source)):
            written.append(code_cell(cell))
    return work
