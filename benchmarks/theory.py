"""How well the theory's predictions and bounds hold, and what they cost.

python benchmarks/theory.py {bounds,transition,error,coverage,widths,diagnose}
python benchmarks/theory.py real FOLDER     # NAME.npz files that hold X and y
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import problems
from harness import header, row, timed

import smallball as sb
from smallball import penalties as P
from smallball import theory as T


def structured(kind, size, rng):
    """A penalty, and a truth with `size` non-zeros, groups or rank."""
    if kind == "nuclear":
        return P.Nuclear((8, 10)), (rng.standard_normal((8, size)) @ rng.standard_normal((size, 10))).ravel()
    penalty, active = (P.L1(), size) if kind == "l1" else (P.Group(np.arange(300) // 5), 5 * size)
    return penalty, rng.choice([-1, 1], 300) * rng.uniform(0.5, 1.5, 300) * (np.arange(300) < active)


def transition(only=None, runs=24):
    """The 50% point of exact recovery. Each run adds rows to one design until `interpolate` succeeds."""
    header("Penalty", "Structure", "Predicted rows", "Measured", "Ratio", "Recovered at the 95% prediction")
    rng = np.random.default_rng(0)
    for kind, size in [
        ("l1", 3),
        ("l1", 10),
        ("l1", 40),
        ("group", 2),
        ("group", 8),
        ("nuclear", 1),
    ]:
        if only not in (None, kind):
            continue
        penalty, w = structured(kind, size, rng)
        predicted, needed = T.sample_size(penalty, w).value, []
        for _ in range(runs):
            X = rng.standard_normal((len(w), len(w)))
            low, high = int(predicted / 3), min(int(predicted * 2), len(w))
            while high - low > 1:
                n = (low + high) // 2
                error = np.linalg.norm(sb.interpolate(X[:n], X[:n] @ w, penalty, tol=1e-5).coef - w)
                low, high = (low, n) if error < 1e-3 * np.linalg.norm(w) else (n, high)
            needed.append(high)
        safe = np.mean(np.less_equal(needed, T.sample_size(penalty, w, probability=0.95).value))
        row(kind, size, int(predicted), np.median(needed), predicted / np.median(needed), f"{safe:.0%}")


def error(runs=60):
    header("Columns", "Non-zeros", "Noise", "Rows", "Predicted error", "Measured", "Ratio")
    rng = np.random.default_rng(0)
    for dim, nonzeros, noise, sizes in [
        (1000, 10, 1.0, [80, 100, 200, 400]),
        (300, 30, 0.1, [130, 200, 1000]),
        (5000, 5, 0.5, [80, 300]),
    ]:
        w = 1.0 * (np.arange(dim) < nonzeros)
        for n in sizes:
            prediction, errors = T.predicted_error(P.L1(), w, n, noise=noise), []
            for _ in range(runs):
                X = rng.standard_normal((n, dim))
                fit = sb.solve(X, X @ w + noise * rng.standard_normal(n), P.L1(), prediction.alpha)
                errors.append(np.linalg.norm(fit.coef - w))
            row(
                dim, nonzeros, noise, n, prediction.value, np.mean(errors), prediction.value / np.mean(errors)
            )


def student(rng, shape, freedom):
    """Student's t, scaled to variance 1."""
    return rng.standard_t(freedom, shape) * np.sqrt(1 - 2 / freedom)


