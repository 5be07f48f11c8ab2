"""`qlib mark`."""

import argparse
from pathlib import Path
from typing import Any

from qlib.exams.commands.shared import require_extra


def add_command(commands: Any) -> None:
    mark = commands.add_parser("mark", help="mark written work, and type answers, on a local page")
    mark.add_argument("folder", type=Path, metavar="DIR", help="made by `qlib exam`")
    mark.add_argument("--port", type=int, metavar="N", help="default: the last one, or any")
    mark.add_argument("--no-browser", action="store_true", help="only print the page's address")
    mark.set_defaults(run=_mark)


def _mark(arguments: argparse.Namespace) -> None:
    require_extra()
    from qlib.exams.marking_page.serving import serve

    serve(arguments.folder, arguments.port, not arguments.no_browser)
