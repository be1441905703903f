"""Exact solutions of the lasso and the elastic net from the Gram matrix."""

import numpy as np

from .._types import Array
from ..penalties.coordinatewise import Coordinatewise
from ..problems import Candidate, Certificate, LeastSquares, Problem
from .active_set_kernel import follow
from .base import Solver

# Rounds in one call of the kernel, times the squared dimension: about a second of work.
BURST = 2 * 10**9


class ActiveSet(Solver):
    """Solves the linear system of the current signs, with a Cholesky factor updated as columns come and go.

    Correlation between columns costs it nothing.
    """

    follows_path = True

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        if not isinstance(problem.penalty, Coordinatewise) or not isinstance(problem.data, LeastSquares):
            return "needs the squared loss and an l1 or elastic-net penalty"
        design = problem.data.design
        form = design.sparse_form()
        small = problem.dim <= design.gram_limit
        if not (small or (design.has_columns and (form is None or problem.dim**2 <= 10 * form.matrix.nnz))):
            return "would need a Gram matrix far larger than the design"
        return None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        data, penalty, dim = self.problem.data, self.problem.penalty, self.problem.dim
        assert isinstance(data, LeastSquares)
        assert isinstance(penalty, Coordinatewise)
        a, b = penalty.shares
        self.w = np.array(self.w)
        coefs = np.zeros((len(alphas), dim))
        rank = dim if b and alphas[0] else min(dim, len(data.y) + 1)
        self.solved, rounds = follow(
            np.ascontiguousarray(data.gram),
            np.array(data.null.correlations, order="C"),
            np.sqrt(2 * self.problem.null_objective),
            penalty.factors(dim),
            bool(penalty.positive),
            a * alphas,
            b * alphas,
            self.w,
            coefs,
            np.empty((rank, rank + 8)),
            budget,
            max(20, BURST // dim**2),
        )
        if not self.solved:
            return Candidate(alphas[:1], self.w[None], rounds)
        return Candidate(alphas[: self.solved], coefs[: self.solved], rounds, exact=True)

    def cheap_depth(self) -> float:
        return 1e-6 * self.problem.top if self.problem.dim <= self.problem.data.design.gram_limit else np.inf

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        return self.solved
