"""The keys of the questions on chapters 1 to 4, against other libraries and brute force."""

import io
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import linalg, special, stats
from scipy.interpolate import make_smoothing_spline
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.preprocessing import StandardScaler

from qlib.exams import drawing, spec
from qlib.textbook.penalised import one_se_rule

seeds = pytest.mark.parametrize("seed", range(5))


@cache
def entry(name):
    return spec.entries_of(name)[0]


def drawn(question, seed):
    """The parameters, the boxes by name, and the whole variant."""
    question = entry(question) if isinstance(question, str) else question
    variant = drawing.draw(question, 1, drawing.generator(seed))
    return variant.parameters, {box.name: box for box in variant.problem.boxes}, variant


def rows(variant):
    table = pd.read_csv(io.StringIO(variant.data)).to_numpy(float)
    return table[:, :-1], table[:, -1]


def painted(variant):
    figure = Figure()
    variant.problem.figures[0].draw(figure)
    return figure.axes


def assert_key(boxes, rel=1e-4, **expected):
    assert {name: boxes[name].value for name in expected} == pytest.approx(expected, rel=rel)


@pytest.fixture(params=[(0, ""), (1, ""), (2, ""), (0, "cars"), (0, "engel")], ids=str)
def on_a_table(request, tmp_path):
    """Draws a question on its own table, or on a lecturer's."""
    seed, table = request.param
    columns = {"cars": (["mass", "length"], "consumption"), "engel": (["income"], "foodexp")}

    def draw(name):
        if not table:
            return drawn(name, seed)
        features, target = columns[table]
        path = tmp_path / "spec.toml"
        data = f'[data]\nname = "{table}"\nfeatures = {features}\ntarget = "{target}"'
        path.write_text(f'{data}\n[[questions]]\nname = "{name}"')
        return drawn(spec.read_spec(path).entries[0], seed)

    return draw


def test_shape_and_outliers(on_a_table):
    given, boxes, variant = on_a_table("shape-and-outliers")
    X, y = rows(variant)
    mistyped = np.where(np.arange(len(y)) == y.argmax(), given["factor"] * y, y)
    for values in (y, mistyped):
        q1, q3 = np.quantile(values, [0.25, 0.75], method="inverted_cdf")
        assert_key(boxes, fence=q3 + 1.5 * (q3 - q1))
    assert_key(
        boxes,
        skewness=stats.skew(y),
        kurtosis=stats.kurtosis(y, fisher=False),
        before=stats.pearsonr(X[:, 0], y).statistic,
        after=stats.pearsonr(X[:, 0], mistyped).statistic,
    )


@seeds
def test_the_key_of_the_ecdf_follows_from_its_picture(seed):
    given, boxes, variant = drawn("reading-an-ecdf", seed)
    times, heights = np.asarray(painted(variant)[0].collections[-1].get_offsets()).T
    y = np.repeat(times, np.diff(np.round(heights * given["calls"]), prepend=0).astype(int))
    a, b = times[[given["first"], given["last"]]]
    q1, q3 = np.quantile(y, [0.25, 0.75], method="inverted_cdf")
    fence = q3 + 1.5 * (q3 - q1)
    assert_key(
        boxes,
        equal=np.sum(y == a),
        between=np.sum((a < y) & (y <= b)),
        fence=fence,
        whisker=y[y <= fence].max(),
    )
    assert y.min() > q1 - 1.5 * (q3 - q1) and len(set(y[y > fence])) == 1


@pytest.mark.parametrize("fault", range(5))
def test_only_the_wrong_step_misuses_what_it_may_not_know(fault):
    """Run the options as code. What is learned must not depend on other test rows, or the fee."""
    given, _, _ = drawn("find-the-leak", 0)
    problem = drawing.solve(
        entry("find-the-leak").source, 1, given | {"fault": fault}, None
    ).problem
    (choice,) = problem.choices
    rng = np.random.default_rng(0)
    names = ["area", "rooms", "age", "tax", "fee", "price"]
    houses = pd.DataFrame(rng.normal(size=(60, 6)), columns=names)
    houses["price"] += 9 * houses["tax"]
    houses.iloc[[0, 40], 0] = np.nan
    changed = houses.assign(fee=rng.normal(size=60))
    changed.iloc[41:] = rng.normal(5, 1, size=(19, 6))
    changed.loc[41:, "price"] = 9 * changed.loc[41:, "age"]

    def learned(table):
        """After each step, its result for the training rows and for the first test row."""
        scope = {"houses": table, "train": table[:40], "test": table[40:]}
        scope["standardise"] = lambda A, B: (A - B.mean()) / B.std(ddof=0)
        results = ["train[cols]", "fill", "X_new[:1]", "Z_new[:1]", "best"]
        for option, result in zip(choice.options, results, strict=True):
            exec(option.text.strip("`"), scope)
            yield repr(np.asarray(eval(result, scope)).tolist())

    differs = [a != b for a, b in zip(learned(houses), learned(changed), strict=True)]
    assert choice.letter == "ABCDE"[differs.index(True)]


