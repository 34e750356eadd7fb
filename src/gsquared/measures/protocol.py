"""What every measure provides. Drivers know measures only through this class."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import isfunction
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from gsquared.measures.block import Block, Pairs
from gsquared.numerics.arrays import Codes, Flags, Floats, Rows
from gsquared.numerics.blas import on_one_blas_thread

Prepared = TypeVar("Prepared")

# What score tests compare. A correlation has one feature, and every other measure has curves of the ranks.
FeatureSet = Literal["value", "rank", "curves"]

MOST_NAMED = 8
ONE_WAY = "x_explains_y", "y_explains_x"
# Further columns of a screen, each with its kind: float; the labels that its codes stand for; or, under a
# name that starts with x or y, list, for MOST_NAMED positions in that set, padded with -1.
ColumnKinds = dict[str, type | tuple[str, ...]]


class PartialFit(NamedTuple):
    """How what covariates leave of x and of y are related, for each pair."""

    correlation: Floats
    # (2, pairs), for y given x and then x given y: the shares explained of the mean, and of the spread.
    mean: Floats
    spread: Floats


@dataclass(frozen=True, kw_only=True)
class Measure(ABC, Generic[Prepared]):
    """A measure of dependence: a frozen dataclass whose fields are its options.

    A subclass writes `prepare` and `evaluate`, and sets each of these traits that differs. A trait that
    depends on the options is a property.

    Attributes
    ----------
    name : str
        By default, the class's name in lower case.
    good_for, cost : str
        For `gsquared measures`.
    bounds : (float, float), default unbounded
    symmetric : bool, default True
        Swapping x and y changes nothing. If not, a screen scores each pair both ways.
    signed : bool, default False
        The sign is a direction, so tests are two-sided and screens sort by size.
    rank_based : bool, default False
        It sees only ranks. Pairs then share their null distributions, and values may be infinite.
    takes_categories : bool, default False
        It is given columns of unordered codes 0, 1, ..., which `block.categorical` marks.
    uses_row_order : bool, default False
        Reordering whole rows changes it, as it does a correlation of successive differences.
    takes_sets : {"neither", "x", "both"}, default "neither"
        Which sides may be a set of columns.
    converges : bool, default True
        It estimates a population value, and so has a confidence interval.
    min_rows, max_rows : int, default 5 and no limit
    """

    # What it is called.

    name: ClassVar[str]
    good_for: ClassVar[str] = "Your own statistic"
    cost: ClassVar[str] = "unknown"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if not hasattr(cls, "name"):
            cls.name = cls.__name__.lower()
        # Any of a user's code may call BLAS. Ours says where it does.
        for method in () if cls.__module__.startswith("gsquared.") else ("prepare", "evaluate", "describe"):
            if isfunction(written := vars(cls).get(method)):
                setattr(cls, method, on_one_blas_thread(written))

    # Scoring.

    @abstractmethod
    def prepare(self, block: Block) -> Prepared:
        """Do the work that depends on one variable alone, for every variable of the block.

        `block.values` is (columns, rows). No value is missing, and no variable is constant.
        """

    @abstractmethod
    def evaluate(self, prepared: Prepared, pairs: Pairs, orders: Rows | None) -> Floats:
        """The statistic for each pair under each order, with shape (pairs, orders).

        Pair `p` is variable `pairs.x[p]` against variable `pairs.y[p]`. NaN means that it has no score.
        Order `k` matches row `i` of x with row `orders[k, i]` of y. None is one order: the data's own.
        Several threads may call this at once, so it must leave `prepared` unchanged.
        """

    # What the statistic is like.

    bounds: ClassVar[tuple[float, float]] = -math.inf, math.inf
    converges: ClassVar[bool] = True

    @property
    def symmetric(self) -> bool:
        return True

    @property
    def signed(self) -> bool:
        return False

    @property
    def rank_based(self) -> bool:
        return False

    @property
    def uses_row_order(self) -> bool:
        return False

    def evidence(self, statistic: Floats) -> Floats:
        """The statistic on a scale where more means more dependent."""
        return np.abs(statistic) if self.signed else statistic

    def rounding(self, rows: int) -> tuple[float, float]:
        """The relative and absolute error within which two values of the statistic count as equal."""
        return 1e-10, 1e-13

    # What it can be given.

    takes_sets: ClassVar[Literal["neither", "x", "both"]] = "neither"

    @property
    def takes_categories(self) -> bool:
        return False

    @property
    def min_rows(self) -> int:
        return 5

    @property
    def max_rows(self) -> int:
        """Beyond this a pair would take too long or too much memory, and is refused."""
        return 2**31 - 1

    def objections(self, block: Block) -> dict[int, str]:
        """Variables that this measure cannot use for a reason of its own, each with that reason.

        A reason continues a sentence that starts with the variable's name.
        """
        return {}

    # What it reports beside the statistic.

    details: ClassVar[ColumnKinds] = {}
    explanations: ClassVar[ColumnKinds] = {}  # these cost time only for the pairs that a screen keeps

    @property
    def has_shapes(self) -> bool:
        return "shape" in self.explanations

    def describe(self, prepared: Prepared, pairs: Pairs) -> dict[str, Any]:
        """An array for "statistic", and one for each of `details`."""
        return {"statistic": self.evaluate(prepared, pairs, None)[:, 0]}

    def explain(
        self, block: Block, pairs: Pairs, described: Mapping[str, Any], related: Flags
    ) -> dict[str, Any]:
        """An array for each of `explanations`, given what `describe` found and which pairs are related."""
        return {}

    @property
    def has_directions(self) -> bool:
        return False

    def one_way(self, block: Block, pairs: Pairs) -> tuple[Floats, Floats]:
        """If it `has_directions`: how much x explains y, and y explains x, for a complete block's pairs."""
        raise NotImplementedError

    # Given covariates.

    @property
    def has_conditional_form(self) -> bool:
        return False

    def describe_given(self, fit: PartialFit) -> dict[str, Any]:
        """As `describe` does, with the ONE_WAY scores if it has them, and `explanations` but the shape."""
        raise NotImplementedError

    def shapes_given(self, block: Block, pairs: Pairs, described: Mapping[str, Any]) -> Codes:
        """For related pairs of a predictor, as x, and the other column's partial residual."""
        raise NotImplementedError

    # Its null distribution.

    feature_set: ClassVar[FeatureSet] = "curves"
    known_null: ClassVar[str] = "formula"  # how a p-value from `known_pvalues` is reported

    @property
    def permutable(self) -> bool:
        """False if it tests for less than independence, so that permuting the rows would be no test."""
        return True

    def known_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        """P-values from a null distribution that holds far into the tail. NaN asks for permutations."""
        return np.full(pairs.size, np.nan)

    def tied_pvalues(self, block: Block, pairs: Pairs, statistic: Floats) -> Floats:
        """For the pairs that `known_pvalues` leaves: those of another test, which needs no simulation."""
        return np.full(pairs.size, np.nan)

    @property
    def light_ties(self) -> float:
        """The share of the rows that one value may hold, for a rank-based null to be as without ties."""
        return 0.0

    def nearly_untied(self, block: Block) -> Flags:
        """For a rank-based measure, the columns whose ties are light enough to borrow the untied null."""
        return block.ties.largest <= max(self.light_ties * block.n_rows, 1)

    @property
    def tail_root(self) -> int:
        """The root whose null tail falls at least exponentially: 2 for the likes of r^2, and 1 for r."""
        return 2

    def influential_rows(self, block: Block) -> Rows:
        """For each column, the fewest rows that can sway the statistic. Few make the null's tail jump.

        To a measure that sees values, those that share the least or the greatest can outweigh all the rest.
        """
        uncommon = block.n_rows - block.ties.largest
        if self.rank_based:
            return uncommon
        ordered = block.sorted.values
        lowest, highest = ((ordered == ordered[:, [end]]).sum(axis=1, dtype=np.int32) for end in (0, -1))
        return np.minimum(uncommon, np.minimum(lowest, highest))

    # What it costs.

    def sifts(self, rows: int) -> bool:
        """Whether `sift` can rule out pairs of so many rows for much less than it costs to score them."""
        return False

    def sift(self, block: Block, pairs: Pairs, level: float) -> Floats:
        """A rough p-value for each pair whose own is all but sure to exceed `level`. NaN for the others.

        It takes any pairs of a complete block, but rules out only those that `known_pvalues` serves.
        """
        raise NotImplementedError

    sorts: ClassVar[bool] = True  # it reads `Block.sorted`, so a screen should sort each column beforehand

    def nanoseconds(self, rows: int) -> float:
        """Roughly what one pair costs in a large batch. It sizes tiles and simulations."""
        return 100 + 10.0 * rows

    def set_nanoseconds(self, rows: int, width: int) -> float:
        """The same for sets of `width` columns. By default it allows for comparing every two rows."""
        return self.nanoseconds(rows) + 0.15 * width * rows**2

    def work(self, rows: int, width: int) -> float:
        return self.nanoseconds(rows) if width == 1 else self.set_nanoseconds(rows, width)
