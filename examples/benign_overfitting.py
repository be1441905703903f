"""Ridge error against alpha: U-shaped for a flat spectrum, and harmless at zero for a spiked one."""

import numpy as np
from figure import run

import smallball as sb

ROWS, NOISE = 100, 0.5
SPECTRA = {
    "Classical: 110 equal variances": np.ones(110),
    "Benign: 5 large and 1,995 small variances": np.r_[np.ones(5), np.full(1995, 0.005)],
}


def ridge_curves(variances, alphas, runs):
    """The mean squared estimation error, and the mean norm of the fit, at each alpha."""
    rng, truth = np.random.default_rng(0), (np.arange(len(variances)) < 5) / np.sqrt(5)
    curves = []
    for _ in range(runs):
        X = rng.standard_normal((ROWS, len(variances))) * np.sqrt(variances)
        y = X @ truth + NOISE * rng.standard_normal(ROWS)
        coefs = sb.path(X, y, sb.penalties.SquaredL2(), alphas).coefs
        curves.append([(coefs - truth) ** 2 @ variances, np.linalg.norm(coefs, axis=1)])
    return np.mean(curves, axis=0)


def draw(axes, quick):
    alphas = np.geomspace(1e-5, 100, 43)
    for axis, (title, variances) in zip(axes, SPECTRA.items(), strict=True):
        errors, norms = ridge_curves(variances, alphas, 3 if quick else 100)
        axis.loglog(alphas, errors, label="squared estimation error")
        axis.loglog(alphas, norms, label="norm of the fit")
        axis.axhline(1 + NOISE**2, color="gray", linestyle=":", label="mean of $y^2$")
        axis.set(title=title, xlabel="alpha", ylim=(0.01, 5))
    axes[0].legend(loc="lower left")


if __name__ == "__main__":
    run(draw, columns=2)
