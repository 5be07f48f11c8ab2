"""`qlib exam`."""

import argparse
import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qlib.exams.commands.shared import add_table_options, require_extra, table_options

if TYPE_CHECKING:
    from qlib.exams.roster import Student

SHORTEST_SAFE_SEED = 12


def add_command(commands: Any) -> None:
    exam = commands.add_parser("exam", help="make exam or homework papers, solutions and a key")
    what = exam.add_mutually_exclusive_group()
    what.add_argument(
        "spec", type=Path, nargs="?", metavar="SPEC.toml", help="default: exams/default.toml"
    )
    what.add_argument("--homework", metavar="N", help="a chapter's homework, in exams/homework/")
    exam.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="a new folder, or one to add students to",
    )
    exam.add_argument("--language", metavar="CODE", help="such as it (default: the spec's)")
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
    if arguments.homework is not None:
        from qlib.exams.homework import homework_spec

        arguments.spec = homework_spec(arguments.homework)
    if arguments.spec is None and arguments.old is None and not arguments.out.exists():
        from qlib.exams.bank import Bank

        Bank().default_spec()  # Where there is no bank, installing the extra would not help.
    require_extra()
    if arguments.jobs == 0:
        raise ValueError("--jobs must be at least 1.")
    from qlib.exams.records import MANIFEST

    if arguments.old is not None:
        _regenerate(arguments)
    elif (arguments.out / MANIFEST).is_file():
        _add(arguments)
    else:
        _draw(arguments)


def _draw(arguments: argparse.Namespace) -> None:
    from qlib.exams import build, spec

    seed = None if arguments.original else _seed(arguments.seed)
    exam = spec.read_spec(arguments.spec, language=arguments.language)
    students = _class(arguments)
    build.make_exam(exam, students, seed, arguments.out, arguments.jobs)
    _describe(arguments.out)


def _add(arguments: argparse.Namespace) -> None:
    from qlib.exams import adding, spec
    from qlib.exams.stored import StoredExam
    from qlib.exams.writing import counted, quoted

    out, earlier = arguments.out, StoredExam(arguments.out, arguments.latest)
    names_seed = arguments.original or arguments.seed is not None
    names_class = arguments.roster is not None or arguments.variants is not None
    if names_seed and earlier.manifest.seed != (arguments.seed and arguments.seed.strip()):
        raise ValueError(
            f"{out} holds an exam with another seed. Choose another folder; or, to add students, "
            f"give no seed."
        )
    if not (names_seed or names_class):
        raise ValueError(
            f"{out} holds an exam. Choose another folder; or, to add students, pass --roster or "
            f"--variants."
        )
    exam = spec.read_spec(arguments.spec, earlier, language=arguments.language)
    students = _class(arguments) if names_class else []
    if not names_seed:
        adding.require_same_class(earlier, students)
    new = adding.add_students(earlier, exam, students, arguments.jobs)
    added = f"{counted(len(new), 'paper')} in {out / 'students'}: {quoted(s.id for s in new)}"
    print(f"Added {added}." if new else f"Every student already has a paper in {out}.")
    print("The earlier papers and your marks are as they were.")
    _describe_handing_out(out)


def _class(arguments: argparse.Namespace) -> list["Student"]:
    from qlib.exams import roster

    if arguments.roster is None:
        return roster.numbered(1 if arguments.variants is None else arguments.variants)
    names, options = arguments.name_column or (), table_options(arguments)
    return roster.read_roster(arguments.roster, name_columns=names, **options)


def _describe(out: Path) -> None:
    from qlib.exams import records
    from qlib.exams.render.moodle import maximum_mark
    from qlib.exams.writing import counted, show

    manifest = records.read_manifest(out)
    print(f"Wrote {counted(len(manifest.papers), 'paper')} in {out / 'students'}.")
    _describe_handing_out(out)
    print(f"Keep {out / 'instructor'} private: it has the solutions, the key and the seed.")
    if manifest.heading.kind == "homework":
        print(f"When the notebooks are handed in, run: qlib grade {out} SUBMISSIONS.zip")
        return
    marks = map(maximum_mark, records.read_paper(out, manifest.students[0]).questions)
    listed = ", ".join(f"Q{number} to {show(mark)}" for number, mark in enumerate(marks, start=1))
    print(f"In a Moodle quiz, set the maximum mark of {listed}.")


def _describe_handing_out(out: Path) -> None:
    from qlib.exams.shared_files import ALL_PAPERS
    from qlib.exams.submissions.handout import FOR_MOODLE, NOTEBOOKS

    if (out / ALL_PAPERS).exists():
        print(f"To print them all, two-sided, open {out / ALL_PAPERS}.")
    if (out / FOR_MOODLE).exists():
        print(f"To hand them out in Moodle, upload {out / FOR_MOODLE} as feedback files.")
    elif (out / NOTEBOOKS).exists():
        print(f"To hand them out, share the files in {out / NOTEBOOKS}. They show no name or id.")
        print("For Moodle to give each student their own, pass its grading worksheet as --roster.")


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
    exam = spec.read_spec(arguments.spec, earlier, with_data=False, language=arguments.language)
    build.regenerate(earlier, exam, arguments.out, arguments.jobs)
    changed = records.changed_keys(arguments.old, arguments.out)
    print(f"The key has changed in {counted(changed, 'paper')}.")
    _describe(arguments.out)
