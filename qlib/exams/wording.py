"""Refuse wording that would be wrong on a paper in another language than English."""

import re

from qlib.exams.language import decimal_mark
from qlib.exams.language.commas import PIECE
from qlib.exams.pictures import strings_in
from qlib.exams.question import Problem
from qlib.exams.source import Source

# About a sixth of English prose. "Of", "is", "to" and "for" are words of other languages too.
ONLY_ENGLISH = re.compile(
    r"\b(?:the|and|that|with|what|which|why|this|these|each|its|their|from|does)\b", re.IGNORECASE
)
# The title of an English book, in a sentence of another language, stays under these.
FEWEST_WORDS, LEAST_SHARE = 2, 0.15
DOTTED_THOUSAND = re.compile(r"(?<![\w.,])[1-9]\d{0,2}\.\d{3}(?!\w|\.\d)")


def require_fit_for_its_language(source: Source, problem: Problem) -> None:
    if source.language.is_english:
        return
    for text in [source.question.title, *problem.texts]:
        if _is_english(text):
            code, start = source.language.code, " ".join(text.split())[:70]
            raise ValueError(
                f'The paper is in {code!r}, but the question {source.name} has English: "{start}". '
                f"In {source.script.path}, write that in {code!r}; or pass it through tr, and run "
                f"`qlib questions --translate {code} {source.file or source.name}`. If the "
                f"question is an older copy of ours, `qlib update` renews it."
            )
    if decimal_mark(source.language) == "," and not source.script.sentences:
        _refuse_dotted_thousands(source, problem)


def _is_english(markdown: str) -> bool:
    prose = PIECE.sub(" ", markdown)
    english, words = ONLY_ENGLISH.findall(prose), re.findall(r"[^\W\d]+", prose)
    return len(english) >= max(FEWEST_WORDS, LEAST_SHARE * len(words))


def _refuse_dotted_thousands(source: Source, problem: Problem) -> None:
    """A computed number has a decimal point. One that the lecturer typed may mean either."""
    for text in problem.texts:
        for number in DOTTED_THOUSAND.findall(PIECE.sub(lambda piece: piece["maths"] or " ", text)):
            if any(number in DOTTED_THOUSAND.findall(s) for s in strings_in(source.script.code)):
                raise ValueError(
                    f"{source.script.path} has {number} in its text. Write "
                    f"{number.replace('.', '')} for thousands, or {number.replace('.', ',')} for "
                    f"a decimal."
                )
