"""Run the notebooks again, store their outputs, and regenerate the exercise sheets."""

import re
from collections.abc import Iterator
from pathlib import Path

from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

from qlib.course import colab, notebooks, sheets
from qlib.course.folder import find_course
from qlib.course.requirements import unmet
from qlib.course.selection import is_included

KEPT = "kept, because it holds your work (move it aside to get a new sheet)"
NOT_INCLUDED = "skipped: it is not in included_chapters (name the file to refresh it)"


def refresh(paths: list[Path]) -> Iterator[tuple[Path, str]]:
    """Refresh the chapters and solutions at or under `paths`; yield each file and its outcome."""
    for course, path, is_named in [source for given in paths for source in _sources(given)]:
        if not is_named and not is_included(path.relative_to(course), course):
            yield path, NOT_INCLUDED
            continue
        if reason := unmet(path):
            for unrun in (path, course / "exercises" / path.name):
                _renew_setup_cell(unrun, colab.setup_source(course))
            yield path, f"skipped: {reason}"
            continue
        before = _text(path)
        notebook = notebooks.read(path)
        colab.set_setup_cell(notebook, colab.setup_source(course))
        yield path, (outcome := _run_and_store(notebook, path, before))
        if path.parent.name == "solutions" and not outcome.startswith("failed"):
            sheet = course / "exercises" / path.name
            yield sheet, _regenerate(notebook, sheet)


def _sources(given: Path) -> list[tuple[Path, Path, bool]]:
    """Each notebook with its course, and whether it was asked for by name."""
    course, place = find_course(given), given.resolve()
    if place.is_relative_to(course / "exercises"):  # A sheet's source is its solutions.
        place = course / "solutions" / place.relative_to(course / "exercises")
    every = sorted([*course.glob("chapters/[!.]*.ipynb"), *course.glob("solutions/[!.]*.ipynb")])
    found = [(course, path, path == place) for path in every if path.is_relative_to(place)]
    if not found:
        raise ValueError(f"{given} has no chapter or solutions notebook to refresh.")
    return found


def _renew_setup_cell(path: Path, source: str | None) -> None:
    """That cell has no output, so it can be kept current in a notebook that cannot run here."""
    if not path.exists():
        return
    notebook, is_sheet = notebooks.read(path), path.parent.name == "exercises"
    if is_sheet and sheets.holds_work(notebook):
        return
    before = sheets.fingerprint(notebook)
    colab.set_setup_cell(notebook, source)
    if sheets.fingerprint(notebook) == before:
        return
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), start=1):
        for counted in (cell, *cell.outputs):
            if "execution_count" in counted:
                counted.execution_count = count
    if is_sheet:
        sheets.mark_generated(notebook)
    notebooks.write(notebooks.serialise(notebook), path)


def _regenerate(solutions: NotebookNode, path: Path) -> str:
    before = _text(path)
    if before is not None and sheets.holds_work(notebooks.read(path)):
        return KEPT
    path.parent.mkdir(exist_ok=True)
    return _run_and_store(sheets.sheet_from(solutions), path, before)


def _run_and_store(notebook: NotebookNode, path: Path, before: str | None) -> str:
    try:
        notebooks.execute(notebook, path.parent)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        return "failed, and is left as it was.\n" + re.sub(r"\x1b\[[\d;]*m", "", str(error))
    notebooks.shrink_figures(notebook)
    after = notebooks.serialise(notebook)
    if _text(path) != before:
        return "kept, because it was saved while it ran"
    if after == before:
        return "unchanged"
    notebooks.write(after, path)
    return "updated"


def _text(path: Path) -> str | None:
    return path.read_text(encoding="utf-8") if path.exists() else None
