"""The keys of the questions on chapters 5 to 11 that use figures, output or data, by oracles."""

import io
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import qlib
from qlib.exams import drawing
from qlib.exams.spec import entries_of


@pytest.fixture(params=range(4))
def drawn(request):
    def draw(name):
        (entry,) = entries_of(name)
        variant = drawing.draw(entry, 1, drawing.generator("keys", request.param))
        table = variant.data and pd.read_csv(io.StringIO(variant.data)).to_numpy(float)
        return SimpleNamespace(
            **variant.parameters,
            X=None if table is None else table[:, :-1],
            Y=None if table is None else table[:, -1],
            key={number.name: number.value for number in variant.problem.numbers},
            right={choice.name: choice.right for choice in variant.problem.choices},
            letter={choice.name: choice.letter for choice in variant.problem.choices},
        )

    return draw


def assert_key(paper, **expected):
    assert paper.key == pytest.approx(expected, rel=2e-5, abs=1e-6)


def exact_line(x, y, tau):
    return QuantileRegressor(quantile=tau, alpha=0).fit(np.reshape(x, (-1, 1)), y)


def test_quantile_slopes(drawn):
    p = drawn("quantile-slopes")
    se, contrast = np.array(p.se)[[0, 2]], np.array([-1, 1])
    covariance = np.outer(se, se) * [[1, p.correlation], [p.correlation, 1]]
    z = contrast @ p.slopes[::2] / np.sqrt(contrast @ covariance @ contrast)
    ends = np.array([p.intercepts, p.slopes]).T @ [1, p.miles]
    assert_key(p, width=np.ptp(ends), z=z)
    assert 2 * stats.norm.sf(z) < 0.05
    assert p.slopes[0] + 1.96 * se[0] > p.slopes[2] - 1.96 * se[1]


def test_quantile_line(drawn):
    p = drawn("quantile-line")
    x = np.array(p.x)
    y = p.intercept + p.slope * x + p.e
    near = np.arange(p.key["least"] - 0.02, p.key["most"] + 0.02, 0.002)
    fits = {tau: qlib.QuantileRegression(tau).fit(x[:, None], y) for tau in near}
    levels = [tau for tau, fit in fits.items() if np.allclose(fit.coef_, p.slope)]
    assert levels
    assert p.key["least"] <= min(levels) <= max(levels) <= p.key["most"] + 1e-9
    if p.move < 2:
        y[p.marked] += 1e4 * np.sign(p.e[p.marked])
    else:
        x[p.marked] += 1e4
    slope = exact_line(x, y, np.median(levels)).coef_[0]
    assert slope == pytest.approx(p.slope if "stays" in p.right["line"] else 0, abs=2e-3)


def test_quantiles_in_logs(drawn):
    p = drawn("quantiles-in-logs")
    fit = exact_line(np.log(p.X), np.log(p.Y), p.tau)
    loss = metrics.mean_pinball_loss(p.Y, np.exp(fit.predict(np.log(p.X))), alpha=p.tau)
    assert_key(p, predicted=np.exp(fit.predict([[np.log(p.x)]])[0]), loss=loss)


def test_conformal_margin(drawn):
    p = drawn("conformal-margin")
    centre = p.centre[0] + p.X @ p.centre[1:]
    scores = np.maximum(centre - p.half - p.Y, p.Y - centre - p.half)
    # The least score that a new one stays within often enough, by the argument from ranks.
    margin = min(
        s for s in scores[: p.m] if 100 * np.sum(scores[: p.m] <= s) >= p.percent * (p.m + 1)
    )
    covered = pd.Series(scores <= margin)[p.m :]
    in_slice = covered[p.X[p.m :, 0] > p.cut].mean()
    assert_key(p, margin=margin, overall=covered.mean(), in_slice=in_slice)


def test_read_importance(drawn):
    p = drawn("read-importance")
    area, rooms, age, serial = np.array(p.shuffled) - p.loss
    assert_key(p, area=area, excess=p.both - p.loss - area - rooms)
    assert serial == 0 < p.impurity[3]
    assert p.both - p.loss > age > max(area, rooms)


def test_forest_variance(drawn):
    p = drawn("forest-fault")
    covariance = p.variance * np.where(np.eye(p.trees), 1, p.correlation)
    assert_key(p, forest=covariance.mean(), limit=covariance[0, 1])


