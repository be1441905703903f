"""AutoRegressor beside the cross-validated lasso.

python benchmarks/auto.py simulated|typo|tall
python benchmarks/auto.py speed [SHAPE ...]
python benchmarks/auto.py real FOLDER

A SHAPE is a position in problems.SHAPES. FOLDER holds .npz files with X and y.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from harness import geometric_mean, header, in_adelie, in_r, row, timed
from problems import SHAPES, correlated, excess_risk, regression, sparse_truth

import smallball as sb

NOISES = {
    "Gaussian": lambda rng, n: rng.standard_normal(n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "t2.1": lambda rng, n: rng.standard_t(2.1, n),
    "log-normal": lambda rng, n: rng.lognormal(size=n) - np.exp(0.5),
    "5% times 15": lambda rng, n: rng.standard_normal(n) * np.where(rng.random(n) < 0.05, 15, 1),
}
VARIANTS = {
    **{f"{noise} noise": {"noise": noise} for noise in NOISES},
    "t3 design": {"heavy_rows": True},
    "correlation 0.9": {"rho": 0.9},
    "200 non-zeros": {"nonzeros": 200},
    "1000 x 100": {"n": 1000, "p": 100},
    "1000 x 100, t2.1 noise": {"n": 1000, "p": 100, "noise": "t2.1"},
}
RUNS = 20


def simulate(seed, n=200, p=1000, nonzeros=10, rho=0.5, noise="Gaussian", heavy_rows=False):
    rng = np.random.default_rng(1000 + seed)
    X, w = correlated(rng, n, p, rho), sparse_truth(rng, p, nonzeros)
    if heavy_rows:
        X /= np.sqrt(rng.chisquare(3, (n, 1)))
    return X, X @ w + NOISES[noise](rng, n), w, rho


def cross_validated(Xs, ys):
    """The intercept and coefficients of 10-fold cv.glmnet on each of several data sets of one shape."""
    call = "lapply(seq_len(nrow(y)), function(i) cv.glmnet(X[i, , ], y[i, ]))"
    return in_r(
        call, 't(sapply(fit, function(f) coef(f, s="lambda.min")[, 1]))', X=np.array(Xs), y=np.array(ys)
    )[1]


def simulated():
    header("problem", "excess risk", "cv.glmnet", "ratio", "mean error of the intercept")
    ratios, heavy = [], []
    for name, options in VARIANTS.items():
        Xs, ys, truths, (rho, *_) = zip(*(simulate(seed, **options) for seed in range(RUNS)), strict=True)
        models = [sb.AutoRegressor().fit(X, y) for X, y in zip(Xs, ys, strict=True)]
        ours, theirs = (
            geometric_mean([excess_risk(coef, w, rho) for coef, w in zip(coefs, truths, strict=True)])
            for coefs in ([model.coef_ for model in models], cross_validated(Xs, ys)[:, 1:])
        )
        ratios.append(ours / theirs)
        heavy += ratios[-1:] if "noise" in options and options["noise"] != "Gaussian" else []
        row(name, ours, theirs, ratios[-1], float(np.mean([model.intercept_ for model in models])))
    row("geometric mean", "", "", geometric_mean(ratios), "")
    row("of the five with heavy-tailed noise", "", "", geometric_mean(heavy), "")


def typo():
    header("estimator", "clean excess risk", "with the typo", "ratio", "true features among the 10 largest")
    for model in (sb.AutoRegressor(), sb.Lasso(loss="huber"), sb.Lasso()):
        risks, found = [], []
        for seed in range(2 * RUNS):
            X, y, w, rho = simulate(seed)
            coefs = [model.fit(X, response).coef_ for response in (y, y * np.r_[1000, np.ones(len(y) - 1)])]
            risks.append([excess_risk(coef, w, rho) for coef in coefs])
            found.append([np.count_nonzero((w * coef)[np.argsort(-np.abs(coef))[:10]]) for coef in coefs])
        clean, spoiled = np.mean(risks, axis=0)
        row(
            f"`{model!r}`",
            clean,
            spoiled,
            spoiled / clean,
            "{:.1f} clean, {:.1f} with the typo".format(*np.mean(found, axis=0)),
        )


def real(folder):
    header("data", "n x p", "test error / cv.glmnet's")
    ratios = []
    for file in sorted(Path(folder).glob("*.npz")):
        X, y = np.load(file)["X"].astype(float), np.load(file)["y"]
        orders = np.array([np.random.default_rng(seed).permutation(len(y)) for seed in range(RUNS)])
        train, test = np.split(orders, [min(3 * len(y) // 4, 400)], axis=1)
        models = [sb.AutoRegressor().fit(X[rows], y[rows]) for rows in train]
        ours, theirs = (
            np.take_along_axis((y - fits[:, 1:] @ X.T - fits[:, :1]) ** 2, test, axis=1).mean(axis=1)
            for fits in (
                np.array([np.r_[m.intercept_, m.coef_] for m in models]),
                cross_validated(X[train], y[train]),
            )
        )
        ratios.append(geometric_mean(ours / theirs))
        row(file.stem, "{} x {}".format(*X.shape), ratios[-1])
    row("geometric mean", "", geometric_mean(ratios))


def speed(shapes):
    """On each shape the peer is the one that is fastest there: the others take minutes."""
    from sklearn.linear_model import LassoCV

    header("n x p", "AutoRegressor (s)", "fastest peer", "its time (s)", "speed-up")
    sb.AutoRegressor().fit(*regression(50, 700, 3, 0.5)[:2])
    for shape in shapes:
        X, y, _ = regression(*shape)
        X, (n, p) = np.asfortranarray(X), shape[:2]
        ours = timed(lambda X=X, y=y: sb.AutoRegressor().fit(X, y), 0.5)[0]
        if n > p:
            peer, theirs = "LassoCV", timed(lambda X=X, y=y: LassoCV(cv=10).fit(X, y))[0]
        elif p < 1000:
            peer, theirs = "cv.glmnet", in_r("cv.glmnet(X, y)", "fit$lambda.min", X=X, y=y)[0]
        else:
            call = "ad.cv_grpnet(X, ad.glm.gaussian(y), n_folds=10, min_ratio=1e-2, progress_bar=False)"
            peer, theirs = "adelie", in_adelie(call, "[[0]]", X=X, y=y)[0]
        row(f"{n} x {p}", ours, peer, theirs, theirs / ours)


def tall():
    header("1,000,000 x 50", "AutoRegressor (s)")
    sb.AutoRegressor().fit(*regression(50, 700, 3, 0.5)[:2])
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 10**6)).T
    for noise in ("Gaussian", "t2.1"):
        y = X @ sparse_truth(rng, 50, 10) + NOISES[noise](rng, len(X))
        row(f"{noise} noise", timed(lambda y=y: sb.AutoRegressor().fit(X, y))[0])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    case, *rest = sys.argv[1:]
    if case == "speed":
        speed([SHAPES[int(i)] for i in rest or "01234"])
    else:
        {"simulated": simulated, "typo": typo, "real": real, "tall": tall}[case](*rest)
