"""`qlib exam`."""

import argparse
import secrets
import sys
from pathlib import Path
from typing import Any

from qlib.exams.commands.shared import add_table_options, require_extra, table_options

SHORTEST_SAFE_SEED = 12


def add_command(commands: Any) -> None:
    exam = commands.add_parser("exam", help="make exam papers, their solutions and a key")
    exam.add_argument(
        "spec", type=Path, nargs="?", metavar="SPEC.toml", help="default: exams/default.toml"
    )
    exam.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    who = exam.add_mutually_exclusive_group()
    who.add_argument("--variants", type=int, metavar="N", help="numbered papers (default: 1)")
    who.add_argument("--roster", type=Path, metavar="FILE", help="CSV or xlsx: id and name")
    how = exam.add_mutually_exclusive_group()
    how.add_argument("--seed", metavar="S", help="default: a secret one, drawn and recorded")
    how.add_argument("--original", action="store_true", help="use each question's original numbers")
    how.add_argument(
        "--from", type=Path, dest="old", metavar="OLD", help="solve the papers in OLD again"
    )
    exam.add_argument(
        "--latest", action="store_true", help="use today's questions, not the stored copies"
    )
    exam.add_argument("--jobs", type=int, default=-1, metavar="N", help="default: every core")
    add_table_options(exam, "the roster").add_argument(
        "--name-column", action="append", metavar="HEADER", help="repeat it for a name in parts"
    )
    exam.set_defaults(run=_exam)


def _exam(arguments: argparse.Namespace) -> None:
    if arguments.spec is None and arguments.old is None and not arguments.out.exists():
        from qlib.exams.bank import Bank

        Bank().default_spec()  # Where there is no bank, installing the extra would not help.
    require_extra()
    if arguments.jobs == 0:
        raise ValueError("--jobs must be at least 1.")
    if arguments.old is None:
        _draw(arguments)
    else:
        _regenerate(arguments)
    _describe(arguments.out)


def _draw(arguments: argparse.Namespace) -> None:
    from qlib.exams import build, records, roster, spec
    from qlib.exams.stored import StoredExam

    out, jobs, earlier = arguments.out, arguments.jobs, None
    if (out / records.MANIFEST).is_file():  # Students are being added.
        earlier = StoredExam(out, arguments.latest)
    seed = None if arguments.original else _seed(arguments.seed)
    if seed and earlier and earlier.manifest.seed != seed:
        raise ValueError(
            f"{out} holds an exam with another seed. Choose another folder; or, to add students, "
            f"pass --seed with the seed in its {records.MANIFEST.as_posix()}."
        )
    exam = spec.read_spec(arguments.spec, earlier)
    if arguments.roster is not None:
        names, options = arguments.name_column or (), table_options(arguments)
        students = roster.read_roster(arguments.roster, name_columns=names, **options)
    else:
        students = roster.numbered(1 if arguments.variants is None else arguments.variants)
    build.make_exam(exam, students, seed, out, jobs)


def _describe(out: Path) -> None:
    from qlib.exams import records
    from qlib.exams.render.moodle import maximum_mark
    from qlib.exams.writing import counted, show

    students = records.read_manifest(out).students
    print(f"Wrote {counted(len(students), 'paper')} in {out / 'students'}.")
    print(f"To print them all, two-sided, open {out / 'instructor' / 'all-papers.pdf'}.")
    print(f"Keep {out / 'instructor'} private: it has the solutions, the key and the seed.")
    marks = map(maximum_mark, records.read_paper(out, students[0]).questions)
    listed = ", ".join(f"Q{number} to {show(mark)}" for number, mark in enumerate(marks, start=1))
    print(f"In a Moodle quiz, set the maximum mark of {listed}.")


def _seed(given: str | None) -> str:
    seed = secrets.token_hex(16) if given is None else given.strip()
    if not seed:
        raise ValueError("--seed is empty.")
    if len(seed) < SHORTEST_SAFE_SEED:
        print("Students can guess a short seed. For a real exam, omit --seed.", file=sys.stderr)
    return seed


def _regenerate(arguments: argparse.Namespace) -> None:
    from qlib.exams import build, records, spec
    from qlib.exams.stored import StoredExam
    from qlib.exams.writing import counted

    if arguments.roster is not None or arguments.variants is not None:
        raise ValueError("--from takes its students from OLD, so omit --roster and --variants.")
    earlier = StoredExam(arguments.old, arguments.latest, take_edits=True)
    exam = spec.read_spec(arguments.spec, earlier, with_data=False)
    build.regenerate(earlier, exam, arguments.out, arguments.jobs)
    changed = records.changed_keys(arguments.old, arguments.out)
    print(f"The key has changed in {counted(changed, 'paper')}.")
