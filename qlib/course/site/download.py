"""Put the course on the site as one archive, which installs with `pip install .`.

The notebooks lie inside the library, as in a wheel, and `qlib lab` copies out those that the
student lacks. So unzipping over a folder that is in use touches none of the student's files.
"""

import json
import tomllib
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sphinx.application import Sphinx

from qlib.bundle_paths import BUNDLE, PACKAGE
from qlib.course.edition.markdown import escaped
from qlib.course.edition.scope import Edition
from qlib.course.folder import BUNDLED, DOWNLOAD, PACKAGING, files, library_files
from qlib.course.site.contents import course_files
from qlib.course.site.edition import as_given

README = """\
In a terminal in this folder, with a virtual environment active:

    pip install .
    qlib lab

`qlib lab` makes the folders `chapters`, `exercises` and `solutions` here. Work in those.

To get corrections and new solutions, and keep your answers, give the site's address to:

    qlib update ADDRESS

The site's home page has every step, under "Run it yourself". The licence is `qlib/bundle/LICENSE`.
"""


def _contents(app: Sphinx) -> dict[Path, bytes]:
    package = (
        {path: PACKAGE.parent / path for path in library_files()}
        | {BUNDLED / path: source for path, source in course_files(app).items()}
        | {BUNDLED / path: BUNDLE / path for path in files(BUNDLE, PACKAGING)}
    )
    edition, names = app.config.edition, sorted(path.as_posix() for path in package)
    return {path: _content(app, path, source) for path, source in package.items()} | {
        Path("README.md"): _readme(edition).encode(),
        Path("pyproject.toml"): _pyproject(names, edition.title).encode(),
        Path("requirements.txt"): (BUNDLE / "requirements.txt").read_bytes(),
    }


def _content(app: Sphinx, path: Path, source: Path) -> bytes:
    page = path.relative_to(BUNDLED) if BUNDLED in path.parents else path
    is_deck = page.suffix == ".md" and page in app.config.edition.pages
    is_page = (is_deck or page in app.config.published_pages) and source == app.srcdir / page
    return as_given(app, page) if is_page else source.read_bytes()


def _readme(edition: Edition) -> str:
    byline = f"By {escaped(edition.author)}\n\n" if edition.author else ""
    return f"# {escaped(edition.title)}\n\n{byline}{README}"


def _pyproject(package: list[str], title: str) -> str:
    """Our own settings, naming each file, so that none left by an older download is installed."""
    ours = tomllib.loads((BUNDLE / "pyproject.toml").read_text(encoding="utf-8"))
    licences = [BUNDLED / pattern for pattern in ours["project"]["license-files"]]
    present = [path for path in licences if any(Path(name).match(str(path)) for name in package)]
    tables = {
        "build-system": ours["build-system"],
        "project": ours["project"]
        | {"license-files": [path.as_posix() for path in present]}
        | {"description": " ".join(title.split())},
        "tool.hatch.build.targets.wheel": {"only-include": package, "dev-mode-dirs": ["."]},
    }
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return "[\n" + "".join(f"    {_toml(item)},\n" for item in value) + "]"
    return json.dumps(value, ensure_ascii=False)


def _write_archive(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    with ZipFile(Path(app.outdir, f"{DOWNLOAD}.zip"), "w") as archive:
        for path, content in sorted(_contents(app).items()):
            entry = ZipInfo(f"{DOWNLOAD}/{path.as_posix()}")  # Undated, so builds are reproducible.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)


def setup(app: Sphinx) -> None:
    app.connect("build-finished", _write_archive)
