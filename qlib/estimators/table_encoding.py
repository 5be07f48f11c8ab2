"""Turn a table of numbers, text, categories, dates and gaps into the matrix that trees cut."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from qlib._arrays import Floats, Ints, require_finite, unmasked
from qlib.estimators._aliases import listed
from qlib.estimators.inputs import NUMERIC_OBJECTS, feature_matrix
from qlib.solvers.trees.columns import Factors

MOST_LEVELS = 10_000
EPOCH, SECOND = pd.Timestamp(0, unit="s"), pd.Timedelta(1, "s").as_unit("s")

# The levels of a "factor" are ordered by each tree. Those of an "ordinal" have their own order,
# or are only two.
Kind = Literal["number", "boolean", "date", "duration", "ordinal", "factor"]


class UnseenLevelWarning(UserWarning):
    """A row to predict has a level that no training row had."""


class Column(NamedTuple):
    """How one of the user's columns becomes numbers. A gap becomes NaN, except in a factor.

    A factor with k levels has the codes 0 to k − 1, then k for a gap and k + 1 for a new level.
    """

    kind: Kind = "number"
    levels: Any = None
    zone: Any = None
    has_gaps: bool = False

    def encode(self, values: pd.Series) -> Floats:
        if self.levels is not None:
            return self._codes(values)
        if values.isna().all():
            return np.full(len(values), np.nan)
        kind = _kind(values)
        if kind != self.kind and {kind, self.kind} != {"number", "boolean"}:
            raise ValueError(
                f"Column {values.name!r} of X held {self.kind}s when the model was fitted, but "
                f"now has values such as {values.dropna().iloc[0]!r}. Convert it first."
            )
        if kind == "date":
            values = (_instants(values, self.zone) - EPOCH) / SECOND
        elif kind == "duration":
            values = pd.to_timedelta(values) / SECOND
        return values.to_numpy(dtype=np.float64, na_value=np.nan)

    def _codes(self, values: pd.Series) -> Floats:
        places, found = _factorize(values)
        codes = self.levels.get_indexer(found).astype(np.float64)
        if (is_new := codes < 0).any():
            warnings.warn(
                f"Column {values.name!r} has levels that the model was not fitted on: "
                f"{listed(found[is_new])}. Their rows are predicted as for a typical level.",
                UnseenLevelWarning,
                stacklevel=2,
            )
        k = len(self.levels)
        gap, codes[is_new] = (k, k + 1) if self.kind == "factor" else (np.nan, np.nan)
        return np.append(codes, gap)[places]


class TableEncoding(NamedTuple):
    """The matrix has the user's columns, then the negative of each that had gaps in training.

    A cut leaves the gaps with the low values. So a cut of the negative leaves them with the high
    ones, and a tree finds the better side by trying both (Twala, Jones and Hand 2008).
    """

    columns: list[Column]
    mirrored: Ints

    @classmethod
    def learn(cls, X: Any) -> tuple["TableEncoding", Floats]:
        """The encoding of a training table, and its matrix."""
        columns = []
        if isinstance(X, pd.DataFrame) and not _is_numeric(X, "iuf"):
            columns = [_learn_column(values) for _, values in X.items()]
        matrix = _matrix(X, columns)
        has_gaps = np.isnan(matrix).any(axis=0)
        columns = columns or [Column(has_gaps=bool(found)) for found in np.ravel(has_gaps)]
        encoding = cls(columns, np.flatnonzero(has_gaps))
        return encoding, encoding.with_mirrors(matrix)

    def encode(self, X: Any) -> Floats:
        """One column of numbers for each column of X."""
        if all(column.kind in ("number", "boolean") for column in self.columns):
            if not isinstance(X, pd.DataFrame) or _is_numeric(X, "biuf"):
                return _matrix(X, [])
        elif not isinstance(X, pd.DataFrame):
            raise ValueError(
                "The model was fitted on a table with text, categories or dates, so X must be a "
                "DataFrame with the same columns. For one row, use table.iloc[[i]]."
            )
        return _matrix(X, self.columns)

    def with_mirrors(self, matrix: Floats) -> Floats:
        return np.hstack([matrix, -matrix[:, self.mirrored]]) if len(self.mirrored) else matrix

    @property
    def sources(self) -> Ints:
        """The user's column behind each column of the matrix."""
        return np.r_[np.arange(len(self.columns)), self.mirrored]

    @property
    def factors(self) -> Factors:
        places = [j for j, column in enumerate(self.columns) if column.kind == "factor"]
        sizes = [len(self.columns[j].levels) + 2 for j in places]
        return Factors(np.array(places, np.int64), np.cumsum([0, *sizes]))


