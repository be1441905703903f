"""The lasso's rules in simulation: excess risk beside cross-validation, and false alarms on pure noise.

python benchmarks/lasso_statistics.py risk|alarms
"""

import sys

import numpy as np
import problems
from harness import geometric_mean, header, row
from sklearn.model_selection import KFold

import smallball as sb

SEEDS, RUNS = range(1000, 1040), 1000


def cross_validated(X, y):
    """The lasso at the least 10-fold error, on 100 alphas down to 1e-3 of the top."""
    options = {"fit_intercept": True, "standardize": True}
    whole = sb.path(X, y, sb.penalties.L1(), eps=1e-3, **options)
    errors = 0
    for train, test in KFold(10).split(X):
        fold = sb.path(X[train], y[train], sb.penalties.L1(), whole.alphas, **options)
        errors += ((y[test] - fold.coefs @ X[test].T - fold.intercepts[:, None]) ** 2).sum(axis=1)
    return whole.coefs[np.argmin(errors)]


def risk():
    header("Problem", "Excess risk / cross-validation's")
    for name in problems.GAUSSIAN:
        ratios = []
        for seed in SEEDS:
            X, y, truth, rho = problems.gaussian(name, seed)
            ours, theirs = sb.Lasso().fit(X, y).coef_, cross_validated(X, y)
            ratios.append(problems.excess_risk(ours, truth, rho) / problems.excess_risk(theirs, truth, rho))
        row(name, f"{geometric_mean(ratios):.3f}")


def alarms():
    rng, n, p = np.random.default_rng(0), 100, 300
    noises = {
        "Gaussian": lambda X: rng.standard_normal(n),
        "t3": lambda X: rng.standard_t(3, n),
        "log-normal": lambda X: rng.lognormal(size=n),
        "heteroscedastic": lambda X: np.abs(X[:, 0]) * rng.standard_normal(n),
        "t3, on a t3 design": lambda X: rng.standard_t(3, n),
    }
    header("Noise", "Runs that select anything")
    for name, noise in noises.items():
        designs = (rng.standard_t(3 if "design" in name else 1e9, (n, p)) for _ in range(RUNS))
        row(name, f"{np.mean([sb.Lasso('noise').fit(X, noise(X)).coef_.any() for X in designs]):.1%}")


if __name__ == "__main__":
    {"risk": risk, "alarms": alarms}[sys.argv[1]]()
