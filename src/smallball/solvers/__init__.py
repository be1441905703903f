"""Solvers, and the driver that chooses among them and decides when they stop."""

from importlib import import_module
from importlib.util import find_spec

from .base import Settings, Solver
from .driver import Driver, Stretch

__all__ = ["SOLVERS", "Driver", "Settings", "Solver", "Stretch"]

# The driver takes the first that does not refuse.
ORDER = """reweighted direct low_rank spectral conjugate_gradient working_set prox_newton piecewise_linear
active_set sparse_descent block_descent cluster_descent splitting fully_corrective proximal_gradient"""
SOLVERS: tuple[type[Solver], ...] = tuple(
    getattr(import_module(f".{name}", __name__), name.title().replace("_", ""))
    for name in ORDER.split()
    if find_spec(f".{name}", __name__)
)
