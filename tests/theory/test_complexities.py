"""Widths, localized suprema and Rademacher complexities against convex solvers and plain simulation."""

import itertools

import catalogue
import cvxpy as cp
import numpy as np
import oracle
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from smallball import penalties as P
from smallball import theory as T

DIM = catalogue.DIM
RNG = np.random.default_rng(0)
MIX = RNG.standard_normal((20, DIM)) / 4
KINDS = ["l1", "positive l1", "ridge", "elastic net", "group", "tv", "nuclear", "l1 squared", "own", "scaled"]


def agrees(estimate, draws):
    spread = np.hypot(estimate.stderr, np.std(draws) / np.sqrt(len(draws)))
    assert abs(estimate.value - np.mean(draws)) < 4 * spread


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("root", [None, MIX], ids=["identity", "covariance"])
def test_localized_supremum_matches_a_convex_solver(kind, root):
    penalty, z = catalogue.CONVEX[kind], np.random.default_rng(1).standard_normal(DIM)
    t, cov = cp.Variable(DIM), None if root is None else root.T @ root
    value, constraints = oracle.expression(penalty, t)
    for rho in (0.1, 0.45, 1.8, 100):
        limits = [*constraints, value <= rho, cp.norm(t if root is None else root @ t) <= 1]
        expected = cp.Problem(cp.Maximize(z @ t), limits).solve(cp.CLARABEL)
        assert T.localized_supremum(penalty, z, rho=rho, r=1, cov=cov) == pytest.approx(expected, rel=1e-4)


def test_a_ball_that_is_not_convex_is_replaced_by_its_hull():
    z, t = RNG.standard_normal(DIM), cp.Variable(DIM)
    assert T.localized_supremum(P.Lp(0.5), z, rho=2, r=1) == T.localized_supremum(P.L1(), z, rho=2, r=1)
    hull = [cp.sum_largest(cp.abs(t), k) <= 0.9 * np.sum(1 / np.arange(1, k + 1)) for k in range(1, DIM + 1)]
    expected = cp.Problem(cp.Maximize(z @ t), [*hull, cp.norm(t) <= 1]).solve(cp.CLARABEL)
    assert T.localized_supremum(P.WeakLp(1), z, rho=0.9, r=1) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "kind", ["weighted l1", "positive l1", "l2", "ridge", "l-infinity", "group", "scaled", "l0.5", "weak l2"]
)
@pytest.mark.parametrize("variances", [np.full(DIM, 4.0), np.linspace(0, 3, DIM)], ids=["equal", "unequal"])
def test_closed_forms_match_simulation(kind, variances):
    penalty = catalogue.ALL[kind]
    duals = penalty.dual_norms(RNG.standard_normal((20_000, DIM)) * np.sqrt(variances))
    agrees(T.gaussian_width(penalty, DIM, cov=variances, rho=8), duals * (4 if penalty.degree == 2 else 8))
    quantile = T.dual_quantile(penalty, DIM, cov=variances, delta=0.2)
    assert np.mean(duals > quantile.value) == pytest.approx(0.2, abs=0.035)


@pytest.mark.parametrize(
    ("penalty", "dim"), [(P.Wedge(), 1), (P.Wedge(), 7), (P.Wedge(), 2000), (P.TV(), 2000)]
)
def test_widths_of_running_sums_match_simulation(penalty, dim):
    width = T.gaussian_width(penalty, dim, cov=np.full(dim, 4))
    assert width.stderr == 0
    agrees(width, 2 * penalty.dual_norms(RNG.standard_normal((3000, dim))))


def test_width_of_a_users_own_norm_under_a_singular_covariance():
    penalty, root = catalogue.OwnNorm(), MIX[:5]
    width = T.gaussian_width(penalty, DIM, cov=root.T @ root, rtol=0.02)
    assert 0 < width.stderr <= 0.02 * width.value
    agrees(width, penalty.dual_norms(RNG.standard_normal((400, 5)) @ root))


