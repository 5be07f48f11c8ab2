"""Numbers, tables and users' words, written as Markdown."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from textwrap import dedent
from typing import Any

import numpy as np
import pandas as pd

FIGURES = 6
# What fits across a page in the smallest type that is easy to read.
WIDEST_OUTPUT = 100
OUTPUT_BLOCK = re.compile(r"^(`{3,})text\n.*?^\1$", re.MULTILINE | re.DOTALL)


def show(value: Any) -> str:
    """Write a number as every format of an exam does: whole, or to six significant figures.

    Examples
    --------
    >>> from qlib.exams import show
    >>> show(0.1 + 0.2), show(2 / 3), show(1048575)
    ('0.3', '0.666667', '1048575')
    """
    # Rounding noise is dropped first, so that no machine prints 1e-17 or -0 for zero.
    value = round(float(f"{value:.12g}"), 13) + 0.0
    if value.is_integer() and abs(value) < 1e12:
        return str(int(value))
    if abs(value) < 1e12:
        return np.format_float_positional(value, FIGURES, fractional=False, trim="-")
    return f"{value:.{FIGURES}g}"


def listed(values: Iterable[Any], between: str = ", ") -> str:
    """Write numbers in a row. Between operators, a negative one gets brackets.

    Examples
    --------
    >>> from qlib.exams import listed
    >>> listed([1, -2.5]), listed([1, -2.5], " + ")
    ('1, -2.5', '1 + (-2.5)')
    """
    return between.join(map(show if "," in between else term, values))


def term(value: Any) -> str:
    """Write a number that can follow an operator.

    Examples
    --------
    >>> from qlib.exams import term
    >>> term(2), term(-2)
    ('2', '(-2)')
    """
    text = show(value)
    return f"({text})" if text.startswith("-") else text


def table(rows: Mapping[str, Iterable[Any]]) -> str:
    """Write a Markdown table with one line per entry, the first as its header.

    Examples
    --------
    >>> from qlib.exams import table
    >>> print(table({"Row": [1, 2], "Loss": [0.5, "none"]}))
    | Row | $1$ | $2$ |
    |:--|--:|--:|
    | Loss | $0.5$ | none |
    """
    cells = [
        [name, *(cell if isinstance(cell, str) else f"${show(cell)}$" for cell in row)]
        for name, row in rows.items()
    ]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|:--|" + "--:|" * (len(cells[0]) - 1), *lines[1:]])


def printed(output: Any, digits: int = 3) -> str:
    """Write a program's output, such as a regression table, as a block in fixed width.

    Parameters
    ----------
    output : DataFrame, Series or str
    digits : int
        The decimal places of a table's floats. Text is kept as it is.

    Examples
    --------
    >>> import pandas as pd
    >>> from qlib.exams import printed
    >>> print(printed(pd.DataFrame({"coef": [2, -0.3471]}, ["const", "x"]), digits=2).strip())
    ```text
            coef
    const   2.00
    x      -0.35
    ```
    """
    text = _fixed_width(output, digits) if isinstance(output, pd.DataFrame | pd.Series) else output
    lines = [line.rstrip() for line in dedent(str(text)).strip("\n").rstrip().split("\n")]
    if (width := max(map(len, lines))) > WIDEST_OUTPUT:
        raise ValueError(f"The output is {width} characters wide; a page holds {WIDEST_OUTPUT}.")
    fence = "`" * max(3, _longest_backticks("\n".join(lines)) + 1)
    # With its own line breaks, it can stand anywhere in an indented text.
    return "\n".join(["\n", f"{fence}text", *lines, fence, "\n"])


def _fixed_width(table: pd.DataFrame | pd.Series, digits: int) -> str:
    """A cell is a space wider than pandas makes it, which keeps the columns apart."""
    return str(table.to_string(float_format=lambda value: f" {value:z.{digits}f}", na_rep=""))


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def literal(text: str) -> str:
    """Markdown that reads as `text`, whatever it holds."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)


def code_span(text: str) -> str:
    """Write Markdown that shows `text`, such as a column's name, as code, whatever it holds.

    Examples
    --------
    >>> from qlib.exams import code_span
    >>> code_span("price_$")
    '`price_$`'
    """
    fence = "`" * (1 + _longest_backticks(text))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def unindent(text: str) -> str:
    """Remove the first line's indent from each line that has it; an inserted table has none."""
    lines = re.sub(r"\A\s*\n", "", text).rstrip().split("\n")
    first = next((line for line in lines if line.strip(" \0")), "")
    indent = first[: len(first) - len(first.lstrip())]
    return "\n".join(line.removeprefix(indent) for line in lines)


def markdown(text: str) -> str:
    """Unindent, and join the lines of each displayed formula: one that began with + is no list."""
    # The spaces that begin a line of `printed` output are no indent.
    blocks = iter(match[0] for match in OUTPUT_BLOCK.finditer(text))
    prose = unindent(OUTPUT_BLOCK.sub("\0", text))
    prose = re.sub(r"\$\$[^$]+\$\$", lambda formula: " ".join(formula[0].split()), prose)
    return re.sub("\0", lambda _: next(blocks), prose)


def led_by(lead: str, text: str) -> str:
    """Put a few words before Markdown. A table or a block must begin on a line of its own."""
    return lead + ("\n\n" if text.startswith(("```", "|")) else " ") + text


def one_line(text: str) -> str:
    """Text without line breaks, or the control characters that XML and PDF cannot hold."""
    text = re.sub("[\u200b\ufeff\ufffe\uffff]", "", unicodedata.normalize("NFC", text))
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def quoted(texts: Iterable[str], most: int = 12) -> str:
    """The first few of `texts`, for a message.

    >>> print(quoted("abcd", 2))
    'a', 'b' and 2 more
    """
    every = list(texts)
    more = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(map(repr, every[:most])) + more


def counted(count: float, noun: str) -> str:
    number = show(round(count, 2))
    return f"{number} {noun}{'' if number == '1' else 's'}"
