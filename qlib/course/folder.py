"""A course folder: find one, read its settings, or lay out a new one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from qlib.bundle_paths import BUNDLE, CHECKS, PACKAGE, course_folder

BOOK = ["_config.yml", "_toc.yml", "index.md", "LICENSE"]
BOOK += ["_static", "chapters", "data", "exercises", "pages", "slides", "solutions"]
BANK = ["exams/*.py", "exams/default.toml", "exams/homework/*.toml", "exams/translations/*/*.po"]
PACKAGING = ["pyproject.toml", "requirements.txt", "README.md"]
# Where an installed library, and so the site's download, keeps the course.
BUNDLED = Path("qlib", "bundle")
DOWNLOAD = "qlib-course"
WORKFLOW = Path(".github", "workflows", "publish.yml")


def is_download(folder: Path) -> bool:
    """Whether the site's download was unzipped here."""
    return (folder / BUNDLED / "_config.yml").is_file()


def find_course(start: Path) -> Path:
    """The course folder that `start` is, or lies inside."""
    if not start.exists():
        raise ValueError(f"{start} does not exist.")
    if folder := course_folder(start):
        return folder
    if is_download(start):
        raise ValueError(f"{start.resolve()} has no notebooks yet. Run `qlib init .` there first.")
    raise ValueError(
        f"{start.resolve()} is not in a course folder. Go to one, or make one with `qlib init DIR`."
    )


def settings(course: Path) -> dict[str, Any]:
    try:
        return yaml.safe_load((course / "_config.yml").read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"_config.yml is not valid YAML: {error}") from None


def files(root: Path, names: list[str]) -> Iterator[Path]:
    """The files at or under `names`, relative to `root`, without caches and hidden files."""
    for name in names:
        for path in [root / name, *sorted((root / name).rglob("*"))]:
            relative = path.relative_to(root)
            if path.is_file() and not any(p.startswith((".", "__pyc")) for p in relative.parts):
                yield relative


def write_whole(content: bytes, path: Path, durable: bool = False) -> None:
    """Write the file in one step, so that an interruption leaves neither half of it nor a draft.

    A durable file is on the disk before it replaces the old one, in case the power fails.
    """
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.unlink(missing_ok=True)  # Left by a process that was killed, or a link.
        with draft.open("xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_contents(folder: Path, draft: Path, old: Path, keep: str = "") -> None:
    """Move what `folder` holds to `old`, and what `draft` holds to `folder`; or else move nothing.

    The folder itself stays, since a shell or a server may be in it. So does its entry `keep`.
    """
    moves = [
        (path, target / path.name)
        for origin, target in [(folder, old), (draft, folder)]
        for path in sorted(origin.iterdir())
        if path not in (draft, old) and path.name != keep
    ]
    begun = []
    try:
        for origin, target in moves:
            begun.append((origin, target))  # First, since Ctrl-C may come between two lines.
            origin.rename(target)
    except BaseException:  # Windows will not move a file that is open.
        for origin, target in reversed(begun):
            if not origin.exists():
                target.rename(origin)
        raise


def _bundled() -> Iterator[Path]:
    """The installed course's files. A download may add some, such as a lecturer's pictures."""
    if PACKAGE.parent == BUNDLE:  # A checkout, which holds more than the course.
        names = BOOK + [
            str(path.relative_to(BUNDLE)) for name in BANK for path in BUNDLE.glob(name)
        ]
    else:
        names = [path.name for path in BUNDLE.iterdir() if path.name not in PACKAGING]
    return files(BUNDLE, sorted(names))


def library_files() -> list[Path]:
    """The installed library's files, without the course that it carries."""
    return [path for path in files(PACKAGE.parent, ["qlib"]) if BUNDLED not in path.parents]


def installed_course() -> dict[Path, bytes]:
    """What `init` lays out. A lecturer's library, which has the questions, adds the workflow."""
    course = {name: (BUNDLE / name).read_bytes() for name in _bundled()}
    if (BUNDLE / "exams").is_dir():
        course[WORKFLOW] = (PACKAGE / "course" / WORKFLOW.name).read_bytes()
    return course


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the course into `folder`. Returns the files written, and those found there and kept."""
    from qlib.course.update import record  # It writes with this module's functions.

    course, written, kept = installed_course(), [], []
    if is_download(folder):
        # A student's copy of a check would hide the corrected one in the next download.
        record.drop_overtaken_checks(folder, course)
        course = {name: course[name] for name in course if not name.is_relative_to(CHECKS)}
    for name, content in course.items():
        target = folder / name
        if target.exists() or target.is_symlink():
            kept.append(name)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            # Contents only: a read-only install must not give the student read-only notebooks.
            write_whole(content, target)
            written.append(name)
        if folder.resolve() != BUNDLE and target.is_file() and target.read_bytes() == content:
            record.remember(folder, name, record.Version.of(name, content))
    return written, kept
