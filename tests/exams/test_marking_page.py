"""`qlib mark` without a browser: its guards, its saving, and where its solutions come from."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

import pytest

from qlib.exams import bank
from qlib.exams.marking_page.api import Marking
from qlib.exams.marking_page.bookmark import FILE
from qlib.exams.marks.book import Markbook
from qlib.exams.marks.store import WORK
from tests.exams.helpers import FORMAT_1, qlib
from tests.exams.marking_class import (
    QUESTION,
    doubles,
    edit_json,
    fresh_exam,
    hand_in,
    marks,
    serving,
    text,
)


@pytest.fixture
def exam(tmp_path_factory):
    return fresh_exam(tmp_path_factory)


@pytest.fixture
def address(exam):
    with serving(exam) as server:
        yield server.address


def ask(address, path, body=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc)
    sent = {"Origin": f"http://{url.netloc}"} | headers
    content = body if body is None or isinstance(body, str) else json.dumps(body)
    method = "GET" if body is None else "POST"
    connection.request(method, url.path + path, content, {k: v for k, v in sent.items() if v})
    with connection.getresponse() as reply:
        reply.content = reply.read()
    return reply


def get(address, name, **query):
    return json.loads(ask(address, f"api/{name}?{urlencode(query)}").content)


def change(item="Q1a", kind="award", student="1", before=None, **after):
    fields = {"student": student, "item": item, "kind": kind, "before": before or {}}
    return {"id": uuid4().hex, "after": after, **fields}


def save(address, body):
    return json.loads(ask(address, "api/change", body).content)


def test_only_our_own_page_is_answered(exam):
    with serving(exam) as server:
        address, root = server.address, server.address.removesuffix(f"{server.secret}/")
        assert server.server_address[0] == "127.0.0.1"
        refused = [
            ask(root, ""),
            ask(root, "api/exam"),
            ask(root + "x" * 32 + "/", "api/exam"),
            ask(address, "api/exam", Host=f"elsewhere.invalid:{server.server_port}", Origin=None),
            ask(address, "api/exam", Origin="http://elsewhere.invalid"),
            *(ask(address, "api/change", change(points=1), Origin=o) for o in [None, "null"]),
        ]
        page = ask(address, "", Origin=None)
    assert {reply.status for reply in refused} == {403} and not (exam / WORK).exists()
    policy = page.headers["Content-Security-Policy"]
    assert page.status == 200 and "default-src 'none'" in policy and "unsafe" not in policy


def test_only_the_listed_files_are_served(address):
    paths = ["page/../api.py", "page/%2e%2e/api.py", "instructor/answers.csv", "page/"]
    paths += ["mathjax/input/tex/extensions/html.js", "api/change", "api/renew"]
    assert {ask(address, path).status for path in paths} == {404}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (change(points=3.5), "at most 3"),
        (change(points=-1), "points"),
        (change(points=float("nan")), "points"),
        (change("Q9a", points=1), "no item"),
        (change(student="4", points=1), "no student"),
        (change(kind="everything"), "kind"),
        ("[", "JSON"),
    ],
)
def test_a_bad_change_is_refused_with_its_cause(exam, address, body, cause):
    assert cause in save(address, body)["error"]
    assert not any(result.has_work for result in Markbook(exam).results().values())


def test_zero_and_blank_differ_from_not_yet_marked(exam, address):
    save(address, change(points=0))
    save(address, change("Q1.1", "answer", answer=""))
    save(address, change("Q1.1", "answer", "2", answer=doubles(exam)[1]))
    assert ask(address, "api/renew", {}).status == 200
    assert marks(exam, "Q1.1", "Q1a") == [[0, 0], [1, None], [None, None]]


def test_a_tab_cannot_replace_what_it_has_not_seen(address):
    first = change(points=1)
    assert not save(address, first)["conflict"]
    assert not save(address, change(kind="comment", comment="Good."))["conflict"]
    stale = save(address, change(points=2))
    assert stale["conflict"] and stale["script"]["items"]["Q1a"]["points"] == 1
    assert not save(address, change(before={"points": 1}, points=3))["conflict"]
    again = save(address, first)  # Its first reply was lost.
    item = again["script"]["items"]["Q1a"]
    assert not again["conflict"] and (item["points"], item["entry"]["comment"]) == (3, "Good.")


def test_points_for_work_that_was_replaced_meanwhile_are_flagged(exam, address):
    hand_in(exam, {0: ({}, [text("First try.")])})
    shown = get(address, "exam")
    assert get(address, "exam", known=shown["version"]) is None
    hand_in(exam, {0: ({}, [text("Second try.")])})
    assert get(address, "exam", known=shown["version"])
    saved = save(address, change(points=1, seen=shown["students"][0]["items"]["Q1a"]["seen"]))
    assert saved["script"]["items"]["Q1a"]["changed"]


def test_each_student_has_their_own_solution(exam, address):
    for student, double in zip(["1", "2", "../3"], doubles(exam), strict=True):
        question = get(address, "question", student=student, number=1)
        first, second = question["parts"].values()
        assert f" is {float(double):g}." in first["solution"]["html"] and not question["notice"]
        assert [criterion["points"] for criterion in first["criteria"]] == [2, 1]
        assert '<img src="data:image/png;base64,' in second["solution"]["html"]


@pytest.mark.parametrize("code", [QUESTION.replace("2 * n", "3 * n"), "raise SystemExit", None])
def test_no_solution_is_shown_that_differs_from_the_key(exam, code):
    right = Marking(exam).question("1", 1)
    copy = exam / "instructor" / "questions" / "question-1.py"
    copy.write_text(code, encoding="utf-8") if code else copy.unlink()
    printed = Marking(exam).question("1", 1)
    assert "rubric.pdf" in printed["notice"] and printed["text"] == right["text"]
    assert printed["parts"] == {n: part | {"criteria": []} for n, part in right["parts"].items()}

    paper = exam / "instructor" / "papers" / "1" / "paper.json"
    edit_json(paper, lambda content: content["questions"][0]["boxes"][0].update(answer=5))
    bare = Marking(exam).question("1", 1)
    assert not any(part["solution"]["html"] for part in bare["parts"].values())
    assert bare["boxes"]["Q1.1"]["key"].startswith("5 ")


def test_without_a_copy_the_text_is_as_it_was_sat_and_the_criteria_are_todays(exam, monkeypatch):
    (exam / "bank").mkdir()
    (exam / "bank" / "doubling.py").write_text(QUESTION.replace("Double it", "New"), "utf-8")
    monkeypatch.setattr(bank, "FOLDER", str(exam / "bank"))
    manifest = exam / "instructor" / "manifest.json"
    edit_json(manifest, lambda content: content["questions"][0].update(file=None, helpers=None))
    question = Marking(exam).question("1", 1)
    part = question["parts"]["Q1a"]
    assert "Double it" in part["ask"]["html"] and len(part["criteria"]) == 2
    assert "today's bank" in question["notice"]


@pytest.mark.parametrize("has_bank", [True, False])
@pytest.mark.parametrize("name", ["format-1", "stored-questions.zip", "bank-in-qlib.zip"])
def test_format_1_folders_can_be_marked(tmp_path, monkeypatch, name, has_bank):
    if name == "format-1":
        shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    else:
        with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
            archive.extractall(tmp_path)
    if not has_bank:
        monkeypatch.setattr(bank, "FOLDER", "absent")
    with serving(tmp_path) as server:
        exam = get(server.address, "exam")
        [student] = exam["students"]
        placed = {name for part in exam["parts"] for name in [part["id"], *part["boxes"]]}
        assert placed >= student["items"].keys()
        question = get(server.address, "question", student="001", number=1)
        solved = all(part["solution"]["html"] for part in question["parts"].values())
        assert solved if has_bank or name == "stored-questions.zip" else question["notice"]
        key = question["boxes"]["Q1.1"]["key"].split()[0]
        save(server.address, change("Q1.1", "answer", "001", answer=key))
        ask(server.address, "api/renew", {})
    assert marks(tmp_path, "total") == [[round(student["items"]["Q1.1"]["worth"], 2)]]


def test_a_format_1_solution_notebook_stands_in_for_its_questions(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1-notebooks.zip")) as archive:
        archive.extractall(tmp_path)
    solved = [Marking(tmp_path).question("s102", number)["parts"] for number in (1, 2)]
    shutil.rmtree(tmp_path / "instructor" / "questions")
    for number, parts in enumerate(solved, start=1):
        printed = Marking(tmp_path).question("s102", number)["parts"]
        assert printed == {n: p | {"criteria": [], "code": []} for n, p in parts.items()}


def test_a_quiz_shows_the_rubric_and_no_papers_numbers(exam, address, tmp_path):
    grades = "ID number,First name,Grade/2.00,Q. 1 /2.00\nguest,Eva,1.00,1.00\n"
    (tmp_path / "quiz.csv").write_text(grades, encoding="utf-8")
    assert qlib("grade", exam, tmp_path / "quiz.csv") == 0
    question = get(address, "question", student="guest", number=1)
    part = question["parts"]["Q1a"]
    assert len(part["criteria"]) == 2 and not (question["boxes"] or part["solution"]["html"])
    assert save(address, change(student="guest", points=2))["script"]["total"] == 3


def test_a_copy_of_the_folder_has_another_secret(exam, address):
    with serving(shutil.copytree(exam, exam.with_name("copy"))) as server:
        assert server.secret not in address


def test_a_bad_folder_or_port_is_named(exam, address, tmp_path, capsys):
    assert qlib("mark", tmp_path, "--no-browser") == 1
    assert "not an exam folder" in capsys.readouterr().err and not any(tmp_path.iterdir())
    assert qlib("mark", exam, "--no-browser", "--port", urlsplit(address).port) == 1
    assert "Try another --port" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals.")
def test_it_resumes_after_a_kill_and_writes_the_marks_when_stopped(exam):
    def run(act, stop):
        command = [sys.executable, "-m", "qlib", "mark", exam, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                found = act(re.search(r"http\S+", process.stdout.readline())[0])
            finally:
                process.send_signal(stop)
                process.stdout.read()
        return found, process.returncode

    def mark(address):
        save(address, change(student="2", points=1.5))
        ask(address, "api/place", {"place": {"student": "2", "part": "Q1b"}})

    run(mark, signal.SIGKILL)
    assert not (exam / "marks").exists() and (exam / FILE).stat().st_mode & 0o077 == 0
    place, status = run(lambda address: get(address, "exam")["place"], signal.SIGTERM)
    assert (place["student"], place["part"], status) == ("2", "Q1b", 0)
    assert marks(exam, "Q1a") == [[None], [1.5], [None]]
