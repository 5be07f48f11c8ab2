"""Text that holds only with certain chapters, marked as in `<!-- if chapter 5 or 6 -->`.

Alone on a line, a marker governs the lines up to `<!-- end if -->`. Elsewhere it governs its line.
"""

import re
from pathlib import Path

from qlib.course.edition.scope import Edition

IF = re.compile(r"<!-- if (every chapter\b|(?:no )?chapters? \d)(.*?) ?-->")
END = "<!-- end if -->"
ANY, ALL = r"(?:,? or \d+|, \d+)* or \d+", r"(?:,? and \d+|, \d+)*"
CONDITION = re.compile(rf"chapters? \d+({ANY}|{ALL})|no chapter \d+({ANY})?")


def applied(text: str, page: Path, edition: Edition) -> str:
    """The text whose conditions hold. Its markers stay, so that it can be fitted again."""
    kept, blocks = [], []
    for line in text.split("\n"):
        marker = IF.search(line)
        holds = not marker or _holds(marker, page, edition)
        if marker and marker[0] == line.strip():
            blocks.append(holds)
        if holds and all(blocks):
            kept.append(line)
        if blocks and line.strip() == END:
            blocks.pop()
    if blocks:
        raise ValueError(f"{page.as_posix()} has an <!-- if ... --> line with no {END} after it.")
    return "\n".join(kept)


def _holds(marker: re.Match[str], page: Path, edition: Edition) -> bool:
    condition = marker[1] + marker[2]
    if condition == "every chapter":
        return not edition.left_out
    if not CONDITION.fullmatch(condition):
        raise ValueError(
            f"{page.as_posix()} has the marker {marker[0]}. Write a condition such as "
            f'"chapter 5", "chapter 5, 6 or 10", "chapters 2 and 3", "no chapter 5" '
            f'or "every chapter".'
        )
    included = [int(number) in edition.chapters for number in re.findall(r"\d+", condition)]
    if condition.startswith("no "):
        return not any(included)
    return any(included) if " or " in condition else all(included)


def without_markers(text: str) -> str:
    """A comment on a line of its own would cut a paragraph or a table in two."""
    marker = f"(?:{IF.pattern}|{END})"
    return re.sub(rf"(?m)^[ ]*{marker}[ ]*(?:\n|\Z)|[ ]?{marker}", "", text)
