"""Matrix completion."""

from .interface import Completion, complete

__all__ = ["Completion", "complete"]
