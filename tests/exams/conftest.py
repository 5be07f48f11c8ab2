import zipfile
from pathlib import Path

import pytest

from tests.exams import handing_in
from tests.exams.helpers import ROSTER, SEED, qlib


@pytest.fixture(scope="session")
def default_exam(tmp_path_factory):
    """The 2026 exam for students with awkward names. Tests must not change it."""
    folder = tmp_path_factory.mktemp("default")
    (folder / "roster.csv").write_text(ROSTER, encoding="utf-8")
    assert (
        qlib("exam", "--roster", folder / "roster.csv", "--seed", SEED, "--out", folder / "exam")
        == 0
    )
    return folder / "exam"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, but for the spec of a quick exam."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quick.toml").write_text('[[questions]]\nname = "best-constant"\n')
    return tmp_path


@pytest.fixture(scope="session")
def homework(tmp_path_factory):
    """Numbers, a choice, a figure and data, for three students. Tests must not change it."""
    folder = tmp_path_factory.mktemp("homework")
    files = {"a.csv": handing_in.ROSTER, "a.toml": handing_in.SPEC, "line.py": handing_in.QUESTION}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    options = ["--roster", folder / "a.csv", "--seed", SEED, "--out", folder / "hw"]
    assert qlib("exam", folder / "a.toml", *options) == 0
    return folder / "hw"


@pytest.fixture
def format_1(here):
    """Made by the version whose notebooks had dots to replace. It is never remade."""
    with zipfile.ZipFile(Path(__file__).with_name("format-1-notebooks.zip")) as archive:
        archive.extractall("old")
    return Path("old")
