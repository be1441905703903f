"""Fits as plain functions: no intercept and no scaling unless asked."""

from typing import Any

from ._types import Seed
from .fitting import MAX_ITER, TOL, fit, fit_path
from .penalties import Penalty
from .problems import Setup
from .results import Path, Solution


def solve(
    X: Any,
    y: Any,
    penalty: Penalty,
    alpha: float | str = "auto",
    *,
    loss: Any = "squared",
    tol: float = TOL,
    sample_weight: Any = None,
    fit_intercept: bool = False,
    standardize: bool | str = False,
    level: float = 0.05,
    max_iter: int = MAX_ITER,
    random_state: Seed = 0,
) -> Solution:
    """Minimize ``mean(loss(y, X @ w)) + alpha * penalty(w)``.

    `X` is an array, a sparse matrix, a data frame or a linear operator. The other arguments are those of
    `Regressor` and its `fit`.
    """
    setup = Setup(
        X,
        y,
        penalty,
        loss=loss,
        sample_weight=sample_weight,
        fit_intercept=fit_intercept,
        standardize=standardize,
        unit_free=isinstance(alpha, str),
    )
    return fit(setup, alpha, level=level, tol=tol, max_iter=max_iter, random_state=random_state)


def path(
    X: Any,
    y: Any,
    penalty: Penalty,
    alphas: Any = None,
    *,
    n_alphas: int = 100,
    eps: float | None = None,
    loss: Any = "squared",
    tol: float = TOL,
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
    setup = Setup(
        X,
        y,
        penalty,
        loss=loss,
        sample_weight=sample_weight,
        fit_intercept=fit_intercept,
        standardize=standardize,
    )
    return fit_path(setup, alphas, n_alphas=n_alphas, eps=eps, tol=tol, max_iter=max_iter)
