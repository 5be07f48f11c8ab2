"""What the page may ask for and change. Every mark comes from the markbook."""

import secrets
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from qlib.exams.marking_page import views
from qlib.exams.marking_page.bookmark import Bookmark, Place
from qlib.exams.marking_page.server import Api
from qlib.exams.marking_page.sheets import Sheets
from qlib.exams.marking_page.views import Json
from qlib.exams.marks.book import Markbook
from qlib.exams.marks.output import write_marks
from qlib.exams.marks.results import SAME_POINTS
from qlib.exams.marks.store import WORK
from qlib.exams.marks.work import Entry, digest
from qlib.exams.roster import Student

# The fields of an entry that change together.
FIELDS = {"answer": ["answer"], "award": ["criteria", "points"], "comment": ["comment"]}


class Marking:
    def __init__(self, exam: Path) -> None:
        self.book = Markbook(exam)
        self.sheets, self.bookmark = Sheets(self.book), Bookmark.of(exam)
        self.parts = [
            {"id": name, "question": number, "boxes": part.boxes}
            for number, sheet in enumerate(self.sheets.outline(), start=1)
            for name, part in sheet.parts.items()
        ]
        self._writing, self._renewing = threading.Lock(), threading.Lock()
        self._run, self._saved = secrets.token_hex(4), set[str]()

    @property
    def api(self) -> Api:
        return {
            ("GET", "api/exam"): self.exam,
            ("GET", "api/question"): self.question,
            ("GET", "api/work"): self.work,
            ("POST", "api/change"): self.change,
            ("POST", "api/place"): self.place,
            ("POST", "api/renew"): self.renew,
        }

    def exam(self, known: str = "") -> Json | None:
        """The whole class, unless the tab already has this version of it."""
        if (version := self._version()) == known:
            return None
        receipts = self.book.receipts()
        notebooks = {who: digest(receipt.model_dump()) for who, receipt in receipts.items()}
        notes = defaultdict(list)
        for who, issue in self.book.issues():
            notes[who].append(issue)
        students = [
            student._asdict()
            | {"notebook": notebooks.get(student.id), "notes": notes[student.id]}
            | views.script(result)
            for student, result in self.book.results().items()
        ]
        return {
            "version": version,
            "title": self.book.manifest.heading.title,
            "language": self.sheets.language.tag,
            "parts": self.parts,
            "students": students,
            "collected": bool(receipts or self.book.sources().files),
            "place": self.bookmark.place.model_dump(),
        }

    def question(self, student: str, number: int) -> Json:
        who = self._student(student)
        keys = self.book.paper(who).questions
        if not 1 <= number <= len(keys):
            raise ValueError(f"This exam has no question {number}.")
        if self.book.result(who).from_quiz:
            first = self.book.manifest.students[0]
            return views.rubric_only(self.sheets.sheet(first, number), keys[number - 1])
        return views.question(self.sheets.sheet(who, number), keys[number - 1])

    def work(self, student: str, part: str) -> Json:
        submission = self.book.submission(self._student(student))
        parts = submission.parts if submission else {}
        return {"cells": views.cells(parts.get(part, [])), "other": views.cells(parts.get("", []))}

    def change(
        self,
        id: str,
        student: str,
        item: str,
        kind: Literal["answer", "award", "comment"],
        before: Entry,
        after: Entry,
    ) -> Json:
        """Save `after`, unless another tab has replaced `before`. Sending it again does no harm."""
        who, fields = self._student(student), FIELDS[kind]
        with self._writing:
            earlier, result = self._version(), self.book.result(who)
            if item not in result.items:
                raise ValueError(f"This paper has no item {item!r}.")
            now = Entry(**views.entry(result.items[item]))
            is_new = id not in self._saved
            conflict = is_new and not (_same(now, before, fields) or _same(now, after, fields))
            if is_new and not conflict:
                vouches = ["seen"] if kind == "award" and after.seen is not None else []
                changes = after.model_dump(include={*fields, *vouches})
                result = self.book.save_entry(who, item, **changes)
                self._saved.add(id)
            versions = [earlier, self._version()]
        return {"conflict": conflict, "script": views.script(result), "versions": versions}

    def place(self, place: Place) -> None:
        with self._writing:
            self.bookmark.place = place
            self.bookmark.save()

    def renew(self) -> list[str]:
        with self._renewing:
            return list(write_marks(self.book).lines())

    def _student(self, id: str) -> Student:
        for student in self.book.students:
            if student.id == id:
                return student
        raise ValueError(f"This exam has no student {id!r}.")

    def _version(self) -> str:
        """It changes with each save here, and when another command writes to the store."""
        written = 0
        with suppress(FileNotFoundError):
            written = (self.book.exam / WORK).stat().st_mtime_ns
        return f"{self._run}-{len(self._saved)}-{written}"


def _same(one: Entry, other: Entry, fields: list[str]) -> bool:
    """The store may turn 0.67 into two thirds."""

    def exact(entry: Entry) -> Any:
        ticks = [(criterion.text, criterion.met) for criterion in entry.criteria]
        told = entry.model_dump() | {"criteria": ticks, "points": entry.points is None}
        return [told[field] for field in fields]

    apart = abs((one.points or 0) - (other.points or 0)) if "points" in fields else 0
    return exact(one) == exact(other) and apart <= SAME_POINTS
