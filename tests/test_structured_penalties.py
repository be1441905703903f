"""Group, SparseGroup, Slope, Cone and Wedge as functions: known values, identities and bad input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import smallball as sb
from smallball.penalties import L1, Cone, Group, Penalty, Slope, SparseGroup, Wedge

Z = np.array([3, -1, 2, 0.5, -4, 1.5])
HALVES = [0, 0, 0, 1, 1, 1]


def test_known_dual_norms():
    assert Slope(1 / np.arange(1, 7)).dual_norm(Z) == pytest.approx(5.04)
    assert SparseGroup(HALVES, 0.2, weights=[1, 1]).dual_norm(Z) == pytest.approx(4.072908)
    assert Wedge().dual_norm(Z[::-1]) == pytest.approx(3.020761)


def test_known_proxes():
    assert_allclose(Slope(np.arange(6, 0, -1) / 6).prox(Z, 2), np.array([8, -2, 4, 1, -12, 3]) / 6)
    expected = [2.077423, -0.415485, 1.246454, 0, -3.019238, 0.862639]
    assert_allclose(SparseGroup(HALVES, weights=[1, 1]).prox(Z, 1), expected, atol=1e-6)
    assert_allclose(Wedge().prox(Z, 1), [2, -0.566139, 1.132278, 0.283070, -2.264556, 0.5], atol=1e-6)


@pytest.mark.parametrize(
    "penalty",
    [
        Group(np.arange(30) % 7),
        SparseGroup(np.arange(30) % 7, 0.8, weights=np.arange(7), l1_weights=np.linspace(0.1, 2, 30)),
        Slope(q=0.5),
        Slope(np.repeat([2.0, 1, 0], 10)),
        Wedge(),
        Wedge(outputs=3),
    ],
    ids=repr,
)
def test_duals_and_entries_agree_with_the_prox(penalty):
    stack = np.random.default_rng(0).standard_t(3, (10, 30)) / np.linspace(1, 3, 30)
    duals, entries = penalty.dual_norm(stack), penalty.entry(stack)
    assert_allclose(duals, [Penalty.dual_norm(penalty, z) for z in stack], rtol=1e-10)
    assert_allclose(entries.max(axis=1), duals)
    for z, entry, step in zip(stack, entries, duals / 2, strict=True):
        assert not penalty.prox(z, step)[entry < step * (1 - 1e-9)].any()


@pytest.mark.parametrize(
    ("rays", "same"),
    [
        (np.eye(12), L1()),
        (sparse.csr_array(3 * np.eye(4)[:, np.arange(12) % 4]), Group(np.arange(12) % 4)),
        (np.r_[np.tri(12), np.tri(12)], Wedge()),
    ],
)
def test_cones_with_closed_forms(rays, same):
    rng = np.random.default_rng(1)
    for spread in range(4):
        v = rng.standard_normal(12) * (rng.random(12) < 0.7) * 10 ** rng.normal(0, spread, 12)
        step = np.abs(v).max() / 10
        assert Cone(rays).value(v) == pytest.approx(same.value(v), rel=1e-10)
        assert Cone(rays).dual_norm(v) == pytest.approx(same.dual_norm(v))
        assert_allclose(Cone(rays).prox(v, step), same.prox(v, step), atol=1e-9 * step)


def test_ways_to_name_groups():
    expected = Group([1, 0, 1, 2], [5, 6, 7])
    assert Group(["m", "a", "m", "z"], {"z": 7, "a": 5, "m": 6}) == expected
    assert Group([[1], [2, 0], [3]], [5, 6, 7]) == expected
    assert (
        Group(pd.Series([7.5, -1, 7.5, 90], dtype="category"), pd.Series({90: 7, -1: 5, 7.5: 6})) == expected
    )
    assert Group([1, 0, 1]).value([3, 1, 4]) == pytest.approx(5 * np.sqrt(2) + 1)


def test_default_slope_weights():
    assert_allclose(Slope(q=0.2).bind(5, 1).weights, stats.norm.ppf(1 - 0.02 * np.arange(1, 6)))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Group([[0, 1], [1, 2, 3]]), "overlap, but column 1"),
        (lambda: Group([[0], [2, 3]]), "Column 1 is missing"),
        (lambda: Group([[0], [1, 2]]), "covers 3 columns, but X has 4"),
        (lambda: Group([[0, 1], [], [2, 3]]), "Group 1 must be a non-empty"),
        (lambda: Group([0, np.nan, 1, 1]), "label of column 1 is missing"),
        (lambda: Group(pd.array(["a", "b", None, "a"])), "label of column 2 is missing"),
        (lambda: Group(2), "one label for each column"),
        (lambda: Group([0, 0, 1, 1], [1, 1, 1]), "2 groups, but weights"),
        (lambda: Group([0, 0, 1, 1], [1, -1]), "must not be negative"),
        (lambda: Group(list("aabb"), {"a": 1}), "no entry for group 'b'"),
        (lambda: SparseGroup([0, 0, 1, 1], 1.5), "l1_ratio"),
        (lambda: SparseGroup([0, 0, 1, 1], l1_weights=[1, 1]), "l1_weights has shape"),
        (lambda: Slope([1, 2, 1, 0]), "non-increasing"),
        (lambda: Slope([2, 1]), "2 weights, but there are 4"),
        (lambda: Slope(q=0), "q must be"),
        (lambda: Cone([[1, 1, 0, 1]]), "Column 2 is missing"),
        (lambda: Cone([[1, 1, -1, 1]]), "negative"),
        (lambda: Cone(np.eye(3)), "3 entries, but X has 4"),
    ],
)
def test_errors_name_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        sb.solve(np.eye(4), np.ones(4), make(), 0.1)
