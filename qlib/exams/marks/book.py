"""An exam's class, its stored work and its current results: what readers and the page use."""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from qlib.exams import records
from qlib.exams.marks.results import SAME_POINTS, Result, Work, result_of
from qlib.exams.marks.sources import Sources
from qlib.exams.marks.store import WORK, Store, copy_work, opened
from qlib.exams.marks.work import Entry, Issue, Receipt, Stored, Submission
from qlib.exams.records import PaperRecord
from qlib.exams.roster import CLASS_LIST, Student
from qlib.exams.schema import explain
from qlib.exams.writing import show


class Batches(Stored):
    """What went wrong in reading notebooks, and has not been put right.

    `replaced` has, by student, the digests of the notebooks that a later one has replaced.
    """

    issues: list[Issue] = Field(default_factory=list)
    withheld: dict[str, str] = Field(default_factory=dict)
    replaced: dict[str, list[str]] = Field(default_factory=dict)


class Markbook:
    """Every call reads or writes the folder afresh, so other processes and threads may too.

    `sources` that are given here count in place of the stored ones.
    """

    def __init__(self, exam: Path, sources: Sources | None = None) -> None:
        self.exam, self._given = exam, sources
        self.manifest = records.read_manifest(exam)
        self._listed = {student.id: student for student in self.manifest.students}
        self._papers: dict[Student, PaperRecord] = {}

    @property
    def students(self) -> list[Student]:
        """Those with a paper, and then those who are known only from a quiz."""
        with opened(self.exam) as store:
            return self._students(store)

    def has_paper(self, student: Student) -> bool:
        return student.id in self._listed

    def paper(self, student: Student) -> PaperRecord:
        """For a student without one, the first: all papers have the same items and points."""
        owner = self._listed.get(student.id) or next(iter(self._listed.values()))
        if owner not in self._papers:
            self._papers[owner] = records.read_paper(self.exam, owner)
        return self._papers[owner]

    def sources(self) -> Sources:
        with opened(self.exam) as store:
            return self._sources(store)

    def submission(self, student: Student) -> Submission | None:
        with opened(self.exam) as store:
            return store.get(Submission, student.id)

    def receipts(self) -> dict[str, Receipt]:
        with opened(self.exam) as store:
            return {who: store.by_item(Receipt, who)[""] for who in store.students(Receipt)}

    def result(self, student: Student) -> Result:
        with opened(self.exam) as store:
            return self._result(store, student)

    def results(self) -> dict[Student, Result]:
        with opened(self.exam) as store:
            return {who: self._result(store, who) for who in self._students(store)}

    def issues(self) -> list[Issue]:
        """What the readers could not use. Each result has its own issues besides."""
        with opened(self.exam) as store:
            issues = [*_batches(store).issues, *self._sources(store).issues()]
            known = {student.id for student in self._students(store)}
            gone = [who for who in store.students(Entry) if who not in known]
        return issues + [(who, "marked on the page, but not in this quiz: kept") for who in gone]

    def withheld(self) -> dict[str, str]:
        """Why the readers left some students unmarked."""
        with opened(self.exam) as store:
            files = self._sources(store).files
            reasons = {who: why for file in files for who, why in file.withheld.items()}
            return _batches(store).withheld | reasons

    def save_entry(self, student: Student, item: str, **changes: Any) -> Result:
        """Change only the named fields of the marker's entry, and return the new result.

        Giving `points`, `criteria` or `seen` vouches for the work: as it is now, or as in `seen`.
        """
        worth = self.paper(student).worth.get(item)
        if worth is None:
            raise ValueError(f"This paper has no item {item!r}.")
        with opened(self.exam, write=True) as store:
            if student.id not in {known.id for known in self._students(store)}:
                raise ValueError(f"This exam has no student {student.id!r}.")
            earlier = store.get(Entry, student.id, item) or Entry()
            entry = _edited(_rescaled(earlier, worth), changes, item, worth)
            store.put(entry, student.id, item)
            if changes.keys() & {"points", "criteria"} and "seen" not in changes:
                now = self._result(store, student).items.get(item)
                entry.seen = now.seen if now else None
                store.put(entry, student.id, item)
            return self._result(store, student)

    def add_submissions(
        self,
        submissions: Mapping[Student, Submission],
        issues: Iterable[Issue] = (),
        withheld: Mapping[Student, str] | None = None,
        go_back: bool = False,
    ) -> None:
        """Store a batch, all or none. Students who are not in it keep what they had.

        A notebook that has been replaced stays so unless `go_back`: an old zip undoes nothing.
        """
        found = list(issues)
        with opened(self.exam, write=True) as store:
            before = _batches(store)
            for student, submission in submissions.items():
                replaced = before.replaced.setdefault(student.id, [])
                if news := _take(store, student.id, submission, replaced, go_back):
                    found.append((student.id, news))
            taken = {student.id for student in submissions}
            standing = [(who, old) for who, old in before.issues if who and who not in taken]
            reasons = before.withheld | {who.id: why for who, why in (withheld or {}).items()}
            for who in list(reasons):
                if receipt := store.get(Receipt, who):
                    del reasons[who]
                    if who not in taken:
                        found.append((who, f"the earlier {receipt.file} still counts"))
            listed = list(dict.fromkeys(standing + found))
            store.put(Batches(issues=listed, withheld=reasons, replaced=before.replaced))

    def _sources(self, store: Store) -> Sources:
        return self._given or store.common(Sources) or Sources()

    def _students(self, store: Store) -> list[Student]:
        names = self._sources(store).names()
        listed = [Student(who, name or names.get(who, "")) for who, name in self._listed.values()]
        return listed + [Student(*pair) for pair in names.items() if pair[0] not in self._listed]

    def _result(self, store: Store, student: Student) -> Result:
        sources = self._sources(store)
        # Empty cells say that the boxes were blank, unless the answers are in an unread notebook.
        is_unread = student.id in _batches(store).withheld
        work = Work(
            entries=store.by_item(Entry, student.id),
            receipt=store.get(Receipt, student.id),
            attempt=sources.attempt(student.id),
            cells=sources.cells(student.id),
            boxes_in_table=sources.has_boxes(student.id) and not is_unread,
        )
        return result_of(self.paper(student), work)


