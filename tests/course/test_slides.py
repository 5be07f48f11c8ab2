import base64
import io
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from PIL import Image, ImageColor

from qlib.bundle_paths import BUNDLE
from qlib.course import book, notebooks
from qlib.course.folder import installed_course
from qlib.course.slides import SlideError, deck, formulas, layout, tables
from qlib.course.slides.chapter import Chapter
from tests.course import sites, slide_rules

DECKS = sorted(BUNDLE.glob("slides/*.md"))
SETTING = deck.Setting("A <b>course</b>", "5", "Five", ["exercises/05-five"], {})
FRAME = pd.DataFrame({"below": [0.11, 0.22], "above": [0.33, -0.44]}, index=["0.1", "0.15"])
PRINTED = "       coef    se\narea   1.50  0.25\nrooms -2.75  0.50\n"
PROSE = r"""## The loss

The slope is

$$
g = \frac{a = b}{n} = f(x = 1), \qquad h = 2 . \tag{5.1}
$$

Next come two lines, and $J = \sum_i f_{i}$.

$$
\begin{aligned} a &= \begin{cases} 1 \\ 2 \end{cases} \\[2pt] &= c \end{aligned} \tag{5.10}
$$
"""
QUESTION = """**Quick question.** Why [this](01-one.ipynb#A)?

<details><summary>Answer</summary>

Because $x < 1$.

</details>

**Quick question.** And that?

<details><summary>Answer</summary>No.</details>"""


def showing(data, **metadata):
    return new_code_cell("", outputs=[new_output("display_data", data)], metadata=metadata)


CELLS = [
    new_markdown_cell(PROSE),
    showing({"text/markdown": "Of 1,390 days, 18.5% were\n*late*, and 3 were early."}),
    showing({"text/html": FRAME.to_html()}),
    showing(sites.encoded(sites.png("red")), mystnb={"figure": {"caption": "Time and distance."}}),
    new_markdown_cell("## The fit\n\nHere 7 were early, at the level 0.9."),
    new_code_cell(
        'def rho(e):\n    """One.\n\n    Two."""\n    return e < 0\n\n\nfit = rho(1)',
        outputs=[new_output("stream", text=PRINTED)],
    ),
    new_markdown_cell(QUESTION, metadata={"tags": ["quick-question"]}),
]


def body(markdown, cells=CELLS):
    return BeautifulSoup(layout.body(markdown, Chapter(cells)), "html.parser")


def page(folder, content):
    (path := folder / "05-five.md").write_bytes(content)
    html, messages = deck.page(path, Chapter(CELLS), SETTING)
    return BeautifulSoup(html, "html.parser"), messages


@pytest.mark.parametrize("path", DECKS, ids=lambda path: path.stem)
def test_our_decks_lose_no_slide_and_keep_the_rules(path):
    cells = notebooks.read(BUNDLE / "chapters" / f"{path.stem}.ipynb").cells
    assert deck.page(path, Chapter(cells), SETTING)[1] == []
    assert list(slide_rules.faults(path.read_text(encoding="utf-8"), cells)) == []


def test_every_chapter_has_a_deck_which_init_and_update_bring():
    assert {path.stem for path in DECKS} == {path.stem for path in BUNDLE.glob("chapters/*.ipynb")}
    assert {Path("slides", path.name) for path in DECKS} <= installed_course().keys()


