import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.linear_model import LinearRegression, PoissonRegressor

import smallball as sb
from smallball import penalties


def data(n=100, p=30, seed=0):
    rng = np.random.default_rng(seed)
    X, w = rng.standard_normal((n, p)) * rng.uniform(0.7, 2, p) + 1, np.r_[2, -1.5, 1, np.zeros(p - 3)]
    return rng, X, X @ w + 3 + rng.standard_normal(n), w


@pytest.mark.parametrize("p", [30, 900])
@pytest.mark.parametrize("kind", ["l1", "net", "slope", "group", "free"])
def test_it_is_least_squares_on_the_support(kind, p):
    rng, X, y, _ = data(p=p)
    penalty = {
        "l1": penalties.L1(),
        "net": penalties.ElasticNet(0.8),
        "slope": 0.4 * penalties.Slope(),
        "group": penalties.Group(np.arange(p) // 3),
        "free": penalties.L1(np.arange(p) != 7),
    }[kind]
    weights = rng.uniform(0.5, 2, len(y))
    used = sb.Regressor(penalty, alpha=0.4).fit(X, y, weights).coef_ != 0
    model = sb.Regressor(penalty, alpha=0.4, refit=True).fit(X, y, weights)
    expected = LinearRegression().fit(X[:, used], y, weights)
    assert not model.coef_[~used].any()
    np.testing.assert_allclose(
        np.r_[model.coef_[used], model.intercept_], np.r_[expected.coef_, expected.intercept_], atol=1e-6
    )
    assert model.df_ == pytest.approx(used.sum() + 1)


def test_flat_pieces_get_their_means():
    y = np.repeat([0.0, 5.0, 2.0], 30) + 0.2 * np.random.default_rng(0).standard_normal(90)
    options = {"alpha": 0.05, "fit_intercept": False}
    shrunk, model = (
        sb.Regressor(penalties.TV(), refit=flag, **options).fit(np.eye(90), y) for flag in (False, True)
    )
    pieces = np.r_[0, np.cumsum(np.abs(np.diff(shrunk.coef_)) > 1e-9)]
    np.testing.assert_allclose(model.coef_, (np.bincount(pieces, y) / np.bincount(pieces))[pieces], atol=1e-8)


def test_a_matrix_keeps_its_rank():
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((150, 36)), np.outer(*rng.standard_normal((2, 6))).ravel()
    y = X @ w + 0.1 * rng.standard_normal(150)
    shrunk, model = (
        sb.Regressor(penalties.Nuclear((6, 6)), alpha=0.8, refit=flag).fit(X, y) for flag in (False, True)
    )
    assert np.linalg.matrix_rank(model.coef_.reshape(6, 6), 1e-8) == 1
    assert np.linalg.norm(model.coef_ - w) < 0.7 * np.linalg.norm(shrunk.coef_ - w)


def test_it_keeps_the_loss_and_the_signs():
    rng, X, y, _ = data()
    counts = rng.poisson(np.exp(X[:, 0] / 2))
    model = sb.Lasso(0.3, loss="poisson", refit=True).fit(X, counts)
    expected = PoissonRegressor(alpha=0, tol=1e-10).fit(X[:, model.coef_ != 0], counts)
    np.testing.assert_allclose(model.coef_[model.coef_ != 0], expected.coef_, atol=1e-5)
    options = {"positive": True, "fit_intercept": False}
    used = sb.Lasso(0.05, **options).fit(X, y).coef_ > 0
    np.testing.assert_allclose(
        sb.Lasso(0.05, refit=True, **options).fit(X, y).coef_[used], nnls(X[:, used], y)[0], atol=1e-7
    )


@pytest.mark.parametrize("loss", ["squared", "huber", "quantile"])
def test_auto_chooses_alpha_for_the_refit(loss):
    _, X, y, w = data(150, 300)
    shrunk, model = (sb.Lasso(loss=loss, refit=flag).fit(X, y) for flag in (False, True))
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, 2]
    assert np.linalg.norm(model.coef_ - w) < 0.7 * np.linalg.norm(shrunk.coef_ - w)
    assert model.risk_ == pytest.approx(1, abs=0.35)
    np.testing.assert_allclose(
        sb.Lasso(model.alpha_, loss=loss, refit=True).fit(X, y).coef_, model.coef_, atol=1e-5
    )


def test_an_empty_selection_gives_the_mean():
    _, X, y, _ = data()
    np.testing.assert_allclose(sb.Lasso(100.0, refit=True).fit(X, y).predict(X), y.mean())
