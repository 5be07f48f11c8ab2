"""Take a notebook's cells as a student's work. No HTML or script is passed on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from qlib.exams.submissions.answer_sheet import RECEIPT
from qlib.exams.submissions.ipynb import Bundle, NotebookCell, text_of
from qlib.exams.submissions.work import Cell, Kind, Output

LONGEST_OUTPUT = 20_000
COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
# Colab and VS Code may write a pasted picture into the text itself.
PASTED_PICTURE = re.compile(r"data:(image/(?:png|jpeg));base64,([\w+/=]+)")

PICTURES: list[Kind] = ["image/png", "image/jpeg"]


class Sheet(NamedTuple):
    """What one notebook holds: the text of each box, why others cannot be marked, and the work."""

    answers: dict[str, str]
    doubts: dict[str, str]
    work: dict[str, list[Cell]]


def text_cell(source: str, attachments: dict[str, Bundle] | None) -> Cell:
    pasted = [{kind: content} for kind, content in PASTED_PICTURE.findall(source)]
    pictures = map(_picture, [*(attachments or {}).values(), *pasted])
    text = PASTED_PICTURE.sub("…", source)
    return Cell(kind="text", source=text, outputs=list(filter(None, pictures)))


def code_cell(cell: NotebookCell) -> Cell:
    return Cell(kind="code", source=cell.text, outputs=list(_outputs(cell)))


def _outputs(cell: NotebookCell) -> Iterator[Output]:
    for output in cell.outputs:
        if output.ename:
            yield _plain("error", f"{text_of(output.ename)}: {text_of(output.evalue)}")
        elif picture := _picture(output.data):
            yield picture
        elif (text := text_of(output.text) or output.plain) and not text.startswith(RECEIPT):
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
