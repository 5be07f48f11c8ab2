"""Read gettext catalogues, and hold them against the sentences that they must translate."""

import gettext
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, read_po

from qlib.exams.language.sentences import Sentence, faults, key_of
from qlib.tables.encoding import decode

MOST_FAULTS_SHOWN = 5


class Catalogue(NamedTuple):
    """A .po file is read once and travels as bytes, like a question's code."""

    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> "Catalogue":
        return cls(path, path.read_bytes())

    def parsed(self) -> Catalog:
        try:
            lines = decode(self.content, None).replace("\r\n", "\n").split("\n")
            catalog = read_po(lines, abort_invalid=True)
            if max(map(gettext.c2py(catalog.plural_expr), range(200))) >= catalog.num_plurals:
                raise ValueError("its Plural-Forms has too few forms for its rule.")
        except (PoFileError, ValueError, LookupError) as error:
            raise ValueError(f"{self.path} is not a valid .po file: {error}") from None
        return catalog


def forms_of(text: str | Sequence[str] | None) -> tuple[str, ...]:
    return (text or "",) if isinstance(text, str | None) else tuple(text)


def message_key(message: Message) -> str:
    return key_of(forms_of(message.id)[0])


class Translation(NamedTuple):
    """An entry, with the file that it is in and that file's rule for plurals."""

    message: Message
    path: Path
    catalog: Catalog

    @property
    def forms(self) -> tuple[str, ...]:
        return tuple(form.strip() for form in forms_of(self.message.string))


@cache
def translations(catalogues: tuple[Catalogue, ...]) -> dict[str, Translation]:
    """By the sentence's key. The first catalogue that translates a sentence decides."""
    return {
        message_key(message): Translation(message, catalogue.path, catalog)
        for catalogue in reversed(catalogues)
        for catalog in [catalogue.parsed()]
        for message in catalog
        if message.id and any(map(str.strip, forms_of(message.string)))
    }


def problems(sentences: Iterable[Sentence], catalogues: tuple[Catalogue, ...]) -> list[str]:
    """A line for each sentence whose translation is missing, fuzzy or broken."""
    known, found = translations(catalogues), []
    for sentence in sentences:
        translation = known.get(sentence.key)
        if reason := _problem(sentence, translation) if translation else "it is not translated":
            found.append(f'{(translation or catalogues[0]).path}: "{sentence.key}": {reason}.')
    return found


def _problem(sentence: Sentence, translation: Translation) -> str | None:
    if translation.message.fuzzy:
        return "it is marked fuzzy. Check the translation, and remove the mark"
    wanted = translation.catalog.num_plurals if len(sentence.forms) > 1 else 1
    forms = translation.forms[:wanted]
    if sum(map(bool, forms)) < wanted:
        return f"it needs {wanted} plural forms"
    return next((fault for form in forms for fault in faults(sentence, form)), None)


def refuse(found: Sequence[str], remedy: str) -> None:
    """Stop if there is any problem: no paper is written in two languages."""
    if found:
        more = len(found) - MOST_FAULTS_SHOWN
        lines = [*found[:MOST_FAULTS_SHOWN], *[f"and {more} more."] * (more > 0)]
        raise ValueError("\n  ".join([f"The translation is not ready. {remedy}", *lines]))
