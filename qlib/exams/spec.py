"""From the TOML file that describes an exam to its questions and their tables."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from qlib.exams.bank import Bank
from qlib.exams.language import ENGLISH, Language
from qlib.exams.language.finding import library_language
from qlib.exams.language.locales import language_code
from qlib.exams.samples import Pool, pool_of
from qlib.exams.schema import DataSpec, Heading, QuestionSpec, Spec, default_title, explain
from qlib.exams.source import Source
from qlib.exams.stored import StoredExam
from qlib.tables.encoding import decode


class Entry(NamedTuple):
    """A question on an exam. Without `points`, each unit of weight is one point."""

    source: Source
    points: float | None = None
    pool: Pool | None = None


class Exam(NamedTuple):
    heading: Heading
    entries: list[Entry]
    language: Language = ENGLISH


def read_spec(
    path: Path | None,
    earlier: StoredExam | None = None,
    with_data: bool = True,
    language: str | None = None,
) -> Exam:
    """The exam that the file describes. Its paths start at its own folder.

    With no file, or one that lists no question, `earlier` or else the default exam fills in.
    The language is `language`, or else the file's, or else that of `earlier`.
    """
    code = None if language is None else language_code(language)
    bank = Bank(path)
    if path is None and earlier is None:
        path = bank.default_spec()
    with _prefixed(f"{path.name}: " if path else ""):
        spec, folder = (_parse(path), path.parent) if path else _fallback(bank, earlier)
        listing, home = (spec, folder) if spec.questions else _fallback(bank, earlier)
        entries = []
        for number, chosen in enumerate(listing.questions, start=1):
            key, source = f"questions[{number}]", _source(chosen, number, home, bank, earlier)
            default, pool = source.question.data, None
            if default is None and chosen.data is not None:
                raise ValueError(
                    f"{key}.data: {source.name} draws its own numbers, and takes no data."
                )
            if default is not None and with_data:
                options = (chosen.data or spec.data or DataSpec()).model_dump(exclude_none=True)
                with _prefixed(f"{key}.data." if chosen.data else "data."):
                    pool = pool_of(default, home if chosen.data else folder, **options)
            entries.append(Entry(source, chosen.points, pool))
        if spec.data and not any(entry.source.question.data for entry in entries):
            raise ValueError("data: none of the questions takes data.")
    if earlier and "language" not in spec.model_fields_set:
        code = code or earlier.manifest.heading.language
    code = code or spec.language
    spoken = earlier.language(code, bank) if earlier else library_language(code, bank.folders)
    in_language = earlier.in_language if earlier else Source.in_language
    entries = [entry._replace(source=in_language(entry.source, spoken)) for entry in entries]
    return Exam(_heading(spec, spoken), entries, spoken)


def _heading(spec: Spec, language: Language) -> Heading:
    given = Heading(**spec.model_dump(include=set(Heading.model_fields), exclude_unset=True))
    heading = given.in_language(language.code)
    if "title" in heading.model_fields_set:
        return heading
    return heading.model_copy(update={"title": default_title(heading.kind, language)})


def entries_of(name: str, language: str | None = None) -> list[Entry]:
    """The questions of a spec, the question in a Python file, or a question of the bank."""
    if name.lower().endswith(".toml"):
        return read_spec(Path(name), language=language).entries
    bank = Bank()
    source = bank.source(Path(name) if name.lower().endswith(".py") else name)
    if language is not None:
        source = source.in_language(library_language(language_code(language), bank.folders))
    data = source.question.data
    with _prefixed(f"{source.script.path}: data."):
        return [Entry(source, pool=pool_of(data, Path()) if data else None)]


def _parse(path: Path) -> Spec:
    try:
        spec = Spec.model_validate(tomllib.loads(decode(path.read_bytes(), None)))
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it is not valid TOML: {error}.") from None
    if not spec.model_fields_set:
        raise ValueError("it is empty. For the default exam, give no spec.")
    return spec


def _fallback(bank: Bank, earlier: StoredExam | None) -> tuple[Spec, Path]:
    """The spec that stands in for a missing one, and the folder at which its paths start."""
    if earlier:
        return earlier.spec, Path()
    path = bank.default_spec()
    with _prefixed(f"{path}: "):
        if not (spec := _parse(path)).questions:
            raise ValueError("the default exam must list its [[questions]].")
    return spec, path.parent


def _source(
    chosen: QuestionSpec, number: int, folder: Path, bank: Bank, earlier: StoredExam | None
) -> Source:
    key = f"questions[{number}]"
    if (chosen.name is None) == (chosen.file is None):
        raise ValueError(f"{key}: give either name (of a question in the bank) or file.")
    with _prefixed(f"{key}.{'name' if chosen.file is None else 'file'}: "):
        choice = str(chosen.name) if chosen.file is None else folder / chosen.file
        source = earlier.source(choice, number, bank) if earlier else bank.source(choice)
        _ = source.question
    return source


@contextmanager
def _prefixed(place: str) -> Iterator[None]:
    """Begin an error's message with the file or the key that it is about."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise ValueError(f"{place}{error}") from None
