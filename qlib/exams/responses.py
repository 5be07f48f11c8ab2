"""Read the class's answers: one row per student, or one row per student and box."""

import re
import unicodedata
from collections import Counter, defaultdict
from typing import NamedTuple

from qlib.exams import headers
from qlib.exams.headers import header_key
from qlib.exams.marking import is_blank
from qlib.exams.matching import Names, id_header
from qlib.exams.people import People
from qlib.exams.roster import Identities, Student, id_key, identity_rows

KEY_HEADER = ["id", "name", "box", "answer", "tolerance", "points", "label"]

Script = dict[str, str]


class Responses(NamedTuple):
    """The cells of each student who can be marked, and the reason for each who cannot.

    An issue is (id, text).
    """

    scripts: dict[Student, Script]
    withheld: dict[Student, str]
    issues: list[tuple[str, str]]
    identities: Identities


def column_key(header: str) -> str:
    """One spelling for a column's header.

    >>> [column_key(header) for header in ["q1_2", "Q 1.2", "1,2", "Q1(a) Points"]]
    ['1.2', '1.2', '1.2', '1apoints']
    """
    text = unicodedata.normalize("NFKC", header).casefold().strip()
    text = re.sub(r"^(question|q)?[\W_]*(?=\d)", "", text)
    return ".".join(map(header_key, re.split(r"(?<=\d)[\W_]+(?=\d)", text)))


def read_responses(
    table: People,
    students: list[Student],
    boxes: list[str],
    written: list[str],
    id_column: str | None = None,
) -> Responses:
    """Every one of `boxes` must have a column, unless the table has only `written` columns."""
    known = {id_key(student.id): student for student in students}
    wanted = {column_key(name): name for name in [*boxes, *written]}
    is_long = bool(table.find(["box"]) and table.find(["answer"]))
    if is_long:
        answers = table.find(KEY_HEADER[2:])
    else:
        answers = [header for header in table.columns if column_key(header) in wanted]
    ids = table.named(id_column, "--id-column") if id_column else id_header(table, known, answers)
    if is_long:
        rows, strange = _long_rows(table, wanted)
    else:
        items = {header: wanted[column_key(header)] for header in answers}
        only_points = items and set(items.values()) <= set(written)
        rows = _wide_rows(table, items, [] if only_points else boxes)
        used = {ids, *answers, *table.name_headers()}
        strange = [
            header
            for header in table.columns
            if header not in used and header_key(header) not in [*headers.ID, "name"]
        ]
    responses = Responses({}, {}, [], {})
    for student, scripts in _by_student(table, ids, rows, known, responses).items():
        _merge(student, scripts, is_long, responses)
    responses.issues.extend(("", f"{name!r} is no box or part: left for you") for name in strange)
    responses.issues.extend(("", f"{row!r} is no student: not marked") for row in table.left_out)
    return responses


def _long_rows(table: People, wanted: dict[str, str]) -> tuple[list[Script], list[str]]:
    named, answers = (table[table.find([key])[0]] for key in ("box", "answer"))
    rows = [
        {wanted[key]: answer} if (key := column_key(name)) in wanted else {}
        for name, answer in zip(named, answers, strict=True)
    ]
    return rows, [name for name in dict.fromkeys(named) if column_key(name) not in wanted]


def _wide_rows(table: People, items: dict[str, str], boxes: list[str]) -> list[Script]:
    """`items` has the box or part that each header stands for."""
    counts = Counter(items.values())
    if twice := [item for item, count in counts.items() if count > 1]:
        raise ValueError(f"{table.file} has two columns for {twice[0]}.")
    if missing := [box for box in boxes if box not in counts]:
        raise ValueError(
            f"{table.file} has no column for {', '.join(missing)}. The exam's "
            f"instructor/responses.csv has the headers to use."
        )
    return [{item: table[header][k] for header, item in items.items()} for k in range(len(table))]


def _by_student(
    table: People, ids: str, rows: list[Script], known: dict[str, Student], responses: Responses
) -> dict[Student, list[Script]]:
    """Sort the rows by student. Those that are nobody's for certain become issues."""
    found: dict[Student, list[Script]] = defaultdict(list)
    names, issues = Names(known.values()), []
    identities = identity_rows(table)
    people = zip(table[ids], table.joined(table.name_headers()), rows, strict=True)
    for position, (typed, name, row) in enumerate(people, start=1):
        filled = {item: cell for item, cell in row.items() if not is_blank(cell)}
        student = known.get(id_key(typed))
        if student is None:
            if typed:
                issues.append((typed, "unknown id: not marked"))
            elif filled:
                issues.append(("", f"row {position} under the header has no id: not marked"))
        elif others := names.others_named(name, student):
            responses.withheld.update(dict.fromkeys([student, *others], "id in doubt"))
            issues.append((typed, f"the id of {student.name}, in a row of {name}: not marked"))
        else:
            found[student].append(filled)
            responses.identities[student.id] = identities[position - 1]
    responses.issues.extend(dict.fromkeys(issues))
    return found


def _merge(student: Student, scripts: list[Script], is_long: bool, responses: Responses) -> None:
    pairs = [pair for script in scripts for pair in script.items()]
    merged = dict(pairs)
    if len(set(pairs)) > len(merged):
        responses.withheld[student] = "duplicate id"
        responses.issues.append((student.id, "duplicate id, with other answers: not marked"))
        return
    if len(pairs) > len(merged) if is_long else len(scripts) > 1:
        responses.issues.append((student.id, "duplicate id, with no conflict: marked once"))
    if merged:
        responses.scripts[student] = merged
        responses.withheld.pop(student, None)
