import cvxpy as cp
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

import smallball as sb
from smallball import fantope


def spiked(n, p, size=10, seed=0):
    rng, spikes = np.random.default_rng(seed), np.zeros((2, p))
    spikes[0, :size] = spikes[1, size : 2 * size] = size**-0.5
    return rng.standard_normal((n, p)) + rng.standard_normal((n, 2)) * np.sqrt(
        [4, 3]
    ) @ spikes, spikes.T @ spikes


@pytest.mark.parametrize("alpha", [0.03, 0.2])
def test_matches_cvxpy(alpha, monkeypatch):
    monkeypatch.setattr(fantope, "GROWTH", 2)  # So that the working set has to grow.
    X, H = spiked(80, 24, 4)[0], cp.Variable((24, 24), symmetric=True)
    gain = cp.trace(np.cov(X.T, bias=True) @ H) - alpha * cp.sum(cp.abs(H))
    best = cp.Problem(cp.Maximize(gain), [H >> 0, np.eye(24) - H >> 0, cp.trace(H) == 2]).solve(
        "SCS", eps=1e-9
    )
    model, found = sb.SparsePCA(2, alpha=alpha, tol=1e-10).fit(X), np.zeros((24, 24))
    found[np.ix_(model.support_, model.support_)] = model.fantope_
    np.testing.assert_allclose(found, H.value, atol=1e-4)
    with pytest.warns(ConvergenceWarning):
        short = sb.SparsePCA(2, alpha=alpha, max_iter=3).fit(X)
    assert 0 < best - short.objective_ <= short.dual_gap_


def test_no_penalty_is_plain_pca():
    X = spiked(100, 60)[0]
    ours, plain = sb.SparsePCA(2, alpha=0, tol=1e-12).fit(X), PCA(2).fit(X)
    np.testing.assert_allclose(ours.transform(X), plain.transform(X), atol=1e-4)
    np.testing.assert_allclose(ours.explained_variance_, plain.explained_variance_)
    np.testing.assert_allclose(
        ours.inverse_transform(np.eye(2)), plain.inverse_transform(np.eye(2)), atol=1e-4
    )


@pytest.mark.parametrize("p", [200, 700])
def test_tuned_components_are_sparse_accurate_and_free_of_units(p):
    X, truth = spiked(200, p)
    model = sb.SparsePCA(2).fit(X)
    V = model.components_
    assert np.linalg.norm(V.T @ V - truth) < (0.55 if p == 200 else 0.65)
    assert 20 <= V.any(axis=0).sum() <= 40
    np.testing.assert_allclose(V @ V.T, np.eye(2), atol=1e-8)
    np.testing.assert_allclose(sb.SparsePCA(2).fit(X * 1e-20 + 1e-17).components_, V, atol=5e-3)


def test_the_noise_rule_selects_the_true_variables():
    assert sb.SparsePCA(2, alpha="noise").fit(spiked(600, 150)[0]).support_.tolist() == list(range(20))


def test_noise_gives_few_variables():
    assert len(sb.SparsePCA(1).fit(np.random.default_rng(0).standard_normal((200, 100))).support_) < 30


def test_bad_input():
    for model, X, message in [
        (sb.SparsePCA(3), np.eye(2), "n_components"),
        (sb.SparsePCA(1), np.ones((4, 2)), "constant"),
        (sb.SparsePCA(1, alpha="local"), np.eye(2), "alpha"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X)


def test_scikit_learn_contract():
    check_estimator(sb.SparsePCA(2), on_skip=None)
