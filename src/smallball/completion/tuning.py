"""Nuclear-norm completion from checked values to a model: the choice of alpha, the solve and the refit."""

from typing import NamedTuple

import numpy as np

from .._checks import number, warn_unconverged
from .._types import Array, Seed
from ..calibration import RULES, Walk
from ..calibration.degrees import Degrees
from ..problems import Problem
from ..solvers import Driver, Settings, Stretch
from .entries import Entries
from .nuclear import Factors, LowRank, SampledNuclear, nuclear_problem
from .posterior import squares
from .refit import LEAST_NOISE, ColumnModel, Refit, refit
from .spectrum import operator_norm

MAX_ITER = 10_000
# Grid points for each factor e in alpha, and the powers of e by which alpha may fall.
STEPS, DEPTH = 3, 16
# The search ends after this many refits in a row that lower the risk by less than this share.
PATIENCE, GAIN = 2, 1e-3
# Residuals count as noise if their operator norm is within this factor of that under random signs.
NOISE_LIKE = 1.02


class LowRankFit(NamedTuple):
    """`scores` and `model` give the completed matrix, and the rest describes the convex problem."""

    model: ColumnModel
    scores: Array
    alpha: float
    objective: float
    gap: float
    converged: bool
    n_iter: int
    noise_level: float
    risk: float


def checked_alpha(alpha: float | str) -> float | str:
    if not isinstance(alpha, str):
        return number(alpha, "alpha")
    if alpha not in RULES:
        raise ValueError(f"alpha must be a number or one of {', '.join(map(repr, RULES))}, got {alpha!r}.")
    return alpha


def switch(value: bool | str, name: str, automatic: bool) -> bool:
    if value not in ("auto", True, False):
        raise ValueError(f"{name} must be 'auto', True or False, got {value!r}.")
    return automatic if value == "auto" else bool(value)


def fit_low_rank(
    entries: Entries,
    y: Array,
    alpha: float | str,
    *,
    center: bool,
    refitted: bool,
    level: float,
    tol: float,
    max_iter: int,
    random_state: Seed,
) -> LowRankFit:
    """Fit to values `y` of about unit size. With `center`, the penalty spares the columns' means."""
    number(level, "level", 1e-4, 1, closed="low")
    means = center * entries.column_means(y)
    problem = nuclear_problem(entries, y - means[entries.columns])
    target = number(tol, "tol") * problem.null_objective
    settings = Settings(target, int(number(max_iter, "max_iter", 1, closed="low")), (LowRank,))
    rng, best, variance, risk = np.random.default_rng(random_state), None, np.nan, np.nan
    start = _witness(problem)
    if not problem.null_objective:
        alpha = 1.0 if isinstance(alpha, str) else alpha
    elif alpha == "auto" and refitted:
        alpha, start, best = _search(problem, settings, entries, y, rng)
    elif isinstance(alpha, str):
        walk = Walk(problem, settings, rng)
        walk.degrees = _WarmDegrees(problem, settings, rng)
        point = RULES[alpha](walk, level)
        assert walk.stretch is not None
        alpha, start, variance, risk = point.alpha, _witness(walk.stretch.problem), point.variance, point.risk

    solved = Driver(Problem(problem.data, SampledNuclear(entries, start)), settings).advance(np.array([alpha]))
    factors, gap = _witness(solved.problem), float(solved.gaps[0])
    if gap > target:
        warn_unconverged(
            f"The completion's relative duality gap is {gap / problem.null_objective:.1e}, above tol={tol:.1e}. "
            "Raise max_iter, tol or alpha."
        )
    if refitted:
        best = best or refit(entries, y, factors, 2 * solved.losses[0])
        model, scores, risk = best.model, best.scores, best.risk
        variance = model.noise @ entries.column_counts / len(y)
    else:
        # Each row of the solution is a ridge regression on these loadings, so they serve new rows too.
        roots = np.sqrt(factors.values)
        loadings = np.column_stack([factors.right * roots, means])
        model = ColumnModel(loadings, squares(loadings), np.full(len(means), alpha * len(y)))
        scores = np.column_stack([factors.left * roots, np.ones(len(factors.left))])
    objective, noise_level = float(solved.objectives[0]), float(np.sqrt(variance))
    return LowRankFit(model, scores, alpha, objective, gap, gap <= target, solved.iterations, noise_level, risk)


def _search(
    problem: Problem, settings: Settings, entries: Entries, y: Array, rng: np.random.Generator
) -> tuple[float, Factors, Refit]:
    """Walk down alpha, refit whenever the rank has grown, and keep the refit of least risk."""
    solver = LowRank(problem, settings, np.empty(0))
    latest = refit(entries, y, solver.factors, 2 * problem.null_objective)
    best = problem.top, solver.factors, latest
    tried, failures, highest = 0, 0, min(entries.shape) - 1
    for alpha in problem.top * np.exp(-np.arange(1, STEPS * DEPTH) / STEPS):
        if tried == highest or failures == PATIENCE:
            break
        solver.improve(alpha)
        left, values, right = solver.factors
        # Where alpha meets the noise, the rank leaps. A refit of all that would cost much and gain nothing.
        rank = min(len(values), highest, tried * 3 // 2 + 12)
        if rank <= tried * 1.2 and rank < highest:
            continue
        # Adding back what the penalty took off gives the refit a start of the right size.
        start = Factors(left[:, :rank], values[:rank] + alpha * len(y) / entries.density, right[:, :rank])
        tried, latest = rank, refit(entries, y, start, np.mean(latest.residuals**2))
        failures = 0 if latest.risk < best[2].risk * (1 - GAIN) else failures + 1
        if latest.risk < best[2].risk:
            best = float(alpha), solver.factors, latest
        if _only_noise_left(entries, latest, rng):
            break
    return best


def _only_noise_left(entries: Entries, fit: Refit, rng: np.random.Generator) -> bool:
    if fit.risk <= LEAST_NOISE:
        return True
    # Without these scales, a few full or noisy columns would set both norms.
    column_scales = fit.model.noise * entries.column_counts
    scaled = fit.residuals / np.sqrt(entries.row_counts[entries.rows] * column_scales[entries.columns])
    flipped = scaled * rng.choice([-1.0, 1.0], len(scaled))
    norm, floor = (operator_norm(entries.matrix(values), 1e-2) for values in (scaled, flipped))
    return norm <= NOISE_LIKE * floor


class _WarmDegrees(Degrees):
    """Starts each probe from the factors of the solution, which its coefficients do not hold."""

    def __call__(self, stretch: Stretch) -> Array:
        self.problem = Problem(self.problem.data, stretch.problem.penalty)
        return super().__call__(stretch)


def _witness(problem: Problem) -> Factors:
    assert isinstance(problem.penalty, SampledNuclear)
    return problem.penalty.witness
