"""One student's marks, from all that is stored. The page outranks a table, and a table the rest."""

from typing import Literal, NamedTuple

from qlib.exams.marking import Mark, mark, meaning, typed_values
from qlib.exams.marks.sources import Typed
from qlib.exams.marks.work import Attempt, Entry, Receipt, digest
from qlib.exams.records import Box, PaperRecord, QuestionRecord, points_column
from qlib.exams.writing import show

Source = Literal["page", "table", "notebook", "quiz"]
# Points are typed as the rubric prints them, with two decimals.
SAME_POINTS = 0.00501


class Work(NamedTuple):
    """All that is stored for one student. `cells` are from the tables."""

    entries: dict[str, Entry]
    receipt: Receipt | None
    attempt: Attempt | None
    cells: dict[str, Typed]
    boxes_in_table: bool


class Item(NamedTuple):
    """A box, a part's written work, or a question of a quiz. `points` is None until it is marked.

    `source` gave a box's answer, or any other item's points. `seen` stands for the work as it is
    now, and `changed` says that it was other work that got the points.
    """

    worth: float
    points: float | None
    source: Source | None = None
    entry: Entry = Entry()
    answer: str | None = None
    mark: Mark | None = None
    seen: str = ""
    changed: bool = False
    issues: tuple[str, ...] = ()


class Result(NamedTuple):
    """`items` are in the paper's order. A student without `has_work` has no total to report."""

    items: dict[str, Item]
    has_work: bool
    from_quiz: bool
    issues: list[str]

    @property
    def total(self) -> float:
        return sum(item.points or 0 for item in self.items.values())

    @property
    def out_of(self) -> float:
        return sum(item.worth for item in self.items.values())

    @property
    def pending(self) -> list[str]:
        return [name for name, item in self.items.items() if item.points is None]

    @property
    def changed(self) -> list[str]:
        return [name for name, item in self.items.items() if item.changed]

    @property
    def is_final(self) -> bool:
        return self.has_work and not self.pending and not self.changed


def result_of(paper: PaperRecord, work: Work) -> Result:
    items: dict[str, Item] = {}
    issues = []
    if work.attempt and _has_answers(paper, work):
        work = work._replace(attempt=None)
        issues.append("has answers to the paper, which count in place of the quiz")
    for number, question in enumerate(paper.questions, start=1):
        items |= _question(number, question, work)
    entered = [name for name, entry in work.entries.items() if not _is_empty(entry)]
    issues += [issue for item in items.values() for issue in item.issues]
    given = dict.fromkeys([*entered, *work.cells, *(work.receipt.answers if work.receipt else [])])
    if unused := [name for name in given if name not in items]:
        issues.append(f"{' '.join(unused)}: not on this paper: kept, but not counted")
    has_work = bool(entered or work.cells or work.receipt or work.attempt)
    return Result(items, has_work, work.attempt is not None, issues)


def _has_answers(paper: PaperRecord, work: Work) -> bool:
    typed = {name for name, entry in work.entries.items() if entry.answer is not None}
    return bool(work.receipt or paper.boxes.keys() & (typed | work.cells.keys()))


def _is_empty(entry: Entry) -> bool:
    return entry.answer is None and entry.awarded is None and not entry.comment


def _question(number: int, question: QuestionRecord, work: Work) -> dict[str, Item]:
    if work.attempt is None:
        boxes = {box.id: _box(box, work) for box in question.boxes}
        return boxes | {part: _written(part, most, work) for part, most in question.written.items()}
    share = work.attempt.shares[number - 1]
    if not question.boxes:  # An essay, which is marked in Moodle or here.
        return {part: _written(part, most, work, share) for part, most in question.written.items()}
    most = sum(box.points for box in question.boxes)
    quiz = Item(most, None if share is None else share * most, "quiz")
    written = {part: _written(part, most, work) for part, most in question.written.items()}
    return {f"Q{number} quiz": quiz} | written


