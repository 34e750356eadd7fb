"""Find dependence of any shape in data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gsquared import plots as plots
    from gsquared.api.ace import ACEFit as ACEFit
    from gsquared.api.ace import CDCFit as CDCFit
    from gsquared.api.ace import ace as ace
    from gsquared.api.ace import cdc as cdc
    from gsquared.api.features import corr_method as corr_method
    from gsquared.api.features import feature_scores as feature_scores
    from gsquared.api.g2 import G2Fit as G2Fit
    from gsquared.api.g2 import Slice as Slice
    from gsquared.api.g2 import g2 as g2
    from gsquared.api.groups import read_groups as read_groups
    from gsquared.api.observations import TableWarning as TableWarning
    from gsquared.api.pairs import IndependenceResult as IndependenceResult
    from gsquared.api.pairs import independence_test as independence_test
    from gsquared.api.pairs import score as score
    from gsquared.api.screens import matrix as matrix
    from gsquared.api.screens import screen as screen
    from gsquared.api.segmented import SegmentedFit as SegmentedFit
    from gsquared.api.segmented import segmented_regression as segmented_regression
    from gsquared.api.shapes import shape as shape
    from gsquared.data import example as example
    from gsquared.io.reading import read_table as read_table
    from gsquared.measures.function import FunctionMeasure as FunctionMeasure
    from gsquared.measures.protocol import Measure as Measure
    from gsquared.measures.registry import measure_names as measure_names
    from gsquared.measures.registry import register as register
    from gsquared.plots.reporting import report as report
    from gsquared.studies.planning import power as power
    from gsquared.studies.planning import sample_size as sample_size
    from gsquared.studies.relationships import Relationship as Relationship
    from gsquared.studies.relationships import relationship_names as relationship_names
    from gsquared.studies.relationships import simulate as simulate
    from gsquared.studies.running import StudyResult as StudyResult
    from gsquared.studies.running import run_study as run_study

# Imported on first use, so that `import gsquared` and `gsquared --help` wait for nothing.
_HOMES = {
    "ACEFit": "api.ace",
    "CDCFit": "api.ace",
    "ace": "api.ace",
    "cdc": "api.ace",
    "G2Fit": "api.g2",
    "Slice": "api.g2",
    "g2": "api.g2",
    "read_groups": "api.groups",
    "IndependenceResult": "api.pairs",
    "independence_test": "api.pairs",
    "score": "api.pairs",
    "TableWarning": "api.observations",
    "matrix": "api.screens",
    "screen": "api.screens",
    "shape": "api.shapes",
    "feature_scores": "api.features",
    "corr_method": "api.features",
    "report": "plots.reporting",
    "segmented_regression": "api.segmented",
    "SegmentedFit": "api.segmented",
    "FunctionMeasure": "measures.function",
    "simulate": "studies.relationships",
    "relationship_names": "studies.relationships",
    "Relationship": "studies.relationships",
    "power": "studies.planning",
    "sample_size": "studies.planning",
    "run_study": "studies.running",
    "StudyResult": "studies.running",
    "example": "data",
    "Measure": "measures.protocol",
    "measure_names": "measures.registry",
    "register": "measures.registry",
    "read_table": "io.reading",
}
__all__ = sorted([*_HOMES, "plots"])


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("gsquared.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'gsquared' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"gsquared.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
