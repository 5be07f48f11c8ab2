"""Exams in other languages: gettext catalogues, and the language's own way to write numbers."""

from qlib.exams.language.current import (
    ENGLISH,
    Language,
    current,
    decimal_mark,
    in_points,
    localise,
    number,
    speaking,
    tr,
    trn,
)

__all__ = [
    "ENGLISH",
    "Language",
    "current",
    "decimal_mark",
    "in_points",
    "localise",
    "number",
    "speaking",
    "tr",
    "trn",
]
