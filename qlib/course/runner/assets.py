"""Write the runner's files into the site: Python, the library, the checks, tables and sheets."""

import io
import json
import shutil
from collections.abc import Callable, Iterable
from importlib.metadata import files as installed_files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import lazy_loader

from qlib.bundle_paths import PACKAGE
from qlib.course.checks.loading import check_file, check_path
from qlib.course.folder import BUNDLED
from qlib.course.runner import runtime
from qlib.course.runner.plan import Sheet

FOLDER = Path("_static", "runner")
STATIC = Path(__file__).with_name("static")
# The files of the library that run in the page, as they are.
LIBRARY = ["__init__.py*", "bundle_paths.py", "datasets.py", "textbook/*.py"]
LIBRARY += ["course/__init__.py*", "course/checks/*.py"]
LIBRARY += ["course/runner/__init__.py", "course/runner/inside/*.py"]
# A page's script imports the first two, so only the others can be counted as they arrive.
FETCHED = ["pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json", "numpy.zip"]


def write_pages_files(site: Path, read: Callable[[Path], bytes], sheets: list[Sheet]) -> None:
    """What the pages use whether or not Python can run in them. `read` gives a page's file."""
    (site / FOLDER / "sheets").mkdir(parents=True, exist_ok=True)
    for path in STATIC.glob("[!.]*.*"):
        shutil.copyfile(path, site / FOLDER / path.name)
    for sheet in sheets:
        name = f"{sheet.name}.ipynb"
        notebook = json.loads(read(Path("exercises", name)))
        keys = {cell.key: place for place, cell in enumerate(sheet.cells) if cell.key}
        notebook["metadata"].setdefault("qlib", {})["answers"] = keys
        (site / FOLDER / "sheets" / name).write_text(json.dumps(notebook), encoding="utf-8")


def write_python(
    site: Path, course: Path, sheets: list[Sheet], tables: dict[str, Path], cached: Path
) -> None:
    """Large files are named by their content, so that a browser may keep them for ever."""
    folder = site / FOLDER
    (folder / cached.name).mkdir(exist_ok=True)
    for name in runtime.FILES:
        shutil.copyfile(
            cached / name, folder / ("" if name == runtime.EDITOR else cached.name) / name
        )
    for table in tables.values():
        shutil.copyfile(table, folder / table.name)
    (folder / "library.zip").write_bytes(_archive(_library() | _checks(course, sheets)))
    manifest = {
        "python": cached.name,
        "bytes": sum((cached / name).stat().st_size for name in FETCHED),
        "tables": {key: table.name for key, table in sorted(tables.items())},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")


def _library() -> dict[Path, Path]:
    ours = (path for pattern in LIBRARY for path in PACKAGE.glob(pattern))
    files = {path.relative_to(PACKAGE.parent): path for path in ours}
    files[Path("lazy_loader", "__init__.py")] = Path(lazy_loader.__file__)
    for path in installed_files("lazy_loader") or []:
        if path.name.startswith("LICENSE"):
            files[Path("lazy_loader", path.name)] = Path(path.locate())
    return files


def _checks(course: Path, sheets: Iterable[Sheet]) -> dict[Path, Path]:
    cells = (cell for sheet in sheets for cell in sheet.offered)
    chapters = {exercise.partition(".")[0] for cell in cells for exercise in cell.checks}
    found = {BUNDLED / check_file(chapter): check_path(chapter, course) for chapter in chapters}
    return {name: path for name, path in found.items() if path}


def _archive(files: dict[Path, Path]) -> bytes:
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, path in sorted(files.items()):
            archive.writestr(ZipInfo(name.as_posix()), path.read_bytes(), ZIP_DEFLATED)
    return content.getvalue()
