"""The rules that this repository's decks keep. A lecturer's own deck need not."""

import re

from qlib.course.slides import outline, references
from qlib.course.slides.chapter import DISPLAYED, INLINE, TAG, Chapter

RESULT = re.compile(r"(?<![\w.])(?:\d+(?:\.\d+)? ?(?:\\?%|per ?cent)|\d+\.\d+)")
GIVEN = re.compile(r"<!-- *given:(.*?)-->", re.DOTALL)
# The number of an equation, exercise or section, and the address in a link.
LABEL = re.compile(
    r"\(\d+\.\d+\)|\]\([^)]*\)|\{\{left.*?\}\}"
    r"|(?:exercise|section|equation)s?\s+\d+\.\d+(?:(?:,|,? and|,? or| to)\s+\d+\.\d+)*",
    re.IGNORECASE,
)


def numbers(text):
    return {re.sub(r" ?(\\?%|per ?cent)", "%", number) for number in RESULT.findall(text)}


def typed(slide):
    lines = f"{slide.title}\n{slide.body}\n{slide.notes}".split("\n")
    text = "\n".join(line for line in lines if not references.BLOCK.fullmatch(line))
    return references.INLINE.sub("", text)


def bare(tex):
    return re.sub(r"\\(left|right|[bB]igg?|q?quad|[,;! ])|[\s{}&.,]", "", TAG.sub("", tex))


def faults(deck, cells):
    """A decimal or a percentage may be typed in two cases only.

    The deck declares it as given, and the chapter's author typed it too, so it is no output.
    Or it belongs to the deck's own question, and is not a long number from the chapter's outputs.
    """
    chapter = Chapter(cells)
    in_source = numbers("\n".join(cell.source for cell in cells))
    given = numbers(" ".join(GIVEN.findall(deck)))
    for number in sorted(given - in_source):
        yield f"{number} is declared as given, but no cell of the chapter has it"
    outputs = [out for cell in cells for out in cell.get("outputs", [])]
    shown = [
        out.get("data", {}).get(f"text/{k}", "") for out in outputs for k in ("plain", "markdown")
    ]
    computed = numbers(" ".join([*shown, *(out.get("text", "") for out in outputs)])) - in_source
    results = {n for n in computed if len(re.sub(r"\D", "", n).strip("0")) >= 3}
    displayed = {bare(item.content) for item in chapter.among("formula")}
    for lecture in outline.lectures(deck):
        first = lecture.slides[0]
        if not first.opens_lecture:
            yield f"line {first.line}: no lecture has begun"
        if not 85 <= lecture.minutes <= 90:
            yield f"line {first.line}: the lecture takes {lecture.minutes:g} minutes, not 85 to 90"
        for slide in lecture.slides:
            place, text = f"line {slide.line} ({slide.title})", typed(slide)
            if not slide.minutes or len(slide.notes.split()) < 8:
                yield f"{place}: needs minutes, and notes of a sentence or more"
            unexplained = numbers(LABEL.sub("", text)) - given
            if re.search(r"^Question:", slide.body, re.MULTILINE):
                unexplained &= results
            if unexplained:
                yield f"{place}: typed {', '.join(sorted(unexplained))}"
            for tex in [*DISPLAYED.findall(text), *INLINE.findall(DISPLAYED.sub("", text))]:
                if any(len(formula) > 12 and formula in bare(tex) for formula in displayed):
                    yield f"{place}: copies the formula {tex.strip()}"
