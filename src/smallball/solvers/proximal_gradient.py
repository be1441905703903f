"""Accelerated proximal gradient: the solver of last resort for any penalty with a prox."""

import numpy as np

from .._linalg import largest_eigenvalue
from .._types import Array
from ..penalties import Penalty
from ..problems import Candidate, LeastSquares, Problem
from .base import Settings, Solver, burst


class ProximalGradient(Solver):
    """FISTA, restarted when momentum points uphill, with a step that follows the local curvature."""

    costly = True

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, start)
        self.step, self.alpha = self._first_step(), np.nan

    def _first_step(self) -> float:
        data = self.problem.data
        n, p = data.design.shape
        if p <= min(n, data.design.gram_limit):
            data.design.gram(data.weights)  # From here on the data term evaluates through it.
        curvature = largest_eigenvalue(
            lambda v: data.design.rmatvec(data.design.matvec(v) * data.weights), p, 2
        )
        return 1 / (curvature or 1.0)

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        if not isinstance(problem.data, LeastSquares):
            return "needs the squared loss"
        return "needs a penalty with `prox`" if type(problem.penalty).prox is Penalty.prox else None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        if alphas[0] != self.alpha:
            self.alpha, self.momentum, self.spent = alphas[0], 1.0, 0
            self.z = self._correlations(self.w)
            self.ahead, self.z_ahead = self.w, self.z
        iterations = burst(self.spent, budget, 2 if self.settings.statistical else 5)
        for _ in range(iterations):
            self._iterate()
        self.spent += iterations
        return Candidate(alphas[:1], self.w[None], iterations, evaluation=self.evaluation)

    def fork(self, problem: Problem, settings: Settings) -> Solver:
        twin = self._continued(problem, settings)
        twin.alpha = np.nan
        return twin

    def _prox(self, v: Array, step: float) -> Array:
        return self.problem.penalty.prox(v, step)

    def _correlations(self, w: Array) -> Array:
        data = self.problem.data
        self.evaluation = data.evaluate(w[None]) if w.any() else data.null
        return self.evaluation.correlations[0]

    def _iterate(self) -> None:
        while True:
            w = self._prox(self.ahead + self.step * self.z_ahead, self.step * self.alpha)
            z, move = self._correlations(w), w - self.ahead
            length, bend = move @ move, move @ (self.z_ahead - z)
            if not bend * self.step > length or length <= 1e-28 * (w @ w):
                break
            self.step = 0.8 * length / bend
        if move @ (w - self.w) < 0:
            self.momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * self.momentum**2)) / 2
        push = (self.momentum - 1) / following
        # Correlations are linear in w, so those of the extrapolated point need no product.
        self.ahead, self.z_ahead = w + push * (w - self.w), z + push * (z - self.z)
        self.w, self.z, self.momentum = w, z, following
        if bend > 0:
            self.step *= 1.05
