"""What Babel's locale data says about a language: its code, decimal mark, plurals and dates."""

import datetime
import gettext
from functools import cache

from babel import Locale, UnknownLocaleError, dates, numbers

SOURCE_LANGUAGE = "en"


def language_code(text: str) -> str:
    """The usual spelling of a code.

    >>> language_code("IT"), language_code("pt-br"), language_code("it_IT.UTF-8")
    ('it', 'pt_BR', 'it_IT')
    """
    try:
        return str(Locale.parse(text.strip().replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise ValueError(
            f"{text!r} is not the code of a language. Write one such as it, de or pt_BR"
        ) from None


def lineage(code: str) -> list[str]:
    """The codes whose catalogues serve this one, the nearest first.

    >>> lineage("it_CH")
    ['it_CH', 'it']
    """
    parts = code.split("_")
    return ["_".join(parts[:end]) for end in range(len(parts), 0, -1)]


def is_english(code: str) -> bool:
    return SOURCE_LANGUAGE in lineage(code)


@cache
def decimal_symbol(code: str) -> str:
    return numbers.get_decimal_symbol(code)


@cache
def plural_form(code: str, rule: str, count: float) -> int:
    """Gettext's rules are for whole numbers, so a fraction counts as a whole number of its kind."""
    if count != int(count):
        kind = Locale.parse(code).plural_form
        count = next((whole for whole in range(1, 20) if kind(whole) == kind(count)), 2)
    return gettext.c2py(rule)(abs(int(count)))


def written_date(day: datetime.date, code: str) -> str:
    """The day, and the time if it has one.

    >>> [written_date(datetime.date(2027, 9, 7), code) for code in ("en", "it")]
    ['7 September 2027', '7 settembre 2027']
    """
    text = dates.format_date(day, "long", "en_GB" if code == SOURCE_LANGUAGE else code)
    return f"{text}, {day:%H:%M}" if isinstance(day, datetime.datetime) else text
