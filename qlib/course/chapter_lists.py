"""Read the two settings of `_config.yml` that list chapters, however and wherever they were typed.

Jupyter Book would pass over one that is misplaced or misspelt, and so publish what it withholds.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

INCLUDED, RELEASED = "included_chapters", "released_solutions"
ALLOWED = {INCLUDED: "all, or a list of one chapter or more", RELEASED: "all, none, or a list"}
GUESSES = {
    **dict.fromkeys([INCLUDED, "chapters_included", "released_chapters", "chapters"], INCLUDED),
    **dict.fromkeys([RELEASED, "solutions_released", "withheld_solutions", "solutions"], RELEASED),
}
# Where the settings are. Deeper keys, such as substitutions, may have any name.
SECTIONS = ["sphinx", "config"]
RANGE = re.compile(r"(\d+)(?:-(\d+))?")
MOST_CHAPTERS = 999


def included_chapters(course: Path) -> frozenset[int] | None:
    """The chapters that the course has, or None for all."""
    return _listed(INCLUDED, _config(course))


def released_solutions(course: Path) -> frozenset[int] | None:
    """The chapters whose solutions are published, or None for all."""
    return _listed(RELEASED, _config(course))


def refuse_unreadable(course: Path) -> None:
    """Jupyter Book would stop with a traceback, or would drop the section that loads our checks."""
    _tree(_config(course))


def _config(course: Path) -> bytes:
    path = course / "_config.yml"
    return path.read_bytes() if path.is_file() else b""


@lru_cache(maxsize=8)
def _tree(config: bytes) -> Any:
    try:
        # As text, since YAML would read 010 as eight, and would drop one of two equal keys.
        tree = yaml.compose(config, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(
            f"_config.yml is not valid YAML: {error}\n"
            f'Put text with a colon in quotes, as in title: "Statistics: part 2". '
            f"Indent with spaces."
        ) from None
    _refuse_repeated(tree)
    return tree


def _pairs(tree: Any) -> list[tuple[yaml.Node, yaml.Node]]:
    return tree.value if isinstance(tree, yaml.MappingNode) else []


def _refuse_repeated(tree: Any) -> None:
    lines: dict[str, int] = {}
    for key, value in _pairs(tree):
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines and name not in ALLOWED:
            raise ValueError(
                f"_config.yml has {name} twice, on lines {lines[name]} and {line}, and only one "
                f"would count. Change the settings where they stand, and add no second copy."
            )
        lines[name] = line
        if name in SECTIONS:
            _refuse_repeated(value)


@lru_cache(maxsize=8)
def _listed(setting: str, config: bytes) -> frozenset[int] | None:
    # A line with `all` comes with the file, so a list elsewhere is what is meant.
    choices = {_numbers(setting, value) for value in _values(setting, _tree(config))} - {None}
    if len(choices) > 1:
        raise ValueError(f"{setting} is in _config.yml twice, with different chapters. Keep one.")
    return next(iter(choices), None)


def _values(setting: str, tree: Any, holds_settings: bool = True) -> Iterator[yaml.Node]:
    """The setting's values, at whatever depth it was typed."""
    for key, value in _pairs(tree):
        if key.value == setting:
            yield value
        elif holds_settings and _meant(str(key.value)) == setting:
            raise ValueError(
                f"_config.yml has {key.value}, which is no setting. "
                f"List the chapters to publish, as in `{setting}: [1, 2, 5]`."
            )
        else:
            yield from _values(setting, value, holds_settings and key.value in SECTIONS)


def _meant(key: str) -> str | None:
    close = get_close_matches(key.casefold(), GUESSES, n=1, cutoff=0.8)
    return GUESSES[close[0]] if close else None


def _numbers(setting: str, value: yaml.Node) -> frozenset[int] | None:
    entries = value.value if isinstance(value, yaml.SequenceNode) else [value]
    text = ", ".join(e.value if isinstance(e, yaml.ScalarNode) else "{...}" for e in entries)
    if text.strip().casefold() == "all":
        return None
    if setting == RELEASED and (not entries or text.strip().casefold() == "none"):
        return frozenset()
    words = re.split(r"[\s,;]+", re.sub(r"\s*[-\N{EN DASH}]\s*", "-", text).strip("[] ,"))
    ranges = [RANGE.fullmatch(word) for word in words]
    ends = [(int(found[1]), int(found[2] or found[1])) for found in ranges if found]
    if len(ends) < len(words) or not all(first <= last <= MOST_CHAPTERS for first, last in ends):
        raise ValueError(
            f"{setting} in _config.yml must be {ALLOWED[setting]}, such as [1, 2, 5] or "
            f"[1-6, 10], but it is {repr(text) if text else 'empty'}."
        )
    return frozenset(number for first, last in ends for number in range(first, last + 1))
