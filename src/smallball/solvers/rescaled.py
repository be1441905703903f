"""A multiple of a penalty is the penalty at another alpha."""

from dataclasses import replace

from .._types import Array
from ..penalties.calculus.scaled import Scaled, unscaled
from ..problems import Candidate, Certificate, Problem
from .base import Settings, Solver
from .driver import Driver


class Rescaled(Solver):
    """Hands the bare penalty to the solver that knows it."""

    def __init__(
        self, problem: Problem, settings: Settings, start: Array, inner: Solver | None = None
    ) -> None:
        super().__init__(problem, settings, start)
        self.base, self.factor = unscaled(problem.penalty)
        self.inner = inner or Driver(Problem(problem.data, self.base), settings, start).solver
        self.follows_path, self.costly = self.inner.follows_path, self.inner.costly

    @classmethod
    def refuses(cls, problem: Problem) -> str | None:
        return None if isinstance(problem.penalty, Scaled) else "needs a scaled penalty"

    def propose(self, alphas: Array, budget: int) -> Candidate:
        self.offer = offer = self.inner.propose(alphas * self.factor, budget)
        part = offer.part and replace(offer.part, penalty=Scaled(offer.part.penalty, self.factor))
        values = None if offer.penalty_values is None else offer.penalty_values * self.factor
        return replace(offer, alphas=alphas[: len(offer.alphas)], part=part, penalty_values=values)

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        return self.inner.review(self.offer, certificate, passed)

    def cheap_depth(self) -> float:
        return self.inner.cheap_depth() / self.factor

    def degrees(self, most_proxes: int) -> float | None:
        return self.inner.degrees(most_proxes)

    def fork(self, problem: Problem, settings: Settings) -> Solver:
        return Rescaled(
            problem, settings, self.w, self.inner.fork(Problem(problem.data, self.base), settings)
        )
