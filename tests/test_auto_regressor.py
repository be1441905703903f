from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

import smallball as sb
from smallball.blending import ridge
from smallball.blending.pruned import _eliminate


def data(n=150, p=300, nonzeros=5, seed=0):
    rng = np.random.default_rng(seed)
    X, w = rng.standard_normal((n, p)), np.r_[np.ones(nonzeros), np.zeros(p - nonzeros)]
    return rng, X, w


def error(model, w):
    return np.sum((model.coef_ - w) ** 2)


def test_a_sparse_truth_gets_the_refit():
    rng, X, w = data(200, 800, 10)
    y = X @ w + rng.standard_normal(len(X))
    model = sb.AutoRegressor().fit(X, y)
    assert model.shares_["refit"] > 0.3 > model.shares_["ridge"]
    assert error(model, w) < error(sb.Lasso().fit(X, y), w) / 2
    assert model.risk_ == pytest.approx(1 + error(model, w), rel=0.3)
    assert model.robust_share_ <= 0.5
    assert "% refit" in model.summary()


def test_a_dense_truth_gets_ridge():
    rng, X, w = data(nonzeros=300)
    y = X @ w + rng.standard_normal(len(X))
    model = sb.AutoRegressor().fit(X, y)
    assert model.shares_["ridge"] > 0.5
    assert error(model, w) < 0.9 * error(sb.Lasso().fit(X, y), w)


def test_skewed_noise_is_clipped_but_leaves_the_mean_alone():
    rng, X, w = data(3000, 40)
    y = X @ w + rng.lognormal(size=len(X))
    model = sb.AutoRegressor().fit(X, y)
    assert isinstance(model.loss_, sb.losses.Huber)
    assert model.predict(X).mean() == pytest.approx(y.mean())
    assert error(model, w) < error(sb.Lasso().fit(X, y), w) / 3


def test_large_responses_that_are_signal_are_fitted():
    rng = np.random.default_rng(0)
    X = rng.random((50_000, 3))
    claims = (rng.random(len(X)) < 0.02 + 0.1 * X[:, 0]) * rng.exponential(100, len(X))
    assert sb.AutoRegressor().fit(X, claims).coef_[0] == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize("factor", [1e3, 1e12])
@pytest.mark.parametrize("shape", [(150, 300), (400, 10)])
def test_a_mistyped_response_is_set_aside_and_named(shape, factor):
    rng, X, w = data(*shape)
    y = 5 + X @ w + rng.standard_normal(len(X))
    clean = sb.AutoRegressor().fit(X, y)
    y[17] *= factor
    model = sb.AutoRegressor().fit(X, y)
    assert np.sqrt(np.mean((model.predict(X) - clean.predict(X)) ** 2)) < 0.1
    assert (model.downweighted_[0], model.row_weights_[17]) == (17, 0)
    assert "17 (counted from 0): grossly" in model.summary()


def test_a_huge_response_that_the_features_explain_is_kept():
    rng, X, w = data(400, 10)
    X[3, 0] = 1e4
    assert sb.AutoRegressor().fit(X, X @ w + rng.standard_normal(400)).row_weights_[3] > 0
    X[3, 0], X[:, 9] = 0, np.arange(400) < 4
    model = sb.AutoRegressor().fit(X, X @ w + 1000 * X[:, 9] + rng.standard_normal(400))
    assert model.coef_[9] == pytest.approx(1000, rel=0.01)


def test_units_storage_order_and_rows_of_no_weight_do_not_matter():
    rng, X, w = data(100, 150)
    X *= rng.random(X.shape) < 0.4
    y = X @ w + rng.standard_t(2, 100) / 3
    expected, units = sb.AutoRegressor().fit(X, y).coef_, 10.0 ** rng.integers(-6, 6, 150)
    padded = sb.AutoRegressor().fit(
        np.r_[X, X[:9]], np.r_[y, np.full(9, 1e6)], np.r_[np.full(100, 7), np.zeros(9)]
    )
    for coef in (
        sb.AutoRegressor().fit(X * units, 1e-5 * (y + 1e3)).coef_ * units * 1e5,
        sb.AutoRegressor().fit(sparse.csr_array(X), y).coef_,
        sb.AutoRegressor().fit(X[::-1], y[::-1]).coef_,
        padded.coef_,
    ):
        np.testing.assert_allclose(coef, expected, atol=1e-5)


def test_weights_pick_the_population():
    rng, X, _ = data(2000, 5)
    heavy = np.arange(2000) < 1000
    y = X[:, 0] * heavy + rng.standard_normal(2000)
    assert sb.AutoRegressor().fit(X, y, 1 + 3 * heavy).coef_[0] == pytest.approx(0.8, abs=0.07)


def test_no_noise_and_no_signal():
    _, X, w = data(60, 100)
    np.testing.assert_allclose(sb.AutoRegressor().fit(X, X @ w + 2).coef_, w, atol=1e-5)
    np.testing.assert_allclose(sb.AutoRegressor().fit(X, np.full(60, 2.5)).predict(X), 2.5)


def test_a_sketched_spectrum_gives_nearly_the_same_ridge(monkeypatch):
    rng, X, w = data(600, 400, 400)
    y = X @ w / 20 + rng.standard_normal(600)
    exact = sb.AutoRegressor().fit(X, y)
    monkeypatch.setattr(ridge, "LARGEST_SIDE", 10)
    assert sb.AutoRegressor().fit(X, y).ridge_alpha_ == pytest.approx(exact.ridge_alpha_, rel=0.25)


def test_each_step_of_elimination_is_the_best_least_squares_fit():
    rng, X, w = data(40, 7)
    y = X @ w + rng.standard_normal(40)
    fits = _eliminate(np.linalg.inv(X.T @ X), np.linalg.lstsq(X, y)[0])
    for before, after in pairwise(fits[:-1]):
        used = np.flatnonzero(before)
        best = min(np.linalg.lstsq(X[:, used[used != j]], y)[1][0] for j in used)
        assert np.sum((y - X @ after) ** 2) == pytest.approx(best)


def test_scikit_learn_contract():
    reason = "Repeated rows look like more evidence than weighted ones, so they get another alpha."
    failures = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(sb.AutoRegressor(), expected_failed_checks=failures, on_skip=None)
