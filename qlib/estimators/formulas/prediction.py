"""Prediction intervals for estimators that need the training rows to give them."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold

from qlib._arrays import Floats
from qlib.estimators.formulas.training import Training, fit_to
from qlib.estimators.regression_spline import RegressionSpline
from qlib.estimators.table_encoding import UnseenLevelWarning
from qlib.estimators.trees import QuantileTree
from qlib.solvers.conformal import central_levels, conformal_quantile, widen
from qlib.statistics import quantile

FOLDS = 10
# A quantile fit with k coefficients covers about k/n less of the new rows than of its own.
ROWS_FOR_NO_MARGIN = 200


class Intervals:
    """Each refit is made at the first call that needs it. `training_X` makes the training X."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._ends: dict[float, tuple[Any, float]] = {}
        self._errors: Floats | None = None

    def from_quantiles(
        self, training_X: Callable[[], pd.DataFrame], rows: Training, coverage: float
    ) -> Callable[[pd.DataFrame], Floats]:
        """The fits at the two central levels, moved out until they hold cross-validated rows."""
        if coverage not in self._ends:
            X = training_X()
            ends = clone(self.estimator).set_params(tau=central_levels(coverage).tolist())
            ends = fit_to(ends, X, rows.y, rows.weights)
            self._ends[coverage] = ends, _margin(ends, X, rows, coverage)
        ends, margin = self._ends[coverage]
        return lambda X: widen(np.sort(ends.predict(X), axis=1), margin, is_nonnegative=False)

    def from_errors(
        self, training_X: Callable[[], pd.DataFrame], rows: Training, coverage: float
    ) -> Callable[[pd.DataFrame], Floats]:
        """The prediction, plus two quantiles of its cross-validated errors."""
        if self._errors is None:
            self._errors = _held_out_errors(self.estimator, training_X(), rows)[:, 0]
        limits = _error_limits(self._errors, coverage)
        return lambda X: self.estimator.predict(X)[:, None] + limits


def _margin(ends: Any, X: pd.DataFrame, rows: Training, coverage: float) -> float:
    coefficients = np.max(getattr(ends, "df_", X.shape[1] + 1))
    # A tree has its own margins.
    if isinstance(ends, QuantileTree) or len(X) >= ROWS_FOR_NO_MARGIN * coefficients:
        return 0.0
    errors = _held_out_errors(ends, X, rows)
    scores = np.maximum(-errors.max(axis=1), errors.min(axis=1))
    return max(conformal_quantile(scores, coverage), 0.0)


def _held_out_errors(estimator: Any, X: pd.DataFrame, rows: Training) -> Floats:
    """y less its prediction by a copy of the model that was fitted without the row's fold.

    There is a column for each prediction of a row.
    """
    model, errors = clone(estimator), np.empty((len(X), np.size(estimator.predict(X.iloc[:1]))))
    if isinstance(getattr(model, "lam", None), str) and hasattr(estimator, "cv_"):
        model.set_params(lam=estimator.lam_)
    for train, test in KFold(min(FOLDS, len(X)), shuffle=True, random_state=0).split(X):
        weights = None if rows.weights is None else rows.weights[train]
        with warnings.catch_warnings():  # A rare level may be missing from a fold.
            warnings.filterwarnings("ignore", message="Aliased")
            fit_to(model, X.iloc[train], rows.y[train], weights)
        new = X.iloc[test]
        if isinstance(model, RegressionSpline) and model.kind != "natural":
            # Past the fold's range the end polynomial can be wrong by any amount, and that one
            # error would then widen the interval of every row.
            new = new.clip(X.iloc[train].min(), X.iloc[train].max(), axis=1)
        # A rare level is new to a fold, but not to the user's model.
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):
            errors[test] = rows.y[test, None] - model.predict(new).reshape(len(test), -1)
    return errors


def _error_limits(errors: Floats, coverage: float) -> Floats:
    """The order statistics between which one more error falls with probability `coverage`."""
    n = len(errors)
    level = (1 + coverage) / 2 * (n + 1) / n
    if level >= 1:
        raise ValueError(f"{n} rows are too few for an interval with coverage {coverage}.")
    return np.array([-quantile(-errors, level), quantile(errors, level)])
