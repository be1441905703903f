"""The lasso beside glmnet, adelie, celer and scikit-learn.

python benchmarks/lasso.py tuned|path [CASE ...]

A case is the number of a shape in problems.SHAPES, an .npz file with X and y, or for paths "sparse".
"""

import sys
import warnings
from pathlib import Path

import celer
import numpy as np
import problems
from harness import geometric_mean, header, in_adelie, in_r, loosest, row, timed
from scipy import sparse
from sklearn import linear_model

import smallball as sb

GAP = 1e-4
# On wide data beyond this size scikit-learn takes minutes, and is never the fastest.
WIDEST = 10**6


def load(case):
    """A name, X and y, and a function that gives the error of coefficients (NaN for real data)."""
    if case.isdigit():
        n, p, _, rho = shape = problems.SHAPES[int(case)]
        X, y, truth = problems.regression(*shape, seed=7)
        return f"{n} x {p}", X, y, lambda coef: problems.excess_risk(coef, truth, rho)
    data = np.load(case)
    X = data["X"].astype(float)
    X = X[:, X.std(axis=0) > 0]
    return (
        Path(case).stem,
        (X - X.mean(axis=0)) / X.std(axis=0),
        data["y"] - data["y"].mean(),
        lambda coef: np.nan,
    )


def worst_gap(X, y, alphas, coefs):
    """The largest relative duality gap, computed from the coefficients alone."""
    if len(coefs) < len(alphas):
        return np.inf
    R = y - (X @ coefs.T).T
    dual = R * np.minimum(1, len(y) * alphas / np.abs(X.T @ R.T).max(axis=0))[:, None]
    primal = (R**2).sum(axis=1) / 2 + len(y) * alphas * np.abs(coefs).sum(axis=1)
    return np.max(primal - dual @ y + (dual**2).sum(axis=1) / 2) / (y @ y / 2)


def tuned(cases):
    header("Problem", "smallball", "glmnet", "adelie", "scikit-learn", "Ratio", "Excess risk / cv.glmnet's")
    for name, X, y, error in map(load, cases):
        ours, fit = timed(lambda X=X, y=y: sb.Lasso().fit(X, y))
        glmnet, coef = in_r("cv.glmnet(X, y)", 'coef(fit, s = "lambda.min")[-1]', X=X, y=y)
        adelie = in_adelie(
            "ad.cv_grpnet(X, ad.glm.gaussian(y), n_folds=10, seed=0, progress_bar=False)",
            "fit.avg_losses",
            X=X,
            y=y,
        )[0]
        scikit = np.inf
        if X.size < WIDEST / 3 or X.shape[0] > X.shape[1]:
            scikit = timed(lambda X=X, y=y: linear_model.LassoCV(cv=10).fit(X, y), 0.3)[0]
        ratio = min(glmnet, adelie, scikit) / ours
        row(name, ours, glmnet, adelie, scikit, ratio, error(fit.coef_) / error(coef.ravel()))
        yield ratio


def compare_paths(name, X, y):
    ours, fits = timed(lambda: sb.path(X, y, sb.penalties.L1()))
    alphas, X = fits.alphas, X if sparse.issparse(X) else np.asfortranarray(X)  # The peers' best order.
    assert worst_gap(X, y, alphas, fits.coefs) <= 1e-6

    def glmnet(thresh):
        options = f"intercept = FALSE, standardize = FALSE, thresh = {thresh}, maxit = 1e7"
        return in_r(
            f"glmnet(X, y, lambda = alphas, {options})", "Matrix::t(fit$beta)", X=X, y=y, alphas=alphas
        )

    def adelie(tol):
        options = f"lmda_path=alphas, intercept=False, early_exit=False, tol={tol}, progress_bar=False"
        return in_adelie(
            f"ad.grpnet(X, ad.glm.gaussian(y), {options})", "fit.betas.toarray()", X=X, y=y, alphas=alphas
        )

    def celer_path(tol):
        return timed(lambda: celer.celer_path(X, y, "lasso", alphas=alphas, tol=tol, prune=1)[1].T, 0.3)

    def scikit(tol):
        return timed(lambda: linear_model.lasso_path(X, y, alphas=alphas, tol=tol, max_iter=10**5)[1].T, 0.3)

    def accurate(coefs):
        return worst_gap(X, y, alphas, coefs) <= 2 * GAP

    slow = np.prod(X.shape) > WIDEST and X.shape[1] > X.shape[0] and not sparse.issparse(X)
    peers = [
        loosest(glmnet, 10.0 ** -np.arange(8, 15), accurate),
        loosest(adelie, 10.0 ** -np.arange(8, 15), accurate),
        loosest(celer_path, GAP / 4.0 ** np.arange(4), accurate),
        np.inf if slow else loosest(scikit, GAP / 4.0 ** np.arange(4), accurate),
    ]
    row(name, ours, *peers, min(peers) / ours)
    return min(peers) / ours


def paths(cases):
    header("Problem", "smallball", "glmnet", "adelie", "celer", "scikit-learn", "Ratio")
    for case in cases:
        if case == "sparse":
            X, y, _ = problems.sparse_regression(20_000, 100_000, 1e-3, 200, seed=7)
            yield compare_paths("sparse 20000 x 100000", sparse.csc_matrix(X), y)
        else:
            yield compare_paths(*load(case)[:3])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sb.Lasso().fit(*problems.regression(50, 2000, 5, 0.5)[:2])
    sb.path(*problems.sparse_regression(2000, 10_000, 2e-3, 50)[:2], sb.penalties.L1(), n_alphas=10)
    ratios = list({"tuned": tuned, "path": paths}[sys.argv[1]](sys.argv[2:] or "01234"))
    print(f"\nGeometric mean {geometric_mean(ratios):.3g}, least {min(ratios):.3g}")
