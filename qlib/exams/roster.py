"""Students, their ids as people type them, and the class list."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from qlib.exams import headers
from qlib.exams.people import People, read_people
from qlib.exams.writing import counted, one_line, quoted

CLASS_LIST = Path("instructor", "class-list.json")
MOST_PAPERS = 10_000
LONGEST_TEXT = 200
LONGEST_FOLDER_BYTES = 80
MOODLE_PARTICIPANTS = re.compile(r"courseid_\d+_participants")
# The first column of Moodle's grading worksheet, in the site's language: "Participant 4711".
PARTICIPANT, PARTICIPANT_CELL = "Identifier", re.compile(r"(\D{9,})(\d+)")
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)

# By a student's id, and then by header.
Identities = dict[str, dict[str, str]]


class Student(NamedTuple):
    id: str
    name: str = ""

    @property
    def folder(self) -> str:
        """The id as one harmless folder name, on any system, that no other id shares."""
        name = re.sub(r"[^\w.@-]|^[.-]|\.$", "_", self.id)
        if WINDOWS_DEVICES.fullmatch(name):
            name = f"_{name}"
        name = name.encode()[:LONGEST_FOLDER_BYTES].decode(errors="ignore")
        return name if name == self.id else f"{name}~{sha256(self.id.encode()).hexdigest()[:8]}"


class Roster(list[Student]):
    """The students of a class list, and the cells by which a gradebook knows each of them."""

    def __init__(self, students: Iterable[Student], identities: Identities) -> None:
        super().__init__(students)
        self.identities = identities


def identity_rows(table: People) -> list[dict[str, str]]:
    """Each row's names and ids. No grade or other column is kept."""
    wanted = {*table.id_headers(), *table.name_headers()}
    if table.is_from_canvas:
        wanted |= {*headers.CANVAS}
    kept = {header: cells for header, cells in table.columns.items() if header in wanted}
    if participants := _participant_header(table):
        kept[PARTICIPANT] = table[participants]
    return [{header: kept[header][k] for header in kept} for k in range(len(table))]


def _participant_header(table: People) -> str | None:
    """In a language that we do not know, only the first column can be it. German heads it `ID`."""
    known = [*table.id_headers(), *table.name_headers()]
    for position, (header, cells) in enumerate(table.columns.items()):
        found = map(PARTICIPANT_CELL.fullmatch, cells)
        word, *others = {match[1].strip() if match else "" for match in found}
        is_first = position == 0 and header not in known
        if word and not others and (is_first or word.startswith(headers.PARTICIPANT_WORDS)):
            return header
    return None


def save_class_list(students: list[Student], exam: Path) -> None:
    """Keep what the list has beyond an id and a name, for the gradebooks."""
    if isinstance(students, Roster) and any(
        header not in ("id", "name") for row in students.identities.values() for header in row
    ):
        text = json.dumps(students.identities, indent=1, ensure_ascii=False)
        (exam / CLASS_LIST).write_bytes(f"{text}\n".encode())


def id_key(text: str) -> str:
    """What stays of an id when it is retyped or has been through a spreadsheet.

    >>> id_key("007"), id_key("7.0"), id_key(" S 0123"), id_key("'=x")
    ('7', '7', 's0123', '=x')
    """
    key = "".join(unicodedata.normalize("NFKC", one_line(text)).casefold().split()).lstrip("'")
    return re.sub(r"^0+(?=.)", "", re.sub(r"^(\d+)\.0$", r"\1", key))


def numbered(count: int) -> list[Student]:
    if not 1 <= count <= MOST_PAPERS:
        raise ValueError(f"--variants must be from 1 to {MOST_PAPERS}, but it is {count}.")
    return [Student(f"{number:03}") for number in range(1, count + 1)]


