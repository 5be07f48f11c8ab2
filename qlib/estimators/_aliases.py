"""Name the columns that a fit had to leave out, in the same words for every model."""

import warnings
from collections.abc import Sequence
from itertools import compress
from typing import Any

from qlib._arrays import Bools

MOST_NAMED = 10


def report_aliased(
    names: Sequence[str], aliased: Bools, n_rows: int | None, is_zero: Bools | None = None
) -> list[str]:
    """Return the names of the aliased columns, and warn of them.

    A column of zeros (`Scaling.is_zero`), such as a scorecard's unused predictor, gives no warning:
    it holds nothing that another column's coefficient could have taken.
    """
    if unexpected := list(compress(names, aliased if is_zero is None else aliased & ~is_zero)):
        rows = "these rows" if n_rows is None else f"these {n_rows} rows"
        warnings.warn(
            f"Aliased, and so left out of the fit: {listed(unexpected)}. On {rows}, such a column "
            f"is constant or a combination of the columns before it.",
            stacklevel=4,
        )
    return list(compress(names, aliased))


def listed(names: Any) -> str:
    """The first few names in quotes, and a count of the rest."""
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(repr, list(names[:MOST_NAMED]))) + more
