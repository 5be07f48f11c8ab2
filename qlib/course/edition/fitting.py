"""Fit a whole page or notebook."""

import re
from pathlib import Path

from nbformat import from_dict

from qlib.course import notebooks, sheets
from qlib.course.edition import conditions, entries, home
from qlib.course.edition.markdown import escaped, without_code
from qlib.course.edition.mentions import unlinked
from qlib.course.edition.scope import Edition
from qlib.course.update.documents import notebook_bytes, parse_notebook

SETTING = re.compile(r"\{\{ *(title|author) *\}\}")
MARKDOWN = "text/markdown"
NOTHING_YET = "The chapters of this course have nothing for this page yet."


def shared_page(text: str, page: Path, edition: Edition) -> str:
    """The page without what serves only left-out chapters. Its other links are still there."""
    before, restore = without_code(text.replace("\r\n", "\n").removesuffix("\n") + "\n")
    prose = home.with_way_in(conditions.applied(before, page, edition), page, edition)
    prose = entries.without_emptied_sections(entries.pruned(prose, page, edition), before)
    if "\n## " in before and "\n## " not in prose:
        prose = f"{prose.rstrip()}\n\n{NOTHING_YET}\n"
    prose = home.with_cards(prose, page, edition)
    if page.parent == Path():
        prose = SETTING.sub(lambda name: escaped(getattr(edition, name[1])), prose)
    return text if prose == before else restore(prose)


def for_the_site(text: str) -> str:
    prose, restore = without_code(text)
    return restore(conditions.without_markers(prose))


def notebook(content: bytes, page: Path, edition: Edition) -> bytes:
    """The notebook with its links fitted, and the same bytes if none needs it."""
    whole = parse_notebook(content)
    was_blank = not sheets.holds_work(from_dict(whole | {"cells": _sources(whole["cells"])}))
    ids, changed = {cell["id"] for cell in whole["cells"]}, False
    for cell in (cell for cell in whole["cells"] if cell["cell_type"] == "markdown"):
        if "references" in cell["metadata"].get("tags", []):
            continue
        if (text := unlinked(cell["source"], page, edition)) != cell["source"]:
            # `qlib update` knows an untouched cell by an id that is the digest of its text.
            if cell["id"] == notebooks.digest(cell["source"]) and notebooks.digest(text) not in ids:
                cell["id"] = notebooks.digest(text)
            cell["source"], changed = text, True
    for shown in _computed_prose(whole["cells"]):
        before = "".join(shown[MARKDOWN])
        if (text := unlinked(before, page, edition)) != before:
            shown[MARKDOWN], changed = text.splitlines(keepends=True), True
    if not changed:
        return content
    for place, cell in enumerate(whole["cells"]):
        cell["id"] = cell["id"] or f"cell-{place}"  # An old notebook has none.
    if was_blank:
        blank = from_dict({"cells": _sources(whole["cells"])})
        whole["metadata"]["qlib"]["as_generated"] = sheets.fingerprint(blank)
    return notebook_bytes(whole)


def _computed_prose(cells: list[dict]) -> list[dict]:
    shown = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    return [data for data in shown if MARKDOWN in data]


def _sources(cells: list[dict]) -> list[dict]:
    return [{"source": cell["source"]} for cell in cells]