@pytest.mark.parametrize("name", ["forest", "selection", "spark-job", "study"])
def test_the_letter_is_the_place_of_the_faulty_step(drawn, name):
    p = drawn(f"{name}-fault")
    assert p.letter["step"] == "ABCDE"[p.fault]


def test_false_discovery(drawn):
    p = drawn("selection-fault")
    assert_key(p, chance=stats.beta.cdf(p.level, 1, p.features))


def test_choose_size(drawn):
    p = drawn("choose-size")
    rss, k = np.array(p.rss), np.arange(1, 7)
    cp = rss * (p.n - 7) / rss[-1] - p.n + 2 * (k + 1)
    assert_key(p, least=cp.min())
    bic = p.n * np.log(rss) + k * np.log(p.n)
    assert bic.argmin() <= cp.argmin() <= np.argmin(rss / (p.n - k - 1))


def test_search_in_folds(drawn):
    p = drawn("search-in-folds")

    def best(rows):
        def rss(subset):
            return sm.OLS(p.Y[rows], sm.add_constant(p.X[rows][:, subset])).fit().ssr

        return min(combinations(range(p.X.shape[1]), p.size), key=rss)

    fold = np.arange(len(p.Y)) % 5
    once = cross_val_predict(
        LinearRegression(), p.X[:, best(fold >= 0)], p.Y, cv=PredefinedSplit(fold)
    )
    again = np.empty(len(p.Y))
    for fitted, held_out in PredefinedSplit(fold).split():
        X = p.X[:, best(fitted)]
        again[held_out] = LinearRegression().fit(X[fitted], p.Y[fitted]).predict(X[held_out])
    assert_key(p, outside=np.mean((p.Y - once) ** 2), inside=np.mean((p.Y - again) ** 2))


def test_roc_cutoff(drawn):
    p = drawn("roc-cutoff")
    bad = np.repeat([False, True], [p.goods, p.bads])
    place = np.concatenate([(np.arange(n) + 0.5) / n for n in (p.goods, p.bads)])
    refusals = [
        place < np.where(bad, sensitivity, rate)
        for rate, sensitivity in zip(p.false_positive, p.sensitivity, strict=True)
    ]
    profit = max(np.where(bad, -p.loses, p.earns)[~refused].sum() for refused in refusals)
    assert_key(p, precision=metrics.precision_score(bad, refusals[p.point]), profit=profit)


def test_scorecard_points(drawn):
    p = drawn("scorecard-points")
    seniority = pd.cut([[2, 10, 14][p.seniority]], [-np.inf, 2, 10, np.inf], labels=False)[0]
    total = p.base + p.points[seniority] + p.points[3 + p.income]
    B = p.pdo / np.log(2)
    log_odds = (600 - B * np.log(p.odds) - total) / B
    moved = stats.logistic.ppf(p.true_rate / 100) - stats.logistic.ppf(p.sample_rate / 100)
    assert_key(p, total=total, probability=stats.logistic.cdf(log_odds), shift=-B * moved)


def test_population_stability(drawn):
    p = drawn("population-stability")
    bins, n = pd.cut(pd.Series(p.Y), [-np.inf, *p.cuts, np.inf]), len(p.Y) // 2

    def index(new):
        e, a = (part.value_counts(sort=False) for part in (bins[:n], new))
        return stats.entropy(a, e) + stats.entropy(e, a)

    assert_key(p, psi=index(bins[n:]), campaign=index(bins[n:][p.X[n:, 0] <= p.limit]))


def test_merge_partitions(drawn):
    p = drawn("merge-partitions")
    x, y = [], []
    for n, x_mean, y_mean, s_xx, s_xy in zip(p.n, p.x_mean, p.y_mean, p.s_xx, p.s_xy, strict=True):
        deviations = stats.zscore(np.arange(n)) * np.sqrt(s_xx / n)
        x += list(x_mean + deviations)
        y += list(y_mean + s_xy / s_xx * deviations)
    slope, intercept = np.polyfit(x, y, 1)
    assert_key(p, s_xx=len(x) * np.var(x), slope=slope, intercept=intercept)


