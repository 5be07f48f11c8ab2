"""Mark a class in Chromium, by keyboard alone."""

import re
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from qlib.exams.marks.book import Markbook
from qlib.exams.submissions.work import Cell, Output
from tests.browser.visiting import DESKTOP, visit
from tests.exams.marking_class import NAMES, doubles, fresh_exam, hand_in, marks, serving, text

HOSTILE = [
    "<script>window.acted = 1</script><img src=x onerror='window.acted = 1'>",
    "<svg onload='window.acted = 1'><image href='x'/></svg><style>body {display: none}</style>",
    "[link](javascript:window.acted=1) ![picture](x)",
    r"$\href{javascript:window.acted=1}{x}$ $\require{html}$ $\style{color:red}{x}$",
    r"$\mmlToken{mi}[href=x]{x}$ $\DeclareMathOperator{\beta}{no}$ $\def\a{\a}\a$",
    r"$\rule{99em}{99em}$ $\phantom{x}$ $x % hidden$ $\frac{1$ costs $5 and $10",
]
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
)
AXE = {"resultTypes": ["violations"], "preload": False}
# A busy machine may take its time. No test waits this long unless it fails.
PATIENCE = 30_000


@pytest.fixture
def exam(tmp_path_factory):
    return fresh_exam(tmp_path_factory)


def shows(page, selector, words):
    expect(page.locator(selector)).to_contain_text(words, timeout=PATIENCE)


def press(page, keys):
    """Keys apart by spaces. What follows an apostrophe is typed."""
    for key in keys.split():
        page.keyboard.type(key[1:]) if key[0] == "'" else page.keyboard.press(key)


@contextmanager
def marking(browser, exam):
    with serving(exam) as server, visit(browser, server.address, "") as page:
        shows(page, "#solution", "Twice")
        yield page
        page.close()


def open_tab(context, address, hears_news=True):
    page = context.new_page()
    if not hears_news:
        page.route(re.compile("known="), lambda route: route.fulfill(body="null"))
    page.goto(address)
    shows(page, "#solution", "Twice")
    return page


def write_marks(page):
    press(page, "s")
    shows(page, "#remark", "up to date")


def points(exam, item):
    return [result.items[item].points for result in Markbook(exam).results().values()]


def test_a_class_is_marked_part_by_part(browser, exam):
    answers = [{"Q1.1": answer, "Q1.2": "B"} for answer in [doubles(exam)[0], "2 or 3", "7"]]
    hand_in(exam, {index: (given, [text("I added.")]) for index, given in enumerate(answers)})
    with marking(browser, exam) as page:
        shows(page, ".score", "Not yet marked")
        press(page, "1 c 'Check_it. Enter Enter")
        shows(page, ".verdict", "Unread")
        shows(page, "#solution", f"is {float(doubles(exam)[1]):g}.")
        press(page, f"f a '{doubles(exam)[1]}")
        shows(page, ".verdict", "Right")
        press(page, "Enter Enter p '9 Enter")
        shows(page, "#remark", "from 0 to 3")
        press(page, "'1,5 Enter o '.5 Enter c 'che ArrowDown Enter")
        shows(page, ".score", "2 / 4")
        shows(page, "#parts [aria-current=true]", "3/3")
        press(page, "g 'ada Enter 0")
        shows(page, ".score", "1 / 4")
        press(page, "ArrowRight x")
        shows(page, ".score", "Not yet marked")
        press(page, "u u h")
        shows(page, ".score", "3 / 4")
        assert "Ada" not in page.locator("body").inner_text()
        write_marks(page)
    assert marks(exam, "Q1.1", "Q1a", "total") == [[1, 2, 4], [1, 3, 5], [0.5, 1.5, 3]]
    comments = [result.items["Q1a"].entry.comment for result in Markbook(exam).results().values()]
    assert comments == ["Check_it.", "", "Check_it."]


def test_answers_from_paper_are_typed_by_paper_and_across_the_class(browser, exam):
    first, second, third = doubles(exam)
    with marking(browser, exam) as page:
        press(page, f"w g 'niccolo Enter a '{third} Enter 'b Enter '1 Enter '{first}9")
        shows(page, ".current .verdict", "Wrong")
        press(page, "Backspace")
        shows(page, ".current .verdict", "Right")
        press(page, f"Escape w ArrowRight a '{second} Enter")
        press(page, "ArrowLeft ArrowDown a Enter 'a Enter")
        shows(page, ".why", "That is even.")
        write_marks(page)
    assert marks(exam, "Q1.1", "Q1.2", "Q1a") == [[1, 0, None], [1, 0, None], [1, 1, None]]


