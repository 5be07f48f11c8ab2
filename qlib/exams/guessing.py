"""Whether a student can earn a box's points by a rule of thumb, without reading the question."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from scipy.special import chdtrc

from qlib.exams.answers import Choice, Number
from qlib.exams.question import Problem
from qlib.exams.writing import show

FEWEST_SEEDS = 20
MOST_PASSED_BY_A_GUESS = 1 / 3
# How often a fair shuffle is reported. A bank has about a hundred choices.
FALSE_ALARMS = 1e-4

Answer = TypeVar("Answer", Number, Choice)


def guesses(problems: Sequence[Problem]) -> Iterator[str]:
    """Describe each such rule, given many variants of one question."""
    if len(problems) < FEWEST_SEEDS:
        return
    for numbers in _by_name(n for problem in problems for n in problem.numbers if not n.guessable):
        yield from _constant(numbers, len(problems))
    for choices in _by_name(choice for problem in problems for choice in problem.choices):
        yield from (*_letter(choices), *_length(choices), *_text(choices))


def _by_name(answers: Iterable[Answer]) -> Iterable[list[Answer]]:
    variants: dict[str, list[Answer]] = {}
    for answer in answers:
        variants.setdefault(answer.name, []).append(answer)
    return variants.values()


def _constant(numbers: list[Number], seeds: int) -> Iterator[str]:
    # Where most ranges overlap, one of them begins.
    tried = [n.value for n in numbers] + [n.value - n.tolerance for n in numbers]
    passes = {guess: sum(number.accepts(guess) for number in numbers) for guess in tried}
    best = max(passes, key=passes.__getitem__)
    if passes[best] > MOST_PASSED_BY_A_GUESS * seeds:
        yield f"{numbers[0].name} can be guessed: {show(best)} passes on {passes[best]} seeds"


def _letter(choices: list[Choice]) -> Iterator[str]:
    """Pearson's test that each letter is right equally often."""
    counts = Counter(choice.letter for choice in choices)
    letters = [option.letter for option in choices[0].options]
    expected = len(choices) / len(letters)
    statistic = sum((counts[letter] - expected) ** 2 / expected for letter in letters)
    if chdtrc(len(letters) - 1, statistic) < FALSE_ALARMS:
        spread = ", ".join(f"{letter} on {counts[letter]}" for letter in letters)
        yield (
            f"{choices[0].name} can be guessed: the right letter is {spread} seeds. "
            f"Draw its order with rng.permutation({len(letters)})."
        )


def _length(choices: list[Choice]) -> Iterator[str]:
    halfway_from_chance_to_always = (1 / len(choices[0].order) + 1) / 2
    for extreme, sign in [("longest", 1), ("shortest", -1)]:
        passes = sum(
            all(sign * (len(choice.right) - len(wrong)) > 0 for wrong in choice.wrong)
            for choice in choices
        )
        if passes > halfway_from_chance_to_always * len(choices):
            yield f"{choices[0].name} can be guessed: the {extreme} option passes on {passes} seeds"


def _text(choices: list[Choice]) -> Iterator[str]:
    first = choices[0]
    if not first.guessable and all(choice.right == first.right for choice in choices):
        yield (
            f"{first.name} can be guessed: {first.right!r} is right on every seed. Let the "
            f"variant decide which option is right, or give the Choice guessable=True."
        )
