"""The Sphinx extension that makes exercises and examples run in the page."""

import posixpath
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

from qlib.course.book import NOTE
from qlib.course.notebooks import digest
from qlib.course.runner import assets, embed, markup, runtime
from qlib.course.runner.examples import TAG, plan_examples
from qlib.course.runner.pages import PROGRESS, Page, html
from qlib.course.runner.plan import Sheet, inputs_of, plan_sheet
from qlib.course.runner.tables import packed
from qlib.course.site.edition import as_given


@dataclass
class Record:
    """What is kept about a page from one build to the next.

    `embeds` lists its exercises from other pages. `made_from` is a digest of the plans it used.
    """

    embeds: list[str] = field(default_factory=list)
    shows_progress: bool = False
    made_from: str = ""
    tables: list[str] = field(default_factory=list)


def _records(env: BuildEnvironment) -> dict[str, Record]:
    return vars(env).setdefault("runner_records", {})


def _sheets(app: Sphinx) -> dict[str, Sheet]:
    """The plan of each sheet, by its page's name."""
    return {name: sheet for name, (_, sheet) in vars(app.env).get("runner_plans", {}).items()}


def _link_from(docname: str) -> markup.Link:
    return partial(posixpath.relpath, start=posixpath.dirname(docname) or ".")


def _obtain_python(app: Sphinx, config: Config) -> None:
    try:
        config.runner_python = str(runtime.obtain())
    except runtime.UnavailableError as missing:
        config.runner_python = ""
        print(f"\n{NOTE}The pages point to the notebooks and run no exercise, because {missing}")


def _made_from(app: Sphinx, docname: str) -> str:
    record, sheets = _records(app.env)[docname], _sheets(app)
    used = sheets if record.embeds or record.shows_progress else sheets.get(docname)
    return digest(repr(used))


def _plan(app: Sphinx, env: BuildEnvironment, *_: Any) -> list[str]:
    """Plan each sheet whose inputs have changed, and return the pages that this changes.

    A plan depends on the solutions. `note_dependency` would put those in the students' download.
    """
    course, earlier, plans = Path(app.srcdir), vars(env).get("runner_plans", {}), {}
    for docname in sorted(env.found_docs):
        path = Path(env.doc2path(docname))
        if posixpath.dirname(docname) == "exercises" and path.suffix == ".ipynb":
            inputs = inputs_of(path, course)
            planned_for, sheet = earlier.get(docname, ("", None))
            plans[docname] = inputs, sheet if inputs == planned_for else plan_sheet(path, course)
    vars(env)["runner_plans"] = plans
    kept = _records(env).keys() & env.found_docs
    return [name for name in kept if _records(env)[name].made_from != _made_from(app, name)]


def _read_source(app: Sphinx, docname: str, source: list[str]) -> None:
    record = _records(app.env)[docname] = Record()
    if Path(app.env.doc2path(docname)).suffix == ".md":
        sheets, link = list(_sheets(app).values()), _link_from(docname)
        record.embeds = embed.MARKER.findall(source[0])
        record.shows_progress = PROGRESS in source[0]
        source[0] = embed.MARKER.sub(lambda one: embed.markdown(one[1], sheets, link), source[0])
    record.made_from = _made_from(app, docname)


def _mark_page(app: Sphinx, tree: nodes.document) -> None:
    docname, sheets = app.env.docname, _sheets(app)
    record = _records(app.env).get(docname, Record())
    is_live, has_guide = bool(app.config.runner_python), "pages/exercises" in app.env.found_docs
    page = Page(tree, _link_from(docname), is_live, has_guide)
    page.mark_levels()
    if docname in sheets:
        page.mark_sheet(sheets[docname])
    if record.shows_progress:
        page.show_progress([sheet for sheet in sheets.values() if sheet.answers])
    if any(f"tag_{TAG}" in cell["classes"] for cell in tree.findall(nodes.container)):
        examples = plan_examples(Path(app.env.doc2path(docname)))
        record.tables = [key for one in examples if not one.lacks for key in one.tables]
        page.mark_examples(examples)
    boxes = [box for box in tree.findall(nodes.container) if embed.CLASS in box["classes"]]
    embedded = filter(None, (embed.find(name, list(sheets.values())) for name in record.embeds))
    for box, (sheet, cells) in zip(boxes, embedded, strict=False):
        replace(page, tree=box).mark_answers(sheet, cells)
        box += html(markup.code_of(sheet) * is_live)


def _forget(app: Sphinx, env: BuildEnvironment, docname: str) -> None:
    _records(env).pop(docname, None)


def _merge(app: Sphinx, env: BuildEnvironment, names: set[str], other: BuildEnvironment) -> None:
    _records(env).update({name: one for name, one in _records(other).items() if name in names})


def _load_scripts(app: Sphinx, _page: str, _template: str, context: dict, _tree: Any) -> None:
    body = context.get("body", "")
    if 'class="runner' in body:
        app.add_css_file("runner/runner.css")
    if app.config.runner_python and ('class="runner ' in body or 'class="runner-marks' in body):
        app.add_js_file("runner/start.js", loading_method="defer")


def _write_files(app: Sphinx, error: Exception | None) -> None:
    if error is not None or app.builder.format != "html":
        return
    site, course, sheets = Path(app.outdir), Path(app.srcdir), list(_sheets(app).values())
    assets.write_pages_files(site, partial(as_given, app), sheets)
    if app.config.runner_python:
        users: list[Sheet | Record] = [*sheets, *_records(app.env).values()]
        found = {key: packed(key, course) for key in {key for one in users for key in one.tables}}
        tables = {key: path for key, path in found.items() if path}
        assets.write_python(site, course, sheets, tables, Path(app.config.runner_python))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("runner_python", "", "env")
    app.connect("config-inited", _obtain_python)
    app.connect("env-get-outdated", _plan)
    app.connect("env-purge-doc", _forget)
    app.connect("env-merge-info", _merge)
    app.connect("source-read", _read_source)
    app.connect("doctree-read", _mark_page)
    app.connect("html-page-context", _load_scripts)
    app.connect("build-finished", _write_files, priority=400)
    return {"parallel_read_safe": True}
