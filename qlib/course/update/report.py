"""Run an update, and tell the folder's owner what changed and what is left to do."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from qlib.course.chapter_lists import released_solutions
from qlib.course.update import library
from qlib.course.update.cells import Merged
from qlib.course.update.updating import Change, Update, choose_source
from qlib.course.update.writing import NEW

LINES = {
    "added": "Added     {name}",
    "updated": "Updated   {name}",
    "merged": "Updated   {name}",
    "replaced": "Replaced  {name}",
    "conflict": "Conflict  {name}: yours is kept. Compare it with the course's, {new}",
    "deleted": "Left out  {name}: it has changed, but you deleted or moved it",
    "gone": "Kept      {name}, which this version of the course does not have",
    "failed": "Failed    {name} is left as it was: {cause}",
}
MOST_SECTIONS = 8


def update(course: Path, place: str | None = None, installed: bool = False) -> int:
    """Print each change as it is made, and return the command's exit status."""
    source = choose_source(course, place, installed)
    run, must_install = Update(course, source), library.differs(source)
    print(f"Updating {course} from {source.description}.", flush=True)
    changes = []
    for change in run.changes():
        changes.append(change)
        print(*_describe(change), sep="\n", flush=True)
    package = library.stage(course, source, run.copies, must_install)
    print("", *_advice(run, changes), sep="\n")
    if must_install:
        print(
            "The course's library differs from the installed one, and the notebooks may need it. "
            f"If you trust this source, stop JupyterLab and reinstall:\n    {_install(package)}"
        )
    return int(any(change.kind == "failed" for change in changes))


def _install(package: str) -> str:
    package = "." if Path(package) == Path.cwd() else package
    # pip takes a wheel for installed if the version number is the same.
    force = "--force-reinstall " if package.endswith(".whl") else ""
    return f"pip install {force}" + (f'"{package}"' if os.name == "nt" else shlex.quote(package))


def _describe(change: Change) -> Iterator[str]:
    name = change.name.as_posix()
    line = LINES[change.kind].format(name=name, new=NEW / name, cause=change.cause)
    if change.cells is None:
        yield line + (", with your changes kept" if change.kind == "merged" else "")
        return
    own = change.cells.own_cells
    yield line + (f", with your {own} cell{'s' * (own > 1)} kept" if own else "")
    for label, sections in _details(change.cells).items():
        if sections:
            yield f"            {label}: {', '.join(sections)}"


def _details(cells: Merged) -> dict[str, list[str]]:
    return {
        "Corrected": _shortened(cells.corrected),
        "New": _shortened(cells.added),
        "Conflict, so both versions are in the notebook": cells.conflicts,
        "Old lines that your code needs are kept in a new cell": cells.restored,
        "Run again, since your code uses a variable that changed": cells.redefined,
    }


def _shortened(sections: list[str]) -> list[str]:
    more = len(sections) - MOST_SECTIONS
    return [*sections[:MOST_SECTIONS], f"and {more} more"] if more > 1 else sections


def _advice(run: Update, changes: list[Change]) -> Iterator[str]:
    kinds = {change.kind for change in changes}
    written = [change for change in changes if change.kind in ("updated", "merged", "replaced")]
    if "failed" in kinds:
        yield "Some files failed. Repair them or move them away, and run `qlib update` again."
    else:
        yield "The folder is up to date." if changes else "The folder was already up to date."
    if kinds & {"merged", "replaced"}:
        yield f"Your files as they were before are in {run.course / run.copies.folder}."
    if not all(change.had_record for change in written):
        yield (
            "Some files had no record of what they were given. If you edited a replaced file, or "
            "a notebook that you then ran `qlib refresh` on, take your edit from that copy."
        )
    if "deleted" in kinds:
        yield "To get a deleted file back, run `qlib init .` and then `qlib update`."
    if any(change.name.suffix == ".ipynb" for change in written):
        yield "If a notebook is open in JupyterLab, choose File, Reload Notebook from Disk."
    if (run.course / "exams").is_dir():
        yield from _advice_for_lecturers(run.course, changes)
    elif not run.source.package:
        yield "No site was asked. For what your lecturer has published, run `qlib update ADDRESS`."


def _advice_for_lecturers(course: Path, changes: list[Change]) -> Iterator[str]:
    if any(change.kind == "merged" and change.cells for change in changes):
        yield "Before you publish, settle any conflict and run `qlib refresh`."
    if any(change.kind == "added" and change.name.parts[0] == "solutions" for change in changes):
        try:
            released = released_solutions(course)
        except ValueError:
            released = None
        if released is None:
            yield "The next build publishes the added solutions: see released_solutions."
