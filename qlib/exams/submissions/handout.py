"""The class's notebooks as one zip: plainly named, or so that Moodle gives each to its owner."""

import json
import re
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from qlib.exams.headers import words
from qlib.exams.roster import CLASS_LIST, id_key
from qlib.exams.schema import Heading
from qlib.exams.shared_files import Homes, sheet_of

NOTEBOOKS = Path("instructor", "notebooks.zip")
FOR_MOODLE = Path("instructor", "moodle-handout.zip")
# The first column of Moodle's grading worksheet, in the site's language: "Participant 1234".
PARTICIPANT = re.compile(r"\D{9,}(\d+)")
LONGEST_TITLE = 40


def _participants(exam: Path) -> dict[str, str]:
    rows = json.loads((exam / CLASS_LIST).read_bytes()) if (exam / CLASS_LIST).exists() else {}
    return {
        id_key(who): m[1]
        for who, row in rows.items()
        for c in row.values()
        if (m := PARTICIPANT.fullmatch(c))
    }


def write_handouts(heading: Heading, homes: Homes, draft: Path) -> None:
    title = "-".join(words(heading.title))[:LONGEST_TITLE].strip("-") or heading.kind
    participants, plain, for_moodle = _participants(draft), {}, {}
    for student, home in homes.items():
        if not (notebook := sheet_of(home, student, heading).with_suffix(".ipynb")).exists():
            continue
        name = f"{title}-{student.folder}.ipynb"
        plain[name] = notebook
        if number := participants.get(id_key(student.id)):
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
