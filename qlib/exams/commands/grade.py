"""`qlib grade`."""

import argparse
from pathlib import Path
from typing import Any

from qlib.exams.commands.shared import add_table_options, require_extra, table_options

MOST_ISSUES_SHOWN = 20


def add_command(commands: Any) -> None:
    grade = commands.add_parser("grade", help="mark the numeric answers to an exam")
    grade.add_argument("folder", type=Path, metavar="DIR", help="made by `qlib exam`")
    grade.add_argument("answers", type=Path, metavar="ANSWERS", help="CSV or xlsx")
    grade.add_argument("--out", type=Path, metavar="MARKS", help="default: DIR/marks")
    add_table_options(grade, "the answers")
    grade.set_defaults(run=_grade)


def _grade(arguments: argparse.Namespace) -> None:
    require_extra()
    from qlib.exams.grading import grade
    from qlib.exams.writing import counted

    out = arguments.out or arguments.folder / "marks"
    report = grade(arguments.folder, arguments.answers, out, **table_options(arguments))
    print(f"Marked {counted(report.marked, 'paper')}: see {out / 'marks.csv'}.")
    if report.without_answers:
        print(f"No answers were found for {counted(report.without_answers, 'paper')}.")
    if report.incomplete:
        print(f"Written work or unread answers await you in {counted(report.incomplete, 'paper')}.")
    for who, issue in report.issues[:MOST_ISSUES_SHOWN]:
        print(f"  {who}: {issue}" if who else f"  {issue}")
    if len(report.issues) > MOST_ISSUES_SHOWN:
        print(f"  The other {len(report.issues) - MOST_ISSUES_SHOWN} are in {out / 'issues.csv'}.")
