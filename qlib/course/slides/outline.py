"""Cut a deck's Markdown into lectures, slides and notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

HEADING = re.compile(r"(##?) +(\S.*?)\s*")
NOTES = re.compile(r"Notes(?: *\((\d+(?:[.,]\d+)?) *min\w*\.?\))? *: *(.*)", re.IGNORECASE)
FENCE = re.compile(r" *(`{3,}|~{3,})[^`]*")
COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)


@dataclass
class Slide:
    title: str
    line: int
    opens_lecture: bool
    body: str = ""
    notes: str = ""
    minutes: float = 0


@dataclass
class Lecture:
    slides: list[Slide] = field(default_factory=list)

    @property
    def minutes(self) -> float:
        return sum(slide.minutes for slide in self.slides)


def lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is in a block of code, where nothing has a special meaning."""
    fence = ""
    for line in text.splitlines():
        found = FENCE.fullmatch(line)
        yield line, bool(fence or found)
        if found and not fence:
            fence = found[1]
        elif found and found[1].startswith(fence):
            fence = ""


def lectures(deck: str) -> list[Lecture]:
    """`#` opens a lecture and `##` a slide. Text above the first of them is not shown."""
    deck = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), deck)
    found: list[Lecture] = []
    slide, in_notes = Slide("", 0, False), False
    for number, (line, is_code) in enumerate(lines(deck), start=1):
        if not is_code and (heading := HEADING.fullmatch(line)):
            slide, in_notes = Slide(heading[2], number, heading[1] == "#"), False
            if slide.opens_lecture or not found:
                found.append(Lecture())
            found[-1].slides.append(slide)
        elif not is_code and not in_notes and (notes := NOTES.fullmatch(line)):
            slide.minutes = float((notes[1] or "0").replace(",", "."))
            slide.notes, in_notes = notes[2] + "\n", True
        elif in_notes:
            slide.notes += line + "\n"
        else:
            slide.body += line + "\n"
    return found
