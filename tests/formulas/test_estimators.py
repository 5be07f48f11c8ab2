"""Every estimator gives, from a formula, what it gives from a matrix made without one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import qlib

COLUMNS = ["flipper_length_mm", "species", "sex"]
FORMULA = "body_mass_g ~ " + " + ".join(COLUMNS)


def dummies(penguins):
    rows = penguins.dropna()
    return pd.get_dummies(rows[COLUMNS], drop_first=True, dtype=float), rows["body_mass_g"]


def assert_whole(estimator, formula, table):
    """The model pickles, counts its rows, and covers about 80% of others that it has not seen."""
    is_held_out = np.random.default_rng(1).random(len(table)) < 0.5
    model = pickle.loads(pickle.dumps(qlib.fit(estimator, formula, table[~is_held_out])))
    summary, new = model.summary(), table[is_held_out].dropna()
    assert {"coef", "se", "lower", "upper", "p_value", "note"} <= set(summary)
    assert summary.attrs["rows_used"] == model.statistics()["rows_used"] == model.n_rows_
    assert formula in repr(model)
    covered = new[formula.split()[0]].between(*model.predict_interval(new, coverage=0.8).T)
    assert 0.68 < covered.mean() < 0.92
    assert len(model.predict(table[:0])) == 0


@pytest.mark.parametrize(
    "estimator",
    [
        qlib.LinearRegression(),
        qlib.Ridge(1),
        qlib.Lasso(),
        qlib.ElasticNet(0.1),
        qlib.QuantileRegression(),
        qlib.QuantileRegression([0.2, 0.6], lam=0.001),
        qlib.ConformalIntervals(qlib.QuantileRegression(), random_state=0),
        make_pipeline(StandardScaler(), LinearRegression()),
        HistGradientBoostingRegressor(max_iter=3),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@threadpool_limits.wrap(limits=1, user_api="openmp")  # Its threads crawl on a busy machine.
def test_models_of_dummies(penguins, estimator):
    model, (X, y) = qlib.fit(estimator, FORMULA, penguins), dummies(penguins)
    assert not hasattr(estimator, "n_features_in_")
    assert_allclose(model.predict(penguins)[X.index], clone(estimator).fit(X, y).predict(X))
    assert np.isnan(model.predict(penguins[3:4])).all()
    assert_whole(estimator, model.formula, penguins)


@pytest.mark.parametrize("estimator", [qlib.SmoothingSpline(), qlib.RegressionSpline()])
def test_curves(penguins, estimator):
    rows = penguins.dropna()
    model, x = qlib.fit(estimator, "body_mass_g ~ flipper_length_mm", rows), rows[COLUMNS[0]]
    assert_allclose(model.predict(), clone(estimator).fit(x, rows["body_mass_g"]).predict(x))
    assert_whole(estimator, model.formula, penguins)
    with pytest.raises(ValueError, match="AdditiveModel"):
        qlib.fit(estimator, FORMULA, rows)


@pytest.mark.parametrize(
    "estimator", [qlib.RegressionTree(), qlib.QuantileTree(), qlib.QuantileForest(random_state=0)]
)
def test_trees_take_the_columns_as_they_are(penguins, estimator):
    model, rows = qlib.fit(estimator, FORMULA, penguins), penguins.dropna(subset="body_mass_g")
    direct = clone(estimator).fit(rows[COLUMNS], rows["body_mass_g"])
    assert model.n_left_out_ == 2
    assert_allclose(model.predict(penguins), direct.predict(penguins[COLUMNS]))
    assert set(model.importance().index) == set(model.importance(penguins).index) == set(COLUMNS)
    assert_whole(estimator, model.formula, penguins)
    with pytest.warns(UserWarning, match="Emperor"):
        model.predict(penguins.assign(species="Emperor"))


@pytest.mark.parametrize("estimator", [qlib.AdditiveModel(), qlib.QuantileRegression(0.5)])
def test_a_smooth_for_each_group(estimator):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.uniform(-3, 3, 400), "g": ["up", "down"] * 200})
    truth = np.sin(rows["x"]) * np.where(rows["g"] == "up", 1, -1)
    rows = rows.assign(y=truth + rng.normal(0, 0.2, 400), a=rng.normal(size=400))
    model = qlib.fit(estimator, "y ~ smooth(x, by=g, k=10) + a * g", rows)
    assert np.abs(model.predict() - truth).mean() < 0.07
    assert_allclose(model.predict(rows[1:2]), model.predict()[1:2])
    p_values = model.anova()["p_value"].to_numpy()
    assert p_values[0] < 1e-9 < 0.001 < p_values[[1, 3]].min()  # a and a:g
    assert_whole(estimator, model.formula, rows)


def test_the_event_is_the_last_level(penguins):
    model = qlib.fit(qlib.LogisticRegression(), "sex ~ body_mass_g", penguins)
    assert "sex is male" in repr(model)
    assert model.predict({"body_mass_g": [3000, 6000, None]})[:2].tolist() == ["female", "male"]
    turned = penguins.astype({"sex": pd.CategoricalDtype(["male", "female"])})
    for formula, rows in [("sex", turned), ("I(sex == 'female')", penguins)]:
        other = qlib.fit(qlib.LogisticRegression(), f"{formula} ~ body_mass_g", rows)
        assert_allclose(other.predict_proba(), model.predict_proba()[:, ::-1])
    with pytest.raises(ValueError, match="'species' has 3 levels: 'Adelie'"):
        qlib.fit(qlib.LogisticRegression(), "species ~ body_mass_g", penguins)


def test_a_classifier_of_three_classes(penguins):
    model = qlib.fit(DecisionTreeClassifier(), "species ~ . - sex", penguins)
    assert (model.predict() == penguins["species"]).sum() == model.n_rows_ == 342


def test_subsets_and_paths(penguins):
    X, y = dummies(penguins)
    found = qlib.fit(qlib.best_subsets, FORMULA, penguins, sizes=2)
    assert found["features"][0] == ("species[Gentoo]", "sex[male]")
    assert_allclose(found["rss"], qlib.best_subsets(X, y, sizes=2)["rss"])
    path = qlib.fit(qlib.elastic_net_path, FORMULA, penguins)
    assert_allclose(path.coefs, qlib.elastic_net_path(X, y).coefs, atol=1e-5)


def test_conformal_intervals_by_group():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=4000), "site": ["calm", "wild"] * 2000})
    rows["y"] = rows["x"] + rng.normal(size=4000) * np.where(rows["site"] == "wild", 5, 1)
    rows.loc[[0, 3001], "x"] = np.nan
    estimator = qlib.ConformalIntervals(qlib.QuantileRegression(), 0.8, random_state=0)
    model = pickle.loads(pickle.dumps(qlib.fit(estimator, "y ~ x", rows[:3000], groups="site")))
    new = rows[3000:]
    covered = new["y"].between(*model.predict_interval(new).T)
    assert_allclose(covered.groupby(new["site"]).mean(), 0.8, atol=0.06)


def test_quantile_tests_and_clusters_use_the_rows_that_were_fitted(penguins):
    penguins["nest"] = np.arange(len(penguins)) // 4
    model, (X, y) = qlib.fit(qlib.QuantileRegression(), FORMULA, penguins), dummies(penguins)
    direct, nests = qlib.QuantileRegression().fit(X, y), penguins["nest"][X.index]
    assert_allclose(model.summary(groups="nest")["se"], direct.summary(X, y, groups=nests)["se"])
    expected = direct.joint_test(X, y, terms={"species": [1, 2]})["statistic"]
    assert_allclose(model.anova().loc[(0.5, "species"), "statistic"], expected)


@pytest.mark.parametrize("rows", [30, 100])
def test_a_quantile_interval_holds_new_rows_when_fitted_on_few(rows):
    table, covered = qlib.datasets.load("diabetes"), []
    for seed in range(20):
        shuffled = table.sample(frac=1, random_state=seed)
        known, new = shuffled[:rows], shuffled[rows:]
        model = qlib.fit(qlib.QuantileRegression(), "progression ~ bmi + bp + s5 + age", known)
        covered.append(new["progression"].between(*model.predict_interval(new).T).mean())
    assert 0.88 < np.mean(covered) < 0.96
