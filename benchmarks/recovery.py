"""Completion, imputation, kernels, splines and sparse PCA, beside their peers.

python benchmarks/recovery.py CASE [FOLDER]

CASE is one of the functions in `CASES`. For `impute`, FOLDER holds .npz files with a matrix `M`.
"""

import resource
import sys
import warnings
from pathlib import Path

import numpy as np
from harness import header, in_r, row, timed
from scipy import sparse
from sklearn.datasets import make_friedman1

import smallball as sb

# A tenth of the entries is held out, lambda falls along a warm path, and the best one is fitted to all.
SOFT_IMPUTE = """{
  s <- Matrix::summary(M); held <- runif(nrow(s)) < 0.1
  train <- softImpute::Incomplete(s$i[!held], s$j[!held], s$x[!held])
  top <- softImpute::lambda0(train); warm <- NULL; least <- Inf
  for (lambda in top * exp(seq(log(0.7), log(0.03), length.out = 8))) {
    warm <- softImpute::softImpute(train, rank.max = 30, lambda = lambda, warm.start = warm)
    error <- mean((softImpute::impute(warm, s$i[held], s$j[held]) - s$x[held])^2)
    if (error > least) break
    least <- error; best <- warm; chosen <- lambda
  }
  whole <- softImpute::Incomplete(s$i, s$j, s$x)
  softImpute::softImpute(whole, rank.max = 30, lambda = chosen, warm.start = best)
}"""


