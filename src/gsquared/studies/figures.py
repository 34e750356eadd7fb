"""The few kinds of figure that studies draw from their tables. Matplotlib is imported on first use."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = 2.6, 2.1
_MARKERS = "os^Dv"


def panels(
    table: pl.DataFrame, by: str | list[str], x: str, y: str, **sharing: bool
) -> tuple["Figure", Iterator[tuple[Any, pl.DataFrame]]]:
    """A figure, and titled axes for each group of rows."""
    from matplotlib.figure import Figure

    groups = table.partition_by(by, as_dict=True)
    across = len(groups) if len(groups) < 5 else 3 if len(groups) in (5, 6, 9) else 4
    down, (width, height) = math.ceil(len(groups) / across), _PANEL_INCHES
    figure = Figure(
        figsize=(max(across * width, 4.5) + 1.5, max(down * height, 3) + 0.3), layout="constrained"
    )
    grid = figure.subplots(down, across, squeeze=False, **{"sharey": True} | sharing).ravel()  # type: ignore[call-overload]
    for axes in grid[len(groups) :]:
        axes.remove()
    for axes, key in zip(grid, groups, strict=False):
        axes.set_title(", ".join(map(plain, key)), fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
    return figure, zip(grid, groups.values(), strict=False)


def plain(label: Any) -> str:
    """A label without its family, and safe from being read as mathematics or hidden from a legend."""
    return str(label).rpartition("/")[2].replace("$", r"\$").lstrip("_")


def series(table: pl.DataFrame, part: pl.DataFrame, by: str) -> Iterator[tuple[dict[str, Any], pl.DataFrame]]:
    """Each group of `part`, with a style that is the same in every panel."""
    labels = table[by].unique(maintain_order=True).to_list()
    for (label,), rows in part.partition_by(by, as_dict=True).items():
        place = labels.index(label)
        yield (
            {
                "label": plain(label),
                "color": f"C{place % 10}",
                "linestyle": ("-", "--", ":")[place // 10 % 3],
            },
            rows,
        )


def with_legend(figure: "Figure") -> "Figure":
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside right upper", frameon=False, fontsize=9)
    return figure


def lines(table: pl.DataFrame, x: str, y: str, by: str = "relationship", log: str = "") -> "Figure":
    """A panel for each value of `by`, and a line for each measure. `log` names the logarithmic axes."""
    figure, parts = panels(table, by, x.replace("_", " "), y.replace("_", " "))
    for axes, part in parts:
        few = part[x].n_unique() <= 5
        for style, rows in series(table, part, "measure"):
            axes.plot(rows[x], rows[y], linewidth=1.2, marker="." if few else None, **style)
        axes.set(**{f"{axis}scale": "log" for axis in log})
        if few:
            axes.set_xticks(ticks := part[x].unique().to_list(), [f"{tick:g}" for tick in ticks])
            axes.set_xticks([], minor=True)
    return with_legend(figure)


def dots(table: pl.DataFrame, category: str, value: str, by: str | list[str]) -> "Figure":
    """A row for each category and a dot for each measure, with a bar from any `low` to `high`."""
    figure, parts = panels(table, by, value, category)
    names, count = table[category].unique(maintain_order=True).to_list(), table["measure"].n_unique()
    for axes, part in parts:
        for place, (style, rows) in enumerate(series(table, part, "measure")):
            offset = 0 if category == "measure" else 0.7 * ((place + 0.5) / count - 0.5)
            heights = [names.index(name) + offset for name in rows[category]]
            axes.plot(
                rows[value], heights, markersize=4, marker=_MARKERS[place % 5], **style | {"linestyle": ""}
            )
            if "low" in rows.columns:
                axes.hlines(heights, rows["low"], rows["high"], color=style["color"], linewidth=1)
        for between in range(1, len(names)):
            axes.axhline(between - 0.5, color="0.5", alpha=0.2, linewidth=0.8)
        axes.set_yticks(range(len(names)), map(plain, names))
        axes.set_ylim(len(names) - 0.5, -0.5)
    return figure if category == "measure" else with_legend(figure)
