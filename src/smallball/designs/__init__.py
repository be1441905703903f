"""Designs: the linear map from coefficients to fitted values, however it is stored."""

from .adjusted import Adjusted
from .base import Design
from .convert import as_design, is_matrix_free
from .dense import Dense
from .gathered import restrict
from .multi_output import MultiOutput

__all__ = ["Adjusted", "Dense", "Design", "MultiOutput", "as_design", "is_matrix_free", "restrict"]
