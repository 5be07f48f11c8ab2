"""Every question, and the 2026 exam against a descent written as a student would."""

import io
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from qlib import datasets
from qlib.bundle_paths import BUNDLE
from qlib.exams import drawing, fairness, guessing, spec
from qlib.exams.bank import Bank
from qlib.exams.stress import stress
from tests.exams.helpers import SEED, qlib, rows
from tests.exams.moodle_reader import right_answers


def entry(name):
    return spec.entries_of(name)[0]


def numbers(variant):
    return {number.name: number for number in variant.problem.numbers}


def test_the_bank_has_45_questions_and_three_on_each_chapter():
    chapters = Counter(entry(name).source.question.chapter for name in Bank().names())
    assert chapters.total() >= 45 and all(chapters[chapter] >= 3 for chapter in range(1, 12))


@pytest.mark.parametrize("name", Bank().names())
def test_a_hundred_seeds_show_no_fault(name):
    assert stress(entry(name), seeds=100) == []


@pytest.mark.parametrize("name", [n for n in Bank().names() if entry(n).pool is None])
def test_italian_wording_is_as_fair(name):
    """A translation can make the right option the longest, or write a word as a number."""
    (italian,) = spec.entries_of(name, "it")
    streams = (drawing.generator("stress", seed) for seed in range(100))
    problems = [drawing.draw(italian, 1, stream).problem for stream in streams]
    assert [*guessing.guesses(problems), *fairness.inequalities(problems)] == []
    assert not [copy for problem in problems for copy in fairness.copies(problem)]


@pytest.mark.parametrize("language", ["en", "it"])
def test_every_question_goes_into_every_format_and_moodle_has_its_key(here, language):
    (here / "all.toml").write_text(
        "".join(f'[[questions]]\nname = "{n}"\n' for n in Bank().names())
    )
    assert qlib("exam", "all.toml", "--language", language, "--seed", SEED, "--out", "exam") == 0
    questions = ElementTree.parse("exam/instructor/moodle.xml").getroot()[1::2]
    answers = [answer for question in questions for answer in right_answers(question)]
    assert answers == [row["answer"] for row in rows("exam/instructor/answers.csv")]


def test_the_original_hand_question():
    key = numbers(drawing.original(entry("best-constant"), 1))
    assert [key[name].value for name in ("c", "loss", "median_loss")] == [10, 1.2, 1.25]
    assert [key["median"].accepts(c) for c in (1.9, 2, 2.7, 3, 3.1)] == [0, 1, 1, 1, 0]


def test_every_best_constant_has_six_values_and_no_extreme_answer():
    for seed in range(60):
        variant = drawing.draw(entry("best-constant"), 1, drawing.generator(seed))
        y, tau = np.array(variant.parameters["y"]), variant.parameters["tau"]
        grid = np.arange(y.min(), y.max() + 1)
        e = y - grid[:, None]
        losses, halves = (e * (tau - (e < 0))).mean(axis=1), np.abs(e).mean(axis=1) / 2
        assert len(y) == 6 and y.min() < grid[losses.argmin()] < y.max()
        excess = losses[grid == y.mean()].item() - losses.min()
        expected = [losses.min(), excess, np.ptp(grid[halves == halves.min()]), halves.min()]
        assert [n.value for n in variant.problem.numbers] == pytest.approx(expected, rel=1e-5)
        assert not any(n.accepts(given) for n in variant.problem.numbers for given in [*y, tau])


def test_the_subgradient_is_supplied():
    for variant in [
        drawing.original(entry("quantile-descent"), 2),
        drawing.draw(entry("quantile-descent"), 2, drawing.generator(0)),
    ]:
        assert r"g(\beta) = X^\top s / n" in variant.problem.parts[0].ask


def test_the_original_shares():
    variant = drawing.original(entry("quantile-descent"), 2)
    sample = datasets.load("insurance").sample(700, random_state=0)
    assert pd.read_csv(io.StringIO(variant.data))["charges"].tolist() == sample["charges"].tolist()
    shares = variant.problem.numbers
    assert [n.value for n in shares] == pytest.approx([0.8018, 0.2321, 0.5286], abs=2.1 / 560)
    assert all(n.accepts(tau) for n, tau in zip(shares, [0.8, 0.2, 0.5], strict=True))
    assert not shares[0].accepts(0.2)


def descend(X, y, tau, eta0, start, first_t=0, summed=False):
    beta = start
    for t in range(first_t, first_t + 10_000):
        gradient = np.where(y >= X @ beta, -tau, 1 - tau) @ X / (1 if summed else len(y))
        beta = beta - eta0 / (1 + 1e-4 * t) * gradient
    return beta


@pytest.mark.parametrize("seed", range(4))
def test_any_start_passes_and_mistakes_are_recognised(seed):
    variant = drawing.draw(entry("quantile-descent"), 2, drawing.generator(seed))
    key, given = numbers(variant), variant.parameters
    train, test = np.split(np.loadtxt(io.StringIO(variant.data), delimiter=",", skiprows=1), [560])
    X, y, tau = np.c_[np.ones(560), train[:, :3]], train[:, 3], given["levels"][0]
    x, rng = np.r_[1, given["new_row"]], np.random.default_rng(seed)
    assert (given["eta0"], given["start_below"]) == (0.1, 1)

    def loss(beta, X=X, y=y):
        e = y - X @ beta
        return np.mean(e * (tau - (e < 0)))

    assert key["trial"].value == pytest.approx(loss(given["trial"]), rel=1e-5)
    for first_t in (0, 1):
        beta = descend(X, y, tau, 0.1, rng.random(4), first_t)
        assert key["fitted_loss"].accepts(loss(beta))
        assert key["prediction"].accepts(x @ beta)
        assert key["test_loss"].accepts(loss(beta, np.c_[np.ones(140), test[:, :3]], test[:, 3]))
        assert not key["test_loss"].accepts(loss(beta))
    swapped = x @ descend(X, y, 1 - tau, 0.1, rng.random(4))
    assert not key["prediction"].accepts(swapped)
    assert swapped == pytest.approx(next(iter(key["prediction"].mistakes.values())), rel=0.01)


@pytest.mark.parametrize(
    ("name", "features", "target"),
    [("engel", ["income"], "foodexp"), ("penguins", ["body_mass_g"], "bill_depth_mm")],
)
def test_the_descent_suits_tables_in_other_units(tmp_path, name, features, target):
    path = tmp_path / "spec.toml"
    path.write_text(f'[data]\nname = "{name}"\nfeatures = {features}\ntarget = "{target}"')
    variant = drawing.draw(spec.read_spec(path).entries[1], 2, drawing.generator(0))
    key = numbers(variant)
    first_edition = variant.parameters | {"edition": 1}
    stored = numbers(
        drawing.solve(entry("quantile-descent").source, 2, first_edition, variant.data)
    )
    assert stored["share_high"].value == pytest.approx(variant.parameters["levels"][0], abs=0.1)
    assert key["prediction"].tolerance < 0.01 * key["prediction"].value


@pytest.mark.parametrize("chapter", sorted(BUNDLE.glob("chapters/*.ipynb")), ids=lambda p: p.stem)
def test_a_chapter_has_a_homework_of_its_own_questions_and_one_is_on_data(chapter):
    homework = spec.read_spec(BUNDLE / "exams" / "homework" / f"{chapter.stem}.toml")
    questions = [entry.source.question for entry in homework.entries]
    assert homework.heading.kind == "homework"
    assert {question.chapter for question in questions} == {int(chapter.stem[:2])}
    assert any(question.data for question in questions)
