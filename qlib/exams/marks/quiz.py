"""Read the Grades report of a Moodle quiz. Its layout is the same in every language."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from qlib.exams.marking import is_blank
from qlib.exams.marks.identities import Person, recognise
from qlib.exams.marks.work import Attempt, Issue, Quiz
from qlib.exams.people import People
from qlib.exams.records import PaperRecord, QuestionRecord
from qlib.exams.roster import id_key, identity_rows
from qlib.exams.writing import counted, listed, one_line, quoted

MAXIMUM = r"(?P<most>\d+(?:[.,](?P<decimals>\d+))?)"
# "Q. 1 /4.00", "D. 1 /4,00", "Pyt. 1 /4,00"; and "Grade/10.00", "Valutazione/10,00".
QUESTION = re.compile(rf"[^\d/]*(?P<number>\d+) / ?{MAXIMUM}")
GRADE = re.compile(rf"[^\d/]+/ ?{MAXIMUM}")
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")

Shares = list[float | None]


class Column(NamedTuple):
    """A question's marks. Moodle has rounded them and `most` by up to `error`."""

    header: str
    most: float
    error: float


def is_quiz(table: People, has_answers: bool) -> bool:
    if not any(GRADE.fullmatch(one_line(header)) for header in table.columns):
        return bool(_columns(table)) and not has_answers
    return bool(_columns(table)) or not has_answers


def read_quiz(
    table: People, paper: PaperRecord, known: dict[str, Person], id_column: str | None = None
) -> Quiz:
    """Each student's best finished attempt. `known` has the people who have papers."""
    quiz = Quiz(file=table.file, attempts={}, withheld={}, issues=[], identities={})
    columns, grades = _question_columns(table, paper), table[_grade_header(table)]
    quiz.issues.extend(_weight_issues(table, columns, paper))
    rows = identity_rows(table)
    for who, positions in _by_student(table, rows, known, id_column, quiz).items():
        # Moodle gives a grade, or says that one is due, only to an attempt that was submitted.
        finished = [k for k in positions if not is_blank(grades[k].lstrip("'"))]
        if not finished:
            quiz.withheld[who] = "no finished attempt"
            quiz.issues.append((who, "no finished attempt in the quiz: not marked"))
            continue
        attempts = [_shares(table, k, columns, paper) for k in finished]
        best = max(attempts, key=lambda shares: _most_possible(shares, paper))
        quiz.attempts[who] = Attempt(name=Person.of(rows[finished[0]]).name, shares=best)
        quiz.identities[who] = rows[finished[0]]
        if len(positions) > 1:
            tried = f"{len(positions)} attempts, {len(finished)} finished"
            quiz.issues.append((who, f"{tried}: the best finished one counts"))
        for column, share in zip(columns, best, strict=True):
            if share is None:
                cell = table[column.header][finished[attempts.index(best)]]
                quiz.issues.append((who, f"{column.header} is {cell!r}, which is no mark yet"))
    return quiz


def _columns(table: People) -> list[Column]:
    found = []
    for header in table.columns:
        if match := QUESTION.fullmatch(one_line(header)):
            error = 0.5 / 10 ** len(match["decimals"] or "")
            found.append((int(match["number"]), Column(header, _value(match["most"]), error)))
    return [column for _, column in sorted(found)]


def _question_columns(table: People, paper: PaperRecord) -> list[Column]:
    if not (every := _columns(table)):
        raise ValueError(
            f"{table.file} looks like a report of a Moodle quiz, but has no column such as "
            f"'Q. 1 /4.00'. Download the Grades report, with the marks for each question."
        )
    columns = [column for column in every if column.most]
    if len(columns) != len(paper.questions):
        raise ValueError(
            f"{table.file} has marks for {counted(len(columns), 'question')} "
            f"({quoted(column.header for column in columns)}), and the exam has "
            f"{len(paper.questions)}. Check the exam's folder, or delete the other columns."
        )
    return columns


def _grade_header(table: People) -> str:
    for header in table.columns:
        if GRADE.fullmatch(one_line(header)):
            return header
    raise ValueError(
        f"{table.file} has no column such as 'Grade/10.00', which tells the finished attempts "
        f"from the others. Download the quiz's Grades report again."
    )


def _worth(question: QuestionRecord) -> float:
    return sum(box.points for box in question.boxes) or sum(question.written.values())


