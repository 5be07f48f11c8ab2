"""The class's notebooks as one zip: plainly named, or so that Moodle gives each to its owner."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from qlib.exams.headers import words
from qlib.exams.marks.identities import class_list
from qlib.exams.schema import Heading
from qlib.exams.shared_files import Homes, sheet_of

NOTEBOOKS = Path("instructor", "notebooks.zip")
FOR_MOODLE = Path("instructor", "moodle-handout.zip")
LONGEST_TITLE = 40


def write_handouts(heading: Heading, homes: Homes, draft: Path) -> None:
    title = "-".join(words(heading.title))[:LONGEST_TITLE].strip("-") or heading.kind
    people, plain, for_moodle = class_list(draft, list(homes)), {}, {}
    for student, home in homes.items():
        if not (notebook := sheet_of(home, student, heading).with_suffix(".ipynb")).exists():
            continue
        name = f"{title}-{student.folder}.ipynb"
        plain[name] = notebook
        if number := people[student.id].participant:
            # Moodle reads the number, ignores the word before it, and keeps what follows `file_`.
            for_moodle[f"Participant_{number}_assignsubmission_file_{name}"] = notebook
    if heading.kind == "homework":
        _write_zip(plain, draft / NOTEBOOKS)
    if for_moodle:
        _write_zip(for_moodle, draft / FOR_MOODLE)


def _write_zip(files: dict[str, Path], path: Path) -> None:
    with ZipFile(path, "w") as archive:
        for name, file in files.items():
            member = ZipInfo(name)  # With a fixed date, so that the bytes are the same each time.
            member.external_attr = 0o644 << 16
            archive.writestr(member, file.read_bytes(), ZIP_DEFLATED)
