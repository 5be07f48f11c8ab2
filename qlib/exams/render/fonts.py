"""The fonts of the PDFs: those that come with Typst and matplotlib, and then the machine's."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from unicodedata import east_asian_width

import typst

# PDF/A forbids a missing glyph, so compiling to it tells whether the fonts have a text's letters.
PROBE = b"""
#import "fonts.typ": serif
#set document(date: datetime(year: 2000, month: 1, day: 1))
#text(font: serif, fallback: false, sys.inputs.text)
"""
FIRST_UNCOMMON_CHARACTER = "\u0180"
# Tried first, so that a name is in one style: the usual ones of Linux, macOS and Windows.
CJK_FAMILIES = ["Noto Sans CJK SC", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei"]


class Typesetter(NamedTuple):
    """`fonts` is the input that fonts.typ reads: the machine's families, one to a line."""

    compiler: typst.Compiler
    fonts: str


def typesetter_for(text: str, paper_id: str) -> Typesetter:
    """The machine's fonts differ from another's, so they are used only if `text` needs them."""
    uncommon = {c for c in set(text) if c >= FIRST_UNCOMMON_CHARACTER and c.isprintable()}
    missing = sorted(character for character in uncommon if not _can_show(character, False))
    if lost := [character for character in missing if not _can_show(character, True)]:
        is_cjk = east_asian_width(lost[0]) == "W" and lost[0].isalpha()
        font, package = ("Noto Sans CJK", "cjk") if is_cjk else ("Noto for that script", "core")
        raise ValueError(
            f"No font on this machine has {' '.join(lost)}, which the paper of {paper_id} needs. "
            f"Install one, such as {font}, and run the command again. On Debian or Ubuntu: "
            f"sudo apt install fonts-noto-{package}"
        )
    return _typesetter(bool(missing))


@cache
def _typesetter(system_fonts: bool) -> Typesetter:
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    dejavu = Path(matplotlib.origin).with_name("mpl-data") / "fonts" / "ttf"
    fonts = typst.Fonts(include_system_fonts=system_fonts, font_paths=[dejavu])
    # matplotlib and macOS each have a font of last resort, which offers a box for any letter.
    families = {
        name for name in fonts.families() if "lastresort" not in name.lower().replace(" ", "")
    }
    families -= {font.family for font in typst.Fonts(False, font_paths=[dejavu]).fonts()}
    ordered = sorted(families, key=lambda name: (name not in CJK_FAMILIES, name))
    compiler = typst.Compiler(font_paths=fonts, root=Path(__file__).parent)
    return Typesetter(compiler, "\n".join(ordered))


@cache
def _can_show(character: str, system_fonts: bool) -> bool:
    compiler, fonts = _typesetter(system_fonts)
    try:
        compiler.compile(
            PROBE, sys_inputs={"text": character, "fonts": fonts}, pdf_standards="a-2b"
        )
    except typst.TypstError:
        return False
    return True
