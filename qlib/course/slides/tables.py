"""Choose rows and columns of a chapter's table or printed output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import unescape
from itertools import takewhile

from bs4 import BeautifulSoup, Tag

from qlib.course.slides import SlideError

Row = list[str]  # The HTML of each cell.
NUMBER = re.compile(r"\W*\d[\W\de]*|NaN|-?inf")


def plain(html: str) -> str:
    text = unescape(re.sub(r"<[^>]*>", "", html))
    return " ".join(re.sub(r"\\[()]", "$", text).split())


@dataclass(frozen=True)
class Table:
    head: Row
    rows: list[Row]
    labels: int  # How many columns at the left name the row.

    @property
    def columns(self) -> list[str]:
        return [plain(cell) for cell in self.head]

    @property
    def row_names(self) -> list[str]:
        return [" ".join(map(plain, row[: self.labels])) for row in self.rows]

    @property
    def words(self) -> str:
        return " ".join([*self.columns, *self.row_names])

    def value(self, row: str, column: str) -> str:
        cells = self.rows[_place(row, self.row_names, "row")]
        return plain(cells[_place(column, self.columns, "column")])

    def html(self, rows: list[str], columns: list[str], marks: list[str]) -> str:
        """`marks` names rows or columns to stress. With both, only their crossings are."""
        down = [_place(name, self.row_names, "row") for name in rows] or range(len(self.rows))
        across = [_place(name, self.columns, "column") for name in columns]
        across = [*dict.fromkeys([*range(self.labels), *(across or range(len(self.head)))])]
        marked_columns = {self.columns.index(name) for name in marks if name in self.columns}
        marked_rows = {
            _place(name, self.row_names, "row") for name in marks if name not in self.columns
        }

        def cell(i: int, j: int) -> str:
            marked = i in (marked_rows or [i]) and j in (marked_columns or [j])
            return self._cell(self.rows[i][j], j, bool(marks) and marked)

        head = "".join(self._cell(self.head[j], j) for j in across)
        body = "".join(f"<tr>{''.join(cell(i, j) for j in across)}</tr>" for i in down)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def _cell(self, content: str, column: int, is_marked: bool = False) -> str:
        tag = "th" if column < self.labels else "td"
        numbers = sum(bool(NUMBER.fullmatch(plain(row[column]))) for row in self.rows)
        classes = ["number"] * (tag == "td" and 2 * numbers >= len(self.rows))
        classes += ["marked"] * is_marked
        return f'<{tag} class="{" ".join(classes)}">{content}</{tag}>'


def _place(name: str, names: Sequence[str], what: str) -> int:
    """Where the one with this name is, or else the one whose name has these words."""
    found = [i for i, other in enumerate(names) if other == name]
    found = found or [i for i, other in enumerate(names) if _has_words(other, name)]
    if len(found) != 1:
        raise SlideError(f'{len(found)} {what}s fit "{name}". There are: {"; ".join(names)}')
    return found[0]


def _has_words(text: str, words: str) -> bool:
    """As whole words, so that the row 0.1 is never taken for the row 0.15."""
    return bool(re.search(rf"(?<![\w.]){re.escape(words)}(?!\.?\w)", text))


def read(html: str) -> Table | None:
    soup = BeautifulSoup(html, "html.parser")
    heads, rows = (_grid(soup.select(f"{part} > tr")) for part in ("thead", "tbody"))
    if not heads or not rows or len({len(row) for row in heads + rows}) > 1:
        return None
    # pandas gives the name of the index, and each level of the columns, a row of its own.
    head = [" ".join(filter(None, cells)) for cells in zip(*heads, strict=True)]
    return Table(head, rows, max(1, len(soup.select("tbody > tr:first-child > th"))))


def _grid(rows: Sequence[Tag]) -> list[Row]:
    """A cell that spans several rows or columns is repeated in each."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for i, row in enumerate(rows):
        for cell in row.find_all(["th", "td"], recursive=False):
            start = min(set(range(len(grid[i]) + 1)) - grid[i].keys())
            down, across = (int(str(cell.get(span, "1"))) for span in ("rowspan", "colspan"))
            for below in grid[i : i + down]:
                below |= dict.fromkeys(range(start, start + across), cell.decode_contents())
    return [[row[j] for j in sorted(row)] for row in grid]


def printed_columns(lines: list[str], names: list[str]) -> list[str]:
    """Keep the row names of aligned text, and the columns with these words at their head."""
    width = max(map(len, lines))
    lines = [line.ljust(width) for line in lines]
    ink = "".join("x" if "".join(down).strip() else " " for down in zip(*lines, strict=True))
    spans = [slice(*column.span()) for column in re.finditer(r" *x+", ink)]
    headings = [lines[0][span].strip() for span in spans]
    labels = range(max(1, len(list(takewhile(lambda heading: not heading, headings)))))
    kept = dict.fromkeys([*labels, *(_place(name, headings, "column") for name in names)])
    return ["".join(line[spans[j]] for j in kept).rstrip() for line in lines]
