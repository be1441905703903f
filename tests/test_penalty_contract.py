"""One contract for every penalty."""

import inspect
import pickle

import cvxpy as cp
import numpy as np
import oracle
import pytest
from catalogue import ALL, CONVEX, DIM, NON_CONVEX, SHAPE, OwnNorm, data
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.exceptions import ConvergenceWarning

import smallball as sb
from smallball import penalties as P


def each(table):
    return pytest.mark.parametrize("penalty", table.values(), ids=table.keys())


def middle_alpha(X, y, penalty):
    return 0.05 if penalty.degree == 2 else 0.1 * sb.path(X, y, penalty, n_alphas=1).alphas[0]


def close(coef, expected, tolerance=1e-3):
    assert np.linalg.norm(coef - expected) <= tolerance * np.linalg.norm(expected)


def test_the_catalogue_is_complete():
    public = {getattr(P, name) for name in P.__all__}
    assert {kind for kind in public if not inspect.isabstract(kind)} <= {type(p) for p in ALL.values()}


@each(ALL)
def test_check_penalty(penalty):
    sb.check_penalty(penalty, DIM, trials=2)
    v = np.arange(DIM) - 3.0
    assert pickle.loads(pickle.dumps(penalty)).dual_norm(v) == pytest.approx(penalty.dual_norm(v))


@each(CONVEX)
@pytest.mark.parametrize("rows", [30, 9])
def test_coefficients_match_cvxpy(penalty, rows):
    X, y = data(rows)
    alpha = middle_alpha(X, y, penalty)
    expected, least = oracle.penalized(X, y, penalty, alpha)
    fit = sb.solve(X, y, penalty, alpha)
    assert fit.converged
    assert fit.objective - least <= fit.gap + 1e-8
    assert np.mean((y - X @ fit.coef) ** 2) / 2 + alpha * penalty.value(fit.coef) <= fit.objective + 1e-7
    close(X @ fit.coef, X @ expected)
    if rows > DIM:
        close(fit.coef, expected)


@each(CONVEX)
@pytest.mark.filterwarnings("ignore", category=ConvergenceWarning)
def test_the_gap_of_an_unfinished_fit_is_honest(penalty):
    X, y = data(seed=1)
    alpha = middle_alpha(X, y, penalty)
    least = oracle.penalized(X, y, penalty, alpha)[1]
    for iterations in (1, 3, 10):
        fit = sb.solve(X, y, penalty, alpha, max_iter=iterations)
        reached = np.mean((y - X @ fit.coef) ** 2) / 2 + alpha * penalty.value(fit.coef)
        assert reached - least <= fit.gap + 1e-7


@each(CONVEX)
def test_every_kind_of_design_gives_the_same_fit(penalty):
    X, y = data()
    alpha = middle_alpha(X, y, penalty)
    expected = sb.solve(X, y, penalty, alpha, fit_intercept=True)
    for design in (sparse.csr_array(X), aslinearoperator(X)):
        fit = sb.solve(design, y, penalty, alpha, fit_intercept=True)
        close(np.r_[fit.coef, fit.intercept], np.r_[expected.coef, expected.intercept])


@each(CONVEX)
def test_constrained_matches_cvxpy(penalty):
    X, y = data()
    radius = 0.8 * penalty.value(sb.solve(X, y, penalty, middle_alpha(X, y, penalty)).coef)
    expected, least = oracle.minimize(
        DIM,
        penalty,
        lambda w, _: cp.sum_squares(y - X @ w) / (2 * len(y)),
        lambda _, value: [value <= radius],
    )
    fit = sb.constrained(X, y, penalty, radius)
    assert penalty.value(fit.coef) <= radius * (1 + 1e-6)
    assert fit.objective - least <= fit.gap + 1e-7
    close(fit.coef, expected)


@each(CONVEX)
def test_interpolate_matches_cvxpy(penalty):
    X = data(7, seed=2)[0]
    y = X @ np.r_[1, 0, np.random.default_rng(0).random(DIM - 2)]
    least = oracle.minimize(DIM, penalty, lambda _, value: value, lambda w, _: [X @ w == y])[1]
    fit = sb.interpolate(X, y, penalty)
    close(X @ fit.coef, y, 1e-6)
    assert penalty.value(fit.coef) == pytest.approx(least, rel=1e-4)
    assert fit.objective - least <= fit.gap + 1e-7


@each(ALL)
def test_auto_predicts_well_in_any_unit(penalty):
    X, y = data(60)
    new_X, new_y = data(500, seed=5)
    fit = sb.Regressor(penalty).fit(X, y)
    constrained = getattr(penalty, "positive", False) or np.isinf(penalty.value(np.ones(DIM)))
    assert np.mean((new_y - fit.predict(new_X)) ** 2) < (8 if constrained else 0.6)
    close(sb.Regressor(penalty).fit(X, 1e6 * y).coef_, 1e6 * fit.coef_, 0.02)


