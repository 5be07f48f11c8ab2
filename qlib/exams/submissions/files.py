"""List the files in a folder or a zip, and in the zips within. Nothing is extracted to disk."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from qlib.exams.folder import LITTER
from qlib.exams.submissions.ipynb import UnmarkableError

MB = 2**20
LARGEST_NOTEBOOK, LARGEST_INNER_ZIP, LARGEST_TOTAL = 50 * MB, 200 * MB, 4096 * MB
MOST_FILES, MOST_INNER_NOTEBOOKS = 100_000, 20
# Notebooks shrink less than twentyfold. Only a small one, of repeated output, may shrink more.
MOST_SHRINKING, SMALL = 100, 5 * MB
DEEPEST = 2
NOTEBOOK = re.compile(r"\.ipynb( ?\(\d+\)|-\d+)?(\.txt|\.json)?$", re.IGNORECASE)
UNWANTED = re.compile(r"(^|/)(__MACOSX/|\.ipynb_checkpoints/|\.git/|\.?venv/|\._)")
ZIP_FAULTS = (BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


class File(NamedTuple):
    """`read` works until the next file is asked for. It is None for a file of another kind."""

    path: str
    read: Callable[[], bytes] | None


class Allowance:
    """The bytes that a zip on the disk may still unpack to, with all the zips inside it."""

    def __init__(self, path: Path) -> None:
        self.left = min(LARGEST_TOTAL, LARGEST_NOTEBOOK + MOST_SHRINKING * path.stat().st_size)
        self.refusal = f"{path.name} is too large: it unpacks to over {self.left // MB} MB."

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise ValueError(self.refusal)


def holds_notebooks(path: Path) -> bool:
    return path.is_dir() or _is_zip(path.name) or bool(NOTEBOOK.search(path.name))


def files_in(path: Path) -> Iterator[File]:
    if not path.exists():
        raise ValueError(f"There is no file or folder {path}.")
    if path.is_dir():
        yield from _in_folder(path)
    elif _is_zip(path.name):
        try:
            with _opened(path) as archive:
                yield from _in_zip(archive, "", 1, Allowance(path))
        except UnmarkableError as error:
            raise ValueError(f"{path.name} cannot be read: {error}.") from None
    else:  # Its folder may say who handed it in.
        yield File(f"{path.absolute().parent.name}/{path.name}", partial(_read_file, path))


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_wanted(name: str) -> bool:
    return not UNWANTED.search(name) and name.rpartition("/")[2] not in LITTER


def _in_folder(folder: Path) -> Iterator[File]:
    paths = []
    for path in folder.rglob("*"):
        paths.append(path)
        if len(paths) > MOST_FILES:
            raise ValueError(f"{folder} has over {MOST_FILES} files. Name the submissions' folder.")
    for path in sorted(paths):
        name = path.relative_to(folder).as_posix()
        if not path.is_file() or not _is_wanted(name):
            continue
        if _is_zip(name):
            yield from _in_inner_zip(partial(_opened, path), name, 1, Allowance(path))
        else:
            yield File(name, partial(_read_file, path) if NOTEBOOK.search(name) else None)


def _read_file(path: Path) -> bytes:
    try:
        _require_size(path.stat().st_size, LARGEST_NOTEBOOK)
        return path.read_bytes()
    except OSError as error:
        raise UnmarkableError("unreadable file", str(error)) from None


def _require_size(size: int, largest: int) -> None:
    if size > largest:
        raise UnmarkableError("file too large", f"it has over {largest // MB} MB")


def _opened(source: Path | IO[bytes]) -> ZipFile:
    try:
        return ZipFile(source)
    except ZIP_FAULTS as error:
        raise UnmarkableError("corrupt zip", str(error)) from None


def _in_zip(archive: ZipFile, prefix: str, depth: int, allowance: Allowance) -> Iterator[File]:
    members = _members(archive)
    wanted = [member for name, member in members if NOTEBOOK.search(name) or _is_zip(name)]
    if depth > 1 and len(wanted) > MOST_INNER_NOTEBOOKS:
        raise UnmarkableError("file too large", f"it has over {MOST_INNER_NOTEBOOKS} notebooks")
    allowance.spend(sum(member.file_size for member in wanted if _fault(member) is None))
    for name, member in members:
        read = partial(_read_member, archive, member)
        if _is_zip(name):
            yield from _in_inner_zip(
                partial(_opened_member, read), prefix + name, depth + 1, allowance
            )
        else:
            yield File(prefix + name, read if NOTEBOOK.search(name) else None)


def _members(archive: ZipFile) -> list[tuple[str, ZipInfo]]:
    if len(archive.infolist()) > MOST_FILES:
        raise UnmarkableError("file too large", f"it has over {MOST_FILES} files")
    named = [(member.filename.replace("\\", "/"), member) for member in archive.infolist()]
    files = [(name, m) for name, m in named if _is_wanted(name) and not name.endswith("/")]
    return sorted(files, key=lambda pair: pair[0])


def _opened_member(read: Callable[[], bytes]) -> ZipFile:
    return _opened(io.BytesIO(read()))


def _in_inner_zip(
    opener: Callable[[], ZipFile], name: str, depth: int, allowance: Allowance
) -> Iterator[File]:
    """A fault of a student's zip is that student's alone: it comes up when the file is read."""
    try:
        if depth > DEEPEST:
            raise UnmarkableError("unreadable file", "it is in too many zips")
        with opener() as archive:
            yield from _in_zip(archive, f"{name}/", depth, allowance)
    except UnmarkableError as error:
        yield File(name, partial(_raise, error))


def _raise(error: Exception) -> bytes:
    raise error


def _fault(member: ZipInfo) -> UnmarkableError | None:
    largest = LARGEST_INNER_ZIP if _is_zip(member.filename) else LARGEST_NOTEBOOK
    if member.file_size > largest:
        return UnmarkableError("file too large", f"it has over {largest // MB} MB")
    if member.file_size > max(SMALL, MOST_SHRINKING * member.compress_size):
        return UnmarkableError("file too large", f"it unpacks to {MOST_SHRINKING} times its size")
    # Python unpacks the other methods with no bound on memory.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.flag_bits & 1:
        return UnmarkableError("unreadable file", "it has a password, or an unusual compression")
    return None


def _read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    if fault := _fault(member):
        raise fault
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # A bound, in case the stated size is false.
    except ZIP_FAULTS as error:
        raise UnmarkableError("corrupt zip", str(error)) from None
