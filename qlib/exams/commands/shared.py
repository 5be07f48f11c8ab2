"""What the commands share: the extra that they need, and the options for reading a table."""

import argparse
from typing import Any

from qlib.course import extras

EXTRA = ["babel", "pydantic", "pypdf", *extras.TYPESETTING]
TABLE_OPTIONS = ["sheet", "header", "skip", "fill", "separator", "encoding", "id_column"]


def require_extra() -> None:
    extras.require(EXTRA, "Exams need")


def add_table_options(parser: argparse.ArgumentParser, file: str) -> Any:
    group = parser.add_argument_group(f"if a message about {file} asks for one")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--header", type=int, metavar="ROW", help="the row that names the columns")
    group.add_argument("--skip", type=int, nargs="*", metavar="ROW", help="rows to leave out")
    group.add_argument("--fill", action="store_true", help="a short row lacks its last cells")
    group.add_argument("--separator", metavar="CHARACTER", help="between the cells")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251")
    group.add_argument("--id-column", metavar="HEADER", help="the column of ids")
    return group


def table_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in TABLE_OPTIONS}
