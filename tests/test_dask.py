import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn.base import clone

import smallball as sb
from smallball.designs import Dense, as_design
from smallball.designs import dask as design_module

N, P, CHUNKS = 6000, 12, (2500, 0, 1, 3499)
rng = np.random.default_rng(0)
X = rng.normal(size=(N, P)) * rng.uniform(0.1, 10, P)
y = X[:, 0] / X[:, 0].std() - X[:, 1] / X[:, 1].std() + rng.normal(size=N)
X[:, 1] += 1e7
X[:, 5] = 3


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    monkeypatch.setattr(design_module, "MOST_GATHERED", 0)
    monkeypatch.setattr("smallball.solvers.quasi_newton.LARGEST", 0)  # It copies a design that is small.
    with dask.config.set(scheduler="synchronous"):
        yield


def counting(collection):
    """The collection, and a list that grows whenever one of its blocks is read."""
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    each = collection.map_blocks if isinstance(collection, da.Array) else collection.map_partitions
    return each(read, meta=collection._meta), reads


def test_products_and_views_agree_with_numpy():
    rows, index, shift = np.arange(0, N, 3), np.array([7, 1, 2]), X.mean(axis=0)
    design = as_design(da.from_array(X, (CHUNKS, 5)))
    design.moments(1 / N)
    for ours, plain in [
        (design.shifted(shift), Dense(X - shift)),
        (design.shifted(shift).subset(index).take_rows(rows), Dense((X - shift)[rows][:, index])),
    ]:
        n, p = plain.shape
        W, R, weights = rng.normal(size=(2, p)), rng.normal(size=(2, n)), rng.dirichlet(np.ones(n))
        np.testing.assert_allclose(ours.matvec(W), plain.matvec(W), atol=1e-9)
        np.testing.assert_allclose(ours.rmatvec(R), plain.rmatvec(R), atol=1e-9)
        for each in (1 / n, weights):
            np.testing.assert_allclose(ours.moments(each), plain.moments(each), atol=1e-6)
            np.testing.assert_allclose(ours.gram(each), plain.gram(each), atol=1e-6)
        np.testing.assert_allclose(ours.sample[1].array, plain.array[ours.sample[0]])


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (sb.Lasso(), y),
        (sb.Lasso(0), y),
        (sb.Lasso("local"), y),
        (sb.Ridge(), y),
        (sb.ElasticNet(), np.c_[y, -y]),
        (sb.GroupLasso(groups=np.arange(P) // 3), y),
        (sb.Slope(), y),
        (sb.AutoRegressor(), y),
        (sb.Lasso(0.01, loss="huber"), y),
        (sb.Classifier(alpha=0.01), y > 0),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else repr(value)[:30],
)
def test_same_fit_as_in_memory(model, response):
    lazy = da.from_array(X, (CHUNKS, P))
    fitted, plain = clone(model).fit(lazy, da.from_array(response, 1000)), clone(model).fit(X, response)
    np.testing.assert_allclose(fitted.coef_, plain.coef_, atol=1e-7)
    assert fitted.score(lazy, response) == pytest.approx(plain.score(X, response))


@pytest.mark.parametrize("rule", ["noise", "width"])
def test_random_rules_take_few_passes(rule):
    lazy, reads = counting(da.from_array(X, (CHUNKS, P)))
    assert sb.Lasso(rule).fit(lazy, y).alpha_ == pytest.approx(sb.Lasso(rule).fit(X, y).alpha_, rel=0.1)
    assert sum(reads) <= 10 * N


def test_weights_sparse_blocks_and_working_sets(monkeypatch):
    weights, lazy = rng.integers(0, 3, N), da.from_array(X, (CHUNKS, P))
    expected = sb.Lasso(0.01).fit(X, y, weights).coef_
    np.testing.assert_allclose(
        sb.Lasso(0.01).fit(lazy.map_blocks(sparse.csr_matrix), y, weights).coef_, expected, atol=1e-7
    )
    monkeypatch.setattr(design_module.DaskRows, "gram_limit", 4)
    np.testing.assert_allclose(sb.Lasso(0.01).fit(lazy, y, weights).coef_, expected, atol=1e-7)


def test_a_tuned_fit_on_a_frame_takes_three_passes():
    frame, reads = counting(dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y), npartitions=20))
    model = sb.Lasso().fit(frame.drop(columns="y"), frame.y)
    assert sum(reads) == 3 * N
    assert list(model.feature_names_in_) == [f"x{j}" for j in range(P)]
    np.testing.assert_allclose(model.coef_, sb.Lasso().fit(X, y).coef_, atol=1e-7)


def test_bad_input():
    holed = X.copy()
    holed[4000, 2] = np.nan
    with pytest.raises(ValueError, match="Column 2 of X contains NaN in row 4000"):
        sb.Lasso().fit(da.from_array(holed, 1000), y)
    with pytest.raises(ValueError, match="Column 'a'"):
        sb.Lasso().fit(dd.from_pandas(pd.DataFrame({"a": ["u", "v"]})), y[:2])
    with pytest.raises(ValueError, match="change from one pass"):
        sb.Lasso().fit(da.from_array(X, (1000, P)).map_blocks(rng.permutation, meta=X[:0]), y)


def test_survives_the_loss_of_a_worker(tmp_path):
    def crash_once(block, block_id=None):
        import os

        if block_id[0] == 4 and not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return block

    lazy = da.from_array(X, (500, P)).map_blocks(crash_once, meta=X[:0])
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        model = sb.Lasso().fit(lazy, y)
    assert (tmp_path / "crashed").exists()
    np.testing.assert_allclose(model.coef_, sb.Lasso().fit(X, y).coef_, atol=1e-7)
