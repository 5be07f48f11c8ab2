"""`python -m qlib.course.slides CHAPTER.ipynb` lists what a deck can take from that chapter."""

import argparse
import textwrap
from itertools import groupby
from pathlib import Path

from qlib.course import notebooks
from qlib.course.slides import formulas
from qlib.course.slides.chapter import TAG, Chapter, Item
from qlib.course.slides.references import BLOCKS


def _described(item: Item) -> str:
    match item.kind:
        case "table":
            return f"{'; '.join(item.content.columns)} (rows: {'; '.join(item.content.row_names)})"
        case "equation" | "formula":
            tex = TAG.sub("", item.content).strip()
            tag = f"{item.words}   " if item.kind == "equation" else ""
            return f"{tag}(lines: {len(formulas.lines(tex))}) {tex}"
        case "code":
            return item.words.strip().partition("\n")[0]
    return item.words


def main() -> None:
    parser = argparse.ArgumentParser("python -m qlib.course.slides", description=__doc__)
    parser.add_argument("chapter", type=Path)
    try:
        chapter = Chapter(notebooks.read(parser.parse_args().chapter).cells)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    for section, items in groupby(chapter.items, lambda item: item.section):
        print(f"\n{section}")
        for item in items:
            is_numbered = item.kind == "formula" and TAG.search(item.content)
            if item.kind in BLOCKS and not is_numbered:
                print(f"  {item.kind}: {textwrap.shorten(_described(item), 200)}")


if __name__ == "__main__":
    main()
