"""Group, sparse-group, SLOPE, multi-task and cone penalties beside their peers.

    python benchmarks/structured.py CASE [SHAPE ...]

CASE is one of the names in CASES. SHAPE picks rows of its table by number.
"""

import sys
import warnings

import numpy as np
from harness import header, in_adelie, loosest, row, timed
from problems import correlated, noisy, sparse_truth
from scipy import sparse

import smallball as sb
from smallball.penalties import Cone, Group, Slope, SparseGroup, Wedge

# A peer may stop at this duality gap, relative to the null objective. smallball's default is 1e-6.
PEER_GAP = 1e-4
# Rows, columns, the size of a group, and the kind of design.
SHAPES = [
    (100, 300, 5, 0.5),
    (200, 5000, 10, 0.5),
    (500, 20000, 10, 0.5),
    (1000, 5000, 10, 0.9),
    (20000, 500, 10, 0.7),
    (300, 3000, 3, "factor"),
    (400, 4000, 50, 0.5),
    (5000, 20000, 5, "sparse"),
]
# Rows, columns, responses, and the kind of design.
TASKS = [(100, 300, 5, 0.5), (200, 5000, 10, 0.5), (300, 2000, 50, 0.9), (5000, 300, 20, 0.7)]


def design(rng, n, p, kind):
    """Correlation kind ** |i - j|, or 0.5 between all columns, or 0.5% non-zeros."""
    if kind == "sparse":
        return sparse.random_array(
            (n, p), density=0.005, format="csc", rng=rng, data_sampler=rng.standard_normal
        )
    X = (
        rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
        if kind == "factor"
        else correlated(rng, n, p, kind)
    )
    return np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))


