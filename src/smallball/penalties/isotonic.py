"""Isotonic regression, which the sorted and the ordered norms rest on."""

import numpy as np

from .._jit import kernel
from .._types import Array


def falling_ratios(tops: Array, bottoms: Array | None = None) -> Array:
    """The non-increasing fit to ``tops / bottoms`` with weights `bottoms`, of which only the first must be
    positive. They default to 1.
    """
    return _pool(np.array(tops, dtype=float), np.ones(len(tops)) if bottoms is None else np.array(bottoms))


@kernel
def _pool(tops: Array, bottoms: Array) -> Array:
    """Pool adjacent violators. The arguments serve as the stack of pools."""
    starts, count = np.empty(len(tops), np.int64), 0
    for i in range(len(tops)):
        top, bottom, start = tops[i], bottoms[i], i
        while count and tops[count - 1] * bottom <= top * bottoms[count - 1] and (top or bottom):
            count -= 1
            top, bottom, start = top + tops[count], bottom + bottoms[count], starts[count]
        tops[count], bottoms[count], starts[count] = top, bottom, start
        count += 1
    stop = len(tops)
    for pool in range(count - 1, -1, -1):
        level = tops[pool] / bottoms[pool] if tops[pool] else 0.0
        for i in range(starts[pool], stop):
            tops[i] = level
        stop = starts[pool]
    return tops
