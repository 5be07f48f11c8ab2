"""Sort what a class handed in into one notebook for each student, and list the rest."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qlib.exams import records
from qlib.exams.marks.identities import class_list
from qlib.exams.records import PaperRecord
from qlib.exams.roster import Student, id_key
from qlib.exams.submissions import saved, typed
from qlib.exams.submissions.aliases import alias
from qlib.exams.submissions.cells import Sheet
from qlib.exams.submissions.files import File, files_in, holds_notebooks
from qlib.exams.submissions.ipynb import NotebookCell, UnmarkableError, read_cells
from qlib.exams.submissions.markers import exam_code
from qlib.exams.submissions.uploaders import Uploader, Uploaders
from qlib.exams.submissions.work import Cell
from qlib.exams.writing import one_line, quoted

__all__ = ["Submission", "Submissions", "holds_notebooks", "read_submissions"]

NOT_OWN = "someone else's notebook"


class Submission(NamedTuple):
    """A box is in `answers`, in `doubts` with the reason why it cannot be marked, or blank."""

    file: str
    answers: dict[str, str]
    doubts: dict[str, str]
    work: dict[str, list[Cell]]


class Submissions(NamedTuple):
    """`withheld` says why a student has nothing to mark. An issue is (id, text)."""

    found: dict[Student, Submission]
    withheld: dict[Student, str]
    issues: list[tuple[str, str]]


class Copy(NamedTuple):
    file: str
    uploader: Uploader
    sheet: Sheet


def read_submissions(path: Path, exam: Path, papers: Mapping[Student, PaperRecord]) -> Submissions:
    """Only what the notebooks saved is read. Nothing in them is run."""
    pile = _Pile(exam, papers)
    for file in files_in(path):
        pile.add(file)
    if not pile.has_notebooks:
        raise ValueError(f"{path} holds no notebook (.ipynb).")
    return pile.sorted()


class _Pile:
    def __init__(self, exam: Path, papers: Mapping[Student, PaperRecord]) -> None:
        manifest = records.read_manifest(exam)
        self.exam, self.papers = exam, papers
        self.code = exam_code(manifest.seed, (entry.name for entry in manifest.questions))
        self.students = {alias(self.code, student.id): student for student in papers}
        self.students |= {id_key(student.id): student for student in papers}
        people = class_list(exam, list(papers))
        in_moodle = {people[student.id].participant: student for student in papers}
        in_canvas = {people[student.id].canvas_id: student for student in papers}
        self.uploaders = Uploaders(papers, in_moodle, in_canvas)
        self.copies: dict[Student, list[Copy]] = defaultdict(list)
        self.other_files: dict[Uploader, list[str]] = defaultdict(list)
        self.result = Submissions({}, {}, [])
        self.has_notebooks = False

    def add(self, file: File) -> None:
        name, uploader = one_line(file.path), self.uploaders.of(file.path)
        if file.read is None:
            if not name.lower().endswith(".csv"):  # The data that came with the paper.
                self.other_files[uploader].append(name)
            return
        self.has_notebooks = True
        suspects = set(uploader.students)
        try:
            cells = read_cells(file.read())
            owner = self._owner(cells)
            if suspects and owner not in suspects:
                raise UnmarkableError(NOT_OWN, f"it is the paper of {_called(owner)}")
            suspects = {owner}
            copy = Copy(name, uploader, self._sheet(cells, owner))
        except UnmarkableError as error:
            self._list(suspects, f"{name}: {error}: not marked", error.status)
        else:
            self.copies[owner].append(copy)

    def _owner(self, cells: list[NotebookCell]) -> Student:
        identity = saved.identity_of(cells)
        if identity and identity.exam != self.code:
            raise UnmarkableError("another exam's notebook", f"its paper is {identity.paper!r}")
        paper = identity.paper if identity else typed.paper_of(cells)
        if paper is None:
            raise UnmarkableError("not a paper", "it is not a notebook that was handed out")
        if id_key(paper) not in self.students:
            raise UnmarkableError("unknown paper", f"this exam has no paper {paper!r}")
        return self.students[id_key(paper)]

    def _sheet(self, cells: list[NotebookCell], owner: Student) -> Sheet:
        paper = self.papers[owner]
        if identity := saved.identity_of(cells):
            sheet = saved.read_sheet(cells, identity, paper.boxes)
        else:
            with suppress(OSError):  # Marking needs only instructor/.
                given = (self.exam / "students" / owner.folder / "exam.ipynb").read_bytes()
                typed.require_same_exam(cells, read_cells(given))
            sheet = typed.read_sheet(cells, paper)
        work = [cell for part in sheet.work.values() for cell in part]
        # In format 1 the code that was given cannot be told from the student's own.
        has_work = any(identity or cell.kind == "text" or cell.outputs for cell in work)
        if not (sheet.answers or sheet.doubts or has_work):
            raise UnmarkableError("unrun notebook", "it has no answer and no work")
        return sheet

    def _list(self, students: Collection[Student], issue: str, status: str | None = None) -> None:
        student = next(iter(students)) if len(students) == 1 else None
        self.result.issues.append((student.id if student else "", issue))
        if student and status:
            self.result.withheld[student] = status

    def sorted(self) -> Submissions:
        for student in self.papers:
            if student in self.copies:
                self._choose(student, self.copies[student])
        for uploader, names in self.other_files.items():
            status = None if uploader.students & self.result.withheld.keys() else "no notebook"
            self._list(uploader.students, f"{quoted(names, 3)}: no notebook, so not read", status)
        for student in self.result.found:
            self.result.withheld.pop(student, None)
        return self.result

    def _choose(self, student: Student, copies: list[Copy]) -> None:
        if any(copy.uploader.account and copy.uploader.students for copy in copies):
            # Beside the student's own, a copy from an account that is not on the class list.
            for copy in [c for c in copies if c.uploader.account and not c.uploader.students]:
                copies.remove(copy)
                cause = f"{NOT_OWN} (it is the paper of {_called(student)})"
                self._list([], f"{copy.file}: {cause}: not marked")
        first, files = copies[0], quoted((copy.file for copy in copies), 4)
        if any(copy.sheet != first.sheet for copy in copies):
            issue = f"{files} differ: not marked. Give the command only the one that counts"
            self._list([student], issue, "differing notebooks")
            return
        if len(copies) > 1:
            self._list([student], f"{files} are copies of one notebook: marked once")
        self.result.found[student] = Submission(first.file, *first.sheet)


def _called(student: Student) -> str:
    return " ".join(student).strip()
