"""The base of penalties and losses: immutable objects that compare and print by their parameters."""

from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from scipy import sparse

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that keeps the array-aware methods of `Frozen`."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


class Frozen:
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        if is_dataclass(self):
            return {f.name: getattr(self, f.name) for f in fields(self)}
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _store(self, name: str, value: Any) -> None:
        """Set a checked parameter from `__post_init__`. An array is copied, so its owner cannot change us."""
        if isinstance(value, np.ndarray):
            value = value.copy()
            value.flags.writeable = False
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        """Leave cached factorizations out of copies and pickles."""
        cached = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self) or not isinstance(other, Frozen):
            return False
        ours, theirs = self.parameters(), other.parameters()
        return ours.keys() == theirs.keys() and all(_same(ours[key], theirs[key]) for key in ours)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        defaults: dict[str, Any] = {f.name: f.default for f in fields(self)} if is_dataclass(self) else {}
        with np.printoptions(threshold=8, edgeitems=2, precision=3):
            shown = [
                f"{name}={value!r}"
                for name, value in self.parameters().items()
                if not (isinstance(value, str | float | int | None) and value == defaults.get(name, MISSING))
            ]
        return f"{type(self).__name__}({', '.join(shown)})"


def _same(a: Any, b: Any) -> bool:
    if sparse.issparse(a) or sparse.issparse(b):
        return a.shape == b.shape and not (sparse.csr_array(a) != sparse.csr_array(b)).nnz
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(np.array_equal(a, b))
