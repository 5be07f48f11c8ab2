"""Set a chapter's displayed formula on a slide, whole or a line at a time."""

import re
from html import escape

from qlib.course.slides import SlideError
from qlib.course.slides.chapter import TAG

TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.", re.DOTALL)
OPENING = {"{", "(", "[", r"\{", r"\begin", r"\left"}
CLOSING = {"}", ")", "]", r"\}", r"\end", r"\right"}
RELATIONS = {"=", r"\approx"}
ALIGNED = re.compile(r"\\begin\{aligned\}(.*)\\end\{aligned\}", re.DOTALL)


def _cut(tex: str, before: set[str]) -> list[str]:
    """Cut in front of each of these signs that is in no bracket."""
    pieces, depth = [""], 0
    for token in TOKEN.findall(tex):
        if token in before and depth == 0:
            pieces.append("")
        depth += (token in OPENING) - (token in CLOSING)
        pieces[-1] += token
    return pieces


def _trimmed(tex: str) -> str:
    """Without the space, and the sentence's full stop or comma, at its end."""
    return re.sub(r"(?:\\[,;! ]|(?<!\\right)[.,]|\s)+\Z", "", tex).strip()


def lines(tex: str) -> list[str]:
    """The lines of an aligned formula. Any other is broken at `\\qquad` and along `a = b = c`."""
    if aligned := ALIGNED.fullmatch(tex):
        rows = (re.sub(r"\A\\\\(\[.*?\])?", "", row) for row in _cut(aligned[1], {r"\\"}))
        return [_trimmed(row) for row in rows if row.strip()]
    found = []
    if len(_cut(tex, RELATIONS | {r"\qquad"})) == 2 and r"\qquad" not in tex:
        return [f"&{side}" for side in _cut(tex, RELATIONS)]
    for part in _cut(tex, {r"\qquad"}):
        left, *sides = _cut(_trimmed(part.removeprefix(r"\qquad")), RELATIONS)
        found += [f"{left} &{''.join(sides[:1])}", *(f"&{side}" for side in sides[1:])]
    return [line for line in found if line.strip() != "&"]


def html(tex: str, steps: bool, stacked: bool, chosen: list[str]) -> str:
    tag, tex = TAG.search(tex), _trimmed(TAG.sub("", tex))
    if steps or stacked or chosen:
        rows = dict(enumerate(lines(tex), start=1))
        if not all(number.isdecimal() and int(number) in rows for number in chosen):
            raise SlideError(f"the formula's lines are numbered from 1 to {len(rows)}")
        kept = [rows[int(number)] for number in chosen] or rows.values()
        tex = r"\begin{aligned}" + r" \\[0.35em] ".join(kept) + r"\end{aligned}"
    number = f'<span class="tag">({escape(tag[1])})</span>' if tag else ""
    maths = rf'<div class="math block{" steps" * steps}">\[{escape(tex)}\]</div>'
    return f'<div class="formula">{maths}{number}</div>'
