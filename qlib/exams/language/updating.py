"""Make a catalogue, or bring it up to date with its sentences. No translation is ever dropped."""

import difflib
import gettext
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.pofile import write_po

from qlib.exams.language.catalogue import Catalogue, forms_of, message_key, translations
from qlib.exams.language.sentences import Sentence, key_of

HEADER = """\
# Keep each {placeholder}, the maths and the code as they are. LaTeX's braces are doubled.
# Write decimals with a point, and thousands with no separator."""
# Headers that would hold a date or a made-up address.
UNUSED_HEADERS = (
    b'"Project-Id',
    b'"Report-Msgid',
    b'"POT-Creation',
    b'"PO-Revision-Date: YEAR',
    b'"Last-Translator: FULL NAME',
    b'"Language-Team',
    b'"Generated-By',
)
KEPT_HEADERS = ("Plural-Forms", "Last-Translator")
LEAST_LIKENESS = 0.6
FEWEST_SHARED_BY_A_COPY = 3


def updated(old: Catalog, sentences: Sequence[Sentence], code: str) -> Catalog:
    """A changed sentence keeps its translation, as fuzzy. One that has gone becomes obsolete."""
    new = _emptied(old, code)
    for message in old.obsolete.values():  # The file does not say whether it was fuzzy.
        message.flags.add("fuzzy")
    every = [*old.obsolete.values(), *old]
    known = {message_key(m): m for m in every if m.id and any(forms_of(m.string))}
    wanted = {sentence.key for sentence in sentences}
    gone = {key: message for key, message in known.items() if key not in wanted}
    for sentence in sentences:
        earlier = known.get(sentence.key) or _likest(sentence.key, gone)
        new[sentence.id] = _message(sentence, earlier, new.num_plurals)
        new[sentence.id].flags &= {"fuzzy"}  # Babel takes "5% of" for a format.
        if len(sentence.forms) > 1:
            new[sentence.id].auto_comments = [_about_plurals(new)]
    new.obsolete = dict(gone.items())
    return new


def inherited(sentences: Sequence[Sentence], others: Iterable[Catalogue], code: str) -> Catalog:
    """A new catalogue. If its file is a copy of another, it takes what they have in common."""
    keys = {sentence.key for sentence in sentences}
    shared = {other: len(keys & translations((other,)).keys()) for other in others}
    original = max(shared, key=shared.__getitem__, default=None)
    if original is None or shared[original] < FEWEST_SHARED_BY_A_COPY:
        return updated(Catalog(code, header_comment=HEADER), sentences, code)
    new = updated(original.parsed(), sentences, code)
    new.obsolete.clear()
    return new


def _emptied(old: Catalog, code: str) -> Catalog:
    """Its header stays, since the order of the plural forms depends on that."""
    new = Catalog(code, header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = [pair for pair in old.mime_headers if pair[0] in KEPT_HEADERS]
    return new


def _about_plurals(catalog: Catalog) -> str:
    """A translator cannot tell from the rule which form is which."""
    form = gettext.c2py(catalog.plural_expr)
    examples = {form(n): n for n in (1_000_000, 0, *range(199, 0, -1))}
    return f"The forms are those for n = {', '.join(str(examples[k]) for k in sorted(examples))}."


def _likest(key: str, gone: dict[str, Message]) -> Message | None:
    # By words: on long texts, difflib ignores the commonest letters.
    likeness = {k: difflib.SequenceMatcher(None, key.split(), k.split()).ratio() for k in gone}
    best = max(likeness, key=likeness.__getitem__, default="")
    if best and likeness[best] >= LEAST_LIKENESS:
        return gone[best]
    return next((gone[k] for k in difflib.get_close_matches(key, gone, 1, 0.75)), None)


def _message(sentence: Sentence, earlier: Message | None, plurals: int) -> Message:
    forms = (*forms_of(earlier.string if earlier else None), *[""] * plurals)
    message = Message(sentence.id, forms[:plurals] if len(sentence.forms) > 1 else forms[0])
    if earlier:
        # Babel reads the "#|" lines that other tools write as comments.
        message.user_comments = [c for c in earlier.user_comments if not c.startswith("|")]
        if earlier.fuzzy or [*map(key_of, forms_of(earlier.id))] != [*map(key_of, sentence.forms)]:
            message.flags.add("fuzzy")
    return message


def merged(catalogues: Sequence[Catalogue], code: str) -> Catalog:
    """One catalogue that translates as these do together."""
    whole = _emptied(catalogues[0].parsed(), code)
    for message, _, _ in translations(tuple(catalogues)).values():
        whole[message.id] = message
    return whole


def save(catalog: Catalog, path: Path) -> None:
    written = BytesIO()
    write_po(written, catalog, width=100, no_location=True)
    header, gap, entries = written.getvalue().partition(b"\n\n")
    lines = [line for line in header.split(b"\n") if not line.startswith(UNUSED_HEADERS)]
    content = (b"\n".join(lines) + gap + entries).rstrip() + b"\n"
    if not path.is_file() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.draft")
        draft.write_bytes(content)
        draft.replace(path)
