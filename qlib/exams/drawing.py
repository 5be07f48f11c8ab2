"""Draw a variant of a question, or solve one again from what was stored."""

import hashlib
import inspect
import json
from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter

from qlib.exams.fairness import copies
from qlib.exams.language import ENGLISH
from qlib.exams.question import Problem, Sample, UnfitDrawError, require
from qlib.exams.samples import read_sample
from qlib.exams.source import Source
from qlib.exams.spec import Entry
from qlib.exams.wording import require_fit_for_its_language

MOST_DRAWS_BY_HAND, MOST_DRAWS_WITH_DATA = 1000, 30


class Variant(NamedTuple):
    """`parameters` (as JSON values) and `data` (a CSV file's text) decide the problem."""

    parameters: Any
    data: str | None
    problem: Problem


def generator(*words: str | int) -> Generator:
    """A stream of its own for each seed, student and question, from which none can be read back."""
    digest = hashlib.sha256(json.dumps(words).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def data_file(number: int) -> str:
    return f"question-{number}.csv"


def draw(entry: Entry, number: int, rng: Generator) -> Variant:
    """Always in English, so that no translation's wording can change which numbers are kept."""
    if entry.source.language == ENGLISH:
        return _draw(entry, number, rng)
    english = _draw(entry._replace(source=entry.source.in_language(ENGLISH)), number, rng)
    return _translated(entry.source, number, english)


def _translated(source: Source, number: int, english: Variant) -> Variant:
    variant = _solve_or_refuse(source, number, english.parameters, english.data)
    if _key(variant.problem) != _key(english.problem):
        raise ValueError(
            f"The question {source.name} has another key in {source.language.code} than in "
            f"English. Do two of its mistakes, options or criteria have the same translation?"
        )
    require_fit_for_its_language(source, variant.problem)
    return variant


def _key(problem: Problem) -> list[Any]:
    """All that decides a mark, without the words."""
    return [
        [list(part.rubric.values()) for part in problem.parts],
        [(n.value, n.tolerance, list(n.mistakes.values())) for n in problem.numbers],
        [(choice.letter, choice.is_distinct) for choice in problem.choices],
    ]


def _draw(entry: Entry, number: int, rng: Generator) -> Variant:
    """Draw until the question is content, and no usual mistake would be marked right."""
    source, reasons = entry.source, Counter[str]()
    for _ in range(MOST_DRAWS_WITH_DATA if entry.pool else MOST_DRAWS_BY_HAND):
        data = entry.pool.draw(rng) if entry.pool else None
        try:
            with source.blamed():
                parameters = _as_json(source, source.question.draw(rng, *_sample(number, data)))
            variant = solve(source, number, parameters, data)
            _require_mistakes_fail(variant.problem)
            if source.question.redraw_copies:
                _require_copies_fail(variant.problem)
        except UnfitDrawError as reason:
            reasons[str(reason)] += 1
        else:
            return variant
    raise ValueError(
        f"The question {source.name} found no usable numbers in {reasons.total()} draws. "
        f"Most often: {reasons.most_common(1)[0][0]}"
    )


def original(entry: Entry, number: int) -> Variant:
    source = entry.source
    if source.question.original is None:
        raise ValueError(f"--original needs an original paper, and {source.name} has none.")
    data = entry.pool.original() if entry.pool else None
    return solve_stored(source, number, _as_json(source, source.question.original), data)


def solve_stored(source: Source, number: int, parameters: Any, data: str | None) -> Variant:
    if source.language == ENGLISH:
        return _solve_or_refuse(source, number, parameters, data)
    english = _solve_or_refuse(source.in_language(ENGLISH), number, parameters, data)
    return _translated(source, number, english)


def _solve_or_refuse(source: Source, number: int, parameters: Any, data: str | None) -> Variant:
    try:
        return solve(source, number, parameters, data)
    except UnfitDrawError as reason:
        raise ValueError(f"The question {source.name} refuses its numbers: {reason}") from None


def solve(source: Source, number: int, parameters: Any, data: str | None) -> Variant:
    """The first run goes through JSON too, so `--from` gives `solve` the very same input."""
    with source.blamed():
        given = parameter_type(source).validate_python(parameters)
        problem = source.question.solve(given, *_sample(number, data))
        if not isinstance(problem, Problem):
            raise TypeError("solve must return a Problem.")
    for figure in problem.all_figures:
        figure.source = source
    return Variant(parameters, data, problem)


@cache
def parameter_type(source: Source) -> TypeAdapter[Any]:
    first, *_ = inspect.signature(source.question.solve, eval_str=True).parameters.values()
    if first.annotation is first.empty:
        raise TypeError("annotate the first argument of solve with the class that draw returns.")
    return TypeAdapter(first.annotation)


def _as_json(source: Source, given: Any) -> Any:
    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else vars(value)

    adapter = parameter_type(source)
    return adapter.dump_python(adapter.validate_json(json.dumps(given, default=plain)), mode="json")


def _sample(number: int, data: str | None) -> list[Sample]:
    return [] if data is None else [read_sample(data_file(number), data)]


def _require_copies_fail(problem: Problem) -> None:
    for number, _ in copies(problem):
        raise UnfitDrawError(f"{number.name} can be copied from the question")


def _require_mistakes_fail(problem: Problem) -> None:
    for number in problem.numbers:
        for feedback, wrong in number.mistakes.items():
            # Twice the tolerance, so that a mistake fails however it is rounded.
            apart = abs(wrong - number.value) > 2 * number.tolerance
            require(apart, f"{number.name} would be marked right after this mistake: {feedback}")
