"""Values computed independently: by closed forms, quadrature, convex solvers or long simulations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from smallball import fantope
from smallball import penalties as P
from smallball import theory as T

Z = np.array([3, -1, 2, 0.5, -4, 1.5])
HALVES = [0, 0, 0, 1, 1, 1]
FALLING = P.Slope(np.arange(6, 0, -1) / 6)
DECAY = np.arange(1.0, 101) ** -2


def close(actual, expected, tolerance):
    """A simulation gets four of its own standard errors on top of the tolerance."""
    assert float(actual) == pytest.approx(expected, abs=tolerance + 4 * getattr(actual, "stderr", 0), rel=0)


EXACT_WIDTHS = {
    "l1 in 10": (P.L1(), 10, 1.880716, 1e-6),
    "l1 in 100": (P.L1(), 100, 2.746958, 1e-6),
    "l1 in 1000": (P.L1(), 1000, 3.435410, 1e-6),
    "l2": (P.L2(), 100, 9.975032, 1e-6),
    "weak l0.5": (P.WeakLp(0.5), 100, 4.0692, 1e-3),
    "weak l1": (P.WeakLp(1), 100, 8.9141, 1e-3),
    "weak l2": (P.WeakLp(2), 100, 21.6812, 1e-3),
    "20 groups of 5": (P.Group(np.arange(100) // 5), 100, 1.571030, 1e-6),
}
SIMULATED_WIDTHS = {
    "l1.5": (P.Lp(1.5), 100, 5.394, 0.006),
    "slope": (P.Slope(np.sqrt(2 * np.log(200 / np.arange(1, 101)))), 100, 0.853, 0.002),
    "total variation": (P.TV(), 100, 8.11, 0.04),
    "wedge": (P.Wedge(), 100, 1.329, 0.005),
    "nuclear": (P.Nuclear((20, 30)), 600, 9.387, 0.02),
    "schatten 1.5": (P.Schatten(1.5, (20, 30)), 600, 16.012, 0.02),
}


@pytest.mark.parametrize("case", EXACT_WIDTHS)
def test_exact_width(case):
    penalty, dim, expected, tolerance = EXACT_WIDTHS[case]
    width = T.gaussian_width(penalty, dim)
    assert width.stderr == 0
    close(width, expected, tolerance)


@pytest.mark.parametrize("case", SIMULATED_WIDTHS)
def test_simulated_width(case):
    penalty, dim, expected, tolerance = SIMULATED_WIDTHS[case]
    close(T.gaussian_width(penalty, dim, rtol=0.002), expected, tolerance)


def test_width_of_the_max_norm():
    close(T.gaussian_width(P.MaxNorm((10, 10)), 100, rtol=0.015), 46.1, 0.4)


def test_quantile_of_the_largest_gaussian():
    close(T.dual_quantile(P.L1(), 1000, delta=0.05), 4.049661, 1e-6)


def test_bound_on_the_lp_width():
    close(T.width_bound(P.Lp(1.5), 100), 5.424046, 1e-6)


def test_width_of_an_rkhs_ball():
    close(T.gaussian_width(P.L2(), 100, cov=DECAY), 1.183064, 1e-5)


def test_localized_width_of_an_rkhs_ball_and_its_bound():
    close(T.gaussian_width(P.L2(), 100, cov=DECAY, r=0.1), 0.524, 0.002)
    close(T.ellipsoid_width_bounds(DECAY, r=0.1)[1], 0.608632, 1e-6)


def test_localized_width_of_the_l1_ball():
    close(T.gaussian_width(P.L1(), 1000, rho=np.sqrt(10), r=1, rtol=0.002), 9.335, 0.04)


DUAL_NORMS = {
    "l1.5": (P.Lp(1.5), Z, 4.695121, 1e-6),
    "weak l1": (P.WeakLp(1), Z, 6.825, 1e-6),
    "slope": (P.Slope(1 / np.arange(1, 7)), Z, 5.04, 1e-6),
    "sparse group": (P.SparseGroup(HALVES, 0.2, weights=[1, 1]), Z, 4.072908, 1e-6),
    "total variation": (P.TV(), Z - Z.mean(), 3.166667, 1e-6),
    "wedge": (P.Wedge(), Z[::-1], 3.020761, 1e-6),
    "l1 plus nuclear": (P.L1() + P.Nuclear((2, 3)), Z, 2, 1e-5),
    "max-norm": (P.MaxNorm((2, 2)), np.array([1.0, 1, 1, -1]), 2.828427, 1e-5),
}


@pytest.mark.parametrize("case", DUAL_NORMS)
def test_dual_norm(case):
    penalty, z, expected, tolerance = DUAL_NORMS[case]
    close(penalty.dual_norm(z), expected, tolerance)


def test_support_function_of_the_elastic_net():
    close(P.ElasticNet(0.5).support(Z, 1.0), 5.247449, 1e-6)


PROXES = {
    "l1.5": (P.Lp(1.5), 1, [2.34815, -0.65557, 1.48212, 0.27637, -3.23490, 1.06169], 1e-4),
    "slope": (FALLING, 2, [4 / 3, -1 / 3, 2 / 3, 1 / 6, -2, 1 / 2], 1e-9),
    "sparse group": (
        P.SparseGroup(HALVES, 0.5, weights=[1, 1]),
        1,
        [2.077423, -0.415485, 1.246454, 0, -3.019238, 0.862639],
        1e-6,
    ),
    "total variation": (P.TV(), 1, [2, 0.5, 0.5, 0.5, -2, 0.5], 1e-5),
    "wedge": (P.Wedge(), 1, [2, -0.566139, 1.132278, 0.283070, -2.264556, 0.5], 1e-5),
    "weak l1": (P.WeakLp(1), 1, [1.961473, -0.784589, 1.307649, 0.5, -3.922946, 0.980736], 1e-5),
    "half the squared l1": (0.5 * P.L1() ** 2, 1, [2 / 3, 0, 0, 0, -5 / 3, 0], 1e-9),
}


@pytest.mark.parametrize("case", PROXES)
def test_prox(case):
    penalty, step, expected, tolerance = PROXES[case]
    assert_allclose(penalty.prox(Z, step), expected, atol=tolerance, rtol=0)


def test_projection_on_the_fantope():
    assert_allclose(fantope.project(np.diag([2, 1.2, 0.9, 0.1]), 2), np.diag([1, 0.65, 0.35, 0]), atol=1e-9)


@pytest.mark.parametrize(
    ("penalty", "expected"), [(P.L1(), 5.207107), (FALLING, 5.564523), (P.TV(), 4.231326)]
)
def test_localized_supremum(penalty, expected):
    close(T.localized_supremum(penalty, Z, rho=1.5, r=1), expected, 1e-6)


def test_localized_supremum_under_a_covariance():
    close(T.localized_supremum(P.L1(), Z, rho=3, r=1, cov=1 / np.arange(1, 7)), 10.300617, 1e-6)


def test_statistical_dimension_of_a_sparse_vector():
    dimension = T.statistical_dimension(P.L1(), np.arange(1000) < 10)
    close(dimension, 61.24396, 1e-4)
    close(dimension.multiplier, 1.94511, 1e-4)


def test_gaussian_small_ball_constants():
    close(T.gaussian_small_ball(0.5), 0.617075, 1e-6)
    close(T.paley_zygmund(3**0.25, 0.5), 0.1875, 1e-6)
    close(T.paley_zygmund(np.sqrt(np.pi / 2), 0.5, p=2, q=1), 0.159155, 1e-6)


@pytest.mark.parametrize(("power", "peak", "where"), [(1, 0.339942, 0.75179), (2, 0.331433, 1.19060)])
def test_best_gaussian_kappa(power, peak, where):
    best = optimize.minimize_scalar(
        lambda kappa: -(kappa**power) * T.gaussian_small_ball(kappa).eps,
        bounds=(0.1, 3),
        options={"xatol": 1e-8},
    )
    close(-best.fun, peak, 1e-5)
    close(best.x, where, 1e-5)


def test_delocalized_small_ball_constants():
    close(T.bounded_small_ball(1, radius=0.1), 0.0075, 1e-12)
    close(T.lipschitz_small_ball(1, dimension=1, radius=0.1), 0.025, 1e-12)


@pytest.mark.parametrize(
    ("law", "expected"), [(stats.norm(), 1.303785), (stats.t(5), 1.937892), (stats.t(3), 3.249770)]
)
def test_l21_norm(law, expected):
    close(T.l21_norm(law), expected, 1e-5)


@pytest.mark.parametrize(("strength", "expected"), [(11 / 8, 1.375), (10 / 7, 1), (9, 1), (19, 2)])
def test_error_factor_of_an_exact_fit(strength, expected):
    close(T.error_factor(strength), expected, 1e-9)


@pytest.mark.parametrize(
    ("strength", "slack", "expected"), [(2, 1, 2), (8, 5, 1.288153), (100 / 17, 53 / 17, 1)]
)
def test_error_factor_with_a_gap(strength, slack, expected):
    close(T.error_factor(strength, slack=slack), expected, 1e-6)
