"""Everything that a report's scripts are given."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gsquared.api.findings import Findings
from gsquared.api.summary import STRENGTHS
from gsquared.dataset.variables import named_class
from gsquared.measures.shapes import SHAPES
from gsquared.numerics.arrays import Ints
from gsquared.plots.scales import is_unordered
from gsquared.plots.style import shortened
from gsquared.reporting.effects import effect_pictures
from gsquared.reporting.held_pairs import HeldPairs
from gsquared.reporting.maps import MOST_LISTED_LINKS, heat_map_sides, network_picture
from gsquared.reporting.names import LONGEST_LABEL, LONGEST_NAME, shown_names
from gsquared.reporting.pictures import pictures_of
from gsquared.screening.conditioning import is_conditional
from gsquared.screening.result import ScreenResult
from gsquared.screening.runner import Runner
from gsquared.search.driver_list import Driver
from gsquared.search.drivers import DriversResult
from gsquared.search.network import NetworkResult
from gsquared.tables.names import listing
from gsquared.tables.table import Kind

_HIGHLIGHTS = 8
_MOST_COLUMNS_NAMED = 20_000  # past this, a column that is in no pair of the page is not listed
_MOST_CLUSTERS = 200
_SQUARED_FOR_WORDS = "pearson", "spearman"


def contents_of(result: ScreenResult, findings: Findings, runner: Runner) -> dict[str, Any]:
    return _Contents(result, findings, runner).everything()


class _Contents:
    """The page numbers only the columns that it names."""

    def __init__(self, result: ScreenResult, findings: Findings, runner: Runner) -> None:
        self._result, self._findings, self._runner = result, findings, runner
        self._dataset, self._measure = result.dataset, result.options.measure
        self._held = HeldPairs.of(result, runner)
        self._variable_of = {name: variable for variable, name in enumerate(self._dataset.names)}
        self._variables = self._named_variables()

    def everything(self) -> dict[str, Any]:
        result, findings, dataset = self._result, self._findings, self._dataset
        clusters = findings.duplicates[:_MOST_CLUSTERS] if dataset.target is None else []
        contents = {
            "columns": self._columns(),
            "target": None if dataset.target is None else self._numbers([dataset.target])[0],
            "rows": dataset.n_rows,
            "totals": result.totals._asdict(),
            "tested": result.options.testing is not None,
            "measure": self._measure_in_words(),
            "given": self._given(),
            "shapeCounts": result.overview.counts if result.overview and self._measure.has_shapes else {},
            "clusters": [self._numbers(map(self._variable_of.__getitem__, each)) for each in clusters],
            "clusterCount": len(findings.duplicates),
            "drivers": findings.drivers and self._drivers(findings.drivers),
            "network": findings.network and self._network(findings.network),
        }
        return contents | (self._pairs(self._held) if self._held else {})

    def _named_variables(self) -> Ints:
        dataset, findings = self._dataset, self._findings
        if dataset.block.size <= _MOST_COLUMNS_NAMED:
            return np.arange(dataset.block.size)
        named = [self._variable_of[name] for each in findings.duplicates[:_MOST_CLUSTERS] for name in each]
        for driver in findings.drivers.drivers if findings.drivers else []:
            named += [driver.variable, *driver.stand_ins]
        named += [] if dataset.target is None else [dataset.target]
        named += findings.network.variables.tolist() if findings.network else []
        named += self._held.scores.pairs.interleaved().tolist() if self._held else []
        return np.unique(np.array(named, np.int64))

    def _numbers(self, variables: Iterable[int]) -> list[int]:
        return self._variables.searchsorted(list(variables)).tolist()

    def _columns(self) -> list[dict[str, Any]]:
        dataset, overview, variables = self._dataset, self._result.overview, self._variables.tolist()
        codes, columns = set(overview.code_like.tolist() if overview else []), []
        for variable, name in zip(variables, shown_names([dataset.names[v] for v in variables]), strict=True):
            column, *others = dataset.columns_of(variable)
            label = None if others or is_unordered(column) else named_class(column)
            facts = {
                "label": label and shortened(label, LONGEST_LABEL),
                "groups": not others and is_unordered(column),
                "codes": variable in codes,
                "time": not others and column.kind in (Kind.DATE, Kind.TIME),
                "set": bool(others),
            }
            columns.append({"name": name} | {fact: value for fact, value in facts.items() if value})
        return columns

    def _measure_in_words(self) -> dict[str, Any]:
        """Strengths have words only on the scale of G-squared, which a squared correlation shares."""
        measure = self._measure
        power = 1 if measure.has_shapes else 2 if measure.name in _SQUARED_FOR_WORDS else None
        name = "G²" if measure.has_shapes else shortened(measure.name, LONGEST_NAME)
        names = self._held.frame.columns if self._held else []
        others = names[len(names) + 1 - len(self._result.options.measures) :]
        return {
            "name": name,
            "signed": measure.signed,
            "power": power,
            "strengths": STRENGTHS,
            "others": others,
        }

    def _given(self) -> str | None:
        if not is_conditional(self._measure, self._dataset):
            return None
        names = [column.name for column in self._dataset.design.covariate_columns]
        return shortened(listing(names), 2 * LONGEST_NAME) if names else "the strata"

    def _pairs(self, held: HeldPairs) -> dict[str, Any]:
        missed, strongest = self._highlights(held)
        leading, scores = np.append(missed, strongest), held.scores
        asked = [] if held.asked is None else held.asked.tolist()
        wanted = [*leading.tolist(), *asked[:200], *self._first_of_each_kind(held), *range(len(scores))]
        order = np.array(list(dict.fromkeys(wanted)), np.int64)
        pictures, undrawn = pictures_of(self._dataset, self._measure, scores, order, self._runner)
        mapped = np.flatnonzero(held.related if self._result.options.testing else scores.scored)
        sides = heat_map_sides(
            self._dataset, self._measure, scores.take(mapped), leading[leading < len(mapped)]
        )
        return {
            "pairs": held.table(self._variables),
            "asked": None if held.asked is None else asked,
            "missed": missed.tolist(),
            "strongest": strongest.tolist(),
            "pictures": pictures,
            "undrawn": undrawn,
            "heatMap": [self._numbers(side) for side in sides],
        }

    def _highlights(self, held: HeldPairs) -> tuple[Ints, Ints]:
        """Places among the held pairs. No pair is shown twice, and none that rests on a few rows."""
        overview, missed = self._result.overview, np.empty(0, np.int64)
        if not (overview and len(overview.held)):
            return missed, np.flatnonzero(held.scores.scored & ~held.thin)[:_HIGHLIGHTS]
        if self._dataset.target is not None:
            return missed, np.flatnonzero(held.related & overview.may_headline(held.scores))[:_HIGHLIGHTS]
        if self._measure.has_shapes and overview.misses_much:
            missed = held.places_of(self._findings.missed)
        strongest = held.places_of(overview.strongest_distinct(2 * _HIGHLIGHTS))
        strongest = strongest if len(strongest) else held.places_of(overview.examples(_HIGHLIGHTS))
        return missed, strongest[~np.isin(strongest, missed)][:_HIGHLIGHTS]

    def _first_of_each_kind(self, held: HeldPairs) -> list[int]:
        """If not every pair can have a picture, each shape's list still opens with some."""
        shapes = held.scores.details.get("shape", np.zeros(0))
        return [
            place for code in range(len(SHAPES)) for place in np.flatnonzero(shapes == code)[:25].tolist()
        ]

    def _drivers(self, found: DriversResult) -> list[dict[str, Any]]:
        def listed(driver: Driver) -> dict[str, Any]:
            return {
                "column": self._numbers([driver.variable])[0],
                "gain": round(driver.gain, 4),
                "total": round(driver.total, 4),
                "shape": driver.shape,
                "partners": [shortened(name, LONGEST_NAME) for name in driver.interacts_with],
                "standIns": self._numbers(driver.stand_ins),
                "picture": pictures.get(driver.variable),
            }

        pictures = {picture.pop("variable"): picture for picture in effect_pictures(found)}
        return [listed(driver) for driver in found.drivers]

    def _network(self, found: NetworkResult) -> dict[str, Any] | None:
        links, frame = found.links.take(slice(MOST_LISTED_LINKS)), found.frame.head(MOST_LISTED_LINKS)
        if not len(frame):
            return None
        drawn, places = network_picture(found)
        ends = zip(self._numbers(links.x), self._numbers(links.y), strict=True)
        return {
            "count": len(found.frame),
            "drawn": drawn,
            "places": dict(zip(self._numbers(places), places.values(), strict=True)),
            "links": [
                {"x": x, "y": y, "statistic": round(row["statistic"], 4), "shape": row["shape"]}
                | {"classes": shortened(row.get("classes") or "", 2 * LONGEST_NAME)}
                for (x, y), row in zip(ends, frame.iter_rows(named=True), strict=True)
            ],
        }
