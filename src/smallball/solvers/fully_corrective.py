"""Frank-Wolfe for norms known only by an oracle."""

import numpy as np

from .._types import Array
from ..designs import Dense
from ..penalties import L1
from ..penalties.atomic import Atomic
from ..problems import Candidate, Problem
from ..problems.setup import expand
from .base import Settings, Solver
from .driver import Driver

# Rounds for which an atom of weight zero is kept, because it is often wanted again.
PATIENCE = 30


class FullyCorrective(Solver):
    """Asks the oracle for the best new atom, then refits the weights of all atoms as a lasso."""

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, 0 * start)
        self.atoms, self.fits = np.empty((0, problem.dim)), np.empty((0, len(problem.data.y)))
        self.weights, self.idle = np.empty(0), np.empty(0, int)
        #: The scores of the last refit, for a loss with kinks, where the fit alone does not tell them.
        self.scores: Array | None = None

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        return None if isinstance(problem.penalty, Atomic) else "needs an atomic norm"

    def propose(self, alphas: Array, budget: int) -> Candidate:
        data, penalty = self.problem.data, self.problem.penalty
        assert isinstance(penalty, Atomic)
        atom = penalty.atom(data.evaluate(self.w[None], dual=self.scores).correlations[0])
        kept = self.idle < PATIENCE
        self.atoms, self.fits = (
            np.vstack([self.atoms[kept], atom]),
            np.vstack([self.fits[kept], data.design.matvec(atom)]),
        )
        lasso = Problem(data.with_design(Dense(self.fits.T)), L1())
        refit = Driver(lasso, self.settings.tightened(0.1), np.append(self.weights[kept], 0)).advance(
            alphas[:1]
        )
        self.weights = expand(refit.coefs[0], refit.problem.columns, lasso.dim)
        self.scores = refit.candidate.loss_dual
        self.idle = np.where(self.weights == 0, np.append(self.idle[kept], 0) + 1, 0)
        self.w = self.weights @ self.atoms
        # One atom costs as much as many iterations elsewhere, and the budget should run out as soon.
        values = np.abs(self.weights).sum(keepdims=True)
        return Candidate(alphas[:1], self.w[None], 20, loss_dual=self.scores, penalty_values=values)

    def fork(self, problem: Problem, settings: Settings) -> Solver:
        return self._continued(problem, settings)
