"""Try a question on many seeds, to find its faults before the students do."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qlib.exams import drawing, fairness, guessing
from qlib.exams.drawing import Variant
from qlib.exams.language import speaking
from qlib.exams.paper import Paper, lay_out
from qlib.exams.question import Problem
from qlib.exams.render import notebook
from qlib.exams.render.pdf import pdfs
from qlib.exams.roster import Student
from qlib.exams.schema import Heading
from qlib.exams.spec import Entry
from qlib.exams.untranslated import untranslated
from qlib.exams.writing import quoted, show

# Typesetting, figures and a solution's code on a table, are slow and vary little from seed to seed.
SEEDS_TYPESET, SEEDS_PAINTED, SEEDS_RUN_ON_DATA = 1, 3, 5
NUDGE = 1e-9


def stress(entry: Entry, seeds: int) -> list[str]:
    """Describe each kind of fault, with the number of seeds that show it and one example."""
    faults: dict[str, list[str]] = {}
    problems = []
    for seed in range(seeds):
        try:
            variant = drawing.draw(entry, 1, drawing.generator("stress", seed))
            problems.append(variant.problem)
            found = dict([*_ambiguities(entry, variant), *_copies(variant.problem)])
            with speaking(entry.source.language):
                _render(entry, variant, seed)
            if seed < SEEDS_PAINTED and (left := untranslated(entry.source, variant)):
                found["it has text outside tr"] = quoted(dict.fromkeys(left), 3)
        except ValueError as error:
            found = {"fails": str(error)}
        for kind, example in found.items():
            faults.setdefault(kind, []).append(example)
    report = [
        f"{kind} on {len(found)} of {seeds} seeds: {found[0]}" for kind, found in faults.items()
    ]
    if len(set(map(_outline, problems))) > 1:
        report.append("its boxes, options, figures, weights or rubric differ between variants")
    return [*report, *fairness.inequalities(problems), *guessing.guesses(problems)]


def _copies(problem: Problem) -> Iterator[tuple[str, str]]:
    for number, printed in fairness.copies(problem):
        remedy = "Ask for another number, or give the Question redraw_copies=True."
        yield f"{number.name} can be copied from the question", f"{show(printed)} passes. {remedy}"


def _ambiguities(entry: Entry, variant: Variant) -> Iterator[tuple[str, str]]:
    numbers = {number.name: number for number in variant.problem.numbers}
    for name, number in numbers.items():
        for value in [*number.also, _as_a_student_rounds(number.value)]:
            if not number.accepts(value):
                key = f"{show(number.value)} ± {show(number.tolerance)}"
                yield f"{name} rejects a right answer", f"{show(value)} is not {key}"
    for problem in _nudged(entry, variant):
        for moved in problem.numbers:
            if moved.name in numbers and not numbers[moved.name].accepts(moved.value):
                both = f"{show(numbers[moved.name].value)} or {show(moved.value)}"
                yield f"{moved.name} is ambiguous", f"{both}, given {variant.parameters}"
        for choice, other in zip(variant.problem.choices, problem.choices, strict=False):
            if other.right in choice.wrong:
                both = f"{choice.right!r} or {other.right!r}"
                yield f"{choice.name} is ambiguous", f"{both}, given {variant.parameters}"


def _as_a_student_rounds(value: float) -> float:
    return value if value.is_integer() else float(f"{value:.4g}")


def _nudged(entry: Entry, variant: Variant) -> Iterator[Problem]:
    """Solve with the numbers moved by a hair. At a tie or a flat minimum, an answer jumps."""
    if variant.data is not None:
        return
    given = drawing.parameter_type(entry.source).validate_python(variant.parameters)
    for size in (NUDGE, -NUDGE):
        for lists_of_integers in (False, True):
            # An integer may be an index, in which case there is nothing to learn.
            with suppress(Exception):
                yield entry.source.question.solve(_nudge(given, size, lists_of_integers))


def _nudge(value: Any, size: float, integers: bool, in_list: bool = False) -> Any:
    """Equal numbers move together. Single integers are sizes, and 0 and 1 may be labels."""
    if is_dataclass(value) and not isinstance(value, type):
        moved = {f.name: _nudge(getattr(value, f.name), size, integers) for f in fields(value)}
        return replace(value, **moved)
    if isinstance(value, list):
        return [_nudge(item, size, integers, in_list=True) for item in value]
    if type(value) is float or (
        type(value) is int and integers and in_list and value not in (0, 1)
    ):
        return value * (1 + size * math.sin(1 + 1000 * value))
    return value


def _render(entry: Entry, variant: Variant, seed: int) -> None:
    if seed >= SEEDS_PAINTED:
        variant = variant._replace(problem=variant.problem.with_figures(lambda _: []))
    paper = Paper(Heading(), Student("stress"), [lay_out(1, entry, variant)])
    for figure in paper.sections[0].variant.problem.all_figures:
        figure.image()
    if seed < SEEDS_TYPESET:
        pdfs(paper, ["solution"])
    if variant.data is None or seed < SEEDS_RUN_ON_DATA:
        with TemporaryDirectory() as folder:
            paper.write_data(Path(folder))
            notebook.solved_cells(paper, Path(folder))


def _outline(problem: Problem) -> str:
    parts = [([(n.name, n.weight) for n in part.numbers], part.rubric) for part in problem.parts]
    options = [len(choice.options) for choice in problem.choices]
    return repr([parts, options, len(problem.sheet_figures)])
