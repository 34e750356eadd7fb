"""Measures by name. Each is imported when it is first asked for."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cache
from pkgutil import resolve_name
from typing import Any

from gsquared.measures.function import FunctionMeasure
from gsquared.measures.protocol import Measure
from gsquared.tables.names import advice

# A name, a measure, a subclass of Measure, or a function of x and y.
MeasureLike = str | Measure | Callable[..., Any]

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
    """The name of every registered measure.

    Examples
    --------
    >>> import gsquared as gs
    >>> "dcor" in gs.measure_names()
    True
    """
    return list(_MEASURES)


def default_measure(for_sets: bool, given: bool = False) -> str:
    return "adaptive" if for_sets and not given else "g2"


def register(measure: type[Measure]) -> type[Measure]:
    """Make a subclass of `Measure` available by its `name`. Works as a class decorator.

    Examples
    --------
    >>> import gsquared as gs
    >>> import numpy as np
    >>> @gs.register
    ... class Agreement(gs.Measure):
    ...     signed = True
    ...
    ...     def prepare(self, block):
    ...         return np.sign(block.values - np.median(block.values, axis=1, keepdims=True))
    ...
    ...     def evaluate(self, signs, pairs, orders):
    ...         y = signs[pairs.y][:, None] if orders is None else signs[pairs.y][:, orders]
    ...         return (signs[pairs.x][:, None] * y).mean(axis=2)
    >>> gs.score([1, 2, 3, 4, 5, 6], [2, 1, 3, 9, 8, 7], "agreement")
    1.0
    """
    if not _is_measure_class(measure):
        raise TypeError(
            f"register takes a subclass of Measure, not {measure!r}. A function needs no registering."
        )
    if isinstance(_MEASURES.get(measure.name), str):
        raise ValueError(f"{measure.name!r} is the name of a built-in measure. Choose another.")
    _MEASURES[measure.name] = measure
    return measure


def get_measure(measure: MeasureLike, **options: Any) -> Measure:
    """The measure with these options, or a ready-made one as it is."""
    if isinstance(measure, str):
        entry = _MEASURES.get(measure) or _MEASURES.get(measure.lower())
        if entry is None:
            raise ValueError(
                f"There is no measure {measure!r}. {advice(measure, measure_names(), 'measure', 99)}"
            )
        if isinstance(entry, str):
            return _built(_imported(entry), options) if options else _default(entry)
        measure = entry
    if isinstance(measure, Measure):
        if options:
            raise TypeError(f"Give {', '.join(options)} to the measure itself, or name the measure instead.")
        return measure
    if _is_measure_class(measure):
        return _built(measure, options)
    if callable(measure):
        return _built(FunctionMeasure, options, measure)
    raise TypeError(f"measure must be a name such as 'g2', a Measure or a function, not {measure!r}.")


def get_measures(measures: MeasureLike | Sequence[MeasureLike], **options: Any) -> tuple[Measure, ...]:
    """One measure or several. Each option goes to those that have it, and one of them must."""
    if isinstance(measures, str) or not isinstance(measures, Sequence) or not measures:
        return (get_measure(measures, **options),)  # type: ignore[arg-type]
    known = [set() if isinstance(each, Measure) else set(_options(get_measure(each))) for each in measures]
    known[0] |= options.keys() - set().union(*known)
    chosen = [
        get_measure(measure, **{name: options[name] for name in options if name in names})
        for measure, names in zip(measures, known, strict=True)
    ]
    if any(measure in chosen[:place] for place, measure in enumerate(chosen)):
        raise ValueError("Name each measure only once.")
    return tuple(chosen)


_imported = cache(resolve_name)


@cache
def _default(entry: str) -> Measure:
    return _imported(entry)()


def _is_measure_class(given: object) -> bool:
    return isinstance(given, type) and issubclass(given, Measure)


def _options(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _built(kind: Any, options: dict[str, Any], *arguments: Any) -> Measure:
    for option in options:
        if option not in (known := _options(kind)):
            hint = advice(option, known, "option") if known else "It takes none."
            if option in vars(kind) and not hasattr(Measure, option):
                hint = (
                    "An option is an annotated field of a class under @dataclass(frozen=True, kw_only=True)."
                )
            raise TypeError(f"{kind.name} has no option {option!r}. {hint}")
    return kind(*arguments, **options)
