"""The Fantope: symmetric matrices with eigenvalues in [0, 1] and a given trace. It holds the projectors."""

from typing import Any, NamedTuple

import numpy as np

from . import progress
from ._admm import Admm
from ._linalg import soft_threshold
from ._types import Array

# The fewest iterations between two certificates.
BURST = 10
# The fewest variables by which a working set may grow.
GROWTH = 30
# The relative gap to which the first working sets are solved.
ROUGH = 3e-4
# Eigenvectors that are followed besides those in use.
SPARE = 6
# Beyond this many variables, the leading eigenvalues come from Lanczos iterations.
LARGEST_EXACT = 300


def project(matrix: Array, trace: int) -> Array:
    """The point of the Fantope that is nearest to a symmetric `matrix`."""
    return _projection(matrix, trace, None)[0]


def _projection(matrix: Array, trace: int, guess: Array | None) -> tuple[Array, Array]:
    """Also the next call's `guess` of the leading eigenvectors. One Krylov step from it spares the rest."""
    if guess is None or 6 * guess.shape[1] > len(matrix):
        values, vectors = np.linalg.eigh(matrix)
    else:
        basis = np.linalg.qr(np.hstack([guess, matrix @ guess]))[0]
        values, vectors = np.linalg.eigh(basis.T @ (matrix @ basis))
        vectors = basis @ vectors
    values = _capped(values, trace)
    used = vectors[:, values > 0]
    return (used * values[values > 0]) @ used.T, vectors[:, -used.shape[1] - SPARE :]


def _capped(values: Array, total: int) -> Array:
    """``clip(values - shift, 0, 1)`` of rising values, with the shift at which they add up to `total`."""
    values = values - values[-total]
    # The shift lies in [-1, 0], and the sum is linear in it between these corners.
    near = values[values > -1]
    corners = np.sort(np.clip(np.concatenate([near, near - 1]), -1, 0))[::-1]
    sums = np.clip(near - corners[:, None], 0, 1).sum(axis=1)
    return np.clip(values - np.interp(total, sums, corners), 0, 1)


def leading(matrix: Array, count: int) -> tuple[Array, Array]:
    """The largest eigenvalues of a symmetric matrix, rising, and their vectors."""
    if len(matrix) <= max(LARGEST_EXACT, 10 * count) or not matrix.any():
        values, vectors = np.linalg.eigh(matrix)
    else:
        from scipy.sparse.linalg import eigsh  # Slow to import, and rarely needed.

        start = np.random.default_rng(0).standard_normal(len(matrix))
        values, vectors = eigsh(matrix, count, which="LA", v0=start, ncv=2 * count + 30, tol=1e-10)
    return values[-count:], vectors[:, -count:]


class FantopeSolution(NamedTuple):
    """`matrix` is in the Fantope, on the variables `support`. The rest of the solution is zero."""

    support: Array
    matrix: Array
    objective: float
    gap: float


