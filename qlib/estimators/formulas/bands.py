"""Confidence bands that need the training rows, which an estimator alone does not keep."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri, stdtrit

from qlib._arrays import Floats
from qlib.estimators.formulas.training import Training
from qlib.solvers.linear.diagnostics import leverage
from qlib.solvers.linear.factor import factorise
from qlib.solvers.quantile_regression.inference import gram, sandwiches, unit_map
from qlib.solvers.quantile_regression.space import Problem, prepare


def logistic_band(
    estimator: Any, X: pd.DataFrame, rows: Training, new: pd.DataFrame, level: float
) -> Floats:
    """A Wald band for the log-odds. Its variance is a leverage under the weights p (1 − p)."""
    score = estimator.decision_function(X)
    weights = expit(score) * expit(-score) * (1 if rows.weights is None else rows.weights)
    factor = factorise(X.to_numpy(), score, weights, estimator.fit_intercept)
    margin = ndtri((1 + level) / 2) * np.sqrt(leverage(factor, new.to_numpy()))
    return estimator.decision_function(new)[:, None] + np.outer(margin, [-1, 1])


def quantile_band(
    estimator: Any, X: pd.DataFrame, rows: Training, new: pd.DataFrame, level: float
) -> Floats:
    """From the sandwich covariance, as R's `predict.rq` with se="nid". NaN where it has none."""
    problem = Problem(X.to_numpy(), rows.y, rows.weights, fit_intercept=estimator.fit_intercept)
    block, points = prepare(problem), np.column_stack([np.ones(len(new)), new])
    (A, size), taus, (rank, n) = unit_map(block), estimator.levels_, block.Z.shape
    errors = []
    for tau, part in zip(taus, sandwiches(block, taus), strict=True):
        spread, J = (points * size) @ A @ part.bread, gram(block.Z, block.w**2 * part.informative)
        variance = tau * (1 - tau) * ((spread @ J) * spread).sum(axis=1).clip(0)
        errors.append(np.where(points[:, part.undefined].any(axis=1), np.nan, np.sqrt(variance)))
    fitted = estimator.predict(new)
    margin = stdtrit(n - rank, (1 + level) / 2) * np.transpose(errors).reshape(fitted.shape)
    return fitted[..., None] + margin[..., None] * [-1, 1]