def _weight_issues(table: People, columns: list[Column], paper: PaperRecord) -> Iterator[Issue]:
    """A report does not name its questions. Only their maxima and their marks tell them apart."""
    maxima = np.array([column.most for column in columns])
    worth = np.array([_worth(question) for question in paper.questions])
    expected = worth * maxima.sum() / worth.sum()
    slack = columns[0].error * (1 + len(columns) * worth.max() / worth.sum()) + 1e-9
    if np.allclose(maxima, expected, rtol=0, atol=slack):
        return
    both = f"are out of {listed(maxima)}, and the exam's out of {listed(worth.round(2))}"
    advice = "Nothing was marked. In the headers, give each question its number in the exam."
    if np.allclose(np.sort(maxima), np.sort(expected), rtol=0, atol=slack):
        raise ValueError(
            f"The questions in {table.file} {both}, so they seem to be in another order. {advice}"
        )
    if header := _misplaced(table, columns, paper):
        raise ValueError(
            f"In {table.file}, {header!r} has marks that only another question's boxes can give, "
            f"so the questions seem to be in another order. {advice} If the order is right, set "
            f"the maximum marks in Moodle to {listed(worth.round(2))}, and download it again."
        )
    outcome = "the exam's points count, so Moodle's grades differ. Check that the order is the same"
    yield "", f"the quiz's questions {both}: {outcome}"


def _misplaced(table: People, columns: list[Column], paper: PaperRecord) -> str | None:
    """A column whose marks do not fit its question, if another order makes them all fit."""
    misfits = np.array(
        [[not _fits(table, column, one) for one in paper.questions] for column in columns]
    )
    if not misfits.trace() or misfits[linear_sum_assignment(misfits)].any():
        return None
    return columns[misfits.diagonal().argmax()].header


def _fits(table: People, column: Column, question: QuestionRecord) -> bool:
    marks = {_value(cell) for cell in table[column.header] if NUMBER.fullmatch(cell)}
    return not question.boxes or all(_near(m / column.most, column, question) for m in marks)


def _by_student(
    table: People,
    rows: list[dict[str, str]],
    known: dict[str, Person],
    id_column: str | None,
    quiz: Quiz,
) -> dict[str, list[int]]:
    """The rows of each student. One who has no paper is known by their own id."""
    people = [Person.of(row) for row in rows]
    if id_column:
        ids = table[table.named(id_column, "--id-column")]
        people = [Person(one.name, plain_id=who) for one, who in zip(people, ids, strict=True)]
    matches, by_name = recognise(people, known)
    if by_name:
        quiz.issues.append(("", f"{table.file} has no id of the class list: matched by names"))
    has_list = any(person.ids or person.canvas_id for person in known.values())
    spelling = {id_key(who): who for who in known}
    found = defaultdict(list)
    for k, (person, match) in enumerate(zip(people, matches, strict=True)):
        if len(match) > 1:
            quiz.withheld.update(dict.fromkeys(match, "id in doubt"))
            quiz.issues.append(("", f"{person.name} may be {quoted(sorted(match))}: not marked"))
        elif match:
            found[min(match)].append(k)
        elif person.ids:
            who = spelling.setdefault(id_key(person.ids[0]), person.ids[0])
            if has_list and who not in found:
                quiz.issues.append((who, "in the quiz, but not on the class list"))
            found[who].append(k)
        else:
            quiz.issues.append(("", f"row {k + 1} ({person.name}) has no id: not marked"))
    if not found:
        raise ValueError(
            f"{table.file} has no ids that tell its students apart. Name their column with "
            f"--id-column; the headers are {quoted(table.columns)}."
        )
    for who in [who for who, own in found.items() if len({people[k] for k in own}) > 1]:
        del found[who]
        quiz.withheld[who] = "duplicate id"
        quiz.issues.append((who, "the id of more than one person in the quiz: not marked"))
    return found


def _shares(table: People, row: int, columns: list[Column], paper: PaperRecord) -> Shares:
    pairs = zip(columns, paper.questions, strict=True)
    return [_share(table[column.header][row].lstrip("'"), column, q) for column, q in pairs]


def _share(cell: str, column: Column, question: QuestionRecord) -> float | None:
    """A dash is a question with no answer. Words, such as "Requires grading", are no mark yet."""
    if is_blank(cell):
        return 0
    if not NUMBER.fullmatch(cell) or not 0 <= _value(cell) <= column.most:
        return None
    share = _value(cell) / column.most
    near = _near(share, column, question)
    return min(near[0], 1) if len(near) == 1 else share


def _near(share: float, column: Column, question: QuestionRecord) -> list[float]:
    """Boxes are right or wrong, so only some shares can occur: these round to `share`."""
    possible = {0.0}
    for box in question.boxes:
        possible |= {round(other + box.points / _worth(question), 13) for other in possible}
    slack = column.error * (1 + share) / column.most
    near = {round(other, 10): other for other in possible if abs(other - share) <= slack}
    return list(near.values())


def _most_possible(shares: Shares, paper: PaperRecord) -> float:
    """An attempt that awaits marking is the best for as long as it may turn out so."""
    pairs = zip(shares, paper.questions, strict=True)
    return sum(_worth(question) * (1 if share is None else share) for share, question in pairs)


def _value(number: str) -> float:
    """Moodle never groups thousands, so a comma is the decimal mark."""
    return float(number.replace(",", "."))