def rmse(estimate, truth):
    return float(np.sqrt(np.mean((np.ravel(estimate) - truth) ** 2)))


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def low_rank(m, n, rank, share, seed=0):
    """A sample with noise 0.5 of a matrix of unit variance, then unseen rows, columns and true values."""
    rng = np.random.default_rng(seed)
    left, right = rng.standard_normal((m, rank)), rng.standard_normal((n, rank)) / np.sqrt(rank)
    seen = int(m * n * share)
    rows, cols = np.divmod(rng.choice(m * n, seen + m * n // 1000, replace=False), n)
    truth = np.vecdot(left[rows], right[cols])
    noisy = truth[:seen] + 0.5 * rng.standard_normal(seen)
    return (
        sparse.coo_array((noisy, (rows[:seen], cols[:seen])), (m, n)),
        rows[seen:],
        cols[seen:],
        truth[seen:],
    )


def completion(m=2000, n=1000, share=0.1):
    sb.complete(low_rank(200, 100, 2, 0.2)[0])
    M, rows, cols, truth = low_rank(m, n, 10, share)
    seconds, found = timed(lambda: sb.complete(M))
    header("matrix", "method", "seconds", "RMSE", "peak GB")
    name = f"{m} x {n}, {share:.0%} seen"
    row(name, "`complete`", seconds, rmse(found.predict(rows, cols), truth), peak_gigabytes())
    seconds, values = in_r(SOFT_IMPUTE, "softImpute::impute(fit, i, j)", M=M, i=rows + 1, j=cols + 1)
    row(name, "softImpute, tuned", seconds, rmse(values, truth), "")


def large_completion():
    completion(20000, 5000, 0.01)


def impute(folder):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer

    warnings.filterwarnings("ignore", ".*Early stopping criterion not reached")
    sb.complete(low_rank(200, 100, 2, 0.2)[0])
    header("table", "`Imputer`", "IterativeImputer", "KNNImputer")
    for file in sorted(Path(folder).glob("*.npz")):
        whole = np.load(file)["M"]
        whole = np.where(np.isnan(whole), np.nan, whole)
        # IterativeImputer takes many minutes on a wide table, so it runs on the first 200 columns only.
        for M in [whole] if whole.shape[1] <= 200 else [whole, whole[:, :200]]:
            hidden = (np.random.default_rng(0).random(M.shape) < 0.2) & ~np.isnan(M)
            X, cells = np.where(hidden, np.nan, M), []
            for imputer in sb.Imputer(), IterativeImputer() if M.shape[1] <= 200 else None, KNNImputer():
                if imputer is None:
                    cells.append("not run")
                    continue
                seconds, filled = timed(lambda imputer=imputer, X=X: imputer.fit_transform(X), 0.3)
                cells.append(f"{rmse(filled[hidden], M[hidden]):.4g} in {seconds:.2g} s")
            row(f"{file.stem}, {M.shape[0]} x {M.shape[1]}", *cells)


def kernel():
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline

    peer = make_pipeline(
        Nystroem(gamma=1, n_components=1000, random_state=0), RidgeCV(np.geomspace(1e-6, 1e2, 17))
    )
    ours = {"gamma = 1": sb.KernelRegressor(gamma=1), "gamma chosen too": sb.KernelRegressor()}
    new, truth = make_friedman1(5000, 5, random_state=100)
    header("rows", "method", "seconds", "RMSE", "peak GB")
    for n, seeds, models in (5000, 3, {**ours, "Nystroem and RidgeCV, gamma = 1": peer}), (100_000, 1, ours):
        for name, model in models.items():
            results = []
            for seed in range(seeds):
                X, y = make_friedman1(n, 5, noise=1, random_state=seed)
                seconds = timed(lambda model=model, X=X, y=y: model.fit(X, y), 0.01)[0]
                results.append((seconds, rmse(model.predict(new), truth)))
            times, errors = zip(*results, strict=True)
            shown = ", ".join(f"{error:.3f}" for error in errors)
            row(n, name, float(np.median(times)), shown, peak_gigabytes() if n > 5000 else "")


def spline():
    sb.SplineRegressor().fit(np.arange(9), np.arange(9) % 2)
    header("rows", "method", "seconds", "RMSE, mean of the seeds", "worst seed")
    for n in 10_000, 100_000:
        x = np.linspace(0, 1, n)
        truth = np.sin(12 * (x + 0.2)) / (x + 0.2)
        Y = truth[:, None] + 0.5 * np.random.default_rng(0).standard_normal((n, 20))
        y = Y[:, 0].copy()
        ours = timed(lambda x=x, y=y: sb.SplineRegressor().fit(x, y), 0.5)[0]
        fits = [sb.SplineRegressor().fit(x, column).predict(x) for column in Y.T]
        every = "apply(Y, 2, function(y) predict(smooth.spline(x, y), x)$y)"
        theirs, their_fits = in_r("smooth.spline(x, y)", every, x=x, y=y, Y=Y)
        for name, seconds, found in (
            ("`SplineRegressor`", ours, fits),
            ("smooth.spline", theirs, their_fits.T),
        ):
            errors = [rmse(fit, truth) for fit in found]
            row(n, name, seconds, float(np.mean(errors)), max(errors))


def spiked(seed, n=200, p=200):
    """Rows of covariance I + 4 u u' + 3 v v', with u and v flat on ten variables each; their projector."""
    rng, spikes = np.random.default_rng(seed), np.zeros((2, p))
    spikes[0, :10] = spikes[1, 10:20] = 10**-0.5
    return rng.standard_normal((n, p)) + rng.standard_normal((n, 2)) * np.sqrt(
        [4, 3]
    ) @ spikes, spikes.T @ spikes


def sparse_pca():
    import cvxpy as cp
    from sklearn.decomposition import PCA

    header("method", "seconds", "projector error, mean of the seeds", "seeds above 0.55")
    sb.SparsePCA(2).fit(spiked(0)[0])
    for name, model in ("`SparsePCA`, tuned", sb.SparsePCA(2)), ("PCA", PCA(2)):
        times, errors = [], []
        for X, truth in map(spiked, range(40)):
            times.append(timed(lambda model=model, X=X: model.fit(X), 1e-9)[0])
            errors.append(np.linalg.norm(model.components_.T @ model.components_ - truth))
        row(name, float(np.median(times)), float(np.mean(errors)), int(np.sum(np.array(errors) > 0.55)))
    X, truth = spiked(0)
    ours, model = timed(lambda: sb.SparsePCA(2).fit(X), 0.3)
    row(
        "`SparsePCA`, tuned, first seed",
        ours,
        float(np.linalg.norm(model.components_.T @ model.components_ - truth)),
        "",
    )
    H = cp.Variable(truth.shape, symmetric=True)
    gain = cp.trace(np.cov(X.T, bias=True) @ H) - model.alpha_ * cp.sum(cp.abs(H))
    problem = cp.Problem(cp.Maximize(gain), [H >> 0, np.eye(len(truth)) - H >> 0, cp.trace(H) == 2])
    seconds = timed(lambda: problem.solve(solver="SCS"))[0]
    row("cvxpy with SCS at that alpha, first seed", seconds, float(np.linalg.norm(H.value - truth)), "")


CASES = completion, large_completion, impute, kernel, spline, sparse_pca

if __name__ == "__main__":
    {case.__name__: case for case in CASES}[sys.argv[1]](*sys.argv[2:])
