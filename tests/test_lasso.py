"""The lasso, ridge and the elastic net against closed forms, cvxpy and scikit-learn."""

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import smallball as sb
from smallball.penalties import L1, ElasticNet, SquaredL2

PRESETS = [sb.Lasso, sb.Ridge, sb.ElasticNet]
RULES = ["auto", "noise", "local", "width"]


def data(n=60, p=8, rho=0.0, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal((n, p + 500)), axis=1)[:, 500:]
    return X.copy(), 3 + X[:, :3] @ [2, -1.5, 1][:p] + noise * rng.standard_normal(n)


def same_fit(a, b, tolerance=1e-8):
    assert_allclose(a.coef_, b.coef_, atol=tolerance * np.abs(b.coef_).max())
    assert a.intercept_ == pytest.approx(b.intercept_, rel=100 * tolerance)


@pytest.mark.parametrize(("n", "p"), [(80, 20), (40, 150), (50, 900), (900, 700)])
@pytest.mark.parametrize("rho", [0.0, 0.99])
def test_the_path_is_the_exact_homotopy(n, p, rho):
    X, y = data(n, p, rho)
    fits = sb.path(X, y, L1(), n_alphas=30, eps=1e-2 if p < 700 else 5e-2)
    knots, _, exact = linear_model.lars_path(
        X, y, method="lasso", alpha_min=fits.alphas[-1] * 0.9, max_iter=5000
    )
    expected = np.array([np.interp(fits.alphas, knots[::-1], column[::-1]) for column in exact]).T
    assert_allclose(fits.coefs, expected, atol=1e-6 * np.abs(expected).max())
    assert fits.converged.all()


@pytest.mark.parametrize("penalty", [L1(), ElasticNet(0.5), L1(positive=True)])
@pytest.mark.filterwarnings("ignore:Objective did not converge")
def test_large_sparse_designs_match_scikit_learn(penalty):
    rng = np.random.default_rng(0)
    X = sparse.random_array((1500, 4000), density=0.004, format="csr", rng=rng)
    y, weights = X @ rng.standard_normal(4000) + 5, rng.uniform(0.5, 2, 1500)
    fits = sb.path(X, y, penalty, n_alphas=12, eps=0.05, fit_intercept=True, sample_weight=weights)
    peer = linear_model.ElasticNet(
        fits.alphas[-1], l1_ratio=penalty.shares[0], positive=penalty.positive, tol=1e-10, max_iter=2000
    ).fit(sparse.csc_matrix(X), y, weights)
    assert np.count_nonzero(peer.coef_) > 600
    assert np.linalg.norm(fits.coefs[-1] - peer.coef_) < 1e-3 * np.linalg.norm(peer.coef_)
    assert fits.intercepts[-1] == pytest.approx(peer.intercept_, rel=1e-3)


