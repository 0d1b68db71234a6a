"""Sharing out a summary's rows among panels and lines."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.cells import split
from freeriding.analysis.presentation.brief import units
from freeriding.analysis.presentation.plots import frame, scales, style
from freeriding.analysis.presentation.plots.style import Axes, Look

MOST_LINES = 12  # that are told apart
BESIDE = 20  # letters: a legend with a longer entry would squeeze the plot, and goes under it
THIN = {"linewidth": 0.5, "alpha": 0.7, "linestyle": "-"}  # Many dashed lines would shimmer.


class Series(NamedTuple):
    """One entry of the legend, within one panel."""

    ax: Axes
    name: str
    look: Look
    marker: str
    rows: pd.DataFrame


class Chart:
    """A panel for each value of `facet`, and a line for each combination of the other columns.

    groups, cells: the columns that tell groups of agents apart, and those that tell towns apart.
    facet: by default the groups, if each of a few has a line for each of a few cells.

    With more than MOST_LINES it `is_crowded`, and a role's lines then share one look.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        groups: list[str],
        cells: list[str],
        facet: str | None,
        ax: Axes,
    ) -> None:
        def count(columns: list[str]) -> int:
            return len(table[columns].drop_duplicates()) if columns else 1

        self.table, self.facets = table, [facet] if facet else []
        is_grid = 1 < count(groups) <= frame.USUAL_PANELS
        is_grid &= 1 < count(cells) <= MOST_LINES
        if is_grid and not facet and ax is None:
            self.facets = groups
        self.columns = [each for each in [*groups, *cells] if each not in self.facets] or groups
        self.is_crowded = count(self.columns) > MOST_LINES
        self.keys = self.columns  # those that decide a line's look
        if self.is_crowded:
            self.keys = ["role"] if "role" in table else groups[:1]
        most = frame.MOST_PANELS if ax is None else 1
        fr.checks.whole("The number of panels in this plot", count(self.facets), most=most)
        self.panels = frame.new_panels(count(self.facets)) if ax is None else [ax]
        self._is_own_figure = ax is None

    def series(self, roles: pd.Series) -> Iterator[Series]:
        """`roles` are all of the result's, so that a role keeps its look when others are hidden."""
        of_role, others = style.role_styles(roles), [key for key in self.keys if key != "role"]
        kinds = self.table.groupby(others, sort=False).ngroup() if others else 0
        table = self.table.assign(_kind=kinds)
        # A role keeps its colour, as long as there are dashes enough to tell its lines apart.
        is_by_role = "role" in self.keys and table._kind.max() < len(style.DASHES)
        if not is_by_role:
            table["_kind"] = table.groupby(self.keys, sort=False).ngroup()
        if "role" in table:  # Explorers and riders come first, as they do in every plot.
            table = table.sort_values("role", key=lambda role: role.map(of_role), kind="stable")
        names = _distinct([values for values, _ in split(table, self.keys)])
        for ax, (panel, part) in zip(self.panels, split(table, self.facets), strict=True):
            if panel:
                ax.set_title(textwrap.fill(style.described(panel), 22), fontsize="medium")
            for values, rows in split(part, self.keys):
                i = rows._kind.iloc[0] if others else of_role[values["role"]]
                look = style.other_line(i) | (THIN if self.is_crowded else {"linewidth": 2})
                if is_by_role:
                    look["color"] = style.line(of_role[values["role"]])["color"]
                yield Series(ax, names[tuple(values.values())], look, style.marker(i), rows)

    def points(self, rows: pd.DataFrame, x: Any) -> tuple[np.ndarray, np.ndarray]:
        """The means in order of `x`. Many curves are one line with breaks, which draws faster."""
        curve, x = rows.groupby(self.columns, sort=False).ngroup().to_numpy(), np.asarray(x, float)
        order = np.lexsort((x, curve))
        breaks = np.flatnonzero(np.diff(curve[order])) + 1
        y = rows["mean"].to_numpy(float)
        return np.insert(x[order], breaks, np.nan), np.insert(y[order], breaks, np.nan)

    def scale_y(self, ends: pd.DataFrame, is_log: bool | None) -> bool:
        """Gives whether the scale is logarithmic, as it is by default if the `ends` need it."""
        heights = ends.groupby(list(dict.fromkeys([*self.facets, *self.keys])))["mean"].mean()
        is_log = scales.is_flattened(heights) if is_log is None else is_log
        if is_log:
            scales.log_y_axis(self.panels[0], self.table["mean"], ends["mean"])
        self.panels[0].yaxis.set_major_formatter(scales.PLAIN)
        return is_log

    def footnote(self, result: fr.Result, level: float, marks: str) -> str:
        if self.is_crowded:
            named = [each for each in self.columns if each not in self.keys] or self.columns
            return f"There is a line for each {' and '.join(map(style.column_name, named))}."
        over = units(result.instances, result.manifest["reps"])
        if (result.instances or result.manifest["reps"]) == 1:
            return f"This is {over}, so there are no intervals."
        return f"{marks} are {level * 100:g}% intervals over {over}."

    def legend_place(self, legend: dict[str, Any], inside: str = "") -> dict[str, Any]:
        """A short legend goes `inside`, at a place that matplotlib names, if one is given."""
        longest = max(map(len, legend))
        if len(self.panels) == 1 and inside and len(legend) <= 4 and longest <= 2 * BESIDE:
            return {"loc": inside}
        if len(self.panels) == 1 and (longest <= BESIDE or not self._is_own_figure):
            return frame.RIGHT
        where, figure = frame.UNDER | frame.in_columns(legend), self.panels[0].figure
        if len(legend) <= frame.LEGEND_ENTRIES:
            figure.set_figheight(figure.get_figheight() + frame.LINE * len(legend) / where["ncols"])
        return where


def _distinct(lines: list[dict[str, Any]]) -> dict[tuple[Any, ...], str]:
    """Each line's name. Those that read alike once they are shortened get numbers."""
    names, seen = {}, Counter[str]()
    for values in lines:
        seen[name := style.described(values)] += 1
        names[tuple(values.values())] = name + f" ({seen[name]})" * (seen[name] > 1)
    return names


def measured(result: fr.Result, groups: list[str], value: str, is_log: bool = False) -> str:
    """What a summary's means are, such as "mean regret per agent (stars)"."""
    whose = "of the whole town" if groups == ["town"] else "per agent"
    what = f"mean {value.replace('_', ' ')} {whose}"
    unit = None if value == "pulls" else result.manifest.get("unit")
    return style.with_unit(what, unit, is_log)
