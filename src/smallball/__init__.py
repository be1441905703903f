"""Penalized regression and recovery with any norm: no tuning, a certified solution, an error estimate."""

import lazy_loader

# The public names are listed in __init__.pyi. They load on first use, so the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