def bounds(runs=200):
    header("Bound", "Setting", "Stated failure rate", "Failures", "Median error / bound")
    rng = np.random.default_rng(0)

    def report(name, setting, probability, ratios):
        failures = f"{np.sum(np.greater(ratios, 1))} of {len(ratios)}"
        row(name, setting, f"{1 - probability:.3f}", failures, float(np.median(ratios)))

    def gaussian(rng, n, dim):
        return rng.standard_normal((n, dim)), rng.standard_normal(n)

    def heavy(rng, n, dim):
        return student(rng, (n, dim), 6), student(rng, n, 3)

    def errors(sampler, n, w, fit):
        samples = (sampler(rng, n, len(w)) for _ in range(runs))
        return np.array([np.linalg.norm(fit(X, X @ w + noise).coef - w) for X, noise in samples])

    sparse, kurtosis_six = np.r_[1.0, 1, np.zeros(38)], T.paley_zygmund(6**0.25, 0.45)
    light, simulated = (
        T.GaussianData(5000, 40),
        T.SimulatedData(20000, 3, partial(heavy, dim=3), kurtosis_six),
    )
    for name, penalty, w, data, sampler, options in [
        ("l1, Gordon", P.L1(), sparse, light, gaussian, {"k": 17 / 7}),
        ("group, Gordon", P.Group(np.arange(40) // 2), sparse, light, gaussian, {"k": 17 / 7}),
        ("nuclear, Gordon", P.Nuclear((5, 8)), sparse, light, gaussian, {"k": 17 / 7}),
        ("l1, counting", P.L1(), 9 * sparse[:4], T.GaussianData(60000, 4), gaussian, {"method": "counting"}),
        ("l1, t6 rows, t3 noise", P.L1(), 9 * sparse[:3], simulated, heavy, {"k": 17 / 7}),
    ]:
        bound = T.error_bound(penalty, data, w, **options)
        found = errors(sampler, data.n, w, partial(sb.solve, penalty=penalty, alpha=bound.alpha))
        report("`error_bound`", f"{name}, {data.n:,} x {data.dim}", bound.probability, found / bound.value)
    for name, data, sampler in [("Gaussian", light, gaussian), ("t6 rows, t3 noise", simulated, heavy)]:
        bound = T.erm_bound(data)
        found = errors(sampler, data.n, sparse[: data.dim], partial(sb.solve, penalty=P.L1(), alpha=0))
        report("`erm_bound`", f"{name}, {data.n:,} x {data.dim}", bound.probability, found / bound.value)
    for name, method, n, dim, sampler in [
        ("Gaussian", "gordon", 200, 40, gaussian),
        ("t6", "contraction", 20000, 3, heavy),
    ]:
        bound = T.smallest_singular_value(n, dim, kurtosis_six, method=method)
        least = [np.linalg.norm(sampler(rng, n, dim)[0], -2) / np.sqrt(n) for _ in range(runs)]
        report(
            "`smallest_singular_value`",
            f"{name}, {n:,} x {dim}",
            bound.probability,
            bound.value / np.array(least),
        )

    X, w = problems.correlated(rng, 100, 300, 0.5), problems.sparse_truth(rng, 300, 5)
    alpha, noises = T.noise_alpha(X, P.L1()), rng.standard_normal((20 * runs, 100))
    sizes = P.L1().dual_norms(noises @ X / 100)
    report("`noise_alpha`", "l1, 100 x 300", alpha.probability, sizes / alpha.value)
    ratios = [
        np.linalg.norm(X @ (sb.solve(X, X @ w + noise, P.L1(), size).coef - w))
        / 10
        / T.slow_rate_bound(size, np.abs(w).sum())[0].value
        for noise, size in zip(noises[: 5 * runs], sizes, strict=False)
    ]
    report("`slow_rate_bound`", "l1, 100 x 300", 1, ratios)


# Rows, columns, non-zeros, correlation, and the estimator.
COVERAGE = [
    (200, 1000, 10, 0.5, sb.Lasso),
    (200, 1000, 10, 0.9, sb.Lasso),
    (200, 1000, 200, 0.5, sb.Lasso),
    (100, 300, 5, 0.0, sb.Lasso),
    (50, 500, 3, 0.3, sb.Lasso),
    (100, 300, 5, 0.5, partial(sb.Lasso, "noise")),
    (100, 300, 5, 0.5, sb.ElasticNet),
    (100, 400, 100, 0.5, sb.Ridge),
    (1000, 100, 10, 0.5, sb.Lasso),
    (60, 10, 3, 0.5, sb.Lasso),
    (300, 100, 50, 0.5, sb.Ridge),
]


def coverage(part=":", runs=300):
    """`part` is a slice of the cases, such as 0:4."""
    header("Estimator", "Rows x columns", "Non-zeros", "Correlation", "Gaussian noise", "t5 noise")
    for n, p, nonzeros, rho, make in COVERAGE[slice(*(int(end) if end else None for end in part.split(":")))]:
        rng, covered = np.random.default_rng(n + p), np.zeros(2)
        for _ in range(runs):
            X, w = problems.correlated(rng, n, p, rho), problems.sparse_truth(rng, p, nonzeros)
            for k, noise in enumerate([rng.standard_normal(n), student(rng, n, 5)]):
                model = make().fit(X, X @ w + noise)
                risk = 1 + problems.excess_risk(model.coef_, w, rho) + model.intercept_**2
                covered[k] += model.risk_interval_[0] <= risk <= model.risk_interval_[1]
        row(f"`{make()}`", f"{n} x {p}", nonzeros, rho, *(f"{share:.0%}" for share in covered / runs))


def real(folder, splits=40):
    """The test error has noise of its own, which the last column adds to the interval."""
    header("Data", "Training rows", "Test rows", "Covered", "Allowing for the test set's noise")
    shares = []
    for file in sorted(Path(folder).glob("*.npz")):
        with np.load(file) as data:
            X, y = data["X"].astype(float), data["y"]
        n, covered = min(3 * len(y) // 4, 400), np.zeros(2)
        for seed in range(splits):
            train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [n])
            model = sb.Lasso().fit(X[train], y[train])
            errors = (y[test] - model.predict(X[test])) ** 2
            low, high = np.log(np.divide(model.risk_interval_, errors.mean()))
            own = 1.645 * errors.std() / errors.mean() / np.sqrt(len(test))
            covered += low <= 0 <= high, abs(low + high) / 2 <= np.hypot((high - low) / 2, own)
        shares.append(covered / splits)
        row(file.stem, n, len(y) - n, *(f"{share:.0%}" for share in shares[-1]))
    row("mean", "", "", *(f"{share:.0%}" for share in np.mean(shares, axis=0)))


def widths(dim=10_000):
    header("Penalty", "Width", "Standard error", "Seconds")
    groups, variances = np.arange(dim) // 10, np.linspace(0.5, 2, dim)
    cases = {
        name: (penalty, {})
        for name, penalty in {
            "l1": P.L1(),
            "l2": P.L2(),
            "l1.5": P.Lp(1.5),
            "weak l1": P.WeakLp(1),
            "group": P.Group(groups),
            "sparse group": P.SparseGroup(groups),
            "slope": P.Slope(),
            "elastic net": P.ElasticNet(),
            "wedge": P.Wedge(),
            "total variation": P.TV(),
            "nuclear, 100 x 100": P.Nuclear((100, 100)),
        }.items()
    }
    cases["l1, unequal variances"] = P.L1(), {"cov": variances}
    cases["slope, unequal variances"] = P.Slope(), {"cov": variances}
    cases["l1, localized"] = P.L1(), {"rho": 5, "r": 1}
    cases["slope, localized"] = P.Slope(), {"rho": 20, "r": 1}
    for name, (penalty, options) in cases.items():
        seconds, width = timed(partial(T.gaussian_width, penalty, dim, **options), 0.3)
        row(name, f"{width:.4g}", f"{width.stderr / width.value:.2%}" if width.stderr else "formula", seconds)


def diagnose():
    header("Estimator", "Rows x columns", "Fit, s", "`diagnose`, s", "Ratio")
    for make, shape in [(sb.Lasso, shape) for shape in problems.SHAPES] + [(sb.Ridge, problems.SHAPES[2])]:
        X, y, _ = problems.regression(*shape)
        fitting, model = timed(partial(make().fit, X, y), 0.6)
        seconds, _ = timed(partial(sb.diagnose, model, X, y), 0.9)
        row(f"`{model}`", f"{shape[0]:,} x {shape[1]:,}", fitting, seconds, seconds / fitting)


if __name__ == "__main__":
    cases = [bounds, transition, error, coverage, real, widths, diagnose]
    {case.__name__: case for case in cases}[sys.argv[1]](*sys.argv[2:])
