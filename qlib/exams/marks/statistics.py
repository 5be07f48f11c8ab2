"""How the class did on each question, item and option."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from qlib.exams.marking import typed_letter
from qlib.exams.marks.results import Result
from qlib.exams.records import PaperRecord

OUTCOMES = ["right", "wrong", "blank", "unread"]
STATISTICS_HEADER = ["item", "points", "students", "mean", "facility", "discrimination"]
STATISTICS_HEADER += [*OUTCOMES, "recognised mistakes"]
CHOICES_HEADER = ["item", "option", "example", "offered", "chosen", "share"]


def statistics(results: list[Result], worth: dict[str, float]) -> Iterator[list[Any]]:
    """A row for each question, followed by a row for each of its items."""
    questions: dict[str, list[str]] = defaultdict(list)
    for item in worth:
        questions[re.split(r"(?<=\d)\D", item)[0]].append(item)
    for question, items in questions.items():
        # Until its written work is marked, a question is judged on its boxes alone.
        marked = [item for item in items if any(_points(r, item) is not None for r in results)]
        yield [question, *_summary(results, marked or items, worth), *[None] * (len(OUTCOMES) + 1)]
        for item in items:
            marks = [mark for r in results if item in r.items and (mark := r.items[item].mark)]
            outcomes = Counter[str](mark.outcome for mark in marks)
            mistakes = Counter(mark.mistake for mark in marks if mark.mistake)
            yield [
                item,
                *_summary(results, [item], worth),
                *(outcomes[outcome] if marks else None for outcome in OUTCOMES),
                " ".join(f"{count} × {mistake}" for mistake, count in mistakes.most_common()),
            ]


def _points(result: Result, item: str) -> float | None:
    return result.items[item].points if item in result.items else None


def _summary(results: list[Result], items: list[str], worth: dict[str, float]) -> list[Any]:
    """Facility is the mean share of the points; discrimination, the correlation with the rest."""
    most = sum(worth[item] for item in items)
    done = [r for r in results if all(_points(r, item) is not None for item in items)]
    if not done:
        return [most, 0, None, None, None]
    scores = np.array([sum(_points(result, item) or 0 for item in items) for result in done])
    rest = np.array([result.total for result in done]) - scores
    varies = min(np.ptp(scores), np.ptp(rest)) > 1e-9
    correlation = round(np.corrcoef(scores, rest)[0, 1], 3) if varies else None
    return [most, len(done), round(scores.mean(), 3), round(scores.mean() / most, 3), correlation]


def choices(marked: Iterable[tuple[PaperRecord, Result]]) -> Iterator[list[Any]]:
    """A row for each option, also if nobody chose it.

    Letters and numbers differ between papers, so a distractor is known by its feedback's words.
    """
    rows: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    for paper, result in marked:
        for name, box in paper.boxes.items():
            answer = result.items[name].answer if name in result.items else None
            for option in box.options if answer is not None else []:
                words = re.sub(r"-?\d+(?:(?:\.|,|\{,\})\d+)?", "", option.mistake or "")
                label = option.mistake or "The right answer"
                row = rows[name].setdefault(words, [label, option.text, 0, 0])
                row[2] += 1
                row[3] += typed_letter(answer or "") == option.letter
    for name, options in rows.items():
        for _, row in sorted(options.items(), key=lambda pair: (bool(pair[0]), -pair[1][3])):
            yield [name, *row, round(row[3] / row[2], 3)]
