"""The weak-lp quasi-norms."""

from typing import Any

import numpy as np

from .._checks import number
from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .l1 import L1
from .lp import Lp


@frozen
class WeakLp(Penalty):
    """``max_j j^(1/p) |w|_(j)``, over the entries sorted by falling size. It favours a power-law decay.

    It is not convex: fits are stationary points reached from the lasso, and for p > 1 from `Lp`.
    """

    p: float
    convex = False
    scales_columns = True
    vectorized = True

    def __post_init__(self) -> None:
        self._store("p", number(self.p, "p"))

    def decay(self, dim: int) -> Array:
        return np.arange(1.0, dim + 1) ** (-1 / self.p)

    def value(self, w: Array) -> Any:
        return (_falling(w) / self.decay(np.shape(w)[-1])).max(axis=-1)

    def dual_norm(self, z: Array) -> Any:
        return _falling(z) @ self.decay(np.shape(z)[-1])

    def prox(self, v: Array, step: float) -> Array:
        v = np.asarray(v, dtype=float)
        decay = np.empty(len(v))
        decay[np.argsort(-np.abs(v), kind="stable")] = self.decay(len(v))
        # The level at which to clip is the best over the sets of entries that it could touch.
        order = np.argsort(-np.abs(v) / decay)
        levels = (np.cumsum((np.abs(v) * decay)[order]) - step) / np.cumsum(decay[order] ** 2)
        return np.clip(v, -max(levels.max(), 0) * decay, max(levels.max(), 0) * decay)

    def relaxations(self) -> tuple[Penalty, ...]:
        return (L1(), Lp(self.p)) if self.p > 1 else (L1(),)


def _falling(w: Array) -> Array:
    return np.sort(np.abs(w), axis=-1)[..., ::-1]
