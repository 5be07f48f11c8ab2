"""The class's notebooks as one zip: for a shared folder, or for Moodle to give each its owner."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from qlib.exams.headers import words
from qlib.exams.language import speaking, tr
from qlib.exams.marks.identities import Person, are_numbered, class_list, with_own_ids
from qlib.exams.records import paper_folder
from qlib.exams.render.finder import finder
from qlib.exams.shared_files import Homes, sheet_of
from qlib.exams.spec import Exam
from qlib.exams.submissions.aliases import alias
from qlib.exams.submissions.markers import exam_code

NOTEBOOKS = Path("instructor", "notebooks.zip")
FOR_MOODLE = Path("instructor", "moodle-handout.zip")
ANONYMOUS = "anonymous.ipynb"
LONGEST_TITLE = 40

# Each file's name and content.
Members = Iterator[tuple[str, bytes]]


def write_handouts(exam: Exam, seed: str | None, homes: Homes, draft: Path) -> None:
    heading, people = exam.heading, class_list(draft, list(homes))
    title = "-".join(words(heading.title))[:LONGEST_TITLE].strip("-") or heading.kind
    named = {
        student: (f"{title}-{student.folder}.ipynb", notebook)
        for student, home in homes.items()
        if (notebook := sheet_of(home, student, heading).with_suffix(".ipynb")).exists()
    }
    # Moodle reads the number, ignores the word before it, and keeps what follows `file_`.
    for_moodle = {
        f"Participant_{number}_assignsubmission_file_{name}": notebook
        for student, (name, notebook) in named.items()
        if (number := people[student.id].participant)
    }
    if for_moodle:
        _write_zip(_read(for_moodle.items()), draft / FOR_MOODLE)
    if heading.kind != "homework":
        return
    if are_numbered(homes):
        _write_zip(_read(named.values()), draft / NOTEBOOKS)
    else:
        _write_zip(_anonymous(exam, seed, title, homes, people), draft / NOTEBOOKS)


def _anonymous(
    exam: Exam, seed: str | None, title: str, homes: Homes, people: dict[str, Person]
) -> Members:
    code = exam_code(seed, (entry.source.name for entry in exam.entries))
    names = {student.id: f"{title}-{alias(code, student.id)}.ipynb" for student in homes}
    # An email address that two students share must not lead both to one notebook.
    ids = {other: who for who in with_own_ids(people) for other in people[who].ids}
    ids |= {who: who for who in names}
    with speaking(exam.language):
        files = {alias(code, typed): names[who] for typed, who in ids.items()}
        first = f"00-{'-'.join(words(tr('Find your notebook')))}.ipynb"
        content = finder(exam.heading.title, code, files)
    yield first, content.encode()
    # Sorted, since the order of the class list would tell whose each one is.
    yield from _read(
        sorted((names[who.id], paper_folder(home, who) / ANONYMOUS) for who, home in homes.items())
    )


def _read(files: Iterable[tuple[str, Path]]) -> Members:
    return ((name, path.read_bytes()) for name, path in files)


def _write_zip(members: Members, path: Path) -> None:
    with ZipFile(path, "w") as archive:
        for name, content in members:
            member = ZipInfo(name)  # With a fixed date, so that the bytes are the same each time.
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
