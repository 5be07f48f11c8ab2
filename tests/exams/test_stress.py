"""The stress test finds each kind of fault, when one is planted."""

import pytest

from tests.exams.helpers import from_manual, qlib

FAULTY = """
from dataclasses import dataclass
import numpy as np
import qlib
from qlib.exams import *

@dataclass
class Given:
    y: list[int]
    tau: float
    order: list[int]

def draw(rng):
    return Given(rng.integers(2, 20, 4), 0.5, rng.permutation(3))

def solve(given: Given):
    y, tau, text, code, solved = given.y, given.tau, "Text.", "", "Solved."
    number = Number("c", "c", sum(y))
    figures = []

    def choice(right, *wrong, order=given.order, **options):
        return Choice("c", "c", right, dict.fromkeys(wrong, "No."), order=order, **options)

    {fault}
    return Problem(text, [Part("Ask.", solved, numbers=[number], code=code)], figures=figures)

QUESTION = Question("Faulty", draw, solve)
"""


@pytest.mark.parametrize(
    ("fault", "report"),
    [
        ('number = Number("c", "c", qlib.quantile(y, tau))', "c is ambiguous"),
        ('number = Number("c", "c", min(y, key=lambda v: abs(v - y[0] - 3)))', "c is ambiguous"),
        ('number = Number("c", "c", len(y))', "c can be guessed: 4 passes on 40 seeds"),
        ('number = Number("c", "c", sum(y), tolerance=20)', "c can be guessed"),
        ('number = Number("c", "c", sum(y), also=[sum(y) + 1])', "c rejects a right answer"),
        ('number = Number("c", "c", sum(y) / 7, tolerance=0)', "c rejects a right answer"),
        ('number = Number("c", "c", sum(y), weight=y[0])', "differ between variants"),
        ('text = f"Take {y}."; number = Number("c", "c", max(y))', "c can be copied"),
        ('text = f"Take $-{sum(y)}$."; number = Number("c", "c", -sum(y))', "c can be copied"),
        ('text = f"{sum(y)}%"; number = Number("c", "c", sum(y) / 100)', "c can be copied"),
        ('text = f"{sum(y)},000"; number = Number("c", "c", sum(y) * 1000)', "c can be copied"),
        ('text = "0.8"; number = Number("c", "c", 0.8, guessable=True)', "c can be copied"),
        ('text = "80"; number = Number("c", "c", 0.8, share=True)', "c can be copied"),
        ("text = listed(y[: 2 + y[0] % 2])", "differ in length: they give from 2 to 3 numbers"),
        ("solved = listed(y[: 2 + y[0] % 2])", "difficulty: their solutions have from 2 to 3"),
        ("solved = show(sum(y) / 3)", "difficulty: their solutions have from 2 to 6 digits"),
        ('number = Number("c", "c", np.nan)', "The value of c is nan"),
        ("1 / (y[0] % 2)", "failed at line 24 of faulty.py. ZeroDivisionError"),
        ('code = "c = 0"', "gives c = 0, but its key says"),
        ('code = "c = undefined"', "NameError"),
        (r'text = r"$\nosuchcommand{x}$"', "cannot be typeset"),
        ('text = printed(f"coef {sum(y)}.000")', "c can be copied"),
        ('text = printed(f"{sum(y):.3e}")', "c can be copied"),
        (
            'text = f"${sum(y)}{{,}}000$"; number = Number("c", "c", sum(y) * 1000)',
            "c can be copied",
        ),
        ('figures = [Figure(lambda fig: fig.subplots(), f"To {sum(y)}.")]', "c can be copied"),
        ('figures = [Figure(lambda fig: fig.nothing, "A plot.")]', "line 24 of faulty.py. Attrib"),
        ('figures = [Figure(lambda fig: None, "A plot.")]', "The figure is empty"),
        ('number = choice("a", "b", "c")', "'a' is right on every seed"),
        ('number = choice(str(y[0]), "b", "c", order=[1, 0, 2])', "A on 0, B on 40, C on 0 seeds"),
        ('number = choice(f"So {y[0]}", "b", "c")', "the longest option passes on 40 seeds"),
        ('number = choice(str(y[0]), "bbb", "ccc")', "the shortest option passes on 40 seeds"),
        ('number = choice("a", "a", "c")', "fewer distinct options"),
        ('number = choice(*("abc" if y[0] > y[1] * 2 else "bac"))', "c is ambiguous"),
    ],
)
def test_a_planted_fault_is_found(here, capsys, fault, report):
    (here / "faulty.py").write_text(FAULTY.format(fault=fault))
    assert qlib("questions", "--stress", "--seeds", 40, "faulty.py") == 1
    assert report in capsys.readouterr().out


@pytest.mark.parametrize(
    "sound", ['choice(*("abc" if tau * y[0] > 5.2 else "bac"))', 'choice(*"abc", guessable=True)']
)
def test_a_sound_choice_passes(here, sound):
    (here / "sound.py").write_text(FAULTY.format(fault=f"number = {sound}"))
    assert qlib("questions", "--stress", "--seeds", 40, "sound.py") == 0


def test_a_mistake_that_always_passes_stops_the_draw(here, capsys):
    fault = 'number = Number("c", "c", sum(y), mistakes={"Too close.": sum(y) + 0.01})'
    (here / "faulty.py").write_text(FAULTY.format(fault=fault))
    assert qlib("questions", "--stress", "--seeds", 1, "faulty.py") == 1
    assert "marked right after this mistake: Too close." in capsys.readouterr().out


def test_a_question_with_a_copied_answer_still_makes_an_exam(here, capsys):
    fault = 'text = listed(y); number = Number("c", "c", max(y))'
    (here / "faulty.py").write_text(FAULTY.format(fault=fault))
    (here / "spec.toml").write_text('[[questions]]\nfile = "faulty.py"')
    assert qlib("exam", "spec.toml", "--out", "exam") == 0
    redrawing = FAULTY.format(fault=fault).replace("solve)", "solve, redraw_copies=True)")
    (here / "faulty.py").write_text(redrawing)
    assert qlib("exam", "spec.toml", "--out", "other") == 1
    assert "c can be copied from the question" in capsys.readouterr().err


def test_the_question_in_the_manual_is_sound(here, capsys):
    (here / "weighted_mean.py").write_text(from_manual("python"))
    assert qlib("questions", "--stress", "weighted_mean.py") == 0
    assert capsys.readouterr().out == "weighted_mean: no fault found\n"