@pytest.mark.parametrize(
    ("slide", "fault"),
    [
        ("It is 18.5%.", "typed 18.5%"),
        ("It is 0.9.", "typed 0.9"),
        ("<!-- given: 18.5% -->It is 18.5%.", "no cell of the chapter has it"),
        ("Question: Is it 18.5%?", "typed 18.5%"),
        (r"$$g=\frac{a=b}{n}=f(x=1),\quad h=2$$", "copies the formula"),
        ("## Another", "needs minutes"),
        ("Notes (3 min): " + "word " * 8, "takes 3 minutes"),
        ("<!-- given: 0.9 -->At 0.9, by (5.1), {{number: days, ___ were}}.", None),
    ],
)
def test_the_rules_find_each_fault(slide, fault):
    text = f"# One\n{slide}\nNotes (88 min): {'word ' * 8}"
    found = list(slide_rules.faults(text, CELLS))
    assert any(fault in message for message in found) if fault else not found


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("{{number: Of ___ days}}", "1,390"),
        ("{{number: of ... ___ were late}}", "18.5%"),
        ("{{number: ___ were early | section: The fit}}", "7"),
        ("{{number: rooms ___}}", "−2.75"),
        ("{{number: area ... ___ rooms}}", "0.25"),
        (r"$\frac{{{number: Of ___ days}}}{{{number: days, ___}}}$", r"\(\frac{1{,}390}{18.5\%}\)"),
        ("{{value: below above | row: 0.15 | column: above}}", "−0.44"),
        (r"{{maths: \sum_i f_{i}}}", r"\(J = \sum_i f_{i}\)"),
        ("{{table: below | rows: 0.1 | columns: above}}", "above0.10.33"),
        ("{{output: coef | rows: coef; rooms | columns: se}}", "se\nrooms  0.50"),
        ("{{function: rho}}", "def rho(e):\n    return e < 0"),
        ("{{code: fit = rho | from: fit =}}", "fit = rho(1)"),
        ("{{equation: 5.1}}", r"\[g = \frac{a = b}{n} = f(x = 1), \qquad h = 2\](5.1)"),
        ("{{question: why this}}", "Why this?\nBecause \\(x < 1\\)."),
        ("{{question: and that}}", "And that?\nNo."),
    ],
)
def test_a_reference_shows_the_chapter_and_survives_moved_cells(markdown, shown):
    assert body(markdown).get_text().strip() == shown
    assert body(markdown, [new_code_cell("%time 1"), *CELLS[4:], *CELLS[:4]]) == body(markdown)


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        ("{{number: ___ were early}}", "2 times"),
        ("{{number: ___ were absent}}", "0 times"),
        ("{{number: were late}}", "write ___ once"),
        ("{{equation: 5}}", "no such equation"),
        ("{{equation: 5.1 | lines: 9}}", "from 1 to 3"),
        ("{{formula: =}}", "2 fit"),
        ("{{function: rh}}", "no such function"),
        ("{{table: below | rows: 0.2}}", "There are: 0.1; 0.15"),
        ("{{table: below | row: 0.1}}", "not one of its options"),
        ("See {{figure: time}}.", "a line to itself"),
        ("{{picture: time}}", "kinds of reference"),
        ("{{figure: time}", "not closed"),
        ("{{right}}", "columns go"),
        ("{{figure: time | part: middle}}", "one of top, bottom, left, right"),
        ("{{figure: time | axis: shared}}", "goes with"),
    ],
)
def test_a_bad_reference_names_its_cause(markdown, cause):
    with pytest.raises(SlideError, match=cause):
        body(markdown)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(-1e7, 1e7), st.sampled_from([",.0f", ".3f", ".1%", ".2e", "+.1f"]))
def test_a_quoted_number_is_never_a_part_of_one(value, form):
    cells = [showing({"text/markdown": f"The slope is {value:{form}}, at most."})]
    for phrase in ["slope is ___", "___, at most", "slope ... ___, at"]:
        quoted = body(f"{{{{number: {phrase}}}}}", cells).get_text().strip()
        assert quoted.replace("−", "-") == format(value, form)


def test_formulas_break_only_outside_brackets():
    chapter = Chapter(CELLS)
    chain, aligned = (
        formulas.lines(chapter.find("equation", tag).partition(r"\tag")[0].strip())
        for tag in ("5.1", "5.10")
    )
    assert [line.replace(" ", "") for line in chain] == [r"g&=\frac{a=b}{n}", "&=f(x=1)", "h&=2"]
    assert aligned == [r"a &= \begin{cases} 1 \\ 2 \end{cases}", "&= c"]


def test_every_cell_of_a_table_with_levels_is_where_pandas_has_it():
    rows = pd.MultiIndex.from_product([["a", "b"], ["c", "d"]])
    columns = pd.MultiIndex.from_product([["x", "y"], ["u", "v"]])
    frame = pd.DataFrame([[10 * i + j for j in range(4)] for i in range(4)], rows, columns)
    table = tables.read(frame.to_html())
    for row in rows:
        for column in columns:
            assert table.value(" ".join(row), " ".join(column)) == str(frame.loc[row, column])


def colours(options, png):
    cells = [showing(sites.encoded(png), mystnb={"image": {"alt": "Panels"}})]
    source = body(f"{{{{figure: panels | {options}}}}}", cells).img["src"]
    image = Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2])))
    found = {colour for _, colour in image.getcolors(1 << 24)}
    return {name for name in ("red", "blue", "lime", "magenta") if ImageColor.getrgb(name) in found}


@pytest.mark.parametrize(
    ("shape", "options", "shown"),
    [
        ((2, 1), "part: top", {"red"}),
        ((2, 1), "part: bottom", {"blue", "lime", "magenta"}),
        ((2, 1), "part: top | axis: shared", {"red", "lime"}),
        ((1, 2), "part: left", {"red"}),
        ((1, 2), "part: right", {"blue", "lime", "magenta"}),
    ],
)
def test_a_part_of_a_figure_holds_one_panel(shape, options, shown):
    figure = Figure(figsize=(4, 4), layout="constrained")
    panels = figure.subplots(*shape, sharex=True)
    for panel, colour in zip(panels, ["red", "blue"], strict=True):
        panel.plot([0, 1], color=colour, linewidth=4)
    panels[1].set_xlabel("Time", color="lime", weight="bold", size=16)
    panels[1].set_ylabel("C", color="magenta", weight="bold", size=16, labelpad=15, rotation=0)
    figure.savefig(file := io.BytesIO(), transparent=True)
    assert colours(options, file.getvalue()) == shown


