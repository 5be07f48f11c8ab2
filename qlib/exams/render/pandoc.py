"""Convert Markdown with pandoc."""

import atexit
import json
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import pypandoc

# The Markdown that Jupyter reads too.
DIALECT = "commonmark+pipe_tables+tex_math_dollars+smart"
BREAK = "qlibfragmentbreak"
_last_fragments: dict[str, dict[str, str]] = {}


def convert(markdown: str, to: str, **settings: str) -> bytes:
    """A DOCX needs the settings `language` and `page`."""
    process = _pandoc()
    assert process.stdin and process.stdout
    try:
        job = json.dumps({"text": markdown, "from": DIALECT, "to": to, **settings})
        process.stdin.write(f"{job}\n".encode())
        process.stdin.flush()
        if not (line := process.stdout.readline()):
            raise OSError("Pandoc has stopped. If memory is short, try --jobs 1.")
    except BaseException:  # Its reply must not be taken for that of the next text.
        _stop(process)
        raise
    reply = json.loads(line)
    if "error" in reply:
        raise ValueError(f"A question's text cannot be typeset: {' '.join(reply['error'].split())}")
    return bytes.fromhex(reply["result"])


def fragments(texts: Iterable[str], to: str) -> dict[str, str]:
    """Convert many texts as one document, but for those that the last paper had too."""
    distinct, known = list(dict.fromkeys(texts)), _last_fragments.get(to, {})
    if new := [text for text in distinct if text not in known]:
        whole = convert(f"\n\n{BREAK}\n\n".join([*new, ""]), to).decode()
        *pieces, _ = re.split(rf"^(?:<p>)?{BREAK}(?:</p>)?$", whole, flags=re.MULTILINE)
        if len(pieces) != len(new):
            raise ValueError("A question's text cannot be typeset: a block in it is never closed.")
        known = known | dict(zip(new, map(str.strip, pieces), strict=True))
    _last_fragments[to] = {text: known[text] for text in distinct}
    return _last_fragments[to]


@cache
def _pandoc() -> subprocess.Popen[bytes]:
    """One process serves every paper, since starting pandoc is most of its cost.

    It ends when its input closes, so it does not outlive this process, even a killed one.
    """
    process = subprocess.Popen(
        [pypandoc.get_pandoc_path(), "lua", Path(__file__).with_name("convert.lua")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"SOURCE_DATE_EPOCH": "315532800"},  # The date in a DOCX.
    )
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    _pandoc.cache_clear()
    process.kill()
    process.wait()
    for pipe in filter(None, [process.stdin, process.stdout]):
        with suppress(OSError):
            pipe.close()
