"""Stationary points of non-convex penalties."""

import numpy as np

from .._linalg import largest_eigenvalue
from .._types import Array
from ..penalties import L1
from ..penalties.lp import Lp
from ..problems import Candidate, Problem
from ..problems.quantile_term import QuantileTerm
from .base import Settings, Solver, burst
from .driver import Driver


class LocalDescent(Solver):
    """Starts from the convex solution at each alpha, and takes only steps that lower the objective."""

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, start)
        data = problem.data
        if isinstance(data, QuantileTerm) and not isinstance(problem.penalty, Lp):
            raise ValueError(
                f"The quantile loss takes a convex penalty or Lp, but not {problem.penalty!r}. For a robust "
                "fit with it, use the Huber loss."
            )
        self.convex = [Driver(Problem(data, penalty), settings) for penalty in problem.penalty.relaxations()]
        model = data.quadratic(start)
        design = model.design
        self.curvature = (
            largest_eigenvalue(lambda v: design.rmatvec(design.matvec(v) * model.weights), problem.dim) or 1
        )
        self.alpha = np.nan

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        return "is for non-convex penalties" if problem.penalty.convex else None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        if alphas[0] != self.alpha:
            self.alpha, self.spent, self.step = alphas[0], 0, 1 / self.curvature
            starts = [driver.solve(self.alpha) for driver in self.convex] or [self.w]
            self.w = self.last = min(starts, key=lambda w: self._at(w)[0])
            self.momentum = 0
        iterations = burst(self.spent, budget)
        self.spent += iterations
        if isinstance(self.problem.penalty, Lp):
            last_move = self._reweight(self.problem.penalty, iterations)
        else:
            self.objective = self._at(self.w)[0]
            for _ in range(iterations):
                self._iterate()
        step = 1 / self.curvature
        if self._at(self.w)[0] >= self.problem.null_objective * (1 - 1e-12):
            # Zero is a local minimum that swallows dense starts. One step from it finds a sparse one.
            self.w = self.last = self.problem.penalty.prox(
                step * self.problem.data.null.correlations[0], step * self.alpha
            )
        # The length of one gradient step, times the size of coefficients that could explain y.
        moved = self.problem.penalty.descend(self.w + step * self._at(self.w)[1], step * self.alpha, self.w)
        # At a kink of the loss the gradient says nothing, so there the last reweighting is the step.
        move = last_move if isinstance(self.problem.data, QuantileTerm) else np.linalg.norm(moved - self.w)
        size = move * np.sqrt(2 * self.problem.null_objective * self.curvature)
        return Candidate(alphas[:1], self.w[None], iterations, stationarity=np.array([size]))

    def fork(self, problem: Problem, settings: Settings) -> Solver:
        twin = self._continued(problem, settings)
        twin.convex = [
            driver.fork(Problem(problem.data, driver.problem.penalty), settings) for driver in self.convex
        ]
        twin.alpha = np.nan
        return twin

    def _at(self, w: Array) -> tuple[float, Array, float]:
        """The objective, the correlations and the data term."""
        evaluation = self.problem.data.evaluate(w[None])
        loss = float(evaluation.values[0])
        return loss + self.alpha * self.problem.penalty.value(w), evaluation.correlations[0], loss

    def _reweight(self, penalty: Lp, rounds: int) -> float:
        """Minimize the weighted l1 norm that lies above the penalty, and return the length of the last step.

        Zeros stay zero, so the work shrinks.
        """
        data, columns = self.problem.data, np.flatnonzero(self.w)
        if not len(columns):
            return 0.0
        part, w = data.restrict(columns), self.w[columns]
        for _ in range(rounds):
            driver = Driver(Problem(part, L1(penalty.slopes(w))), self.settings.tightened(0.01), w.copy())
            last, w = w, driver.solve(self.alpha)
            if (move := float(np.linalg.norm(w - last))) <= 1e-12 * np.linalg.norm(w):
                break
        self.w = np.zeros(len(self.w))
        self.w[columns] = w
        return move

    def _iterate(self) -> None:
        """A step with momentum, or a plain one if that would not lower the objective."""
        self.momentum += 1
        for push in (self.momentum / (self.momentum + 3), 0.0):
            ahead = self.w + push * (self.w - self.last)
            _, z, loss = self._at(ahead)
            while True:
                w = self.problem.penalty.descend(ahead + self.step * z, self.step * self.alpha, self.w)
                reached, _, new_loss = self._at(w)
                move = w - ahead
                if (
                    new_loss
                    <= loss - z @ move + move @ move / (2 * self.step) + 1e-14 * self.problem.null_objective
                ):
                    break
                self.step /= 2
            if reached <= self.objective or not push:
                self.last, self.w, self.objective = self.w, w, reached
                return
            self.momentum = 0
