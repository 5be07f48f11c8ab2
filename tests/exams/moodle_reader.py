"""Read a cloze question's blanks by the rules of Moodle's importer."""

import html
import re

# A blank ends at the first } with no backslash before it, and ~ parts the alternatives.
BLANK = re.compile(r"\{(\d+):(?:NUMERICAL|(MULTICHOICE_V)):(.*?)(?<!\\)\}", re.DOTALL)
# The # of an entity does not begin the feedback.
ALTERNATIVE = re.compile(r"%(\d+)%(.+?)(?:(?<![\\&])(?<!&amp;)#(.*))?", re.DOTALL)


def decoded(text):
    return html.unescape(text).replace(r"\}", "}").replace(r"\#", "#")


def blanks(text):
    """Each blank's weight, and its alternatives: (percent, value, tolerance, feedback)."""
    found = []
    for weight, is_choice, body in BLANK.findall(text):
        alternatives = []
        for alternative in re.split(r"(?<!\\)~", body):
            percent, answer, feedback = ALTERNATIVE.fullmatch(alternative).groups("")
            if is_choice:
                value, tolerance = decoded(answer), None
            else:
                value, tolerance = re.fullmatch(r"(-?[\d.]+):([\d.]+)", answer).groups()
            alternatives.append((int(percent), value, tolerance, decoded(feedback)))
        found.append((int(weight), alternatives))
    return found


def right_answers(question):
    """What earns the points of each box of a <question>: a number, or the letter of an option."""
    if question.get("type") == "cloze":
        boxes = [alternatives for _, alternatives in blanks(question.findtext("questiontext/text"))]
    else:
        answers = question.findall("answer")
        boxes = [
            [(int(a.get("fraction")), a.findtext("text"), a.findtext("tolerance")) for a in answers]
        ]
    keys = []
    for alternatives in filter(None, boxes):
        place = [percent for percent, *_ in alternatives].index(100)
        _, value, tolerance, *_ = alternatives[place]
        keys.append(chr(ord("A") + place) if tolerance is None else value)
    return keys
