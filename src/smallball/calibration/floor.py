"""The size of pure noise, as the penalty's dual norm sees it."""

import numpy as np

from .._linalg import slices
from .._types import Array
from ..problems import Problem
from .degrees import random_rows


def noise_sizes(
    problem: Problem, scores: float | Array, draws: int, seed: int, gaussian: bool = False
) -> Array:
    """The dual norm of the correlations of `scores` times random signs, or times Gaussians, for each draw."""
    data, rng = problem.data, np.random.default_rng(seed)
    n, p = data.design.shape
    if p <= data.design.gram_limit and (n >= max(50_000, 100 * p) or not data.design.in_memory):
        # Sums over this many rows are Gaussian, so their covariance stands in for a pass with each draw.
        values, vectors = np.linalg.eigh(data.design.compute_gram((scores * data.weights) ** 2))
        root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
        return problem.penalty.dual_norms(rng.standard_normal((draws, p)) @ root)
    sizes = np.empty(draws)
    for part in slices(draws, max(n, p), 2**21):
        shape = (part.stop - part.start, n)
        multipliers = rng.standard_normal(shape) if gaussian else rng.integers(0, 2, shape, np.int8) * 2 - 1
        noise = random_rows(multipliers, data.y) * (scores * data.weights)
        sizes[part] = problem.penalty.dual_norms(data.design.rmatvec(noise))
    return sizes


def noise_floor(problem: Problem, scores: Array, level: float, seed: int) -> float:
    """The size that noise like `scores` exceeds with probability `level`."""
    draws = int(np.ceil(2 / level) if _is_costly(problem) else max(400, np.ceil(10 / level))) - 1
    return float(np.quantile(noise_sizes(problem, scores, draws, seed), 1 - level, method="weibull"))


def width(problem: Problem, seed: int) -> float:
    """The Gaussian width of the unit ball under the design's covariance, over the root of the sample size."""
    return float(noise_sizes(problem, 1.0, 20 if _is_costly(problem) else 200, seed, gaussian=True).mean())


def _is_costly(problem: Problem) -> bool:
    """Whether each dual norm is an optimization of its own."""
    penalty, dim = problem.penalty, problem.dim
    if (lift := penalty.lift(dim)) is not None:
        penalty, dim = lift[0], lift[1].shape[1]
    return penalty.split(dim) is not None