def _is_numeric(frame: pd.DataFrame, kinds: str) -> bool:
    return all(isinstance(dtype, np.dtype) and dtype.kind in kinds for dtype in frame.dtypes)


def _matrix(X: Any, columns: list[Column]) -> Floats:
    """X as numbers and NaN. Without `columns`, it must hold nothing else."""
    names = getattr(X, "columns", None)
    if columns:
        pairs = zip(columns, X.items(), strict=True)
        X = np.column_stack([column.encode(values) for column, (_, values) in pairs])
    elif isinstance(X, pd.DataFrame):
        X = X.to_numpy(dtype=np.float64)
    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else unmasked(X)
    if not isinstance(cells, np.ndarray):
        return feature_matrix(X)
    if has_gaps := cells.dtype.kind in "fO" and (gaps := pd.isna(cells)).any():
        X = np.where(gaps, 0, cells)
    if names is not None:
        require_finite(X, "X", names)
    return np.where(gaps, np.nan, feature_matrix(X)) if has_gaps else feature_matrix(X)


def _kind(values: pd.Series) -> Kind:
    found = infer_dtype(values.dropna() if values.dtype == object else values)
    if found == "complex":
        raise ValueError(f"Complex data not supported: see column {values.name!r} of X.")
    if found in NUMERIC_OBJECTS:
        return "boolean" if found == "boolean" else "number"
    if found in ("datetime64", "datetime", "date", "period"):
        return "date"
    return "duration" if found in ("timedelta64", "timedelta") else "factor"


def _learn_column(values: pd.Series) -> Column:
    kind, has_gaps = _kind(values), values.hasnans
    if values.dtype == object and values.isna().all():
        kind = "factor"  # Without levels, so that whatever it holds later is accepted as new.
    if kind != "factor":
        return Column(kind, zone=getattr(values.dtype, "tz", None), has_gaps=has_gaps)
    if getattr(values.dtype, "ordered", False):
        return Column("ordinal", pd.Index(values.cat.categories, dtype=object), has_gaps=has_gaps)
    _, found = _factorize(values)
    if len(found) > MOST_LEVELS:
        raise ValueError(
            f"Column {values.name!r} of X has {len(found):,} different values, and a tree takes "
            f"at most {MOST_LEVELS:,} levels. Leave it out if it identifies rows, convert it if "
            f"it holds numbers or dates as text, or merge its rare levels."
        )
    # Sorted, so that the order of the rows changes nothing.
    levels = found[np.argsort([str(level) for level in found], kind="stable")]
    return Column("factor" if len(levels) > 2 else "ordinal", levels, has_gaps=has_gaps)


def _factorize(values: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's place among the values that occur, or −1 for a gap; and those values."""
    try:
        places, found = pd.factorize(values)
    except TypeError as error:
        raise ValueError(
            f"Column {values.name!r} of X must hold one number, label or date a row ({error})."
        ) from None
    return places, pd.Index(found, dtype=object)


def _instants(values: pd.Series, zone: Any) -> pd.Series:
    """Times in UTC. Those without a zone are taken to be in the training column's."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if zone is not None and values.dtype.kind == "M" and values.dt.tz is None:
        values = values.dt.tz_localize(zone)
    return pd.to_datetime(values, utc=True).dt.tz_localize(None)
