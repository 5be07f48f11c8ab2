"""Fit the home page's boxes: a card for each chapter, and a way in that leads to the first one."""

import re
from pathlib import Path
from textwrap import shorten
from urllib.parse import quote

from qlib.course import notebooks
from qlib.course.edition.markdown import LINK, escaped
from qlib.course.edition.scope import CARD, Edition, linked_pages, target_of
from qlib.course.selection import chapter_of

CARDS, WAYS = "home-chapters", "home-ways"
LONGEST_SUMMARY = 160


def _box(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?ms)^(?P<top>:::+\{{div\}}[^\n]* {name}\b[^\n]*\n)(?P<body>.*?)(?=^:::)")


def with_way_in(text: str, page: Path, edition: Edition) -> str:
    def redirected(link: re.Match[str]) -> str:
        target = target_of(page, link["address"])
        if target is None or not edition.lacks(target):
            return link[0]
        others = (other for other in edition.pages if other.parent == target.parent)
        first = min(others, key=lambda other: chapter_of(other) or 0, default=None)
        return f"[{link['words']}]({_address(first, page)})" if first else link[0]

    return _box(WAYS).sub(lambda box: LINK.sub(redirected, box[0]), text)


def with_cards(text: str, page: Path, edition: Edition) -> str:
    """Give each chapter that has no card one, and each card its chapter's number."""

    def filled(box: re.Match[str]) -> str:
        cards = [(linked_pages(page, card), card) for card in CARD.findall(box["body"])]
        if CARD.sub("", box["body"]).strip() or not all(linked for linked, _ in cards):
            return box[0]  # Its owner has made something else of the box.
        numbered = [(chapter_of(linked[0]) or 0, card) for linked, card in cards]
        for number in sorted(edition.chapters.keys() - dict(numbered).keys()):
            place = sum(other < number for other, _ in numbered)
            numbered.insert(place, (number, _card(edition.chapters[number], page, edition)))
        return box["top"] + _as_list(numbered)

    return _box(CARDS).sub(filled, text)


def _as_list(cards: list[tuple[int, str]]) -> str:
    """Markdown counts on from a list's first number. Another sign after one starts a new list."""
    text, signs, last = "", ".)", None
    for number, card in cards:
        if last is not None and number != last + 1:
            signs = signs[::-1]
        label, last = f"{number}{signs[0]} ", number
        text += label + re.sub(r"\n +", "\n" + " " * len(label), card) + "\n"
    return text


def _card(chapter: Path, page: Path, edition: Edition) -> str:
    """Its title, and the first question of its opening, or else the first sentence."""
    path = edition.course / chapter
    if chapter.suffix == ".ipynb":
        cells = notebooks.read(path).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    else:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    text = LINK.sub(r"\g<words>", text)
    found = re.search(r"(?m)^# +(.+)\n*((?:[^\W\d].*\n?)(?:[^\n#$`<].*\n?)*)?", text)
    title, opening = (found[1].strip(), found[2] or "") if found else (escaped(chapter.stem), "")
    sentences = re.split(r"(?<=[.?!]) (?=[A-Z])", " ".join(opening.replace("**", "").split()))
    summary = next((one for one in sentences if one.endswith("?")), sentences[0])
    summary = shorten(summary, LONGEST_SUMMARY, placeholder=" …")
    return f"**[{title}]({_address(chapter, page)})**\n {summary}".rstrip()


def _address(target: Path, page: Path) -> str:
    return "../" * len(page.parent.parts) + quote(target.as_posix())
