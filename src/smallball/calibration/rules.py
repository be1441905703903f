"""The rules for alpha. Each takes a fresh walk and a false-alarm level, and returns a point of the walk."""

from collections.abc import Callable, Iterator

import numpy as np

from .._linalg import root
from .._types import Array
from .floor import noise_floor, noise_sizes, width
from .search import search
from .walk import Point, Walk

# Grid points for each factor e in alpha, where points are cheap and where each is a fit of its own.
FINE, COARSE = 12, 5
# The standard deviation of the window that smooths the criterion, in log alpha.
SMOOTHING = 1 / 6
# Exponential weights on the criterion, in units of the noise variance. Theory asks for at least 4.
TEMPERATURE = 6
# "auto" stops when the criterion has risen by this many standard errors, or the evidence has fallen this low.
RISE, LEAST_EVIDENCE = 1.5, 0.7
# A valley beyond that stop counts only if it is lower by this many, or by a factor e in risk.
CLEAR = 3
# From this many rows on, the criterion is smooth enough to be searched rather than tabulated.
MANY_ROWS = 1000
# A safeguard only: the walk stops by its own rules long before alpha has fallen by e to this power.
DEPTH = 60


def auto(walk: Walk, level: float) -> Point:
    """The least estimated error on new data, from the top of the path to a little past the "local" point."""
    if (
        walk.driver.solver.costly
        and len(walk.problem.data.y) >= MANY_ROWS
        and walk.problem.penalty.degree == 1
    ):
        return search(walk)
    points: list[Point] = []
    best, crossed, deeper = None, 0, None
    for point in _descend(walk):
        points.append(point)
        best = point if best is None or point.criterion < best.criterion else best
        # A crossing above the noise floor is undone within a step, so one that lasts is real.
        crossed = crossed + 1 if _has_crossed(walk, point) else 0
        risen = point.criterion - best.criterion > RISE * _uncertainty(best)
        if risen or (crossed > 2 and point.evidence <= LEAST_EVIDENCE):
            deeper = deeper or _deeper_valley(walk, point, best)
            if point.alpha <= deeper:
                break
    if deeper and deeper < np.inf:  # The centre of two valleys would lie in neither.
        points = [point for point in points if point.alpha < 10 * deeper] or points
    return _best(walk, points)


def _deeper_valley(walk: Walk, last: Point, best: Point) -> float:
    """An alpha further down that is clearly better than `best`, or infinity.

    Signal can hide in directions of small variance, such as the difference of two nearly equal columns, or a
    fast cycle under a spline. Where it is cheap, long steps look for it.
    """
    depth, kept, full = walk.driver.solver.cheap_depth(), len(walk.points), walk.problem.dim
    found, least, alpha, half = np.inf, best.criterion, last.alpha, len(walk.problem.data.y) / 2
    while alpha > depth and last.df <= half and not (last.df > full and last.evidence < 0.01):
        alphas = np.maximum(alpha * np.exp(-np.arange(1.0, 4.0 if full < half else 2.0)), depth)
        for last in walk.advance(np.unique(alphas)[::-1]):
            clear = best.criterion - min(CLEAR * _uncertainty(last), 1)
            if last.df <= half and last.criterion < min(least, clear):
                found, least = last.alpha, last.criterion
        alpha = last.alpha
    del walk.points[kept:]
    return found


def _uncertainty(point: Point) -> float:
    """The standard error of the criterion."""
    return float(np.sqrt(2 / max(point.spare, 1)))


def local(walk: Walk, level: float) -> Point:
    """The alpha at which the fit explains just what its degrees of freedom would explain of noise."""
    points: list[Point] = []
    for point in _descend(walk):
        if _has_crossed(walk, point) and _below_floor(walk, point):
            before = points[-1]
            if not 1 < before.evidence < np.inf or point.evidence <= 0:
                return point
            share = np.log(before.evidence) / np.log(before.evidence / point.evidence)
            return walk.at(before.alpha ** (1 - share) * point.alpha**share)
        points.append(point)
    return _best(walk, points)


def noise(walk: Walk, level: float) -> Point:
    """The least alpha at which pure noise selects nothing, with probability 1 - level."""
    seed = int(walk.rng.integers(2**63))
    return _settle(walk, lambda point: noise_floor(walk.problem, noise_like(walk, point), level, seed))


def by_width(walk: Walk, level: float) -> Point:
    """The noise level times the Gaussian width of the unit ball, over the root of the sample size."""
    size = width(walk.problem, int(walk.rng.integers(2**63)))
    weights = walk.problem.data.weights
    mass = np.sum(np.broadcast_to(weights, len(walk.problem.data.y)))
    return _settle(walk, lambda point: size * np.sqrt(np.sum(noise_like(walk, point) ** 2 * weights) / mass))


