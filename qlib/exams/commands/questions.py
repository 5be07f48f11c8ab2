"""`qlib questions`."""

import argparse
import sys
from typing import Any

from qlib.exams.commands.shared import require_extra


def add_command(commands: Any) -> None:
    questions = commands.add_parser("questions", help="list exam questions, or stress-test them")
    questions.add_argument(
        "which", nargs="*", metavar="NAME|FILE.py|SPEC.toml", help="default: the whole bank"
    )
    questions.add_argument("--stress", action="store_true", help="look for faults on many seeds")
    questions.add_argument("--seeds", type=int, default=100, metavar="N", help="default: 100")
    questions.set_defaults(run=_questions)


def _questions(arguments: argparse.Namespace) -> int:
    require_extra()
    from qlib.exams.bank import Bank
    from qlib.exams.spec import entries_of
    from qlib.exams.stress import stress

    if arguments.seeds < 1:
        raise ValueError("--seeds must be at least 1.")
    entries, failed = [], False
    for name in arguments.which or Bank().names():
        try:
            entries += entries_of(name)
        except (ValueError, OSError) as error:  # One broken file must not hide the others.
            print(f"qlib: {error}", file=sys.stderr, flush=True)
            failed = True
    if not arguments.which:
        entries.sort(key=lambda entry: entry.source.question.chapter or 0)
    for entry in entries:
        name, question = entry.source.name, entry.source.question
        if arguments.stress:
            faults = stress(entry, arguments.seeds)
            failed |= bool(faults)
            print(
                f"{name}:", *faults or ["no fault found"], sep="\n  " if faults else " ", flush=True
            )
        else:
            chapter = f"chapter {question.chapter}" if question.chapter else ""
            print(f"{name:23} {chapter:11}{'data' if question.data else 'hand':6}{question.title}")
    return int(failed)
