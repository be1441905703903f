"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
# Row weights that sum to one. Equal weights are the single number 1 / n, which broadcasts and costs nothing.
Weights: TypeAlias = float | Array
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

EPS = float(np.finfo(float).eps)
