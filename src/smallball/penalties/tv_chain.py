"""The exact prox of one-dimensional total variation, in linear time (dynamic programming, after Johnson)."""

import numpy as np

from .._jit import kernel
from .._types import Array


@kernel
def chain_prox(y: Array, step: float) -> Array:
    """Minimize ``||w - y||^2 / 2 + step * sum(|diff(w)|)``.

    The derivative of the best cost up to entry k, in the value of that entry, is piecewise linear. Its
    `knots` and the `bends` of its slope lie in a double-ended queue. Each step clips it to +-step, which
    removes knots from both ends and adds one at each, so the total work is linear.
    """
    n = len(y)
    w, upper = np.empty(n), np.empty(n)
    knots, bends = np.empty(2 * n + 2), np.empty(2 * n + 2)
    one = np.uintp(1)
    left, right = np.uintp(n + 1), np.uintp(n)
    origin, edge = y[0], 0.0  # Working about a value of the signal keeps a large offset from costing digits.
    for k in range(n):
        bound = step if k < n - 1 else 0.0
        value = y[k] - origin
        slope, rest = 1.0, edge + value - bound
        while left <= right and slope * knots[left] < rest:
            slope += bends[left]
            rest += bends[left] * knots[left]
            left += one
        low, low_slope = rest / slope, slope
        slope, rest = 1.0, value - edge + bound
        while left <= right and slope * knots[right] > rest:
            slope -= bends[right]
            rest -= bends[right] * knots[right]
            right -= one
        left -= one
        right += one
        w[k] = knots[left] = low
        upper[k] = knots[right] = rest / slope
        bends[left], bends[right] = low_slope, -slope
        edge = step
    value = w[n - 1]
    for k in range(n - 1, -1, -1):
        value = max(min(value, upper[k]), w[k]) if k < n - 1 else value
        w[k] = value + origin
    return w
