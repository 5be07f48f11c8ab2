"""What the page is sent, as JSON values. Only the fields named `html` may be shown as HTML."""

from typing import Any

from qlib.exams.marking_page.markup import coloured, paragraphs, phrase
from qlib.exams.marking_page.sheet import Sheet
from qlib.exams.marks.results import Item, Result
from qlib.exams.records import Box, QuestionRecord
from qlib.exams.submissions.work import Cell
from qlib.exams.writing import show

Json = dict[str, Any]
FROM_QUIZ = "Moodle chose this student's numbers, so the question and its solution are in Moodle."


def script(result: Result) -> Json:
    return {
        "items": {name: _item(item) for name, item in result.items.items()},
        "total": result.total,
        "outOf": result.out_of,
        "hasWork": result.has_work,
    }


def _item(item: Item) -> Json:
    mistake = item.mark and item.mark.mistake
    return {
        "worth": item.worth,
        "points": item.points,
        "answer": item.answer,
        "source": item.source,
        "verdict": item.mark and item.mark.outcome,
        "mistake": mistake and {"html": phrase(mistake)},
        "seen": item.seen,
        "changed": item.changed,
        "issues": item.issues,
        "entry": entry(item),
    }


def entry(item: Item) -> Json:
    """The marker's own fields, on the scale of what the item is worth now."""
    fields = item.entry.model_dump(exclude={"out_of"})
    for criterion in fields["criteria"]:
        criterion["points"] *= item.worth / (item.entry.out_of or item.worth)
    return fields | {"points": None if item.entry.points is None else item.points}


def cells(work: list[Cell]) -> list[Json]:
    return [
        cell.model_dump() | ({"source": coloured(cell.source)} if cell.kind == "code" else {})
        for cell in work
    ]


def question(sheet: Sheet, key: QuestionRecord) -> Json:
    parts = {
        name: {
            "ask": {"html": paragraphs(part.ask)},
            "solution": {"html": paragraphs(part.solution)},
            "code": coloured(part.code),
            "criteria": [
                {"text": text, "points": points, "html": phrase(text)}
                for text, points in part.criteria
            ],
        }
        for name, part in sheet.parts.items()
    }
    return {
        "title": {"html": phrase(sheet.title)},
        "text": {"html": paragraphs(sheet.text)},
        "notice": sheet.notice,
        "parts": parts,
        "boxes": {box.id: _box(box) for box in key.boxes},
    }


def rubric_only(sheet: Sheet, key: QuestionRecord) -> Json:
    parts = {
        name: part._replace(ask="", solution="", code="") for name, part in sheet.parts.items()
    }
    return question(Sheet(sheet.title, "", parts, FROM_QUIZ), key) | {"boxes": {}}


def _box(box: Box) -> Json:
    return {
        "label": {"html": phrase(box.label)},
        "key": f"{box.key} ± {show(box.tolerance)}" if box.tolerance else box.key,
        "options": [{"letter": each.letter, "html": phrase(each.text)} for each in box.options],
    }
