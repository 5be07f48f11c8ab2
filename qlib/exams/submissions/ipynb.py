"""The parts of a notebook file that marking reads.

nbformat would check much more, slowly, and would refuse files that Jupyter's rivals write.
"""

import json
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from qlib.exams.schema import explain

MOST_CELLS = 2000

Bundle = dict[str, Any]


class UnmarkableError(Exception):
    """A file that is listed and not marked. `status` is for the table of marks."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(f"{status} ({cause})")
        self.status = status


def text_of(value: Any) -> str:
    """A notebook keeps text whole, or as a list of its lines. JSON allows half a character."""
    lines = value if isinstance(value, list) else [value]
    text = "".join(line for line in lines if isinstance(line, str))
    return text.encode(errors="replace").decode()


class CellOutput(BaseModel):
    text: Any = None
    data: Bundle = {}
    ename: Any = None
    evalue: Any = None

    @property
    def plain(self) -> str:
        return text_of(self.data.get("text/plain"))


class NotebookCell(BaseModel):
    cell_type: str
    source: Any = None
    outputs: list[CellOutput] = []
    attachments: dict[str, Bundle] | None = None

    @cached_property
    def text(self) -> str:
        return text_of(self.source).replace("\r\n", "\n")

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"


class _Notebook(BaseModel):
    cells: Annotated[list[NotebookCell], Field(max_length=MOST_CELLS)]


def read_cells(content: bytes) -> list[NotebookCell]:
    try:
        return _Notebook.model_validate(json.loads(content)).cells
    except ValidationError as error:
        cause = explain(error).rstrip(".")
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON: {error}" if content else "the file is empty"
    raise UnmarkableError("corrupt notebook", cause)
