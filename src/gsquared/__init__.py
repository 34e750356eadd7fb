"""Find dependence of any shape in data."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi are imported on first use, so `import gsquared` waits for nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
