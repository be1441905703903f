"""Penalties: immutable, with no strength of their own. ``a + b``, ``0.5 * a`` and ``a ** 2`` make more."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
