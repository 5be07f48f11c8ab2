"""Every table and quiz report that has been read, and what counts of each.

A file adds to the others, since assistants share a class. Read again, it replaces its own earlier
version, so that a mistyped id can be put right.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from pydantic import Field

from qlib.exams.marking import meaning
from qlib.exams.marks.work import Attempt, Issue, Quiz, Stored, Table
from qlib.exams.writing import counted, quoted

File = TypeVar("File", bound=Table | Quiz)


class Typed(NamedTuple):
    """A table's cell. `seen` is the digest of the work that its points were given for."""

    text: str
    file: str
    seen: str | None


class Sources(Stored):
    """In the order of reading. The last that has a cell, or a student's attempt, counts."""

    tables: list[Table] = Field(default_factory=list)
    quizzes: list[Quiz] = Field(default_factory=list)

    @property
    def files(self) -> list[Table | Quiz]:
        return [*self.tables, *self.quizzes]

    def adding(self, new: Table | Quiz, alone: bool) -> "Sources":
        """With `alone`, no earlier file of its kind stays."""
        if isinstance(new, Table):
            return Sources(tables=_added([] if alone else self.tables, new), quizzes=self.quizzes)
        return Sources(tables=self.tables, quizzes=_added([] if alone else self.quizzes, new))

    def cells(self, who: str) -> dict[str, Typed]:
        return {
            item: Typed(text, table.file, table.seen.get(who, {}).get(item))
            for table in self.tables
            for item, text in table.cells.get(who, {}).items()
        }

    def has_boxes(self, who: str) -> bool:
        return any(table.has_boxes and who in table.cells for table in self.tables)

    def attempt(self, who: str) -> Attempt | None:
        return next((q.attempts[who] for q in reversed(self.quizzes) if who in q.attempts), None)

    def names(self) -> dict[str, str]:
        """Everyone who sat the quiz, by id."""
        return {who: one.name for quiz in self.quizzes for who, one in quiz.attempts.items()}

    def issues(self) -> Iterator[Issue]:
        """Those of a file that later ones have wholly overruled are out of date."""
        for files in (self.tables, self.quizzes):
            for file, _ in _still_counting(files):
                yield from ((who, f"{file.file}: {issue}") for who, issue in file.issues)
            if files:
                yield from files[-1].issues
        for table in self.tables[:-1]:
            yield from self._overruled(table)

    def _overruled(self, table: Table) -> Iterator[Issue]:
        for who, row in table.cells.items():
            for item, last in self.cells(who).items():
                if item in row and meaning(row[item]) != meaning(last.text):
                    both = f"{last.file} has {last.text!r} and {table.file} {row[item]!r}"
                    yield who, f"{item}: {both}: {last.file} counts"

    def changes_since(self, old: "Sources") -> Iterator[str]:
        yield from _changes(old.tables, self.tables)
        yield from _changes(old.quizzes, self.quizzes)


def _added(files: list[File], new: File) -> list[File]:
    return [*(file for file in files if file.origin != new.origin), new]


def _changes(before: list[File], now: list[File]) -> Iterator[str]:
    """Say what an earlier file still gives, and who has lost something."""
    if now == before:
        return
    for file, students in _still_counting(now):
        yield f"The earlier {file.file} still counts for {_named(students)}. --replace drops it."
    if lost := sorted({who for who, _ in _entries(*before) - _entries(*now)}):
        yield f"{now[-1].file} replaces a table with more cells for {_named(lost)}."
        yield "  Those cells no longer count. Files add up only if they have different paths."


def _entries(*files: Table | Quiz) -> set[tuple[str, str]]:
    """Each student and item that the files give. A quiz's attempt is one whole."""
    found: set[tuple[str, str]] = set()
    for file in files:
        if isinstance(file, Table):
            found |= {(who, item) for who, row in file.cells.items() for item in row}
        else:
            found |= {(who, "") for who in file.attempts}
    return found


def _still_counting(files: Sequence[File]) -> Iterator[tuple[File, list[str]]]:
    """Each earlier file that has something which no later one has, and for which students."""
    for k in range(len(files) - 1):
        if own := _entries(files[k]) - _entries(*files[k + 1 :]):
            yield files[k], sorted({who for who, _ in own})


def _named(students: list[str]) -> str:
    return f"{counted(len(students), 'student')} ({quoted(students, 5)})"
