"""Read gettext catalogues, and hold them against the sentences that they must translate."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from babel.messages import Catalog, Message
from babel.messages.plurals import get_plural
from babel.messages.pofile import PoFileError, read_po

from qlib.exams.language.sentences import Sentence, faults, key_of
from qlib.tables.encoding import decode

MOST_FAULTS_SHOWN = 5

# A sentence's key, and its translation in each plural form.
Translations = dict[str, tuple[str, ...]]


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
            return read_po(lines, abort_invalid=True)
        except (PoFileError, ValueError, LookupError) as error:
            raise ValueError(f"{self.path} is not a valid .po file: {error}") from None


def forms_of(text: str | Sequence[str] | None) -> tuple[str, ...]:
    return (text or "",) if isinstance(text, str | None) else tuple(text)


def message_key(message: Message) -> str:
    return key_of(forms_of(message.id)[0])


@cache
def messages_of(catalogues: tuple[Catalogue, ...]) -> dict[str, tuple[Path, Message]]:
    """The first catalogue that translates a sentence decides."""
    return {
        message_key(message): (catalogue.path, message)
        for catalogue in reversed(catalogues)
        for message in catalogue.parsed()
        if message.id and any(forms_of(message.string))
    }


@cache
def translations(catalogues: tuple[Catalogue, ...]) -> Translations:
    return {
        key: tuple(form.strip() for form in forms_of(message.string))
        for key, (_, message) in messages_of(catalogues).items()
        if not message.fuzzy
    }


def problems(
    sentences: Iterable[Sentence], catalogues: tuple[Catalogue, ...], code: str
) -> list[str]:
    """A line for each sentence whose translation is missing, fuzzy or broken."""
    messages, found = messages_of(catalogues), []
    for sentence in sentences:
        path, message = messages.get(sentence.key, (catalogues[0].path, None))
        if reason := _problem(sentence, message, code):
            found.append(f'{path}: "{sentence.key}": {reason}.')
    return found


def _problem(sentence: Sentence, message: Message | None, code: str) -> str | None:
    forms = forms_of(message.string) if message else ()
    if message is None or not any(map(str.strip, forms)):
        return "it is not translated"
    if message.fuzzy:
        return "it is marked fuzzy. Check the translation, and remove the mark"
    wanted = get_plural(code).num_plurals if len(sentence.forms) > 1 else 1
    if len(forms) < wanted or not all(map(str.strip, forms[:wanted])):
        return f"it needs {wanted} plural forms"
    return next((fault for form in forms[:wanted] for fault in faults(sentence, form)), None)


def refuse(found: Sequence[str], remedy: str) -> None:
    """Stop if there is any problem: no paper is written in two languages."""
    if found:
        more = len(found) - MOST_FAULTS_SHOWN
        lines = [*found[:MOST_FAULTS_SHOWN], *[f"and {more} more."] * (more > 0)]
        raise ValueError("\n  ".join([f"The translation is not ready. {remedy}", *lines]))
