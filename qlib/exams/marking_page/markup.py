"""A question's Markdown as HTML, and code as coloured pieces of text."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import token
from pygments.lexers.python import PythonLexer

LONGEST_COLOURED = 20_000
COLOURS = {
    "keyword": token.Keyword,
    "string": token.String,
    "number": token.Number,
    "comment": token.Comment,
}


def _aligned(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """The content security policy allows no style attribute."""
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = str(style).removeprefix("text-align:")
    return str(renderer.renderToken(tokens, index, *rest))


_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "autolink"])
_MARKDOWN.use(dollarmath_plugin, allow_labels=False, double_inline=True)
_MARKDOWN.add_render_rule("th_open", _aligned)
_MARKDOWN.add_render_rule("td_open", _aligned)


def paragraphs(markdown: str) -> str:
    """Never for a student's text. Formulas are left as LaTeX, in elements of the class `math`."""
    return str(_MARKDOWN.render(markdown))


@lru_cache(maxsize=4096)
def phrase(markdown: str) -> str:
    return str(_MARKDOWN.renderInline(markdown))


def coloured(code: str) -> list[tuple[str, str]]:
    """Each piece of the code, after the class of its colour. It is read, and never run."""
    if len(code) > LONGEST_COLOURED:
        return [("", code)]
    return [
        (next((name for name, family in COLOURS.items() if kind in family), ""), text)
        for _, kind, text in PythonLexer().get_tokens_unprocessed(code)
    ]
