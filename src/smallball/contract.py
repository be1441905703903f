"""The properties that every solver and rule expects of a penalty."""

from typing import Any

import numpy as np

from ._types import Array, Seed
from .penalties import Penalty

# Penalties whose prox is found by iteration are no more exact than this.
SLACK = 1e-5


def check_penalty(penalty: Penalty, dim: int, *, trials: int = 10, random_state: Seed = 0) -> None:
    """Test a penalty on random vectors of length `dim`, and raise AssertionError at the first fault.

    It checks that `value` is non-negative, homogeneous and convex, that `prox` is its minimizer, that
    `dual_norm` obeys and attains Hölder's inequality, that `null_space` is right and complete, and that no
    method changes its argument. A non-convex penalty is spared what needs convexity.
    """
    if not isinstance(penalty, Penalty):
        raise TypeError(f"A penalty must subclass smallball.penalties.Penalty, got {penalty!r}.")
    penalty, rng = penalty.bind(dim, 1), np.random.default_rng(random_state)
    _require(penalty.value(np.zeros(dim)) == 0, "value(0) must be 0")
    for _ in range(trials):
        v, u = rng.standard_normal((2, dim)) * 10 ** rng.uniform(-1, 1)
        # The prox maps into the domain, where constraints hold and the value is finite.
        inside = [x if np.isfinite(_call(penalty.value, x)) else _call(penalty.prox, x, 1e-3) for x in (v, u)]
        _check_value(penalty, *inside)
        top = _call(penalty.dual_norm, v)
        _require(0 <= top < np.inf, "dual_norm must be finite: does prox belong to value?")
        step = (top or 1.0) * rng.uniform(0.05, 0.8)
        w = _call(penalty.prox, v, step)
        _require(np.shape(w) == (dim,) and np.isfinite(w).all(), f"prox must return {dim} finite numbers")
        _check_prox(penalty, v, step, w, inside[1])
        if penalty.degree:
            _check_dual(penalty, v, top, w, inside[1])
    if penalty.null_space(dim) is None and penalty.degree == 1:
        left = _call(penalty.prox, v, 2 * top)
        vanishes = np.abs(left).max() <= SLACK * np.abs(v).max() or np.isinf(penalty.value(-np.abs(v)))
        _require(vanishes, "the prox must vanish past dual_norm: declare null_space")


def _check_value(penalty: Penalty, w: Array, u: Array) -> None:
    size = penalty.value(w)
    _require(np.ndim(size) == 0 and 0 <= size < np.inf, "value must be one finite, non-negative number")
    if penalty.degree:
        stretched = penalty.value(3 * w) / 3**penalty.degree
        _require(
            abs(stretched - size) <= SLACK * size, f"value must be homogeneous of degree {penalty.degree}"
        )
    if penalty.convex:
        chord = (size + penalty.value(u)) / 2
        _require(
            penalty.value((w + u) / 2) <= chord * (1 + SLACK), "value must be convex, or set convex = False"
        )
    null = penalty.null_space(len(w))
    for direction in () if null is None else null[:5]:
        _require(abs(penalty.value(w + direction) - size) <= SLACK * size, "value must ignore the null_space")
    if penalty.vectorized:
        _require(
            np.allclose(penalty.values(np.array([w, u])), [size, penalty.value(u)]), "value must work on rows"
        )


def _check_prox(penalty: Penalty, v: Array, step: float, w: Array, other: Array) -> None:
    def objective(x: Array) -> float:
        return float(np.sum((x - v) ** 2) / 2 + step * penalty.value(x))

    rivals = [0 * w, 0.98 * w, 1.02 * w]
    if penalty.convex:
        rivals += [w + share * (target - w) for share in (0.01, 0.3) for target in (v, other)]
    _require(
        objective(w) <= min(map(objective, rivals)) * (1 + SLACK / 10),
        "prox(v, step) must minimize ||w - v||^2 / 2 + step * value(w)",
    )
    if penalty.convex and penalty.degree:
        aligned = (v - w) @ w - step * penalty.degree * penalty.value(w)
        _require(abs(aligned) <= SLACK * (v @ v), "prox and value must belong to the same penalty")


def _check_dual(penalty: Penalty, z: Array, top: float, w: Array, other: Array) -> None:
    def norm(x: Array) -> float:
        return float(penalty.value(x) if penalty.degree == 1 else np.sqrt(2 * penalty.value(x)))

    null = penalty.null_space(len(z))
    visible = z if null is None else z - np.linalg.lstsq(null.T, z)[0] @ null
    for x in (w, other):
        _require(visible @ x <= top * norm(x) + SLACK * (z @ z), "dual_norm must obey Hölder's inequality")
    if penalty.convex and np.isfinite(penalty.value(-w - other)):
        # What the prox takes away is a subgradient, where the inequality is tight.
        taken = z - w
        _require(
            penalty.dual_norm(taken) * norm(w) <= taken @ w + 10 * SLACK * (z @ z), "dual_norm is too large"
        )


def _call(method: Any, vector: Array, *arguments: float) -> Any:
    given = vector.copy()
    result = method(given, *arguments)
    _require(np.array_equal(given, vector), f"{method.__name__} must not change its argument")
    return result


def _require(holds: Any, message: str) -> None:
    if not holds:
        raise AssertionError(f"check_penalty: {message}.")
