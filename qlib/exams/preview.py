"""One variant of a question as two images, for whoever writes it."""

from pathlib import Path

from qlib.exams import drawing
from qlib.exams.language import speaking
from qlib.exams.paper import Paper, lay_out
from qlib.exams.render.pdf import pdfs
from qlib.exams.roster import Student
from qlib.exams.schema import Heading, default_title
from qlib.exams.spec import Entry

KINDS = ["sheet", "solution"]


def preview(entry: Entry, folder: Path, seed: int = 0) -> list[Path]:
    """Write NAME-sheet.png and NAME-solution.png. The seeds are those of the stress test."""
    variant = drawing.draw(entry, 1, drawing.generator("stress", seed))
    heading = Heading(title=default_title("exam", entry.source.language))
    with speaking(entry.source.language):
        paper = Paper(heading, Student(str(seed)), [lay_out(1, entry, variant)])
        images = pdfs(paper, KINDS, as_image=True)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{entry.source.name}-{kind}.png" for kind in KINDS]
    for path, image in zip(paths, images, strict=True):
        path.write_bytes(image)
    return paths