def read_roster(
    path: Path, id_column: str | None = None, name_columns: Sequence[str] = (), **options: Any
) -> list[Student]:
    """The students of a class list. It prints what was read and what was not."""
    table = read_people(path, **options)
    if len(table) > MOST_PAPERS:
        raise ValueError(f"{path.name} has {len(table)} students; the limit is {MOST_PAPERS}.")
    ids = table.named(id_column, "--id-column") if id_column else _id_header(table)
    names = [table.named(typed, "--name-column") for typed in name_columns] or table.name_headers()
    rows = list(map(Student, table[ids], table.joined(names)))
    _require_ids(table, ids, rows)
    # A quiz report lists a student once for each attempt.
    students = list(dict.fromkeys(rows)) if all(row.name for row in rows) else rows
    _require_distinct(table, students)
    print(*_account(table, ids, names, students), sep="\n", flush=True)
    return Roster(students, dict(zip(table[ids], identity_rows(table), strict=True)))


def no_ids(table: People) -> ValueError:
    if counting := table.find(["id"]):
        cause = f": in a form's export, {counting[0]!r} counts the responses. Name"
    else:
        cause = ". Put them under the header `id`, or name"
    return ValueError(
        f"{table.file} has no ids{cause} their column with --id-column; the headers are now "
        f"{quoted(table.columns)}."
    )


def _id_header(table: People) -> str:
    # Beside this column, `ID` is Canvas's own number for a person, which students never see.
    if (registry := table.find(["sisuserid"])) and all(table[registry[0]]):
        return registry[0]
    if not (found := table.id_headers()):
        raise no_ids(table)
    # A participant's number is of one assignment only, and the student never sees it.
    participants = _participant_header(table)
    return min(found, key=lambda header: header == participants)


def _require_ids(table: People, header: str, rows: list[Student]) -> None:
    lacking = [row.name or f"student {k}" for k, row in enumerate(rows, 1) if not id_key(row.id)]
    if lacking:
        whole = [other for other in table.id_headers() if all(table[other])]
        others = f", nor has {quoted(lacking[1:])}" if lacking[1:] else ""
        instead = f', or pass --id-column "{whole[0]}"' if whole else ""
        raise ValueError(
            f"In {table.file}, {lacking[0]} has no id under {header!r}{others}. Delete the rows of "
            f"teachers. For students, fill it in{instead}."
        )
    for position, row in enumerate(rows, start=1):
        if max(map(len, row)) > LONGEST_TEXT:
            raise ValueError(
                f"In {table.file}, the id or name of student {position} is over "
                f"{LONGEST_TEXT} characters long."
            )


def _require_distinct(table: People, students: list[Student]) -> None:
    counts = Counter(id_key(student.id) for student in students)
    if repeated := [student.id for student in students if counts[id_key(student.id)] > 1]:
        raise ValueError(
            f"{table.file} repeats ids: {', '.join(repeated[:20])}. Case, spaces and leading "
            f"zeros do not tell two ids apart."
        )


def _account(table: People, ids: str, names: list[str], students: list[Student]) -> Iterator[str]:
    source = f"names from {quoted(names)}" if names else "no names"
    yield f"{table.file}: {counted(len(students), 'student')}, with ids from {ids!r} and {source}."
    if unused := [header for header in table.columns if header not in [ids, *names]]:
        yield f"  Not used: {quoted(unused)}. To use one, pass --id-column or --name-column."
    if table.left_out:
        yield f"  Left out, as no students: {quoted(table.left_out)}."
    if len(students) < len(table):
        yield f"  Left out, as repeats: {counted(len(table) - len(students), 'row')}."
    if MOODLE_PARTICIPANTS.match(table.file):
        yield "  Moodle's participants include teachers, unless you filtered by the role Student."
    if table.encoding:
        yield f"  It is not Unicode, and was read as {table.encoding}."
        if accented := _accented([" ".join(student).strip() for student in students]):
            yield f"  Check these before you print: {quoted(accented, 6)}."
            yield '  If one is wrong, save the list as "CSV UTF-8", or pass --encoding.'


def _accented(texts: list[str]) -> list[str]:
    """The texts that each show a new letter, since two encodings may differ in only one."""
    seen, chosen = set[str](), []
    for text in texts:
        if new := {character for character in text if not character.isascii()} - seen:
            seen |= new
            chosen.append(text)
    return chosen
