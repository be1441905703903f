"""A local Dask cluster of two processes: python benchmarks/cluster.py [large|peer|admm]..."""

import os
import signal
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from harness import header, row

import smallball as sb

COLUMNS, BLOCK = 50, 50_000
W = np.r_[np.linspace(0.5, 1.5, 10), np.zeros(COLUMNS - 10)]


@contextmanager
def cluster(memory_limit):
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(memory_limit=memory_limit, **options, **loopback) as local, Client(local) as client:
        sb.Lasso().fit(*map(da.from_array, simulate(1000)))  # Imports and kernels load here.
        yield client


def simulate(rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, COLUMNS))
    for j in range(1, COLUMNS):  # Neighbours have correlation 0.5.
        X[:, j] = 0.5 * X[:, j - 1] + np.sqrt(0.75) * X[:, j]
    return X, X @ W + rng.standard_normal(rows)


def read(folder, block_id):
    with open(folder / "reads", "ab") as log:
        log.write(b".")
    return np.load(folder / f"{block_id[0]}.npy")


def clock(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def large(rows=6_000_000, limit=400e6):
    """Each pass reads the blocks from disk. The second fit loses a worker halfway through a pass."""
    X, y = simulate(rows)
    blocks = rows // BLOCK
    with tempfile.TemporaryDirectory() as name, cluster(limit) as client:
        folder = Path(name)
        for k, block in enumerate(np.split(X, blocks)):
            np.save(folder / f"{k}.npy", block)
        lazy = da.map_blocks(read, folder, chunks=((BLOCK,) * blocks, (COLUMNS,)), meta=X[:0])
        victim = min(client.run(os.getpid).values())

        def kill():
            while (folder / "reads").stat().st_size < blocks / 2:
                time.sleep(0.01)
            os.kill(victim, signal.SIGKILL)

        header(
            f"{X.nbytes / 1e9:.1f} GB on 2 x {limit / 1e9:.1f} GB",
            "seconds",
            "passes",
            "from the in-memory fit",
        )
        for case in ("tuned lasso", "a worker killed"):
            (folder / "reads").write_bytes(b"")
            if "killed" in case:
                threading.Thread(target=kill).start()
            seconds, model = clock(lambda: sb.Lasso().fit(lazy, y))
            difference = np.abs(model.coef_ - sb.Lasso(model.alpha_).fit(X, y).coef_).max()
            row(case, seconds, (folder / "reads").stat().st_size / blocks, float(difference))
        assert victim not in client.run(os.getpid).values()


def peer(rows=1_000_000, admm=False):
    """The data are persisted in the workers, which suits dask-ml. It is given the alpha that we chose."""
    from dask_ml.linear_model import LinearRegression

    X, y = simulate(rows)
    with cluster("4GB") as client:
        lazy, response = client.persist([da.from_array(X, (BLOCK, COLUMNS)), da.from_array(y, BLOCK)])
        lazy.sum().compute()
        times = [clock(lambda: sb.Lasso(standardize=False).fit(lazy, response)) for _ in range(3)]
        ours, model = sorted(times, key=lambda pair: pair[0])[1]
        exact = sb.Lasso(model.alpha_, standardize=False).fit(X, y).coef_
        header(f"{rows:,} x {COLUMNS}", "seconds", "times ours", "from the exact solution")
        row("smallball, tuned", ours, 1.0, float(np.abs(model.coef_ - exact).max()))
        for solver in ("proximal_grad", "admm")[: 1 + admm]:
            # dask-ml sums the squared errors, where we halve their mean.
            other = LinearRegression(penalty="l1", C=1 / (2 * rows * model.alpha_), solver=solver)
            seconds, _ = clock(lambda other=other: other.fit(lazy, response))
            row(f"dask-ml, {solver}", seconds, seconds / ours, float(np.abs(other.coef_ - exact).max()))


if __name__ == "__main__":
    for case in sys.argv[1:] or ["large", "peer"]:
        {"large": large, "peer": peer, "admm": lambda: peer(admm=True)}[case]()
