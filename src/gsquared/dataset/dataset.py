"""What every public function turns its input into."""

from dataclasses import dataclass, replace

import numpy as np

from gsquared.dataset.design import INDEPENDENT_ROWS, Design
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import check_sets
from gsquared.messages import Note
from gsquared.numerics.arrays import Flags, Ints
from gsquared.numerics.lazy import lazy
from gsquared.tables.names import listing
from gsquared.tables.table import Column


@dataclass(eq=False)
class Dataset:
    """Variables on the same rows, and the pairs of them that are asked about. A pair is a dataset of two."""

    columns: tuple[Column, ...]  # one for each row of `block.values`
    block: Block  # NaN is missing
    whole: Tile
    design: Design = INDEPENDENT_ROWS
    notes: tuple[Note, ...] = ()
    given_names: tuple[str, ...] = ()  # of the first variables, where those are named sets

    @property
    def n_rows(self) -> int:
        return self.block.n_rows

    @lazy
    def names(self) -> list[str]:
        """One for each variable."""
        if not self.block.has_sets and not self.given_names:
            return [column.name for column in self.columns]
        unnamed = map(self.members, range(len(self.given_names), self.block.size))
        return [*self.given_names, *(n[0] if len(n) == 1 else f"The set {listing(n)}" for n in unnamed)]

    @property
    def target(self) -> int | None:
        """The variable that is in every pair, if the others are set against one."""
        xs, ys = self.whole
        return None if xs == ys else next((side.start for side in (ys, xs) if len(side) == 1), None)

    def columns_of(self, variable: int) -> tuple[Column, ...]:
        return self.columns[self.block.starts[variable] : self.block.starts[variable + 1]]

    def members(self, variable: int) -> list[str]:
        return [column.name for column in self.columns_of(variable)]

    def check_sets(self, measure: Measure) -> None:
        if self.block.has_sets:
            check_sets(measure, *(self.block.widths[side].max() > 1 for side in self.whole))

    def on_rows(self, kept: Flags) -> "Dataset":
        block = Block(self.block.values.compress(kept, axis=1), self.block.starts, self.block.categorical)
        return replace(self, block=block, design=self.design.on_rows(kept))

    def complete(self) -> "Dataset":
        """Without the rows in which any variable is missing."""
        missing = np.isnan(self.block.values)
        return self.on_rows(np.logical_not(missing.any(axis=0))) if np.count_nonzero(missing) else self

    def take(self, variables: Ints) -> "Dataset":
        """These variables alone, with every pair of them."""
        columns = tuple(column for variable in variables for column in self.columns_of(variable))
        everything, names = range(len(variables)), tuple(self.names[variable] for variable in variables)
        return Dataset(
            columns, self.block.take(variables), Tile(everything, everything), self.design, (), names
        )


ONE_PAIR = Tile(range(1), range(1, 2))
