"""Write the folder of marks from the stored work."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qlib.exams.folder import publish
from qlib.exams.language import speaking
from qlib.exams.marks import gradebooks, statistics
from qlib.exams.marks.book import Markbook
from qlib.exams.marks.feedback import feedback, write_moodle_zip
from qlib.exams.marks.identities import Person, are_numbered, class_list, with_own_ids
from qlib.exams.marks.results import Result
from qlib.exams.marks.scales import Grader, grader
from qlib.exams.marks.settings import MARKS, REMEMBERED, Given, Settings, current_settings, is_own
from qlib.exams.marks.store import opened
from qlib.exams.marks.work import Issue
from qlib.exams.roster import Student
from qlib.exams.spreadsheet import write_csv
from qlib.exams.stored import language_of
from qlib.exams.writing import counted

MARKS_HEADER = ["id", "name", "total", "out of", "status"]
FEEDBACK_ZIP = "moodle-feedback.zip"
MOST_ISSUES_SHOWN = 20


@dataclass
class Report:
    out: Path
    marked: int = 0
    without_answers: int = 0
    withheld: int = 0
    incomplete: int = 0
    notes: list[str] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield f"Marked {counted(self.marked, 'paper')}: see {self.out / 'marks.csv'}."
        if self.without_answers:
            yield f"No answers were found for {counted(self.without_answers, 'paper')}."
        if self.withheld:
            yield f"Could not mark {counted(self.withheld, 'paper')}: the reasons follow."
        if self.incomplete:
            papers = counted(self.incomplete, "paper")
            yield f"Written work or unread answers await you in {papers}."
        yield from self.notes
        for who, issue in self.issues[:MOST_ISSUES_SHOWN]:
            yield f"  {who}: {issue}" if who else f"  {issue}"
        if (more := len(self.issues) - MOST_ISSUES_SHOWN) > 0:
            yield f"  The other {more} are in {self.out / 'issues.csv'}."


def write_marks(
    book: Markbook, out: Path | None = None, given: Given | None = None, unfinished: bool = False
) -> Report:
    """Renew the marks. What is `given` is remembered only if that succeeds.

    With `unfinished`, the gradebooks also get totals that are not final.
    """
    out, given = out or book.exam / MARKS, given or Given()
    with ExitStack() as stack:
        # Holding the store keeps the page and the command from replacing marks/ both at once.
        store = stack.enter_context(opened(book.exam, True)) if is_own(book.exam, out) else None
        draft = stack.enter_context(publish(out, "marks"))
        stack.enter_context(speaking(language_of(book.exam)))
        writer = _Writer(book, current_settings(book.exam, given), draft, Report(out))
        writer.write(unfinished)
        if store:
            given.save(store)
        else:
            (draft / REMEMBERED).write_bytes(given.model_dump_json().encode())
    return writer.report


def people(book: Markbook) -> dict[str, Person]:
    """Each student, as the class list, a quiz, a table or their notebook's path knows them."""
    listed = class_list(book.exam, book.manifest.students)
    sources, receipts = book.sources(), book.receipts()
    in_tables = {who: row for table in sources.tables for who, row in table.identities.items()}
    in_quizzes = {who: row for quiz in sources.quizzes for who, row in quiz.identities.items()}
    known = {}
    for student in book.students:
        # A form's `ID` is the paper's, which no gradebook knows.
        typed = Person.of(in_tables.get(student.id, {}))
        person = typed._replace(plain_id="").updated(listed.get(student.id, Person()))
        person = person.updated(Person.of(in_quizzes.get(student.id, {})))
        if student.id in receipts:
            uploader = Person.who_handed_in(receipts[student.id].file)
            # The class list's number for a participant may be from another assignment.
            person = uploader.updated(person).updated(Person(participant=uploader.participant))
        known[student.id] = person
    return known


