"""The command line. Each command is a module with a `run`, imported only when it is called."""

from .entry import main

__all__ = ["main"]
