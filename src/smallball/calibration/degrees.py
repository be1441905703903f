"""Degrees of freedom: the trace of the derivative of the fitted values in the response."""

from dataclasses import replace

import numpy as np

from .._types import Array
from ..problems import DataTerm, LeastSquares, Problem
from ..problems.setup import expand
from ..solvers import Driver, Settings, Stretch

# The largest support on which the trace is computed rather than estimated.
LARGEST_TRACE = 1500
# The rows that probes should add up to, and the most probes that are worth their refits.
PROBED_ROWS, MOST_PROBES = 2000, 8


class Degrees:
    """Degrees of freedom of the penalized part: exact where the penalty knows them, else from probes."""

    def __init__(self, problem: Problem, settings: Settings, rng: np.random.Generator) -> None:
        self.problem, self.settings, self.rng = problem, settings, rng
        self.probes: Array | None = None

    def __call__(self, stretch: Stretch) -> Array:
        df = stretch.df if stretch.df is not None else stretch.problem.penalty.count(stretch.coefs)
        if df is None:
            df = np.array([self._one(stretch, i) for i in range(len(stretch.alphas))])
        data = self.problem.data
        return np.clip(df, 0, len(data.y) - data.n_free)

    def _one(self, stretch: Stretch, i: int) -> float:
        w, alpha, part = stretch.coefs[i], stretch.alphas[i], stretch.problem
        if not w.any():
            return 0.0
        curved = part.penalty.curvature(w)
        if curved is not None and len(curved[0]) <= LARGEST_TRACE:
            return _trace(part.data.quadratic(w), curved[0], alpha * curved[1])
        return self._probe(expand(w, part.columns, self.problem.dim), alpha, stretch.losses[i])

    def _probe(self, w: Array, alpha: float, loss: float) -> float:
        """Refit after a small random push to y. The same pushes serve the whole path, which keeps it smooth."""
        data = self.problem.data.quadratic(w)
        n = len(data.y)
        if self.probes is None:
            count = min(MOST_PROBES, -(-PROBED_ROWS // n))
            self.probes = random_rows(self.rng.choice([-1.0, 1.0], (count, n)), self.problem.data.y)
            self.responses = np.zeros((count, len(w)))
        size = np.sqrt(2 * max(loss, 1e-10 * self.problem.null_objective)) / 20
        settings = replace(self.settings, target=min(self.settings.target, 1e-2 * size**2))
        pushes = self.probes / np.sqrt(data.weights * n)
        for k, push in enumerate(pushes):
            pushed = LeastSquares(data.design, data.y + size * push, data.weights, data.n_free)
            driver = Driver(Problem(pushed, self.problem.penalty), settings, w + size * self.responses[k])
            self.responses[k] = (driver.solve(alpha) - w) / size
        return float(n * np.vecdot(pushes * data.weights, data.design.matvec(self.responses)).mean())


def random_rows(draws: Array, y: Array) -> Array:
    """Deal the columns of `draws` to the rows by the rank of y, so that the order of rows does not matter."""
    dealt = np.empty_like(draws)
    dealt[:, np.argsort(y, kind="stable")] = draws
    return dealt


def _trace(data: DataTerm, support: Array, hessian: Array) -> float:
    gram = data.design.known_gram(data.weights)
    if gram is None:
        gram = data.restrict(support).design.gram(data.weights)
    else:
        gram = gram[np.ix_(support, support)]
    system = gram + (np.diag(hessian) if hessian.ndim == 1 else hessian)
    system[np.diag_indices_from(system)] *= 1 + 1e-12  # Duplicated columns make it singular.
    return float(np.trace(np.linalg.solve(system, gram)))
