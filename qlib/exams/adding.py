"""Add late students to an exam folder. The papers that it has are never made again."""

import json
import re
from pathlib import Path

from qlib.exams import build, records, shared_files
from qlib.exams.drawing import data_file
from qlib.exams.folder import extend
from qlib.exams.render.moodle import CLOSING
from qlib.exams.render.printing import PrintFile
from qlib.exams.roster import CLASS_LIST, MOST_PAPERS, Student, id_key, save_class_list
from qlib.exams.schema import Heading
from qlib.exams.shared_files import ALL_PAPERS, MOODLE, Homes, sheet_of
from qlib.exams.spec import Exam, read_spec
from qlib.exams.stored import StoredExam
from qlib.exams.submissions.handout import write_handouts

BEFORE_CATEGORY = re.compile(rb'(?=<question type="category">)')
MERGED = [path.as_posix() for path in (MOODLE, CLASS_LIST, records.MANIFEST)]


def require_same_class(earlier: StoredExam, students: list[Student]) -> None:
    """Another class's list, with an old folder as --out, is more likely a slip."""
    known = {id_key(paper.id) for paper in earlier.manifest.papers}
    if known.isdisjoint(id_key(student.id) for student in students):
        raise ValueError(
            f"{earlier.folder} holds an exam, and none of these students is in it. Choose another "
            f"folder; or, to add them, list the whole class, or pass --seed with the seed in its "
            f"{records.MANIFEST.as_posix()}."
        )


def add_students(
    earlier: StoredExam, exam: Exam, listed: list[Student], jobs: int
) -> list[Student]:
    """Those of `listed` who have no paper get one, and are returned. Nobody is removed."""
    out, manifest = earlier.folder, earlier.manifest
    known = {id_key(paper.id) for paper in manifest.papers}
    new = [student for student in listed if id_key(student.id) not in known]
    if len(known) + len(new) > MOST_PAPERS:
        raise ValueError(f"{out} would have over {MOST_PAPERS} papers.")
    _require_same_exam(earlier, exam)
    with extend(out, "exam", MERGED) as draft:
        variants = build.variants_from(manifest.seed)
        with build.papers_made(exam, new, manifest.seed, variants, draft, jobs) as papers:
            questions = list(papers)
        homes = dict.fromkeys(manifest.students, out) | dict.fromkeys(new, draft)
        _merge_class_list(listed, out, draft)
        write_handouts(exam, manifest.seed, homes, draft)
        if new:
            _require_same_form(earlier, new[0], draft)
            _merge_moodle(questions, out, draft)
            _join_sheets(manifest.heading, homes, draft)
            shared_files.write_tables(homes, draft)
            _write_manifest(manifest, new, draft)
    return new


def _require_same_exam(earlier: StoredExam, exam: Exam) -> None:
    manifest = earlier.manifest
    asked = [(entry.source.name, entry.points) for entry in exam.entries]
    if asked != [(entry.name, entry.points) for entry in manifest.questions]:
        raise _other_exam(earlier, "questions or points")
    if differing := [key for key, value in manifest.heading if getattr(exam.heading, key) != value]:
        # Another language changes the date and the default title too.
        what = "language" if "language" in differing else " and ".join(differing)
        raise _other_exam(earlier, what)
    if earlier.latest:
        stored = read_spec(None, StoredExam(earlier.folder), with_data=False)
        if [e.source.code for e in exam.entries] != [e.source.code for e in stored.entries]:
            raise ValueError(
                f"Today's questions differ from those of {earlier.folder}, and its papers stay as "
                f"they are. Add the students without --latest, and then run --from with it."
            )


def _other_exam(earlier: StoredExam, what: str) -> ValueError:
    return ValueError(
        f"{earlier.folder} holds an exam that differs in its {what}. Choose another folder; or, to "
        f"add students, use the spec that it was made from, or none."
    )


def _require_same_form(earlier: StoredExam, student: Student, draft: Path) -> None:
    """The folder stores no table, and an old one stores no question of the bank."""
    old, new = (earlier.folder, earlier.manifest.students[0]), (draft, student)
    if _items(*old) != _items(*new):
        raise ValueError(
            f"The questions have changed since {earlier.folder} was made, so a new paper would "
            f"have other boxes or points. Run the command with a list of only the late students "
            f"and a new folder as --out, and mark that folder by itself."
        )
    for number in range(1, len(earlier.manifest.questions) + 1):
        if _table_shape(*old, number) != _table_shape(*new, number):
            raise _other_exam(earlier, f"data for question {number}")


def _items(exam: Path, student: Student) -> dict[str, float]:
    worth = records.read_paper(exam, student).worth
    return {item: round(points, 6) for item, points in worth.items()}


def _table_shape(exam: Path, student: Student, number: int) -> tuple[list[bytes], int]:
    path = records.paper_folder(exam, student) / data_file(number)
    lines = path.read_bytes().splitlines() if path.exists() else []
    return lines[:1], len(lines)


def _merge_class_list(listed: list[Student], out: Path, draft: Path) -> None:
    save_class_list(listed, draft)
    if (draft / CLASS_LIST).exists() and (out / CLASS_LIST).exists():
        old, new = (json.loads((folder / CLASS_LIST).read_bytes()) for folder in (out, draft))
        both = {who: old.get(who, {}) | new.get(who, {}) for who in old | new}
        text = json.dumps(both, indent=1, ensure_ascii=False)
        (draft / CLASS_LIST).write_bytes(f"{text}\n".encode())


def _merge_moodle(papers: list[list[str]], out: Path, draft: Path) -> None:
    """Put each new variant at the end of its question's category."""
    if not (out / MOODLE).exists():
        return
    body = (out / MOODLE).read_bytes().rpartition(CLOSING.strip())[0]
    opening, *categories = BEFORE_CATEGORY.split(body)
    if len(categories) != len(papers[0]):
        print(f"{out / MOODLE} has been edited, and does not get the new papers.")
        return
    with (draft / MOODLE).open("wb") as xml:
        xml.write(opening)
        for category, *variants in zip(categories, *papers, strict=True):
            xml.write(category)
            # A run that was killed may have added some already.
            xml.writelines(new for new in map(str.encode, variants) if new not in category)
        xml.write(CLOSING)


def _join_sheets(heading: Heading, homes: Homes, draft: Path) -> None:
    sheets = {student: sheet_of(home, student, heading) for student, home in homes.items()}
    if heading.kind != "exam":
        return
    if missing := [sheet for sheet in sheets.values() if not sheet.exists()]:
        print(f"{missing[0]} is missing, so {ALL_PAPERS.name} does not get the new papers.")
        return
    all_papers = PrintFile(heading.title)
    for student, sheet in sheets.items():
        all_papers.add(sheet, " ".join(student).strip())
    all_papers.write(draft / ALL_PAPERS)


def _write_manifest(manifest: records.Manifest, new: list[Student], draft: Path) -> None:
    papers = manifest.papers + [records.StudentRecord(**student._asdict()) for student in new]
    renewed = manifest.model_copy(update={"format": records.FORMAT, "papers": papers})
    records.write(renewed, draft / records.MANIFEST)
