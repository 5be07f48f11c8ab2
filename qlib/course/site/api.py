"""Give each name that `pages/api.md` lists a page of its own, and make that page their index."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.errors import ConfigError

from qlib.course.edition.mentions import unlinked
from qlib.course.edition.scope import Edition
from qlib.course.site.release import RELEASE

INDEX, FOLDER = "pages/api", "api/"
DIRECTIVE = re.compile(
    r"^\.\. auto(?P<kind>function|class|exception|module):: *(?P<name>\S+) *\n"
    r"(?P<options>(?: +:.*\n)*)",
    re.MULTILINE,
)
PAGE = """\
---
orphan: true
---

# `{name}`

Part of the [API reference](../pages/api.md).
{taught}

```{{eval-rst}}
.. auto{kind}:: {name}
{options}```
"""
# A link to api.html#qlib.Lasso.fit goes on to the page that the index links for qlib.Lasso.
FORWARD = """\
addEventListener("DOMContentLoaded", () => {
  const link = [...document.querySelectorAll("article a[href*='api/']")].find((link) =>
    `${location.hash}.`.replace("module-", "").startsWith(`#${link.textContent}.`));
  if (link) location.replace(link.pathname + location.hash);
});"""


class Entry(NamedTuple):
    kind: str
    name: str
    options: str


def _entries(directive: re.Match[str]) -> Iterator[Entry]:
    """A package stands for its public names. A plain module is short, and is one page."""
    listed = Entry(**directive.groupdict())
    if listed.kind != "module" or ":imported-members:" not in listed.options:
        yield listed
        return
    for member in _find(listed.name).__all__:
        name = f"{listed.name}.{member}"
        if inspect.isclass(thing := _find(name)):
            yield Entry("exception" if issubclass(thing, Exception) else "class", name, "")
        elif callable(thing):
            yield Entry("function", name, "")


def _find(name: str) -> Any:
    # Attributes first: a function may have the name of the module that defines it.
    owner, _, last = name.rpartition(".")
    try:
        return (owner and getattr(_find(owner), last, None)) or pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"{INDEX}.md lists {name}, which cannot be imported: {error}") from None


def _pages(index: str) -> dict[str, str]:
    """The source of each name's page."""
    pages: dict[str, str] = {}
    for section in re.split(r"^## ", index, flags=re.MULTILINE):
        taught = "".join(re.findall(r"^Taught in (?:.+\n)+", section, re.MULTILINE))
        for entry in (entry for found in DIRECTIVE.finditer(section) for entry in _entries(found)):
            docname = FOLDER + entry.name
            # On Windows and macOS, qlib.ecdf and qlib.ECDF would be one file.
            if docname.casefold() in map(str.casefold, pages):
                docname += f"-{entry.kind}"
            pages[docname] = PAGE.format(taught=taught, **entry._asdict())
    return pages


def _index_lines(edition: Edition, directive: re.Match[str]) -> str:
    return "".join(
        f":py:obj:`{entry.name}`\n   {unlinked(_summary(entry.name), Path(), edition)}\n\n"
        for entry in _entries(directive)
    )


def _summary(name: str) -> str:
    return " ".join((inspect.getdoc(_find(name)) or "").partition("\n\n")[0].split())


def _read_index(app: Sphinx, config: Config) -> None:
    """As a setting, so that a change to the list counts as a change to the book's pages."""
    if (index := Path(f"{INDEX}.md")) in config.published_pages:
        config.api_index = (app.srcdir / index).read_text(encoding="utf-8-sig")


def _add_pages(
    app: Sphinx, env: BuildEnvironment, added: set[str], changed: set[str], removed: set[str]
) -> list[str]:
    # Listing a package's names imports it, which takes seconds. So the list is kept.
    if not hasattr(env, "api_pages"):
        vars(env)["api_pages"] = _pages(app.config.api_index)
    for docname in vars(env)["api_pages"]:
        env.project.docnames.add(docname)
        env.project._docname_to_path[docname] = f"{INDEX}.md"
        removed.discard(docname)
        if docname not in env.all_docs:
            added.add(docname)
    return []


def _write_source(app: Sphinx, docname: str, source: list[str]) -> None:
    if docname == INDEX:
        source[0] = DIRECTIVE.sub(partial(_index_lines, app.config.edition), source[0])
    else:
        source[0] = vars(app.env)["api_pages"].get(docname, source[0])


def _fit_page(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    if page == INDEX:
        app.add_js_file(None, body=FORWARD)
    elif page in vars(app.env)["api_pages"]:
        context.update(sourcename="", page_source_suffix="")  # There is no file to download.


def _share_menu(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """These pages are in no menu, so theirs are all alike. Drawing one is most of a page's cost."""
    if page in vars(app.env)["api_pages"]:
        draw, drawn = context["toctree"], vars(app.builder).setdefault("api_menus", {})

        def menu(**options: Any) -> str:
            if (key := repr(options)) not in drawn:
                drawn[key] = draw(**options)
            return drawn[key]

        context["toctree"] = menu


def setup(app: Sphinx) -> None:
    app.add_config_value("api_index", "", "env")
    app.connect("config-inited", _read_index, priority=RELEASE + 1)
    app.connect("env-get-outdated", _add_pages)
    app.connect("source-read", _write_source, priority=100)
    app.connect("html-page-context", _fit_page, priority=400)
    app.connect("html-page-context", _share_menu, priority=400)