@pytest.mark.parametrize(
    "kind", ["l1", "l1.5", "l-infinity", "group", "nuclear", "schatten 1.5", "atoms", "slope"]
)
def test_textbook_bounds_lie_above_the_width_and_near_it(kind):
    width = T.gaussian_width(catalogue.ALL[kind], DIM, rtol=0.01)
    assert (
        width.value - 4 * width.stderr - 1e-9
        <= T.width_bound(catalogue.ALL[kind], DIM).value
        < 2.5 * width.value
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, aslinearoperator])
def test_rademacher_complexity_matches_all_sign_patterns(form):
    X, signs = MIX[:10], np.array(list(itertools.product([-1, 1], repeat=10)))
    found = T.rademacher_complexity(form(X), P.L1(), rho=3)
    assert found.value == pytest.approx(3 * np.abs(signs @ X / 10).max(axis=1).mean(), abs=4 * found.stderr)


def test_localized_rademacher_complexity_is_limited_by_the_nearer_constraint():
    whole = T.rademacher_complexity(MIX, P.L1(), rtol=0.02)
    assert T.rademacher_complexity(MIX, P.L1(), r=100, rtol=0.02).value == pytest.approx(
        whole.value, rel=2e-3
    )
    projections = np.linalg.norm(RNG.choice([-1, 1], (4000, 20)) @ np.linalg.qr(MIX)[0], axis=1)
    agrees(T.rademacher_complexity(MIX, P.L1(), r=1e-3, rtol=0.02), 1e-3 * projections / np.sqrt(20))


def test_kernel_complexity_obeys_the_ellipsoid_bound():
    x = RNG.random(60)
    gram = np.exp(-np.abs(x - x[:, None]))
    for r in (0.05, 0.3, np.inf):
        bound = T.ellipsoid_complexity(np.linalg.eigvalsh(gram / 60), 60, r=r).value
        assert bound / 2 < T.kernel_complexity(gram, r=r, rtol=0.02).value < bound


@pytest.mark.parametrize("exponent", [0.5, 1, 2, 4])
def test_dudleys_integral_has_the_order_of_its_regime(exponent):
    ratios = [
        T.dudley_integral(lambda t: t**-exponent, 0.5, n).value
        / T.entropy_rates(exponent, n, r=0.5).complexity.value
        for n in (10**4, 10**10)
    ]
    assert 0.5 < min(ratios) <= max(ratios) < 1.2 * min(ratios) < 2.5


def test_dudleys_integral_gives_the_parametric_rate():
    found = T.dudley_integral(lambda t: 7 * np.log(0.3 / t), 0.3, 10**8)
    assert found.grade == "order"
    assert found.value == pytest.approx(
        T.parametric_rates(7, 10**8, r=0.3).complexity.value * np.pi**0.5 / 2, 1e-2
    )


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_matter(unit):
    for penalty in (P.L1(), P.L2(), P.TV()):
        plain = T.rademacher_complexity(MIX, penalty, r=0.2, rtol=0.1).value
        scaled = T.rademacher_complexity(MIX * unit, penalty, r=0.2 * unit, rtol=0.1).value
        assert scaled == pytest.approx(plain * unit, rel=1e-3, abs=0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: T.gaussian_width("l1", 5), "penalty must be"),
        (lambda: T.gaussian_width(P.L1(), 2.5), "whole number"),
        (lambda: T.gaussian_width(P.Nuclear((2, 3)), 5), "6 entries"),
        (lambda: T.gaussian_width(P.L1(), 2, cov=[[1, 2], [2, 1]]), "semi-definite"),
        (lambda: T.gaussian_width(P.L1(), 2, cov=np.eye(3)), "2 x 2"),
        (lambda: T.gaussian_width(P.L1(), 2, r=0), "r must be"),
        (lambda: T.rademacher_complexity([[1, np.nan], [2, 3]], P.L1()), "NaN"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