def test_a_figure_without_a_caption_is_named_by_its_code():
    plot = showing(sites.encoded(sites.png("red")))
    plot.source = "plt.scatter(area, rent)"
    assert (
        body("{{figure: rent}}", [*CELLS, plot])
        .img["src"]
        .endswith(plot.outputs[0].data["image/png"])
    )


def test_only_columns_of_numbers_are_set_to_the_right():
    table = (
        "| Term | Meaning | Value |\n|-|-|-|\n| a | cost of 1 flat | $-3.5$ |\n| b | slope | 12% |"
    )
    shown = body("{{table: meaning}}", [new_markdown_cell(table)])
    assert [cell.text for cell in shown.select(".number")] == ["Value", r"\(-3.5\)", "12%"]


DECK = """# Lecture 1: Città
Notes (2 min): Begin.
## Lost
{{equation: 9.9}}
Notes (5 min): Gone.
## Kept
```python
# a comment
. . .
```
[Practice](../exercises/05-five.ipynb#Exercise-5.2:-loss), [answers](../solutions/05-five.ipynb)
Notes (1,5 min): Go on.
# Lecture 2
Notes (3 min): Again.
"""


def test_a_broken_slide_is_left_out_and_the_clock_runs_without_it(tmp_path):
    made, (message,) = page(tmp_path, DECK.encode())
    assert 'line 3: "Lost" is left out. {{equation: 9.9}}' in message
    assert [h2.text for h2 in made.select("h2")] == ["Lecture 1: Città", "Kept", "Lecture 2"]
    assert [clock.text for clock in made.select(".notes strong")] == [
        "2 min: from minute 0 to 2 of 3.5",
        "1.5 min: from minute 2 to 3.5 of 3.5",
        "3 min: from minute 0 to 3 of 3",
    ]
    assert made.select_one("#lecture-2 h2").text == "Lecture 2"
    assert made.pre.text == "# a comment\n. . ."
    links = [link["href"] for link in made.select(".text a")]
    assert links == ["../exercises/05-five.html#exercise-5-2-loss"]
    assert made.select_one(".above").text == "A <b>course</b>"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_deck_saved_on_windows_is_the_same(tmp_path, encoding):
    saved = DECK.replace("\n", "\r\n").encode(encoding)
    assert page(tmp_path, saved) == page(tmp_path, DECK.encode())


def test_pictures_come_only_from_the_folder_of_the_decks(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    for path in (folder / "my plot.png", tmp_path / "secret.png"):
        path.write_bytes(sites.png("red"))
    made, (message,) = page(folder, b"## A\n![a](my%20plot.png)\n## B\n![b](../secret.png)")
    assert made.img["src"].endswith(sites.encoded(sites.png("red"))["image/png"])
    assert "../secret.png is not a picture in the folder slides" in message


def test_the_build_publishes_decks_and_follows_edits(course, type_into, capsys):
    five = course / "chapters/05-five.ipynb"
    sites.append(five, new_markdown_cell("We saw 41 walruses and 3 seals."))
    (course / "slides").mkdir()
    text = "# Count\n![](shown.png)\n\n{{number: saw ___ walruses}} tusks. See chapter 8.\n"
    text += "## Seals\n{{number: and ___ seals}}"
    for name in ("05-five", "08-eight", "09-nine"):
        (course / "slides" / f"{name}.md").write_text(text)
    for name in ("shown.png", "unused.png"):
        (course / "slides" / name).write_bytes(sites.png("red"))
    (course / "index.md").write_text("# Course\n\n[Monday](slides/05-five.md#/lecture-1)")
    config = course / "_config.yml"
    settings = config.read_text().replace("only_build_toc_files: true", "")
    config.write_text(f"{settings}\nincluded_chapters: [5]\n".replace("included_chapters: all", ""))

    site = book.build(course)
    assert sites.mentions(site, " tusks") == {
        "slides/05-five.html",
        f"{sites.BUNDLED}/slides/05-five.md",
    }
    assert [name for name in sites.contents(site) if re.search(r"/slides/.*png", name)] == [
        f"{sites.BUNDLED}/slides/shown.png"
    ]
    assert 'href="slides/05-five.html#/lecture-1"' in (site / "index.html").read_text()
    shown = (site / "slides/05-five.html").read_text()
    assert "41 tusks. See chapter 8 (not included here)." in shown
    assert 'href="../slides/05-five.html"' in (site / "chapters/05-five.html").read_text()
    assert "slides/09-nine.md is left out" in capsys.readouterr().out

    type_into(five, "41 walruses and 3 seals", "42 walruses")
    rebuilt = sites.contents(book.build(course))
    assert b"42 tusks" in rebuilt["slides/05-five.html"]
    assert '"Seals" is left out' in capsys.readouterr().out
    assert sites.contents(book.build(course)) == rebuilt
    assert '"Seals" is left out' in capsys.readouterr().out

    shutil.rmtree(course / "slides")
    (course / "index.md").write_text("# Course")
    assert not sites.mentions(book.build(course), "slides/05-five.html")
