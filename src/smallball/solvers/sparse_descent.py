"""Coordinate descent on the columns of a sparse design, for active sets too large for a Gram matrix."""

import numpy as np
from scipy import sparse

from .._jit import kernel
from .._linalg import orthonormalize
from .._types import Array
from ..penalties.coordinatewise import Coordinatewise
from ..problems import Candidate, Certificate, LeastSquares, Problem
from .base import Settings, Solver

# Alphas for one certificate, and the entries that one call may visit: about a second of work.
AHEAD, BURST = 4, 5 * 10**8
# Columns within this share of entering are swept along with those in use.
NEAR = 0.95


class SparseDescent(Solver):
    """Sweeps with momentum between them, each alpha started from a line through the last two solutions."""

    follows_path = True

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, np.array(start))
        data = problem.data
        form = data.design.sparse_form()
        assert form is not None
        matrix, roots = form.matrix, np.full(len(data.y), np.sqrt(data.weights))
        values = matrix.data * roots[matrix.indices] * np.repeat(form.factor, np.diff(matrix.indptr))
        self.matrix = sparse.csc_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
        self.rows, self.starts = matrix.indices.astype(np.uint32), matrix.indptr.astype(np.uint64)
        # The projection is never applied to a column. Its effect on the residual is tracked on the side.
        self.basis = (orthonormalize(form.basis, data.weights)[0] if len(form.basis) else form.basis) * roots
        self.loadings = np.ascontiguousarray(self.matrix.T @ self.basis.T)
        squares = np.bincount(
            np.repeat(np.arange(problem.dim), np.diff(matrix.indptr)), values**2, problem.dim
        )
        left = squares - (self.loadings**2).sum(axis=1)
        self.squares, self.y = np.where(left > 1e-12 * squares, left, 0.0), data.y * roots
        self.precision = 1.0
        self.alphas, self.before = np.zeros(2), self.w.copy()

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        if not isinstance(problem.penalty, Coordinatewise) or not isinstance(problem.data, LeastSquares):
            return "needs the squared loss and an l1 or elastic-net penalty"
        return "needs a sparse design" if problem.data.design.sparse_form() is None else None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        penalty, coefs, spent = self.problem.penalty, [], 0
        assert isinstance(penalty, Coordinatewise)
        (a, b), factors = penalty.shares, penalty.factors(self.problem.dim)
        squares = np.where(factors < np.inf, self.squares, 0.0)
        raw = self.y - self.matrix @ self.w
        residual, residual_before = np.concatenate([raw, self.basis @ raw]), None
        for alpha in alphas[:AHEAD]:
            older, last = self.alphas
            start = self.w.copy(), residual.copy()
            if 0 < last - alpha <= 2 * (older - last):
                if residual_before is None:
                    raw = self.y - self.matrix @ self.before
                    residual_before = np.concatenate([raw, self.basis @ raw])
                push = (last - alpha) / (older - last)
                self.w, residual = (
                    self.w + push * (self.w - self.before),
                    residual + push * (residual - residual_before),
                )
            most = min(budget, max(20, BURST // (len(self.rows) + 1)))
            sweeps = _descend(
                self.starts,
                self.rows,
                self.matrix.data,
                self.loadings,
                squares,
                factors,
                bool(penalty.positive),
                a * alpha,
                b * alpha,
                self.w,
                residual,
                self.settings.target * self.precision,
                most,
            )
            if alpha != last:
                self.alphas, (self.before, residual_before) = np.array([last, alpha]), start
            coefs.append(self.w.copy())
            spent += sweeps
            if sweeps >= most:
                break
        return Candidate(alphas[: len(coefs)], np.array(coefs), spent)

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        if passed < len(candidate.alphas):
            self.w, self.alphas = candidate.coefs[passed].copy(), np.zeros(2)
            self.precision = max(self.precision / 2, 1e-6)
        return passed


@kernel
def _descend(
    starts: Array,
    rows: Array,
    values: Array,
    loadings: Array,
    squares: Array,
    factors: Array,
    positive: bool,
    l1: float,
    l2: float,
    w: Array,
    residual: Array,
    target: float,
    most: int,
) -> int:
    """Sweep until the gap is likely below `target`, and return the number of sweeps.

    `residual` is that of the unprojected columns, followed by its components along the basis.
    """
    p, q = loadings.shape
    n = len(residual) - q
    near, last_w, last_residual = np.arange(p), w.copy(), residual.copy()
    count, whole, streak, objective = p, True, 0, np.inf
    for sweep in range(most):
        worst = size = value = 0.0
        kept = 0
        for i in range(p if whole else count):
            j = i if whole else near[i]
            if squares[j] == 0:
                w[j] = 0
                continue
            g = 0.0
            for k in range(starts[j], starts[j + 1]):
                g += values[k] * residual[rows[k]]
            for b in range(q):
                g -= loadings[j, b] * residual[n + b]
            pull, threshold = g + squares[j] * w[j], l1 * factors[j]
            if w[j] == 0 and last_w[j] == 0 and abs(pull) < NEAR * threshold:
                continue
            near[kept] = j
            kept += 1
            new = max(pull - threshold, 0.0) + (0.0 if positive else min(pull + threshold, 0.0))
            new /= squares[j] + l2 * factors[j]
            change, scale = new - w[j], factors[j] if factors[j] > 0 else 1.0
            size += scale * abs(new)
            value += factors[j] * abs(new) * (l1 + l2 / 2 * abs(new))
            if change != 0:
                w[j] = new
                worst = max(worst, abs(change) * (squares[j] + l2 * factors[j]) / scale)
                for k in range(starts[j], starts[j + 1]):
                    residual[rows[k]] -= change * values[k]
                for b in range(q):
                    residual[n + b] -= change * loadings[j, b]
        count, settled = kept, worst * size <= target
        if (settled and whole) or sweep == most - 1:
            return sweep + 1
        whole = settled

        for i in range(n):
            value += residual[i] ** 2 / 2
        for b in range(q):
            value -= residual[n + b] ** 2 / 2
        streak, objective = 0 if value > objective or settled else streak + 1, value
        # A sweep gains more than a gradient step, so full momentum overshoots until progress proves slow.
        push = min(max(streak - 1, 0) / (streak + 2), max(0.75, 1 - 12 / (streak + 1)))
        for i in range(count):
            j = near[i]
            w[j], last_w[j] = w[j] + push * (w[j] - last_w[j]), w[j]
        for i in range(n + q):
            residual[i], last_residual[i] = residual[i] + push * (residual[i] - last_residual[i]), residual[i]
    return most
