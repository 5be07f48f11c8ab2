"""The summary of a model that has no standard errors."""

from typing import Any

import numpy as np
import pandas as pd

from qlib.estimators._curve_model import CurveModel

NO_ERRORS = "undefined: this model gives no standard errors"
NO_COEFFICIENTS = "no coefficient: see plots.effects"


def bare_summary(estimator: Any, design: Any, classes: Any) -> pd.DataFrame:
    """Its coefficients, or else just its terms. `classes` are those of a classifier."""
    names = design.names
    if np.shape(getattr(estimator, "coef_", ()))[-1:] == (len(names),) and not isinstance(
        estimator, CurveModel
    ):
        slopes = np.atleast_2d(estimator.coef_)
        coef = np.column_stack([np.broadcast_to(estimator.intercept_, len(slopes)), slopes])
        index, note = pd.Index(["intercept", *names], name="term"), NO_ERRORS
        if hasattr(estimator, "levels_"):
            index = pd.MultiIndex.from_product([estimator.levels_, index], names=["tau", "term"])
        elif len(slopes) > 1:
            index = pd.MultiIndex.from_product([classes, index], names=["class", "term"])
        table = pd.DataFrame({"coef": coef.ravel()}, index)
    else:
        index, note = pd.Index(design.positions, name="term"), NO_COEFFICIENTS
        table = pd.DataFrame(index=index)
    return table.reindex(columns=["coef", "se", "lower", "upper", "p_value"]).assign(note=note)
