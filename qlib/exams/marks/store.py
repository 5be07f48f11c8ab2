"""The file that holds the stored work: JSON records in SQLite, which orders rival writers."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError

from qlib.exams.schema import explain

WORK = Path("work", "work.sqlite")
SECONDS_TO_WAIT = 60
SCHEMA = """CREATE TABLE IF NOT EXISTS records (
    kind TEXT, student TEXT, item TEXT, json TEXT NOT NULL, PRIMARY KEY (kind, student, item))"""

Record = TypeVar("Record", bound=BaseModel)


class Store:
    """One transaction. A record is found by the name of its class, a student's id and an item.

    So a record's class cannot be renamed without a migration.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._whole_class: dict[type, Any] = {}

    def common(self, kind: type[Record]) -> Record | None:
        """A record of the whole class. It is parsed once, however many students need it."""
        if kind not in self._whole_class:
            self._whole_class[kind] = self.get(kind)
        return cast("Record | None", self._whole_class[kind])

    def get(self, kind: type[Record], student: str = "", item: str = "") -> Record | None:
        return self.by_item(kind, student).get(item)

    def by_item(self, kind: type[Record], student: str) -> dict[str, Record]:
        query = "SELECT item, json FROM records WHERE kind = ? AND student = ?"
        rows = self.connection.execute(query, (kind.__name__, student))
        return {item: _parsed(kind, text) for item, text in rows}

    def students(self, kind: type[Record]) -> list[str]:
        query = "SELECT DISTINCT student FROM records WHERE kind = ?"
        return [student for (student,) in self.connection.execute(query, (kind.__name__,))]

    def put(self, record: BaseModel, student: str = "", item: str = "") -> None:
        self._whole_class.pop(type(record), None)
        row = (type(record).__name__, student, item, record.model_dump_json())
        self.connection.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", row)


@contextmanager
def opened(exam: Path, write: bool = False) -> Iterator[Store]:
    """All of a block's changes are saved, or none. Reading creates no file."""
    path = exam / WORK
    if write:
        path.parent.mkdir(exist_ok=True)
    place = path if write or path.exists() else ":memory:"
    try:
        with closing(sqlite3.connect(place, SECONDS_TO_WAIT, isolation_level=None)) as connection:
            connection.execute(SCHEMA)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Store(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise ValueError(f"{path} cannot be {'written' if write else 'read'}: {error}.") from None


def copy_work(old: Path, new: Path) -> None:
    """A consistent copy, even while someone marks in `old`."""
    with opened(old) as source, opened(new, write=True) as target:
        rows = source.connection.execute("SELECT * FROM records")
        target.connection.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", rows)


def _parsed(kind: type[Record], text: str) -> Record:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise ValueError(f"{WORK} is damaged, or from a newer qlib: {explain(error)}") from None
