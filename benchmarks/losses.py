"""Paths under other losses, and tuned classifiers, beside their peers.

python benchmarks/losses.py logistic|poisson|huber|quantile [SHAPE ...] [--no-skglm]
python benchmarks/losses.py classifier [FOLDER]

A SHAPE is a position in problems.SHAPES. FOLDER holds .npz files with X and a 0/1 y; without it the data
are simulated.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from harness import geometric_mean, header, in_adelie, in_r, loosest, row, timed
from problems import SHAPES, correlated, sparse_truth
from scipy.special import expit, xlogy

import smallball as sb

# Every peer gets its loosest setting whose worst relative gap on the path is at most this.
GAP = 1e-4
THRESHOLD = 1.345
# skglm compiles for a long time in every process.
SKGLM = "--no-skglm" not in sys.argv
LOSSES = {
    "logistic": "logistic",
    "poisson": "poisson",
    "huber": sb.losses.Huber(THRESHOLD),
    "quantile": "quantile",
}


def simulate(loss, n, p, nonzeros, rho, seed=0):
    rng = np.random.default_rng(seed)
    X = np.asfortranarray(correlated(rng, n, p, rho))
    signal = X @ sparse_truth(rng, p, nonzeros)
    signal /= signal.std()
    if loss == "logistic":
        return X, (rng.random(n) < expit(3 * signal)).astype(float)
    return X, rng.poisson(np.exp(0.5 + signal)).astype(
        float
    ) if loss == "poisson" else 3 * signal + rng.standard_t(3, n)


def worst_gap(loss, X, y, alphas, fits):
    """The relative duality gap of rows of (intercept, coefficients), computed without smallball."""
    if len(fits) < len(alphas):
        return np.inf
    F = fits[:, 1:] @ X.T + fits[:, :1]
    for _ in range(4):  # The dual point must sum to zero, so the intercepts are polished first.
        mean = expit(F) if loss == "logistic" else np.exp(F) if loss == "poisson" else None
        R = np.clip(y - F, -THRESHOLD, THRESHOLD) if mean is None else y - mean
        slopes = np.abs(R) < THRESHOLD if mean is None else mean * (1 - mean * (loss == "logistic"))
        F = F + (R.sum(axis=1) / slopes.sum(axis=1))[:, None]
    U = R * np.minimum(1, alphas / np.abs(R @ X / len(y)).max(axis=1))[:, None]
    if loss == "logistic":
        primal, dual = np.logaddexp(0, F) - y * F, -xlogy(y - U, y - U) - xlogy(1 - y + U, 1 - y + U)
    elif loss == "poisson":
        primal, dual = np.exp(F) - y * F + xlogy(y, y) - y, xlogy(y, y) - xlogy(y - U, y - U) - U
    else:
        primal, dual = R * (y - F - R / 2), U * (y - U / 2)
    objectives = primal.mean(axis=1) + alphas * np.abs(fits[:, 1:]).sum(axis=1)
    return ((objectives - dual.mean(axis=1)) / objectives[0]).max()


def skglm_path(loss, X, y, alphas, tol):
    from skglm import datafits, penalties, solvers

    datafit = {
        "logistic": datafits.Logistic(),
        "poisson": datafits.Poisson(),
        "huber": datafits.Huber(THRESHOLD),
    }[loss]
    solver = (solvers.AndersonCD if loss == "huber" else solvers.ProxNewton)(
        tol=tol, fit_intercept=True, max_iter=100
    )
    y, w, fits = 2 * y - 1 if loss == "logistic" else y, np.zeros(X.shape[1] + 1), []
    fitted = np.zeros(len(y))
    for alpha in alphas:
        w = solver.solve(X, y, datafit, penalties.L1(alpha), w, fitted)[0]
        fits.append(np.roll(w, 1))
    return np.array(fits)


def ours(loss, X, y, count=100):
    eps = 0.05 if X.shape[1] > len(X) else 0.01
    return sb.path(X, y, sb.penalties.L1(), n_alphas=count, eps=eps, loss=LOSSES[loss], fit_intercept=True)


def smooth(loss, shapes):
    header(f"{loss}, n x p", "smallball (s)", "its gap", "glmnet", "adelie", "skglm", "speed-up")
    X, y = simulate(loss, 50, 700, 3, 0.5)
    alphas = ours(loss, X, y, 5).alphas
    if SKGLM:
        skglm_path(loss, X, y, alphas, 1e-3)
    for shape in shapes:
        row(f"{shape[0]} x {shape[1]}", *compare(loss, *simulate(loss, *shape)))


def compare(loss, X, y):
    seconds, path = timed(lambda: ours(loss, X, y), 0.4)
    alphas, family = path.alphas, "binomial" if loss == "logistic" else loss

    def glmnet(tol):
        call = f'glmnet(X, y, "{family}", lambda=alphas, standardize=FALSE, thresh={tol}, maxit=1e7)'
        return in_r(call, "Matrix::t(coef(fit))", X=X, y=y, alphas=alphas)

    def adelie(tol):
        options = f"tol={tol}, irls_tol={tol}, early_exit=False, progress_bar=False"
        call = f"ad.grpnet(X, ad.glm.{family}(y), lmda_path=alphas, {options})"
        return in_adelie(call, "np.c_[fit.intercepts, fit.betas.toarray()]", X=X, y=y, alphas=alphas)

    def skglm(tol):
        return timed(lambda: skglm_path(loss, X, y, alphas, tol * alphas[0]), 0.3)

    def accurate(fits):
        return worst_gap(loss, X, y, alphas, fits) <= GAP

    compiled = [
        np.inf if loss == "huber" else loosest(peer, 10.0 ** -np.arange(8, 16), accurate)
        for peer in (glmnet, adelie)
    ]
    peers = [*compiled, loosest(skglm, [1e-4, 3e-5, 1e-5, 3e-6, 1e-6] if SKGLM else [], accurate)]
    gap = worst_gap(loss, X, y, alphas, np.c_[path.intercepts, path.coefs])
    return seconds, gap, *(peer if peer < np.inf else "-" for peer in peers), min(peers) / seconds


def quantile(shapes):
    """scikit-learn has no warm start, so it is timed at single alphas, which smallball also solves cold."""
    from sklearn.linear_model import QuantileRegressor

    header(
        "quantile, n x p",
        "alpha / top",
        "smallball (s)",
        "scikit-learn",
        "speed-up",
        "coefficients differ by",
        "100 alphas (s)",
    )
    ours("quantile", *simulate("quantile", 50, 20, 3, 0.5))
    for shape in shapes:
        X, y = simulate("quantile", *shape)
        whole, path = timed(lambda X=X, y=y: ours("quantile", X, y), 0.2)
        for alpha in path.alphas[[25, 60]]:
            models = sb.Lasso(alpha, loss="quantile", standardize=False), QuantileRegressor(alpha=alpha)
            mine, theirs = (timed(lambda model=model, X=X, y=y: model.fit(X, y), 0.2)[0] for model in models)
            difference = np.abs(models[0].coef_ - models[1].coef_).max()
            row(
                f"{shape[0]} x {shape[1]}",
                alpha / path.alphas[0],
                mine,
                theirs,
                theirs / mine,
                difference,
                whole,
            )


def classification_sets(folder):
    """Each set's name, X, y, and the number of rows to train on."""
    for file in sorted(Path(folder).glob("*.npz")) if folder else []:
        data = np.load(file)
        yield file.stem, data["X"].astype(float), data["y"], 3 * len(data["y"]) // 4
    for n, p, nonzeros, rho in (
        []
        if folder
        else [
            (100, 300, 5, 0.5),
            (200, 1000, 10, 0.5),
            (200, 1000, 100, 0.9),
            (1000, 100, 10, 0.5),
            (500, 2000, 20, 0.7),
        ]
    ):
        yield f"{n} x {p}, {nonzeros} non-zeros", *simulate("logistic", n + 2000, p, nonzeros, rho), n


