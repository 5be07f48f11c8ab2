"""Make an exam folder: papers side by side in worker processes, then what the class shares."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from qlib._progress import progress
from qlib._threads import thread_count
from qlib.exams import drawing, records, shared_files
from qlib.exams.drawing import Variant
from qlib.exams.folder import publish
from qlib.exams.language import speaking
from qlib.exams.marks.book import carry_over
from qlib.exams.paper import Paper, lay_out
from qlib.exams.render import moodle, notebook
from qlib.exams.render.docx import docx
from qlib.exams.render.fonts import typesetter_for
from qlib.exams.render.pdf import pdfs
from qlib.exams.render.printing import PrintFile
from qlib.exams.render.student_notebook import student_notebook
from qlib.exams.roster import Student, id_key, save_class_list
from qlib.exams.shared_files import ALL_PAPERS, MOODLE, sheet_of
from qlib.exams.spec import Exam
from qlib.exams.stored import StoredExam, store, store_language
from qlib.exams.submissions.aliases import alias
from qlib.exams.submissions.handout import ANONYMOUS, write_handouts
from qlib.exams.submissions.markers import exam_code
from qlib.exams.workers import process_map

# A worker takes about as long to start as this many papers take to make.
PAPERS_WORTH_A_WORKER = 3

Variants = Callable[[Exam, Student], list[Variant]]


def make_exam(
    exam: Exam, students: list[Student], seed: str | None, out: Path, jobs: int = -1
) -> None:
    """With no seed, every paper has the questions' original numbers."""
    with publish(out, "exam") as draft:
        _build(exam, students, seed, variants_from(seed), draft, jobs)
        save_class_list(students, draft)
        write_handouts(exam, seed, dict.fromkeys(students, draft), draft)


def regenerate(earlier: StoredExam, exam: Exam, out: Path, jobs: int = -1) -> None:
    """Solve the stored papers again, with no random number drawn."""
    old, manifest = earlier.folder, earlier.manifest
    if out.resolve().is_relative_to(old.resolve()):
        raise ValueError(f"--out must be outside {old}, which stays as it was sat.")
    sat = [entry.name for entry in manifest.questions]
    if [entry.source.name for entry in exam.entries] != sat:
        raise ValueError(f"The spec must list the questions of {old}: {', '.join(sat)}.")
    with publish(out, "exam", keep="students/") as draft:
        _build(exam, manifest.students, manifest.seed, partial(_stored, old.resolve()), draft, jobs)
        carry_over(old, draft)
        write_handouts(exam, manifest.seed, dict.fromkeys(manifest.students, draft), draft)


def variants_from(seed: str | None) -> Variants:
    return _original if seed is None else partial(_drawn, seed)


def _drawn(seed: str, exam: Exam, student: Student) -> list[Variant]:
    variants, seen = [], []
    for number, entry in enumerate(exam.entries, start=1):
        name = entry.source.name
        seen.append(name)
        # Nothing here depends on the other students, or on the other questions.
        rng = drawing.generator(seed, id_key(student.id), name, seen.count(name))
        variants.append(drawing.draw(entry, number, rng))
    return variants


def _original(exam: Exam, student: Student) -> list[Variant]:
    return [drawing.original(entry, number) for number, entry in enumerate(exam.entries, start=1)]


def _stored(old: Path, exam: Exam, student: Student) -> list[Variant]:
    variants = []
    stored = records.read_paper(old, student).questions
    for number, (entry, record) in enumerate(zip(exam.entries, stored, strict=True), start=1):
        data = None
        if record.data_sha256 is not None:
            path = records.paper_folder(old, student) / drawing.data_file(number)
            content = path.read_bytes().replace(b"\r\n", b"\n")
            if sha256(content).hexdigest() != record.data_sha256:
                raise ValueError(f"{path} has changed since the exam. Restore the student's copy.")
            data = content.decode()
        variants.append(drawing.solve_stored(entry.source, number, record.parameters, data))
    return variants


