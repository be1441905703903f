"""Denoising with an exact prox."""

import numpy as np

from .._types import Array
from ..designs.identity import is_identity
from ..problems import Candidate, Certificate, LeastSquares, Problem
from .base import Solver, has_cheap_prox


def is_denoising(problem: Problem) -> bool:
    data = problem.data
    return isinstance(data, LeastSquares) and is_identity(data.design) and np.ndim(data.weights) == 0


class Direct(Solver):
    """With the identity as the design, the solution is the prox of y."""

    costly = True

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        lifted = (
            problem.penalty.lift(problem.dim) and problem.penalty.count(np.zeros((1, problem.dim))) is None
        )
        if is_denoising(problem) and has_cheap_prox(problem) and not lifted:
            return None
        return "needs the identity as the design, and a cheap prox"

    def propose(self, alphas: Array, budget: int) -> Candidate:
        data = self.problem.data
        self.w = self.problem.penalty.prox(data.y, float(alphas[0] / data.weights))
        return Candidate(alphas[:1], self.w[None], exact=True)

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        return 1
