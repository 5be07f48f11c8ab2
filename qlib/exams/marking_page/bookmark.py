"""The page's address and the marker's place, kept so that a restart resumes both."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from qlib.exams.marks.store import WORK

FILE = WORK.with_name("marking-page.json")


class Place(BaseModel):
    student: str = ""
    part: str = ""
    whole: bool = False
    anonymous: bool = False


class Bookmark(BaseModel):
    """With the same port and secret, a tab that outlived the server saves what it was holding."""

    folder: str
    port: int = 0
    secret: str = Field(default_factory=lambda: secrets.token_urlsafe(24), pattern=r"^[\w-]{32}$")
    place: Place = Place()

    @classmethod
    def of(cls, exam: Path) -> "Bookmark":
        """A copy of the folder gets another address, so that no old tab writes into it."""
        fresh = cls(folder=str(exam.resolve()))
        with suppress(FileNotFoundError, ValueError):
            kept = cls.model_validate_json((exam / FILE).read_bytes())
            if kept.folder == fresh.folder:
                return kept
            fresh.place = kept.place
        return fresh

    def save(self) -> None:
        """Only its owner can read a temporary file, and it stays so."""
        path = self.folder / FILE
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
            draft.write(self.model_dump_json().encode())
        Path(draft.name).replace(path)
