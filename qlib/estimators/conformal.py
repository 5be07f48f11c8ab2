"""Intervals with a coverage guarantee, around any quantile model."""

import warnings
from copy import deepcopy
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from qlib._arrays import Floats, as_flag, as_level, as_levels, as_vector
from qlib.estimators._aliases import listed
from qlib.estimators._quantile_model import QuantileModel
from qlib.estimators.inputs import as_response, feature_matrix, require_same_length
from qlib.estimators.quantile_forest import QuantileForest
from qlib.estimators.table_encoding import TableEncoding, UnseenLevelWarning
from qlib.solvers.conformal import (
    central_levels,
    conformal_quantile,
    margin_or_infinity,
    rows_needed,
    widen,
)
from qlib.textbook.conformal import conformity_scores

__all__ = ["ConformalIntervals"]


class ConformalIntervals(MetaEstimatorMixin, QuantileModel):
    """Widen or narrow a quantile model's band until it covers enough rows that were held out.

    This is conformalised quantile regression (Romano, Patterson and Candès 2019). If new rows are
    drawn like the held-out ones, the interval holds y with probability at least `coverage`,
    however poor the model. That is an average over x, not a promise at each x.

    Parameters
    ----------
    estimator : a model with the parameter `tau`, or a Pipeline that ends in one
        A copy is fitted at the band's two levels and the median. By default a `QuantileForest`.
    coverage : float, strictly between 0 and 1
    by : a column name or a list of them, optional
        Calibrate each group of rows apart, so that the coverage holds within each (Mondrian
        conformal prediction). For labels that are not in X, pass `groups` to the methods instead.
    small_groups : "infinite" or "pooled"
        What a group gets if it is new, or has too few calibration rows: an infinite interval and
        a warning, or the margin of all the rows, which promises nothing for that group.
    calibration_size : float or int
        The share, or the number, of rows that `fit` holds out at random.
    prefit : bool
        If True, `estimator` is already fitted at two or more levels, and `fit` only calibrates
        the band between the outermost. Pass it rows that the estimator has not seen.
    random_state : int, optional
        Seeds the choice of rows, and an estimator that has no seed of its own.

    Attributes
    ----------
    estimator_ : the fitted model
    scores_ : ndarray
        How far each held-out response lies outside the model's band; negative inside.
    margin_ : float
        What is added to each end of the band, without groups.
    margins_ : DataFrame, or None without groups
        Each group's number of calibration `rows`, and its `margin`.

    Examples
    --------
    >>> from qlib import ConformalIntervals, QuantileRegression, datasets
    >>> engel = datasets.load("engel")
    >>> X, y = engel[["income"]], engel["foodexp"]
    >>> model = ConformalIntervals(QuantileRegression(), coverage=0.8, random_state=0).fit(X, y)
    >>> model.predict_interval(X).shape
    (235, 2)
    """

    tau = 0.5  # What `predict` and `score` are about.

    def __init__(
        self,
        estimator: Any = None,
        coverage: float = 0.9,
        *,
        by: Any = None,
        small_groups: str = "infinite",
        calibration_size: float = 0.25,
        prefit: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.coverage = coverage
        self.by = by
        self.small_groups = small_groups
        self.calibration_size = calibration_size
        self.prefit = prefit
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags, model = super().__sklearn_tags__(), self.estimator
        inner = get_tags(model if isinstance(model, BaseEstimator) else QuantileForest()).input_tags
        tags.input_tags.allow_nan, tags.input_tags.categorical = inner.allow_nan, inner.categorical
        return tags

    def fit(self, X: Any, y: ArrayLike, groups: Any = None) -> Self:
        """Fit the model on some of the rows, and calibrate its band on the others."""
        coverage = as_level(self.coverage, "coverage")
        y, model = as_response(self, y), self._quantile_model()
        if self.small_groups not in ("infinite", "pooled"):
            raise ValueError(
                f'small_groups must be "infinite" or "pooled", not {self.small_groups!r}.'
            )
        labels, held_out = self._labels(X, groups, len(y)), np.arange(len(y))
        negatives = np.count_nonzero(y < 0)
        if as_flag(self.prefit, "prefit"):
            check_is_fitted(model)
            # A copy, because refitting the caller's model would spoil the calibration.
            model = deepcopy(model)
        else:
            X_fit, X, y_fit, y, _, held_out = self._split(X, y, model)
            model = self._fresh_copy(model, coverage).fit(X_fit, y_fit)
        self._levels = as_levels(_last_step(model).tau).ravel()
        if len(set(self._levels)) < 2:
            raise ValueError("With prefit=True, the estimator's tau must list two levels or more.")
        self.estimator_ = model
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(model, name):
                setattr(self, name, getattr(model, name))

        with warnings.catch_warnings():
            if not self.prefit:  # Our own split can leave all of a rare level to calibrate on.
                warnings.simplefilter("ignore", UnseenLevelWarning)
            band = self._band(X)
        self.scores_ = conformity_scores(as_vector(y, "y", len(band)), *band.T)
        self._is_nonnegative = negatives == 0
        if negatives == 1:
            # As a new row, this one would be cut off. The proof needs every row treated alike.
            self.scores_[y < 0] = self.scores_.max()
        self.margin_ = margin_or_infinity(self.scores_, coverage)
        self._groups = None if labels is None else labels[held_out]
        self.margins_ = None if labels is None else self._group_margins(coverage)
        return self

    def predict_interval(self, X: Any, coverage: float | None = None, groups: Any = None) -> Floats:
        """Return two columns, the ends of each row's interval. Both ends belong to it.

        Neither is negative unless a response given to `fit` was. Another `coverage` than the
        model's own is just as valid, and only changes the margin.
        """
        band = self._band(X)
        coverage = as_level(self.coverage if coverage is None else coverage, "coverage")
        labels = self._labels(X, groups, len(band))
        if (labels is None) != (self._groups is None):
            raise ValueError("Pass groups to both fit and predict_interval, or to neither.")
        if labels is None:
            return widen(band, conformal_quantile(self.scores_, coverage), self._is_nonnegative)
        return widen(band, self._row_margins(labels, coverage), self._is_nonnegative)

    def predict(self, X: Any) -> Floats:
        """Return the fitted model's median."""
        check_is_fitted(self)
        if 0.5 not in self._levels:
            raise ValueError("The estimator was fitted without a median. Use predict_interval.")
        return self.estimator_.predict(X)[:, self._levels.tolist().index(0.5)]

    def _labels(self, X: Any, groups: Any, n: int) -> pd.Index | None:
        """Each row's group: a label, or a tuple of them. A gap is the label "(missing)"."""
        if groups is None:
            if self.by is None:
                return None
            names = list(self.by) if isinstance(self.by, list | tuple) else [self.by]
            if absent := [name for name in names if name not in getattr(X, "columns", ())]:
                raise ValueError(f"by names {listed(absent)}, but X has no such column.")
            groups = X[names]
        if np.ndim(groups) == 0 or len(groups) != n:
            raise ValueError(f"groups must have one label for each of the {n} rows.")
        table = pd.DataFrame(groups).astype(object)
        table = table.where(table.notna(), "(missing)")
        if table.shape[1] == 1:
            return pd.Index(table.iloc[:, 0], dtype=object, name=table.columns[0] or "group")
        return pd.MultiIndex.from_frame(table)

    def _group_margins(self, coverage: float) -> pd.DataFrame:
        assert self._groups is not None
        codes, found = self._groups.factorize(sort=True)
        rows = np.bincount(codes)
        scores = np.split(self.scores_[np.argsort(codes)], np.cumsum(rows)[:-1])
        margins = [margin_or_infinity(part, coverage) for part in scores]
        return pd.DataFrame({"rows": rows, "margin": margins}, found.set_names(self._groups.names))

    def _row_margins(self, labels: pd.Index, coverage: float) -> Floats:
        known = self._group_margins(coverage)["margin"]
        if labels.nlevels != known.index.nlevels:
            raise ValueError(f"groups must have {known.index.nlevels} column(s), as in fit.")
        margins = np.append(known, np.inf)[known.index.get_indexer(labels)]
        if (is_small := np.isinf(margins)).any():
            if self.small_groups == "pooled":
                return np.where(is_small, conformal_quantile(self.scores_, coverage), margins)
            warnings.warn(
                f"A coverage of {coverage:g} takes {rows_needed(coverage)} calibration rows in a "
                f"group. These have fewer, so their intervals are infinite: "
                f"{listed(labels[is_small].unique())}. Merge groups, or set "
                f'small_groups="pooled" to give them the margin of all the rows.',
                stacklevel=3,
            )
        return margins

    def _quantile_model(self) -> Any:
        model = QuantileForest() if self.estimator is None else self.estimator
        last = _last_step(model)
        if not isinstance(last, BaseEstimator) or "tau" not in last.get_params():
            raise ValueError(
                f"estimator must be a model with the parameter tau, or a Pipeline that ends in "
                f"one, but {type(last).__name__} has no tau."
            )
        return model

    def _split(self, X: Any, y: Floats, model: Any) -> list[Any]:
        size = self.calibration_size
        limit = len(y) if isinstance(size, Integral) else 1
        if not isinstance(size, Real) or not 0 < float(size) < limit:
            raise ValueError(
                f"calibration_size must be a share between 0 and 1, or a count below the "
                f"{len(y)} rows, not {size!r}."
            )
        if not isinstance(model, Pipeline):
            # An error should name the caller's row, not a shuffled one.
            takes_tables = get_tags(model).input_tags.categorical
            matrix = TableEncoding.learn(X)[1] if takes_tables else feature_matrix(X)
            require_same_length(len(matrix), y)
        if len(y) < 2:
            raise ValueError("1 sample cannot be split into rows to fit and rows to calibrate.")
        return train_test_split(
            X, y, np.arange(len(y)), test_size=size, random_state=self.random_state
        )

    def _fresh_copy(self, model: Any, coverage: float) -> Any:
        model = clone(model)
        low, high = central_levels(coverage).tolist()
        _last_step(model).set_params(tau=[low, 0.5, high])
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        return model.set_params(**dict.fromkeys(unseeded, self.random_state))

    def _band(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.estimator_.predict(X)[:, [self._levels.argmin(), self._levels.argmax()]]


def _last_step(model: Any) -> Any:
    return _last_step(model[-1]) if isinstance(model, Pipeline) else model
