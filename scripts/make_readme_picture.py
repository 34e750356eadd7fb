"""Draw docs/images/example.png: the most nonlinear pairs of three shapes in the example table."""

from pathlib import Path

import gsquared as gs
from gsquared import plots

weather = gs.example()
found = gs.screen(weather, sort="nonlinearity")
axes = plots.gallery(weather, found.unique("shape", keep="first", maintain_order=True), top=3)
axes[0].figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "example.png", dpi=110)
