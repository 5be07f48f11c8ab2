"""What runs in a student's notebook: it saves each answer in the output of its cell.

This file's text, less its comments, is the notebook's first code cell. So it imports nothing of
qlib, and works in a bare Colab. It knows no key.
"""

import base64
import html
import json
import math
import os
import re
import tempfile
import time
import zlib
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

RECEIPT = "qlib-receipt "
# Python reads 1,25 as two numbers, loses the sign of -0,5, and cannot read 1,05 or 80% at all.
NOT_PYTHON = r"""(save_answer\(\s*["']Q[\d.]+["']\s*,\s*)([-+]?\d+,\d+|[-+]?[\d.,]+ ?%)(?=\s*\))"""


class AnswerSheet:
    """`boxes` has the letters of each choice, and "" for a number."""

    def __init__(self, paper: str, boxes: dict[str, str], words: dict[str, str]) -> None:
        self.paper, self.boxes, self.words = paper, boxes, words
        self.saved: dict[str, str] = {}
        self.shell: Any = None

    def start(self, shell: Any, files: dict[str, str]) -> None:
        self.shell = shell
        shell.input_transformers_post.append(
            lambda lines: [re.sub(NOT_PYTHON, r'\1"\2"', line) for line in lines]
        )
        contents = {name: zlib.decompress(base64.b64decode(text)) for name, text in files.items()}
        try:
            write_new(contents)
        except OSError:
            # Another homework's data has the same names, or the folder is read-only.
            os.chdir(tempfile.mkdtemp())
            write_new(contents)
            self.tell("moved", None, folder=Path.cwd())
        self.tell("ready", True)

    def save(self, box: str, value: Any = ..., *more: Any) -> None:
        if box not in self.boxes:
            return self.tell("no box", False, box=box, boxes=", ".join(self.boxes))
        self.saved.pop(box, None)
        if value is ... or (isinstance(value, str) and not value.strip(". ")):
            return self.tell("blank", None, box=box)
        given, letters = (value, *more) if more else value, self.boxes[box]
        code = self.shell.history_manager.input_hist_raw[-1]
        shown = " ".join(str(given).split())[:60]
        receipt = {"box": box, "given": shown, "code": code, "time": time.time()}
        try:
            self.saved[box] = as_letter(given, letters) if letters else as_number(given)
        except ValueError as fault:
            return self.tell(str(fault), False, receipt, **receipt, letters=", ".join(letters))
        receipt["answer"] = self.saved[box]
        return self.tell("saved", True, receipt, **receipt)

    def check(self) -> None:
        receipt = {"saved": self.saved}
        if missing := [box for box in self.boxes if box not in self.saved]:
            self.tell("missing", False, receipt, boxes=", ".join(missing))
        else:
            self.tell("complete", True, receipt)

    def tell(self, key: str, is_good: Any, receipt: Any = None, **values: Any) -> None:
        """Every editor shows the HTML, and keeps the plain text beside it. Not so other types."""
        text = self.words[key].format(**values)
        colour = {True: "#2e8b57", False: "#d9480f", None: "#888888"}[is_good]
        style = f"border-left: 4px solid {colour}; padding: 2px 8px"
        shown = f'<div style="{style}">{html.escape(text)}</div>'
        plain = RECEIPT + json.dumps({"paper": self.paper, **(receipt or {})})
        self.shell.display_pub.publish({"text/html": shown, "text/plain": f"{plain}\n{text}"})


def write_new(contents: dict[str, bytes]) -> None:
    missing = [name for name in contents if not Path(name).exists()]
    if any(Path(name).read_bytes() != contents[name] for name in contents if name not in missing):
        raise FileExistsError
    for name in missing:
        Path(name).write_bytes(contents[name])


def only(given: Any) -> Any:
    """The one value of a scalar, a list, an array or a Series."""
    try:
        values = list(np.asarray(given, dtype=object).flat)
    except ValueError:  # Arrays of unlike shapes.
        values = []
    if len(values) != 1:
        raise ValueError("comma" if isinstance(given, tuple) else "several")
    return values[0]


def as_letter(given: Any, letters: str) -> str:
    letter = str(given[0] if isinstance(given, list) and len(given) == 1 else given)
    letter = letter.strip(" .()").upper()
    if letter not in list(letters):
        raise ValueError("no letter")
    return letter


def as_number(given: Any) -> str:
    value = only(given)
    if isinstance(value, str) and re.fullmatch(r"\W*[1-9]\d{0,2},\d{3}\W*", value):
        raise ValueError("comma")
    if isinstance(value, bool | np.bool_ | complex):
        raise ValueError("no number")
    try:
        number = from_text(value) if isinstance(value, str) else float(value)
    except (TypeError, ValueError, ArithmeticError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError("no number")
    return f"{number + 0.0:.12g}"


def from_text(text: str) -> float:
    text = text.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if text.endswith("%"):
        return float(text[:-1]) / 100
    return float(Fraction(text.replace(" ", "")) if "/" in text else text)
