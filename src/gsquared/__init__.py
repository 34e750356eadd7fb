"""Find dependence of any shape in data."""

import lazy_loader

from gsquared.system.forking import watch_forks as _watch_forks

__version__ = "0.2.0"

# The names in __init__.pyi are imported on first use, so `import gsquared` waits for nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_watch_forks()
