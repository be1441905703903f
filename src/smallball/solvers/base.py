"""The solver protocol."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .._types import Array
from ..problems import Candidate, Certificate, Problem


@dataclass(frozen=True)
class Settings:
    #: The duality gap to reach, in the objective's own units.
    target: float
    #: The most iterations for one alpha.
    max_iter: int
    solvers: tuple[type["Solver"], ...]


class Solver(ABC):
    """Proposes coefficients for falling alphas. The driver certifies them and decides when to move on."""

    #: Whether many alphas cost little more than one, so that a rule may use a fine grid.
    follows_path = False

    def __init__(self, problem: Problem, settings: Settings, start: Array) -> None:
        self.problem, self.settings, self.w = problem, settings, start

    @classmethod
    @abstractmethod
    def refuses(cls, problem: Problem) -> str | None:
        """Why this solver is not the one for `problem`, or None if it is."""

    @abstractmethod
    def propose(self, alphas: Array, budget: int) -> Candidate:
        """Work on one or more of the leading `alphas`, for at most `budget` iterations.

        A call returns soon, so that Ctrl-C is heard. The next one goes on from where it stopped.
        """

    def review(self, candidate: Candidate, certificate: Certificate, passed: int) -> int:
        """How many leading rows are finished, given that the first `passed` reached the target gap.

        Fewer asks for more work. More gives up on rows that cannot be improved.
        """
        return passed


class Trend:
    """Predicts the solution at a new alpha from the last two, as a start for an iterative solver."""

    def __init__(self) -> None:
        self.points: list[tuple[float, Array]] = []

    def record(self, alpha: float, w: Array) -> None:
        self.points = [*self.points[-1:], (alpha, w.copy())]

    def predict(self, alpha: float, default: Array) -> Array:
        if len(self.points) < 2:
            return default
        (before, old), (last, w) = self.points
        if not 0 < last - alpha <= 2 * (before - last):
            return default
        guess = w + (w - old) * ((last - alpha) / (before - last))
        return np.where(guess * w > 0, guess, 0)
