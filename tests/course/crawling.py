"""Follow every link of a built site, and of a course folder as JupyterLab shows it."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt


class Links(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.anchors = set(), {""}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        self.addresses |= {named[name] for name in ("href", "src") if named.get(name)}
        self.anchors.add(named.get("id"))


def _broken(pages):
    for path, page in pages.items():
        for address in map(urlsplit, page.addresses):
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            anchor = unquote(address.fragment).removeprefix("/")  # A deck's links are #/ID.
            dangles = target in pages and anchor not in pages[target].anchors
            if not address.scheme and (not target.is_file() or dangles):
                yield path.name, address.geturl()


def broken_on_site(site):
    # The theme keeps a template among its static files.
    paths = [path for path in site.resolve().rglob("*.html") if path.parent.name != "_static"]
    return sorted(_broken({path: Links(path.read_text("utf-8")) for path in paths}))


def _as_in_jupyterlab(path):
    texts = [path.read_text("utf-8")]
    if path.suffix == ".ipynb":
        cells = json.loads(texts[0])["cells"]
        texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
        outputs = (output for cell in cells for output in cell.get("outputs", []))
        texts += ["".join(output.get("data", {}).get("text/markdown", "")) for output in outputs]
    page = Links("".join(map(MarkdownIt().enable("table").render, texts)))
    headings = re.findall(r"(?m)^#+ (.*)", "\n".join(texts))
    page.anchors |= {heading.replace(" ", "-") for heading in headings}
    return page


def broken_in_folder(folder):
    folder = folder.resolve()
    paths = [folder / "index.md", *folder.glob("pages/*.md"), *folder.glob("*/*.ipynb")]
    broken = _broken({path: _as_in_jupyterlab(path) for path in paths})
    # The home page offers the download itself.
    return sorted(link for link in broken if link[1] != "qlib-course.zip")
