import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from qlib.bundle_paths import BUNDLE
from qlib.course import notebooks, sheets
from tests.course.settings import configure

ANSWER = """\
def my_loss(y, y_hat, tau):
    \"\"\"The mean loss.\"\"\"
    e = y - y_hat
    return (e * (tau - (e < 0))).mean()


check("5.2", my_loss)"""


@pytest.fixture
def course(tmp_path):
    """A course with the real configuration and two tiny chapters, which runs in seconds."""
    root = tmp_path / "my course"
    for folder in ("chapters", "solutions", "exercises"):
        (root / folder).mkdir(parents=True)
    shutil.copy(BUNDLE / "_config.yml", root)
    defaults = {"url": '""', "branch": "main", "released_solutions": "all"}
    for key, default in (defaults | {"included_chapters": "all"}).items():
        configure(root, key, default)
    shutil.copytree(BUNDLE / "_static", root / "_static")
    (root / "index.md").write_text("# Course\n")
    (root / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters:\n"
        "- glob: chapters/*\n- glob: exercises/*\n- glob: solutions/*\n"
    )
    for name, secret in [("05-five", "zebrafish"), ("08-eight", "axolotl")]:
        chapter = [new_markdown_cell(f"# Chapter {name}"), new_code_cell("print(6 * 7)")]
        solutions = [
            new_markdown_cell(f"# Solutions {name}\n\n## Exercise 5.2: loss"),
            new_code_cell("from qlib.course import check"),
            new_code_cell(ANSWER, metadata={"tags": ["answer"]}),
            new_markdown_cell(f"**Solution.** {secret}", metadata={"tags": ["solution"]}),
        ]
        made = {"chapters": new_notebook(cells=chapter), "solutions": new_notebook(cells=solutions)}
        made["exercises"] = sheets.sheet_from(made["solutions"])
        for folder, notebook in made.items():
            notebooks.write(notebooks.serialise(notebook), root / folder / f"{name}.ipynb")
    return root


@pytest.fixture
def type_into():
    def edit(path, old, new):
        notebook = nbformat.read(path, 4)
        (cell,) = [cell for cell in notebook.cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
        nbformat.write(notebook, path)

    return edit
