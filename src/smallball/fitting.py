"""One fit or one path, from checked input to a result. Functions and estimators both come through here."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from ._checks import finite_array, number, warn_unconverged
from ._types import Array, Seed
from .calibration import RULES, Point, Walk
from .calibration.interval import risk_interval
from .penalties import SquaredL2
from .problems import Problem, Setup
from .problems.setup import expand
from .results import Path, Solution
from .solvers import SOLVERS, Settings

TOL, MAX_ITER = 1e-6, 100_000


def fit(
    setup: Setup,
    alpha: float | str,
    *,
    level: float = 0.05,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    random_state: Seed = 0,
    assessed: bool = False,
) -> Solution:
    """Fit at a number, or at what a rule chooses. `assessed` asks for df and risk at a number too."""
    number(level, "level", 1e-4, 1, closed="low")
    problem = setup.problem
    if isinstance(alpha, str):
        if alpha not in RULES:
            raise ValueError(
                f"alpha must be a number or one of {', '.join(map(repr, RULES))}, got {alpha!r}."
            )
        walk = start_walk(problem, tol, max_iter, random_state)
        point = RULES[alpha](walk, level) if problem.top else _null_point(walk, 0.0)
    else:
        alpha = number(alpha, "alpha", closed="low")
        walk = start_walk(problem if alpha else _unpenalized(problem), tol, max_iter, random_state)
        point = walk.at(alpha, assessed) if problem.null_objective else _null_point(walk, alpha)
    _warn_if_short(walk, [point])
    coefs, columns, intercepts = setup.restore(point.coef[None], point.columns)
    visited = {each.alpha: each for each in walk.points}
    return Solution(
        coef=expand(coefs[0], columns, problem.dim),
        intercept=intercepts[0] if setup.output_shape else float(intercepts[0]),
        alpha=point.alpha,
        objective=point.objective,
        gap=point.gap,
        converged=point.gap <= walk.settings.target,
        n_iter=walk.iterations,
        df=point.df,
        noise_level=float(np.sqrt(point.variance)),
        risk=point.risk,
        risk_interval=risk_interval(walk, point),
        penalty=problem.penalty,
        path=_as_path(setup, walk, [visited[key] for key in sorted(visited, reverse=True)]),
    )


def fit_path(
    setup: Setup, alphas: Any, *, n_alphas: int, eps: float | None, tol: float, max_iter: int
) -> Path:
    """Fit at every alpha. They are solved from the largest down, and returned in the order given."""
    problem = setup.problem
    alphas = _default_grid(problem, n_alphas, eps) if alphas is None else finite_array(alphas, "alphas")
    if alphas.ndim != 1 or not len(alphas) or alphas.min() < 0:
        raise ValueError("alphas must be a non-empty list of numbers that are at least 0.")
    falling, position = np.unique(-alphas, return_inverse=True)
    positive = -falling[falling < 0]
    walk = start_walk(problem, tol, max_iter)
    while len(walk.points) < len(positive):
        walk.advance(positive[len(walk.points) :], assessed=False)
    if len(positive) < len(falling):
        walk.points.append(start_walk(_unpenalized(problem), tol, max_iter).at(0.0, assessed=False))
    _warn_if_short(walk, walk.points)
    return _as_path(setup, walk, [walk.points[i] for i in position])


def start_walk(problem: Problem, tol: float, max_iter: int, seed: Seed = 0) -> Walk:
    target = number(tol, "tol") * problem.null_objective
    return Walk(problem, Settings(target, int(number(max_iter, "max_iter", 1, closed="low")), SOLVERS), seed)


def _null_point(walk: Walk, alpha: float) -> Point:
    """The fit when no column correlates with y. Every alpha gives the same, so any will do to solve it."""
    walk.points = [walk.at(1.0)._replace(alpha=alpha)]
    return walk.points[0]


def _unpenalized(problem: Problem) -> Problem:
    """At alpha = 0 only a penalty's constraints remain. Without any, take least squares of least norm."""
    probe = -np.ones(problem.dim)
    return problem if problem.penalty.value(probe) == np.inf else Problem(problem.data, SquaredL2())


def _default_grid(problem: Problem, count: int, eps: float | None) -> Array:
    n, p = problem.data.design.shape
    if eps is None:
        eps = 1e-6 if problem.penalty.degree == 2 else 1e-2 if p > n else 1e-3
    count = int(number(count, "n_alphas", 1, closed="low"))
    return (problem.top or 1.0) * np.geomspace(1, number(eps, "eps", 0, 1), count)


def _as_path(setup: Setup, walk: Walk, points: Sequence[Point]) -> Path:
    dim = setup.problem.dim
    runs = (list(run) for _, run in groupby(points, lambda point: id(point.columns)))
    blocks = [setup.restore(np.array([point.coef for point in run]), run[0].columns) for run in runs]
    stored: Any
    if all(columns is None for _, columns, _ in blocks):
        stored = np.vstack([coefs for coefs, _, _ in blocks])
    else:
        rows = [
            (row, np.arange(dim) if columns is None else columns)
            for coefs, columns, _ in blocks
            for row in coefs
        ]
        starts = np.cumsum([0] + [len(row) for row, _ in rows])
        values, indices = map(np.concatenate, zip(*rows, strict=True))
        stored = sparse.csr_array((values, indices, starts), shape=(len(points), dim))
        stored.eliminate_zeros()
    alphas, objectives, gaps, df, risks = np.array(
        [(q.alpha, q.objective, q.gap, q.df, q.risk) for q in points]
    ).T
    intercepts = np.concatenate([intercepts for _, _, intercepts in blocks])
    return Path(alphas, stored, intercepts, objectives, gaps, gaps <= walk.settings.target, df, risks)


def _warn_if_short(walk: Walk, points: Sequence[Point]) -> None:
    worst, settings = max(points, key=lambda point: point.gap), walk.settings
    if not worst.gap <= settings.target:
        null = walk.problem.null_objective or 1.0
        remedy = "max_iter, " if walk.iterations >= settings.max_iter else ""
        warn_unconverged(
            f"At alpha={worst.alpha:.3g} the relative duality gap is {worst.gap / null:.1e}, above "
            f"tol={settings.target / null:.1e}. Raise {remedy}tol or alpha, or use standardize=True if the "
            "columns differ widely in scale."
        )
