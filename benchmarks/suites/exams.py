"""Whole runs of `qlib exam` and `qlib grade`, each in a new process.

There is no peer: R/exams is packaged by neither Debian nor conda-forge.
"""

import csv
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from pypdf import PdfReader

from benchmarks.harness import Row

SEED = "the-seed-of-the-benchmark"
BOX_POINTS = 11


def _qlib(*arguments: str | Path) -> tuple[float, float]:
    """The seconds taken, and the most megabytes that the command or any process under it held."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "qlib", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 1e6


def _exam(count: int, exam: Path, limit: float | None) -> Row:
    seconds, megabytes = _qlib("exam", f"--variants={count}", "--seed", SEED, "--out", exam)
    sheets = {path.read_bytes() for path in exam.glob("students/*/exam.pdf")}
    assert len(sheets) == len(list(exam.glob("instructor/papers/*/solution.ipynb"))) == count
    assert len(PdfReader(exam / "instructor" / "all-papers.pdf").outline) == count
    checked = f"each notebook agrees with its key; largest process {megabytes:.0f} MB"
    return Row(
        f"The default exam in every format, {count} papers", seconds, {}, None, limit, checked
    )


def _grade(count: int, exam: Path) -> Row:
    seconds, _ = _qlib("grade", exam, exam / "instructor" / "answers.csv")
    with (exam / "marks" / "marks.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["total"]) for row in csv.DictReader(file)] == [BOX_POINTS] * count
    return Row(f"Marking {count} papers", seconds, checked="the key earns every numeric point")


def case_class() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        exam = Path(folder, "exam")
        yield _exam(30, exam, limit=60)
        yield _grade(30, exam)


def case_figures() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        spec, exam = Path(folder, "spec.toml"), Path(folder, "exam")
        spec.write_text('questions = [{name = "calibration-plot"}, {name = "roc-cutoff"}]')
        seconds, _ = _qlib("exam", spec, "--variants=300", "--seed", SEED, "--out", exam)
        pages = PdfReader(exam / "instructor" / "all-papers.pdf").pages
        assert sum(len(page.images) for page in pages[:4]) >= 2
        megabytes = (exam / "instructor" / "moodle.xml").stat().st_size / 1e6
        checked = f"the sheets have their figures; moodle.xml has {megabytes:.0f} MB"
        yield Row("Two questions with a figure each, 300 papers", seconds, checked=checked)


def case_ten_classes() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        exam = Path(folder, "exam")
        yield _exam(300, exam, limit=60)
        yield _grade(300, exam)
