"""The notebook that tells a student which notebook in a shared folder is theirs."""

import inspect

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from qlib.course.notebooks import serialise
from qlib.exams.language import tr
from qlib.exams.render.notebook_text import plain
from qlib.exams.submissions.aliases import alias


def finder(title: str, exam_code: str, files: dict[str, str]) -> str:
    """`files` has each notebook's name, under the alias of every id that its student has."""
    how = tr("""
        Put your student number, username or email address between the quotes, and run the cell.
        It names your notebook. Answer only in that one: other students have other numbers.
        """)
    unknown = tr("This id is not on the class list. Try another, or ask your instructor.")
    code = [
        'my_id = ""',
        f"# {tr('Change nothing below this line.')}\nfrom hashlib import sha256",
        inspect.getsource(alias).strip(),
        f"files = {dict(sorted(files.items()))!r}",
        f"print(files.get(alias({exam_code!r}, my_id), {unknown!r}))",
    ]
    cells = [new_markdown_cell(f"# {plain(title)}\n\n{how}"), new_code_cell("\n\n".join(code))]
    return serialise(new_notebook(cells=cells))