class FantopeSolver:
    """Maximizes ``<covariance, H> - alpha * sum(|H|)`` over the Fantope, each alpha from the one before.

    For any U with entries up to alpha, the sum of the leading eigenvalues of ``covariance - U`` bounds the
    maximum. ADMM runs on a working set of variables, which grows until that bound holds for all of them.
    """

    def __init__(self, covariance: Array, trace: int, start: Array) -> None:
        """`start` holds the leading eigenvectors of `covariance`."""
        self.covariance, self.trace, self.iterations = covariance, trace, 0
        self.active = np.argsort(-np.vecdot(start, start), kind="stable")[: GROWTH + 5 * trace]
        self.sparse = start[self.active] @ start[self.active].T
        #: The dual variable U, over alpha.
        self.signs = np.sign(self.sparse)
        self.explained = float(np.vdot(start, covariance @ start))
        self.rho = self.explained / trace

    def solve(self, alpha: float, target: float, max_iter: int) -> FantopeSolution:
        """To a duality gap of `target`, or as near as `max_iter` iterations come."""
        last, inner_target = self.iterations + max_iter, max(ROUGH * self.explained, target / 2)
        while True:
            solution = self._iterate(alpha, inner_target, last)
            spent = self.iterations >= last
            rest = np.setdiff1d(np.arange(len(self.covariance)), self.active)
            cross, pulls = self._cross(alpha, rest)
            # To first order, a variable's squared pull over the eigenvalue is what it would add.
            gains = np.vecdot(pulls, pulls) / self.eigenvalue
            if gains.sum() <= inner_target or spent:
                bound, gains = self._bound(alpha, rest, cross)
                gap = max(bound - solution.objective, 0)
                if gap <= target or spent:
                    return solution._replace(gap=gap)
                if gap <= 2 * inner_target:
                    inner_target = max(gap / 300, target / 2)
                    continue
            best = np.argsort(-gains, kind="stable")[: max(GROWTH, len(self.active) // 2)]
            best = best[gains[best] >= 1e-6 * gains.max(initial=0)]
            self._admit(alpha, rest[best], cross[best])

    def _iterate(self, alpha: float, target: float, last: int) -> FantopeSolution:
        covariance = self.covariance[np.ix_(self.active, self.active)]
        guess: Any = None

        def least(b: Array, rho: float) -> Array:
            nonlocal guess
            projection, guess = _projection(b.reshape(covariance.shape) + covariance / rho, self.trace, guess)
            return projection.ravel()

        admm = Admm(soft_threshold, None, least, self.sparse.ravel(), alpha * self.signs.ravel(), self.rho)
        admm.restart(alpha)
        while True:
            iterations = min(BURST + admm.spent // 10, last - self.iterations)
            admm.run(iterations)
            self.iterations += iterations
            self.sparse, dual = (_symmetric(flat, len(covariance)) for flat in (admm.parts, admm.dual))
            values, self.vectors = leading(covariance - dual, self.trace)
            # The dual solution's eigenvectors join the guess, so that a missed direction is found.
            guess = np.hstack([guess, self.vectors])
            solution = self._feasible(0.0, guess, alpha, values.sum())
            # Thresholding never clears the diagonal, so variables of next to no weight are left out by trial.
            for share in (10, 1, 0.1) if solution.gap <= 3 * target else ():
                trial = self._feasible(share * target / self.explained, guess, alpha, values.sum())
                if trial.gap <= target:
                    solution = trial
                    break
            progress.report("alpha {:.3g}: {} variables, gap {:.1e}", alpha, len(self.active), solution.gap)
            if solution.gap <= target or self.iterations >= last:
                break
        self.signs, self.rho = np.clip(dual / (alpha or 1.0), -1, 1), admm.rho
        self.eigenvalue = max(values[0] + alpha, 1e-300)
        return solution

    def _feasible(self, least_weight: float, guess: Array, alpha: float, bound: float) -> FantopeSolution:
        """A point of the Fantope near the iterate, on the variables whose diagonal exceeds `least_weight`."""
        used = np.flatnonzero(self.sparse.diagonal() > least_weight)
        used = used if len(used) >= self.trace else np.arange(len(self.sparse))
        support = self.active[used]
        matrix = _projection(self.sparse[np.ix_(used, used)], self.trace, guess[used])[0]
        objective = np.vdot(self.covariance[np.ix_(support, support)], matrix) - alpha * np.abs(matrix).sum()
        return FantopeSolution(support, matrix, float(objective), bound - objective)

    def _cross(self, alpha: float, rest: Array) -> tuple[Array, Array]:
        """The block of U between `rest` and the working set that best cancels their pull on the solution."""
        block, vectors = self.covariance[np.ix_(rest, self.active)], self.vectors
        cross, goal = np.clip(block, -alpha, alpha), block @ vectors
        rows, ahead = np.arange(len(rest)), cross.copy()
        for k in range(60):  # Accelerated projected gradient, on the rows that still pull.
            following = np.clip(ahead + (goal[rows] - ahead @ vectors) @ vectors.T, -alpha, alpha)
            ahead = following + k / (k + 3) * (following - cross[rows])
            cross[rows] = following
            if k % 10 == 9:
                pulling = np.abs(goal[rows] - following @ vectors).max(axis=1) > 1e-6 * alpha
                rows, ahead = rows[pulling], ahead[pulling]
        return cross, goal - cross @ vectors

    def _bound(self, alpha: float, rest: Array, cross: Array) -> tuple[float, Array]:
        """The dual objective over all variables, and how much each of `rest` takes part in it."""
        inside, outside = np.ix_(self.active, self.active), np.ix_(rest, self.active)
        matrix = soft_threshold(self.covariance, alpha)
        np.fill_diagonal(matrix, self.covariance.diagonal() - alpha)
        matrix[inside] = self.covariance[inside] - alpha * self.signs
        matrix[outside] = matrix.T[outside] = self.covariance[outside] - cross
        values, vectors = leading(matrix, self.trace)
        return float(values.sum()), np.vecdot(vectors[rest], vectors[rest])

    def _admit(self, alpha: float, new: Array, cross: Array) -> None:
        corner = np.clip(self.covariance[np.ix_(new, new)], -alpha, alpha)
        np.fill_diagonal(corner, alpha)
        self.signs = np.block([[alpha * self.signs, cross.T], [cross, corner]]) / (alpha or 1.0)
        self.sparse, self.active = np.pad(self.sparse, (0, len(new))), np.append(self.active, new)


def _symmetric(flat: Array, size: int) -> Array:
    matrix = flat.reshape(size, size)
    return (matrix + matrix.T) / 2
