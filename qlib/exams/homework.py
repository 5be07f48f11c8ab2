"""Find a homework's spec, exams/homework/NN-topic.toml, by its number or its name."""

from pathlib import Path

from qlib.exams.bank import FOLDER, NO_BANK, Bank

HOMEWORK = "homework"


def homework_spec(typed: str) -> Path:
    """The course's own folder is searched before the copy that came with qlib."""
    wanted, bank = typed.strip().removesuffix(".toml").lstrip("0"), Bank()
    shelves = [sorted((folder / HOMEWORK).glob("[!.]*.toml")) for folder in bank.folders]
    for specs in shelves:
        found = [path for path in specs if wanted in _names(path)]
        if len(found) > 1:
            names = " or ".join(path.stem for path in found)
            raise ValueError(f"--homework {typed} may be {names}. Give the whole name.")
        if found:
            return found[0]
    if not bank.files:
        raise ValueError(NO_BANK)
    known = ", ".join(sorted({path.stem for specs in shelves for path in specs})) or "none"
    raise ValueError(f"There is no homework {typed!r}. {FOLDER}/{HOMEWORK}/ has {known}.")


def _names(spec: Path) -> set[str]:
    whole = spec.stem.lstrip("0")
    number, _, topic = whole.partition("-")
    return {whole, number, topic} - {""}
