"""What ties a notebook to its paper, and a cell to its part.

Editors drop ids, tags and metadata, so all of it is in the cells' text, where Markdown hides it.
"""

import re
from collections.abc import Iterable
from hashlib import pbkdf2_hmac, sha256
from typing import NamedTuple
from urllib.parse import quote, unquote

PAPER = re.compile(r"qlib-paper:([0-9a-f]{12}):([\w.~%-]+)")
PLACE = re.compile(r"<!-- qlib-place:(Q\d+[a-z]|) ([0-9a-f ]*)-->")
ROUNDS = 50_000


class Identity(NamedTuple):
    """Whose paper it is, and of which exam."""

    exam: str
    paper: str

    def __str__(self) -> str:
        # Two hyphens would end an HTML comment.
        return f"qlib-paper:{self.exam}:{quote(self.paper, safe='').replace('-', '%2D')}"


def exam_code(seed: str | None, questions: Iterable[str]) -> str:
    """A name for an exam, from the two things that `--from` never changes.

    The hash is slow, so that trying a seed against it is no quicker than drawing a paper.
    """
    salt = "\n".join(["exam", *questions]).encode()
    return pbkdf2_hmac("sha256", (seed or "").encode(), salt, ROUNDS).hex()[:12]


def identity_in(text: str) -> Identity | None:
    found = PAPER.search(text)
    return Identity(found[1], unquote(found[2])) if found else None


def place(part: str, given: Iterable[str]) -> str:
    """The marker at which a part begins. It lists the cells that were given, which are not work."""
    return f"<!-- qlib-place:{part} {' '.join(map(fingerprint, given))} -->"


def fingerprint(source: str) -> str:
    return sha256("".join(PLACE.sub("", source).split()).encode()).hexdigest()[:8]