RULES: dict[str, Callable[[Walk, float], Point]] = {
    "auto": auto,
    "noise": noise,
    "local": local,
    "width": by_width,
}


def _descend(walk: Walk) -> Iterator[Point]:
    """The points of a geometric grid, from the top for as long as the residuals can judge the fit."""
    # Under a curved penalty df costs more than the fit, and it is smooth enough for a coarse grid.
    curved = (
        walk.problem.penalty.degree != 2
        and walk.problem.penalty.count(np.zeros((1, walk.problem.dim))) is None
    )
    lifted = walk.problem.penalty.lift(walk.problem.dim) is not None
    steps = FINE if walk.driver.solver.follows_path and (lifted or not curved) else COARSE
    grid = walk.problem.top * np.exp(-np.arange(DEPTH * steps) / steps)
    done = 0
    while done < len(grid):
        for point in walk.advance(grid[done : done + 2 * steps]):
            if done and point.risk == np.inf:
                return
            yield point
            done += 1
            if point.risk == np.inf or _fits_exactly(walk, point):
                return


def _has_crossed(walk: Walk, point: Point) -> bool:
    # Both sides of the "local" equation start at zero, so a crossing near the top means nothing.
    return point.evidence <= 1 and point.alpha < walk.problem.top / 2


def _best(walk: Walk, points: list[Point]) -> Point:
    """The centre of the criterion's valley, which is steadier than its lowest point."""
    if len(points) == 1:
        return points[0]
    alphas, criteria, spares = np.array([(point.alpha, point.criterion, point.spare) for point in points]).T
    position = np.log(alphas)
    window = np.exp(-(((position - position[:, None]) / SMOOTHING) ** 2) / 2)
    criteria = window @ criteria / window.sum(axis=1)
    temperature = TEMPERATURE * walk.problem.data.loss.caution
    weights = np.exp((criteria.min() - criteria) * spares[criteria.argmin()] / temperature)
    return points[int(np.abs(position - weights @ position / weights.sum()).argmin())]


def _fits_exactly(walk: Walk, point: Point) -> bool:
    """Whether what is left of y is below what the solver can resolve."""
    assert walk.stretch is not None
    return point.loss <= (1e-13 * walk.problem.null_objective if walk.stretch.exact else point.gap)


def _below_floor(walk: Walk, point: Point) -> bool:
    return pressure_of(walk, point) <= noise_sizes(walk.problem, noise_like(walk, point), 8, 0).max()


def noise_like(walk: Walk, point: Point) -> Array:
    """The scores, enlarged by what the fit took out of them."""
    data = walk.problem.data
    return data.scores(walk.coef(point)) * np.sqrt(len(data.y) / (len(data.y) - point.df))


def pressure_of(walk: Walk, point: Point) -> float:
    """The dual norm of the correlations at a solution. For a norm it is alpha itself."""
    penalty = walk.problem.penalty
    return point.alpha * (np.sqrt(2 * penalty.value(walk.coef(point))) if penalty.degree == 2 else 1)


def _settle(walk: Walk, floor: Callable[[Point], float]) -> Point:
    """Fit at the floor that the current residuals give, and repeat while that floor falls."""
    point = walk.at(walk.problem.top)
    if point.risk == np.inf:
        return point
    pressure = floor(point)
    if pressure >= pressure_of(walk, point):
        return point if walk.problem.penalty.degree == 2 else walk.at(pressure)
    while True:
        deeper = _at_pressure(walk, point, pressure)
        if deeper.risk == np.inf:
            return point
        point = deeper
        if _fits_exactly(walk, point) or (lower := floor(point)) > 0.99 * pressure:
            return point
        pressure = lower


def _at_pressure(walk: Walk, point: Point, pressure: float) -> Point:
    """The solution of a given pressure. A squared norm has the path of the norm, under other alphas."""
    if walk.problem.penalty.degree != 2:
        return walk.at(pressure)

    def excess(log_alpha: float) -> float:
        return pressure_of(walk, walk.at(np.exp(log_alpha), assessed=False)) - pressure

    kept, low = len(walk.points), np.log(point.alpha) - 1
    while excess(low) > 0:
        low -= 1
    alpha = np.exp(low - 1 + root(lambda step: -excess(low - 1 + step), 1, 2, 1e-6))
    del walk.points[kept:]
    return walk.at(alpha)
