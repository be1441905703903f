"""Constrained least squares and minimum-norm interpolation, as sequences of penalized fits."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ._checks import number, warn_unconverged
from ._types import Array
from .fitting import MAX_ITER, TOL, make_settings, unpenalized
from .penalties import Penalty
from .penalties.calculus.scaled import unscaled
from .penalties.calculus.squared import Squared
from .penalties.calculus.stack import require_convex
from .problems import LeastSquares, Problem, Setup
from .problems.setup import expand
from .results import Path, Solution
from .solvers import Driver


class _Fit(NamedTuple):
    alpha: float
    w: Array
    loss: float
    value: float
    gap: float
    iterations: int

    @property
    def floor(self) -> float:
        """No coefficients have a lower objective at this alpha."""
        return self.loss + self.alpha * self.value - self.gap


def constrained(
    X: Any,
    y: Any,
    penalty: Penalty,
    radius: float,
    *,
    tol: float = TOL,
    sample_weight: Any = None,
    fit_intercept: bool = False,
    standardize: bool | str = False,
    max_iter: int = MAX_ITER,
) -> Solution:
    """Least squares over ``penalty(w) <= radius``, for a convex penalty.

    In the result, `objective` is half the mean squared residual, `gap` bounds its distance from the least
    possible, and `alpha` is the constraint's multiplier. The keywords are those of `solve`.
    """
    radius = number(radius, "radius", closed="low")
    setup = Setup(
        X, y, penalty, sample_weight=sample_weight, fit_intercept=fit_intercept, standardize=standardize
    )
    require_convex("constrained", penalty)
    problem = setup.problem
    settings = make_settings(problem, tol, max_iter)
    driver = Driver(problem, settings.tightened(0.1))
    inside = _Fit(problem.top, np.zeros(problem.dim), problem.null_objective, 0.0, 0.0, 0)
    if not radius or problem.is_trivial:
        return _solution(setup, inside, inside.loss, 0.0, True)

    fits: list[_Fit] = []
    while not fits or fits[-1].value <= radius:
        inside = fits[-1] if fits else inside
        if len(fits) == 4:  # The constraint may not bind at all.
            plain = _fit(Driver(unpenalized(problem), settings), 0.0)
            if problem.penalty.value(plain.w) <= radius:
                return _solution(setup, plain, plain.loss, plain.gap, plain.gap <= settings.target)
        if len(fits) > 4 and (len(fits) > 25 or inside.loss - plain.floor <= 1e-6 * settings.target):
            gap = max(inside.loss - plain.floor, 0.0)
            return _solution(setup, inside, inside.loss, gap, gap <= settings.target)
        fits.append(_fit(driver, inside.alpha / 5))

    outside = fits[-1]
    for attempt in range(60):
        # By convexity, this mix of a fit inside and a fit outside is inside too.
        share = (radius - inside.value) / (outside.value - inside.value)
        alpha, w = (
            inside.alpha + share * (outside.alpha - inside.alpha),
            inside.w + share * (outside.w - inside.w),
        )
        loss = float(problem.data.evaluate(w[None]).values[0])
        gap = max(loss - max(fit.floor - fit.alpha * radius for fit in fits), 0.0)
        # The gap is quadratic in the error of the coefficients, so these need a test of their own.
        settled = min(radius - inside.value, outside.value - radius) <= 1e-5 * radius
        if (gap <= settings.target and settled) or inside.alpha <= outside.alpha * (1 + 1e-9):
            break
        fits.append(_fit(driver, alpha if attempt % 3 < 2 else np.sqrt(inside.alpha * outside.alpha)))
        inside, outside = (fits[-1], outside) if fits[-1].value <= radius else (inside, fits[-1])
    best = _Fit(alpha, w, loss, radius, gap, sum(fit.iterations for fit in fits))
    return _solution(setup, best, loss, gap, gap <= settings.target)


def interpolate(X: Any, y: Any, penalty: Penalty, *, tol: float = TOL, max_iter: int = MAX_ITER) -> Solution:
    """The least ``penalty(w)`` subject to ``X @ w = y``, for a convex penalty. With `L1` it is basis pursuit.

    In the result, `objective` is the penalty and `gap` bounds its excess over the least possible. It has
    converged when the gap is at most `tol` times the penalty, and the residual at most `tol` times y.
    Raises ValueError if no w fits y exactly.
    """
    setup = Setup(X, y, penalty)
    require_convex("interpolate", penalty)
    problem, data = setup.problem, setup.problem.data
    settings, tol = make_settings(problem, number(tol, "tol"), max_iter), float(tol)
    null, fit = problem.null_objective, _Fit(0.0, np.zeros(problem.dim), 0.0, 0.0, 0.0, 0)
    if not null:
        return _solution(setup, fit, 0.0, 0.0, True)
    if problem.is_trivial:
        _require_feasible(problem, settings, tol)
    # A norm and its square have the same interpolant, and the norm has the sharper certificate.
    base = unscaled(problem.penalty)[0]
    norm = base.base if isinstance(base, Squared) else problem.penalty
    top = Problem(data, norm).top

    # The method of multipliers: each round adds what is still unexplained to the response.
    alpha, multipliers, last, stalls, iterations = top / 100, np.zeros(len(data.y)), null, 0, 0
    driver = Driver(Problem(data, norm), settings)
    for _ in range(200):
        pushed = LeastSquares(data.design, data.y + alpha * multipliers, data.weights, data.n_free)
        share = alpha * fit.value if fit.value else null * alpha / top
        # Far from feasibility, a precise fit would be wasted.
        precision = max(tol / 10, min(1e-3, last / null))
        driver = driver.fork(Problem(pushed, norm), replace(settings, target=precision * share))
        fit = _fit(driver, alpha)
        iterations += fit.iterations
        residuals = data.scores(fit.w)
        misfit = float(np.sum(residuals**2 * data.weights) / 2)
        # All interpolants have one loss against the pushed response, which bounds their penalty from below.
        gap = max(fit.value - (fit.floor / alpha - alpha * np.sum(multipliers**2 * data.weights) / 2), 0.0)
        if (
            converged := misfit <= (tol / 10) ** 2 * null and gap <= tol * fit.value
        ) or iterations >= max_iter:
            break
        multipliers += residuals / alpha
        if misfit > max(last / 4, (tol / 10) ** 2 * null):
            alpha, stalls = max(alpha / 5, top * 1e-10), stalls + 1
            if stalls == 3:
                _require_feasible(problem, settings, tol)
        last = misfit
    w = fit.w * (
        np.abs(fit.w) > 1e-11 * np.abs(fit.w).max()
    )  # What the multipliers drove to zero, less rounding.
    value = fit.value if norm is problem.penalty else float(problem.penalty.value(w))
    gap = gap if norm is problem.penalty else 2 * value * gap / fit.value
    return _solution(setup, fit._replace(alpha=0.0, w=w, iterations=iterations), value, gap, converged)


def _require_feasible(problem: Problem, settings: Any, tol: float) -> None:
    relaxed = unpenalized(problem)
    w = _fit(Driver(relaxed, settings), 0.0).w
    misfit = np.sqrt(
        np.sum(problem.data.scores(w) ** 2 * problem.data.weights) / (2 * problem.null_objective)
    )
    if misfit > max(tol, 1e-6):
        raise ValueError(
            f"The interpolation is infeasible: no w has X @ w = y, and the nearest leaves {misfit:.1e} of y. "
            "For noisy data use solve or constrained."
        )


def _fit(driver: Driver, alpha: float) -> _Fit:
    stretch = driver.advance(np.array([alpha]))
    w = expand(stretch.coefs[0], stretch.problem.columns, driver.problem.dim)
    value = (stretch.objectives[0] - stretch.losses[0]) / alpha if alpha else 0.0
    return _Fit(alpha, w, float(stretch.losses[0]), float(value), float(stretch.gaps[0]), stretch.iterations)


def _solution(setup: Setup, fit: _Fit, objective: float, gap: float, converged: bool) -> Solution:
    if not converged:
        warn_unconverged(
            f"The fit stopped short of tol, in its gap ({gap:.1e}) or its constraint. Raise max_iter or tol."
        )
    coefs, _, intercepts = setup.restore(fit.w[None], None)
    alphas, objectives, gaps, unknown = np.array([[fit.alpha], [objective], [gap], [np.nan]])
    return Solution(
        coef=coefs[0],
        intercept=intercepts[0] if setup.output_shape else float(intercepts[0]),
        alpha=float(fit.alpha),
        objective=objective,
        gap=gap,
        converged=bool(converged),
        n_iter=fit.iterations,
        penalty=setup.problem.penalty,
        loss=setup.loss,
        path=Path(
            alphas, coefs, intercepts, objectives, gaps, np.array([converged]), unknown, unknown, setup.loss
        ),
    )
