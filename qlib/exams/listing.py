"""A line for each question, with what a lecturer chooses it by."""

from qlib.exams import drawing
from qlib.exams.spec import Entry
from qlib.exams.writing import OUTPUT_BLOCK, show

ROW = "{:23} {:>7} {:>6}  {:5} {:14} {}"
HEADER = ROW.format("name", "chapter", "points", "work", "has", "title")


def line(entry: Entry) -> str:
    """One variant stands for all, since the stress test holds them to one form."""
    question = entry.source.question
    problem = drawing.draw(entry, 1, drawing.generator("stress", 0)).problem
    asked = [problem.text, *(part.ask for part in problem.parts)]
    forms = {
        "figure": problem.sheet_figures,
        "output": any(map(OUTPUT_BLOCK.search, asked)),
        "choice": problem.choices,
    }
    return ROW.format(
        entry.source.name,
        question.chapter or "",
        show(entry.points or sum(part.weight for part in problem.parts)),
        "data" if question.data else "hand",
        " ".join(form for form, found in forms.items() if found),
        question.title,
    )
