"""Measures by name. Each is imported when it is first asked for."""

from collections.abc import Sequence
from dataclasses import fields
from difflib import get_close_matches
from functools import cache
from pkgutil import resolve_name
from typing import Any

from gsquared.measures.protocol import Measure

_MEASURES: dict[str, str | type[Measure]] = {
    "g2": "gsquared.measures.g2.measure:G2",
    "g2m": "gsquared.measures.g2.measure:G2m",
    "cdc": "gsquared.measures.cdc.measure:CDC",
    "ace": "gsquared.measures.ace.measure:ACE",
    "pearson": "gsquared.measures.pearson:Pearson",
    "spearman": "gsquared.measures.pearson:Spearman",
    "kendall": "gsquared.measures.kendall:Kendall",
    "dcor": "gsquared.measures.distance.dcor:DistanceCorrelation",
    "hoeffding": "gsquared.measures.hoeffding:Hoeffding",
    "genest": "gsquared.measures.distance.genest:Genest",
    "hsic": "gsquared.measures.distance.hsic:HSIC",
    "ecf": "gsquared.measures.distance.hsic:ECF",
    "mi": "gsquared.measures.information.measure:MutualInformation",
    "mic": "gsquared.measures.mic.measure:MIC",
    "tic": "gsquared.measures.mic.measure:TIC",
    "hhg": "gsquared.measures.hhg:HHG",
    "heller": "gsquared.measures.heller.measure:Heller",
    "rdc": "gsquared.measures.rdc:RDC",
    "chi2": "gsquared.measures.chi2:ChiSquared",
    "xi": "gsquared.measures.xi:Xi",
    "adaptive": "gsquared.measures.adaptive.measure:Adaptive",
}


def measure_names() -> list[str]:
    """The name of every registered measure."""
    return list(_MEASURES)


def default_measure(for_sets: bool) -> str:
    return "adaptive" if for_sets else "g2"


def register(measure: type[Measure]) -> type[Measure]:
    """Make a subclass of `Measure` available by its `name`. Works as a class decorator."""
    if isinstance(_MEASURES.get(measure.name), str):
        raise ValueError(f"{measure.name!r} is the name of a built-in measure. Choose another.")
    _MEASURES[measure.name] = measure
    return measure


def get_measure(measure: str | Measure, **options: Any) -> Measure:
    """The measure of this name with these options, or a ready-made one as it is."""
    if isinstance(measure, Measure):
        if options:
            raise TypeError(f"Give {', '.join(options)} to the measure itself, or name the measure instead.")
        return measure
    if not isinstance(measure, str):
        raise TypeError(f"measure must be a name such as 'g2', or a Measure, not {measure!r}.")
    entry = _MEASURES.get(measure) or _MEASURES.get(measure.lower())
    if entry is None:
        raise ValueError(f"There is no measure {measure!r}. {_advice(measure, measure_names())}")
    kind = _imported(entry) if isinstance(entry, str) else entry
    for option in options:
        known = [field.name for field in fields(kind)]
        if option not in known:
            raise TypeError(f"{kind.name} has no option {option!r}. {_advice(option, known)}")
    return kind(**options)


def get_measures(measures: str | Measure | Sequence[str | Measure], **options: Any) -> list[Measure]:
    """One measure or several. Each option goes to those that have it, and one of them must."""
    if isinstance(measures, str | Measure) or not isinstance(measures, Sequence) or not measures:
        return [get_measure(measures, **options)]  # type: ignore[arg-type]
    known = [{field.name for field in fields(get_measure(measure))} for measure in measures]
    known[0] |= options.keys() - set().union(*known)
    chosen = [
        get_measure(measure, **{name: options[name] for name in options if name in names})
        for measure, names in zip(measures, known, strict=True)
    ]
    if len({measure.name for measure in chosen}) < len(chosen):
        raise ValueError("Name each measure only once.")
    return chosen


_imported = cache(resolve_name)


def _advice(word: str, known: list[str]) -> str:
    if not known:
        return "It takes none."
    nearest = get_close_matches(word, known, n=1)
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Choose from: {', '.join(known)}."
