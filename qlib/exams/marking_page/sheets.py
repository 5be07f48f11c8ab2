"""What a student was asked, with its solution and rubric, from whichever source fits the key."""

import io
import threading
from contextlib import redirect_stdout, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from qlib.exams import drawing
from qlib.exams.bank import Bank
from qlib.exams.language import speaking
from qlib.exams.marking_page.sheet import Sheet, from_key, from_notebook, from_section
from qlib.exams.marks.book import Markbook
from qlib.exams.paper import lay_out
from qlib.exams.records import QuestionRecord, paper_folder
from qlib.exams.roster import Student
from qlib.exams.source import Source
from qlib.exams.spec import Entry
from qlib.exams.stored import StoredExam, language_of

NO_CRITERIA = "Give points directly, by instructor/rubric.pdf."
TODAYS = "This folder kept no copy of the question, so {what} from today's bank. The key agrees."


class Sheets:
    """Only a question's code knows its rubric, so it is solved again from the stored numbers."""

    def __init__(self, book: Markbook) -> None:
        self.book, self.stored = book, StoredExam(book.exam)
        self.language, self.bank = language_of(book.exam), Bank(book.exam)
        # A question's code and matplotlib's styles are not made for threads.
        self._one_at_a_time = threading.Lock()
        self._source, self._sheet = cache(self._read_source), lru_cache(200)(self._make_sheet)

    def sheet(self, student: Student, number: int) -> Sheet:
        with self._one_at_a_time, speaking(self.language):
            return self._sheet(student, number)

    def outline(self) -> list[Sheet]:
        """The first paper, for its parts. Its notebook is read faster than it is solved."""
        first = self.book.manifest.students[0]
        with speaking(self.language):
            return [
                from_notebook(self.book.exam, first, number, key) or self.sheet(first, number)
                for number, key in enumerate(self.book.paper(first).questions, start=1)
            ]

    def _make_sheet(self, student: Student, number: int) -> Sheet:
        key = self.book.paper(student).questions[number - 1]
        printed = from_notebook(self.book.exam, student, number, key)
        try:
            solved = self._solved(student, number, key)
        except (ValueError, OSError) as error:
            lacks = "The rubric" if printed else "The question, its solution and its rubric"
            notice = f"{lacks} cannot be shown. {error} {NO_CRITERIA}"
            return (printed or from_key(number, key))._replace(notice=notice)
        record = self.book.manifest.questions[number - 1]
        if record.file or record.helpers is not None:  # The folder has a copy.
            return solved
        if printed is None:
            return solved._replace(notice=TODAYS.format(what="this text is"))
        with suppress(KeyError):  # Today's question may have other parts.
            parts = {
                name: part._replace(criteria=solved.parts[name].criteria)
                for name, part in printed.parts.items()
            }
            return printed._replace(parts=parts, notice=TODAYS.format(what="the criteria are"))
        return printed._replace(notice=NO_CRITERIA)

    def _solved(self, student: Student, number: int, key: QuestionRecord) -> Sheet:
        source = self._source(number)
        path = paper_folder(self.book.exam, student) / drawing.data_file(number)
        data = path.read_text(encoding="utf-8") if key.data_sha256 else None
        variant = drawing.solve_stored(source, number, key.parameters, data)
        points = self.book.manifest.questions[number - 1].points
        section = lay_out(number, Entry(source, points), variant)
        if _scheme(section.record()) != _scheme(key):
            raise ValueError(f"The question {source.name} no longer gives this paper's key.")
        return from_section(section)

    def _read_source(self, number: int) -> Source:
        record = self.book.manifest.questions[number - 1]
        choice = Path(record.file) if record.file else record.name
        with redirect_stdout(io.StringIO()):  # Its advice is for `qlib exam`.
            return self.stored.source(choice, number, self.bank).in_language(self.language)


def _scheme(key: QuestionRecord) -> list[Any]:
    """All that decides the points. Labels and feedback may have been reworded."""
    boxes = [
        (box.id, box.answer, box.points, [option.text for option in box.options])
        for box in key.boxes
    ]
    return [key.data_sha256, key.written, boxes]