def test_boxes_that_a_notebook_left_blank_are_typed_from_paper(browser, exam):
    hand_in(exam, {index: ({}, [text("On paper.")]) for index in range(3)})
    with marking(browser, exam) as page:
        press(page, "a " + " ".join(f"'{double} Enter" for double in doubles(exam)))
        shows(page, "#name", NAMES["../3"])
        shows(page, ".verdict", "Right")
    assert points(exam, "Q1.1") == [1, 1, 1]


def test_a_students_text_stays_text_and_the_page_is_accessible(browser, exam):
    printed = [Output(kind="text", content=HOSTILE[0]), Output(kind="error", content=HOSTILE[1])]
    picture = Output(kind="image/png", content=PIXEL)
    code = Cell(kind="code", source=f'x = "{HOSTILE[0]}" # 1', outputs=[*printed, picture])
    cells = [text(r"So $\hat\beta = \frac{1}{2}$."), *map(text, HOSTILE), code]
    hand_in(exam, {1: ({"Q1.1": HOSTILE[0]}, cells)})
    with marking(browser, exam) as page:
        for line in HOSTILE:
            shows(page, "#work", line)
        shows(page, "#name", NAMES["2"])
        expect(page.locator("#work mjx-container")).to_have_count(1)
        expect(page.locator("body :is(a, script, style, image, img)")).to_have_count(1)
        assert page.evaluate("window.acted") is None
        press(page, "1")
        for scheme, keys in [("light", "c"), ("dark", "Escape w"), ("light", "g")]:
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("html")).to_have_attribute("data-theme", scheme)
            press(page, keys)
            found = Axe().run(page, options=AXE)
            assert not found.response["violations"], found.generate_report()


def test_nothing_is_lost_when_the_server_stops_and_the_tab_is_closed(browser, exam):
    with browser.new_context(viewport=DESKTOP) as context:
        with serving(exam) as server:
            page = open_tab(context, server.address)
        shows(page, "#alarm", "has stopped")
        press(page, "2 c 'Kept. Enter")
        shows(page, "#alarm", "2 changes not saved")
        shows(page, "#saving", "Not saved")
        page.close()
        with serving(exam) as server:
            page = open_tab(context, server.address)
            expect(page.locator("textarea")).to_have_value("Kept.", timeout=PATIENCE)
            shows(page, "#saving", "✓ Saved")
    assert points(exam, "Q1a") == [1, None, None]


def test_a_save_that_fails_is_loud_and_is_tried_again(browser, exam, monkeypatch):
    def fail(*_, **__):
        raise ValueError("The disk is full.")

    hand_in(exam, {0: ({}, [text("First try.")])})
    with serving(exam) as server, browser.new_context(viewport=DESKTOP) as context:
        page = open_tab(context, server.address)
        with monkeypatch.context() as patch:
            patch.setattr(Markbook, "save_entry", fail)
            press(page, "1")
            shows(page, "#alarm", "Not saved: Q1a of Ada. The disk is full.")
        shows(page, ".score", "2 / 4")
        hand_in(exam, {0: ({}, [text("Second try.")])})
        shows(page, "#work", "Second try.")
        shows(page, ".score", "Check again")
        press(page, "y")
        shows(page, "#saving", "✓ Saved")
    book = Markbook(exam)
    assert points(exam, "Q1a")[0] == 2 and not book.result(book.students[0]).changed


def test_two_tabs_do_not_undo_each_other(browser, exam):
    with serving(exam) as server, browser.new_context(viewport=DESKTOP) as context:
        one = open_tab(context, server.address)
        other = open_tab(context, server.address, hears_news=False)
        press(one, "1")
        shows(one, "#total", "2 / 5")
        press(other, "2")
        shows(other, "#alarm", "changed in another tab")
        assert points(exam, "Q1a")[0] == 2
        press(other, "Shift+M")
        shows(one, "#total", "1 / 5")
        press(one, "u")
        shows(one, "#remark", "Not undone")
    assert points(exam, "Q1a")[0] == 1
