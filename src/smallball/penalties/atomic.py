"""Atomic norms."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from .._checks import finite_array
from .._frozen import frozen
from .._types import Array
from .base import Penalty
from .l1 import L1

# The most atoms that an oracle is asked for in one value or prox.
MOST_ATOMS = 3000


@frozen
class Atomic(Penalty):
    """The least total weight of atoms, of either sign, that add up to w. It favours sums of few atoms.

    Parameters
    ----------
    atoms : array of shape (atoms, features), or callable
        One atom in each row, or an oracle that takes a vector z and returns the atom with the largest
        ``<z, atom>``.
    """

    atoms: Any

    def __post_init__(self) -> None:
        if not callable(self.atoms):
            atoms = finite_array(self.atoms, "atoms")
            if atoms.ndim != 2 or not atoms.size:
                raise ValueError(
                    f"atoms must be a matrix with one atom in each row, got shape {atoms.shape}."
                )
            self._store("atoms", atoms)

    def atom(self, z: Array) -> Array:
        """The atom, with its sign, that is best aligned with `z`."""
        if not callable(self.atoms):
            atom = self.atoms[np.abs(self.atoms @ z).argmax()]
        elif (atom := finite_array(self.atoms(z.copy()), "The oracle's atom").ravel()).shape != z.shape:
            raise ValueError(f"The oracle returned an atom of {atom.size} entries for a vector of {z.size}.")
        return atom if atom @ z >= 0 else -atom

    def dual_norm(self, z: Array) -> Any:
        z = np.asarray(z, dtype=float)
        return self.atom(z) @ z if z.any() else 0.0

    def dual_norms(self, Z: Array) -> Array:
        return super().dual_norms(Z) if callable(self.atoms) else np.abs(Z @ self.atoms.T).max(axis=1)

    def value(self, w: Array) -> Any:
        from scipy.optimize import linprog

        w = np.asarray(w, dtype=float)
        if not w.any():
            return 0.0
        # The largest <z, w> over the dual ball. The box keeps it finite until the atoms span w.
        box, unit = 1e7 * np.linalg.norm(w) / (self.dual_norm(w) or 1.0), np.linalg.norm(w)
        z = self._generate(
            w, lambda atoms: linprog(-w / unit, atoms, np.ones(len(atoms)), bounds=(-box, box)).x
        )
        return np.inf if z @ w > 1e-3 * box * unit else float(z @ w)

    def prox(self, v: Array, step: float) -> Array:
        from scipy.optimize import nnls

        v = np.asarray(v, dtype=float)
        if not step or self.dual_norm(v) <= step:
            return v * (step == 0)

        def project(atoms: Array) -> Array:
            """The point of ``atoms @ z <= 1`` nearest to v / step, as a least-distance problem."""
            unit = np.linalg.norm(v) / step
            system = np.vstack([-atoms.T, (atoms @ v / step - 1) / unit])
            target = np.r_[np.zeros(len(v)), 1.0]
            residual = system @ nnls(system, target, maxiter=30 * len(atoms))[0] - target
            return v / step - unit * residual[:-1] / residual[-1]

        return v - step * self._generate(v, project)

    def _generate(self, first: Array, solve: Callable[[Array], Array]) -> Array:
        """Solve a problem over the dual ball, adding the constraint of an atom only once it is violated."""
        atoms = self._signed if self._signed is not None else self.atom(first)[None]
        while True:
            z = solve(atoms)
            atom = self.atom(z)
            if atom @ z <= 1 + 1e-9 or len(atoms) >= MOST_ATOMS or (atoms == atom).all(axis=1).any():
                return z
            atoms = np.vstack([atoms, atom])

    @cached_property
    def _signed(self) -> Array | None:
        return None if callable(self.atoms) else np.vstack([self.atoms, -self.atoms])

    def bind(self, features: int, outputs: int) -> Penalty:
        if not callable(self.atoms) and self.atoms.shape[1] != features * outputs:
            raise ValueError(
                f"Each atom (row) has {self.atoms.shape[1]} entries, but w has {features * outputs}."
            )
        return self

    def lift(self, dim: int) -> tuple[Penalty, Array] | None:
        return None if callable(self.atoms) else (L1(), self.atoms.T)
