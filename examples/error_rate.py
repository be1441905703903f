"""The lasso's error against the number of rows, beside a prediction of each grade."""

import numpy as np
from figure import run

import smallball as sb
from smallball import theory

DIM, NONZEROS, NOISE = 300, 5, 1.0


def draw(axis, quick):
    rng, penalty, truth = np.random.default_rng(0), sb.penalties.L1(), 1.0 * (np.arange(DIM) < NONZEROS)
    sizes = np.geomspace(45, 500 if quick else 50_000, 3 if quick else 10).astype(int)
    predictions = [theory.predicted_error(penalty, truth, n, noise=NOISE) for n in sizes]
    errors = np.zeros((len(sizes), 2 if quick else 10))
    for i, j in np.ndindex(errors.shape):
        X = rng.standard_normal((sizes[i], DIM))
        fit = sb.solve(X, X @ truth + NOISE * rng.standard_normal(sizes[i]), penalty, predictions[i].alpha)
        errors[i, j] = np.linalg.norm(fit.coef - truth)

    width, size = theory.gaussian_width(penalty, DIM), penalty.value(truth)
    slow = [theory.subgaussian_rate(width, n, size, NOISE)[0].value for n in sizes]
    literal = [theory.error_bound(penalty, theory.GaussianData(n, DIM), truth, k=17 / 7).value for n in sizes]
    axis.loglog(sizes, literal, color="black", label="error_bound (literal)")
    axis.loglog(sizes, slow, "--", color="tab:green", label="subgaussian_rate (order)")
    axis.loglog(
        sizes, [each.value for each in predictions], color="tab:orange", label="predicted_error (calibrated)"
    )
    axis.loglog(sizes, errors.mean(axis=1), "o", color="tab:blue", label="measured")
    axis.axhline(np.linalg.norm(truth), color="gray", linestyle=":", label="error of the zero vector")
    axis.set(title=f"{NONZEROS} non-zeros among {DIM}", xlabel="rows", ylabel="error", ylim=(0.001, 100))
    axis.legend(fontsize="small", loc="lower left")


if __name__ == "__main__":
    run(draw)