@pytest.mark.parametrize(("n", "p", "density"), [(60, 8, 1), (30, 90, 1), (30, 90, 0.2), (1600, 1700, 0.002)])
def test_ridge_solves_the_normal_equations(n, p, density):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, p)) * (rng.random((n, p)) < density), 10 * rng.standard_normal(n)
    centred = X - X.mean(axis=0)
    expected = np.linalg.solve(centred.T @ centred / n + 0.01 * np.eye(p), centred.T @ y / n)
    for model in (sb.Ridge(0.01, standardize=False), sb.ElasticNet(0.01, l1_ratio=0, standardize=False)):
        model.fit(X if density == 1 else sparse.csr_array(X), y)
        assert_allclose(model.coef_, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("preset", PRESETS)
def test_alpha_zero_is_least_squares_even_on_an_ill_conditioned_design(preset):
    x = np.linspace(0, 1, 200)
    X, y = np.vander(x, 11)[:, :-1], np.sin(7 * x)
    expected = np.polyval(np.polyfit(x, y, 10), x)
    assert_allclose(preset(0).fit(X, y).predict(X), expected, atol=1e-7)


def test_positive_at_alpha_zero_is_non_negative_least_squares():
    X, y = data()
    same_fit(sb.Lasso(0, positive=True).fit(X, y), linear_model.LinearRegression(positive=True).fit(X, y))


def test_a_tiny_alpha_recovers_a_noiseless_sparse_truth():
    X, y = data(40, 100, noise=0)
    for alpha in (1e-5, 1e-13, "auto"):
        assert_allclose(sb.Lasso(alpha).fit(X, y).coef_, np.r_[2, -1.5, 1, np.zeros(97)], atol=1e-4)


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("p", [8, 700])
def test_free_and_excluded_features(positive, p):
    X, y = data(p=p)
    X[:, 3] += X[:, 0]
    penalty = L1(np.r_[0, 0, np.inf, np.ones(p - 3)], positive=positive)
    expected = oracle.penalized(X - X.mean(axis=0), y - y.mean(), penalty, 0.2)[0]
    assert_allclose(sb.solve(X, y, penalty, 0.2, fit_intercept=True).coef, expected, atol=1e-6)


def test_the_path_starts_where_the_first_penalized_feature_enters():
    X, y = data()
    free = np.c_[np.ones(60), X[:, :2]]
    residuals = y - free @ np.linalg.lstsq(free, y)[0]
    fits = sb.path(X, y, L1(np.r_[0, 0, np.ones(6)]), fit_intercept=True)
    assert fits.alphas[0] == pytest.approx(np.abs(X.T @ residuals).max() / 60)
    assert [np.count_nonzero(coef) for coef in fits.coefs[:2]] == [2, 3]


def test_path_returns_alphas_in_the_order_given():
    X, y = data()
    alphas = [0.1, 1.0, 0.0, 0.1]
    assert_allclose(
        sb.path(X, y, L1(), alphas).coefs, [sb.solve(X, y, L1(), a).coef for a in alphas], atol=1e-12
    )


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("alpha", RULES)
def test_units_and_order_do_not_matter(preset, alpha):
    X, y = data(50, 70)
    rng = np.random.default_rng(1)
    base = preset(alpha).fit(X, y)
    units, rows, columns = 10.0 ** rng.uniform(-8, 8, 70), rng.permutation(50), rng.permutation(70)
    for unit in (1e-8, 1e8):
        fit = preset(alpha).fit((X * units)[np.ix_(rows, columns)], unit * y[rows])
        assert_allclose(
            fit.coef_ * units[columns] / unit, base.coef_[columns], atol=1e-5 * np.abs(base.coef_).max()
        )
        assert fit.risk_ == pytest.approx(base.risk_ * unit**2, rel=1e-4)


@pytest.mark.parametrize("preset", PRESETS)
def test_integer_weights_repeat_rows(preset):
    X, y = data()
    counts = np.random.default_rng(0).integers(0, 4, 60)
    y[counts == 0] = 1e6
    same_fit(preset(0.1).fit(X, y, counts), preset(0.1).fit(X.repeat(counts, axis=0), y.repeat(counts)))


@pytest.mark.parametrize("alpha", RULES)
def test_rules_ignore_zero_weights_and_the_scale_of_weights(alpha):
    X, y = data()
    weights = np.random.default_rng(0).integers(0, 4, 60).astype(float)
    kept = weights > 0
    fit = sb.Lasso(alpha).fit(X, np.where(kept, y, 1e6), weights)
    same_fit(fit, sb.Lasso(alpha).fit(X[kept], y[kept], 1e-3 * weights[kept]))


def test_a_row_fades_out_as_its_weight_vanishes():
    X, y = data(80, 100)
    fit = sb.Lasso().fit(X, y, np.r_[np.ones(40), np.full(40, 1e-12)])
    assert fit.risk_ == pytest.approx(sb.Lasso().fit(X[:40], y[:40]).risk_, rel=1e-3)


def read_only(array):
    array = np.asfortranarray(array)
    array.flags.writeable = False
    return array


def with_wide_indices(X):
    X = sparse.csc_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_duplicate_entries(X):
    half = sparse.csc_array(X / 2)
    return sparse.csc_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), shape=X.shape)


FORMS = {
    "uint8": lambda X: X.astype(np.uint8),
    "float32": lambda X: X.astype(np.float32),
    "read-only": read_only,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "list": lambda X: X.tolist(),
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "csr": sparse.csr_matrix,
    "coo uint8": lambda X: sparse.coo_array(X.astype(np.uint8)),
    "wide indices": with_wide_indices,
    "duplicate entries": with_duplicate_entries,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS.keys())
@pytest.mark.parametrize("p", [10, 800])
def test_storage_changes_neither_the_fit_nor_the_input(form, p):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 256, (60, p)) * (rng.random((60, p)) < 0.4).astype(float)
    y = read_only(X[:, :2] @ [2.0, -1.0] + 5 * rng.standard_normal(60))
    given = form(X.copy())
    entries = getattr(given, "nnz", None)
    for options in ({}, {"fit_intercept": False, "standardize": False}):
        fit = sb.Lasso(**options).fit(given, y)
        same_fit(fit, sb.Lasso(**options).fit(X, y))
        assert_allclose(fit.predict(given), X @ fit.coef_ + fit.intercept_)
    assert getattr(given, "nnz", None) == entries
    assert_array_equal(given.toarray() if entries else np.asarray(given), X)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csc_array])
@pytest.mark.parametrize("preset", PRESETS)
def test_columns_far_from_zero_lose_no_digits(form, preset):
    X, y = data(200)
    X = np.round(X * 64) / 64
    assert_allclose(preset(0.05).fit(form(X + 2.0**33), y).coef_, preset(0.05).fit(X, y).coef_, atol=1e-5)


