"""The excess risk of alpha="auto" over that of the best alpha on a grid, for every convex penalty.

python benchmarks/penalty_risk.py [SEEDS [NAME ...]]
"""

import sys

import numpy as np
from catalogue_problems import NAMES, draw
from harness import geometric_mean, header, row

import smallball as sb
from smallball.fitting import start_walk
from smallball.problems import Setup

SIDE, ROWS = 12, 120


def solver(X, y, penalty):
    chosen = start_walk(Setup(X, y, penalty).problem, 1e-6, 1).driver.solver
    return type(chosen).__name__


def ratio(penalty, X, y, truth):
    fit = sb.solve(X, y, penalty)
    grid = sb.path(X, y, penalty, fit.alpha * np.geomspace(20, 1 / 20, 25), tol=1e-4)
    return np.sum((fit.coef - truth) ** 2) / np.sum((grid.coefs - truth) ** 2, axis=1).min()


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    header("Penalty", "Structure", "Solver", "Ratio")
    for name in sys.argv[2:] or NAMES:
        ratios = []
        for seed in range(seeds):
            penalty, structure, X, y, truth = draw(name, SIDE, ROWS, seed)
            ratios.append(ratio(penalty, X, y, truth))
        row(name, structure, solver(X, y, penalty), f"{geometric_mean(ratios):.2f}")
