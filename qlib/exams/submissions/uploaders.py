"""Who handed a file in, as far as its path says."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from qlib.exams.headers import words
from qlib.exams.roster import Student, id_key

# Moodle: the full name and a number that is the assignment's own, as a folder or before the name.
MOODLE = re.compile(r"(?:^|/)([^/_]*)_(\d+)_assignsubmission_")
# Canvas: family and given name in one word, perhaps LATE, the user's number, the file's number.
CANVAS = re.compile(r"(?:^|/)([^\W\dA-Z_]+(?:_[^\W\dA-Z_]+)*)_(?:LATE_|late_)?(\d+)_\d+_")
SHORTEST_ID = 3
MOST_WORDS = 8


class Uploader(NamedTuple):
    """`account` is set if Moodle or Canvas named the file. `students` are those whom it fits."""

    account: str
    students: frozenset[Student]


class Uploaders:
    """`in_moodle` and `in_canvas` have the students by their numbers there, where those are known.

    A number goes before a name, which two students may share.
    """

    def __init__(
        self,
        students: Iterable[Student],
        in_moodle: Mapping[str, Student],
        in_canvas: Mapping[str, Student],
    ) -> None:
        self.in_moodle, self.in_canvas = in_moodle, in_canvas
        self.by_id: dict[str, Student] = {}
        self.by_words: dict[frozenset[str], set[Student]] = defaultdict(set)
        self.by_letters: dict[str, set[Student]] = defaultdict(set)
        for student in students:
            self.by_id[student.id.casefold()] = student
            name = words(student.name)
            self.by_words[frozenset(name)].add(student)
            for start in range(len(name)):  # The family name may come first or last.
                self.by_letters["".join(name[start:] + name[:start])].add(student)

    def of(self, path: str) -> Uploader:
        if found := MOODLE.search(path):
            listed = self.in_moodle.get(found[2])
            students = {listed} if listed else self._named_in(found[1])
            return Uploader(found[0].strip("/"), frozenset(students))
        if found := CANVAS.search(path):
            if listed := self.in_canvas.get(found[2]):
                return Uploader(found[2], frozenset([listed]))
            students = self.by_letters.get("".join(words(found[1])), set())
            # The papers 001, 002 and so on have no names, and fit Canvas's numbers by chance.
            if not students and (student := self.by_id.get(id_key(found[2]))) and student.name:
                students = {student}
            return Uploader(found[2], frozenset(students))
        return Uploader("", frozenset(self._named_in(path)))

    def _named_in(self, text: str) -> set[Student]:
        """Those whose whole name or id stands in the text. "Ann Lee" is not in "Mary Ann Lee"."""
        found = set()
        for piece in text.split("/"):
            piece = re.sub(r"(\.(ipynb|txt|json|zip))+$", "", piece.casefold())
            ids = [piece, *re.split(r"[\s_()-]+", piece)]
            found |= {self.by_id[i] for i in ids if len(i) >= SHORTEST_ID and i in self.by_id}
            found |= self._longest_names(words(piece))
        return found

    def _longest_names(self, text: list[str]) -> set[Student]:
        for length in range(min(len(text), MOST_WORDS), 1, -1):
            runs = (frozenset(text[k : k + length]) for k in range(len(text) - length + 1))
            if found := {student for run in runs for student in self.by_words.get(run, ())}:
                return found
        return set()
