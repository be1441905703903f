"""The only use of Numba's decorators, and the cache policy.

Numba's cache watches only the file that defines a kernel, so a kernel never calls one in another file.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Reassociation vectorizes sums. Unlike full fastmath, it keeps NaN and infinity meaningful.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile on first use, and cache on disk wherever a folder is writable."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**_OPTIONS)(function)


def subroutine(function: F) -> F:
    """A part of a kernel, which Python never calls and which allocates nothing.

    It is spared reference counts, which are slow where many arrays are passed in an inner loop.
    """
    bare: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**(_OPTIONS | bare))(function)


# In a kernel, a bare integer literal is a type of its own, and each subroutine is compiled again for it.
integer: Callable[[Any], int] = np.int64  # type: ignore[assignment]
