"""Write a folder whole or not at all, never over someone's work, and out of git and the site."""

import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from itertools import chain, count
from pathlib import Path, PurePosixPath

from qlib.bundle_paths import course_folder
from qlib.course.folder import BOOK, replace_contents, write_whole

CHECKSUMS = ".checksums.json"
DRAFT = ".qlib-draft-"
# A file browser leaves these wherever it has looked.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
PUBLISHED = {*BOOK, "_build", "qlib"}


@contextmanager
def publish(out: Path, kind: str, keep: str | None = None) -> Iterator[Path]:
    """Yield a hidden draft folder, whose contents move to `out` if the block ends well.

    `out` may hold earlier output of the same `kind`, untouched since. It is replaced, provided
    that its files under `keep` all come out the same again.
    """
    out = out.resolve()
    _require_private(out)
    _earlier_output(out, kind)
    with _draft_for(out) as draft:
        yield draft
        files = {name: _checksum(path) for name, path in _files(draft)}
        (draft / CHECKSUMS).write_bytes(_listing(kind, files))
        for name, checksum in _earlier_output(out, kind).items():
            if keep and name.startswith(keep) and files.get(name) != checksum:
                raise ValueError(
                    f"{out} holds papers that may have been sat, and this run would change or "
                    f"remove {name}. Choose another folder."
                )
        _move(draft, out)


@contextmanager
def extend(out: Path, kind: str, merged: Sequence[str]) -> Iterator[Path]:
    """Yield a hidden draft folder, whose files join those of `out` if the block ends well.

    A file that someone has edited stays, and the new one is put beside it. Those in `merged` are
    made from the present ones, and always replace them. They go last, and in their order, so that
    a run which was killed can be repeated.
    """
    out = out.resolve()
    _require_private(out)
    with _draft_for(out) as draft:
        yield draft
        written = _written(out, kind)
        made = {name: path for name, path in _files(draft) if path.is_file()}
        del made[".gitignore"]
        for name in [*(n for n in made if n not in merged), *(n for n in merged if n in made)]:
            checksum = _checksum(made[name])
            target = name if name in merged else _unedited_name(out, name, checksum, written)
            if target != name:
                print(f"{out / name} has been edited, and stays. The new one is {target}.")
            (out / target).parent.mkdir(parents=True, exist_ok=True)
            made[name].replace(out / target)
            written[target] = checksum
        write_whole(_listing(kind, written), out / CHECKSUMS)


def _unedited_name(out: Path, name: str, checksum: str, written: dict[str, str]) -> str:
    """The first of a.csv, a-2.csv, a-3.csv and so on that holds nobody's work."""
    path = PurePosixPath(name)
    names = chain([name], (str(path.with_stem(f"{path.stem}-{k}")) for k in count(2)))
    return next(
        name
        for name in names
        if not (out / name).exists() or _checksum(out / name) in (checksum, written.get(name))
    )


@contextmanager
def _draft_for(out: Path) -> Iterator[Path]:
    # On the same disk as `out`, so that moving is renaming.
    home = next(folder for folder in [out, *out.parents] if folder.exists())
    draft = home / f"{DRAFT}{secrets.token_hex(4)}"
    try:
        draft.mkdir()
        (draft / ".gitignore").write_bytes(b"*\n")
        yield draft
    finally:
        try:
            shutil.rmtree(draft, ignore_errors=True)
        except KeyboardInterrupt:  # A stop may come during the tidying too.
            shutil.rmtree(draft, ignore_errors=True)
            raise


def _require_private(out: Path) -> None:
    course = course_folder(out)
    if course and out != course and (top := out.relative_to(course).parts[0]) in PUBLISHED:
        raise ValueError(f"The course's site publishes {top}/, so choose a folder outside it.")


def _earlier_output(out: Path, kind: str) -> dict[str, str]:
    """The checksums of what `out` holds, all of which must be this tool's own."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file. Choose a new or empty folder.")
    written, found = _written(out, kind), {}
    for name, path in _files(out):
        if name not in written or path.is_symlink() or _checksum(path) != written[name]:
            state = "has been edited" if name in written else "is there"
            raise ValueError(f"{out} holds other work: {name} {state}. Choose another folder.")
        found[name] = written[name]
    return found


def _written(out: Path, kind: str) -> dict[str, str]:
    try:
        return dict(json.loads((out / CHECKSUMS).read_bytes())[kind])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _listing(kind: str, checksums: dict[str, str]) -> bytes:
    return json.dumps({kind: checksums}, indent=0, sort_keys=True).encode()


def _files(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.iterdir()) if folder.exists() else []:
        if path.name.startswith(DRAFT) or path.name in LITTER or prefix + path.name == CHECKSUMS:
            continue
        if path.is_dir() and not path.is_symlink() and any(path.iterdir()):
            yield from _files(path, f"{prefix}{path.name}/")
        else:
            yield prefix + path.name, path


def _checksum(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _move(draft: Path, out: Path) -> None:
    if out.exists():
        (draft / "old").mkdir()
        replace_contents(out, draft, draft / "old")
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(out)
