"""The language that is being written, and the functions that write in it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

from qlib.exams.language import locales
from qlib.exams.language.catalogue import Catalogue, translations
from qlib.exams.language.commas import with_decimal_commas, without_tight_commas
from qlib.exams.language.sentences import key_of
from qlib.exams.writing import show, unindent

# The global in which a question's module has its own `Language`.
OWN_LANGUAGE = "__language__"


class Language(NamedTuple):
    """A locale's code, and the catalogues to look a sentence up in, the first one first."""

    code: str
    catalogues: tuple[Catalogue, ...] = ()

    @classmethod
    def built_in(cls, code: str) -> "Language":
        """With the catalogue that comes with the library, if there is one."""
        paths = [Path(__file__).with_name(f"{name}.po") for name in locales.lineage(code)]
        return cls(code, tuple(Catalogue.read(path) for path in paths if path.is_file()))

    @property
    def is_english(self) -> bool:
        return locales.is_english(self.code)

    @property
    def tag(self) -> str:
        """The code as HTML, PDF and DOCX spell it."""
        return self.code.replace("_", "-")


ENGLISH = Language(locales.SOURCE_LANGUAGE)
_current = ContextVar("language", default=ENGLISH)


def current() -> Language:
    return _current.get()


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Make `language` current. A new thread or process starts in English."""
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def tr(template: str, /, **values: Any) -> str:
    r"""Translate a text into the exam's language, and fill in its placeholders.

    Parameters
    ----------
    template : str
        English, in plain quotes. LaTeX's braces are doubled, as in an f-string.
    **values
        A number is written by `show`, and a string as it is.

    Examples
    --------
    >>> from qlib.exams import tr
    >>> print(tr(r"So $\hat{{y}} = {y}$.", y=2 / 3))
    So $\hat{y} = 0.666667$.
    """
    return _written(sys._getframe(1).f_globals, template, template, None, values)


def trn(singular: str, plural: str, n: float, /, **values: Any) -> str:
    """Like `tr`, in the plural form that suits `n`, which fills the placeholder ``{n}``.

    Examples
    --------
    >>> from qlib.exams import trn
    >>> trn("{n} row is left.", "{n} rows are left.", 3)
    '3 rows are left.'
    """
    english = singular if n == 1 else plural
    return _written(sys._getframe(1).f_globals, singular, english, n, {"n": n, **values})


def _written(
    caller: Mapping[str, Any], singular: str, english: str, n: float | None, values: dict[str, Any]
) -> str:
    language = caller.get(OWN_LANGUAGE) or current()
    template = unindent(english) if language.is_english else _translated(language, singular, n)
    shown = {name: show(value) for name, value in values.items() if _is_number(value)}
    if decimal_mark(language) == ".":
        return template.format_map(values | shown)
    if OWN_LANGUAGE in caller:  # A question's text gets its commas when it is whole.
        return without_tight_commas(template.format_map(values | shown))
    # The library's strings may be a person's own words, which stay as they are.
    fields = [
        name for _, name, _, _ in Formatter().parse(template) if name in values.keys() - shown
    ]
    text = localise(template.format_map(dict.fromkeys(values, "\0") | shown))
    fills = [*(str(values[str(name)]) for name in fields), ""]
    return "".join(piece + fill for piece, fill in zip(text.split("\0"), fills, strict=True))


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, str)  # NumPy's strings have it.


def _translated(language: Language, template: str, n: float | None) -> str:
    if not (key := key_of(template)):
        return ""
    found = translations(language.catalogues).get(key)
    if found is None or found.message.fuzzy:
        place = language.catalogues[0].path if language.catalogues else f"The {language.code} exam"
        raise ValueError(f'{place} has no translation of "{key}".')
    if n is None:
        return found.forms[0]
    return found.forms[locales.plural_form(language.code, found.catalog.plural_expr, float(n))]


def decimal_mark(language: Language | None = None) -> str:
    return locales.decimal_symbol((language or current()).code)


def localise(markdown: str) -> str:
    """Give Markdown, or plain text, the current language's decimal mark. Twice is as once."""
    return markdown if decimal_mark() == "." else with_decimal_commas(markdown)


def number(value: float) -> str:
    """A number for plain text, outside maths."""
    return show(value).replace(".", decimal_mark())


def in_points(points: float) -> str:
    return trn("{n} point", "{n} points", round(points, 2))
