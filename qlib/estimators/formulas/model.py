"""The fitted model that `qlib.fit` returns."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import is_classifier

from qlib._arrays import Bools, Floats, as_level
from qlib.estimators.additive import AdditiveBase, AdditiveModel
from qlib.estimators.conformal import ConformalIntervals
from qlib.estimators.formulas import anova, bands
from qlib.estimators.formulas.bare_summary import bare_summary
from qlib.estimators.formulas.columns import as_table, columns_of, per_row
from qlib.estimators.formulas.encoding import Encoding
from qlib.estimators.formulas.estimability import Dependences
from qlib.estimators.formulas.measures import is_unpenalised, measures
from qlib.estimators.formulas.prediction import Intervals
from qlib.estimators.formulas.training import Training, rows_in_words
from qlib.estimators.formulas.variables import level_label
from qlib.estimators.linear_regression import LinearRegression
from qlib.estimators.logistic_regression import LogisticRegression
from qlib.estimators.quantile_forest import QuantileForest
from qlib.estimators.quantile_regression import QuantileRegression
from qlib.estimators.summary import SummaryMixin

__all__ = ["FormulaModel"]


class FormulaModel:
    """An estimator fitted by :func:`fit`, with its encoding and its training rows.

    A method that predicts returns an array with one row for each row of `table`, and NaN where a
    predictor has a gap. With no table it takes the training table, and gives NaN for the rows
    that were left out. Results are on the scale of the formula's left side: after
    ``log(price) ~``, they are logarithms.

    Attributes
    ----------
    estimator_ : The fitted estimator. Its X is `design_matrix()`, and its y is `response_`.
    formula : str
    n_rows_, n_left_out_ : int
        How many rows were fitted, and how many were not.
    rows_used_ : array of bool
        For each row of the table, whether it was fitted.
    classes_ : array
        For a classifier: the response's levels. Logistic regression models the odds of the last.

    Examples
    --------
    >>> import qlib
    >>> penguins = qlib.datasets.load("penguins")
    >>> model = qlib.fit(qlib.LinearRegression(), "body_mass_g ~ species * sex", penguins)
    >>> print(model.anova()["statistic"].round(1).to_dict())
    {'species': 749.0, 'sex': 387.5, 'species:sex': 8.8}
    """

    def __init__(
        self,
        estimator: Any,
        formula: str,
        encoding: Encoding,
        training: Training,
        groups: list[str] | None,
        heading: str,
    ) -> None:
        self.estimator_, self.formula, self.encoding_ = estimator, formula, encoding
        self._training, self._groups, self._heading = training, groups, heading
        self.response_: np.ndarray = training.y
        self.rows_used_: Bools = training.kept
        self.n_rows_, self.n_left_out_ = len(training.y), int((~training.kept).sum())
        if is_classifier(estimator):
            levels = encoding.formula.response.levels
            self.classes_ = estimator.classes_ if levels is None else np.array(levels.tolist())
        self._intervals = Intervals(estimator)

    def design_matrix(self, table: Any = None) -> pd.DataFrame:
        """Return the estimator's X: for the rows that were fitted, or those of a new table.

        It keeps the table's index, and leaves out the rows with gaps.
        """
        if table is None:
            return self._X().set_axis(self._training.table.index[self.rows_used_])
        X, kept = self.encoding_.transform(table := as_table(table))
        return X.set_axis(table.index[kept])

    def predict(self, table: Any = None) -> np.ndarray:
        """Return the estimator's predictions. A classifier gives the response's own labels."""
        if not is_classifier(self.estimator_):
            return self._by_row(table, self.estimator_.predict)
        known = self.estimator_.classes_
        return self._by_row(
            table, lambda X: self.classes_[np.searchsorted(known, self.estimator_.predict(X))]
        )

    def predict_proba(self, table: Any = None) -> Floats:
        """Return the probability of each class, in the order of `classes_`."""
        return self._by_row(table, self._method("predict_proba", "a classifier"))

    def predict_interval(
        self, table: Any = None, coverage: float | None = None, *, weights: Any = None
    ) -> Floats:
        """Return two columns, the ends of an interval for each row's response.

        `coverage` is 0.9, unless :class:`ConformalIntervals` was given another. A quantile model
        is refitted at the two levels, and widened if it has few rows. A model with no intervals of
        its own adds the quantiles of its cross-validated errors. `weights`, for least squares, are
        those of the new rows.
        """
        estimator, source = self.estimator_, self._table(table)
        if is_classifier(estimator):
            raise ValueError("A classifier has no interval. Use predict_proba or confidence_band.")
        is_conformal = isinstance(estimator, ConformalIntervals)
        default = estimator.coverage if is_conformal else 0.9
        coverage = as_level(default if coverage is None else coverage, "coverage")
        extras = {"groups": columns_of(source, self._groups)} if self._groups else {}
        if weights is not None:
            if not isinstance(estimator, LinearRegression | AdditiveModel):
                raise ValueError(
                    f"predict_interval takes weights only for LinearRegression and AdditiveModel. "
                    f"The intervals of {self._name} do not depend on a new row's weight."
                )
            extras["sample_weight"] = per_row(weights, source, "weights")
        return self._by_row(table, self._interval_method(coverage), **extras)

    def confidence_band(self, table: Any = None, level: float = 0.95) -> Floats:
        """Return the ends of a pointwise interval for the mean, the probability or the quantile.

        The shape is (n, 2), or (n, k, 2) for a list of k quantile levels.
        """
        estimator, level = self.estimator_, as_level(level, "level")
        if not self.has_band:
            raise ValueError(f"{self._name} has no confidence band. Use predict_interval.")

        def band(new: pd.DataFrame) -> Floats:
            if hasattr(estimator, "confidence_band"):
                return estimator.confidence_band(new, level)
            find = bands.logistic_band if is_classifier(estimator) else bands.quantile_band
            return find(estimator, self._X(), self._training, new, level)

        ends = self._by_row(table, band)
        return expit(ends) if is_classifier(estimator) else ends

    @property
    def has_band(self) -> bool:
        """Whether `confidence_band` exists. Penalised models and trees have none."""
        is_plain = isinstance(self.estimator_, LogisticRegression | QuantileRegression)
        return hasattr(self.estimator_, "confidence_band") or (
            is_plain and is_unpenalised(self.estimator_)
        )

    @property
    def is_saturated(self) -> bool:
        """Whether the fit has a free coefficient for each row, and so leaves no residual."""
        estimator = self.estimator_
        if is_classifier(estimator):
            return False
        if isinstance(estimator, AdditiveBase):
            return bool(np.max(estimator.df_) > self.n_rows_ - 1e-6)
        if not is_unpenalised(estimator):
            return False
        rank = estimator.n_features_in_ - len(estimator.aliased_) + estimator.fit_intercept
        return bool(rank >= self.n_rows_)

    def summary(self, *, groups: Any = None, **options: Any) -> pd.DataFrame:
        """Return `coef`, `se`, `lower`, `upper`, `p_value` and `note` for each column of X.

        The counts of rows used and left out print under the table, and are in its `attrs`.

        Parameters
        ----------
        groups : column name or array, optional
            Cluster the errors: rows of one group may depend on each other.
        **options
            Those of the estimator's own `summary`, such as `method` and `level`.
        """
        estimator, rows = self.estimator_, self._training
        is_penalised_quantile = isinstance(estimator, QuantileRegression) and not self.has_band
        if is_penalised_quantile or not hasattr(estimator, "summary"):
            classes = getattr(self, "classes_", None)
            return rows.report(bare_summary(estimator, self.encoding_.design, classes))
        if isinstance(estimator, AdditiveBase) and (others := set(options) - {"level"}):
            raise ValueError(
                f"The summary of an additive model takes level, but not "
                f"{', '.join(sorted(others))}. For those, write spline(x, df=4) for smooth(x)."
            )
        if isinstance(estimator, LogisticRegression) and rows.weights is not None:
            options.setdefault("counts", True)  # As in R's glm.
        options |= self._clusters(groups)
        return rows.report(estimator.summary(self._X(), rows.y, rows.weights, **options))

    def anova(self, type: int = 2, *, groups: Any = None, **options: Any) -> pd.DataFrame:
        """Return `df`, `statistic` and `p_value` of a joint test of each term's columns.

        The test is F for least squares, the likelihood ratio for logistic regression, the rank
        test for quantile regression, and Wald's for additive models.

        Parameters
        ----------
        type : 2 or 1
            Type II tests a term given all others that do not contain it, as R's `drop1` and
            `car::Anova` do. Type I tests it given those before it, as R's `anova` does.
        groups, **options
            For quantile regression: clusters as in `summary`, and `method`.
        """
        estimator, rows = self.estimator_, self._training
        if type not in (1, 2):
            raise ValueError(f"type must be 1 or 2, but it is {type!r}.")
        if not (is_unpenalised(estimator) or hasattr(estimator, "anova")):
            raise ValueError(
                f"anova needs least squares, logistic or quantile regression with lam=0, or an "
                f"additive model. The tests would not hold for this {self._name}."
            )
        options |= self._clusters(groups)
        if options and not isinstance(estimator, QuantileRegression):
            raise ValueError(
                f"anova takes {', '.join(options)} only for QuantileRegression without smooth()."
            )
        pairs, X = list(anova.comparisons(self.encoding_, sequential=type == 1)), self._X()
        if isinstance(estimator, QuantileRegression) or hasattr(estimator, "anova"):
            return rows.report(anova.own_tests(estimator, pairs, X, rows, **options))
        tests = anova.likelihood_ratio_tests if is_classifier(estimator) else anova.f_tests
        return rows.report(tests(pairs, X.to_numpy(), rows, estimator.fit_intercept))

    def equal_slopes(self, *, groups: Any = None, **options: Any) -> pd.DataFrame:
        """Test whether the slopes are the same at every quantile level: all, and then by term."""
        test = self._method(
            "equal_slopes", "QuantileRegression with several levels and no smooth()"
        )
        rows, terms = self._training, self.encoding_.design.positions
        options |= self._clusters(groups)
        return rows.report(test(self._X(), rows.y, rows.weights, terms=terms, **options))

    def importance(self, table: Any = None, **options: Any) -> pd.DataFrame:
        """Return how much a tree's or forest's loss rises when each variable is shuffled.

        Pass held-out rows, with the response, if you have them. Otherwise a forest works out of
        bag, and a single tree on its training rows.
        """
        shuffle = self._method("permutation_importance", "a tree or a forest")
        if table is not None:
            return shuffle(*self.encoding_.with_response(as_table(table)), **options)
        if hasattr(self.estimator_, "oob_predict"):
            return shuffle(**options)
        return shuffle(self._X(), self.response_, **options)

    def points_table(self) -> pd.DataFrame:
        """Return a scorecard's base points, and the points of each bin."""
        return self._method("points_table", "a Scorecard")()

    def predict_score(self, table: Any = None) -> np.ndarray:
        """Return a scorecard's whole points for each row. Higher is safer."""
        return self._by_row(table, self._method("predict_score", "a Scorecard"))

    def predict_points(self, table: Any = None) -> pd.DataFrame:
        """Return the parts of `predict_score`, with a column for each term."""
        return self._method("predict_points", "a Scorecard")(self.design_matrix(table))

    def probability_at(self, score: Any) -> Any:
        """Return the probability of default that a scorecard's score stands for."""
        return self._method("probability_at", "a Scorecard")(score)

    def stability(self, table: Any) -> pd.Series:
        """Return the population stability index of a scorecard's score and of each term."""
        return self._method("stability", "a Scorecard")(self.design_matrix(table))

    def statistics(self) -> pd.Series:
        """Return the counts of rows, and measures of fit on them, such as `r2` and `aic`."""
        counts = {"rows_used": self.n_rows_, "rows_left_out": self.n_left_out_}
        return pd.Series(counts | measures(self.estimator_, self._X(), self._training), dtype=float)

    def __repr__(self) -> str:
        lines = [
            self._heading,
            self.formula,
            rows_in_words(self.n_rows_, self.n_left_out_),
        ]
        if len(getattr(self, "classes_", ())) == 2:
            lines.append(f"Models the probability that {self.event}.")
        if hasattr(self.estimator_, "summary"):  # Another model might take long to predict.
            found = self.statistics().iloc[2:8].items()
            lines.append(", ".join(f"{name} = {value:.6g}" for name, value in found))
        return "\n".join(lines)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the table's other columns, which may be large or private."""
        table = self._training.table
        needed = table.loc[:, table.columns.isin(self._groups or [])]
        return vars(self) | {"_training": self._training._replace(table=needed)}

    @property
    def event(self) -> str:
        """For a classifier: the last class, in words."""
        last = self.classes_.tolist()[-1]
        return f"{self.encoding_.formula.response.label} is {level_label(last)}"

    @property
    def _name(self) -> str:
        return type(self.estimator_).__name__

    @cached_property
    def _dependences(self) -> Dependences | None:
        if not (is_unpenalised(self.estimator_) and self.estimator_.aliased_):
            return None
        return Dependences(self._X(), self.estimator_.fit_intercept)

    def _X(self) -> pd.DataFrame:
        """The training X. It is made again when needed, since it is far larger than the table."""
        return self.encoding_.transform(self.encoding_.rows).X

    def _table(self, table: Any) -> pd.DataFrame:
        return self._training.table if table is None else as_table(table)

    def _method(self, name: str, owner: str) -> Any:
        if not hasattr(self.estimator_, name):
            raise ValueError(f"This needs {owner}, but the model is a {self._name}.")
        return getattr(self.estimator_, name)

    def _by_row(self, table: Any, method: Callable[..., np.ndarray], **extras: Any) -> np.ndarray:
        """Apply `method` to the rows without gaps, and to the same rows of the `extras`."""
        if table is None:
            X, kept = self._X(), self.rows_used_
        else:
            X, kept = self.encoding_.transform(as_table(table))
            if self._dependences:
                self._dependences.warn_if_broken(X)
        if kept.any():
            found = method(X, **{name: values[kept] for name, values in extras.items()})
        else:  # Estimators refuse an empty X, so a training row shows the shape of the result.
            first = self.encoding_.transform(self.encoding_.rows.iloc[:1]).X
            found = method(first)[:0] if not extras else np.empty((0, 2))
        if kept.all():
            return found
        dtype = np.float64 if found.dtype.kind in "fiu" else object
        result = np.full((len(kept), *found.shape[1:]), np.nan, dtype=dtype)
        result[kept] = found
        return result

    def _interval_method(self, coverage: float) -> Callable[..., Floats]:
        estimator = self.estimator_
        answers_any_level = isinstance(estimator, ConformalIntervals | QuantileForest)
        if hasattr(estimator, "tau") and not answers_any_level:
            if self.is_saturated:
                raise ValueError(
                    "The fit passes through every row, so all its quantiles are the same and give "
                    "no interval. Use fewer terms."
                )
            return self._intervals.from_quantiles(self._X, self._training, coverage)
        if hasattr(estimator, "predict_interval"):
            return lambda X, **extras: estimator.predict_interval(X, coverage, **extras)
        return self._intervals.from_errors(self._X, self._training, coverage)

    def _clusters(self, groups: Any) -> dict[str, Any]:
        if groups is None:
            return {}
        if not isinstance(self.estimator_, SummaryMixin):
            raise ValueError(f"{self._name} has no errors clustered by group.")
        if isinstance(groups, str) and self._training.table.shape[1] <= len(self._groups or ()):
            raise ValueError(f"A pickled model has no column {groups!r}. Pass its values instead.")
        return {"groups": per_row(groups, self._training.table, "groups")[self.rows_used_]}
