"""The optimization problem: its data term, its duality gap, and its relation to the user's units."""

from .data_term import DataTerm, Evaluation
from .least_squares import LeastSquares
from .problem import Candidate, Certificate, Problem
from .setup import Setup

__all__ = ["Candidate", "Certificate", "DataTerm", "Evaluation", "LeastSquares", "Problem", "Setup"]
