"""Small lasso and elastic-net problems under the logistic, Poisson and Huber losses, in compiled code."""

from functools import cached_property

import numpy as np

from .._types import Array
from ..losses import Huber, Logistic, Poisson
from ..penalties.coordinatewise import Coordinatewise
from ..problems import Candidate, Problem
from .newton_path import NewtonPath
from .quasi_newton_kernel import HUBER, LOGISTIC, POISSON, descend

KINDS = {Logistic: LOGISTIC, Poisson: POISSON, Huber: HUBER}
# The most entries of the design. Beyond the processor's cache, matrix products for many alphas are faster.
LARGEST = 600_000
# Steps at one alpha, besides a few for each column, before the safeguarded method takes over.
MOST_STEPS = 100


class QuasiNewton(NewtonPath):
    """Follows the path one alpha at a time, with an inverse Hessian that is updated rather than rebuilt."""

    costly = False

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        (n, p), penalty = problem.data.design.shape, problem.penalty
        small = problem.data.design.in_memory and max(n, p / 2) * p <= LARGEST
        if type(problem.data.loss) not in KINDS or not small:
            return "needs a small design and the logistic, Poisson or Huber loss"
        if (form := problem.data.design.sparse_form()) and 20 * form.matrix.nnz < n * p:
            return "would make a sparse design dense"
        if isinstance(penalty, Coordinatewise) and not penalty.shares[0]:
            return "needs a penalty with an l1 part"
        if isinstance(penalty, Coordinatewise) and penalty.positive and not penalty.factors(p).all():
            return "cannot keep an unpenalized coefficient positive"
        return super().refuses(problem)

    @cached_property
    def block(self) -> Array:
        """The unpenalized directions, then the columns."""
        return np.ascontiguousarray(
            np.vstack([self.data.free, self.data.design.columns(np.arange(self.problem.dim))])
        )

    def _batch(self, alphas: Array, budget: int) -> Candidate | None:
        data, free, (a, b) = self.data, self.data.n_free, self.penalty.shares
        alphas, weights = alphas[alphas > 0], np.full(len(data.y), data.weights)
        # An unpenalized feature is among the free directions, and its own column is empty.
        factors = self.penalty.factors(self.problem.dim)
        factors = np.r_[np.zeros(free), np.where(factors > 0, factors, np.inf)]
        widest = np.sqrt(np.vecdot(self.block, self.block).max() / len(weights))
        coefs = np.zeros((len(alphas), len(factors)))
        solved, steps = descend(
            self.block,
            np.ascontiguousarray(data.y),
            weights,
            KINDS[type(data.loss)],
            float(getattr(data.loss, "threshold", 0)),
            factors,
            bool(self.penalty.positive),
            np.where(factors > 0, factors, 1 / (widest or 1)),
            a * alphas,
            b * alphas,
            np.r_[data.offsets(self.w[None], None)[0] if free else [], self.w],
            coefs,
            0.7 * self.tol,
            min(budget, MOST_STEPS + 4 * min(self.block.shape)),
        )
        if not solved:
            return None
        data.memory.record(coefs[:solved, free:], coefs[:solved, :free])
        return Candidate(alphas[:solved], coefs[:solved, free:], steps)
