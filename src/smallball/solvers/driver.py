"""The loop that every solver runs under."""

from dataclasses import dataclass, replace

import numpy as np

from .._types import Array
from ..problems import Problem
from ..problems.setup import expand
from .base import Settings


@dataclass
class Stretch:
    """Finished solutions at consecutive alphas. `coefs` belong to `problem`, which may be a restriction."""

    problem: Problem
    alphas: Array
    coefs: Array
    losses: Array
    objectives: Array
    gaps: Array
    alignments: Array
    df: Array | None
    iterations: int
    exact: bool


class Driver:
    """Solves a problem at one alpha after another, each from the solution before."""

    def __init__(self, problem: Problem, settings: Settings, start: Array | None = None) -> None:
        # Renumbered, so that `columns` in what comes back always refers to the problem that was given.
        self.problem = problem if problem.columns is None else replace(problem, columns=None)
        self.settings = settings
        reasons = []
        for solver in settings.solvers:
            if (reason := solver.refuses(self.problem)) is None:
                self.solver = solver(
                    self.problem, settings, np.zeros(problem.dim) if start is None else start
                )
                return
            reasons.append(f"{solver.__name__} {reason}")
        raise ValueError(f"No solver can fit {problem.penalty!r} here: {'; '.join(reasons)}.")

    def advance(self, alphas: Array) -> Stretch:
        """Solve at least the first of `alphas`, and as many more as come cheaply."""
        target, spent, done = self.settings.target, 0, 0
        while not done:
            candidate = self.solver.propose(alphas, self.settings.max_iter - spent)
            spent += max(candidate.iterations, 1)
            certificate = self.problem.certify(candidate)
            if np.isnan(certificate.objectives).any():
                raise FloatingPointError(
                    f"The objective is NaN: check {self.problem.penalty!r} and the design."
                )
            passed = int(np.logical_and.accumulate(certificate.gaps <= target).sum())
            done = self.solver.review(candidate, certificate, passed) or int(spent >= self.settings.max_iter)
        if done > passed and candidate.exact:
            certificate = self.problem.certify(candidate, up_to_rounding=True)
        losses, objectives, gaps, alignments = (values[:done] for values in certificate[:4])
        df = None if candidate.df is None else candidate.df[:done]
        return Stretch(
            candidate.part or self.problem,
            candidate.alphas[:done],
            candidate.coefs[:done],
            losses,
            objectives,
            gaps,
            alignments,
            df,
            spent,
            candidate.exact,
        )

    def solve(self, alpha: float) -> Array:
        """All the coefficients at one alpha."""
        stretch = self.advance(np.array([alpha]))
        return expand(stretch.coefs[0], stretch.problem.columns, self.problem.dim)