def classifier(folder):
    header("data", "smallball (s)", "cv.glmnet", "speed-up", "test log-loss", "cv.glmnet", "ratio")
    sb.Classifier().fit(*simulate("logistic", 50, 700, 3, 0.5))
    ratios = []
    for name, X, y, n in classification_sets(folder):
        orders = np.array(
            [np.random.default_rng(seed).permutation(len(y)) for seed in range(30 if folder else 6)]
        )
        fit = 'cv.glmnet(X[o[1:n], ], y[o[1:n]], family="binomial")'
        call = f"lapply(asplit(orders, 1), function(o) {fit})"
        theirs, fits = in_r(
            call, 't(sapply(fit, function(f) coef(f, s="lambda.min")[, 1]))', X=X, y=y, n=n, orders=orders + 1
        )
        mine, models = timed(
            lambda X=X, y=y, rows=orders[:, :n]: [sb.Classifier().fit(X[o], y[o]) for o in rows]
        )
        losses = []
        for each in (np.array([np.r_[model.intercept_, model.coef_[0]] for model in models]), fits):
            F = each[:, 1:] @ X.T + each[:, :1]
            losses.append(np.take_along_axis(np.logaddexp(0, F) - y * F, orders[:, n:], axis=1).mean())
        ratios.append(losses[0] / losses[1])
        row(name, mine / len(orders), theirs / len(orders), theirs / mine, *losses, ratios[-1])
    row("geometric mean", "", "", "", "", "", geometric_mean(ratios))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="skglm")
    case, *rest = (word for word in sys.argv[1:] if word != "--no-skglm")
    if case == "classifier":
        classifier(rest[0] if rest else None)
    elif case == "quantile":
        quantile(
            [
                [(100, 300, 5, 0.5), (200, 5000, 10, 0.5), (1000, 100, 10, 0.5), (5000, 50, 10, 0.5)][int(i)]
                for i in rest or "0123"
            ]
        )
    else:
        smooth(case, [SHAPES[int(i)] for i in rest or "01234"])