@seeds
def test_the_shift_of_the_test_rows(seed):
    given, boxes, _ = drawn("find-the-leak", seed)
    train = given["train_mean"] + given["sd"] * np.resize([-1.0, 1], (given["n_train"], 1))
    test = np.full((given["n_test"], 1), given["test_mean"])
    z = StandardScaler().fit(train).transform(test).mean()
    assert_key(boxes, z=z, pooled=np.vstack([train, test]).mean())


def test_interval_coverage(on_a_table):
    given, boxes, variant = on_a_table("interval-coverage")
    X, y = rows(variant)
    fit = sm.OLS(y, sm.add_constant(X)).fit()
    new, high = fit.get_prediction([1, *given["new_row"]]), fit.fittedvalues > y.mean()
    lower, upper = fit.get_prediction().conf_int(obs=True, alpha=0.1).T
    assert_key(
        boxes,
        w_mean=np.ptp(new.conf_int(alpha=0.1)) / 2,
        w_single=np.ptp(new.conf_int(obs=True, alpha=0.1)) / 2,
        coverage=np.mean(((lower <= y) & (y <= upper))[high]),
        ratio=np.sqrt(np.mean(fit.resid[high] ** 2) / np.mean(fit.resid[~high] ** 2)),
    )


def printed_table(variant):
    block = re.search(r"```text\n(.*?)```", variant.problem.text, re.DOTALL)[1]
    return pd.read_csv(io.StringIO(block), sep=r"\s+")


@seeds
def test_regression_table(seed):
    given, boxes, variant = drawn("regression-table", seed)
    output = printed_table(variant)

    def rent(centre, area):
        return output["coef"] @ [1, 3, centre, area, centre * area]

    t, (coef, se, p_value) = output["coef"] / output["se"], output.loc["floor"]
    assert_key(
        boxes,
        slope=rent(1, 61) - rent(1, 60),
        gap=rent(1, given["area"]) - rent(0, given["area"]),
        t=t["floor"],
        upper=coef + 2 * se,
    )
    exact = 2 * stats.t.sf(t.abs(), given["flats"] - 5)
    assert output["p_value"].to_numpy() == pytest.approx(exact, abs=0.0051)
    # What the options and their feedback say of these numbers.
    assert p_value > 0.1 and coef + 2 * se > 3
    assert rent(1, 0) < rent(0, 0) and all(rent(1, area) > rent(0, area) for area in (40, 140))


@pytest.mark.parametrize("seed", range(8))
def test_each_residual_plot_shows_its_own_pattern_alone(seed):
    given, boxes, variant = drawn("residual-plots", seed)
    shown = {}
    for axes in painted(variant):
        fitted, e = np.asarray(axes.collections[0].get_offsets()).T
        assert np.abs(e).max() < axes.get_ylim()[1]
        assert [e.mean(), np.corrcoef(fitted, e)[0, 1]] == pytest.approx([0, 0], abs=1e-9)
        rest = e - np.polyval(np.polyfit(fitted, e, 2), fitted)
        signs = {
            "misses a curve": rest.var() < 0.6 * e.var(),
            "not constant": abs(np.log(rest[:40].std() / rest[-40:].std())) > np.log(2),
            "skewed": stats.skew(rest) > 1,
        }
        (shown[axes.get_title()],) = [name for name in signs if signs[name]] or ["no fault"]
    assert len(set(shown.values())) == 4
    assert shown[boxes["plot"].right] == list(signs)[given["sought"]]
    examined = re.search(r"plot (\w+)", variant.problem.parts[1].ask)[1]
    assert shown[f"Plot {examined}"] in boxes["action"].right


