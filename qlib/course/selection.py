"""Which chapters a course has: those that `included_chapters` in `_config.yml` names.

A file belongs to a chapter by its name alone, as `exercises/05-topic.ipynb` does to chapter 5.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

import yaml

SETTING = "included_chapters"
FOLDERS = ["chapters", "exercises", "solutions", "slides"]
NUMBERED = re.compile(rf"(?:{'|'.join(FOLDERS)})/(\d{{1,3}})(?!\d)|exercises/checks/ch(\d+)\.py$")
# Where the settings are. Deeper keys, such as substitutions, may have any name.
SECTIONS = ["sphinx", "config"]
RANGE = re.compile(r"(\d+)(?:-(\d+))?")
MOST_CHAPTERS = 999


def chapter_of(path: PurePath) -> int | None:
    """The number of the chapter that a file belongs to. The path is relative to the course."""
    named = NUMBERED.match(path.as_posix())
    return int(named[1] or named[2]) if named else None


def is_included(path: PurePath, course: Path) -> bool:
    """Whether the course keeps this file, whose path is relative to it. Shared files are kept."""
    number, listed = chapter_of(path), included_chapters(course)
    if number is None:
        return True
    if path.parts[0] == "slides" and number not in chapter_files(course):
        return False  # A deck is made from its chapter's outputs.
    return listed is None or number in listed


def numbered_pages(course: Path) -> list[Path]:
    """The pages of all the folder's chapters, included or not, relative to the course."""
    found = (path.relative_to(course) for name in FOLDERS for path in course.glob(f"{name}/*"))
    pages = (path for path in found if path.suffix in (".ipynb", ".md"))
    return sorted(page for page in pages if chapter_of(page) is not None)


def chapter_files(course: Path) -> dict[int, Path]:
    """The folder's chapters by number, included or not."""
    chapters = (page for page in numbered_pages(course) if page.parts[0] == "chapters")
    return {chapter_of(page) or 0: page for page in chapters}


def included_notebooks(course: Path) -> list[Path]:
    """The notebooks that have to run, withheld solutions among them."""
    refuse_unknown(course)
    found = (path for name in FOLDERS for path in course.glob(f"{name}/[!.]*.ipynb"))
    return sorted(path for path in found if is_included(path.relative_to(course), course))


def refuse_unknown(course: Path) -> None:
    known = {chapter_of(page) or 0 for page in numbered_pages(course)}
    if unknown := sorted((included_chapters(course) or set()) - known):
        raise ValueError(
            f"{SETTING} in _config.yml names chapter {unknown[0]}, but no file in chapters/ begins "
            f"with {unknown[0]:02}-. The folder has chapters {', '.join(map(str, sorted(known)))}."
        )


def included_chapters(course: Path) -> frozenset[int] | None:
    """The numbers that the setting names, or None for all."""
    config = course / "_config.yml"
    return _listed(config.read_bytes()) if config.is_file() else None


@lru_cache(maxsize=8)
def _listed(config: bytes) -> frozenset[int] | None:
    try:
        # As text, since YAML would read 010 as eight, and would drop one of two equal keys.
        tree = yaml.compose(config, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"_config.yml is not valid YAML: {error}") from None
    # The line `included_chapters: all` comes with the file, so a list elsewhere is what is meant.
    choices = {_numbers(value) for value in _values(tree)} - {None}
    if len(choices) > 1:
        raise ValueError(f"{SETTING} is in _config.yml twice, with different chapters. Keep one.")
    return next(iter(choices), None)


def _values(tree: Any, holds_settings: bool = True) -> Iterator[yaml.Node]:
    """The setting's values, at whatever depth it was typed."""
    for key, value in tree.value if isinstance(tree, yaml.MappingNode) else []:
        if key.value == SETTING:
            yield value
        elif holds_settings and _is_misspelt(str(key.value)):
            raise ValueError(
                f"_config.yml has {key.value}, which is no setting. "
                f"List the chapters to keep, as in `{SETTING}: [1, 2, 5]`."
            )
        else:
            yield from _values(value, holds_settings and key.value in SECTIONS)


def _is_misspelt(key: str) -> bool:
    guesses = [SETTING, "chapters_included", "released_chapters", "chapters"]
    return bool(get_close_matches(key.casefold(), guesses, cutoff=0.8))


def _numbers(value: yaml.Node) -> frozenset[int] | None:
    entries = value.value if isinstance(value, yaml.SequenceNode) else [value]
    text = ", ".join(e.value if isinstance(e, yaml.ScalarNode) else "{...}" for e in entries)
    if text.strip().casefold() == "all":
        return None
    words = re.split(r"[\s,;]+", re.sub(r"\s*[-\N{EN DASH}]\s*", "-", text).strip("[] ,"))
    ranges = [RANGE.fullmatch(word) for word in words]
    ends = [(int(found[1]), int(found[2] or found[1])) for found in ranges if found]
    if len(ends) < len(words) or not all(first <= last <= MOST_CHAPTERS for first, last in ends):
        raise ValueError(
            f"{SETTING} in _config.yml must be all, or a list of one chapter or more, such as "
            f"[1, 2, 5] or [1-6, 10], but it is {repr(text) if text else 'empty'}."
        )
    return frozenset(number for first, last in ends for number in range(first, last + 1))
