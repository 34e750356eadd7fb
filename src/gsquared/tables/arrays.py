"""One list or NumPy array as one typed column."""

import datetime as dt
import numbers
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gsquared.tables.table import Column, Kind

Converted = tuple[Column, NDArray[np.float64]]

# A float64 holds every whole number up to here.
EXACT_INTEGERS = 2**53
# Known by name, so that pandas need not be imported.
_MISSING_TYPES = frozenset({"NoneType", "NAType", "NaTType", "MaskedConstant"})


class UnusableColumnError(TypeError):
    """A column holds something that has no order and is no label."""

    def __init__(self, name: str, holds: str) -> None:
        super().__init__(name, holds)
        self.reason = f"holds {holds}"

    def __str__(self) -> str:
        return f"{self.args[0]!r} {self.reason}. Pass numbers, booleans, dates, times or labels."


def from_array(array: NDArray[Any], name: str, *, copy: bool = True) -> Converted:
    """Convert a one-dimensional array of any dtype."""
    if isinstance(array, np.ma.MaskedArray):
        return from_present(array.compressed(), ~np.ma.getmaskarray(array), name)
    match array.dtype.kind:
        case "f":
            return Column(name), array.astype(np.float64, copy=copy)
        case "b":
            return Column(name, Kind.BOOLEAN), array.astype(np.float64)
        case "i" | "u":
            return _from_integers(array, name)
        case "M" | "m":
            return _from_ticks(array, name)
        case "O" | "U" | "S" | "T":
            return _from_objects(array.tolist(), name)
    raise UnusableColumnError(name, f"values of type {array.dtype}")


def from_present(values: NDArray[Any], present: NDArray[np.bool_], name: str) -> Converted:
    """Convert the values that are present, and put NaN in the other rows."""
    return _spread(from_array(values, name), present)


def from_codes(
    codes: NDArray[Any], labels: Sequence[str], name: str, *, ordered: bool = False, from_text: bool = False
) -> Converted:
    """Convert indices into `labels`, where -1 is missing. Unused and blank labels are dropped."""
    counts = np.bincount(codes.astype(np.intp) + 1, minlength=len(labels) + 1)[1:]
    used = [code for code in np.flatnonzero(counts).tolist() if labels[code].strip()]
    if not ordered:
        # Sorted, so that the codes are the same in any row order.
        used.sort(key=labels.__getitem__)
    recoded = np.full(len(labels) + 1, np.nan)
    recoded[used] = np.arange(len(used))
    kind = Kind.ORDERED if ordered else Kind.CATEGORY
    return Column(name, kind, tuple(labels[code] for code in used), from_text=from_text), recoded[codes]


def _spread(converted: Converted, present: NDArray[np.bool_]) -> Converted:
    values = np.full(len(present), np.nan)
    values[present] = converted[1]
    return converted[0], values


def _from_integers(array: NDArray[Any], name: str) -> Converted:
    if array.itemsize == 8 and array.size:
        low, high = int(array.min()), int(array.max())
        # An offset helps only values that lie far from 0 for their spread. Otherwise it blurs the small ones.
        if max(-low, high) > EXACT_INTEGERS and high - low < min(abs(low), abs(high)):
            float(low)  # overflows if no float could hold the values
            return Column(name, offset=low), (array - low).astype(np.float64)
    return Column(name), array.astype(np.float64)


def _from_ticks(array: NDArray[Any], name: str) -> Converted:
    kind = Kind.DATE if array.dtype.kind == "M" else Kind.DURATION
    if np.datetime_data(array.dtype)[0] in ("Y", "M", "generic"):
        array = array.astype(f"{array.dtype.kind}8[s]")
    present = ~np.isnat(array)
    unit, step = np.datetime_data(array.dtype)
    per_second = np.timedelta64(1, "s") / np.timedelta64(step, unit)  # type: ignore[call-overload]
    ticks = array[present].astype(np.int64)
    if per_second < 1:
        return _spread((Column(name, kind), ticks * float(round(1 / per_second))), present)
    seconds, rest = np.divmod(ticks, round(per_second))
    # Seconds since 1970 resolve microseconds but no finer.
    finer = kind is Kind.DATE and per_second > 1e6 and (rest % round(per_second / 1e6)).any()
    offset = int(seconds.min()) if finer else 0
    return _spread((Column(name, kind, offset=offset), (seconds - offset) + rest / per_second), present)


def _from_objects(items: list[Any], name: str) -> Converted:
    types = set(map(type, items))
    if nested := [kind for kind in types if hasattr(kind, "__len__") and not _is_scalar(kind)]:
        raise UnusableColumnError(name, f"a {nested[0].__name__} in a cell")
    if types == {str}:
        return _from_labels(items, name)
    present = np.array([type(item).__name__ not in _MISSING_TYPES and item == item for item in items], bool)
    try:
        return _spread(_from_scalars([items[row] for row in np.flatnonzero(present).tolist()], name), present)
    except OverflowError:
        raise ValueError(
            f"{name!r} holds a number beyond 1.8e308, the largest that can be scored. Take logarithms first."
        ) from None


def _is_scalar(kind: type) -> bool:
    return issubclass(kind, str | bytes) or kind.__name__ in _MISSING_TYPES


def _from_scalars(items: list[Any], name: str) -> Converted:
    types = set(map(type, items))

    def all_are(*kinds: type) -> bool:
        return all(issubclass(kind, kinds) for kind in types)

    if items and all_are(bool, np.bool_):
        return from_array(np.array(items, bool), name)
    if all_are(dt.timedelta, np.timedelta64) and items:
        return _from_ticks(np.array([np.timedelta64(item) for item in items]), name)
    if all_are(numbers.Integral) and items:
        return _from_integers(np.array([int(item) for item in items], object), name)
    if all_are(numbers.Real, Decimal, np.bool_):
        return Column(name), np.array(items, np.float64)
    if all_are(dt.date, np.datetime64):
        return _from_ticks(np.array([_instant(item) for item in items]), name)
    if all_are(dt.time):
        seconds = [t.hour * 3600 + t.minute * 60 + t.second + t.microsecond / 1e6 for t in items]
        return Column(name, Kind.TIME), np.array(seconds)
    if all_are(numbers.Complex):
        raise UnusableColumnError(name, "complex numbers")
    labels = [
        item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item) for item in items
    ]
    return _from_labels(labels, name)


def _instant(item: Any) -> np.datetime64:
    if hasattr(item, "to_datetime64"):
        return item.to_datetime64()
    if getattr(item, "tzinfo", None):
        item = item.astimezone(dt.UTC).replace(tzinfo=None)
    return np.datetime64(item)


def _from_labels(items: list[str], name: str) -> Converted:
    code_of = {label: code for code, label in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    return from_codes(codes, list(code_of), name, from_text=True)
