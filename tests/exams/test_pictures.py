"""The lecturer's own pictures."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from pypdf import PdfReader

from qlib.exams.pictures import Picture, fitted
from tests.exams.helpers import contents, qlib

QUESTION = """
from qlib.exams import *

def solve(n: int):
    part = Part("Why?", "So.", rubric={{"Says why": 1}})
    return Problem("See.", [part], figures=[Figure.from_file({file}, "A plot.")])

QUESTION = Question("A picture", lambda rng: 1, solve)
"""
SVG = """<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 100"><title>SECRET</title>
<rect width="100" height="100" fill="red"/><text x="110" y="60" font-family="Arial">Età</text></svg>
"""


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


RED, BLUE = (saved(Image.new("RGB", (40, 20), colour)) for colour in ("red", "blue"))


def write_question(folder, name, content, spelled=None):
    (folder / "pictures").mkdir(exist_ok=True)
    if content is not None:
        (folder / "pictures" / name).write_bytes(content)
    file = spelled or repr(f"pictures/{name}")
    (folder / "own.py").write_text(QUESTION.format(file=file), encoding="utf-8")
    (folder / "spec.toml").write_text('[[questions]]\nfile = "own.py"')


def colour_on_sheet(exam):
    (image,) = PdfReader(f"{exam}/students/001/exam.pdf").pages[0].images
    return image.image.convert("RGB").getpixel((5, 5))


def shown(name, content):
    image = fitted(Picture(name, Path(name), content), (4, 8))
    assert b"SECRET" not in image.content
    return Image.open(io.BytesIO(image.content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("SECRET è.PNG", RED),
        ("SECRET.jpg", saved(Image.new("RGB", (40, 20), "red"), "JPEG", comment="SECRET")),
        ("SECRET.svg", SVG.encode("utf-8-sig")),
    ],
    ids=["png", "jpeg", "svg"],
)
def test_a_picture_outlives_its_file(here, name, content):
    write_question(here, name, content)
    assert qlib("exam", "spec.toml", "--out", "exam") == 0
    assert colour_on_sheet("exam") == pytest.approx((255, 0, 0), abs=3)
    assert not any(b"SECRET" in file for file in contents("exam/students").values())
    assert b"SECRET" not in (here / "exam/instructor/moodle.xml").read_bytes()
    shutil.rmtree("pictures")
    for out, options in [("again", []), ("latest", ["--latest"])]:
        assert qlib("exam", "--from", "exam", "--out", out, *options) == 0
        assert contents(out) == contents("exam")


def test_a_changed_picture_is_taken_up_only_when_asked(here, capsys):
    write_question(here, "a.png", RED)
    assert qlib("exam", "spec.toml", "--out", "exam") == 0
    write_question(here, "a.png", BLUE)
    assert qlib("exam", "--from", "exam", "--out", "again") == 0
    assert "has changed since" in capsys.readouterr().out
    assert qlib("exam", "--from", "exam", "--latest", "--out", "latest") == 0
    assert [colour_on_sheet(out) for out in ("again", "latest")] == [(255, 0, 0), (0, 0, 255)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", lambda: None, "a.png, which is missing"),
        ("a.png", lambda: b"", "a.png is damaged"),
        ("a.png", lambda: RED[:60], "a.png is damaged"),
        ("a.jpg", lambda: b"<html>Not found</html>", "a.jpg is damaged"),
        ("a.svg", lambda: SVG[:90].encode(), "a.svg cannot be drawn"),
        ("a.svg", lambda: RED, "a.svg cannot be drawn"),
        ("a.svg", lambda: b'<svg><image href="b.png"/></svg>', "a.svg links to b.png"),
        ("a.pdf", lambda: b"%PDF", "must end in .png, .jpg, .jpeg, .svg"),
        ("a.png", lambda: RED + bytes(26_000_000), "has 26 MB, and the limit is 25 MB"),
        ("a.png", lambda: saved(Image.new("1", (8000, 8000))), "over 60 million pixels"),
    ],
)
def test_a_bad_picture_is_named(here, capsys, name, content, message):
    write_question(here, name, content())
    assert qlib("exam", "spec.toml", "--out", "exam") == 1
    assert message in capsys.readouterr().err and not (here / "exam").exists()


def test_a_name_made_of_pieces_could_not_be_stored(here, capsys):
    write_question(here, "1.png", RED, spelled='f"pictures/{n}.png"')
    assert qlib("exam", "spec.toml", "--out", "exam") == 1
    assert '"pictures/1.png" as one piece of text' in capsys.readouterr().err


def test_a_photograph_is_turned_upright_and_made_smaller():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "SECRET"})
    noise = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(1200, 2400, 3), dtype="u1")
    )
    image = shown("a.jpg", saved(noise.convert("CMYK"), "JPEG", exif=exif))
    assert (image.format, image.size) == ("JPEG", (800, 1600))


def test_transparency_becomes_white_and_sixteen_bits_keep_their_grey():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Title", "SECRET")
    assert (
        shown("a.png", saved(Image.new("RGBA", (4, 4)), pnginfo=notes)).getpixel((0, 0))
        == (255,) * 3
    )
    grey = Image.fromarray(np.full((4, 4), 100 * 257, np.uint16))
    assert shown("a.png", saved(grey)).getpixel((0, 0)) == (100,) * 3


def test_a_drawing_keeps_its_shape_and_its_words():
    image = shown("a.svg", SVG.encode())
    assert image.size == (800, 400)
    assert np.asarray(image.convert("L"))[:, 420:].min() < 50