def carry_over(old: Path, new: Path) -> None:
    """Give a corrected folder, or its draft, the class list and the stored work of `old`."""
    if (old / CLASS_LIST).exists():
        shutil.copyfile(old / CLASS_LIST, new / CLASS_LIST)
    if (old / WORK).exists():
        copy_work(old, new)


def _rescaled(entry: Entry, worth: float) -> Entry:
    factor = worth / entry.out_of if entry.out_of else 1
    for criterion in entry.criteria:
        criterion.points *= factor
    points = None if entry.points is None else entry.points * factor
    return entry.model_copy(update={"points": points, "out_of": worth})


def _edited(entry: Entry, changes: dict[str, Any], item: str, worth: float) -> Entry:
    try:
        entry = Entry.model_validate(entry.model_dump() | changes)
    except ValidationError as error:
        raise ValueError(f"{item}: {explain(error)}") from None
    if (entry.awarded or 0) > worth + SAME_POINTS:
        raise ValueError(f"{item} is worth at most {show(round(worth, 2))}.")
    if entry.points == round(worth, 2):
        entry.points = worth
    return entry


def _batches(store: Store) -> Batches:
    return store.common(Batches) or Batches()


def _take(
    store: Store, who: str, submission: Submission, replaced: list[str], go_back: bool
) -> str | None:
    """Store one notebook, and say what that does to an earlier one, which joins `replaced`."""
    receipt, earlier, news = submission.receipt(), store.get(Receipt, who), None
    if earlier and (different := _differences(earlier, receipt)):
        if receipt.content in replaced and not go_back:
            return (
                f"{receipt.file} was read before, and a later notebook counts in its place. To go "
                f"back to it, pass --replace"
            )
        replaced.append(earlier.content)
        news = f"{receipt.file} replaces an earlier notebook, and changes {different}"
    store.put(submission, who)
    store.put(receipt, who)
    return news


def _differences(old: Receipt, new: Receipt) -> str:
    before, after = old.answers | old.written, new.answers | new.written
    items = (item for item in before | after if before.get(item) != after.get(item))
    return " ".join(sorted(items, key=lambda item: re.sub(r"\d+", lambda n: n[0].zfill(4), item)))
