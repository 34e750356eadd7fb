"""Writing the page."""

from functools import partial
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from gsquared import __version__
from gsquared.api import summary
from gsquared.api.findings import findings_of
from gsquared.api.screens import PathLike
from gsquared.io.writing import atomic_path
from gsquared.messages import Spelling, Topic, in_python, worded
from gsquared.plots.style import shortened
from gsquared.reporting.commands import without_folders
from gsquared.reporting.contents import contents_of
from gsquared.reporting.names import LONGEST_NAME, LONGEST_NOTE
from gsquared.reporting.packing import packed_charting_library, packed_json
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner

_MOST_NOTES = 100


def write_report(
    path: PathLike,
    result: ScreenResult,
    runner: Runner,
    *,
    title: str,
    command: str,
    spelling: Spelling = in_python,
) -> None:
    dataset, options, findings = result.dataset, result.options, findings_of(result, runner)
    contents = contents_of(result, findings, runner)
    notes = [
        (note.topic is Topic.DOUBT, shortened(worded(note.parts, spelling), LONGEST_NOTE))
        for note in findings.notes[:_MOST_NOTES]
    ]
    pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"short": partial(shortened, most=LONGEST_NAME), "counted": summary.counted}
    page = pages.get_template("report.html").render(
        title=title,
        rows=dataset.n_rows,
        variables=len(dataset.names),
        doubts=[text for doubt, text in notes if doubt],
        decisions=[text for doubt, text in notes if not doubt],
        more_notes=len(findings.notes) - len(notes),
        independent=options.testing and not result.rows_note,
        headline=shortened(findings.headline, LONGEST_NOTE),
        missed_text=findings.missed_text,
        target=findings.target,
        given=contents["given"],
        max_lag=dataset.design.max_lag,
        tested=options.testing is not None,
        family=options.family,
        totals=result.totals,
        unscored=result.overview.unscored if result.overview else {},
        command=shortened(without_folders(command), 10 * LONGEST_NOTE),
        settings=_settings(result),
        contents=packed_json(contents),
        library=packed_charting_library(),
    )
    with atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _settings(result: ScreenResult) -> dict[str, str]:
    testing = result.options.testing
    settings = {"Measure": "; ".join(f"{each.name}: {each!r}" for each in result.options.measures)}
    if testing:
        settings |= {
            "Correction": result.options.family.correction,
            "Permutations": str(testing.n_resamples or "as many as needed"),
            "Rows permuted": (
                "within strata" if result.dataset.design.strata is not None else "across the whole table"
            )
            + (f", in runs of {testing.block_size}" if testing.block_size else ""),
        }
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "polars", "plotly")
    )
    return settings | {"Version": f"gsquared {__version__}, with {libraries}"}
