"""What is asked of a search."""

from dataclasses import dataclass

from gsquared.inference.corrections import DISCOVERY_LEVEL, FamilyOptions
from gsquared.measures.options import require_count, require_number

_MAX_VALUES = 12_000_000  # rows times columns searched, which bounds time and memory


@dataclass(frozen=True)
class DriverOptions:
    top: int | None = None
    alpha: float = DISCOVERY_LEVEL
    min_gain: float = 0.005  # as a share of all that the drivers explain
    max_values: int = _MAX_VALUES

    def __post_init__(self) -> None:
        _check_shared(self)
        require_number("min_gain", self.min_gain, 0, 1)


@dataclass(frozen=True)
class NetworkOptions:
    alpha: float = DISCOVERY_LEVEL
    max_qvalue: float | None = None  # by default, alpha
    min_statistic: float | None = None
    top: int | None = None
    max_values: int = _MAX_VALUES

    def __post_init__(self) -> None:
        _check_shared(self)
        for name in "max_qvalue", "min_statistic":
            require_number(name, getattr(self, name) or 0, 0, 1)


def _check_shared(options: DriverOptions | NetworkOptions) -> None:
    FamilyOptions(alpha=options.alpha)
    require_count("top", options.top, optional=True)
    require_count("max_values", options.max_values)
