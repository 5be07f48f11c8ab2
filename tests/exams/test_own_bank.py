"""A lecturer's questions in exams/, and the copies that an exam folder keeps."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from qlib import bundle_paths
from qlib.exams import bank
from tests.exams.helpers import MANUAL, SEED, contents, from_manual, qlib, rows

OURS = bundle_paths.BUNDLE / "exams"
# The answer goes through one helper, which imports another.
QUESTION = (
    from_manual("python").replace("np.average(y, weights=w)", "mean(y, w)").replace("code=", "# ")
)
MEANS = "import _unit, numpy\nmean = lambda y, w: _unit.ONE * numpy.average(y, weights=w)"
FILES = {
    "exams/weighted_mean.py": f"from _means import mean\n{QUESTION}",
    "exams/_means.py": MEANS,
    "exams/_unit.py": "ONE = 1",
    "own.toml": '[[questions]]\nname = "weighted-mean"',
    "_config.yml": "",
}


@pytest.fixture
def course(here):
    for folder in ["chapters", "exams"]:
        (here / folder).mkdir()
    for name, text in FILES.items():
        (here / name).write_text(text)
    return here


@pytest.fixture
def lose_our_bank(monkeypatch, tmp_path):
    """Call it to be as an install from the students' download is."""

    def lose():
        for module in [bundle_paths, bank]:
            monkeypatch.setattr(module, "BUNDLE", tmp_path / "bundle")

    return lose


def own(*options):
    return qlib("exam", "own.toml", "--seed", SEED, *options)


def key(exam):
    return [float(row["answer"]) for row in rows(Path(exam, "instructor/answers.csv"))]


def test_a_file_joins_the_bank(course, capsys, monkeypatch):
    monkeypatch.chdir("chapters")
    assert qlib("questions") == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert {"weighted-mean", "best-constant"} <= set(names) and "-means" not in names
    assert qlib("questions", "--stress", "--seeds=20", "weighted-mean") == 0
    assert not list(course.rglob("__pycache__"))


def test_the_course_around_the_spec_comes_first(course, tmp_path_factory, monkeypatch):
    (course / "exams/weighted_mean.py").rename("exams/best_constant.py")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert qlib("exam", course / "quick.toml", "--out", "exam") == 0
    assert len(key("exam")) == 1


def test_a_course_has_its_own_default_exam(course):
    shutil.copy("own.toml", "exams/default.toml")
    assert qlib("exam", "--out", "exam") == 0 and len(key("exam")) == 1


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("weighted_mean.py", "def draw(:", "weighted_mean.py. SyntaxError"),
        ("weighted_mean.py", "\nimport absent", "line 2 of {}weighted_mean.py"),
        ("weighted_mean.py", "raise SystemExit", "line 1 of {}weighted_mean.py"),
        ("weighted_mean.py", "", "weighted_mean.py must end in QUESTION"),
        ("_unit.py", "1 / 0", "line 1 of {}_unit.py"),
    ],
)
def test_a_broken_file_is_named_and_blocks_only_itself(course, capsys, file, text, message):
    (course / "exams" / file).write_text(text)
    message = message.format(str(course.resolve() / "exams" / "x")[:-1])
    assert qlib("questions") == 1
    out, error = capsys.readouterr()
    assert message in error and "best-constant" in out
    assert own("--out", "exam") == 1 and message in capsys.readouterr().err
    assert qlib("exam", "quick.toml", "--out", "exam") == 0


@pytest.mark.parametrize("command", ["questions", "exam --out=x", "exam quick.toml --out=x"])
def test_no_bank_is_said_plainly(here, capsys, lose_our_bank, command):
    lose_our_bank()
    assert qlib(*command.split()) == 1
    assert "There is no question bank here" in capsys.readouterr().err


@pytest.mark.parametrize("choice", ['name = "weighted-mean"', 'file = "exams/weighted_mean.py"'])
def test_an_exam_outlives_its_questions(course, lose_our_bank, choice):
    (course / "own.toml").write_text(f"[[questions]]\n{choice}")
    assert own("--out", "three", "--variants=3") == own("--out", "exam") == 0
    (course / "exams/_unit.py").write_text("ONE = 2")
    assert own("--out", "exam", "--variants=2") == 0
    assert qlib("exam", "--from", "three", "--out", "same") == 0
    shutil.rmtree("exams")
    lose_our_bank()
    assert qlib("exam", "--out", "exam", "--variants=3", "--seed", SEED) == 0
    assert qlib("exam", "own.toml", "--from", "exam", "--latest", "--out", "again") == 0
    assert contents("exam") == contents("again") == contents("same") == contents("three")


