"""The copies of its questions that an exam folder keeps."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from qlib.exams import records
from qlib.exams.bank import Bank
from qlib.exams.language import Language
from qlib.exams.language.finding import LIBRARY_STEM, catalogue_path, library_language
from qlib.exams.language.locales import lineage
from qlib.exams.language.updating import merged, save
from qlib.exams.pictures import pictures_of, stored_path
from qlib.exams.records import EntryRecord
from qlib.exams.schema import QuestionSpec, Spec, default_title
from qlib.exams.source import Script, Source, helpers_of

QUESTIONS = Path("instructor", "questions")


def store(source: Source, exam: Path, number: int) -> None:
    copy = _copy(exam, number)
    files = {copy.with_suffix("") / helper.path.name: helper for helper in source.helpers}
    for path, script in {copy: source.script, **files}.items():
        _write(path, script.code)
        for code, catalogue in script.catalogues:
            _write(catalogue_path(path.parent, code, path.stem), catalogue.content)
        for picture in script.pictures:
            _write(stored_path(path, picture.name), picture.content)


def store_language(language: Language, exam: Path) -> None:
    """Keep the course's own translation of the library's sentences, which marking needs too."""
    built_in = Language.built_in(language.code).catalogues
    if own := tuple(catalogue for catalogue in language.catalogues if catalogue not in built_in):
        path = catalogue_path(exam / QUESTIONS, language.code, LIBRARY_STEM)
        save(merged(own, language.code), path)


def language_of(exam: Path) -> Language:
    """The language in which the exam was set."""
    stored = StoredExam(exam)
    return stored.language(stored.manifest.heading.language, Bank(exam))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _copy(exam: Path, number: int) -> Path:
    """Its helpers are in a folder of the same name, without the suffix."""
    return exam / QUESTIONS / f"question-{number}.py"


class StoredExam:
    """An exam that was made earlier. With `latest`, its questions are read from today's files.

    With `take_edits`, so is a question that a spec named by its file, if that has been edited.
    """

    def __init__(self, folder: Path, latest: bool = False, take_edits: bool = False) -> None:
        self.folder, self.latest, self.take_edits = folder, latest, take_edits
        self.manifest = records.read_manifest(folder)

    @property
    def spec(self) -> Spec:
        """Its paths start at the working folder."""
        questions = [
            QuestionSpec(name=None if e.file else e.name, file=e.file, points=e.points)
            for e in self.manifest.questions
        ]
        heading = self.manifest.heading
        is_default = heading.title == default_title(heading.kind, language_of(self.folder))
        keys = heading.model_dump(exclude={"title"} if is_default else None)
        return Spec(**keys, questions=questions)

    def language(self, code: str, bank: Bank) -> Language:
        """Today's catalogues supply the sentences that a later library has added."""
        kept = [self.folder / QUESTIONS]
        return library_language(code, bank.folders + kept if self.latest else kept + bank.folders)

    def source(self, choice: str | Path, number: int, bank: Bank) -> Source:
        """The question at that place, which is a name in the bank or a file."""
        record = dict(enumerate(self.manifest.questions, start=1)).get(number)
        if record is None or not _has_copy_of(record, choice):
            return bank.source(choice)

        def today() -> Source:
            found = bank.outside(_read(choice)) if isinstance(choice, Path) else bank.source(choice)
            return _with_lost_pictures(found, _copy(self.folder, number))

        if self._wants_today(choice, number, bank):
            source = today()
        else:
            source = self._stored(record, number, bank)
            with suppress(ValueError, OSError):  # Today's file may have gone.
                source, code = (
                    _with_later_languages(source, today()),
                    self.manifest.heading.language,
                )
                if today().code != source.code or today().catalogues(code) != source.catalogues(
                    code
                ):
                    print(f"{choice} has changed since. To take up a correction, add --latest.")
        print(f"Reading {source.name} from {source.script.path}.")
        return source

    def in_language(self, source: Source, language: Language) -> Source:
        """A stored copy with no `tr` is in the language in which the exam was set, and no other."""
        if not source.script.path.is_relative_to(self.folder):
            return source.in_language(language)
        was = self.manifest.heading.language
        if lineage(was)[-1] != lineage(language.code)[-1] and not source.script.sentences:
            raise ValueError(
                f"The stored copy of {source.name} does not use tr, so it exists only in {was!r}. "
                f"If today's question does, add --latest."
            )
        try:
            return source.in_language(language)
        except ValueError as error:
            raise ValueError(f"{error}\nTo read today's questions, add --latest.") from None

    def _wants_today(self, choice: str | Path, number: int, bank: Bank) -> bool:
        if isinstance(choice, str):
            return self.latest and choice in bank.files
        copy = _copy(self.folder, number)
        if not choice.is_file():
            return False
        is_edited = not copy.is_file() or _read(choice).code != _read(copy).code
        return self.latest or (self.take_edits and is_edited)

    def _stored(self, record: EntryRecord, number: int, bank: Bank) -> Source:
        script = _read(_copy(self.folder, number))
        if record.helpers is None:
            helpers = helpers_of(script, bank.folders)
        else:
            helpers = tuple(Script.read(script.path.with_suffix("") / n) for n in record.helpers)
        return Source(record.name, script, helpers, record.file)


def _with_later_languages(source: Source, today: Source) -> Source:
    """A stored question takes today's catalogues for the languages that it has none for."""
    helpers = {helper.path.name: helper for helper in today.helpers}

    def completed(script: Script, later: Script) -> Script:
        if not script.sentences:
            return script
        catalogues = dict(later.catalogues) | dict(script.catalogues)
        return script._replace(catalogues=tuple(sorted(catalogues.items())))

    return replace(
        source,
        script=completed(source.script, today.script),
        helpers=tuple(completed(h, helpers.get(h.path.name, h)) for h in source.helpers),
    )


def _with_lost_pictures(source: Source, copy: Path) -> Source:
    """A corrected question still shows the stored picture, if today's file has gone."""

    def completed(script: Script, stored: Path) -> Script:
        kept = pictures_of(stored, script.code)
        pictures = {picture.name: picture for picture in (*kept, *script.pictures)}
        return script._replace(pictures=tuple(pictures.values()))

    helpers = tuple(completed(h, copy.with_suffix("") / h.path.name) for h in source.helpers)
    return replace(source, script=completed(source.script, copy), helpers=helpers)


def _has_copy_of(record: EntryRecord, choice: str | Path) -> bool:
    if isinstance(choice, Path):
        return record.file is not None and record.name == choice.stem
    return record.file is None and record.name == choice and record.helpers is not None


def _read(path: Path) -> Script:
    """A question of an older exam may import the bank's helpers from a package inside qlib."""
    script = Script.read(path)
    return script._replace(code=re.sub(rb"\bfrom qlib\.exams\.bank\.(?=_)", b"from ", script.code))