@pytest.mark.parametrize("rule", ["noise", "local", "width"])
@pytest.mark.parametrize(
    "name", ["own", "ridge", "tv", "tv image", "nuclear", "l1 squared", "group + ridge", "l0.5"]
)
def test_every_rule_serves_every_kind_of_penalty(name, rule):
    X, y = data(100)
    fit = sb.Regressor(ALL[name], alpha=rule).fit(X, y)
    assert fit.score(*data(500, seed=5)) > (
        0.9 if rule == "local" else 0.3
    )  # The others shrink more by design.
    close(sb.Regressor(fit.penalty_, alpha=fit.alpha_).fit(X, y).coef_, fit.coef_, 5e-3)


@each(NON_CONVEX)
@pytest.mark.parametrize("alpha", [0.01, 0.1, 1.0])
def test_non_convex_fits_improve_on_the_convex_one_and_claim_no_gap(penalty, alpha):
    X, y = data()

    def objective(w):
        return np.mean((y - X @ w) ** 2) / 2 + alpha * penalty.value(w)

    convex = P.Nuclear(SHAPE) if isinstance(penalty, P.Schatten) else getattr(penalty, "factor", 1) * P.L1()
    fit = sb.solve(X, y, penalty, alpha)
    assert fit.objective == pytest.approx(objective(fit.coef))
    assert fit.objective <= objective(sb.solve(X, y, convex, alpha).coef) + 1e-9
    assert np.isnan(fit.gap)
    assert fit.stationarity <= 1e-6
    nearby = fit.coef * (1 + 1e-3 * np.random.default_rng(0).standard_normal((20, 1)))
    assert fit.objective <= min(map(objective, nearby)) + 1e-9


def test_the_dual_norm_from_a_prox_alone_matches_cvxpy():
    z = np.random.default_rng(3).standard_normal(DIM)
    least = oracle.minimize(DIM, OwnNorm(), lambda w, _: -z @ w, lambda _, value: [value <= 1])[1]
    assert_allclose(OwnNorm().dual_norm(z), -least, rtol=1e-7)


def test_the_null_space_of_a_users_semi_norm_is_found():
    own = type(
        "OwnTV", (P.Penalty,), {"value": staticmethod(P.TV().value), "prox": staticmethod(P.TV().prox)}
    )()
    sb.check_penalty(own, DIM)
    X, y = data()
    close(sb.solve(X, y + 5 * X.sum(axis=1), own, 0.3).coef, sb.solve(X, y, P.TV(), 0.3).coef + 5, 1e-5)


@pytest.mark.parametrize(
    ("value", "prox", "message"),
    [
        (lambda w: np.abs(w).sum(), lambda v, step: v / (1 + step), "prox"),
        (lambda w: w @ w, lambda v, step: v / (1 + 2 * step), "homogeneous"),
        (lambda w: np.abs(w).sum(), lambda v, step: np.subtract(v, np.clip(v, -step, step), out=v), "change"),
    ],
)
def test_check_penalty_names_the_fault(value, prox, message):
    faulty = type("Faulty", (P.Penalty,), {"value": staticmethod(value), "prox": staticmethod(prox)})
    with pytest.raises(AssertionError, match=message):
        sb.check_penalty(faulty(), DIM)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: P.Lp(0), "p must be"),
        (lambda X, y: P.Schatten(-1, SHAPE), "p must be"),
        (lambda X, y: P.WeakLp(0), "p must be"),
        (lambda X, y: P.Nuclear((3, 4, 1)), "shape must be"),
        (lambda X, y: -1 * P.L1(), "factor"),
        (lambda X, y: P.L1() + P.Lp(0.5), "convex"),
        (lambda X, y: sb.solve(X, y, P.Nuclear((3, 5))), "shape"),
        (lambda X, y: sb.solve(X, y, P.TV((4, 4))), "shape"),
        (lambda X, y: sb.solve(X, y, P.Analysis(np.eye(5))), "5 columns"),
        (lambda X, y: sb.solve(X, y, P.Atomic(np.eye(5))), "5 entries"),
        (lambda X, y: sb.interpolate(X, y, P.L1()), "infeasible"),
        (lambda X, y: sb.interpolate(X, y, P.Nuclear(SHAPE)), "infeasible"),
        (lambda X, y: sb.interpolate(abs(X[:5]), -abs(y[:5]), P.L1(positive=True)), "infeasible"),
        (lambda X, y: sb.constrained(X, y, P.L1(), -1), "radius"),
        (lambda X, y: sb.constrained(X, y, P.Lp(0.5), 1), "convex"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(*data())
