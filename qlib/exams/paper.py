"""One student's paper: its problems, numbered and given their points. Every format reads this."""

from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

from qlib.exams.answers import Choice, Number, Option
from qlib.exams.drawing import Variant, data_file
from qlib.exams.language import in_points, localise, tr
from qlib.exams.question import Part, Problem
from qlib.exams.records import Box, PaperRecord, QuestionRecord
from qlib.exams.roster import Student
from qlib.exams.schema import Heading
from qlib.exams.spec import Entry
from qlib.exams.writing import led_by, literal


class Task(NamedTuple):
    """A part in its place. `rubric` is in points."""

    letter: str
    part: Part
    points: float
    boxes: list[Box]
    rubric: dict[str, float]

    @property
    def titled(self) -> str:
        """What is asked, as Markdown, after its letter and points."""
        return led_by(f"**({self.letter})** *{in_points(self.points)}.*", self.part.ask)


class Section(NamedTuple):
    """A question in its place."""

    number: int
    title: str
    variant: Variant
    tasks: list[Task]

    @property
    def points(self) -> float:
        return sum(task.points for task in self.tasks)

    @property
    def heading(self) -> str:
        return tr("Question {number}. {title}", number=self.number, title=self.title)

    @property
    def opening(self) -> str:
        """Its heading and its text, as Markdown."""
        title = tr("Question {number}. {title}", number=self.number, title=literal(self.title))
        return f"## {title} ({in_points(self.points)})\n\n{self.variant.problem.text}"

    @property
    def boxes(self) -> list[Box]:
        return [box for task in self.tasks for box in task.boxes]

    def record(self) -> QuestionRecord:
        data = self.variant.data
        return QuestionRecord(
            parameters=self.variant.parameters,
            data_sha256=None if data is None else sha256(data.encode()).hexdigest(),
            boxes=self.boxes,
            written={
                f"Q{self.number}{task.letter}": sum(task.rubric.values())
                for task in self.tasks
                if task.rubric
            },
        )


class Paper(NamedTuple):
    heading: Heading
    student: Student
    sections: list[Section]

    @property
    def points(self) -> float:
        return sum(section.points for section in self.sections)

    @property
    def instructions(self) -> list[str]:
        return [*filter(None, self.heading.instructions.split("\n")), self._how_to_answer()]

    def _how_to_answer(self) -> str:
        if self.heading.kind == "homework":
            return tr(
                "Answer in your notebook, and hand in that file. Give each number exactly or to "
                "at least four significant figures. Show your working: it earns points of its own."
            )
        sentences = [
            tr(
                "Write each numeric answer in its box, exactly or to at least four significant "
                "figures. Show your working: it earns points of its own."
            )
        ]
        if any(box.options for section in self.sections for box in section.boxes):
            sentences.append(tr("Where there are options, one is right: write its letter."))
        return " ".join(sentences)

    def write_data(self, folder: Path) -> None:
        for section in self.sections:
            if section.variant.data is not None:
                (folder / data_file(section.number)).write_bytes(section.variant.data.encode())

    def record(self) -> PaperRecord:
        return PaperRecord(questions=[section.record() for section in self.sections])


def listed_options(box: Box) -> list[str]:
    """A paragraph of Markdown for each option. A numeric box has none."""
    return [f"**{option.letter}.** {option.text}" for option in box.options]


def lay_out(number: int, entry: Entry, variant: Variant) -> Section:
    """From here on, all text has the decimal mark of the current language."""
    problem = _localised(variant.problem)
    unit = entry.points / sum(part.weight for part in problem.parts) if entry.points else 1
    box_numbers, tasks = count(1), []
    for letter, part in zip(ascii_lowercase, problem.parts, strict=False):
        boxes = [_box(f"Q{number}.{next(box_numbers)}", answer, unit) for answer in part.numbers]
        rubric = {localise(criterion): unit * weight for criterion, weight in part.rubric.items()}
        tasks.append(Task(letter, part, unit * part.weight, boxes, rubric))
    title = localise(entry.source.question.title)
    return Section(number, title, variant._replace(problem=problem), tasks)


def _localised(problem: Problem) -> Problem:
    parts = [replace(p, ask=localise(p.ask), solution=localise(p.solution)) for p in problem.parts]
    worded = replace(problem, text=localise(problem.text), parts=parts)
    return worded.with_figures(lambda figures: [figure.localised() for figure in figures])


def _box(name: str, answer: Number | Choice, unit: float) -> Box:
    box = partial(Box, id=name, label=localise(answer.label), points=unit * answer.weight)
    if isinstance(answer, Choice):
        options = [
            Option(letter, localise(text), mistake and localise(mistake))
            for letter, text, mistake in answer.options
        ]
        return box(answer=answer.letter, tolerance=0, share=False, mistakes={}, options=options)
    return box(
        answer=answer.value,
        tolerance=answer.tolerance,
        share=answer.share,
        mistakes={localise(feedback): wrong for feedback, wrong in answer.mistakes.items()},
    )
