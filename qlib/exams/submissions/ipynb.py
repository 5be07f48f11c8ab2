"""The parts of a notebook file that marking reads.

nbformat would check much more, slowly, and would refuse files that Jupyter's rivals write.
"""

from typing import Any

from pydantic import BaseModel, ValidationError

from qlib.exams.schema import explain
from qlib.tables.encoding import decode

Bundle = dict[str, Any]


def text_of(value: Any) -> str:
    """A notebook keeps text whole, or as a list of its lines."""
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str))


class CellOutput(BaseModel):
    text: Any = None
    data: Bundle = {}
    ename: str = ""
    evalue: str = ""

    @property
    def plain(self) -> str:
        return text_of(self.data.get("text/plain"))

    @property
    def html(self) -> str:
        return text_of(self.data.get("text/html"))


class NotebookCell(BaseModel):
    cell_type: str
    source: str | list[str] = ""
    outputs: list[CellOutput] = []
    attachments: dict[str, Bundle] | None = None

    @property
    def text(self) -> str:
        return text_of(self.source).replace("\r\n", "\n")

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"


class _Notebook(BaseModel):
    cells: list[NotebookCell]


def read_cells(content: bytes) -> list[NotebookCell]:
    if not content.strip():
        raise ValueError("the file is empty.")
    try:
        return _Notebook.model_validate_json(decode(content, None)).cells
    except ValidationError as error:
        raise ValueError(explain(error)) from None