def test_lasso_conditions(on_a_table):
    given, boxes, variant = on_a_table("lasso-conditions")
    X, y = rows(variant)
    Z, lam, lam_max = StandardScaler().fit_transform(X), given["lam"], boxes["lam_max"].value
    # The default tolerance, as a student would leave it.
    fit = Lasso(alpha=lam).fit(Z, y)
    j, active = np.abs(fit.coef_).argmax(), fit.coef_ != 0
    refit = sm.OLS(y, sm.add_constant(Z[:, active])).fit().params[1:]
    assert_key(
        boxes,
        rel=2e-3,
        coefficient=fit.coef_[j],
        objective=np.mean((y - fit.predict(Z)) ** 2) / 2 + lam * np.abs(fit.coef_).sum(),
        refitted=refit[active[:j].sum()],
    )
    kept = [Lasso(alpha=lam_max * factor).fit(Z, y).coef_.any() for factor in (0.98, 1.0001)]
    assert kept == [True, False]


@seeds
def test_logistic_table(seed):
    given, boxes, variant = drawn("logistic-table", seed)
    output = printed_table(variant)

    def probability(years):
        return special.expit(output["coef"] @ [1, years, given["bill"], 1])

    before, after = probability(given["years"]), probability(given["years"] + given["longer"])
    assert_key(
        boxes,
        pi=before,
        ratio=after / (1 - after) / (before / (1 - before)),
        upper=np.exp(stats.norm.interval(0.95, *output.loc["complained"])[1]),
    )
    assert after < before and output["coef"].abs().idxmin() == "bill"
    assert output.loc["bill", "coef"] > 2 * output.loc["bill", "se"]


@pytest.mark.parametrize("seed", range(12))
def test_the_one_standard_error_rule(seed):
    given, boxes, _ = drawn("choosing-the-penalty", seed)
    errors = given["means"] + np.outer(stats.zscore(np.arange(10), ddof=1), given["sds"])
    assert boxes["rule"].right == rf"$\lambda = {one_se_rule(np.array(given['lams']), errors):g}$"


def test_choosing_the_knots(on_a_table):
    given, boxes, variant = on_a_table("choosing-the-knots")
    X, y = rows(variant)
    x, scope = X[:, 0], {"x": X[:, 0]}
    exec(variant.problem.setup[variant.problem.setup.index("knots =") :], scope)
    exec(variant.problem.parts[0].starter, scope)
    knots = scope["knots"]
    assert set(knots["A"]) < set(knots["B"]) < set(knots["C"])
    for name, inner in knots.items():
        B = scope["b_splines"](x, inner)
        others = ~np.eye(len(y), dtype=bool)
        held_out = [B[i] @ linalg.lstsq(B[keep], y[keep])[0] for i, keep in enumerate(others)]
        assert_key(boxes, **{f"loo_{name.lower()}": np.mean((y - held_out) ** 2)})
        if name == "B":
            fit = LinearRegression().fit(B, y)
            (prediction,) = fit.predict(scope["b_splines"]([given["x_new"]], inner))
            mse = np.mean((y - fit.predict(B)) ** 2)
            assert_key(boxes, prediction=prediction, training_mse=mse)


@seeds
def test_the_smoothing_parameter(seed):
    given, boxes, _ = drawn("smoothing-parameter", seed)
    V = stats.ortho_group.rvs(6, random_state=seed)
    omega = V * [0, 0, *given["eigenvalues"]] @ V.T
    df = np.trace(linalg.inv(np.eye(6) + given["lam"] * omega))
    assert float(boxes["df"].right.strip("$")) == pytest.approx(df)
    x, y = np.arange(6.0), np.array([1, 4, 0, 3, 5, 1])
    before, stretched = make_smoothing_spline(x, y, lam=given["lam"])(x), given["factor"] * x
    for option in boxes["units"].options:
        lam, base, power = map(float, re.findall(r"-?[\d.]+", option.text))
        after = make_smoothing_spline(stretched, y, lam=lam * base**power)(stretched)
        assert np.allclose(after, before) == (option.mistake is None)


@seeds
def test_the_band_and_gcv_of_a_linear_smoother(seed):
    """For least squares S is the hat matrix, and the band is two of statsmodels' errors wide."""
    given, boxes, _ = drawn("spline-report", seed)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(given["days"], given["df"]))
    e = sm.OLS(rng.normal(size=len(X)), X).fit().resid
    fit = sm.OLS(e * np.sqrt(given["rss"] / (e @ e)), X).fit()
    h = fit.get_influence().hat_matrix_diag
    row = X[0] * np.sqrt(given["leverage"] / h[0])
    gcv = np.mean((fit.resid / (1 - h.mean())) ** 2)
    assert_key(boxes, gcv=gcv, w=2 * fit.get_prediction(row).se_mean.item())
