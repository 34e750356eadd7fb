"""AnnData: a matrix of cells by genes, with a frame about the cells."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gsquared.messages import InputError, Option
from gsquared.tables.context import with_index
from gsquared.tables.frames import convert_table, is_sparse
from gsquared.tables.names import advice, unique_names
from gsquared.tables.storage import stacked
from gsquared.tables.table import Table

RAW = "raw"


class Annotated(NamedTuple):
    matrix: Any  # (rows, variables), dense or sparse
    names: list[Any]  # of the variables
    obs: Any  # a pandas frame about the rows

    @classmethod
    def of(cls, data: Any, layer: str | None) -> "Annotated":
        """From an AnnData object, in memory or backed by a file."""
        layers = [name for name in data.layers if name is not None]
        check_layer(layer, layers, has_x=data.X is not None, has_raw=data.raw is not None)
        source = data.raw if layer == RAW and layer not in layers else data
        matrix = data.layers[layer] if layer in layers else source.X
        matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix
        return cls(matrix, list(source.var_names), data.obs)

    def as_table(self) -> tuple[Table, list[str]]:
        """The variables and then the columns of `obs`; and the names of the latter."""
        variables = convert_table(self.matrix if is_sparse(self.matrix) else np.asarray(self.matrix))
        if variables.skipped or variables.values.shape != (len(self.names), len(self.obs)):
            raise ValueError("The matrix must hold a number for each row of obs and each row of var.")
        names, notes = unique_names([*self.names, *self.obs.columns])
        annotations = names[len(self.names) :]
        about = convert_table(self.obs.set_axis(annotations, axis=1))
        columns = tuple(
            replace(each, name=name) for each, name in zip(variables.columns, names, strict=False)
        )
        values = stacked([variables.values, about.values]) if about.columns else variables.values
        table = Table(columns + about.columns, values, skipped=about.skipped, notes=tuple(notes))
        return with_index(table, self.obs.index), annotations


def check_layer(layer: str | None, layers: Collection[str], *, has_x: bool, has_raw: bool) -> None:
    known = list(dict.fromkeys([*layers, *[RAW] * has_raw]))
    if has_x if layer is None else layer in known:
        return
    if not known:
        raise InputError(*(["There is no matrix X."] if layer is None else _NO_LAYERS))
    if layer is None:
        raise InputError("There is no matrix X. Choose a layer, as with ", Option("layer", known[0]), ".")
    raise InputError(f"There is no layer named {layer!r}. {advice(str(layer), known, 'layer')}")


def refuse_layer(layer: str | None) -> None:
    """For input that is not AnnData."""
    if layer is not None:
        raise InputError(*_NO_LAYERS)


_NO_LAYERS = "The table has no layers. Leave out ", Option("layer"), "."
