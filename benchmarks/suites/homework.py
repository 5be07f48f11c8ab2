"""`qlib grade` on a class's notebooks, zipped as Moodle delivers them, in a new process.

There is no peer: nbgrader and Otter run each student's code, which is another job.
"""

import base64
import csv
import io
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from urllib.request import urlopen
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import Row
from qlib.exams import records
from qlib.exams.records import PaperRecord
from qlib.exams.submissions.saved import CALL

SPEC = """
kind = "homework"
[[questions]]
name = "best-constant"
[[questions]]
name = "held-out-error"
[[questions]]
name = "least-squares-line"
"""
FIGURES = 5


def _qlib(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "qlib", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def _plot_cell(seed: int) -> dict[str, Any]:
    figure, png = Figure(), io.BytesIO()
    figure.subplots().scatter(*np.random.default_rng(seed).normal(size=(2, 1000)), alpha=0.5)
    figure.savefig(png)
    data = {"image/png": base64.b64encode(png.getvalue()).decode()}
    return {"cell_type": "code", "source": "plot()", "outputs": [{"data": data}]}


def _answered(path: Path, paper: PaperRecord, plots: list[dict[str, Any]]) -> str:
    """The notebook's own code saves the answers. A stand-in for IPython saves 300 kernels."""
    notebook, ran, shown = json.loads(path.read_bytes()), list[str](), list[Any]()
    shell = SimpleNamespace(
        input_transformers_post=[],
        history_manager=SimpleNamespace(input_hist_raw=ran),
        display_pub=SimpleNamespace(publish=shown.append),
    )
    variables: dict[str, Any] = {"get_ipython": lambda: shell}
    with chdir(path.parent):
        exec("".join(notebook["cells"][1]["source"]), variables)
    for cell in notebook["cells"]:
        if call := CALL.match("".join(cell["source"])):
            ran.append(f"{call[0]} {paper.boxes[call[1]].answer!r})")
            exec(ran[-1], variables)
            cell |= {"source": ran[-1], "outputs": [{"data": shown[-1]}]}
    notebook["cells"][4:4] = plots
    return json.dumps(notebook, indent=1)


def case_notebooks(count: int = 300) -> Iterator[Row]:
    plots = [_plot_cell(seed) for seed in range(FIGURES)]
    with TemporaryDirectory() as folder:
        spec, exam, handed_in = (Path(folder, name) for name in ("hw.toml", "hw", "class.zip"))
        spec.write_text(SPEC)
        _qlib("exam", spec, f"--variants={count}", "--seed=the-benchmark's-seed", "--out", exam)
        with ZipFile(handed_in, "w", ZIP_DEFLATED) as archive:
            for number, student in enumerate(records.read_manifest(exam).students):
                paper = records.read_paper(exam, student)
                notebook = _answered(
                    exam / "students" / student.id / "homework.ipynb", paper, plots
                )
                archive.writestr(f"A Student_{number}_assignsubmission_file/hw.ipynb", notebook)
        seconds = _qlib("grade", exam, handed_in)
        with (exam / "marks" / "marks.csv").open(encoding="utf-8-sig") as file:
            totals = [float(row["total"]) for row in csv.DictReader(file)]
        assert totals == [sum(box.points for box in paper.boxes.values())] * count
        checked = f"every box is right; the zip has {handed_in.stat().st_size / 1e6:.0f} MB"
        yield Row(f"Marking {count} notebooks of {FIGURES} figures", seconds, {}, None, 10, checked)
        yield Row(f"Opening the marking page for {count} students", _opening(exam, count), {})


def _opening(exam: Path, count: int) -> float:
    """From starting `qlib mark` until it has sent the class and the first solution."""
    command = [sys.executable, "-m", "qlib", "mark", str(exam), "--no-browser"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().split()[-1]
            students = json.load(urlopen(f"{address}api/exam"))["students"]
            question = json.load(
                urlopen(f"{address}api/question?student={students[0]['id']}&number=1")
            )
            assert len(students) == count and not question["notice"]
            return time.perf_counter() - start
        finally:
            server.kill()
