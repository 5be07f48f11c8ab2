"""Where catalogues are kept: translations/CODE/, beside the questions."""

from collections.abc import Iterable
from pathlib import Path

from qlib.exams.language.catalogue import Catalogue, problems, refuse
from qlib.exams.language.current import Language
from qlib.exams.language.locales import is_english, lineage
from qlib.exams.language.sentences import library_sentences

FOLDER, LIBRARY_STEM = "translations", "qlib"


def catalogue_path(folder: Path, code: str, stem: str) -> Path:
    return folder / FOLDER / code / f"{stem}.po"


def catalogues_in(folders: Iterable[Path], code: str, stem: str) -> tuple[Catalogue, ...]:
    paths = [catalogue_path(folder, name, stem) for folder in folders for name in lineage(code)]
    return tuple(Catalogue.read(path) for path in dict.fromkeys(paths) if path.is_file())


def library_language(code: str, folders: Iterable[Path]) -> Language:
    """The library's own sentences, checked. A catalogue in `folders` overrides the library's."""
    if is_english(code):
        return Language(code)
    found = catalogues_in(folders, code, LIBRARY_STEM) + Language.built_in(code).catalogues
    remedy = f"Run `qlib questions --translate {code}` in your course folder, and fill it in."
    if not found:
        raise ValueError(f"There is no translation into {code!r} yet. {remedy}")
    refuse(problems(library_sentences(), found), remedy)
    return Language(code, found)
