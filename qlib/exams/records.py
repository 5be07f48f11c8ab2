"""What an exam folder stores for `--from` and `qlib grade`: a manifest, and a file per paper."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError, model_serializer, model_validator

from qlib.exams.answers import Option
from qlib.exams.roster import Student
from qlib.exams.schema import Heading, explain
from qlib.exams.writing import show

# Format 2 only adds optional fields and files, so format 1 is read as it is.
FORMAT = 2
MANIFEST = Path("instructor", "manifest.json")
PAPER = "paper.json"


class Box(BaseModel):
    """The key to one answer. That of a choice is a letter, and its `options` have the mistakes."""

    id: str
    label: str
    points: float
    answer: float | str
    tolerance: float
    share: bool
    mistakes: dict[str, float]
    options: list[Option] = []

    @model_validator(mode="after")
    def _letter_goes_with_options(self) -> Self:
        right = [option.letter for option in self.options if option.mistake is None]
        if right != [self.answer] if self.options else isinstance(self.answer, str):
            raise ValueError(f"{self.answer!r} is no answer to {self.id}")
        return self

    @model_serializer(mode="wrap")
    def _options_only_for_a_choice(self, serialise: Callable[[Self], Any]) -> dict[str, Any]:
        return {key: value for key, value in serialise(self).items() if value or key != "options"}

    @property
    def key(self) -> str:
        """The right answer as it is typed: a number with a decimal point, or a letter."""
        return self.answer if isinstance(self.answer, str) else show(self.answer)


class QuestionRecord(BaseModel):
    """One student's variant of a question. `written` has the points of each part's rubric."""

    parameters: Any
    data_sha256: str | None
    boxes: list[Box]
    written: dict[str, float]


class PaperRecord(BaseModel):
    """An item is a box, or a part's written work."""

    questions: list[QuestionRecord]

    @property
    def boxes(self) -> dict[str, Box]:
        return {box.id: box for question in self.questions for box in question.boxes}

    @property
    def worth(self) -> dict[str, float]:
        """The points of each item, in the paper's order."""
        worth: dict[str, float] = {}
        for question in self.questions:
            worth |= {box.id: box.points for box in question.boxes} | question.written
        return worth


class EntryRecord(BaseModel):
    """`file` is set if the spec named the question by its file.

    `helpers` names the files stored with it. It is absent from folders that stored no helpers,
    and no question of the bank.
    """

    name: str
    file: str | None
    points: float | None
    helpers: list[str] | None = None


class StudentRecord(BaseModel):
    id: str
    name: str


class Manifest(BaseModel):
    format: int = FORMAT
    qlib: str
    seed: str | None
    heading: Heading
    questions: list[EntryRecord]
    papers: list[StudentRecord]

    @property
    def students(self) -> list[Student]:
        return [Student(paper.id, paper.name) for paper in self.papers]


Record = TypeVar("Record", bound=BaseModel)


def paper_folder(exam: Path, student: Student) -> Path:
    return exam / "instructor" / "papers" / student.folder


def points_column(part: str) -> str:
    """The header under which the instructor enters the points for a part's written work."""
    return f"{part} points"


def write(record: BaseModel, path: Path) -> None:
    text = json.dumps(record.model_dump(mode="json"), indent=1, ensure_ascii=False)
    path.write_bytes(f"{text}\n".encode())


def read_manifest(exam: Path) -> Manifest:
    if not (exam / MANIFEST).is_file():
        raise ValueError(f"{exam} is not an exam folder: it has no {MANIFEST.as_posix()}.")

    class Versioned(BaseModel):
        format: int

    version = _read(Versioned, exam / MANIFEST).format
    if not 1 <= version <= FORMAT:
        raise ValueError(
            f"{exam} is in format {version}, and this qlib reads 1 to {FORMAT}. Upgrade qlib."
        )
    return _read(Manifest, exam / MANIFEST)


def read_paper(exam: Path, student: Student) -> PaperRecord:
    return _read(PaperRecord, paper_folder(exam, student) / PAPER)


def changed_keys(old: Path, new: Path) -> int:
    """In how many papers an answer, a tolerance or the points differ between the two folders."""

    def key(exam: Path, student: Student) -> list[Any]:
        return [
            (question.written, [(box.answer, box.tolerance, box.points) for box in question.boxes])
            for question in read_paper(exam, student).questions
        ]

    return sum(key(old, student) != key(new, student) for student in read_manifest(old).students)


def _read(kind: type[Record], path: Path) -> Record:
    try:
        return kind.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise ValueError(f"{path} is damaged: {explain(error)}") from None
