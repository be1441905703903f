"""Penalties that are a simpler penalty of other coefficients."""

from copy import copy

import numpy as np
from scipy import sparse

from .._types import Array
from ..designs.composed import can_store, compose
from ..problems import Candidate, Certificate, Problem
from ..problems.setup import expand
from .base import Settings, Solver
from .driver import Driver


class Lifted(Solver):
    """Solves for c in ``w = B @ c``: the jumps under TV, the weights of atoms, or the two parts of a sum."""

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        super().__init__(problem, settings, start)
        lift = problem.penalty.lift(problem.dim)
        assert lift is not None
        penalty, self.matrix = lift
        data = problem.data.with_design(compose(problem.data.design, self.matrix))
        self.inner = Driver(Problem(data, penalty), settings)
        self.follows_path, self.costly = self.inner.solver.follows_path, self.inner.solver.costly

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        lift = problem.penalty.lift(problem.dim)
        if lift is None:
            return "needs a penalty with `lift`"
        if (
            sparse.issparse(lift[1])
            or isinstance(lift[1], np.ndarray)
            or can_store(problem.data.design, lift[1])
        ):
            return None
        return "would store too large a design"

    def propose(self, alphas: Array, budget: int) -> Candidate:
        self.inner.settings = self.settings.within(budget)
        stretch = self.inner.advance(alphas)
        coefs = (self.matrix @ expand(stretch.coefs, stretch.problem.columns, self.inner.problem.dim).T).T
        scores = stretch.candidate.loss_dual  # It may hold rows that were not finished.
        return Candidate(
            stretch.alphas,
            coefs,
            stretch.iterations,
            penalty_dual=stretch.candidate.penalty_dual,
            loss_dual=None if scores is None else scores[: len(coefs)],
            df=stretch.problem.penalty.count(stretch.coefs),
            exact=stretch.exact,
            penalty_values=(stretch.objectives - stretch.losses) / stretch.alphas,
        )

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        return len(candidate.alphas)

    def cheap_depth(self) -> float:
        return self.inner.solver.cheap_depth()

    def degrees(self, most_proxes: int) -> float | None:
        return self.inner.solver.degrees(most_proxes)

    def fork(self, problem: Problem, settings: Settings) -> Solver:
        twin, inner = copy(self), self.inner.problem
        twin.problem, twin.settings = problem, settings
        twin.inner = self.inner.fork(
            Problem(problem.data.with_design(inner.data.design), inner.penalty), settings
        )
        return twin
