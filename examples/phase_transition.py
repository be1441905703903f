"""Exact recovery starts abruptly, at the number of rows that `sample_size` predicts."""

import numpy as np
from figure import run

import smallball as sb
from smallball.penalties import L1, Group, Nuclear

DIM = 100
# The penalty, what measures the truth's structure, its values, and the truth for one of them.
CASES = {
    "l1": (L1(), "non-zeros", range(2, 51, 4), lambda k: np.arange(DIM) < k),
    "Group": (Group(np.arange(DIM) // 5), "groups of 5", range(1, 13, 2), lambda k: np.arange(DIM) < 5 * k),
    "Nuclear, 10 x 10": (
        Nuclear((10, 10)),
        "rank",
        range(1, 6),
        lambda k: np.diag(np.arange(10) < k).ravel(),
    ),
}


def rows_needed(penalty, truth, rng):
    """The fewest leading rows of a random design, to within 2, from which `interpolate` finds the truth."""
    X, low, high = rng.standard_normal((DIM, DIM)), 0, DIM
    while high - low > 2:
        n = (low + high) // 2
        error = np.linalg.norm(sb.interpolate(X[:n], X[:n] @ truth, penalty, tol=1e-4).coef - truth)
        low, high = (low, n) if error < 1e-2 * np.linalg.norm(truth) else (n, high)
    return high


def draw(axes, quick):
    rng, rows = np.random.default_rng(0), np.arange(1, DIM + 1)
    for axis, (title, (penalty, label, sizes, make)) in zip(axes, CASES.items(), strict=True):
        sizes = sizes[:1] if quick else sizes
        truths = [make(size).astype(float) for size in sizes]
        needed = np.array([[rows_needed(penalty, w, rng) for _ in range(1 if quick else 6)] for w in truths])
        image = axis.pcolormesh(sizes, rows, (needed <= rows[:, None, None]).mean(axis=2), cmap="Blues")
        predicted = [sb.theory.sample_size(penalty, w).value for w in truths]
        axis.plot(sizes, predicted, "o-", color="tab:orange", markersize=4, label="sample_size")
        axis.set(title=title, xlabel=label)
    axes[0].set_ylabel("rows")
    axes[0].legend(loc="lower right")
    axes[0].figure.colorbar(image, label="share recovered")


if __name__ == "__main__":
    run(draw, columns=3)
