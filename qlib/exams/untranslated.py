"""Find the text of a question that does not pass through `tr`, and so would stay English."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from string import Formatter

from babel.messages import Catalog
from babel.messages.pofile import write_po

from qlib.exams import drawing
from qlib.exams.drawing import Variant
from qlib.exams.figures import Figure
from qlib.exams.language import Language
from qlib.exams.language.catalogue import Catalogue
from qlib.exams.language.commas import PIECE
from qlib.exams.language.sentences import Sentence, library_sentences
from qlib.exams.question import Problem
from qlib.exams.source import Script, Source

# One word alone may be a column's name, or the same in every language.
PHRASE = re.compile(r"\b[A-Za-z][a-z]*(?:,? [a-z]{2,})+\b")


def untranslated(source: Source, variant: Variant) -> list[str]:
    """The phrases that are left when every sentence is translated into a number.

    A question with no `tr` at all is taken to be written in the exam's language.
    """
    if source.language.is_english or not source.script.sentences:
        return []
    return [phrase for text in left_over(source, variant) for phrase in PHRASE.findall(text)]


def left_over(source: Source, variant: Variant) -> list[str]:
    """What a person reads, but for maths, code and all that `tr` wrote."""
    code = source.language.code

    def blanked(script: Script) -> Script:
        return script._replace(catalogues=((code, _wordless(script.sentences)),))

    wordless = replace(
        source,
        script=blanked(source.script),
        helpers=tuple(map(blanked, source.helpers)),
        language=Language(code, (_wordless(library_sentences()),)),
    )
    problem = drawing.solve(wordless, 1, variant.parameters, variant.data).problem
    with wordless.blamed():
        return [PIECE.sub("|", text) for text in [wordless.question.title, *texts_of(problem)]]


def _wordless(sentences: Iterable[Sentence]) -> Catalogue:
    """Each sentence becomes a number of its own, and its placeholders outside maths."""
    catalog, content = Catalog(fuzzy=False), BytesIO()
    for number, sentence in enumerate(sentences):
        pieces = Formatter().parse(PIECE.sub("", sentence.forms[-1]))
        text = "\n\n".join([f"#{number}", *(f"{{{name}}}" for _, name, _, _ in pieces if name)])
        catalog.add(sentence.id, (text, text) if len(sentence.forms) > 1 else text)
    write_po(content, catalog)
    return Catalogue(Path(), content.getvalue())


def texts_of(problem: Problem) -> Iterator[str]:
    """Each piece of Markdown, each comment in the code, and the words in the figures."""
    yield from problem.texts
    codes = [problem.setup, *(code for part in problem.parts for code in (part.code, part.starter))]
    yield from re.findall(r"(?:^|  )# (.*)", "\n".join(codes), re.MULTILINE)
    for figure in problem.all_figures:
        yield from _words_in(figure)


def _words_in(figure: Figure) -> list[str]:
    import matplotlib.figure
    import matplotlib.text

    canvas = matplotlib.figure.Figure()
    figure.draw(canvas)
    ticks = [tick for ax in canvas.axes for tick in ax.get_xticklabels() + ax.get_yticklabels()]
    return [text.get_text() for text in [*canvas.findobj(matplotlib.text.Text), *ticks]]
