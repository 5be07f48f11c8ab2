"""What a chapter offers to its deck, and how a few words pick one of those things."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from qlib.course import notebooks
from qlib.course.slides import SlideError, tables
from qlib.course.slides.markup import MARKDOWN
from qlib.explorers.vega import MIME_TYPE

FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^(#{1,6}) +(.+)$", re.MULTILINE)
DISPLAYED = re.compile(r"\$\$(.+?)\$\$", re.DOTALL)
INLINE = re.compile(r"(?<!\\)\$([^$]+)\$")
TAG = re.compile(r"\\tag\{(.+?)\}")
TABLE = re.compile(r"(?:^\|.*\|[ \t]*(?:\n|\Z)){3,}", re.MULTILINE)
QUESTION = re.compile(
    r"\s*(?:\*\*Quick question\.\*\*)?(.*?)<details>\s*<summary>.*?</summary>(.*?)</details>",
    re.DOTALL,
)
# A link is written for the chapter's folder, so a slide keeps only its words.
LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]*(?:\.ipynb|\.md|#)[^()\s]*\)")
GAP = "..."


@dataclass(frozen=True)
class Item:
    kind: str
    words: str  # What a reference is compared with.
    content: Any
    section: str
    code: str  # The source of the code cell that made it.


def squeezed(text: str) -> str:
    """Case, spaces, line breaks and emphasis do not matter in a reference."""
    return re.sub(r"[\s*`]+", "", text).casefold()


def has(text: str, words: str) -> bool:
    """Whether the words are in the text. In them, `...` stands for anything."""
    text, start = squeezed(text), 0
    for part in squeezed(words).split(GAP):
        if (start := text.find(part, start)) < 0:
            return False
        start += len(part)
    return True


class Chapter:
    def __init__(self, cells: list[NotebookNode]) -> None:
        self.items: list[Item] = []
        self._headings: dict[int, str] = {}
        for cell in cells:
            if cell.cell_type == "markdown":
                self._add_markdown(cell.source, "quick-question" in notebooks.tags(cell))
            elif cell.cell_type == "code" and "remove-cell" not in notebooks.tags(cell):
                self._add_code_cell(cell)

    def among(self, kind: str, section: str = "", code: str = "") -> list[Item]:
        of_kind = (item for item in self.items if item.kind == kind)
        return [item for item in of_kind if has(item.section, section) and has(item.code, code)]

    def find(self, kind: str, words: str, section: str = "", code: str = "") -> Any:
        """The content of the one item that has these words, or that has only these."""
        items = self.among(kind, section, code)
        found = [item for item in items if squeezed(item.words) == squeezed(words)]
        if not found and kind not in ("equation", "function"):
            found = [item for item in items if has(item.words, words)]
        if not found:
            raise SlideError(f"the chapter has no such {kind}")
        if any(item.content != found[0].content for item in found):
            places = "; ".join(dict.fromkeys(item.section for item in found))
            raise SlideError(f"{len(found)} fit, in: {places}. Give more words, or a section")
        return found[0].content

    def _add(self, kind: str, words: str, content: Any, code: str = "") -> None:
        section = " / ".join(text for level, text in self._headings.items() if level > 1)
        self.items.append(Item(kind, words, content, section, code))

    def _add_markdown(self, text: str, is_question: bool = False, code: str = "") -> None:
        blocks, text = FENCED.findall(text), LINK.sub(r"\1", FENCED.sub("", text))
        first, *rest = HEADING.split(text)
        self._add_prose(first, code)
        for marks, heading, prose in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            above = {level: words for level, words in self._headings.items() if level < len(marks)}
            self._headings = above | {len(marks): heading.strip()}
            self._add_prose(prose, code)
        for language, source in blocks:
            self._add_source(source, language, code)
        for asked, answer in QUESTION.findall(text) if is_question else []:
            self._add("question", asked, (asked.strip(), answer.strip()))

    def _add_prose(self, text: str, code: str) -> None:
        self._add("text", text, text, code)
        parts = DISPLAYED.split(text)
        for before, tex in zip(parts[::2], parts[1::2], strict=False):
            lead = before.strip().rpartition("\n\n")[2]
            self._add("formula", f"{lead} {tex}", tex, code)
            if tag := TAG.search(tex):
                self._add("equation", tag[1], tex, code)
        for tex in INLINE.findall(" ".join(parts[::2])):
            self._add("maths", tex, " ".join(tex.split()), code)
        for table in TABLE.findall(text):
            self._add_table(MARKDOWN.render(table), code)

    def _add_table(self, html: str, code: str) -> None:
        if table := tables.read(html):
            self._add("table", table.words, table, code)

    def _add_source(self, source: str, language: str, code: str) -> None:
        self._add("code", source, (source, language), code)
        if language == "python" and "def " in source:
            for name, function in _functions(source):
                self._add("function", name, function, code)

    def _add_code_cell(self, cell: NotebookNode) -> None:
        tags = notebooks.tags(cell)
        if "remove-input" not in tags:
            self._add_source(cell.source, "python", cell.source)
        outputs = [] if "remove-output" in tags else cell.outputs
        if printed := "".join(out.text for out in outputs if out.get("name") == "stdout"):
            self._add_printed(printed, cell.source)
        for output in outputs:
            self._add_shown(output.get("data", {}), cell)

    def _add_printed(self, text: str, code: str) -> None:
        self._add("output", text, text, code)
        self._add("text", text, text, code)

    def _add_shown(self, data: dict[str, Any], cell: NotebookNode) -> None:
        if spec := data.get(MIME_TYPE):
            self._add("explorer", spec.get("description", ""), spec, cell.source)
            self._add("text", data.get("text/plain", ""), data.get("text/plain", ""), cell.source)
        elif "image/png" in data:
            labels = cell.metadata.get("mystnb", {})
            caption = labels.get("figure", {}).get("caption", "")
            alt = labels.get("image", {}).get("alt", "")
            figure = (data["image/png"], alt or caption)
            self._add("figure", f"{caption} {alt}".strip() or cell.source, figure, cell.source)
        elif "text/markdown" in data:
            self._add_markdown(data["text/markdown"], code=cell.source)
        elif "<table" in data.get("text/html", ""):
            self._add_table(data["text/html"], cell.source)
        elif "text/plain" in data:
            self._add_printed(data["text/plain"], cell.source)


def _functions(source: str) -> Iterator[tuple[str, str]]:
    """Each function's name, and its source without the docstring."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:  # The cell has one of IPython's own commands.
        return
    lines = source.split("\n")
    for node in statements:
        if isinstance(node, ast.FunctionDef):
            own, first = lines[node.lineno - 1 : node.end_lineno], node.body[0]
            if ast.get_docstring(node) and first.end_lineno:
                del own[first.lineno - node.lineno : first.end_lineno - node.lineno + 1]
            yield node.name, "\n".join(own)
