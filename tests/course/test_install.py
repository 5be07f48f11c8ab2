"""The course as someone meets it who has no checkout: from a wheel, a Git URL or the site."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from qlib.bundle_paths import BUNDLE
from qlib.course import book, notebooks
from qlib.course.checks import exercises_of
from qlib.course.folder import BANK, BOOK, BUNDLED, PACKAGING, files
from tests.course.settings import configure

SOURCE = [*BOOK, "qlib", "pyproject.toml", "requirements.txt", "README.md"]
# What only the extras install. A plain install has to build the book without them.
EXTRAS = ["hypothesis", "nbval", "pydantic", "pypandoc", "pyspark", "pytest", "typst"]


QUESTIONS = [path.relative_to(BUNDLE) for name in BANK for path in BUNDLE.glob(name)]
# The lecturer's additions are those that the manual tells them to type.
MANUAL = (BUNDLE / "docs" / "authoring.md").read_text("utf-8")
TABLE, CHAPTER, ANSWER, CHECK = re.findall(r"```(?:csv|python)\n(.*?)```", MANUAL, re.DOTALL)[:4]
ADDED = ["data/rents.csv", "exercises/checks/ch12.py"]
ADDED += [f"{folder}/12-rents.ipynb" for folder in ("chapters", "solutions", "exercises")]


def run(*command, status=0, **options):
    done = subprocess.run([str(c) for c in command], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def install(source, folder, without=EXTRAS):
    """Install `source` apart from the checkout, and return a function that runs Python on it."""
    target = folder / "installed"
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, source)
    (target / "sitecustomize.py").write_text(
        f"import sys\nsys.modules.update(dict.fromkeys({without}))\n"
    )

    def python(*arguments, cwd=folder, status=0):
        env = os.environ | {"PYTHONPATH": target}
        return run(sys.executable, *arguments, status=status, cwd=cwd, env=env)

    assert str(target) in python("-c", "import qlib; print(qlib.__file__)")
    return python


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for path in [*files(BUNDLE, SOURCE), *QUESTIONS]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BUNDLE / path, folder / path)
    privates = ["june/key.py", "june.toml", "class.csv", "homework/class.csv", "homework/1/a.toml"]
    for private in [*privates, "june/translations/it/question-1.po", "translations/it/notes.txt"]:
        (folder / "exams" / private).parent.mkdir(parents=True, exist_ok=True)
        (folder / "exams" / private).touch()
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "The course"]):
        run(*git, *command)
    return folder


def laid_out(folder):
    return {path: (folder / path).read_bytes() for path in files(folder, BOOK)}


def add_a_chapter(course):
    (course / "data" / "rents.csv").write_bytes(TABLE.replace("\n", "\r\n").encode("utf-8-sig"))
    (course / "exercises" / "checks" / "ch12.py").write_text(CHECK, "utf-8")
    (course / "exams" / "my_question.py").write_text("# pangolin")
    (course / "exercises" / "checks" / "ch13.py").write_text("# A draft: pangolin")
    chapter = [new_markdown_cell("# Rents"), new_code_cell(CHAPTER)]
    solutions = [
        new_markdown_cell("# Solutions 12: rents\n\n## Exercise 12.1: the rent of a square metre"),
        new_code_cell("import qlib\nfrom qlib.course import check"),
        new_code_cell(ANSWER, metadata={"tags": ["answer"]}),
    ]
    for folder, cells in [("chapters", chapter), ("solutions", solutions)]:
        text = notebooks.serialise(new_notebook(cells=cells))
        notebooks.write(text, course / folder / "12-rents.ipynb")


@pytest.fixture(scope="module")
def site(repository, tmp_path_factory):
    """The site of a lecturer who installed a wheel, and added to the folder from `qlib init`."""
    home = tmp_path_factory.mktemp("lecturer")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", home, repository)
    python, course = install(next(home.glob("*.whl")), home), home / "course"
    python("-m", "qlib", "init", course)
    assert laid_out(course) == laid_out(repository)
    assert set(files(course, ["exams"])) == set(QUESTIONS)
    add_a_chapter(course)
    configure(course, "released_solutions", "all")
    python("-m", "qlib", "refresh", *course.glob("*/12-rents.ipynb"))
    python("-m", "qlib", "build", cwd=course)
    return course / "_build" / "html"


def test_a_wheel_lays_out_the_course_and_builds_it(site):
    assert "pinball" in (site / "chapters" / "05-quantile-regression.html").read_text("utf-8")
    with ZipFile(site / "qlib-course.zip") as archive:
        released = {*files(BUNDLE, SOURCE), *map(Path, ADDED)}
        inside = {path if path.parts[0] == "qlib" else BUNDLED / path for path in released}
        expected = {f"qlib-course/{Path(path).as_posix()}" for path in (*inside, *PACKAGING)}
        assert set(archive.namelist()) == expected
        content = {archive.read(name) for name in archive.namelist()}
        assert b"#The-pinball-loss" in archive.read(
            f"qlib-course/{BUNDLED.as_posix()}/pages/revision.md"
        )
    assert QUESTIONS and not content & {(BUNDLE / path).read_bytes() for path in QUESTIONS}
    assert not [text for text in content if b"pangolin" in text]
    assert not [*site.rglob("exams"), *site.rglob("checks")]


def test_students_get_a_lecturers_chapter_table_and_check_but_no_bank(site, type_into, tmp_path):
    assert "equation (1.1)" in (site / "chapters" / "12-rents.html").read_text("utf-8")
    shutil.unpack_archive(site / "qlib-course.zip", tmp_path)
    folder = tmp_path / "qlib-course"
    python = install(folder, tmp_path)
    python("-m", "qlib", "init", folder)
    chapter, sheet = (folder / name / "12-rents.ipynb" for name in ("chapters", "exercises"))
    assert "unchanged" in python("-m", "qlib", "refresh", chapter)
    type_into(sheet, "price = ...", "price = (820.5 + 1040 + 1390) / (40 + 55 + 80)")
    assert "12.1: passed" in python("-m", "qlib", "check", sheet)
    assert not (folder / "exams").exists()
    refusal = python("-m", "qlib", "exam", "--out", tmp_path / "exam", cwd=folder, status=1)
    assert "There is no question bank" in refusal


def test_a_git_url_installs_the_course_and_its_data(repository, tmp_path):
    python = install(f"git+{repository.as_uri()}", tmp_path)
    python("-m", "qlib", "init", "course")
    assert laid_out(tmp_path / "course") == laid_out(repository)
    assert python("-c", "import qlib; print(qlib.datasets.load('engel').shape)") == "(235, 2)\n"


def test_a_new_download_over_the_old_folder_adds_files_and_loses_none(course, type_into, tmp_path):
    folder = tmp_path / "qlib-course"

    def download(place):
        shutil.unpack_archive(book.build(course) / "qlib-course.zip", tmp_path)
        python = install(folder, tmp_path / place)
        python("-m", "qlib", "init", folder)
        return python

    (tmp_path / "first").mkdir()
    (tmp_path / "second").mkdir()
    (course / "images").mkdir()
    shutil.copy(BUNDLE / "_static" / "favicon.svg", course / "images" / "my [logo].svg")
    (course / "index.md").write_text("# Course\n\n![A logo](<images/my [logo].svg>)\n")
    configure(course, "released_solutions", "none")
    download("first")
    assert (folder / "images" / "my [logo].svg").is_file()
    assert not (folder / "solutions").exists()

    # These are also the paths at which a download of version 1.0.0 had its notebooks.
    answer = "return ((y - y_hat) * (tau - (y < y_hat))).mean()"
    type_into(folder / "exercises" / "05-five.ipynb", "return ...", answer)
    type_into(folder / "chapters" / "05-five.ipynb", "6 * 7", "'my note'")
    (folder / "_config.yml").write_text("title: Mine")
    (folder / "qlib" / "dropped_since.py").touch()
    before = laid_out(folder)
    configure(course, "released_solutions", "[8]")
    corrected = (BUNDLE / "exercises/checks/ch05.py").read_text("utf-8").replace('"5.9"', '"5.99"')
    (course / "exercises" / "checks").mkdir()
    (course / "exercises" / "checks" / "ch05.py").write_text(corrected, "utf-8")
    python = download("second")

    released = Path("solutions", "08-eight.ipynb")
    assert laid_out(folder) == before | {released: (course / released).read_bytes()}
    assert not list((tmp_path / "second").rglob("dropped_since.py"))
    report = python("-m", "qlib", "check", folder / "exercises" / "05-five.ipynb")
    assert f"1 of {len(exercises_of('5'))} passed" in report and "Exercise 5.99" in report
    # The lecturer's folder lacks this table, which the checks read, so it came from their wheel.
    assert (folder / "data" / "insurance.csv").is_file() and (folder / "data/README.md").is_file()
