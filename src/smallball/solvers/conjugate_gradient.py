"""Ridge for designs too large to decompose."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from .._types import Array
from ..problems import Candidate, Certificate, Problem
from .base import Solver
from .spectral import ridge_scales

BURST = 200
# Relative to the null correlations. Ridge's gap is quadratic in the error, so it alone would stop too soon.
PRECISION = 1e-7


class ConjugateGradient(Solver):
    """Conjugate gradients on the normal equations."""

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        return "needs the squared loss and a ridge penalty" if ridge_scales(problem) is None else None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        data, scales, alpha = self.problem.data, ridge_scales(self.problem), alphas[0]
        assert scales is not None
        products = 0

        def normal(v: Array) -> Array:
            nonlocal products
            products += 1
            return data.design.rmatvec(data.design.matvec(v * scales) * data.weights) * scales + alpha * v

        target = data.null.correlations[0] * scales
        enough = min(np.sqrt(alpha * self.settings.target), PRECISION * np.linalg.norm(target))
        start = np.divide(self.w, scales, out=np.zeros(len(scales)), where=scales > 0)
        operator = LinearOperator((len(scales),) * 2, normal, dtype=float)
        v, self.unfinished = cg(operator, target, start, rtol=1e-14, atol=enough, maxiter=min(budget, BURST))
        self.w = v * scales
        return Candidate(alphas[:1], self.w[None], products, exact=not self.unfinished)

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        return int(not self.unfinished)
