"""Papers for a folder that the whole class can open: each has an alias, and no name or id."""

from hashlib import sha256


def alias(exam: str, typed: str) -> str:
    """The finder has a copy of this function. Case, spaces and leading zeros do not count."""
    plain = "".join(str(typed).split()).casefold().lstrip("0")
    return "n" + sha256(f"{exam} {plain}".encode()).hexdigest()[:10]
