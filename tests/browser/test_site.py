"""The built site, in a real browser, as a reader meets it."""

import re
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from PIL import Image
from playwright.sync_api import expect

from qlib.bundle_paths import BUNDLE
from tests.browser.visiting import DESKTOP, PHONE, visit
from tests.course.crawling import broken_on_site
from tests.course.settings import WITHHELD

SOURCES = [BUNDLE / "index.md", *BUNDLE.glob("pages/*.md"), *BUNDLE.glob("*/[0-9][0-9]-*.ipynb")]
RELEASED = {path.relative_to(BUNDLE) for path in SOURCES} - set(WITHHELD)
PAGES = sorted(path.with_suffix(".html").as_posix() for path in RELEASED)
WITH_EXPLORERS = [
    f"chapters/{path.stem}.html"
    for path in sorted(BUNDLE.glob("chapters/*.ipynb"))
    if "Explorer(" in path.read_text(encoding="utf-8")
]
CHAPTER = "chapters/05-quantile-regression.html"
MOST_BYTES = 3_000_000

# The page's text, less what is meant to be shown as typed.
PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    const typed = "pre, code, script, style, mjx-container, .cm-editor, .runner-output";
    article.querySelectorAll(typed).forEach(e => e.remove());
    return article.textContent;
}"""

# Formulas of which some symbol lies where no scrolling can bring it.
CUT_FORMULAS = """() => [...document.querySelectorAll("article .math")].filter(formula => {
    const box = formula.getBoundingClientRect();
    const scrolls = getComputedStyle(formula).overflowX == "auto" && formula.dataset.more;
    const right = scrolls ? box.left + formula.scrollWidth : box.right;
    return [...formula.querySelectorAll("mjx-c")].map(symbol => symbol.getBoundingClientRect())
        .some(symbol => symbol.width && (symbol.left < box.left - 3 || symbol.right > right + 3));
}).map(formula => formula.textContent)"""
ALL_CUED = """() => ![...document.querySelectorAll("article :is(div, pre)")].some(box =>
    box.scrollWidth > box.clientWidth + 2 && getComputedStyle(box).overflowX != "visible"
    && !box.closest(".cm-editor, details:not([open])") && !box.dataset.more
)"""


def serious_findings(page):
    # With preload, axe fetches imported style sheets itself, from the wrong folder.
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response
    return [
        (violation["id"], node["html"][:120], node["failureSummary"])
        for violation in found["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_reads_at_both_widths_and_in_both_themes(browser, address, name):
    with visit(browser, address, name, PHONE) as page:
        assert page.locator("mjx-merror, .math:not(:has(mjx-container))").count() == 0
        assert not re.findall(r"\\[a-z]{2,}.{0,20}|\$.{0,20}|\*\*[^*\n]+\*\*", page.evaluate(PROSE))
        assert page.evaluate(CUT_FORMULAS) == []
        page.wait_for_function(ALL_CUED)
        if name.startswith("chapters/"):
            sizes = page.evaluate("performance.getEntries().map(e => e.decodedBodySize || 0)")
            assert 1_000_000 < sum(sizes) <= MOST_BYTES
        # axe is slow, so each width and each theme is audited once; the layout is checked in all.
        for size, theme, audit in [
            (PHONE, "light", True),
            (PHONE, "dark", False),
            (DESKTOP, "light", False),
            (DESKTOP, "dark", True),
        ]:
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=theme)
            expect(page.locator("html")).to_have_attribute("data-theme", theme)
            assert not scrolls_sideways(page)
            if audit:
                assert serious_findings(page) == []


def test_no_link_is_broken(site):
    assert broken_on_site(site) == []


def test_the_menu_works_on_a_phone_by_keyboard(browser, address):
    with visit(browser, address, "index.html", PHONE) as page:
        page.locator("button.primary-toggle:visible").press("Enter")
        link = page.locator(f"nav a[href='{CHAPTER}']:visible")
        expect(link).to_be_in_viewport()
        link.press("Enter")
        expect(page.locator("article h1")).to_contain_text("Quantile regression")


@pytest.mark.parametrize("name", WITH_EXPLORERS)
def test_every_slider_moves_its_figure_by_keyboard(browser, address, name):
    with visit(browser, address, name) as page:
        explorers = page.locator(".explorer").all()
        assert explorers
        for explorer in explorers:
            chart, text = (
                explorer.locator(".explorer-chart svg"),
                explorer.locator(".explorer-text"),
            )
            for slider in explorer.locator("input").all():
                at_the_end = slider.input_value() == slider.get_attribute("max")
                drawing, words = chart.inner_html(), text.inner_text()
                slider.press("Home" if at_the_end else "End")
                expect(text).not_to_have_text(words)
                assert chart.inner_html() != drawing


def test_a_page_gets_half_the_pixels_of_a_figure_and_a_slide_gets_all(site):
    def widths(page, pictures):
        found = BeautifulSoup(page.read_bytes(), "html.parser").select(pictures)
        addresses = (urljoin(page.as_uri(), picture["src"]) for picture in found)
        return {Image.open(urlopen(address)).width for address in addresses}

    on_slides = widths(site / CHAPTER.replace("chapters", "slides"), "img")
    assert max(on_slides) > 1400
    assert (max(on_slides) + 1) // 2 in widths(site / CHAPTER, ".cell_output img")
