"""Make or update the catalogues of some questions, for a translator to fill in."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from babel.messages import Catalog

from qlib.bundle_paths import PACKAGE, course_folder
from qlib.exams.bank import FOLDER
from qlib.exams.language import Language
from qlib.exams.language.catalogue import Catalogue, problems
from qlib.exams.language.finding import LIBRARY_STEM, catalogue_path, catalogues_in
from qlib.exams.language.locales import is_english, lineage
from qlib.exams.language.sentences import Sentence, library_sentences
from qlib.exams.language.updating import inherited, save, updated
from qlib.exams.source import Script, Source
from qlib.exams.writing import counted


def translate(sources: Iterable[Source], code: str) -> Iterator[str]:
    """Write the catalogues, and describe each one that still needs work."""
    if is_english(code):
        raise ValueError("The questions are written in English, which needs no catalogue.")
    if (course := course_folder()) is None:
        raise ValueError("Catalogues are kept in a course folder. Make one with `qlib init DIR`.")
    bank = course / FOLDER
    scripts = {script.path: script for source in sources for script in source.scripts}
    for path in scripts:
        if path.is_relative_to(PACKAGE):
            raise ValueError(f"{bank} has no {path.name}. `qlib init {course}` copies it there.")
    jobs = {
        _path(script, code): script.sentences for script in scripts.values() if script.sentences
    }
    own, built_in = _library_path(bank, code), Language.built_in(code).catalogues
    if own.is_file() or not built_in:
        jobs[own] = library_sentences()
    # All are read before any is written, so that a damaged one changes nothing.
    catalogs = {path: _catalog(path, sentences, bank, code) for path, sentences in jobs.items()}
    for path, catalog in catalogs.items():
        save(catalog, path)
        yield from _left(path, jobs[path], built_in if path == own else ())


def _catalog(path: Path, sentences: Sequence[Sentence], bank: Path, code: str) -> Catalog:
    if path.is_file():
        return updated(Catalogue.read(path).parsed(), sentences, code)
    shelves = {path.parent, *(catalogue_path(bank, name, "").parent for name in lineage(code))}
    others = sorted(other for shelf in shelves for other in shelf.glob("[!.]*.po"))
    return inherited(sentences, map(Catalogue.read, others), code)


def _path(script: Script, code: str) -> Path:
    """A catalogue that serves the language already, as `it` serves `it_CH`, is the one."""
    if found := script.language(code).catalogues:
        return found[0].path
    return catalogue_path(script.path.parent, code, script.path.stem)


def _library_path(bank: Path, code: str) -> Path:
    found = catalogues_in([bank], code, LIBRARY_STEM)
    return found[0].path if found else catalogue_path(bank, code, LIBRARY_STEM)


def _left(path: Path, sentences: Sequence[Sentence], more: tuple[Catalogue, ...]) -> Iterator[str]:
    if left := problems(sentences, (Catalogue.read(path), *more)):
        yield f"{path}: {counted(len(left), 'sentence')} to translate or check."
