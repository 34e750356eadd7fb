"""Which gsquared this is. Installs from different commits share a version number, so the code counts too."""

import hashlib
from pathlib import Path

from gsquared import __version__

_FILES = [path for kind in ("py", "csv") for path in Path(__file__).parents[1].rglob(f"[!.]*.{kind}")]
# Jupyter keeps copies in hidden folders. Read as text, so that Windows' line ends change nothing.
_TEXTS = sorted(path.read_text("utf-8") for path in _FILES if not path.parent.name.startswith("."))

RELEASE = f"{__version__} (code {hashlib.sha256(''.join(_TEXTS).encode()).hexdigest()[:8]})"
