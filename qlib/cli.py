"""The `qlib` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import contextlib
import io
import os
import sys
from importlib.metadata import version
from pathlib import Path

from qlib.course.stopping import Stopped, stop_on_signals


def _init(arguments: argparse.Namespace) -> None:
    from qlib.course.folder import init

    written, kept = init(arguments.folder)
    print(f"Wrote {len(written)} files in {arguments.folder}.")
    if kept:
        print(f"Kept {len(kept)} files that were already there; none was overwritten.")
    print("In that folder, `qlib lab` opens the notebooks and `qlib build` makes the site.")


def _update(arguments: argparse.Namespace) -> int:
    from qlib.course.folder import find_course
    from qlib.course.update.report import update

    return update(find_course(Path()), arguments.source, arguments.installed)


def _build(arguments: argparse.Namespace) -> None:
    from qlib.course import book, extras
    from qlib.course.folder import find_course

    course = find_course(arguments.folder)
    if arguments.pdf:
        extras.require(extras.TYPESETTING, "The PDF needs")
    if arguments.serve:
        from qlib.course.preview import serve

        with contextlib.suppress(KeyboardInterrupt):
            serve(course, arguments.port, arguments.pdf)
    else:
        print(f"Built {book.build(course, arguments.pdf) / 'index.html'}")


def _refresh(arguments: argparse.Namespace) -> int:
    from qlib.course.refresh import refresh

    failed = False
    for path, outcome in refresh(arguments.paths):
        print(f"{path.parent.name}/{path.name}: {outcome}", flush=True)
        failed |= outcome.startswith("failed")
    return int(failed)


def _notebooks(arguments: argparse.Namespace) -> None:
    from qlib.course.folder import find_course
    from qlib.course.selection import included_notebooks

    for path in included_notebooks(find_course(arguments.folder)):
        print(os.path.relpath(path))


def _lab(arguments: argparse.Namespace) -> None:
    from qlib.course.folder import find_course, init, is_download
    from qlib.course.lab import open_lab

    if is_download(arguments.folder):
        init(arguments.folder)
    open_lab(find_course(arguments.folder), arguments.lab_options)


def _check(arguments: argparse.Namespace) -> int:
    from qlib.course.tally import tallies

    failed = False
    for tally in tallies(arguments.notebooks):
        if tally.failure:
            print(f"qlib: {tally.failure}", file=sys.stderr, flush=True)
            failed = True
        print(tally, flush=True)
    return int(failed)


def _parser() -> argparse.ArgumentParser:
    from qlib.exams.commands import add_commands as add_exam_commands

    parser = argparse.ArgumentParser(prog="qlib", description="Work with the regression course.")
    parser.add_argument("--version", action="version", version=version("qlib-course"))
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    here = Path()

    init = commands.add_parser("init", help="lay out the course in a folder; never overwrites")
    init.add_argument("folder", type=Path, metavar="DIR")
    init.set_defaults(run=_init)

    update = commands.add_parser("update", help="get corrections and solutions; keeps your work")
    origin = update.add_mutually_exclusive_group()
    origin.add_argument(
        "source", nargs="?", metavar="SITE_OR_ZIP", help="the course's address, or its download"
    )
    origin.add_argument("--installed", action="store_true", help="use the installed library")
    update.epilog = (
        "Run it in your course folder. With no argument it uses the site that you last named, "
        "or else the installed library."
    )
    update.set_defaults(run=_update)

    lab = commands.add_parser("lab", help="open the course in JupyterLab")
    lab.add_argument("folder", type=Path, nargs="?", default=here, metavar="DIR")
    lab.epilog = "Other options, written as --port=8899 or --no-browser, go to JupyterLab."
    lab.set_defaults(run=_lab)

    check = commands.add_parser("check", help="run exercise notebooks and sum up your progress")
    check.add_argument(
        "notebooks", type=Path, nargs="+", metavar="PATH", help="notebooks or folders"
    )
    check.set_defaults(run=_check)

    build = commands.add_parser("build", help="build the site into _build/html")
    build.add_argument("folder", type=Path, nargs="?", default=here, metavar="DIR")
    build.add_argument("--pdf", action="store_true", help="also typeset the book as book.pdf")
    build.add_argument("--serve", action="store_true", help="show it here, and rebuild on saves")
    build.add_argument("--port", type=int, default=8000, help="for --serve (default: 8000)")
    build.set_defaults(run=_build)

    refresh = commands.add_parser("refresh", help="re-run notebooks and regenerate the exercises")
    refresh.add_argument(
        "paths", type=Path, nargs="*", default=[here], metavar="PATH", help="notebooks or folders"
    )
    refresh.set_defaults(run=_refresh)

    notebooks = commands.add_parser("notebooks", help="list the included chapters' notebooks")
    notebooks.add_argument("folder", type=Path, nargs="?", default=here, metavar="DIR")
    notebooks.set_defaults(run=_notebooks)

    add_exam_commands(commands)
    return parser


def _run(argv: list[str] | None) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown and arguments.run is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    arguments.lab_options = unknown
    return arguments.run(arguments) or 0


def main(argv: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot encode ✓ or τ.
        sys.stdout.reconfigure(errors="replace")
    try:
        with stop_on_signals():
            return _run(argv)
    except (ValueError, OSError) as error:
        print(f"qlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        return stop.exit_status if isinstance(stop, Stopped) else 130
