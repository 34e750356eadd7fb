"""What every public function turns its input into."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from gsquared.dataset.design import UNDECLARED, Design
from gsquared.dataset.diagnosis import Diagnosis, Structure, diagnose
from gsquared.dataset.missingness import SUFFIX
from gsquared.dataset.tile import Tile
from gsquared.measures.block import Block, Pairs
from gsquared.measures.protocol import Measure
from gsquared.measures.usability import check_sets
from gsquared.messages import Note
from gsquared.numerics.arrays import Flags, Ints
from gsquared.numerics.lazy import lazy
from gsquared.tables.names import listing
from gsquared.tables.storage import take_rows
from gsquared.tables.table import Column, Table

Value = TypeVar("Value")


@dataclass(eq=False)
class Dataset:
    """Variables on the same rows, and the pairs of them that are asked about. A pair is a dataset of two."""

    columns: tuple[Column, ...]  # one for each row of `block.values`
    block: Block  # NaN is missing
    whole: Tile
    design: Design = UNDECLARED
    notes: tuple[Note, ...] = ()
    given_names: tuple[str, ...] = ()  # of the first variables, where those are named sets
    context: Table | None = None  # columns that are not scored, but may say what the rows are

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

    @lazy
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.block, self.columns, self.whole, self.design, self.context)

    @property
    def rows_in_words(self) -> str:
        """Continues "The rows are"."""
        design, found = self.design, self.diagnosis
        order = " and ".join(map(repr, found.ordered_by))
        if design.subject is not None and found.structured:
            subjects = f"{int(design.subject.max()) + 1:,} subjects ({design.subject_name!r})"
            kind = "a panel of" if found.structure is Structure.PANEL else "repeated measurements of"
            return f"{kind} {subjects}" + f" over {order}" * bool(order)
        if found.structure is Structure.TIMES:
            return f"groups that share a time ({order})"
        if found.structured:
            return (
                f"a series in order of {order}" if order else "a series or batches, in the table's own order"
            )
        return "independent"

    def with_own_indicator(self, pairs: Pairs) -> Flags:
        """The pairs of a column with whether it is missing, which have nothing to score."""
        if self._indicated is None:
            return np.zeros(pairs.size, np.bool_)
        return (self._indicated[pairs.y] == pairs.x) | (self._indicated[pairs.x] == pairs.y)

    @lazy
    def _indicated(self) -> Ints | None:
        if not any(name.endswith(SUFFIX) for name in self.names):
            return None
        position = {name + SUFFIX: variable for variable, name in enumerate(self.names)}
        return np.array([position.get(name, -1) for name in self.names])

    def remembered(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What later layers work out from the dataset, kept for its other tiles. Each worker has its own."""
        memory = self.__dict__.setdefault("_memory", {})
        return memory[key] if key in memory else memory.setdefault(key, make())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_memory"}

    def with_block(self, block: Block) -> "Dataset":
        return replace(self, block=block)

    def on_rows(self, kept: Flags | Ints) -> "Dataset":
        rows = np.flatnonzero(kept) if kept.dtype == np.bool_ else np.asarray(kept, np.int64)
        context = self.context and Table(self.context.columns, take_rows(self.context.values, rows))
        return replace(
            self, block=self.block.on_rows(rows), design=self.design.on_rows(rows), context=context
        )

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
