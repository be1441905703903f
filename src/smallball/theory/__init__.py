"""The small-ball method as a toolkit: how wrong might a fit be, and how much data does it need?

Every result is an `Estimate`, whose `grade` says how far it can be trusted.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
