"""Give a chapter the number in its file's name. Sphinx would number it by its place in the menu."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import count
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from qlib.course.selection import chapter_of


def _show_sphinx_its_own(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Or it would find every number changed, and write every chapter again."""
    if counted := vars(env).get("numbers_by_place"):
        env.toc_secnumbers, env.toc_fignumbers = counted
    return []


def _renumber(app: Sphinx, env: BuildEnvironment) -> list[str]:
    vars(env)["numbers_by_place"] = deepcopy((env.toc_secnumbers, env.toc_fignumbers))
    edition = app.config.edition
    # A chapter with no number in its name takes one that no other has.
    spare = count(max([0, *edition.chapters, *edition.left_out]) + 1)
    for docname, sections in list(env.toc_secnumbers.items()):
        if (
            edition.chapters
            and docname.startswith("chapters/")
            and len(sections.get("") or ()) == 1
        ):
            own = chapter_of(Path(docname))
            number = next(spare) if own is None else own
            for page in _with_subpages(env, docname):
                _set_number(env, page, number)
    return []


def _with_subpages(env: BuildEnvironment, docname: str) -> Iterator[str]:
    yield docname
    for child in env.toctree_includes.get(docname, []):
        yield from _with_subpages(env, child)


def _set_number(env: BuildEnvironment, docname: str, chapter: int) -> None:
    sections = env.toc_secnumbers.get(docname, {})
    sections |= {anchor: (chapter, *old[1:]) for anchor, old in sections.items() if old}
    for figures in env.toc_fignumbers.get(docname, {}).values():
        figures |= {name: (chapter, *old[1:]) for name, old in figures.items() if old[1:]}
    for node in [env.titles[docname], *env.tocs[docname].findall(nodes.reference)]:
        if node.get("secnumber"):
            node["secnumber"] = [chapter, *node["secnumber"][1:]]


def setup(app: Sphinx) -> None:
    # Sphinx numbers sections and figures at 500.
    app.connect("env-get-updated", _show_sphinx_its_own, priority=400)
    app.connect("env-get-updated", _renumber, priority=600)