def _box(box: Box, work: Work) -> Item:
    entry = work.entries.get(box.id, Entry())
    answers: dict[Source, str | None] = {
        "page": entry.answer,
        "table": work.cells[box.id].text if box.id in work.cells else None,
        "notebook": work.receipt.answers.get(box.id) if work.receipt else None,
    }
    given = [(source, text) for source, text in answers.items() if text is not None]
    # A box is blank only if something that would have held its answer is here.
    blank = "" if work.receipt or work.boxes_in_table else None
    doubt = work.receipt.doubts.get(box.id) if work.receipt and not given else None
    source, answer = given[0] if given else (None, None if doubt else blank)
    issues = [
        f"{box.id}: the {source} has {answer!r} and the {other} {text!r}: the {source} counts"
        for other, text in given[1:]
        if meaning(text) != meaning(answer or "")
    ]
    verdict = None if answer is None else mark(answer, box)
    points = None if verdict is None or verdict.outcome == "unread" else verdict.points
    if doubt and entry.awarded is None:
        issues.append(f"{box.id}: {doubt.rstrip('.')}: left for you")
    if verdict and points is None and entry.awarded is None:
        expected = (
            f"one of the letters A to {box.options[-1].letter}" if box.options else "one number"
        )
        issues.append(f"{box.id}: {answer!r} is not {expected}: left for you")
    seen = digest([meaning(answer or ""), box.key])
    item = Item(box.points, points, source, entry, answer, verdict, seen, issues=tuple(issues))
    return _with_entry(box.id, item)


def _written(part: str, most: float, work: Work, share: float | None = None) -> Item:
    entry = work.entries.get(part, Entry())
    seen = work.receipt.written.get(part, "") if work.receipt else ""
    item = Item(most, None, None, entry, seen=seen)
    if cell := work.cells.get(part):
        item = _from_table(part, cell.text, item, seen if cell.seen is None else cell.seen)
    elif share is not None:
        item = item._replace(points=share * most, source="quiz")
    if entry.awarded is None:
        return item
    marked = _with_entry(part, item._replace(source="page", changed=False, issues=()))
    if item.points is not None and abs(item.points - (marked.points or 0)) > SAME_POINTS:
        conflict = (
            f"{part}: the page has {_rounded(marked.points or 0)} and the {item.source} "
            f"{_rounded(item.points)}: the page counts"
        )
        return marked._replace(issues=(*marked.issues, conflict))
    return marked


def _from_table(part: str, text: str, item: Item, seen: str) -> Item:
    points = awarded(text, item.worth)
    if points is None:
        limit = _rounded(item.worth)
        issue = f"{points_column(part)}: {text!r} is not from 0 to {limit}: left for you"
        return item._replace(issues=(issue,))
    item = item._replace(points=points, source="table")
    return item if item.seen in (seen, item.entry.seen) else _flagged(part, item)


def _with_entry(name: str, item: Item) -> Item:
    """The marker's points, in proportion if `--from` has changed what the item is worth."""
    entry = item.entry
    if entry.awarded is None:
        return item
    scaled = entry.awarded * (item.worth / entry.out_of if entry.out_of else 1)
    item = item._replace(points=min(scaled, item.worth))
    return item if entry.seen == item.seen else _flagged(name, item)


def _flagged(name: str, item: Item) -> Item:
    issue = f"{name}: the work or its key has changed since you gave it points: check it again"
    return item._replace(changed=True, issues=(*item.issues, issue))


def awarded(text: str, most: float) -> float | None:
    """The instructor's points. They may reach `most` as the rubric rounds it."""
    if "/" in text or "%" in text:  # "1/2" may be half a point or one point of two.
        return None
    possible = [value for value in typed_values(text) if 0 <= value <= max(most, round(most, 2))]
    if not possible:
        return None
    return most if possible[0] == round(most, 2) else min(possible[0], most)


def _rounded(points: float) -> str:
    return show(round(points, 2))
