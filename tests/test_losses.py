"""Each loss against cvxpy, with several penalties, weights, rules and kinds of input."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

import smallball as sb
from smallball import losses, penalties

N, P = 80, 12
GROUPS = np.arange(P) // 3

# For each loss: the object, a response for the signal f, and the loss of each row in cvxpy.
LOSSES = {
    "huber": (
        losses.Huber(0.8),
        lambda rng, f: 50 + f + rng.standard_t(2, len(f)),
        lambda f, y: cp.huber(y - f, 0.8) / 2,
    ),
    "quantile": (
        losses.Quantile(0.3),
        lambda rng, f: 50 + f + rng.standard_t(2, len(f)),
        lambda f, y: cp.maximum(0.3 * (y - f), -0.7 * (y - f)),
    ),
    "poisson": (
        losses.Poisson(),
        lambda rng, f: rng.poisson(np.exp(0.5 + f / 2)).astype(float),
        lambda f, y: cp.exp(f) - cp.multiply(y, f) + y * np.log(np.maximum(y, 1)) - y,
    ),
    "logistic": (
        losses.Logistic(),
        lambda rng, f: (0.5 + f + rng.logistic(size=len(f)) > 0).astype(float),
        lambda f, y: cp.logistic(f) - cp.multiply(y, f),
    ),
}
FACTORS = np.r_[0.0, 0.0, np.linspace(0.5, 2, P - 2)]
PENALTIES = {
    "l1": (penalties.L1(), cp.norm1),
    "free columns": (penalties.L1(FACTORS), lambda w: FACTORS @ cp.abs(w)),
    "ridge": (penalties.SquaredL2(), lambda w: cp.sum_squares(w) / 2),
    "net": (penalties.ElasticNet(0.5), lambda w: cp.norm1(w) / 2 + cp.sum_squares(w) / 4),
    "group": (penalties.Group(GROUPS), lambda w: 3**0.5 * sum(cp.norm(w[g == GROUPS]) for g in range(4))),
    "tv": (penalties.TV(), cp.tv),
    "image": (
        penalties.TV((3, 4), isotropic=False),
        lambda w: _anisotropic(cp.reshape(w, (3, 4), order="C")),
    ),
    "nuclear": (penalties.Nuclear((3, 4)), lambda w: cp.normNuc(cp.reshape(w, (3, 4), order="C"))),
}


def _anisotropic(image):
    return cp.sum(cp.abs(cp.diff(image, axis=0))) + cp.sum(cp.abs(cp.diff(image, axis=1)))


def data(name, n=N, p=P, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.3
    return X, LOSSES[name][1](rng, X[:, :3] @ [1.5, -1.0, 1.0])


def reference(name, X, y, penalty, alpha, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    objective = weights / weights.sum() @ LOSSES[name][2](X @ w + b, y) + alpha * penalty(w)
    cp.Problem(cp.Minimize(objective)).solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return w.value, b.value, objective.value


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("name", LOSSES)
def test_matches_cvxpy_with_weights(name, penalty):
    X, y = data(name)
    weights = np.random.default_rng(1).integers(0, 4, N).astype(float)
    ours, theirs = PENALTIES[penalty]
    fit = sb.solve(
        X, y, ours, 0.03, loss=LOSSES[name][0], sample_weight=weights, fit_intercept=True, tol=1e-8
    )
    coef, intercept, objective = reference(name, X, y, theirs, 0.03, weights)
    np.testing.assert_allclose(np.r_[fit.coef, fit.intercept], np.r_[coef, intercept], atol=5e-4)
    assert -1e-7 <= fit.objective - objective <= fit.gap + 1e-8


@pytest.mark.parametrize("name", LOSSES)
def test_wide_path_matches_cvxpy(name):
    X, y = data(name, 50, 700)
    path = sb.path(X, y, penalties.L1(), n_alphas=30, eps=0.1, loss=LOSSES[name][0], fit_intercept=True)
    assert path.converged.all()
    assert np.abs(path.coefs[0]).max() < 1e-9
    coef, intercept, _ = reference(name, X, y, cp.norm1, path.alphas[-3])
    np.testing.assert_allclose(np.r_[path.coefs[-3], path.intercepts[-3]], np.r_[coef, intercept], atol=1e-3)


@pytest.mark.parametrize("name", LOSSES)
def test_the_gap_bounds_the_error_of_a_loose_fit(name):
    X, y = data(name)
    fit = sb.solve(X, y, PENALTIES["group"][0], 0.02, loss=LOSSES[name][0], fit_intercept=True, tol=0.05)
    assert -1e-9 <= fit.objective - reference(name, X, y, PENALTIES["group"][1], 0.02)[2] <= fit.gap + 1e-9


@pytest.mark.parametrize("name", LOSSES)
def test_no_penalty(name):
    X, y = data(name, 200)
    fit = sb.solve(X, y, penalties.L1(), 0.0, loss=LOSSES[name][0], fit_intercept=True)
    np.testing.assert_allclose(fit.coef, reference(name, X, y, cp.norm1, 0.0)[0], atol=1e-4)


@pytest.mark.parametrize("convert", [sparse.csr_array, aslinearoperator])
@pytest.mark.parametrize("name", LOSSES)
def test_storage_does_not_matter(name, convert):
    X, y = data(name)
    X *= X > 0.3
    fits = [sb.solve(Z, y, penalties.L1(), 0.02, loss=LOSSES[name][0], tol=1e-8) for Z in (X, convert(X))]
    np.testing.assert_allclose(fits[0].coef, fits[1].coef, atol=1e-4)


@pytest.mark.parametrize("rule", ["auto", "noise", "local", "width"])
@pytest.mark.parametrize("name", LOSSES)
def test_every_rule_finds_the_true_features(name, rule):
    X, y = data(name, 300, 40)
    model = sb.Lasso(rule, loss=name).fit(X, y)
    assert set(np.argsort(-np.abs(model.coef_))[:3]) == {0, 1, 2}
    assert model.coef_[:3].all()
    assert np.count_nonzero(model.coef_) <= (4 if rule == "noise" else 35)
    assert model.risk_interval_[0] < model.risk_ < model.risk_interval_[1] < np.inf


@pytest.mark.parametrize("name", ["poisson", "logistic"])
def test_the_noise_rule_rarely_selects_from_noise(name):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 50))
    alarms = [
        sb.Lasso("noise", loss=name).fit(X, LOSSES[name][1](rng, np.zeros(100))).coef_.any()
        for _ in range(100)
    ]
    assert sum(alarms) <= 12


@pytest.mark.parametrize(
    ("name", "preset", "unit"),
    [
        ("huber", sb.Ridge, 1e-6),
        ("huber", sb.ElasticNet, 1e6),
        ("quantile", sb.Lasso, 1e6),
        ("quantile", sb.Ridge, 1e-6),
    ],
)
def test_the_unit_of_y_does_not_matter(name, preset, unit):
    X, y = data(name)
    plain, scaled = preset(loss=name).fit(X, y), preset(loss=name).fit(X, (y + 1000) * unit)
    np.testing.assert_allclose(scaled.coef_ / unit, plain.coef_, atol=2e-3)


def test_hubers_threshold_follows_the_noise_and_not_the_signal():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 10))
    model = sb.Lasso(loss="huber").fit(X, 300 * X[:, 0] + 2 * rng.standard_normal(500))
    assert model.loss_.threshold == pytest.approx(1.345 * 2, rel=0.15)


@pytest.mark.parametrize("factor", [1e3, 1e8])
def test_huber_shrugs_off_a_mistyped_response(factor):
    X, y = data("huber", 150, 300)
    clean = sb.Lasso(loss="huber").fit(X, y)
    y[7] *= factor
    assert np.linalg.norm(sb.Lasso(loss="huber").fit(X, y).coef_ - clean.coef_) < 0.15


def test_a_quantile_fit_has_that_share_below_it():
    X, y = data("quantile", 2000)
    model = sb.Lasso(loss=losses.Quantile(0.9)).fit(X[:1000], y[:1000])
    assert np.mean(y[1000:] < model.predict(X[1000:])) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("size", [1e-6, 1.0, 1e7])
def test_poisson_predicts_means_of_any_size(size):
    X, y = data("poisson", 200)
    model = sb.Lasso(loss="poisson").fit(X, y * size)
    assert model.predict(X).mean() == pytest.approx(y.mean() * size)
    np.testing.assert_allclose(model.coef_, sb.Lasso(loss="poisson").fit(X, y).coef_, atol=1e-4)


@pytest.mark.parametrize("name", ["huber", "quantile", "poisson"])
def test_a_constant_response(name):
    X, _ = data(name)
    model = sb.Lasso(loss=name).fit(X, np.full(N, 3.0))
    assert not model.coef_.any()
    np.testing.assert_allclose(model.predict(X), 3)


@pytest.mark.parametrize("name", LOSSES)
def test_several_responses_are_fitted_one_by_one(name):
    (X, y), other = data(name), data(name, seed=1)[1]
    options = {"loss": LOSSES[name][0], "tol": 1e-9}
    joint = sb.Lasso(0.031, **options).fit(X, np.c_[y, other])
    alone = [sb.Lasso(0.031, **options).fit(X, each).coef_ for each in (y, other)]
    np.testing.assert_allclose(joint.coef_, alone, atol=1e-4)


def test_a_users_loss_needs_two_methods():
    class Mine(losses.Loss):
        def value(self, f, y):
            return np.logaddexp(0, f) - y * f

        def gradient(self, f, y):
            return 1 / (1 + np.exp(-f)) - y

    X, y = data("logistic")
    for ours, theirs in (PENALTIES["l1"], PENALTIES["group"]):
        fit = sb.solve(X, y, ours, 0.02, loss=Mine(), fit_intercept=True)
        np.testing.assert_allclose(fit.coef, reference("logistic", X, y, theirs, 0.02)[0], atol=1e-4)
    assert sb.Lasso(loss=Mine()).fit(X, y).coef_[:3].all()


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("poisson", [1, 2, -1, 0], "negative in row 2"),
        ("poisson", [0, 0, 0, 0], "zero in every row"),
        ("logistic", [1, 1, 1, 1], "only one class"),
        ("logistic", [0, 1, 2, 1], "between 0 and 1"),
        ("hinge", [0, 1, 0, 1], "loss must be one of"),
    ],
)
def test_a_bad_response_is_named(loss, y, message):
    with pytest.raises(ValueError, match=message):
        sb.Lasso(loss=loss).fit(np.eye(4), y)


@pytest.mark.parametrize("quantile", [0, 1, 1.5, -0.1, np.nan, "median"])
def test_a_bad_quantile_is_named(quantile):
    with pytest.raises(ValueError, match=r"quantile must be a number in \(0, 1\)"):
        losses.Quantile(quantile)
