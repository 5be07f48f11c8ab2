"""A student's own cells, reduced to plain text and pictures for whoever marks them."""

from typing import Literal

from pydantic import BaseModel

Kind = Literal["text", "error", "image/png", "image/jpeg"]


class Output(BaseModel):
    """`content` is plain text, or a picture in base64."""

    kind: Kind
    content: str


class Cell(BaseModel):
    kind: Literal["text", "code"]
    source: str
    outputs: list[Output] = []
