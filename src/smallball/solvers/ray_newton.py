"""Least squares with a cone norm, by Newton's method in the amounts of its rays."""

from typing import Any

import numpy as np
from scipy import sparse

from .._types import Array
from ..penalties.cone import Cone
from ..penalties.rays import Bend, mix_rays
from ..problems import Candidate, Certificate, LeastSquares, Problem
from .base import Settings, Solver

# The longest side of a system to solve at every step.
LARGEST = 3000
# Newton steps in one call.
BURST = 30


class RayNewton(Solver):
    """For given scales the fit is a ridge regression, so only the scales are searched for."""

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, start)
        assert isinstance(problem.penalty, Cone)
        self.cone, self.amounts = problem.penalty, problem.penalty.amounts(start)
        self.roots = np.full(len(problem.data.y), np.sqrt(problem.data.weights))

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        if not isinstance(problem.penalty, Cone) or not isinstance(problem.data, LeastSquares):
            return "needs the squared loss and a cone norm"
        design = problem.data.design
        side = min(design.shape) if design.has_columns else design.shape[1]
        return "would solve too large a system" if side > LARGEST else None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        self.alpha = alphas[0]
        precision = min(1e-7, self.settings.target / (self.problem.null_objective or 1.0) / 10)
        self.amounts, steps, self.finished = mix_rays(
            self.cone.shares, self._ridge, self.amounts, precision, min(budget, BURST)
        )
        scales = self.amounts @ self.cone.shares
        self.w = scales * self._ridge(scales)[1]
        values = np.array([self.cone.bound(self.w, self.amounts)])
        return Candidate(alphas[:1], self.w[None], steps, exact=self.finished, penalty_values=values)

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        return int(self.finished)

    def _ridge(self, scales: Array) -> tuple[float, Array, Bend]:
        """The least ``2 loss(w) / alpha + sum(w^2 / scales)``, as `mix_rays` needs it."""
        data, alpha = self.problem.data, self.alpha
        design, (n, p) = data.design, data.design.shape
        support = np.flatnonzero(scales)
        spreads = np.sqrt(scales[support] / alpha)
        w = np.zeros(p)
        if p <= min(n, LARGEST) or not design.has_columns:
            gram = design.gram(data.weights)
            system = gram[np.ix_(support, support)] * np.outer(spreads, spreads) + np.eye(len(support))
            w[support] = spreads * np.linalg.solve(system, spreads * data.null.correlations[0, support])
            block = None
        else:
            block = design.columns(support) * self.roots * spreads[:, None]
            target = data.y * self.roots
            if len(support) <= n:
                system = block @ block.T + np.eye(len(support))
                w[support] = spreads * np.linalg.solve(system, block @ target)
            else:
                system = block.T @ block + np.eye(n)
                w[support] = spreads * (block @ np.linalg.solve(system, target))
        fit = data.evaluate(w[None])
        z = fit.correlations[0] / alpha
        z[support] = w[support] / scales[support]  # The same, without the cancellation in the residuals.

        def bend(rays: Any) -> Array:
            moves = (rays.toarray() if sparse.issparse(rays) else rays) * z
            if block is None:
                pulls = moves @ gram
                whole, cross = pulls @ moves.T, pulls[:, support] * spreads
            else:
                reach = np.flatnonzero(moves.any(axis=0))
                fits = moves[:, reach] @ design.columns(reach) * self.roots
                if len(support) > n:
                    return fits @ np.linalg.solve(system, fits.T) / alpha
                whole, cross = fits @ fits.T, fits @ block.T
            return (whole - cross @ np.linalg.solve(system, cross.T)) / alpha

        return 2 * fit.values[0] / alpha + w @ z, z, bend
