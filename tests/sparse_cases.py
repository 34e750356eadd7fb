"""Made-up counts of genes in cells."""

import numpy as np
import pandas as pd


def counts_and_cells(rng, n_cells=300, n_genes=9, donors=6):
    """Cells are stored by donor. Every third gene follows one programme, and gene 1 marks a type."""
    donor = np.arange(n_cells) * donors // n_cells
    depth, kind = rng.lognormal(0, 0.4, n_cells), rng.integers(3, size=n_cells)
    rates = depth[:, None] * rng.lognormal(-1.3, 0.6, (donors, n_genes))[donor]
    rates[:, ::3] *= rng.lognormal(0, 1, (n_cells, 1))
    rates[:, 1] *= 1 + 6 * (kind == 0)
    cells = pd.DataFrame(
        {
            "depth": depth,
            "cell_type": pd.Categorical.from_codes(kind, text(["B", "NK", "T"])),
            "donor": pd.Categorical.from_codes(donor, text([f"d{number}" for number in range(donors)])),
        },
        index=text([f"cell-{number}" for number in range(n_cells)]),
    )
    return rng.poisson(rates).astype(np.float32), cells


def text(labels):
    """Not every anndata can write pandas' own type for text."""
    return pd.Index(labels, dtype=object)
