"""What each student is told, in the exam's language, and the zip that returns it in Moodle."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import indent
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from qlib.exams.language import in_points, localise, number, tr
from qlib.exams.marking import typed_letter, typed_values
from qlib.exams.marks.identities import Person
from qlib.exams.marks.results import Item, Result
from qlib.exams.marks.scales import LODE, Grader, Range
from qlib.exams.records import Box, PaperRecord
from qlib.exams.roster import Student


def feedback(
    title: str, student: Student, paper: PaperRecord, result: Result, grader: Grader | None
) -> str:
    who = student.id if result.from_quiz else tr("Paper {id}", id=student.id)
    lines = [title, f"{who}  {student.name}".rstrip(), *_summary(result, grader), ""]
    boxes = paper.boxes
    for name, item in result.items.items():
        lines.append(_line(name, item, boxes.get(name)))
        lines.extend(indent(detail, "    ") for detail in _details(item, boxes.get(name)))
    return "\n".join([*lines, ""])


def _summary(result: Result, grader: Grader | None) -> Iterator[str]:
    total, most = round(result.total, 2), in_points(result.out_of)
    if not result.is_final:
        yield tr("Total so far: {total} of {most}", total=total, most=most)
        return
    yield tr("Total: {total} of {most}", total=total, most=most)
    if grader is None:
        return
    grade = grader.grade(result.total)
    label = localise(grade.label)
    if isinstance(grader, Range):
        label = (
            tr("30 with honours") if grade.label == LODE else f"{label}/{number(grader.maximum)}"
        )
    if grade.passed is False:
        yield tr("Grade: {grade} (not passed)", grade=label)
    else:
        yield tr("Grade: {grade}", grade=label)


def _line(name: str, item: Item, box: Box | None) -> str:
    if item.points is None:
        verdict = tr("to be marked by your instructor.")
    else:
        verdict = tr(
            "{points} of {most}.", points=round(item.points, 2), most=in_points(item.worth)
        )
    if box is not None:
        return f"{name}  {verdict} {_on_answer(item, box)}".rstrip()
    if name.endswith(" quiz"):
        return f"{name}  {verdict}"
    return f"{name}  " + tr("written work: {verdict}", verdict=verdict)


def _on_answer(item: Item, box: Box) -> str:
    if item.points is None or item.mark is None:
        return ""
    key = box.answer if isinstance(box.answer, str) else number(box.answer)
    given = _given(item, box)
    if item.mark.outcome == "right":
        return tr("{given} is right.", given=given)
    if item.mark.outcome == "blank":
        return tr("No answer; the answer is {key}.", key=key)
    said = tr("You gave {given}; the answer is {key}.", given=given, key=key)
    return f"{said} {item.mark.mistake or ''}"


def _given(item: Item, box: Box) -> str:
    """As it was typed, but a notebook's number is Python's, with all its digits."""
    answer = item.answer or ""
    if box.options:
        return typed_letter(answer) or answer
    if item.source == "notebook" and re.fullmatch(r"[-+\d.e]+", answer) and typed_values(answer):
        return number(min(typed_values(answer), key=abs))
    return answer


def _details(item: Item, box: Box | None) -> Iterator[str]:
    if box and item.points is not None:
        shown = (typed_letter(item.answer or ""), box.answer)
        yield from (f"{one.letter}. {one.text}" for one in box.options if one.letter in shown)
        if item.entry.awarded is not None:
            yield tr("Your instructor set these points.")
    factor = item.worth / (item.entry.out_of or item.worth or 1)
    for criterion in item.entry.criteria:
        tick = "x" if criterion.met else " "
        yield f"[{tick}] {criterion.text} ({in_points(criterion.points * factor)})"
    if comment := item.entry.comment.strip():
        yield tr("Comment: {comment}", comment=comment)


def write_moodle_zip(path: Path, texts: Mapping[Person, str]) -> None:
    """Moodle splits a folder's name at its underscores, and reads the participant's number."""
    with ZipFile(path, "w") as archive:
        for person, text in texts.items():
            plain = " ".join(re.findall(r"[^\W_]+", person.name)) or "Participant"
            entry = ZipInfo(f"{plain}_{person.participant}_assignsubmission_file_/feedback.txt")
            archive.writestr(entry, text.encode("utf-8-sig"), ZIP_DEFLATED)
