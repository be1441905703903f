"""Checks for penalties on a matrix or an image."""

import math
from typing import Any

import numpy as np


def checked_shape(shape: Any, lengths: tuple[int, ...]) -> tuple[int, ...]:
    sizes = tuple(np.atleast_1d(shape).tolist())
    if len(sizes) not in lengths or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise ValueError(f"shape must be {' or '.join(map(str, lengths))} positive integers, got {shape!r}.")
    return tuple(map(int, sizes))


def require_size(shape: tuple[int, ...], features: int, outputs: int = 1) -> None:
    if math.prod(shape) != features * outputs:
        responses = f" for each of {outputs} responses" if outputs > 1 else ""
        raise ValueError(
            f"The penalty's shape {shape} has {math.prod(shape)} entries, but there are {features} "
            f"coefficients{responses}."
        )


def require_matrix(shape: tuple[int, ...], features: int, outputs: int) -> None:
    require_size(shape, features, outputs)
    if outputs > 1 and shape[1] % outputs:
        raise ValueError(
            f"With a 2-D y the shape must be (features, responses) = {features, outputs}, got {shape}."
        )
