"""What a run of `qlib grade` remembers for the next, and where."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from qlib.exams.marks.scales import Scale
from qlib.exams.marks.sources import Sources
from qlib.exams.marks.store import Store, opened
from qlib.exams.marks.work import Export, Stored
from qlib.exams.schema import explain

MARKS = "marks"
REMEMBERED = ".remembered.json"
NO_SCALE = ("none", "points")


class Settings(Stored):
    scale: Scale | None = None
    assignment: str | None = None
    export: Export | None = None


class Given(Stored):
    """What was given on the command line. A field that is None is as the exam folder has it.

    With `--out` it is kept among those marks, so that a table leaves the exam folder as it is.
    """

    sources: Sources | None = None
    settings: Settings | None = None

    def save(self, store: Store) -> None:
        for record in filter(None, [self.sources, self.settings]):
            store.put(record)


def is_own(exam: Path, out: Path) -> bool:
    return out.resolve() == (exam / MARKS).resolve()


def remembered(exam: Path, out: Path) -> Given:
    if is_own(exam, out) or not (out / REMEMBERED).is_file():
        return Given()
    try:
        return Given.model_validate_json((out / REMEMBERED).read_bytes())
    except ValidationError:
        raise ValueError(f"{out / REMEMBERED} is damaged. Choose another folder.") from None


def current_settings(exam: Path, given: Given) -> Settings:
    with opened(exam) as store:
        return given.settings or store.get(Settings) or Settings()


def changed_scale(old: Scale | None, name: str | None, options: dict[str, Any]) -> Scale | None:
    """Options add to the scale in force. Another scale starts from its own defaults."""
    options = {option: value for option, value in options.items() if value is not None}
    name = name.strip() if name is not None else old.name if old else NO_SCALE[0]
    if name.lower() in NO_SCALE:
        if options:
            raise ValueError(f"--{next(iter(options)).replace('_', '-')} needs a --scale.")
        return None
    kept = old.model_dump() if old and old.name.lower() == name.lower() else {}
    try:
        return Scale.model_validate(kept | options | {"name": name})
    except ValidationError as error:
        raise ValueError(f"--{explain(error).replace('_', '-')}") from None
