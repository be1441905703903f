"""The supremum of ``<e, M t>`` over ``penalty(t) <= rho`` and ``||M t|| <= r``, for one vector e.

The maximizer is a multiple of a penalized regression of e on M, or of a prox if M is the identity. So one
regularization path answers for every rho and r.
"""

from bisect import bisect_left, insort
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from .._types import Array

# Halvings of the path's parameter that exhaust its precision.
MOST_STEPS = 52


class Fit(NamedTuple):
    """A penalized fit w of e."""

    #: The norm of w that the penalty is, or squares.
    size: float
    #: ``||M w||``.
    length: float
    #: ``<e, M w>``.
    reach: float
    #: The dual norm of the correlations of the residuals.
    pressure: float


class Frontier:
    """The supremum for a norm, refined only as far as the questions asked of it require.

    `fit` maps a position in (0, 1) to a point of the path, from no penalty to the zero fit. Each point gives
    a plane above the supremum, by duality, and each pair of points a chord below it, by convexity.
    """

    def __init__(self, fit: Callable[[float], Fit], top: float, length: float) -> None:
        self.fit = fit
        self.planes = [(0.0, length)] + [(top, 0.0)] * bool(top < np.inf)
        # Size and reach of each fit scaled to length 1, and its position. Sizes rise as positions fall.
        self.points = [(0.0, 0.0, 1.0)]

    def __call__(self, radius: float, r: float, rtol: float) -> float:
        """An upper bound, within `rtol` of the supremum over the norm's ball of that `radius`."""
        ratio = radius / r
        for _ in range(MOST_STEPS):
            upper = min(ratio * pressure + length for pressure, length in self.planes)
            index = bisect_left(self.points, (ratio,))
            size, lower, high = self.points[index - 1]
            low = 0.0
            if index < len(self.points):
                next_size, next_reach, low = self.points[index]
                lower += (next_reach - lower) * (ratio - size) / (next_size - size)
            if upper - lower <= rtol * upper or high - low < 1e-14:
                break
            self._visit((low + high) / 2)
        return r * upper

    def _visit(self, position: float) -> None:
        size, length, reach, pressure = self.fit(position)
        self.planes.append((pressure, length))
        point = (size / length, reach / length) if length else (0.0, 0.0)
        # Fits along one ray, as all are near the top, differ only by rounding. Keep them in path order.
        insort(self.points, (*point, position), key=lambda each: -each[2])


def mixed_supremum(constrained: Callable[[Array], Array], e: Array, r: float, whole: float) -> float:
    """The supremum for a penalty that is not homogeneous, such as the elastic net.

    `constrained` returns the fitted values of least squares over the penalty's ball, and `whole` is the
    supremum without the limit r. The fit of a growing multiple of e lengthens until it meets that limit.
    """
    factor = r / float(np.linalg.norm(e))
    for _ in range(12):
        fitted = constrained(4 * factor * e)
        if np.linalg.norm(fitted) >= r:
            best = brentq(lambda c: np.linalg.norm(constrained(c * e)) - r, 0, 4 * factor, xtol=1e-8 * factor)
            return float(e @ constrained(best * e))
        if e @ fitted >= whole * (1 - 1e-6):
            break
        factor *= 4
    return whole
