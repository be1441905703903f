"""Fits as plain functions: no intercept and no scaling unless asked."""

from typing import Any

import numpy as np

from ._checks import sample_weights
from ._types import Seed
from .complex_data import complex_path, complex_solution, is_complex, real_problem
from .fitting import MAX_ITER, TOL, fit, fit_path
from .losses import Squared, as_loss
from .penalties import Penalty
from .penalties.positive import non_negative
from .problems import Setup
from .results import Path, Solution


def solve(
    X: Any,
    y: Any,
    penalty: Penalty,
    alpha: float | str = "auto",
    *,
    loss: Any = "squared",
    tol: float | str = TOL,
    positive: bool = False,
    sample_weight: Any = None,
    fit_intercept: bool = False,
    standardize: bool | str = False,
    level: float = 0.05,
    max_iter: int = MAX_ITER,
    random_state: Seed = 0,
) -> Solution:
    """Minimize ``mean(loss(y, X @ w)) + alpha * penalty(w)``.

    `X` is an array, a sparse matrix, a data frame or a linear operator, real or complex. `positive` keeps
    the coefficients real and at least zero. The other arguments are those of `Regressor` and its `fit`.
    """
    options = {
        "loss": loss,
        "sample_weight": sample_weight,
        "fit_intercept": fit_intercept,
        "standardize": standardize,
    }
    setup, paired = _set_up(X, y, penalty, positive, unit_free=isinstance(alpha, str), **options)
    solution = fit(setup, alpha, level=level, tol=tol, max_iter=max_iter, random_state=random_state)
    return complex_solution(solution) if paired else solution


def path(
    X: Any,
    y: Any,
    penalty: Penalty,
    alphas: Any = None,
    *,
    n_alphas: int = 100,
    eps: float | None = None,
    loss: Any = "squared",
    tol: float | str = TOL,
    positive: bool = False,
    sample_weight: Any = None,
    fit_intercept: bool = False,
    standardize: bool | str = False,
    max_iter: int = MAX_ITER,
) -> Path:
    """Solve at each of `alphas`, and return the fits in that order.

    The default grid has `n_alphas` values, from the alpha that zeroes the fit down to `eps` times it. `eps`
    defaults to 1e-2 for wide data, 1e-3 for tall data, and 1e-6 for a squared norm. The other arguments
    are those of `solve`.
    """
    options = {
        "loss": loss,
        "sample_weight": sample_weight,
        "fit_intercept": fit_intercept,
        "standardize": standardize,
    }
    setup, paired = _set_up(X, y, penalty, positive, **options)
    fits = fit_path(setup, alphas, n_alphas=n_alphas, eps=eps, tol=tol, max_iter=max_iter)
    return complex_path(fits) if paired else fits


def _set_up(X: Any, y: Any, penalty: Penalty, positive: bool, **options: Any) -> tuple[Setup, bool]:
    """The problem, and whether its coefficients are the parts of complex numbers."""
    paired = False
    if is_complex(X, y):
        if (
            options["fit_intercept"]
            or options["standardize"] is True
            or as_loss(options["loss"]) != Squared()
        ):
            raise ValueError("Complex data take the squared loss, with no intercept and no scaling.")
        if options["sample_weight"] is not None:
            options["sample_weight"] = np.repeat(sample_weights(options["sample_weight"], len(y)), 2)
        X, y, penalty = real_problem(X, y, penalty, real_coefficients=positive)
        paired = not positive
    return Setup(X, y, non_negative(penalty) if positive else penalty, **options), paired
