"""Grades never fall as points rise, and an edge is met exactly."""

import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlib.exams.marks.scales import Scale, grader
from qlib.exams.marks.settings import changed_scale

NAMES = ["30L", "100", "10", "letters", "polish", "good=62.5 fair=50 poor=0"]


def label(points, out_of, name, **options):
    return grader(Scale(name=name, **options), out_of).grade(points).label


def test_thirty_with_lode():
    scale = grader(Scale(name="30L"), 60)
    assert [tuple(scale.grade(points)) for points in (34.9, 35, 59, 60)] == [
        ("17", 17, False),
        ("18", 18, True),
        ("30", 30, True),
        ("30L", 30, True),
    ]
    assert [label(p, 33, "30L", full_marks=30, lode=31) for p in (18, 30.9, 31)] == [
        "18",
        "30",
        "30L",
    ]
    assert [label(35.9, 60, "30L", rounding=way) for way in ("down", "up")] == ["17", "18"]
    assert grader(Scale(name="30L", lode=29.5, lode_as=31), 60).grade(59) == ("30L", 31, True)


def test_bands_and_what_a_gradebook_gets():
    assert grader(Scale(name="polish"), 20).grade(12) == ("3.5", 3.5, True)
    assert grader(Scale(name="polish"), 20).grade(9.99) == ("2", 2, False)
    assert grader(Scale(name="letters"), 1000).grade(899.99) == ("B", 89.99, True)
    assert grader(Scale(name="1=80,2=50,5=0", pass_mark="2"), 10).grade(6) == ("2", 60, True)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(NAMES), st.floats(1, 500), st.floats(0, 1), st.floats(0, 1))
def test_more_points_never_give_less(name, out_of, one, other):
    scale = grader(Scale(name=name), out_of)
    low, high = (scale.grade(share * out_of) for share in sorted([one, other]))
    assert 0 <= low.number <= high.number <= scale.maximum
    assert bool(low.passed) <= bool(high.passed)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([10, 20, 30, 60, 120]), st.integers(1, 100), st.integers(1, 21))
def test_edges_agree_with_exact_arithmetic(boxes, points, parts):
    """Each box is worth a fraction that floating point cannot hold, and totals are running sums."""
    unit, total = points / parts / boxes, 0.0
    out_of = math.fsum([unit] * boxes)
    for right in range(1, boxes + 1):
        total += unit
        score = Fraction(30 * right, boxes)
        expected = {
            "nearest": math.floor(score + Fraction(1, 2)),
            "up": math.ceil(score),
            "down": math.floor(score),
        }
        for way, grade in expected.items():
            assert label(total, out_of, "30L", rounding=way) == (
                "30L" if score == 30 else str(grade)
            )
        assert label(total, out_of, "letters") == "FFFFFFDCBAA"[10 * right // boxes]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("thirty", {}, "Give 30L"),
        ("0", {}, "Give 30L"),
        ("A=90 B=80", {}, "one band from 0"),
        ("A=90 A=80 F=0", {}, "its own name"),
        ("A=120 F=0", {}, "lowest percentage"),
        ("A=89,5 F=0", {}, "decimal point"),
        ("30L", {"lode": 31}, "lower --full-marks"),
        ("30L", {"lode": 25}, "rounds to 30"),
        ("30L", {"pass_mark": "60"}, "from 0 to 30"),
        ("30L", {"full_marks": 21}, "above the paper's 20"),
        ("10", {"step": 3}, "must divide 10"),
        ("10", {"step": float("nan")}, "--step"),
        ("100", {"lode": 99}, "--lode does not go"),
        ("letters", {"pass_mark": "E"}, "one of A, B"),
        ("none", {"rounding": "up"}, "needs a --scale"),
    ],
)
def test_a_faulty_scale_is_refused(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        grader(changed_scale(None, name, options), 20)


def test_options_stay_with_their_scale():
    old = Scale(name="30L", lode=29.5)
    assert changed_scale(old, None, {"rounding": "up"}) == old.model_copy(update={"rounding": "up"})
    assert changed_scale(old, "30L", {"lode": None}) == old
    assert changed_scale(old, "100", {}) == Scale(name="100")
    assert changed_scale(old, "none", {}) is None
