"""The lecturer's own pictures: found from a question's code, checked, and fitted to the page."""

import ast
import io
import json
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast
from urllib.parse import quote
from xml.etree import ElementTree

from qlib.exams.images import DOTS_PER_INCH, Image, encoded

SUFFIXES = (".png", ".jpg", ".jpeg", ".svg")
MOST_MEGABYTES, MOST_MEGAPIXELS = 25, 60
# JPEG blurs lines, so it must save this much. Every paper and Moodle variant has its own copy.
LEAST_GAIN_FROM_JPEG = 2
# Typst draws an SVG file, so no script or link in it reaches a student.
SVG_PAGE = b"""
#set page(width: auto, height: auto, margin: 0pt)
#import "fonts.typ": others
#set text(font: others)
#let (svg, width, height) = json(bytes(sys.inputs.picture))
#let drawn = image.with(bytes(svg), format: "svg")
#context {
  let own = measure(drawn())
  drawn(width: calc.min(width, height * (own.width / own.height)) * 1in)
}
"""


class Picture(NamedTuple):
    """`name` is how the question spells it. Like the question's code, it travels as bytes."""

    name: str
    path: Path
    content: bytes

    @classmethod
    def read(cls, name: str, path: Path) -> "Picture":
        if (size := path.stat().st_size / 1e6) > MOST_MEGABYTES:
            raise ValueError(
                f"The picture {path} has {size:.0f} MB, and the limit is {MOST_MEGABYTES} MB. "
                f"Save a smaller copy."
            )
        return cls(name, path, path.read_bytes())


def pictures_of(script: Path, code: bytes) -> tuple[Picture, ...]:
    """The files that a question's code names. A variant may show any, so all are stored."""
    found = []
    for name in sorted({text for text in strings_in(code) if text.lower().endswith(SUFFIXES)}):
        places = [stored_path(script, name), script.parent / name]
        # Unlike Path.is_file, this takes a sentence that is too long to be a file's name.
        if path := next(filter(os.path.isfile, places), None):
            found.append(Picture.read(name, path))
    return tuple(found)


def stored_path(script: Path, name: str) -> Path:
    """Its place beside the stored copy of a question, wherever `name` may point."""
    return script.with_suffix(".pictures") / quote(name, safe="")


def strings_in(code: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Running the file reports these.
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


@lru_cache(maxsize=32)
def fitted(picture: Picture, room: tuple[float, float]) -> Image:
    """Upright, on white, and as large as fits in `room`, in inches."""
    from PIL import Image, ImageOps

    is_svg = picture.name.lower().endswith(".svg")
    original = _decoded(_rasterised(picture, room) if is_svg else picture.content, picture.path)
    pixels = _on_white(ImageOps.exif_transpose(original))
    width = min(room[0], room[1] * pixels.width / pixels.height)
    pixels.thumbnail((math.ceil(width * DOTS_PER_INCH), pixels.height), Image.Resampling.LANCZOS)
    png, jpeg = encoded(pixels, "png", width), encoded(pixels, "jpeg", width)
    return jpeg if len(png.content) > LEAST_GAIN_FROM_JPEG * len(jpeg.content) else png


def _decoded(content: bytes, path: Path) -> Any:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow's own limit is above ours.
            pixels = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
        if pixels.width * pixels.height > MOST_MEGAPIXELS * 1e6:
            raise Image.DecompressionBombError
        pixels.load()
    except Image.DecompressionBombError:
        raise ValueError(
            f"The picture {path} has over {MOST_MEGAPIXELS} million pixels. Save a smaller copy."
        ) from None
    except (OSError, SyntaxError, ValueError):
        raise ValueError(f"The picture {path} is damaged, or is no PNG or JPEG file.") from None
    return pixels


def _on_white(pixels: Any) -> Any:
    """A new image, so that it has none of the file's titles, comments and places."""
    from PIL import Image

    if pixels.mode.startswith("I"):  # Converting sixteen bits of grey would cut them off at 255.
        pixels = pixels.point(lambda grey: grey / 257)
    paper, layer = Image.new("RGB", pixels.size, "white"), pixels.convert("RGBA")
    paper.paste(layer, mask=layer)
    return paper


def _require_embedded(svg: ElementTree.Element, path: Path) -> None:
    for image in svg.iterfind(".//{*}image"):
        for key, address in image.items():
            if key.endswith("href") and not address.strip().startswith("data:"):
                raise ValueError(
                    f"The picture {path} links to {address}. Save it with that embedded."
                )


def _rasterised(picture: Picture, room: tuple[float, float]) -> bytes:
    import typst

    from qlib.exams.render.fonts import typesetter_for

    try:
        svg = ElementTree.fromstring(picture.content)  # It reads the encoding that a file declares.
        _require_embedded(svg, picture.path)
        compiler, fonts = typesetter_for("".join(svg.itertext()), picture.name)
        content = json.dumps([ElementTree.tostring(svg, encoding="unicode"), *room])
        inputs = {"picture": content, "fonts": fonts}
        drawn = compiler.compile(SVG_PAGE, format="png", ppi=DOTS_PER_INCH, sys_inputs=inputs)
    except (ElementTree.ParseError, typst.TypstError) as error:
        raise ValueError(f"The picture {picture.path} cannot be drawn: {error}") from None
    return cast(bytes, drawn)
