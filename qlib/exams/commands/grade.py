"""`qlib grade`."""

import argparse
from pathlib import Path
from typing import Any

from qlib.exams.commands.shared import add_table_options, require_extra, table_options

SCALE_OPTIONS = ["rounding", "step", "pass_mark", "full_marks", "lode", "lode_as"]


def add_command(commands: Any) -> None:
    grade = commands.add_parser("grade", help="mark an exam or homework, and export the marks")
    grade.add_argument("folder", type=Path, metavar="DIR", help="made by `qlib exam`")
    grade.add_argument(
        "answers",
        type=Path,
        nargs="?",
        metavar="ANSWERS",
        help="a table of answers, a Moodle quiz's grades, or a folder or zip of notebooks; "
        "without it, the marks are renewed from what DIR holds",
    )
    grade.add_argument("--out", type=Path, metavar="MARKS", help="default: DIR/marks")
    grade.add_argument(
        "--replace",
        action="store_true",
        help="drop the earlier tables or quiz reports, or go back to an earlier notebook",
    )
    _add_scale_options(grade.add_argument_group("the scale, which is remembered"))
    _add_gradebook_options(grade.add_argument_group("gradebooks"))
    add_table_options(grade, "the answers")
    grade.set_defaults(run=_grade)


def _add_scale_options(group: Any) -> None:
    group.add_argument(
        "--scale", help='30L, a maximum such as 100, letters, polish, "pass=60 fail=0", or none'
    )
    group.add_argument("--rounding", choices=["nearest", "up", "down"], help="default: nearest")
    group.add_argument("--step", type=number, help="default: 1 for 30L, and otherwise 0.01")
    group.add_argument("--pass-mark", metavar="GRADE", help="the lowest that passes; 18 for 30L")
    group.add_argument(
        "--full-marks", type=number, metavar="POINTS", help="that give the maximum; default: all"
    )
    group.add_argument(
        "--lode", type=number, metavar="SCORE", help="before rounding; default: every point"
    )
    group.add_argument("--lode-as", type=number, metavar="N", help="in a gradebook; default: 30")


def _add_gradebook_options(group: Any) -> None:
    group.add_argument(
        "--gradebook", type=Path, metavar="EXPORT", help="from Moodle or Canvas, for its ids"
    )
    group.add_argument("--assignment", metavar="NAME", help="default: the exam's title")
    group.add_argument(
        "--unfinished", action="store_true", help="this once, export totals that are not final"
    )


def number(text: str) -> float:
    return float(text.replace(",", "."))


def _grade(arguments: argparse.Namespace) -> None:
    require_extra()
    from qlib.exams.grading import Request, grade

    request = Request(
        answers=arguments.answers,
        out=arguments.out,
        reading=table_options(arguments),
        scale=arguments.scale,
        scale_options={name: getattr(arguments, name) for name in SCALE_OPTIONS},
        gradebook=arguments.gradebook,
        assignment=arguments.assignment,
        unfinished=arguments.unfinished,
        replace=arguments.replace,
    )
    print(*grade(arguments.folder, request).lines(), sep="\n")
