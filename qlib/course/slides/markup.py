"""Markdown and code as HTML. Maths is left for MathJax."""

from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound


@cache
def _formatter() -> HtmlFormatter:
    return HtmlFormatter(nowrap=True, noclasses=True, style="a11y-high-contrast-light")


def code(source: str, language: str, _attributes: str = "") -> str:
    try:
        coloured = highlight(source, get_lexer_by_name(language), _formatter())
    except ClassNotFound:
        coloured = escape(source)
    return f"<pre><code>{coloured.rstrip()}</code></pre>"


def _maths(tex: str, options: dict[str, Any]) -> str:
    return rf"\[{escape(tex)}\]" if options["display_mode"] else rf"\({escape(tex)}\)"


MARKDOWN = MarkdownIt("commonmark", {"highlight": code}).enable("table")
MARKDOWN.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=_maths)
