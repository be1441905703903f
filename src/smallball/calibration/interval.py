"""An interval for the error on new data."""

import numpy as np

from .walk import Point, Walk


def risk_interval(walk: Walk, point: Point) -> tuple[float, float]:
    """A 90% interval for the risk of `point`, from the spread of a variance estimate under Gaussian noise."""
    factor = float(np.exp(1.645 * np.sqrt(2 / max(point.spare, 1))))
    return point.risk / factor, point.risk * factor
