"""Lipschitz functions have no small-ball constant, yet those above any given norm do."""

import numpy as np
from figure import run

from smallball import theory

KAPPA = 0.5


def tent(x, height):
    """A function of slope 1 that is zero on most of the interval."""
    return np.maximum(height - np.abs(x - 0.5), 0)


def draw(axes, quick):
    x, rng = np.linspace(0, 1, 2001 if quick else 200_001), np.random.default_rng(0)
    for height in (0.4, 0.2, 0.05):
        axes[0].plot(x[::20], tent(x[::20], height), color="tab:blue")
    axes[0].set(title="Tents of slope 1", xlabel="x")

    heights = np.geomspace(0.002, 0.5, 30)
    norms = np.array([np.sqrt(np.mean(tent(x, height) ** 2)) for height in heights])
    shares = [np.mean(tent(x, height) >= KAPPA * norm) for height, norm in zip(heights, norms, strict=True)]
    axes[1].loglog(norms, shares, label="tents")
    bounds = [theory.lipschitz_small_ball(1, 1, norm, KAPPA).eps for norm in norms]
    axes[1].loglog(norms, bounds, color="black", label="lipschitz_small_ball")
    axes[1].set(title="The constant vanishes with the norm", xlabel="norm", ylabel="eps")
    axes[1].legend()

    for n in (30, 300, 3000):
        samples = rng.random((20 if quick else 400, n))
        seen = [np.sqrt(np.mean(tent(samples, height) ** 2, axis=1)) for height in heights]
        axes[2].semilogx(norms, np.quantile(seen, 0.05, axis=1) / norms, label=f"{n:,} rows")
    axes[2].set(
        title="A sample sees only the large tents", xlabel="norm", ylabel="sample norm / norm, 5% quantile"
    )
    axes[2].legend(fontsize="small", loc="lower right")


if __name__ == "__main__":
    run(draw, columns=3)
