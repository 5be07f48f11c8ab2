"""Build the site from the notebooks' stored outputs, and show it on this machine."""

import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from qlib.course.chapter_lists import refuse_unreadable
from qlib.course.pdf import WANTED

# Jupyter Book has no `-m` entry, and its script need not be on PATH. Sphinx prints each cause
# itself, so the traceback after it adds nothing.
JUPYTER_BOOK = """
import atexit, gc, sys
# If it finds this package, jsonschema spends a second on a grammar that no build uses.
sys.modules["rfc3987_syntax"] = None
# A build keeps nearly all that it makes, so frequent collections would only cost time.
gc.set_threshold(500_000)
atexit.register(gc.freeze)
from jupyter_book.cli.main import main
sys.tracebacklimit = 0
main()
"""
DRAFT = ".draft-"
NOTE = "Note: "


def build(course: Path, pdf: bool = False) -> Path:
    """Build every page, treating warnings as errors, and return the site's folder."""
    refuse_unreadable(course)
    options = ["--warningiserror", "--keep-going", "--quiet"]
    try:
        built = subprocess.run(
            # With -P, a folder called qlib in the working directory cannot replace the library.
            [sys.executable, "-P", "-c", JUPYTER_BOOK, "build", str(course), *options],
            env=os.environ | {"PYTHONUTF8": "1", WANTED: "1" if pdf else ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except KeyboardInterrupt:  # `run` has killed the builder, which could not tidy up.
        remove_drafts(course / "_build")
        raise
    if built.returncode:
        raise ValueError(f"The book did not build.\n{built.stdout}")
    for line in built.stdout.splitlines():
        if line.startswith(NOTE):
            print(line)
    return site_of(course)


def site_of(course: Path) -> Path:
    return course / "_build" / "html"


def remove_drafts(builds: Path) -> None:
    for draft in builds.glob(f"{DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Keep the terminal clear of a line per request."""


def server(site: Path, port: int, handler: type = QuietHandler) -> ThreadingHTTPServer:
    """A web server for `site` that only this machine can reach. Port 0 takes any free port."""
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(handler, directory=str(site)))
    except (OSError, OverflowError) as error:
        raise ValueError(f"Port {port} cannot be used ({error}). Try another --port.") from None
