"""Decimal commas, against a reader who knows only the Italian way to write numbers."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlib.exams import listed, show
from qlib.exams.language import Language, in_points, localise, number, speaking, tr
from qlib.exams.language.commas import with_decimal_commas, without_tight_commas

quick = settings(derandomize=True, deadline=None, max_examples=150)
NUMBERS = st.integers(-20_000, 20_000) | st.floats(-1e5, 1e5).map(lambda x: round(x, 3))
PIECES = ["1.5", "2", "0.25", ",", ", ", " ", "$", "$$", "(", ")", "[", "]", "{", "}", "x", "and"]
PIECES += ["`", "\n", "\\", r"\max", r"\text{", "_", "Q1.1", "-", "%", "."]


def read_in_italian(text):
    """A comma between digits is the decimal mark. In maths, a space does not part them."""
    text = text.replace("{,}", ",")
    text = re.sub(r"\$[^$]*\$", lambda maths: maths[0].replace(" ", ""), text)
    return [float(n.replace(",", ".")) for n in re.findall(r"-?\d+(?:,\d+)?", text)]


@quick
@given(
    st.lists(NUMBERS, min_size=1, max_size=6),
    st.sampled_from(["${}$", "$y = ({})$", "$[{})$", r"$$\max\{{{}\}},$$", "Take {}.", "f({})"]),
)
def test_a_list_reads_as_the_same_numbers(values, frame):
    written = with_decimal_commas(frame.format(listed(values)))
    assert read_in_italian(written) == [float(show(value)) for value in values]


@quick
@given(
    st.lists(NUMBERS.map(show) | st.sampled_from(["x", "a + b", "f(t)"]), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([r"$\max({})$", "$[{}]$", "max({})"]),
)
def test_beside_a_decimal_every_separator_is_a_semicolon(items, place, frame):
    items.insert(place, "1.5")
    written = with_decimal_commas(frame.format(", ".join(items)))
    assert written.count(";") == len(items) - 1 and ", " not in written and "." not in written


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_changes_but_points_and_commas(text):
    written = with_decimal_commas(text)
    assert re.sub(r"\{,\}|[.,;]", ".", written) == re.sub(r"\{,\}|[.,]", ".", text)


@quick
@given(st.lists(NUMBERS, min_size=1, max_size=4), st.sampled_from(["${}$", "({})", "So {} it is"]))
def test_twice_is_as_once_and_code_keeps_its_points(values, frame):
    text = frame.format(listed(values))
    once = with_decimal_commas(text)
    assert with_decimal_commas(once) == once
    for code in [f"`{text}`", f"`` `{text} ``", f"```python\n{text}\n\n{text}\n```"]:
        assert with_decimal_commas(f"{text}\n\n{code}\n\n{text}") == f"{once}\n\n{code}\n\n{once}"


@pytest.mark.parametrize(
    ("english", "italian"),
    [
        ("It is 1.25, or 2.5%.", "It is 1,25, or 2,5%."),
        ("$1.5$, $2$ and $3$", "$1{,}5$; $2$ and $3$"),
        (r"$\max(0, x - 1.5)$", r"$\max(0; x - 1{,}5)$"),
        ("$[0, 1]$ and $t_{0.975, 3}$", "$[0; 1]$ and $t_{0{,}975; 3}$"),
        (r"$S(z, t) = 0.5$", r"$S(z, t) = 0{,}5$"),
        (r"$$a = 1.5, \qquad b = 2,$$", r"$$a = 1{,}5, \qquad b = 2,$$"),
        (r"$\text{at 0.5, say}\hspace{1.5em}$", r"$\text{at 0,5, say}\hspace{1.5em}$"),
        ("(as at 0.5, which is flat)", "(as at 0,5, which is flat)"),
        (r"\$1.5 and \$2.5", r"\$1,5 and \$2,5"),
        (r"$\tau = 0,5$ e $2 (1 - 0,25)$", r"$\tau = 0{,}5$ e $2 (1 - 0{,}25)$"),
        ("| 0.5 | $1.5$ |", "| 0,5 | $1{,}5$ |"),
    ],
)
def test_examples(english, italian):
    assert with_decimal_commas(english) == italian


@pytest.mark.parametrize(
    "text",
    [
        "Q1.1, Q12.10 and Python 3.11.7 read 1.5.csv or data_1.5",
        "<https://example.org/1.5>, [this](notes/2.5) and a1.2@3.4.example.org",
        r"Section 3\.2",
        "Code:\n\n    x = 1.5, 2\n",
        r"Vale 0,5, cioè $0{,}125$ in $[0,1]$ o $x_{1,2}$, su $i = 1, \dots, n$.",
    ],
)
def test_what_is_no_english_decimal_stays(text):
    assert with_decimal_commas(text) == text


@quick
@given(st.integers(1000, 10**9), st.sampled_from(["", ".5", ".125"]))
def test_thousands_do_not_become_decimals(whole, decimals):
    grouped = f"{whole:,}{decimals}"
    text = f"{grouped} or ${grouped.replace(',', '{,}')}$"
    written = with_decimal_commas(without_tight_commas(text))
    assert read_in_italian(written) == [float(f"{whole}{decimals}")] * 2


def test_the_library_writes_numbers_but_not_names_in_the_language():
    with speaking(Language.built_in("it")):
        assert [in_points(n) for n in (0, 1, 1.5)] == ["0 punti", "1 punto", "1,5 punti"]
        assert (number(-0.25), localise("0.5")) == ("-0,25", "0,5")
        assert tr("Question {number}. {title}", number=2, title="{x} 1.5").endswith("2. {x} 1.5")
    assert (in_points(1.5), number(0.25), localise("0.5")) == ("1.5 points", "0.25", "0.5")
