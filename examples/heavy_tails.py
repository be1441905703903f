"""Heavy tails blow up the largest singular value of a design, but leave the smallest one alone."""

import numpy as np
from figure import run
from scipy import stats

from smallball import theory

DIM, FREEDOM, KAPPA = 10, 2.2, 0.4
UNIT = np.sqrt(1 - 2 / FREEDOM)


def heavy(rng, n):
    """Isotropic multivariate Student rows, so that every direction has the same small-ball constant."""
    return UNIT * rng.standard_normal((n, DIM)) / np.sqrt(rng.chisquare(FREEDOM, (n, 1)) / FREEDOM)


def gaussian(rng, n):
    return rng.standard_normal((n, DIM))


def draw(axes, quick):
    rng, sizes = np.random.default_rng(0), np.geomspace(30, 3000 if quick else 100_000, 12).astype(int)
    student = theory.SmallBall(2 * stats.t(FREEDOM, scale=UNIT).sf(KAPPA), kappa=KAPPA)
    cases = [
        ("Gaussian rows", gaussian, theory.gaussian_small_ball(0.75)),
        (f"Student rows, {FREEDOM} degrees of freedom", heavy, student),
    ]
    for axis, (title, sample, constants) in zip(axes, cases, strict=True):
        for n in sizes:
            designs = (sample(rng, n) for _ in range(5 if quick else 200))
            values = np.sqrt([np.linalg.eigvalsh(X.T @ X / n) for X in designs])
            largest = axis.plot(np.full(len(values), n), values[:, -1], ".", color="tab:red", markersize=3)
            smallest = axis.plot(np.full(len(values), n), values[:, 0], ".", color="tab:blue", markersize=3)
        grid = np.geomspace(sizes[0], sizes[-1], 200).astype(int)
        bounds = [
            theory.smallest_singular_value(n, DIM, constants, method="contraction").value or np.nan
            for n in grid
        ]
        bound = axis.plot(grid, bounds, color="black")
        axis.set(title=title, xlabel="rows", xscale="log", yscale="log", ylim=(0.02, 50))
    axes[0].set_ylabel(r"singular values of $X / \sqrt{n}$")
    axes[0].legend(largest + smallest + bound, ["largest", "smallest", "literal lower bound"])


if __name__ == "__main__":
    run(draw, columns=2)
