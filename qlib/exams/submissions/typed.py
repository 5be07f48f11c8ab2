"""Read a notebook of format 1, in which answers replace the dots after `**Q1.1** label:`."""

import re
from collections import Counter, defaultdict

from qlib.exams.marking import is_blank, typed_values
from qlib.exams.records import PaperRecord
from qlib.exams.submissions.cells import PASTED_PICTURE, Sheet, code_cell, text_cell
from qlib.exams.submissions.ipynb import NotebookCell, UnmarkableError
from qlib.exams.submissions.markers import PLACE
from qlib.exams.submissions.work import Cell

PAPER_LINE = re.compile(r"^Paper (.{1,200})$", re.MULTILINE)
QUESTION = re.compile(r"## Question (\d+)\. ")
PART = re.compile(r"\*\*\(([a-z])\)\*\* \*[\d.]+ points?\.\*")
BOX = re.compile(r"^ *\*\*(Q\d+\.\d+)\*\*(.*)$", re.MULTILINE)
PROMPT = "*Write your answer here.*"
LONGEST_ANSWER = 200


def paper_of(cells: list[NotebookCell]) -> str | None:
    """The id in the heading, if this is such a notebook."""
    texts = [cell.text for cell in cells if not cell.is_code]
    if not any(map(QUESTION.match, texts)):
        return None
    if texts[0].endswith(": worked solution"):
        raise UnmarkableError("worked solution", "it is the instructor's notebook")
    return next((found[1].strip() for found in map(PAPER_LINE.search, texts) if found), None)


def require_same_exam(cells: list[NotebookCell], given: list[NotebookCell]) -> None:
    """Such a notebook does not name its exam. So it must have the numbers of the one `given`."""
    own = _numbers(cells)
    for number, digits in _numbers(given).items():
        if digits - own.get(number, digits):
            raise UnmarkableError("another exam's notebook", f"question {number} has other numbers")


def _numbers(cells: list[NotebookCell]) -> dict[str, Counter[str]]:
    """The digits in each question's text, after its heading, whose points may have changed."""
    found: dict[str, Counter[str]] = {}
    for cell in cells:
        text = PASTED_PICTURE.sub("", PLACE.sub("", cell.text)).strip()
        if heading := QUESTION.match(text):
            found.setdefault(heading[1], Counter(re.findall(r"\d+", text.partition("\n")[2])))
    return found


def read_sheet(cells: list[NotebookCell], paper: PaperRecord) -> Sheet:
    labels = {box.id: box.label for box in paper.boxes.values()}
    typed: dict[str, set[str]] = defaultdict(set)
    work: dict[str, list[Cell]] = defaultdict(list)
    question = part = ""
    for cell in cells:
        if cell.is_code:
            work[part] += [code_cell(cell)] if cell.text.strip() else []
            continue
        text, *pieces = BOX.split(cell.text)
        for box, line, below in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            answer, below = _answer(line, below, labels.get(box, ""))
            typed[box].add(answer)
            text += below
        if heading := QUESTION.match(text):
            question, part = f"Q{heading[1]}", f"Q{heading[1]}a"
        elif letter := PART.match(text):
            part = question + letter[1]
        elif question and (text := text.replace(PROMPT, "").strip()):
            work[part].append(text_cell(text, cell.attachments))
    if strange := sorted(typed.keys() - labels.keys()):
        raise UnmarkableError("another exam's notebook", f"this exam has no box {strange[0]}")
    sheet = Sheet({}, {}, dict(work))
    for box in labels:
        answers = sorted(answer for answer in typed[box] if not is_blank(answer))
        if len(answers) == 1:
            sheet.answers[box] = answers[0]
        elif answers:
            sheet.doubts[box] = f"it is answered twice, with {answers[0]!r} and {answers[1]!r}"
        elif not typed[box]:
            sheet.doubts[box] = "its line has been deleted or changed"
    return sheet


def _answer(line: str, below: str, label: str) -> tuple[str, str]:
    """The answer, which may be on the next line, and the text that is left below it."""
    line = line.strip()
    after = line.removeprefix(label) if line.startswith(label) else line.rpartition(":")[2]
    answer = _plain(after.lstrip(": "))
    next_line, _, rest = below.strip().partition("\n")
    if not answer and typed_values(_plain(next_line)):
        return _plain(next_line), f"\n{rest}"
    return answer, below


def _plain(text: str) -> str:
    text = re.sub(r"…|\.{3}", "", text[:LONGEST_ANSWER]).strip(" \t*_`$")
    return text.replace("{,}", ",").replace(r"\%", "%")
