"""Weighted order statistics."""

import numpy as np

from ._types import Array, Weights


def quantile(values: Array, weights: Weights, level: float) -> float:
    """The least of `values` with a share of at least `level` of the weight at or below it."""
    if np.ndim(weights):
        return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
    rank = max(int(np.ceil(level * len(values))) - 1, 0)
    return float(np.partition(values, rank)[rank])


def robust_scale(deviations: Array, weights: Weights) -> float:
    """The standard deviation of a Gaussian with the same median size. Exact zeros do not count."""
    live = deviations != 0
    if not live.any():
        return 0.0
    return (
        quantile(np.abs(deviations[live]), np.asarray(weights)[live] if np.ndim(weights) else 1.0, 0.5)
        / 0.6745
    )
