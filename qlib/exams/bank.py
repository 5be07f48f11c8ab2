"""The question bank: the exams/ folder of the course, and then that of the wheel's copy."""

import difflib
from pathlib import Path

from qlib.bundle_paths import BUNDLE, course_roots
from qlib.exams.source import Script, Source, helpers_of

FOLDER, DEFAULT_SPEC = "exams", "default.toml"
NO_BANK = (
    "There is no question bank here. The students' download has none. Work in a course folder "
    f"that has {FOLDER}/, or install the course from its repository or its wheel."
)


class Bank:
    """The file `my_question.py` holds the question `my-question`.

    The course around `spec`, if there is one, comes before the course around the working folder.
    """

    def __init__(self, spec: Path | None = None) -> None:
        roots = [root for root in course_roots(spec and spec.parent) if root != BUNDLE]
        self.folders = [root / FOLDER for root in [*roots, *course_roots()]]
        self.files = {
            path.stem.replace("_", "-"): path
            for folder in reversed(self.folders)
            for path in sorted(folder.glob("[!._]*.py"))
        }

    def names(self) -> list[str]:
        if not self.files:
            raise ValueError(NO_BANK)
        return sorted(self.files)

    def default_spec(self) -> Path:
        for folder in self.folders:
            if (folder / DEFAULT_SPEC).is_file():
                return folder / DEFAULT_SPEC
        missing = f"The bank has no {DEFAULT_SPEC}, so give a spec that lists the questions."
        raise ValueError(missing if self.files else NO_BANK)

    def source(self, choice: str | Path) -> Source:
        """The question of that name, or in that file."""
        if isinstance(choice, Path):
            return self.outside(Script.read(choice))
        if choice not in self.names():
            near = difflib.get_close_matches(choice, self.names(), n=1)
            advice = f"Did you mean {near[0]!r}?" if near else "`qlib questions` lists them."
            raise ValueError(f"The bank, {FOLDER}/, has no question named {choice!r}. {advice}")
        script = Script.read(self.files[choice])
        return Source(choice, script, self._helpers(script))

    def outside(self, script: Script) -> Source:
        """A question that is named by its file."""
        return Source(script.path.stem, script, self._helpers(script), script.path.as_posix())

    def _helpers(self, script: Script) -> tuple[Script, ...]:
        return helpers_of(script, [script.path.parent, *self.folders])