def _build(
    exam: Exam,
    students: list[Student],
    seed: str | None,
    variants: Variants,
    draft: Path,
    jobs: int,
) -> None:
    with papers_made(exam, students, seed, variants, draft, jobs, first=students[0]) as papers:
        if exam.heading.kind == "exam":
            papers = _joined(papers, exam, students, draft)
        moodle.write(papers, len(exam.entries), draft / MOODLE)
    shared_files.write_tables(dict.fromkeys(students, draft), draft)
    _write_manifest(exam, students, seed, draft)


@contextmanager
def papers_made(
    exam: Exam,
    students: list[Student],
    seed: str | None,
    variants: Variants,
    draft: Path,
    jobs: int,
    first: Student | None = None,
) -> Iterator[Iterable[list[str]]]:
    """Yield each paper's questions for Moodle, once its files are in `draft`.

    The paper of `first` also gives the rubric, and Moodle's categories.
    """
    workers = max(1, min(thread_count(jobs), len(students) // PAPERS_WORTH_A_WORKER))
    for student in students:  # A missing font is better found before the first paper.
        typesetter_for(student.id + student.name, student.id)
    code = exam_code(seed, (entry.source.name for entry in exam.entries))
    make = partial(_make_paper, exam, code, variants, draft, first)
    (draft / "instructor").mkdir()
    with process_map(make, students, workers) as papers:
        yield progress(papers, "Papers", len(students))


def _make_paper(
    exam: Exam, code: str, variants: Variants, draft: Path, first: Student | None, student: Student
) -> list[str]:
    with speaking(exam.language):
        drawn = zip(exam.entries, variants(exam, student), strict=True)
        sections = [lay_out(number, *pair) for number, pair in enumerate(drawn, start=1)]
        paper = Paper(exam.heading, student, sections)
        _write_paper(paper, code, draft, with_rubric=student == first)
        return moodle.questions(paper, student == first)


def _write_paper(paper: Paper, code: str, draft: Path, with_rubric: bool) -> None:
    sheet = sheet_of(draft, paper.student, paper.heading)
    private = records.paper_folder(draft, paper.student)
    for folder in (sheet.parent, private):
        folder.mkdir(parents=True)
        paper.write_data(folder)
    targets = {"sheet": sheet, "solution": private / "solution.pdf"}
    if with_rubric:
        targets["rubric"] = draft / "instructor" / "rubric.pdf"
    for path, content in zip(targets.values(), pdfs(paper, targets), strict=True):
        path.write_bytes(content)
    sheet.with_suffix(".ipynb").write_bytes(student_notebook(paper, code).encode())
    (private / "solution.ipynb").write_bytes(notebook.solution(paper, private).encode())
    if paper.heading.kind == "exam":
        (private / "exam.docx").write_bytes(docx(paper))
    else:
        anonymous = paper._replace(student=Student(alias(code, paper.student.id)))
        (private / ANONYMOUS).write_bytes(student_notebook(anonymous, code).encode())
    records.write(paper.record(), private / records.PAPER)


def _joined(
    papers: Iterable[list[str]], exam: Exam, students: list[Student], draft: Path
) -> Iterator[list[str]]:
    """Pass the papers on, and join their sheets for printing while the workers make the rest."""
    all_papers = PrintFile(exam.heading.title)
    for paper, student in zip(papers, students, strict=True):
        all_papers.add(sheet_of(draft, student, exam.heading), " ".join(student).strip())
        yield paper
    all_papers.write(draft / ALL_PAPERS)


def _write_manifest(exam: Exam, students: list[Student], seed: str | None, draft: Path) -> None:
    for number, entry in enumerate(exam.entries, start=1):
        store(entry.source, draft, number)
    store_language(exam.language, draft)
    manifest = records.Manifest(
        qlib=version("qlib-course"),
        seed=seed,
        heading=exam.heading,
        questions=[
            records.EntryRecord(
                name=source.name,
                file=source.file,
                points=points,
                helpers=[helper.path.name for helper in source.helpers],
            )
            for source, points, _ in exam.entries
        ],
        papers=[records.StudentRecord(**student._asdict()) for student in students],
    )
    records.write(manifest, draft / records.MANIFEST)
