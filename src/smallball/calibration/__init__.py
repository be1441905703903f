"""Choosing alpha from the data: degrees of freedom, risk, the noise floor, and the rules built on them."""

from .rules import RULES
from .walk import Point, Walk

__all__ = ["RULES", "Point", "Walk"]
