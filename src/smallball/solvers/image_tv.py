"""Total variation on large images and volumes."""

from typing import Any

import numpy as np

from .._types import Array
from ..penalties.positive import Positive
from ..penalties.split import SplitDual
from ..penalties.tv import TV
from ..problems import Candidate, LeastSquares, Problem
from .base import Settings, Solver
from .direct import is_denoising
from .image_tv_kernel import Grid
from .proximal_gradient import ProximalGradient
from .splitting import raised

# Up to this many coefficients, splitting with an exact linear solve is quicker.
SMALL = 256


class ImageTV(ProximalGradient):
    """Proximal gradient whose prox is a few compiled steps on the dual, resumed from the last prox."""

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        self.denoises = is_denoising(problem)
        super().__init__(problem, settings, start)
        self.positive, self.tv = isinstance(problem.penalty, Positive), _tv(problem)
        self.grid = Grid(self.tv.grid(problem.dim), self.tv.channels, self.tv.isotropic, self.positive)
        # The steps of one prox should cost about as much as the products between two of them.
        design = problem.data.design
        dense = design.has_columns and design.sparse_form() is None
        self.inner = int(np.clip(design.shape[0] // 12, 8, 100)) if dense else 8

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        if not isinstance(problem.data, LeastSquares) or not isinstance(tv := _tv(problem), TV):
            return "needs the squared loss and total variation"
        if problem.dim <= SMALL or len([size for size in tv.grid(problem.dim) if size > 1]) < 2:
            return "needs a large image"
        return None

    def propose(self, alphas: Array, budget: int) -> Candidate:
        data, alpha = self.problem.data, alphas[0]
        if self.denoises:  # One prox is the whole answer, so the dual steps run on without a break.
            if alpha != self.alpha:
                self.alpha, self.spent, self.step = alpha, 0, 1 / float(data.weights)
                self._aim(data.y, self.step * alpha)
            iterations = min(budget, 40 + self.spent // 3, 400)
            self.w = self.grid.run(iterations)
            self.spent += iterations
        else:
            iterations = super().propose(alphas, budget).iterations
        split, dual, w = self.problem.penalty.split(self.problem.dim), alpha * self.grid.flat_dual(), self.w
        assert split is not None
        if self.positive:
            pull = (self.grid.flat_target() - self.w) * (alpha / self.grid.step)
            push = pull - split.matrix[: len(dual)].T @ dual
            dual, w = np.concatenate([dual, push]), raised(self.problem, w, self.tv.null_space(len(w)))
        return Candidate(alphas[:1], w[None], iterations, penalty_dual=SplitDual(split, dual))

    def fork(self, problem: Problem, settings: Settings) -> Solver:
        twin = super().fork(problem, settings)
        assert isinstance(twin, ImageTV)
        twin.grid = self.grid.copy()
        return twin

    def _first_step(self) -> float:
        return 1.0 if self.denoises else super()._first_step()

    def _prox(self, v: Array, step: float) -> Array:
        self._aim(v, step)
        return self.grid.run(self.inner + self.spent // 20)

    def _aim(self, v: Array, step: float) -> None:
        # Rounding in the dual shows in the gap directly, and through the ripple that it leaves on the image.
        rounding = 2e-7 * (self.problem.null_objective + 10 * self.alpha * step * len(v))
        self.grid.aim(v, step, precise=rounding > self.settings.target / 2)


def _tv(problem: Problem) -> Any:
    penalty = problem.penalty
    return penalty.base if isinstance(penalty, Positive) else penalty