def test_float32_is_fitted_as_its_float64_copy():
    X, y = data(2000)
    X, y = (X + 1e5).astype(np.float32), y.astype(np.float32)
    same_fit(sb.Lasso(0.05).fit(X, y), sb.Lasso(0.05).fit(X.astype(float), y.astype(float)))


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("preset", PRESETS)
def test_constant_columns_get_zero(form, standardize, preset):
    X, y = data()
    dead = np.c_[np.zeros(60), np.full(60, 7.1), np.where(np.arange(60) % 2, 0.1 + 0.2, 0.3)]
    fit = preset(0.005, standardize=standardize).fit(form(np.c_[X, dead]), y)
    assert_array_equal(fit.coef_[8:], 0)
    assert_allclose(fit.coef_[:8], preset(0.005, standardize=standardize).fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("alpha", [0.1, 0, *RULES])
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("n", [1, 60])
def test_constant_y_and_one_row_give_the_intercept(alpha, preset, n):
    fit = preset(alpha).fit(data(n)[0], np.full(n, 0.7))
    assert_array_equal(fit.coef_, 0)
    assert (fit.intercept_, fit.dual_gap_) == (0.7, 0)


def test_one_column_is_a_soft_threshold():
    X, y = data(p=1)
    x = X[:, 0] - X.mean()
    fit = sb.Lasso(0.1, standardize=False).fit(X, y)
    assert_allclose(fit.coef_, [(x @ y / 60 - 0.1) / x.var()])
    assert fit.predict(X[:1]).shape == (1,)


@pytest.mark.parametrize("alpha", [1e-4, 0.1, "auto"])
def test_duplicated_columns_share_one_coefficient(alpha):
    X, y = data(30, 50)
    fit, single = sb.Lasso(alpha).fit(np.c_[X, X, -X], y), sb.Lasso(alpha).fit(X, y)
    assert_allclose([1, 1, -1] @ fit.coef_.reshape(3, 50), single.coef_, atol=1e-7)
    assert fit.df_ == single.df_


@pytest.mark.parametrize("seed", range(25))
def test_degenerate_designs_satisfy_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(2, 25), rng.choice([3, 30, 700])
    X, y = rng.integers(0, 2, (n, p)).astype(float), rng.integers(0, 3, n) + 1.0
    fits = sb.path(X, y, L1(), n_alphas=8, eps=1e-6)
    slopes = (y - fits.coefs @ X.T) @ X / n / fits.alphas[:, None]
    assert np.abs(slopes).max() <= 1 + 1e-5
    used = np.abs(fits.coefs) > 1e-10
    assert_allclose(slopes[used], np.sign(fits.coefs[used]), atol=1e-5)


def with_entry(array, value):
    array = np.array(array)
    array.flat[5] = value
    return array


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (with_entry(X, np.nan), y), "Column 5 of X contains NaN in row 0"),
        (lambda X, y: (sparse.csr_array(with_entry(X, np.inf)), y), "infinity"),
        (lambda X, y: (X, with_entry(y, np.nan)), "y contains NaN in row 5"),
        (lambda X, y: (X * 1e200, y), "magnitude"),
        (lambda X, y: (X * 1e-200, y), "magnitude"),
        (lambda X, y: (np.ma.masked_greater(X, 1), y), "masked"),
        (lambda X, y: (X, y[1:]), "60 rows, but y has 59"),
        (lambda X, y: (X[:0], y[:0]), "0 sample|empty"),
        (lambda X, y: (X[:, 0], y), "Reshape your data"),
        (lambda X, y: (X, y, with_entry(np.ones(60), -1)), "sample_weight is negative in row 5"),
        (lambda X, y: (X, y, np.zeros(60)), "sample_weight is zero"),
        (lambda X, y: (X, y, np.ones(3)), "sample_weight has shape"),
    ],
)
def test_bad_data_are_named(spoil, message):
    X, y, *weights = spoil(*data())
    with pytest.raises(ValueError, match=message):
        sb.Lasso().fit(X, y, *weights)
    with pytest.raises(ValueError, match=message):
        sb.solve(X, y, SquaredL2(), sample_weight=weights[0] if weights else None)


@pytest.mark.parametrize(
    "options",
    [{"alpha": -1}, {"alpha": "cv"}, {"tol": 0}, {"level": 1}, {"weights": [1, 2]}, {"weights": [-1] * 8}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sb.Lasso(**options).fit(*data())


def test_an_unfinished_fit_warns_at_the_callers_line():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        fit = sb.Lasso(1e-3, max_iter=1).fit(*data(40, 100))
    assert not fit.converged_
    assert caught[0].filename == __file__
