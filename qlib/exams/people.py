"""A table whose rows are people: a class list, or the class's answers."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qlib.exams import headers
from qlib.exams.headers import header_key, words
from qlib.exams.writing import one_line, quoted
from qlib.tables.reader import read_table
from qlib.tables.totals import TOTAL

# Canvas translates the name of its test student, but always gives it a hash to log in with.
HASHED_LOGIN = re.compile(r"[0-9a-f]{40}")
NO_STUDENTS = [{"test", "student"}, {"points", "possible"}]


@dataclass
class People:
    """The cells as text, by header. `encoding` is set if it had to be guessed."""

    file: str
    columns: dict[str, list[str]]
    encoding: str | None
    left_out: list[str]
    rows_left_out: list[dict[str, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def is_from_canvas(self) -> bool:
        return "SIS Login ID" in self.columns and "ID" in self.columns

    def find(self, keys: Iterable[str]) -> list[str]:
        """The headers of the columns that are not empty, in the order of `keys`."""
        filled = {header: header_key(header) for header in self.columns if any(self[header])}
        return [header for key in dict.fromkeys(keys) for header in filled if filled[header] == key]

    def __getitem__(self, header: str) -> list[str]:
        return self.columns[header]

    def named(self, typed: str, option: str) -> str:
        """The header that the user means by `typed`."""
        if typed in self.columns:
            return typed
        if len(found := self.find([header_key(typed)])) != 1:
            raise ValueError(f"{option} is {typed!r}, but {self.file} has {quoted(self.columns)}.")
        return found[0]

    def id_headers(self) -> list[str]:
        """The columns that are named like ids, the likeliest first."""
        is_form = bool(self.find(headers.FORM))
        return self.find(key for key in headers.ID if not (is_form and key == "id"))

    def name_headers(self) -> list[str]:
        """The columns that together make a whole name."""
        given, family = self.find(headers.GIVEN_NAME)[:1], self.find(headers.FAMILY_NAME)[:1]
        if not (given and family):
            if whole := self.find(headers.WHOLE_NAME)[:1]:
                return whole
            # `Name` is the family name beside `Vorname`, and the given name beside `Surname`.
            name = self.find(["name"])[:1]
            if name and self._holds(name[0], given + family):
                return name
            given, family = given or name, family or name
        return given + self.find(headers.MIDDLE_NAME)[:1] + family

    def joined(self, parts: list[str]) -> list[str]:
        return [one_line(" ".join(self[part][k] for part in parts)) for k in range(len(self))]

    def _holds(self, whole: str, parts: list[str]) -> bool:
        pairs = zip(self[whole], self.joined(parts), strict=True)
        return all(set(words(part)) <= set(words(name)) for name, part in pairs)


def read_people(path: Path, skip: Collection[int] | None = None, **options: Any) -> People:
    """Read the table, without the rows that are no students."""
    # With `skip` given, a footer is not refused. Here the ids tell it from a person.
    frame = read_table(path, text=True, skip=skip or [], **options)
    columns = {
        header: [one_line(cell) if isinstance(cell, str) else "" for cell in frame[header]]
        for header in frame
    }
    columns = _as_canvas_spells(columns)
    table = People(path.name, columns, frame.attrs.get("encoding"), [])
    others = _summary_rows(table) | _note_rows(table) | _canvas_rows(table) | _staff_rows(table)
    table.columns = {header: _without(cells, others) for header, cells in columns.items()}
    table.left_out = [others[k] for k in sorted(others)]
    table.rows_left_out = [{h: cells[k] for h, cells in columns.items()} for k in sorted(others)]
    if not len(table):
        raise ValueError(f"{path.name} has no rows of students under its header.")
    return table


def _as_canvas_spells(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Its headers, if someone has changed their case or spaces. Other tables keep their own."""
    spelling = {header_key(header): header for header in headers.CANVAS}
    renamed = {spelling.get(header_key(header), header): cells for header, cells in columns.items()}
    is_canvas = People("", renamed, None, []).is_from_canvas
    return renamed if is_canvas and len(renamed) == len(columns) else columns


def _without(cells: list[str], rows: Collection[int]) -> list[str]:
    return [cell for k, cell in enumerate(cells) if k not in rows]


def _summary_rows(table: People) -> dict[int, str]:
    """A student named Media has an id too. A row of averages has only its label, and numbers."""
    found, ids = {}, table.find(headers.ID)
    for k, row in enumerate(zip(*table.columns.values(), strict=True)):
        label = next(filter(None, row), "")
        bare = label.rstrip("0123456789() :：")
        if not (TOTAL.fullmatch(bare) or header_key(bare) in headers.SUMMARY_ROW):
            continue
        about_a_person = [table[header][k] for header in ids + table.name_headers()]
        if set(about_a_person) <= {"", label}:
            found[k] = label
    return found


def _note_rows(table: People) -> dict[int, str]:
    """Lines such as "Printed on 3 March": alone in their row, and wordier than what is above."""
    header = next(iter(table.columns))
    first, *rest = table.columns.values()
    in_table = [k for k in range(len(table)) if any(cells[k] for cells in rest)]
    if not in_table or header in table.name_headers():
        return {}
    most = max(1, *(len(first[k].split()) for k in in_table))
    return {
        k: first[k] for k in range(in_table[-1] + 1, len(table)) if len(first[k].split()) > most
    }


def _canvas_rows(table: People) -> dict[int, str]:
    """The test student, and the rows of maximum points and of posting policies."""
    if not table.is_from_canvas:
        return {}
    names, found = table.joined(table.name_headers()), {}
    hashed = [k for k, login in enumerate(table["SIS Login ID"]) if HASHED_LOGIN.fullmatch(login)]
    for k, (name, number) in enumerate(zip(names, table["ID"], strict=True)):
        if not name and not number:
            found[k] = "a row with no name and no ID"
        elif set(words(name)) in NO_STUDENTS or hashed == [k]:
            found[k] = name
    return found


def _staff_rows(table: People) -> dict[int, str]:
    found = {}
    for header in table.find(headers.ROLE):
        who = table.joined(table.name_headers() or table.find(headers.ID)[:1])
        for k, role in enumerate(table[header]):
            plain = " ".join(words(role))
            if headers.STAFF.search(plain) and not headers.STUDENT_ROLE.search(plain):
                found[k] = f"{who[k]} ({role})"
    return found