def test_a_correction_is_pointed_out_and_taken_up_on_request(course, capsys):
    assert own("--out", "old") == 0
    (course / "exams/_unit.py").write_text("ONE = 2")
    assert qlib("exam", "--from", "old", "--out", "same") == 0
    assert "add --latest" in capsys.readouterr().out and contents("same") == contents("old")
    assert qlib("exam", "--from", "old", "--latest", "--out", "new") == 0
    assert "changed in 1 paper" in capsys.readouterr().out
    assert key("new") == pytest.approx([2 * key("old")[0]])


def test_two_helpers_may_share_a_name(course):
    shutil.copytree("exams", "other")
    (course / "other/_unit.py").write_text("ONE = -1")
    second = '\n[[questions]]\nfile = "other/weighted_mean.py"'
    (course / "own.toml").write_text(FILES["own.toml"] + second)
    assert own("--out", "old") == 0
    shutil.rmtree("other")
    assert qlib("exam", "--from", "old", "--out", "new") == 0
    assert key("new") == key("old") and key("new")[0] > 0 > key("new")[1]


def unzip(name, folder="old"):
    """Zipped, so that no formatter or renaming across the repository can change the folder."""
    with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder)


def boxes(exam):
    paper = json.loads(Path(exam, "instructor/papers/001/paper.json").read_bytes())
    return [(question["parameters"], question["boxes"]) for question in paper["questions"]]


def test_stored_questions_always_run(here, monkeypatch):
    unzip("stored-questions.zip")
    monkeypatch.setattr(bank, "FOLDER", "absent")
    assert qlib("exam", "--from", "old", "--out", "new") == 0
    assert boxes("new") == boxes("old")
    # Drawing anew from the copies gives the same paper, so students can still be added.
    assert qlib("exam", "--out", "new", "--seed", "stored-questions-fixture") == 0
    assert boxes("new") == boxes("old")


@pytest.mark.parametrize("name", ["format-2.zip", "stored-descent.zip"])
def test_stored_questions_of_format_2_always_run(here, monkeypatch, name):
    unzip(name)
    monkeypatch.setattr(bank, "FOLDER", "absent")
    assert qlib("exam", "--from", "old", "--out", "new") == 0
    assert boxes("new") == boxes("old")


@pytest.mark.parametrize("name", ["stored-questions.zip", "bank-in-qlib.zip"])
def test_todays_questions_keep_the_stored_keys(here, name):
    unzip(name)
    assert qlib("exam", "--from", "old", "--latest", "--out", "new") == 0
    assert boxes("new") == boxes("old")


def test_a_copy_that_imports_the_bank_from_qlib_is_migrated(here):
    unzip("bank-in-qlib.zip")
    assert b"qlib.exams.bank._split" in Path("old/instructor/questions/question-1.py").read_bytes()
    assert qlib("exam", "--from", "old", "--out", "new") == 0
    assert boxes("new") == boxes("old")
    assert Path("new/instructor/questions/question-1/_split.py").is_file()
    # The lecturer's own file is still as it was written.
    shutil.copy("old/instructor/questions/question-1.py", "own_error.py")
    assert qlib("exam", "--from", "new", "--latest", "--out", "newer") == 0
    assert boxes("newer") == boxes("old")


def imported_from_qlib(folder):
    """The text is searched, since a solution's code is in strings."""
    found = set()
    for path in folder.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"^\s*import qlib", text, re.MULTILINE)
        for module, names in re.findall(r"from (qlib\S*) import (\([^)]*|.*)", text):
            for name in re.findall(r"\w+", names):
                if module == "qlib.textbook":
                    used = re.findall(rf"\b{name}\.(\w+)", text)
                    found |= {(f"{module}.{name}", function) for function in used}
                else:
                    found.add((module, name))
    return found


def test_the_bank_imports_only_what_is_promised_and_pinned(here):
    promised = {
        (module, name)
        for module, names in re.findall(r"^\| `(qlib\.[\w.]+)` \| (.*)", MANUAL, re.MULTILINE)
        for name in re.findall(r"\w+", names)
    }
    for name in ["stored-questions.zip", "format-2.zip", "stored-descent.zip"]:
        unzip(name, f"old/{name}")
    assert imported_from_qlib(OURS) <= promised == imported_from_qlib(Path("old"))


def test_the_list_has_the_points_and_the_forms(here, capsys):
    Path("quick.toml").write_text('[[questions]]\nname = "held-out-error"\npoints = 7.5\n')
    assert qlib("questions", "residual-plots", "regression-table", "quick.toml") == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()] == [
        "name chapter points work has title",
        "residual-plots 2 6 hand figure choice Four residual plots",
        "regression-table 2 7 hand output choice Reading a regression table",
        "held-out-error 2 7.5 data Least squares on held-out rows",
    ]
