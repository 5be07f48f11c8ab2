"""`qlib questions`."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qlib.exams.commands.shared import require_extra

if TYPE_CHECKING:
    from qlib.exams.spec import Entry


def add_command(commands: Any) -> None:
    questions = commands.add_parser("questions", help="list exam questions, or stress-test them")
    questions.add_argument(
        "which", nargs="*", metavar="NAME|FILE.py|SPEC.toml", help="default: the whole bank"
    )
    questions.add_argument("--stress", action="store_true", help="look for faults on many seeds")
    questions.add_argument("--seeds", type=int, default=100, metavar="N", help="default: 100")
    questions.add_argument(
        "--preview", type=Path, metavar="DIR", help="write each one's sheet and solution as images"
    )
    questions.add_argument("--language", metavar="CODE", help="list or test them in it, such as it")
    questions.add_argument(
        "--translate", metavar="CODE", help="make or update their catalogues for a language"
    )
    questions.set_defaults(run=_questions)


def _questions(arguments: argparse.Namespace) -> int:
    require_extra()
    from qlib.exams import listing
    from qlib.exams.bank import Bank
    from qlib.exams.language.finding import library_language
    from qlib.exams.language.locales import language_code
    from qlib.exams.spec import entries_of
    from qlib.exams.stress import stress

    if arguments.seeds < 1:
        raise ValueError("--seeds must be at least 1.")
    if arguments.translate is not None:
        return _translate(arguments.which or Bank().names(), arguments.translate)
    if arguments.language is not None:  # A fault here is not one of each question.
        library_language(language_code(arguments.language), Bank().folders)
    entries: list[Entry] = []
    errors: list[str] = []
    for name in arguments.which or Bank().names():
        with _reported(errors):
            entries += entries_of(name, arguments.language)
    if not arguments.which:
        entries.sort(key=lambda entry: entry.source.question.chapter or 0)
    if arguments.preview and entries:
        _preview(entries, arguments.preview)
    if entries and not arguments.stress:
        print(listing.HEADER)
    for entry in entries:
        if arguments.stress:
            faults = stress(entry, arguments.seeds)
            errors += faults
            between = "\n  " if faults else " "
            print(f"{entry.source.name}:", *faults or ["no fault found"], sep=between, flush=True)
        else:
            with _reported(errors):
                print(listing.line(entry), flush=True)
    return int(bool(errors))


@contextmanager
def _reported(errors: list[str]) -> Iterator[None]:
    """One broken question must not hide the others."""
    try:
        yield
    except BrokenPipeError:  # The reader has left, as `head` does.
        raise
    except (ValueError, OSError) as error:
        print(f"qlib: {error}", file=sys.stderr, flush=True)
        errors.append(str(error))


def _preview(entries: list["Entry"], out: Path) -> None:
    from qlib.exams.folder import publish
    from qlib.exams.preview import preview

    with publish(out, "preview") as draft:
        for entry in entries:
            preview(entry, draft)
    print(f"The sheet and the solution of each question are in {out}.")


def _translate(names: list[str], language: str) -> int:
    from qlib.exams.language.locales import SOURCE_LANGUAGE, language_code
    from qlib.exams.spec import entries_of
    from qlib.exams.translating import translate

    code = language_code(language)
    sources = [entry.source for name in names for entry in entries_of(name, SOURCE_LANGUAGE)]
    left = list(translate(sources, code))
    print(*left or ["Every sentence is translated."], sep="\n")
    return 0
