"""Turn a link to a left-out page into plain text, which sends no reader looking for that page."""

import re
from pathlib import Path

from qlib.course.edition.markdown import LINK, without_code
from qlib.course.edition.scope import Edition, target_of
from qlib.course.selection import chapter_of

MARK = " (not included here)"
HTML_LINK = re.compile(r"""<a\s[^>]*?href=["'](?P<address>[^"']*)["'][^>]*>(?P<words>.*?)</a>""")
CHAPTER = re.compile(
    r"(?<!omitted )\b(?P<word>[Cc]hapter)\s(?P<number>\d+)\b(?P<owns>['\u2019]s)?"
    rf"(?![.:]\d|{re.escape(MARK)})"
)
# Headings are the targets of links, and the other two are matched only to pass over them.
IN_PROSE = re.compile(rf"(?m:^#+ .*)|{LINK.pattern}|<!--.*?-->|{CHAPTER.pattern}")
NAMES_A_PLACE = re.compile(r"(?i)\b(chapter|section|exercise|equation|solution|slide)s?\b")
SENDS_THE_READER = re.compile(r"\b([Ss]ee|Theory:)\s\Z")
# As in "Koenker (2005), chapter 3" and "chapter 3 of Koenker".
AFTER_A_YEAR, OF_A_BOOK = (
    re.compile(r"\b(19|20)\d\d[a-z]?[),].*\Z"),
    re.compile(r"\s(of|in)\s\*?[A-Z]"),
)
ONLY_A_POINTER = re.compile(rf"(?<=\S)\s\([Cc]hapter\s\d+{re.escape(MARK)}\)")


def unlinked(text: str, page: Path, edition: Edition) -> str:
    def plain(link: re.Match[str]) -> str:
        target = target_of(page, link["address"])
        if target is None or not edition.lacks(target):
            return link[0]
        words = link["words"] or f"chapter {chapter_of(target)}"
        if CHAPTER.search(words):
            return CHAPTER.sub(_marked, words)
        is_pointer = NAMES_A_PLACE.search(words) or SENDS_THE_READER.search(_line_before(link))
        return words + MARK * bool(is_pointer)

    def mention(found: re.Match[str]) -> str:
        if not found["number"] or int(found["number"]) not in edition.left_out:
            return found[0]
        cites = AFTER_A_YEAR.search(_line_before(found)) or OF_A_BOOK.match(
            found.string, found.end()
        )
        return found[0] if cites else _marked(found)

    prose, restore = without_code(text)
    prose = HTML_LINK.sub(plain, LINK.sub(plain, prose))
    return restore(ONLY_A_POINTER.sub("", IN_PROSE.sub(mention, prose)))


def _line_before(found: re.Match[str]) -> str:
    """The match's line up to it, or the line before if it opens one."""
    start = found.string.rfind("\n", 0, max(found.start() - 1, 0)) + 1
    return found.string[start : found.start()]


def _marked(chapter: re.Match[str]) -> str:
    if not chapter["owns"]:
        return chapter[0] + MARK
    return f"{'The' if chapter['word'].istitle() else 'the'} omitted {chapter[0].lower()}"
