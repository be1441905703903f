"""The main theorems of Mullink's thesis, as arithmetic. Each is deterministic on the event of a `Radius`.

They speak of normalized quantities: `strength` is ``alpha rho / (m r^2)``, `slack` is ``gap / (m r^2)``,
`sparsity` is ``Delta(rho) / rho``, and `k` is ``q / (2 m)``.
"""

from typing import Literal

import numpy as np

from .._checks import number
from .estimate import Bound, Estimate

Regime = Literal["under-regularized", "in the window", "over-regularized"]


def error_factor(strength: float, *, slack: float = 0.0, sparsity: float = 0.8, k: float = 10.0) -> Estimate:
    """The C with ``||h|| <= C r`` and ``penalty(h) <= C rho`` for the fit's error h (Theorems 3.2 and 3.3).

    Parameters
    ----------
    strength : float
        ``alpha rho / (m r^2)``. C is infinite unless ``strength * sparsity > 1``.
    slack : float
        The duality gap over ``m r^2``.
    sparsity : float
        The sparsity function over rho. The sparsity equation asks for 0.8.
    k : float
        ``q / (2 m)``.
    """
    strength, slack = number(strength, "strength", closed="low"), number(slack, "slack", closed="low")
    pull = strength * number(sparsity, "sparsity", -np.inf, 1, closed="high") - 1
    if pull <= 0:
        return Estimate(np.inf, note="alpha is too small for this theorem")
    shrinkage = (1 + strength + np.sqrt((1 + strength) ** 2 + 4 * number(k, "k") * slack)) / (2 * k)
    return Estimate(max(1, (strength / 10 + slack) / pull, shrinkage))


def strength_window(*, sparsity: float = 0.8, k: float = 10.0) -> tuple[float, float]:
    """The least and the largest `strength` at which `error_factor` is 1 (Corollary 3.1)."""
    low = 1 / (number(sparsity, "sparsity", 0.1, 1, closed="high") - 0.1)
    if number(k, "k") - 1 < low * (1 - 1e-12):
        raise ValueError(f"The window for alpha is empty unless k is at least {low + 1:.4g}, got {k!r}.")
    return low, max(k - 1, low)


def regime(alpha: float, window: tuple[float, float]) -> Regime:
    """Where `alpha` lies relative to a window."""
    if alpha < window[0]:
        return "under-regularized"
    return "in the window" if alpha <= window[1] else "over-regularized"


def allowed_slack(strength: float, *, sparsity: float = 0.8, k: float = 10.0) -> Estimate:
    """The largest `slack` that leaves `error_factor` at 1: when a solver may stop. It is 0 off the window."""
    low, high = strength_window(sparsity=sparsity, k=k)
    return Estimate(max(min(number(strength, "strength", closed="low") / low - 1, high - strength), 0))


def interpolation_factor(
    excess: float, *, strength: float = 0.0, sparsity: float = 0.8, k: float = 10.0
) -> Estimate:
    """The C with ``||h|| <= C r`` for an exact fit at any alpha, or the least interpolator (Theorem 3.4).

    `excess` bounds ``(penalty(fit) - penalty(truth)) / rho``. The least penalty that interpolates the noise
    alone, over rho, is such a bound. The other arguments are those of `error_factor`.
    """
    spread = (number(excess, "excess", -np.inf) + 0.1) / number(sparsity, "sparsity", 0, 1, closed="high")
    return Estimate(max(1, spread, (1 + number(strength, "strength", closed="low")) / number(k, "k")))


def homogeneous_window(r: float, rho: float, *, dip: float, rise: float | None = None) -> tuple[float, float]:
    """The open interval of alphas that gives excess risk <= r and penalty error <= rho (Theorem 3.5).

    It is for an excess loss b that is homogeneous in the error h, of degree 1 or else convex, and for a rho
    that solves the sparsity equation. The squared loss is not homogeneous.

    Parameters
    ----------
    r, rho : float
    dip : float
        Within the ball, the sample mean of b is at least ``-dip * r`` wherever ``E b <= r``. A Rademacher
        bound ``c * r`` on that set gives ``dip = 2 c / delta``, but for a chance delta.
    rise : float, optional
        It is at least ``rise * r`` wherever ``E b = r``. After a Rademacher bound, the default ``1 - dip``
        is valid.
    """
    dip, unit = number(dip, "dip", closed="low"), number(r, "r") / number(rho, "rho")
    rise = 1 - dip if rise is None else number(rise, "rise")
    if rise <= 10 / 7 * dip:
        raise ValueError(f"The window for alpha is empty: rise ({rise:g}) must exceed 10/7 of dip ({dip:g}).")
    return 10 / 7 * dip * unit, rise * unit


def adversarial_floor(noise: float, distance: float | None = None) -> Bound:
    """An error that no estimator avoids, whatever n, if an adversary picks noise of that root mean square.

    The class must hold two functions at that `distance`, which defaults to `noise`. For one of them as the
    truth, the error is at least the result, with its `probability`.
    """
    noise = number(noise, "noise")
    distance = noise if distance is None else number(distance, "distance", 0, 2 * noise, closed="high")
    probability = (1 - (distance / (2 * noise)) ** 2) / 2
    return Bound(distance / 2, probability=probability, vacuous=not probability)