def grouped(n, p, size, kind, seed=0):
    """X, y, labels and the truth, in which about n / 10 coefficients (at most 200) fill a few groups."""
    rng = np.random.default_rng(seed)
    X, groups = design(rng, n, p, kind), np.arange(p) // size
    w = np.isin(groups, rng.choice(p // size, max(2, min(n // 10, p // 5, 200) // size), replace=False))
    w = w * rng.standard_normal(p)
    y = noisy(rng, X @ w)
    return X, y - y.mean(), groups, w


def scattered(n, p, _, kind, seed=0):
    rng = np.random.default_rng(seed)
    X, w = design(rng, n, p, kind), sparse_truth(rng, p, min(n // 20, 50))
    y = noisy(rng, X @ w)
    return X, y - y.mean(), w


def tasks(n, p, outputs, kind):
    rng = np.random.default_rng(0)
    X = design(rng, n, p, kind)
    Y = noisy(
        rng,
        X[:, rng.choice(p, min(n // 10, 30), replace=False)]
        @ rng.standard_normal((min(n // 10, 30), outputs)),
    )
    return X, Y - Y.mean(axis=0)


def grid(X, y, penalty, count=100):
    """From the alpha that zeroes the fit down to 1e-2 of it, or 1e-3 on tall data."""
    top = penalty.dual_norm((X.T @ y).ravel() / len(y))
    return top * np.geomspace(1, 1e-2 if X.shape[1] > len(y) else 1e-3, count)


def worst_gap(X, y, penalty, alphas, coefs):
    """The largest relative duality gap on a path, from its coefficients alone."""
    if len(coefs) < len(alphas):
        return np.inf
    n, gaps = len(y), []
    for alpha, w in zip(alphas, coefs, strict=True):
        r = y - X @ w.reshape(-1, *y.shape[1:])
        dual = r / max(1, penalty.dual_norm((X.T @ r).ravel() / n) / alpha)
        gaps.append(np.sum(r**2) + 2 * n * alpha * penalty.value(w) - np.sum(dual * (2 * y - dual)))
    return max(gaps) / np.sum(y**2)


def race(shape, X, y, penalty, alphas, *peers):
    """One row: our path, then each (run, settings) at its loosest setting that reaches PEER_GAP."""
    sb.path(X[:20], y[:20], penalty, alphas[:2] / 2)  # Compiles the kernels.
    ours, path = timed(lambda: sb.path(X, y, penalty, alphas), 0.5)
    equal, _ = timed(lambda: sb.path(X, y, penalty, alphas, tol=PEER_GAP), 0.3)
    times = [
        loosest(run, settings, lambda coefs: worst_gap(X, y, penalty, alphas, coefs) <= 1.5 * PEER_GAP)
        for run, settings in peers
    ]
    assert worst_gap(X, y, penalty, alphas, path.coefs) <= 1.01e-6
    row(name(shape), ours, equal, *times, min(times) / ours, min(times) / equal)


def name(shape):
    return "{} x {}, {}, {}".format(*shape)


def group_path(shape):
    X, y, groups, _ = grouped(*shape)
    penalty = Group(groups)
    alphas = grid(X, y, penalty)

    def adelie(tol):
        call = (
            f"ad.grpnet(X, ad.glm.gaussian(y), groups=np.arange(0, {shape[1]}, {shape[2]}), tol={tol}, "
            "lmda_path=alphas, intercept=False, early_exit=False, progress_bar=False, max_iters=10**7)"
        )
        return in_adelie(call, "fit.betas.toarray()", X=X, y=y, alphas=alphas)

    race(shape, X, y, penalty, alphas, (adelie, 10.0 ** -np.arange(10, 15)))


def slope_path(shape):
    import sortedl1

    X, y, _ = scattered(*shape)
    penalty = Slope().bind(shape[1], 1)
    alphas = grid(X, y, penalty)
    alphas = alphas[alphas >= alphas[0] * (0.05 if shape[1] > shape[0] else 0)]

    def peer(tol):
        model = sortedl1.Slope(penalty.sequence(shape[1]), fit_intercept=False, tol=tol)
        whole = {"tol_dev_change": 0.0, "tol_dev_ratio": 1.0, "max_clusters": shape[1] + 1}
        seconds, path = timed(lambda: model.path(X, y, alphas, **whole), 0.3)
        return seconds, np.asarray(path.coefs).reshape(shape[1], -1).T

    race(shape, X, y, penalty, alphas, (peer, [1e-3, 3e-4, 1e-4, 1e-5]))


def sparse_group_path(shape):
    from skglm.datafits import QuadraticGroup
    from skglm.penalties import WeightedL1GroupL2
    from skglm.solvers import GroupBCD

    X, y, groups, _ = grouped(*shape)
    penalty, p = SparseGroup(groups), shape[1]
    alphas = grid(X, y, penalty, 30)
    layout = np.arange(0, p + 1, shape[2], dtype=np.int32), np.arange(p, dtype=np.int32)

    def path(tol, alphas):
        solver = GroupBCD(max_iter=1000, max_epochs=1000, tol=tol, ws_strategy="fixpoint", warm_start=True)
        w, coefs = np.zeros(p), []
        for alpha in alphas:
            theirs = WeightedL1GroupL2(alpha, penalty.radii, penalty.thresholds, *layout)
            w = solver.solve(X, y, QuadraticGroup(*layout), theirs, w.copy(), X @ w)[0]
            coefs.append(w)
        return np.array(coefs)

    path(1e-3, alphas[:3])
    race(
        shape,
        X,
        y,
        penalty,
        alphas,
        (lambda tol: timed(lambda: path(tol, alphas), 0.3), [1e-4, 3e-5, 1e-5, 1e-6]),
    )


def multi_task_path(shape):
    import celer
    from sklearn.linear_model import lasso_path

    X, Y = tasks(*shape)
    penalty = Group(np.arange(shape[1])).bind(shape[1], shape[2])
    alphas = grid(X, Y, penalty, 30)

    def flat(seconds, result):
        return seconds, result[1].T.reshape(len(alphas), -1)

    def scikit_learn(tol):
        return flat(*timed(lambda: lasso_path(X, Y, alphas=alphas, tol=tol, max_iter=10**5), 0.3))

    def by_celer(tol):
        return flat(*timed(lambda: celer.homotopy.mtl_path(X, Y, alphas=alphas, tol=tol), 0.3))

    race(shape, X, Y, penalty, alphas, (scikit_learn, [7e-5, 1e-5]), (by_celer, [7e-5, 1e-5, 1e-6]))


def excess(X, coef, truth):
    return float(np.mean((X @ (coef - truth)) ** 2))


def tuned(shape, X, y, truth, model, seconds, coef):
    model.fit(X[:20], y[:20])
    ours, _ = timed(lambda: model.fit(X, y), 0.5)
    new = design(np.random.default_rng(1), 1000, shape[1], shape[3])
    row(
        name(shape), ours, seconds, seconds / ours, excess(new, model.coef_, truth) / excess(new, coef, truth)
    )


def tuned_group(shape):
    X, y, groups, truth = grouped(*shape)
    arguments = f"X, ad.glm.gaussian(y), groups=np.arange(0, {shape[1]}, {shape[2]}), progress_bar=False"
    call = f"ad.cv_grpnet({arguments}, n_folds=10, seed=0).fit({arguments})"
    seconds, coef = in_adelie(call, "fit.betas[-1].toarray()", X=X, y=y)
    tuned(shape, X, y, truth, sb.GroupLasso(groups=groups), seconds, coef[0])


def tuned_slope(shape):
    import sortedl1

    X, y, truth = scattered(*shape)
    folds = np.array([np.array_split(np.arange(len(y)), 10)], dtype=object)

    def peer():
        found = sortedl1.Slope().cv(X, y, predefined_folds=folds, q=[0.1])
        return sortedl1.Slope(alpha=found.alphas[0][np.argmin(found.means[0])]).fit(X, y).coef_

    tuned(shape, X, y, truth, sb.Slope(), *timed(peer, 0.3))


def cone_fit(shape):
    import cvxpy as cp

    n, p, kind, rho = shape
    rng = np.random.default_rng(0)
    X, w = design(rng, n, p, rho), np.zeros(p)
    if kind == "wedge":
        w[:40] = rng.choice([-1, 1], 40) * np.linspace(1, 0, 40)
        penalty, scales = Wedge(), cp.Variable(p)
        limits = [cp.diff(scales) <= 0]
    else:  # Every window of 5 or 20 neighbours is a ray.
        w[100:120], w[300:305] = rng.standard_normal(20), 1
        bands = [sparse.diags_array([1.0] * k, offsets=range(k), shape=(p - k + 1, p)) for k in (5, 20)]
        penalty = Cone(sparse.vstack(bands))
        scales, limits = cp.Variable(penalty.rays.shape[0], nonneg=True) @ penalty.rays, []
    y = noisy(rng, X @ w)
    alpha = grid(X, y, penalty)[0] / 10
    sb.solve(X[:20], y[:20], penalty, alpha)
    ours, fit = timed(lambda: sb.solve(X, y, penalty, alpha), 0.5)
    coef, bound = cp.Variable(p), cp.Variable(p)
    objective = cp.sum_squares(y - X @ coef) / (2 * n) + alpha * cp.sum(bound + scales) / 2
    limits.append(cp.SOC(bound + scales, cp.vstack([2 * coef, bound - scales]), axis=0))
    seconds, _ = timed(lambda: cp.Problem(cp.Minimize(objective), limits).solve(solver="CLARABEL"), 0.3)
    row(name(shape), ours, seconds, seconds / ours, f"{np.abs(fit.coef - coef.value).max():.0e}")


CONES = [
    (n, p, kind, rho) for kind in ("wedge", "windows") for n, p, rho in [(300, 1500, 0.5), (1000, 500, 0.9)]
]
PATH = ["Problem", "Ours at 1e-6, s", "Ours at 1e-4, s"]
RATIOS = ["Speed-up at 1e-6", "Speed-up at 1e-4"]
TUNED = ["Problem", "smallball, s", "Peer, s", "Speed-up", "Excess risk, ours / peer's"]
CASES = {
    "group": (group_path, SHAPES, [*PATH, "adelie, s", *RATIOS]),
    "slope": (slope_path, SHAPES, [*PATH, "sortedl1, s", *RATIOS]),
    "sparse-group": (sparse_group_path, SHAPES[:7], [*PATH, "skglm, s", *RATIOS]),
    "multi-task": (multi_task_path, TASKS, [*PATH, "scikit-learn, s", "celer, s", *RATIOS]),
    "tuned-group": (tuned_group, SHAPES, TUNED),
    "tuned-slope": (tuned_slope, SHAPES, TUNED),
    "cone": (cone_fit, CONES, ["Problem", "smallball, s", "cvxpy, s", "Speed-up", "Coefficients differ by"]),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run, shapes, columns = CASES[sys.argv[1]]
    header(*columns)
    for number in map(int, sys.argv[2:] or range(len(shapes))):
        run(shapes[number])
