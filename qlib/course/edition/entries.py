"""Take out of a shared page the list items and table rows that serve only left-out chapters."""

import re
from functools import partial
from pathlib import Path

from qlib.course.edition.markdown import LINK
from qlib.course.edition.scope import Edition, linked_pages

# An item that opens with its subject, in bold or as a link, and the lines that continue it.
ENTRY = re.compile(
    r"^( *)(?:[-*+]|\d+[.)]) +(?:\*\*|\[).*\n(?:\n*\1 +\S.*\n|(?![-*+#:<|]|\d+[.)])\S.*\n)*",
    re.MULTILINE,
)
TABLE = re.compile(
    # A paragraph that ends in a colon introduces the table.
    r"^(?P<opening>(?:[^\n#|].*\n)*?[^\n#|].*:\n\n)?"
    r"(?P<head>\|.*\n\|[-:| ]+\n)(?P<rows>(?:\|.*\n)*)",
    re.MULTILINE,
)
TAUGHT = re.compile(r"^Taught in (?:.+\n)+\n*", re.MULTILINE)
EXPLORER = re.compile(r"^<!-- explorer (.+?) -->[ \t]*\n", re.MULTILINE)
EMPTY_SECTION = re.compile(r"^(#{2,}) .*\n\s*(?=^(?!\1#)#+ |\Z)", re.MULTILINE)


def pruned(text: str, page: Path, edition: Edition) -> str:
    def unless_lacking(found: re.Match[str]) -> str:
        own, *nested = re.split(r"(?m)(?=^ +(?:[-*+]|\d+[.)]) )(?<=\n)", found[0], maxsplit=1)
        if any(map(edition.lacks, linked_pages(page, own)[:1])):
            return ""
        return own + ENTRY.sub(unless_lacking, "".join(nested))

    def explorer(marker: re.Match[str]) -> str:
        shown = linked_pages(page, f"[](<{marker[1]}>)")
        return "" if any(map(edition.lacks, shown)) else marker[0]

    text = TAUGHT.sub(unless_lacking, ENTRY.sub(unless_lacking, text))
    return TABLE.sub(partial(_table, page, edition), EXPLORER.sub(explorer, text))


def _table(page: Path, edition: Edition, table: re.Match[str]) -> str:
    columns, rows = _cells(table["head"].partition("\n")[0]), table["rows"].splitlines(True)
    kept = [row for row in rows if not _is_left_out(row, columns, page, edition)]
    if kept == rows:
        return table[0]
    counts_weeks = [_cells(row)[0] for row in rows] == [str(n + 1) for n in range(len(rows))]
    if columns[0] == "Week" and counts_weeks:
        kept = [re.sub(r"\d+", str(week), row, count=1) for week, row in enumerate(kept, start=1)]
    return (table["opening"] or "") + table["head"] + "".join(kept) if kept else ""


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip().strip("|"))]


def _is_left_out(row: str, columns: list[str], page: Path, edition: Edition) -> bool:
    """A row is about the chapter that opens one of its cells, or else about all that it links."""
    lacking = []
    for column, cell in zip(columns, _cells(row), strict=False):
        word = "(?:Chapter )?" if column == "Chapter" else "Chapter "
        if named := re.match(rf"[*\[]*{word}(\d+)\b(?! of )", cell):
            linked = linked_pages(page, cell) if LINK.match(cell.lstrip("*")) else []
            lacking.append(
                edition.lacks(linked[0]) if linked else int(named[1]) in edition.left_out
            )
    lacking = lacking or list(map(edition.lacks, linked_pages(page, row)))
    return bool(lacking) and all(lacking)


def without_emptied_sections(text: str, before: str) -> str:
    """Drop each heading that had something under it `before`, and has nothing now."""
    was_empty = {found[0].strip() for found in EMPTY_SECTION.finditer(before)}
    fewer = EMPTY_SECTION.sub(lambda found: found[0] * (found[0].strip() in was_empty), text)
    return text if fewer == text else without_emptied_sections(fewer, before)
