"""The commands for papers and marks. Each imports what it needs when it runs."""

from typing import Any

from qlib.exams.commands import exam, grade, mark, questions


def add_commands(commands: Any) -> None:
    for module in (exam, grade, mark, questions):
        module.add_command(commands)
