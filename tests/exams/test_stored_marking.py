"""A marked homework of format 2, which is never remade. Its records are found by class name."""

import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.exams.helpers import qlib, rows


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ZipFile(Path(__file__).with_name("marked-homework.zip")) as archive:
        archive.extractall()


def totals():
    return {row["id"]: row["total"] for row in rows("hw2/marks/marks.csv")}


def test_notebooks_ticks_a_table_and_the_scale_are_all_still_there():
    assert qlib("grade", "hw2") == 0
    assert totals() == {"1001": "21", "1002": "20", "1003": "1.5"}
    assert [row["grade"] for row in rows("hw2/marks/marks.csv")] == ["23", "22", ""]


def test_an_answered_notebook_is_still_read():
    shutil.rmtree("hw2/work")
    assert qlib("grade", "hw2", "answered.ipynb") == 0
    marks = rows("hw2/marks/marks.csv")[1]
    assert [marks[box] for box in ("id", "Q1.1", "Q1.2", "Q4.4")] == ["1002", "0", "1", "1"]
