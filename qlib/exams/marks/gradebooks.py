"""Tables that Moodle and Canvas import. Each has one assignment, and only the marked students."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from qlib.exams import headers
from qlib.exams.headers import header_key
from qlib.exams.marking import typed_values
from qlib.exams.marks.identities import Person, recognise
from qlib.exams.marks.work import Export, Issue
from qlib.exams.people import People
from qlib.exams.roster import identity_rows
from qlib.exams.spreadsheet import write_csv
from qlib.exams.writing import quoted, show

MOODLE, CANVAS = "moodle-gradebook.csv", "canvas-gradebook.csv"
# The field of a Person, its header, and what Moodle's form calls it under "Map to".
MOODLE_IDS = [
    ("number", "ID number", "useridnumber"),
    ("email", "Email address", "useremail"),
    ("login", "Username", "username"),
]
# Canvas writes an assignment's own number after its name.
CANVAS_ASSIGNMENT = re.compile(r"(.*) \(\d+\)")
CANVAS_IGNORES = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade)")
POINTS_POSSIBLE = "Points Possible"


class Line(NamedTuple):
    id: str
    person: Person
    mark: float
    feedback: str


class Gradebook(NamedTuple):
    """One assignment's marks. `is_scaled` says that the user has chosen their maximum."""

    assignment: str
    maximum: float
    is_scaled: bool
    lines: list[Line]


def read_export(table: People) -> Export:
    if not table.find(key for key in headers.ID if key not in headers.PAPER):
        raise ValueError(
            f"{table.file} is no gradebook of Moodle or Canvas: it has no ids. Its headers are "
            f"{quoted(table.columns)}."
        )
    # The maximum points stand under the posting policies, if those are there.
    maxima = next((row for row in reversed(table.rows_left_out) if not row.get("ID")), {})
    assignments = {
        header: min(typed_values(maxima.get(header, "")), default=None)
        for header in table.columns
        if table.is_from_canvas and CANVAS_ASSIGNMENT.fullmatch(header)
    }
    return Export(file=table.file, rows=identity_rows(table), assignments=assignments)


def in_export(export: Export, known: dict[str, Person]) -> tuple[dict[str, Person], bool]:
    """The students who have one row each in the export, as it knows them; and if by name."""
    rows = list(dict.fromkeys(map(Person.of, export.rows)))
    matches, by_name = recognise(rows, known)
    found: dict[str, list[Person | None]] = {}
    for row, match in zip(rows, matches, strict=True):
        for who in match:
            found.setdefault(who, []).append(row if len(match) == 1 else None)
    return {who: own[0] for who, own in found.items() if len(own) == 1 and own[0]}, by_name


def write_moodle(book: Gradebook, folder: Path, issues: list[Issue]) -> Iterator[str]:
    """Yield how to import it. Moodle may give a row with a blank id to the student above."""
    lines = [line._replace(person=_with_a_kind(line.person)) for line in book.lines]
    field, header, option = max(
        MOODLE_IDS, key=lambda kind: sum(bool(getattr(line.person, kind[0])) for line in lines)
    )
    lacking = [line.id for line in lines if not getattr(line.person, field)]
    lines = [line for line in lines if getattr(line.person, field)]
    if not lines:
        return
    issues += [(who, f"has no {header}: not in {MOODLE}") for who in lacking]
    ids = {field: header} | {
        other: title
        for other, title, _ in MOODLE_IDS
        if all(getattr(line.person, other) for line in lines)
    }
    rows = (
        [*(getattr(person, one) for one in ids), person.name, round(mark, 2), _as_html(text)]
        for _, person, mark, text in lines
    )
    write_csv(folder / MOODLE, [*ids.values(), "Full name", book.assignment, "Feedback"], rows)
    most = show(round(max(book.maximum, *(line.mark for line in lines)), 2))
    yield f"{MOODLE}: map {header!r} to {option}, and the marks to an item out of {most}."


def _with_a_kind(person: Person) -> Person:
    """An id that stood under `id` is taken for an email address or a student number."""
    if "@" in person.plain_id:
        return person._replace(email=person.email or person.plain_id)
    return person._replace(number=person.number or person.plain_id)


def _as_html(text: str) -> str:
    return "<br>".join(html.escape(line, quote=False) for line in text.strip().splitlines())


def write_canvas(
    book: Gradebook, folder: Path, export: Export | None, issues: list[Issue]
) -> Iterator[str]:
    """Yield how it will be imported. Canvas tells the student's columns by their order."""
    column, possible = canvas_column(book.assignment, export)
    if CANVAS_IGNORES.search(column):
        issues.append(("", f"Canvas ignores a column named {column!r}: pass --assignment"))
        return
    # The file's Points Possible would replace the assignment's own.
    maximum = possible if possible and not book.is_scaled else book.maximum
    people = [_with_a_kind(line.person) for line in book.lines]
    with_root = any(person.root_account for person in people)
    header = [
        h for h in headers.CANVAS if h != "Integration ID" and (with_root or h != "Root Account")
    ]
    rows = [[POINTS_POSSIBLE, *[""] * (len(header) - 1), round(maximum, 2)]]
    for who, line in zip(people, book.lines, strict=True):
        ids = [who.canvas_id, who.number, who.login or who.email]
        root = [who.root_account] if with_root else []
        mark = round(line.mark * maximum / book.maximum, 2)
        rows.append([who.name or line.id, *ids, *root, who.section, mark])
    write_csv(folder / CANVAS, [*header, column], rows)
    most = show(round(maximum, 2))
    if export and column not in export.assignments:
        yield f"{CANVAS}: {column!r} is new to Canvas, and out of {most}. See --assignment."
    elif possible and possible != round(maximum, 2):
        yield f"{CANVAS}: it changes {column!r} from {show(possible)} points to {most}."
    else:
        yield f"{CANVAS}: the marks go to the assignment {column!r}, out of {most}."


def canvas_column(name: str, export: Export | None) -> tuple[str, float | None]:
    """The header of the assignment of that name, and its points if the export has them."""
    assignments = export.assignments if export else {}
    if name in assignments:
        return name, assignments[name]
    found = [h for h in assignments if header_key(h.rpartition(" (")[0]) == header_key(name)]
    if len(found) > 1:
        raise ValueError(f"Canvas has {quoted(found)}. Name one in full with --assignment.")
    return (found[0], assignments[found[0]]) if found else (name, None)
