"""Newton's method over non-negative mixes of rays. A cone norm's value, prox and fit all come down to it."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._types import EPS, Array

# Half the Hessian of a model in the amounts of the given rays.
Bend: TypeAlias = Callable[[Any], Array]
# From scales to a convex function's value, the z for which its gradient is -z^2, and its curvature.
Model: TypeAlias = Callable[[Array], tuple[float, Array, Bend]]


def ray_hessian(rays: Any, diagonal: Array) -> Array:
    """``rays @ diag(diagonal) @ rays.T`` as an array."""
    product = (rays * diagonal) @ rays.T
    return product.toarray() if sparse.issparse(product) else product


def mix_rays(rays: Any, model: Model, amounts: Array, precision: float, most: int) -> tuple[Array, int, bool]:
    """Minimize ``model(amounts @ rays) + sum(amounts)`` over ``amounts >= 0``, from `amounts` on.

    Returns the amounts, the number of steps (at most `most`), and whether more would be of no use: because
    the gradient is within `precision` of optimal, or because rounding hides what is left.
    """
    columns = rays.T
    value, z, bend = model(columns @ amounts)
    damping = 0.1
    for steps in range(most):
        descent = rays @ z**2 - 1
        error = np.where(amounts > 0, np.abs(descent), descent).max()
        if error <= precision:
            return amounts, steps, True
        # A few newcomers at a time keep the system small where many rays are alike.
        used = amounts > 0
        wanting = np.flatnonzero(~used & (descent > 0))
        used[wanting[np.argsort(-descent[wanting])[: 20 + used.sum() // 2]]] = True
        free = np.flatnonzero(used)
        hessian, objective = 2 * bend(rays[free]), value + amounts.sum()
        while True:
            step = _bounded_step(hessian, descent[free], amounts[free], damping * min(error, 1.0))
            promised = step @ descent[free]
            for cuts in range(3 if promised > 0 else 0):
                trial = amounts.copy()
                trial[free] += step / 2**cuts
                found = model(columns @ trial)
                if found[0] + trial.sum() <= objective * (1 + 16 * EPS) - promised / 2**cuts / 100:
                    break
            else:
                damping *= 30
                if damping * min(error, 1.0) > 1e8:
                    return amounts, steps, True
                continue
            break
        amounts, (value, z, bend), damping = trial, found, max(damping * (3 if cuts else 0.2), 1e-6)
        if promised <= EPS**1.5 * objective:
            return amounts, steps + 1, True
    return amounts, most, False


def _bounded_step(hessian: Array, descent: Array, amounts: Array, damping: float) -> Array:
    """A damped Newton step. Amounts that it would take below zero stop there, and the others adapt."""
    system = hessian + np.diag(hessian.diagonal() * (damping + 1e-12) + 1e-300)
    moving = amounts * system.diagonal() + descent > 0
    for _ in range(8):
        step = np.where(moving, 0.0, -amounts)
        step[moving] = np.linalg.solve(system[moving][:, moving], (descent - system @ step)[moving])
        below = amounts + step < 0
        if not below.any():
            break
        moving &= ~below
    return np.maximum(step, -amounts)
