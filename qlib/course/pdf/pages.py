"""Reduce the site's pages to one HTML document that holds only what paper can show."""

import json
import posixpath
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag

from qlib.course.notebooks import digest

SCREEN_ONLY = "a.headerlink, details.hide, .screen-only, script, style, noscript, button, template"
HEADINGS, DEEPEST_HEADING = "h1, h2, h3, h4, h5, h6", 6
NOT_ATTEMPTED = re.compile(r"○ Exercise [\d.]+: not attempted\.")


class Page(NamedTuple):
    """`file` is relative to the site. A page at `depth` 0 is a chapter, and may open a `part`.

    `stills` holds a PNG, in base 64, for each of the page's explorers, by its description.
    """

    file: str
    depth: int
    part: str
    stills: dict[str, str]


def as_one_document(site: Path, pages: list[Page]) -> str:
    articles = {page.file: _article(site, page) for page in pages}
    anchors = {tag["id"] for article in articles.values() for tag in article.select("[id]")}
    for file, article in articles.items():
        for link in article.select("a[href]"):
            _point_inside(link, file, anchors)
    return "".join(article.decode_contents() for article in articles.values())


def _article(site: Path, page: Page) -> Tag:
    soup = BeautifulSoup((site / page.file).read_bytes(), "html.parser")
    article = soup.select_one("article.bd-article") or soup
    for image in article.select("img"):
        _locate_picture(image, page.file, site)
    for explorer in article.select("div.explorer"):
        explorer.replace_with(_still(explorer, page.stills, soup))
    for unwanted in article.select(SCREEN_ONLY):
        unwanted.extract()
    for listing in article.select("div[class*='highlight-']"):
        is_blank_verdict = NOT_ATTEMPTED.fullmatch(listing.text.strip())
        listing.replace_with("" if is_blank_verdict else _plain_listing(listing, soup))
    for folded in article.select("details"):
        folded.name, folded.attrs = "div", {"class": "aside"}
    for summary in article.select("summary"):
        summary.name = "strong"
        summary.append(".")
    for item in article.select("ol > li[value]"):
        _start_list_at(item, soup)
    for heading in article.select(HEADINGS):
        heading.name = f"h{min(int(heading.name[1]) + page.depth, DEEPEST_HEADING)}"
    _name_anchors(article, page.file, soup)
    for section in article.select("section"):  # Typst can start no new page inside a container.
        section.unwrap()
    if page.part:
        article.insert(0, soup.new_tag("div", attrs={"class": "part", "title": page.part}))
    return article


def _start_list_at(item: Tag, soup: BeautifulSoup) -> None:
    """pandoc reads a list's first number, but not an item's own."""
    rest = soup.new_tag("ol", start=str(item["value"]))
    if item.parent:
        item.parent.insert_after(rest)
    rest.extend([item, *item.find_next_siblings("li")])


def _locate_picture(image: Tag, file: str, site: Path) -> None:
    """Typst reads pictures from the site's folder, and fetches none."""
    source = str(image.get("src", ""))
    if source.startswith("data:"):
        return
    path = _in_site(source, file)
    if urlsplit(source).scheme or not (site / path).is_file():
        image.replace_with(f"[{image.get('alt') or source}]")
    else:
        image.attrs = {"src": f"/{path}", "alt": str(image.get("alt", ""))}


def _still(explorer: Tag, stills: dict[str, str], soup: BeautifulSoup) -> Tag:
    description = json.loads(explorer.select("script")[0].text).get("description", "")
    figure = soup.new_tag("figure")
    if description in stills:
        source = f"data:image/png;base64,{''.join(stills[description].split())}"
        figure.append(soup.new_tag("img", src=source, alt=description))
    caption = f"{description} On the site, this figure has sliders."
    figure.append(soup.new_tag("figcaption", string=caption))
    return figure


def _plain_listing(listing: Tag, soup: BeautifulSoup) -> Tag:
    """Typst colours the code itself, if it is told the language."""
    classes = listing.get_attribute_list("class")
    language = next(name for name in classes if "highlight-" in name).partition("-")[2]
    language = "output" if "output" in classes else language.replace("ipython3", "python")
    return soup.new_tag("pre", attrs={"class": language}, string=listing.text.strip("\n"))


def _name_anchors(article: Tag, file: str, soup: BeautifulSoup) -> None:
    """Keep the ids that pandoc passes on, made unique in the book, on the headings they mark."""
    for tag in article.select("[id]"):
        anchor = _anchor(file, str(tag.attrs.pop("id")))
        if tag.name == "section" and (heading := tag.select_one(HEADINGS)):
            heading.append(soup.new_tag("span", id=anchor))
        elif tag.name in ("dt", "span"):
            tag.append(soup.new_tag("span", id=anchor))
    if title := article.select_one(HEADINGS):
        title["id"] = _anchor(file, "")


def _point_inside(link: Tag, file: str, anchors: set) -> None:
    address = urlsplit(str(link["href"]))
    if address.scheme:
        return
    target = _in_site(address.path, file) if address.path else file
    wanted = [_anchor(target, unquote(address.fragment)), _anchor(target, "")]
    if found := next((anchor for anchor in wanted if anchor in anchors), None):
        link.attrs = {"href": f"#{found}"}
    else:  # A download, or a page that is not in the book.
        link.unwrap()


def _in_site(address: str, file: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(address)))


def _anchor(file: str, fragment: str) -> str:
    return "a" + digest(f"{file}#{fragment}")
