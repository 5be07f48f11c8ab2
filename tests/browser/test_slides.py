import io
import re

import pytest
from pypdf import PdfReader

from qlib.bundle_paths import BUNDLE
from tests.browser.slide_faults import FAULTS, PROJECTOR, open_deck

DECKS = [path.stem for path in sorted(BUNDLE.glob("slides/*.md"))]
MODEL = "slides/02-linear-regression.html"  # The quickest to open that has every kind of step.


@pytest.fixture
def room(browser):
    with browser.new_context(viewport=PROJECTOR, offline=True) as context:
        context.set_default_timeout(120_000)
        yield context


def go_to(page, selector):
    page.locator(selector).first.evaluate(
        "part => Reveal.slide(Reveal.getIndices(part.closest('section')).h, 0, -1)"
    )
    return page.locator("section.present")


@pytest.mark.parametrize("name", DECKS)
def test_every_slide_can_be_read_offline(room, site, name):
    page, trouble = open_deck(room, site / "slides" / f"{name}.html")
    assert page.evaluate(FAULTS) + trouble == []
    for address in page.evaluate(
        "[...new Set([...document.links].map(a => a.getAttribute('href')))]"
    ):
        if address.startswith("../"):
            assert (site / "slides" / address.partition("#")[0]).is_file()


def test_a_lecture_is_given_with_the_keys(room, site):
    page, trouble = open_deck(room, site / MODEL, "#/lecture-2")
    assert page.locator("section.present h2").inner_text().startswith("Lecture 2")

    for step, title_waits in [(".steps .fragment", False), (".asks .answer", True)]:
        slide = go_to(page, step)
        first = slide.locator(".fragment").first
        first.wait_for(state="hidden")
        assert slide.locator("h2").is_hidden() == title_waits
        page.keyboard.press("ArrowRight")
        first.wait_for(state="visible")
        assert slide.locator("h2").is_visible()

    slide = go_to(page, ".explorer")
    before, number = (
        slide.locator(".explorer-text").inner_text(),
        page.evaluate("Reveal.getIndices().h"),
    )
    slide.locator("input").click(position={"x": 40, "y": 10})
    slide.locator(".explorer-text").filter(has_not_text=before).wait_for()
    page.keyboard.press("ArrowRight")
    page.wait_for_function("n => Reveal.getIndices().h === n + 1", arg=number)

    slide = go_to(page, ".explorer")
    notes, before = (
        slide.locator(part).text_content() for part in (".notes strong", ".explorer-text")
    )
    with page.expect_popup() as opened:
        page.keyboard.press("s")
    opened.value.locator(".speaker-controls-notes", has_text=notes).wait_for()
    opened.value.frame_locator("#current-slide iframe").locator(".present input").fill("6")
    slide.locator(".explorer-text").filter(has_not_text=before).wait_for()
    assert trouble == []


def test_printing_gives_a_page_for_each_slide_with_its_steps(room, site):
    page, _ = open_deck(room, site / MODEL, "#/lecture-3")
    pages = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert len(pages) == page.evaluate("Reveal.getTotalSlides()")
    for part in (".answer:not(:has(.math))", ".explorer-chart .role-axis-title"):
        words = page.locator(part).first.text_content()
        number = page.locator(part).first.evaluate("e => Reveal.getIndices(e.closest('section')).h")
        assert re.sub(r"\s", "", words) in re.sub(r"\s", "", pages[number].extract_text())