def test_spark_penalty(drawn):
    p = drawn("spark-penalty")
    lam, r = qlib.convert_lam(p.strength, p.mix, source="spark", y_sd=p.y_sd)
    assert_key(p, lam=lam, r=r)
    x = np.arange(9.0)[:, None]

    def slope(unit):
        y = 50 * unit * x[:, 0]
        setting = qlib.convert_lam(0.5, p.case // 2, source="spark", y_sd=y.std())
        return qlib.ElasticNet(*setting).fit(x, y).coef_[0] / unit

    is_less_shrunk = slope(60 if p.case % 2 else 1 / 60) > slope(1)
    assert ("less" if is_less_shrunk else "more") in p.right["change"]


def test_bytes_of_a_job(drawn):
    p = drawn("spark-job-fault")
    summary = qlib.textbook.partitions.sufficient_statistics(np.ones((2, p.features + 1)))
    size = sum(np.float64(part).nbytes for part in summary)
    assert_key(p, megabytes=size * p.folds * p.partitions / 1e6)


def test_fold_far_rows(drawn):
    p = drawn("fold-far-rows")
    rough, fit = (beta[0] + p.X @ beta[1:] for beta in (p.rough, p.candidate))
    e = p.Y - fit
    sides = [rough + p.band < p.Y, rough - p.band > p.Y]
    folded = np.select(sides, [p.tau * e, (p.tau - 1) * e], e * (p.tau - (e < 0))).mean()
    gap = metrics.mean_pinball_loss(p.Y, fit, alpha=p.tau) - folded
    assert_key(p, near=len(e) - np.sum(sides), folded=folded, gap=gap)


def test_backfitting_reaches_the_joint_fit(drawn):
    p = drawn("backfit-curves")
    powers = [stats.zscore(x)[:, None] ** np.arange(1, p.degree + 1) for x in p.X.T]
    joint = LinearRegression().fit(np.hstack(powers), p.Y).coef_.reshape(-1, p.degree)
    e = p.Y
    for columns in powers:
        e = sm.OLS(e, sm.add_constant(columns)).fit().resid
    assert_key(p, first_rmse=e.std(), spread=np.std(powers[p.feature] @ joint[p.feature]))


def test_calibration_plot(drawn):
    p = drawn("calibration-plot")
    lo, hi = p.shares[p.lower], p.shares[8 - p.lower]
    assert_key(p, inside=round(p.orders * (hi - lo)), late=round(p.orders * (1 - hi)))
    middle, steepness = p.shares[4] - 0.5, p.shares[6] - p.shares[2] - 0.4
    if middle:
        assert ("high" if middle > 0 else "low") in p.right["fault"]
    else:
        assert abs(steepness) > 0.05
        assert ("wide" if steepness > 0 else "narrow") in p.right["fault"]


def test_boosting_log(drawn):
    p = drawn("boosting-log")
    losses = p.validation
    best = next(k for k in range(len(losses)) if losses[k] == min(losses[: k + 3]))
    assert_key(p, gap=losses[best] - p.training[best], trees=(best + 1) * p.every * p.slower)
    assert np.all(np.diff(p.training) < 0)


def test_rows_of_a_join(drawn):
    p = drawn("study-fault")
    trips = pd.DataFrame({"key": range(p.trips)})
    copies = np.repeat(
        [0, p.copies, 1], [p.unmatched, p.repeated, p.trips - p.unmatched - p.repeated]
    )
    weather = pd.DataFrame({"key": trips["key"].repeat(copies)})
    assert_key(p, **{how: len(trips.merge(weather, how=how)) for how in ("inner", "left")})


def test_choose_candidate(drawn):
    p = drawn("choose-candidate")
    simplest = next(k for k in range(4) if p.costs[k] - p.se[k] <= min(p.costs))
    assert p.letter["model"] == "ABCD"[simplest]
    assert_key(p, least=p.baseline - p.model - 2 * p.test_se, share=1 - p.model / p.baseline)


def test_baseline_by_slices(drawn):
    p = drawn("baseline-by-slices")
    is_test, upper = np.arange(len(p.Y)) >= len(p.Y) * 4 // 5, p.X[:, 0] > p.cut

    def cost(y, promise):
        return p.underage * np.maximum(y - promise, 0) + p.overage * np.maximum(promise - y, 0)

    def best(rows):
        y = p.Y[rows & ~is_test]
        return y[cost(y, y[:, None]).sum(axis=1).argmin()]

    constant = best(~is_test)
    assert_key(
        p,
        baseline=cost(p.Y, constant)[is_test].mean(),
        exceeded=np.mean(p.Y[is_test & upper] > constant),
        sliced=cost(p.Y, np.where(upper, best(upper), best(~upper)))[is_test].mean(),
    )
