"""Solvers, and the driver that chooses among them and decides when they stop."""

from importlib import import_module
from importlib.util import find_spec

from .base import Settings, Solver
from .driver import Driver, Stretch

__all__ = ["SOLVERS", "Driver", "Settings", "Solver", "Stretch"]

# The driver takes the first that does not refuse.
ORDER = """rescaled local_descent direct per_output spectral euclidean conjugate_gradient lifted fully_corrective simplex piecewise_linear
working_set quasi_newton newton_path prox_newton active_set sparse_descent block_descent cluster_descent ray_newton image_tv splitting
proximal_gradient"""
SOLVERS: tuple[type[Solver], ...] = tuple(
    getattr(import_module(f".{name}", __name__), name.title().replace("_", "").replace("Tv", "TV"))
    for name in ORDER.split()
    if find_spec(f".{name}", __name__)
)