class _Writer:
    def __init__(self, book: Markbook, settings: Settings, draft: Path, report: Report) -> None:
        self.book, self.settings, self.draft, self.report = book, settings, draft, report
        self.results, self.withheld = book.results(), book.withheld()
        if book.sources().quizzes and are_numbered(book.manifest.students):
            # These papers were only the quiz's variants.
            self.results = {
                who: r for who, r in self.results.items() if r.has_work or who.id in self.withheld
            }
        self.marked = {who: result for who, result in self.results.items() if result.has_work}
        self.out_of = sum(book.paper(book.manifest.students[0]).worth.values())
        self.grader: Grader | None = grader(settings.scale, self.out_of) if settings.scale else None

    def write(self, unfinished: bool) -> None:
        report, marked = self.report, self.marked
        report.marked = len(marked)
        absent = [who for who in self.results if who not in marked and who.id not in self.withheld]
        report.without_answers = len(absent)
        report.withheld = len(self.results) - len(marked) - len(absent)
        report.incomplete = sum(not result.is_final for result in marked.values())
        report.issues = self.book.issues()
        report.issues += [(who.id, issue) for who in marked for issue in marked[who].issues]
        if self.grader and self.settings.scale:
            report.notes.append(
                f"Scale {self.settings.scale.name}: {'; '.join(self.grader.rules())}."
            )
        self._write_tables()
        texts = self._write_feedback()
        self._write_returns(
            {who: texts[who] for who in marked if unfinished or marked[who].is_final}
        )
        write_csv(self.draft / "issues.csv", ["id", "issue"], report.issues)

    def _write_tables(self) -> None:
        shown = (self.marked or self.results).values()
        worth = {name: item.worth for result in shown for name, item in result.items.items()}
        header = [*MARKS_HEADER, *(["grade", "passed"] if self.grader else []), *worth]
        rows = (self._row(student, result, worth) for student, result in self.results.items())
        write_csv(self.draft / "marks.csv", header, rows)
        rows_of_items = statistics.statistics(list(self.marked.values()), worth)
        write_csv(self.draft / "statistics.csv", statistics.STATISTICS_HEADER, rows_of_items)
        pairs = ((self.book.paper(student), result) for student, result in self.marked.items())
        if options := list(statistics.choices(pairs)):
            write_csv(self.draft / "choices.csv", statistics.CHOICES_HEADER, options)

    def _row(self, student: Student, result: Result, worth: dict[str, float]) -> list[Any]:
        grade: list[Any] = [None, None] if self.grader else []
        most = round(self.out_of, 2)
        if not result.has_work:
            status = self.withheld.get(student.id, "no answers")
            return [*student, None, most, status, *grade, *[None] * len(worth)]
        if self.grader and result.is_final:
            label, _, passed = self.grader.grade(result.total)
            grade = [label, None if passed is None else "yes" if passed else "no"]
        points = [result.items[name].points if name in result.items else None for name in worth]
        return [*student, round(result.total, 2), most, _status(result), *grade, *points]

    def _write_feedback(self) -> dict[Student, str]:
        title, texts = self.book.manifest.heading.title, {}
        for student, result in self.marked.items():
            text = feedback(title, student, self.book.paper(student), result, self.grader)
            (self.draft / "feedback").mkdir(exist_ok=True)
            (self.draft / "feedback" / f"{student.folder}.txt").write_bytes(text.encode())
            texts[student] = text
        return texts

    def _write_returns(self, texts: dict[Student, str]) -> None:
        """The gradebooks and the zip of feedback, for the students in `texts`."""
        known, notes = people(self.book), self.report.notes
        in_gradebook = self._in_gradebook(known, list(texts))
        lines = [
            gradebooks.Line(who.id, in_gradebook[who.id], self._mark(who), text)
            for who, text in texts.items()
            if who.id in in_gradebook
        ]
        if lines:
            self._write_gradebooks(lines)
        if in_gradebook and (left_out := len(self.results) - len(lines)):
            hint = " To export totals so far, pass --unfinished." * (len(texts) < len(self.marked))
            students = counted(left_out, "student")
            fate = f"The gradebooks leave out {students} with no final mark or no id."
            notes.append((fate if texts else "No mark is final, so there is no gradebook.") + hint)
        if so_far := sum(not self.marked[who].is_final for who in texts):
            notes.append(f"{counted(so_far, 'exported total')} may still change.")
        returns = {known[who.id]: text for who, text in texts.items() if known[who.id].participant}
        if returns:
            write_moodle_zip(self.draft / FEEDBACK_ZIP, returns)
            notes.append(f"{FEEDBACK_ZIP} has the feedback of {counted(len(returns), 'student')}.")

    def _in_gradebook(self, known: dict[str, Person], due: list[Student]) -> dict[str, Person]:
        """The students whom a gradebook can find. Those that are `due` and not found are listed."""
        issues, export = self.report.issues, self.settings.export
        if export is None:
            # Two papers with one email address would overwrite each other's marks.
            found = {who: known[who] for who in with_own_ids(known)}
            cause = "has no id of their own for a gradebook"
        else:
            found, by_name = gradebooks.in_export(export, known)
            cause = f"has no row of their own in {export.file}"
            if by_name:
                issues.append(("", f"{export.file} has no id of this exam: matched by names"))
        if export or any(one.ids for one in known.values()):
            issues += [(who.id, f"{cause}: not exported") for who in due if who.id not in found]
        return found

    def _write_gradebooks(self, lines: list[gradebooks.Line]) -> None:
        assignment = self.settings.assignment or self.book.manifest.heading.title
        maximum = self.grader.maximum if self.grader else self.out_of
        book = gradebooks.Gradebook(assignment, maximum, self.grader is not None, lines)
        export, report = self.settings.export, self.report
        is_canvas = any(line.person.canvas_id for line in lines)
        if not is_canvas:
            report.notes += gradebooks.write_moodle(book, self.draft, report.issues)
        if is_canvas or not (export or self.book.sources().quizzes):
            report.notes += gradebooks.write_canvas(book, self.draft, export, report.issues)

    def _mark(self, student: Student) -> float:
        total = self.marked[student].total
        return self.grader.grade(total).number if self.grader else total


def _status(result: Result) -> str:
    lists = {"to mark": result.pending, "to check again": result.changed}
    return (
        "; ".join(f"{what}: {' '.join(items)}" for what, items in lists.items() if items)
        or "complete"
    )
