"""The search for a design's worst direction."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.sparse.linalg import aslinearoperator

from smallball.theory import small_ball


def gaussian(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, p)), rng


@pytest.mark.parametrize("shape", [(2000, 20), (200, 150), (100, 5000), (60_000, 3)])
def test_the_search_does_not_overfit_gaussian_data(shape):
    found = small_ball(gaussian(*shape)[0])
    assert found.eps == pytest.approx(0.617, abs=3.5 * found.stderr)
    assert found.columns == {}
    assert found.grade == "calibrated"
    assert np.abs(found.shares - found.gaussian).max() < 5 * found.stderr


def test_it_names_rare_and_heavy_columns_but_not_constant_ones():
    X, rng = gaussian(1000, 6)
    X[:, 1], X[:, 2], X[:, 4] = rng.random(1000) < 0.02, 7.1, rng.standard_cauchy(1000)
    found = small_ball(pd.DataFrame(X, columns=list("abcdef")), center=True)
    assert found.columns == {"b": "rare values", "e": "heavy tails"}
    assert found.eps < 0.05


@pytest.mark.parametrize("center", [False, True])
def test_it_finds_a_column_with_a_single_one(center):
    X, _ = gaussian(400, 300)
    X[:, 123] = np.arange(400) == 7
    found = small_ball(X, center=center)
    assert found.eps < 0.01
    assert found.columns == {123: "rare values"}


def test_it_finds_a_rare_difference_between_healthy_columns():
    X, rng = gaussian(2000, 12)
    X[:, 9] = X[:, 2] + (rng.random(2000) < 0.03) * 0.1
    found = small_ball(X)
    assert found.eps == pytest.approx(0.03, abs=0.02)
    assert found.columns == {2: "in combination", 9: "in combination"}
    assert found.direction[2] == pytest.approx(-found.direction[9], rel=0.05)


def test_it_finds_a_laplace_direction_hidden_by_a_rotation():
    X, rng = gaussian(20_000, 8)
    X[:, 0] = rng.laplace(size=20_000)
    found = small_ball(X @ stats.ortho_group.rvs(8, random_state=0))
    assert found.eps == pytest.approx(np.exp(-0.5 * np.sqrt(2)), abs=0.015)


@pytest.mark.parametrize("center", [False, True])
def test_storage_and_units_do_not_matter(center):
    X, rng = gaussian(300, 10)
    X *= rng.random(X.shape) < np.linspace(0.1, 1, 10)
    expected = small_ball(X, center=center)
    for same in (
        sparse.csr_array(X),
        aslinearoperator(X),
        np.asfortranarray(X) * np.geomspace(1e-30, 1e30, 10),
    ):
        found = small_ball(same, center=center)
        assert (found.eps, found.columns) == (expected.eps, expected.columns)


@pytest.mark.parametrize(
    ("X", "cause"),
    [(np.ones((3, 2)), "8 rows"), (np.zeros((9, 2)), "zero"), (np.full((9, 2), np.nan), "NaN")],
)
def test_bad_input_names_its_cause(X, cause):
    with pytest.raises(ValueError, match=cause):
        small_ball(X)
