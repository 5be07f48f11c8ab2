"""Who a student is to Moodle and Canvas, and which student a row of their exports is."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from qlib.exams import headers
from qlib.exams.headers import header_key, words
from qlib.exams.matching import Names
from qlib.exams.people import People
from qlib.exams.roster import CLASS_LIST, PARTICIPANT, Identities, Student, id_key
from qlib.exams.submissions.uploaders import CANVAS, MOODLE


class Person(NamedTuple):
    """An empty field is not known. `plain_id` stood under `id`, and so may be of any kind."""

    name: str = ""
    number: str = ""
    email: str = ""
    login: str = ""
    plain_id: str = ""
    participant: str = ""
    canvas_id: str = ""
    root_account: str = ""
    section: str = ""

    @classmethod
    def of(cls, row: Mapping[str, str]) -> "Person":
        table = People("", {header: [cell] for header, cell in row.items()}, None, [])

        def first(keys: Iterable[str]) -> str:
            return next((row[header] for header in table.find(keys)), "")

        is_canvas = table.is_from_canvas
        return cls(
            name=table.joined(table.name_headers())[0] if row else "",
            number=first(headers.STUDENT_NUMBER),
            email=first(headers.EMAIL),
            login=first(headers.LOGIN),
            plain_id="" if is_canvas or PARTICIPANT in row else first(["id"]),
            participant="".join(re.findall(r"\d+$", row.get(PARTICIPANT, ""))),
            canvas_id=id_key(row["ID"]) if is_canvas else "",
            root_account=row.get("Root Account", ""),
            section=row.get("Section", ""),
        )

    @classmethod
    def who_handed_in(cls, file: str) -> "Person":
        """As far as the name that Moodle or Canvas gave the file tells."""
        if found := MOODLE.search(file):
            return cls(name=found[1], participant=found[2])
        found = CANVAS.search(file)
        return cls(canvas_id=found[2] if found else "")

    @property
    def ids(self) -> list[str]:
        """The ids that the person knows, the most lasting first."""
        return list(filter(None, [self.number, self.login, self.email, self.plain_id]))

    def updated(self, other: "Person") -> "Person":
        return Person(*(new or old for old, new in zip(self, other, strict=True)))


def are_numbered(students: Iterable[Student]) -> bool:
    """Whether the papers came from --variants, so that their ids say nothing of who sat them."""
    return all(student == (f"{k:03}", "") for k, student in enumerate(students, start=1))


def class_list(exam: Path, students: list[Student]) -> dict[str, Person]:
    """What the exam folder knows of each student who has a paper, by id."""
    if are_numbered(students):
        return {student.id: Person() for student in students}
    path, rows = exam / CLASS_LIST, Identities()
    if path.exists():
        try:
            rows = TypeAdapter(Identities).validate_json(path.read_bytes())
        except ValidationError:
            raise ValueError(f"{path} is damaged. Restore or delete it.") from None
    return {who.id: _listed(who, Person.of(rows.get(who.id, {}))) for who in students}


def _listed(student: Student, person: Person) -> Person:
    if student.id not in [*person.ids, person.canvas_id] and not person.participant:
        person = person._replace(plain_id=student.id)
    return person._replace(name=person.name or student.name)


def recognise(rows: list[Person], known: dict[str, Person]) -> tuple[list[set[str]], bool]:
    """For each row, the students whom it may be; and whether it took their names to tell.

    A row is a student's for certain only if its set has that one id.
    """
    names = Names(Student(who, person.name) for who, person in known.items())
    for keys in (_ids, _ids_with_canvas):
        found = _matches(rows, known, keys)
        for row, ids in zip(rows, found, strict=True):
            for who in list(ids):
                others = names.others_named(row.name, Student(who, known[who].name))
                ids |= {other.id for other in others}
        if any(found):
            return found, False
    found = _matches(rows, known, _name)
    bearers = defaultdict(set)
    for row in rows:
        bearers[_name(row)[0]].add(tuple(_ids(row)))
    # Two people of one name cannot be told apart.
    pairs = zip(rows, found, strict=True)
    found = [ids if row.name and len(bearers[_name(row)[0]]) == 1 else set() for row, ids in pairs]
    return found, any(found)


def with_own_ids(known: dict[str, Person]) -> list[str]:
    """The students who have ids, and share none."""
    matches = _matches(list(known.values()), known, _ids)
    return [who for who, match in zip(known, matches, strict=True) if match == {who}]


def _matches(
    rows: list[Person], known: dict[str, Person], keys: Callable[[Person], list[str]]
) -> list[set[str]]:
    owners: dict[str, set[str]] = defaultdict(set)
    for who, person in known.items():
        for key in keys(person):
            owners[key].add(who)
    return [{who for key in keys(row) for who in owners.get(key, ())} for row in rows]


def _ids(person: Person) -> list[str]:
    # Canvas's own number for one person may be the student number of another.
    return [*map(id_key, person.ids), *([f"canvas {person.canvas_id}"] if person.canvas_id else [])]


def _ids_with_canvas(person: Person) -> list[str]:
    return [id_key(text) for text in (person.plain_id, person.canvas_id) if text]


def _name(person: Person) -> list[str]:
    return [header_key(" ".join(sorted(words(person.name))))]
