"""A student's own cells, reduced to plain text and pictures for whoever marks them."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from qlib.exams.submissions.ipynb import Bundle, NotebookCell, text_of

LONGEST_OUTPUT = 20_000
COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
# Colab and VS Code may write a pasted picture into the text itself.
PASTED_PICTURE = re.compile(r"data:(image/(?:png|jpeg));base64,([\w+/=]+)")

Kind = Literal["text", "error", "image/png", "image/jpeg"]
PICTURES: list[Kind] = ["image/png", "image/jpeg"]


class Output(BaseModel):
    """`content` is plain text, or a picture in base64."""

    kind: Kind
    content: str


class Cell(BaseModel):
    kind: Literal["text", "code"]
    source: str
    outputs: list[Output] = []


def text_cell(source: str, attachments: dict[str, Bundle]) -> Cell:
    pasted = [{kind: content} for kind, content in PASTED_PICTURE.findall(source)]
    pictures = map(_picture, [*attachments.values(), *pasted])
    text = PASTED_PICTURE.sub("…", source)
    return Cell(kind="text", source=text, outputs=list(filter(None, pictures)))


def code_cell(cell: NotebookCell) -> Cell:
    return Cell(kind="code", source=cell.text, outputs=list(_outputs(cell)))


def _outputs(cell: NotebookCell) -> Iterator[Output]:
    for output in cell.outputs:
        if output.ename:
            yield _plain("error", f"{output.ename}: {output.evalue}")
        elif picture := _picture(output.data):
            yield picture
        elif text := text_of(output.text) or output.plain:
            yield _plain("text", text)


def _plain(kind: Kind, text: str) -> Output:
    """The middle of a long output is left out, since results are printed first or last."""
    if len(text) > LONGEST_OUTPUT:
        text = f"{text[: LONGEST_OUTPUT // 2]}\n…\n{text[-LONGEST_OUTPUT // 2 :]}"
    return Output(kind=kind, content=COLOURS.sub("", text))


def _picture(bundle: Bundle) -> Output | None:
    for kind in PICTURES:
        content = text_of(bundle.get(kind)).replace("\n", "").replace("\r", "")
        if content and not content.encode().translate(None, BASE64):
            return Output(kind=kind, content=content)
    return None
