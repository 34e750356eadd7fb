"""A screen's answer in a few short tables, as the terminal gives it."""

import shutil
import warnings
from dataclasses import dataclass
from html import escape
from typing import Any

from gsquared.api.findings import findings_of
from gsquared.api.inputs import TableWarning
from gsquared.api.screens import screen
from gsquared.api.sections import Section, leading_sections, ranked_section
from gsquared.api.text_tables import wrapped
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner
from gsquared.tables.names import printable

SHOWN_PAIRS = 20


@dataclass(frozen=True, repr=False)
class Summary:
    """What `summary` returns. It prints as text, and a notebook shows it as tables.

    Attributes
    ----------
    notes : list of str
        What was decided about the data, with the doubts first.
    headline : str
        The answer in a sentence.
    pairs : frame
        What `screen` returns.
    """

    notes: list[str]
    headline: str
    pairs: Any
    _sections: list[Section]

    def __repr__(self) -> str:
        width = shutil.get_terminal_size().columns
        lines = [line for text in self.notes for line in wrapped(printable(text), width, "  ")]
        for section in Section(self.headline), *self._sections:
            lines += ["", *wrapped(printable(section.heading), width), *section.body(width)]
        return "\n".join(lines).strip()

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(text)}</li>" for text in self.notes)
        body = f"<ul>{notes}</ul><h3>{escape(self.headline)}</h3>" + "".join(s.html() for s in self._sections)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def summary(table: Any, target: Any = None, **options: Any) -> Summary:
    """Run a screen, and say what it found, as `gsquared screen` does on a terminal.

    First come any doubts about the data. With a target, its drivers follow. Otherwise they are the
    near-duplicates, the direct links and what a correlation matrix would miss. The strongest pairs come last.

    Parameters
    ----------
    table : frame, dict of columns, two-dimensional array, sparse matrix, AnnData or path
    target : name or column, optional
    **options
        Any other argument of `screen`. `top` is 20 by default.

    Returns
    -------
    Summary

    Examples
    --------
    >>> import gsquared as gs
    >>> gs.summary(gs.example(), "temp_max").headline  # doctest: +ELLIPSIS
    'temp_max is related to ... columns. ...'
    """
    found, top = [], options.pop("top", None)

    def keep(result: ScreenResult, runner: Runner) -> None:
        found.append((result, findings_of(result, runner)))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TableWarning)  # the summary holds the notes
        pairs = screen(table, target, _on_summary=keep, top=top or SHOWN_PAIRS, **options)
    result, findings = found[0]
    sections = leading_sections(findings, result)
    if result.frame is not None:
        sections.append(ranked_section(result, result.frame, None if top else findings))
    return Summary(list(map(str, findings.notes)), findings.headline, pairs, sections)
