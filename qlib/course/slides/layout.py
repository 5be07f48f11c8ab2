"""Lay out the body of one slide: its text, references, steps, questions and columns."""

import re

from qlib.course.slides import SlideError, outline, references
from qlib.course.slides.chapter import Chapter
from qlib.course.slides.markup import MARKDOWN

PAUSE = ". . ."
BOX = re.compile(r"(Question|Answer): *(.*)")
COLUMN = re.compile(r"\{\{ *(left|right|below) *(?:: *([1-9]\d) *%? *)?\}\}")
BOXES = {"": "text", "Question": "question", "Answer": "answer fragment"}


def text(markdown: str, chapter: Chapter) -> str:
    return MARKDOWN.render(references.filled(markdown, chapter))


class _Body:
    """The HTML so far, and the lines of Markdown that have yet to be added to it."""

    def __init__(self, chapter: Chapter) -> None:
        self.chapter, self.html = chapter, ""
        self.lines: list[str] = []
        self.box, self.place = "", "below"
        self.in_step = False

    def read(self, line: str) -> None:
        if line.strip() == PAUSE:
            self.end_step()
            self.html, self.in_step = self.html + '<div class="step fragment">', True
        elif column := COLUMN.fullmatch(line.strip()):
            self.move_to(column[1], int(column[2] or 50))
        elif box := BOX.fullmatch(line):
            self.end_text()
            self.box, self.lines = box[1], [box[2]]
        elif reference := references.BLOCK.fullmatch(line):
            self.end_text()
            self.html += references.block(reference, self.chapter)
        else:
            self.lines.append(line)

    def end_text(self) -> None:
        if (markdown := "\n".join(self.lines)).strip():
            self.html += f'<div class="{BOXES[self.box]}">{text(markdown, self.chapter)}</div>'
        self.box, self.lines = "", []

    def end_step(self) -> None:
        self.end_text()
        self.html, self.in_step = self.html + "</div>" * self.in_step, False

    def move_to(self, place: str, width: int = 50) -> None:
        self.end_step()
        grid = f"grid-template-columns: minmax(0, {width}fr) minmax(0, {100 - width}fr)"
        moves = {
            ("below", "left"): f'<div class="columns" style="{grid}"><div class="column">',
            ("left", "right"): '</div><div class="column">',
            ("right", "below"): "</div></div>",
            ("below", "below"): "",
        }
        if (self.place, place) not in moves:
            raise SlideError("columns go {{left}}, {{right}} and then, if you wish, {{below}}")
        self.html, self.place = self.html + moves[self.place, place], place


def body(markdown: str, chapter: Chapter) -> str:
    made = _Body(chapter)
    for line, is_code in outline.lines(markdown):
        if is_code:
            made.lines.append(line)
        else:
            made.read(line)
    made.move_to("below")
    return made.html
