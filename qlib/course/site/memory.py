"""Keep the last good build's work for the next one, as long as only pages have changed since.

Files are compared by content. Sphinx trusts their dates, which a restored or unzipped file defeats.
A build works on a copy of the memory, so one that fails or is stopped cannot spoil it.
"""

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from pprint import pformat
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from qlib.bundle_paths import BUNDLE, CHECKS, PACKAGE
from qlib.course.folder import files
from qlib.course.site.draft import MARKER, REPLACE, is_own_folder, new_draft
from qlib.course.site.release import RELEASE

FINGERPRINT = "fingerprint"


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def file_digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def remembered(app: Sphinx, name: str, inputs: object, make: Callable[[], Any]) -> Any:
    """What `make` gives, which JSON must hold. The last build's counts if it had these inputs."""
    kept, key = Path(app.doctreedir, f"{digest(name)}.json"), digest(inputs)
    if kept.exists() and (before := json.loads(kept.read_bytes()))["key"] == key:
        return before["made"]
    made = make()
    kept.write_text(json.dumps({"key": key, "made": made}))
    return made


def _shared_inputs(app: Sphinx) -> Iterator[Path]:
    """The files that any page may depend on without saying so."""
    course, config = Path(app.srcdir), app.config
    yield from (PACKAGE / path for path in files(PACKAGE, ["."]) if path.parts[0] != "bundle")
    yield course / config.external_toc_path
    folders = [course / name for name in (*config.html_static_path, *config.templates_path)]
    folders += [root / name for root in (course, BUNDLE) for name in ("data", CHECKS)]
    for folder in dict.fromkeys(folders):
        yield from (folder.parent / path for path in files(folder.parent, [folder.name]))
    for extension in app.extensions.values():
        yield Path(extension.module.__file__ or "")


def _fingerprint(app: Sphinx) -> str:
    """Stands for everything but the pages' text: settings, the list of pages, code and data."""
    # So narrow a width makes pformat sort each set.
    settings = pformat({item.name: item.value for item in app.config}, width=1)
    return digest(
        [
            os.fspath(app.srcdir),
            re.sub(r" at 0x\w+", "", settings),
            [(path, file_digest(path)) for path in _shared_inputs(app)],
            sorted(found.name for place in sys.path for found in Path(place).glob("*.dist-info")),
            sys.version,
            app.config.html_last_updated_fmt is not None and date.today(),
        ]
    )


def _recall(app: Sphinx, config: Config) -> None:
    site, memory = Path(app.outdir), Path(app.doctreedir)
    if not is_own_folder(site):
        (memory / "environment.pickle").unlink(missing_ok=True)
        return
    fingerprint, copy = _fingerprint(app), new_draft(site)
    if (memory / FINGERPRINT).is_file() and (memory / FINGERPRINT).read_text() == fingerprint:
        shutil.copytree(memory, copy, dirs_exist_ok=True)
    else:
        for cache in (memory, site.with_name("jupyter_execute")):
            shutil.rmtree(cache, ignore_errors=True)
    app.doctreedir = type(app.doctreedir)(copy)

    def remember(app: Sphinx, error: Exception | None) -> None:
        # A page that is not read again would not repeat its warning.
        if error is None and not app._warncount and app.builder.name == "html":
            (copy / MARKER).unlink()
            (copy / FINGERPRINT).write_text(fingerprint)
            if memory.exists():
                memory.rename(new_draft(site) / memory.name)
            copy.rename(memory)
            app.doctreedir = type(app.doctreedir)(memory)

    app.connect("build-finished", remember, priority=REPLACE + 1)


def setup(app: Sphinx) -> None:
    # Before any check can stop the build, so that what is now withheld is forgotten even then.
    app.connect("config-inited", _recall, priority=RELEASE + 2)
