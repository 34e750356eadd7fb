"""Stata, SPSS and SAS files, with their value labels and declared missing values."""

import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from gsquared.io.formats import Format
from gsquared.messages import Note, Option, Topic
from gsquared.tables.conventions import MISSING_WORDS, NO_ANSWER
from gsquared.tables.limits import check_shape
from gsquared.tables.names import listing

READERS = {
    Format.STATA: ("Stata", "read_dta"),
    Format.SPSS: ("SPSS", "read_sav"),
    Format.SPSS_PORTABLE: ("SPSS", "read_por"),
    Format.SAS: ("SAS", "read_sas7bdat"),
    Format.SAS_TRANSPORT: ("SAS", "read_xport"),
}


def read_statistical(
    data: bytes, kind: Format, path: Path, encoding: str | None, keep_codes: bool, notes: list[Note]
) -> pl.DataFrame:
    package, function = READERS[kind]
    try:
        import pyreadstat
    except ImportError:
        raise ValueError(f'The file is {package} data. To read it: pip install "gsquared[stats]"') from None
    read = getattr(pyreadstat, function)
    options: dict[str, Any] = {"output_format": "polars"} | (
        {"encoding": encoding} if encoding and kind is not Format.SPSS_PORTABLE else {}
    )
    try:
        about = read(io.BytesIO(data), metadataonly=True, **options)[1]
        check_shape(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(data), **options)
        label_sets = about.value_labels
        # SAS keeps value labels in a file of their own.
        for catalog in path.with_name(f"{path.stem}.sas7bcat"), path.with_name("formats.sas7bcat"):
            if kind is Format.SAS and not label_sets and catalog.is_file():
                label_sets = pyreadstat.read_sas7bcat(catalog, **options)[1].value_labels
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, UnicodeError) as error:
        raise ValueError(f"Cannot read the {package} file ({error}). Save it again, or as CSV.") from None
    unanswered: dict[str, list[str]] = {}
    for name, label_set in about.variable_to_label.items():
        if labels := label_sets.get(label_set):
            series = frame[name]
            used = set(series.drop_nulls().unique())
            codes = [] if keep_codes else [code for code in used if _means_missing(labels.get(code))]
            if codes:
                series, unanswered[name] = series.replace(codes, None), sorted(labels[code] for code in codes)
            measure = about.variable_measure.get(name)
            frame.replace_column(
                frame.get_column_index(name), _labelled(series, labels, sorted(used - set(codes)), measure)
            )
    if unanswered:
        words = list(dict.fromkeys(word for found in unanswered.values() for word in found))
        text = f"Took for missing the values labelled {listing(words)} in {listing(list(unanswered))}."
        notes.append(Note(Topic.CHANGED, text, " To keep them, use ", Option("keep_codes", True), "."))
    return frame


def _means_missing(label: str | None) -> bool:
    if not label:
        return False
    # Labels often start with their code, as in "9. Refused".
    label = re.sub(r"^\W*\d+\W+", "", label).strip()
    return label in MISSING_WORDS - {""} or bool(re.fullmatch(NO_ANSWER, label.lower()))


def _labelled(series: pl.Series, labels: dict[Any, str], used: list[Any], measure: str | None) -> pl.Series:
    """Numbers stay numbers unless each has a label. Only SPSS records whether the labels have an order."""
    if not used or not all(labels.get(code) for code in used):
        return series
    copies = Counter(labels[code] for code in used)
    levels = [labels[code] if copies[labels[code]] == 1 else f"{labels[code]} ({code})" for code in used]
    text = series.replace_strict(used, levels, default=None, return_dtype=pl.String)
    return text.cast(pl.Enum(levels) if measure in ("ordinal", "scale") else pl.Categorical)
