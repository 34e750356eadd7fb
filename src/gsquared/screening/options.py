"""Everything that a screen is asked for."""

from dataclasses import dataclass, field
from pathlib import Path

from gsquared.inference.corrections import FamilyOptions
from gsquared.inference.options import NullOptions
from gsquared.measures.protocol import Measure
from gsquared.screening.ranking import Ranking
from gsquared.screening.selection import Selection


@dataclass(frozen=True)
class ScreenOptions:
    """The options that decide a screen's result."""

    measures: tuple[Measure, ...]  # the first tests and ranks; the others add their statistics
    testing: NullOptions | None  # None for no p-values
    family: FamilyOptions = field(default_factory=FamilyOptions)
    selection: Selection = field(default_factory=Selection)
    explain: bool = True  # add shapes and the like
    summarise: bool = False  # also make an overview of every discovery, kept or not

    def __post_init__(self) -> None:
        self.selection.check(self.measure, self.testing is not None)

    @property
    def measure(self) -> Measure:
        return self.measures[0]

    @property
    def ranking(self) -> Ranking:
        return Ranking(self.measure, self.family.alpha, self.selection.sort)


@dataclass(frozen=True)
class Destinations:
    output: Path | None = None
    checkpoint: Path | None = None
