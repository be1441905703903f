"""The prox of total variation on a grid, by accelerated projected gradient on its dual."""

import math
from copy import copy

import numpy as np

from .._jit import kernel, subroutine
from .._types import Array


class Grid:
    """The dual variables, in the unit ball, with each channel as contiguous rows so that loops vectorize."""

    def __init__(self, shape: tuple[int, ...], channels: int, isotropic: bool, positive: bool) -> None:
        self.isotropic, self.positive = isotropic, positive
        self.layout = (channels, math.prod(shape[:-1]), shape[-1])
        rows = np.arange(self.layout[1]).reshape(shape[:-1])
        # For each leading axis: the next row, or at the edge the row itself, and the previous one. The first
        # row's wraps around to the last, whose dual along that axis is always zero.
        sizes = list(enumerate(shape[:-1]))
        self.ahead = np.array([rows.take(np.r_[1:size, size - 1], axis).ravel() for axis, size in sizes])
        self.behind = np.array([np.roll(rows, 1, axis).ravel() for axis, _ in sizes])
        self.dual = np.zeros((len(shape), *self.layout), np.float32)

    def copy(self) -> "Grid":
        twin = copy(self)
        twin.dual = self.dual.copy()
        return twin

    def aim(self, v: Array, step: float, precise: bool) -> None:
        """Start on the prox of `v`, from the present dual.

        The iteration sees only the dual and the differences of ``v / step``, all of order one wherever their
        digits count. Single precision, which is twice as fast, is therefore enough unless asked otherwise.
        """
        self.v, self.step = (
            np.require(v.reshape(-1, self.layout[0]).T, float, ["C", "W"]).reshape(self.layout),
            float(step),
        )
        self.dual = self.dual.astype(float if precise else np.float32, copy=False)
        self.leading, self.momentum, self.pull = self.dual.copy(), 1.0, np.empty_like(self.dual)
        self.floor = np.empty(self.layout, self.dual.dtype)
        _prepare(self.v, self.step, self.positive, self.ahead, self.pull, self.floor)

    def run(self, iterations: int) -> Array:
        moves, pushes = np.empty_like(self.floor), np.empty(iterations, self.dual.dtype)
        for i in range(iterations):
            following = (1 + math.sqrt(1 + 4 * self.momentum**2)) / 2
            pushes[i], self.momentum = (self.momentum - 1) / following, following
        constants = np.array([1 / (4 * len(self.dual)), 1], self.dual.dtype)
        _iterate(
            self.pull,
            self.floor,
            self.isotropic,
            self.ahead,
            self.behind,
            self.dual,
            self.leading,
            moves,
            pushes,
            constants,
        )
        x = np.multiply(moves, self.step, dtype=float)
        x += self.v
        if self.positive:
            x[moves <= self.floor] = 0
        return np.moveaxis(np.maximum(x, 0) if self.positive else x, 0, -1).ravel()

    def flat_dual(self) -> Array:
        return np.moveaxis(self.dual, 1, -1).astype(float, order="C").ravel()

    def flat_target(self) -> Array:
        return np.moveaxis(self.v, 0, -1).ravel()


@kernel
def _prepare(v: Array, step: float, positive: bool, ahead: Array, pull: Array, floor: Array) -> None:
    """The differences of ``v / step``, and the lowest move from it that is allowed."""
    last, width, rate = pull.shape[0] - 1, v.shape[2], 1 / step
    for c in range(v.shape[0]):
        for r in range(v.shape[1]):
            for a in range(last):
                after = ahead[a, r]
                for i in range(width):
                    pull[a, c, r, i] = (v[c, after, i] - v[c, r, i]) * rate
            for i in range(width - 1):
                pull[last, c, r, i] = (v[c, r, i + 1] - v[c, r, i]) * rate
            for i in range(width):
                floor[c, r, i] = -v[c, r, i] * rate if positive else -np.inf


@subroutine
def _move_row(floor: Array, behind: Array, dual: Array, moves: Array, r: int) -> None:
    """Row r of ``max(-D' dual, floor)``."""
    last, width = dual.shape[0] - 1, moves.shape[2]
    for c in range(moves.shape[0]):
        out, low, along = moves[c, r], floor[c, r], dual[last, c, r]
        here, before = dual[0, c, r], dual[0, c, behind[0, r]]
        if last == 1:
            out[0] = max(along[0] + here[0] - before[0], low[0])
            for i in range(width - 1):
                move = along[i + 1] - along[i] + here[i + 1] - before[i + 1]
                out[i + 1] = move if move > low[i + 1] else low[i + 1]
        else:
            for i in range(width):
                out[i] = here[i] - before[i] + dual[1, c, r, i] - dual[1, c, behind[1, r], i] + along[i]
            for i in range(width - 1):
                out[i + 1] -= along[i]
            for i in range(width):
                out[i] = out[i] if out[i] > low[i] else low[i]


@subroutine
def _step_row(
    pull: Array,
    isotropic: bool,
    ahead: Array,
    dual: Array,
    leading: Array,
    moves: Array,
    squares: Array,
    push: float,
    rate: float,
    one: float,
    r: int,
) -> None:
    """For row r: a gradient step from `leading`, its projection on the unit ball, and the next `leading`."""
    axes, channels, _, width = dual.shape
    for a in range(axes):
        if a == 0 or not isotropic:
            for i in range(width):
                squares[i] = 0
        for c in range(channels):
            q, given, here = leading[a, c, r], pull[a, c, r], moves[c, r]
            after = here[1:] if a == axes - 1 else moves[c, ahead[a, r]]
            for i in range(len(after)):
                stepped = q[i] + rate * (given[i] + (after[i] - here[i]))
                q[i] = stepped
                squares[i] += stepped * stepped
        if isotropic and a < axes - 1:
            continue
        for i in range(width):
            squares[i] = one / np.sqrt(squares[i] if squares[i] > one else one)
        for b in range(0 if isotropic else a, a + 1):
            for c in range(channels):
                q, p = leading[b, c, r], dual[b, c, r]
                for i in range(width):
                    new = q[i] * squares[i]
                    q[i], p[i] = new + push * (new - p[i]), new


@kernel
def _iterate(
    pull: Array,
    floor: Array,
    isotropic: bool,
    ahead: Array,
    behind: Array,
    dual: Array,
    leading: Array,
    moves: Array,
    pushes: Array,
    constants: Array,
) -> None:
    """One step for each of `pushes`. `constants` have the dual's type, which literals would widen."""
    rows, squares = dual.shape[2], np.empty(dual.shape[3], dual.dtype)
    for push in pushes:
        ready = 0
        for r in range(rows):
            # The image is formed just ahead of the dual's update, so each sweep reads memory once.
            for a in range(len(ahead)):
                while ready <= ahead[a, r]:
                    _move_row(floor, behind, leading, moves, ready)
                    ready += 1
            _step_row(
                pull, isotropic, ahead, dual, leading, moves, squares, push, constants[0], constants[1], r
            )
    for r in range(rows):
        _move_row(floor, behind, dual, moves, r)
