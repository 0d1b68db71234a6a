"""Regret at the horizon across a sweep, as lines or as a heat map."""

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.cells import varied
from freeriding.analysis.measures.groups import By
from freeriding.analysis.measures.intervals import plain
from freeriding.analysis.measures.summary import summary
from freeriding.analysis.presentation.brief import after
from freeriding.analysis.presentation.plots import frame, scales, style
from freeriding.analysis.presentation.plots.selection import Only, selected, told, with_facet
from freeriding.analysis.presentation.plots.series import Chart, measured
from freeriding.analysis.presentation.plots.style import Axes

NUMBERED_UP_TO = 10  # rows or columns of a heat map


def plot_sweep(
    result: fr.Result,
    x: str | None = None,
    *,
    by: By = "role",
    only: Only = None,
    facet: str | None = None,
    heat: bool = False,
    role: str | None = None,
    log_y: bool | None = None,
    value: str = "regret",
    level: float = 0.95,
    ax: Axes = None,
) -> Axes:
    """Regret at the horizon against the parameter `x`, by default the one with the most values.

    heat: draw a map of one `role`, by default rider, with the other parameters down its side.
    only, facet, log_y: as for `plot_regret`. A map has neither panels nor a log scale.
    """
    if not (cells := varied(result)):
        raise fr.FreeridingError("plot_sweep takes a sweep that varies a parameter.")
    names, (groups, facet) = result.varied, with_facet(result, by, facet)
    x = x or names[result.agents[cells].nunique().argmax()]
    along = cells[names.index(fr.checks.one_of("varied parameter", x, names))]
    if facet == along or (heat and (facet or log_y)):
        raise fr.FreeridingError("A facet cannot be x, and a heat map takes no facet or log_y.")
    shown = selected(result, only)
    others, roles = [each for each in cells if each != along], list(shown.agents.role.unique())
    if heat and groups == ["role"] and not role:
        role = "rider" if "rider" in roles else roles[0]
    if role:
        shown = selected(shown, {"role": fr.checks.one_of("role", role, roles)})
    table = summary(shown, by=groups, value=value, level=level)
    note = told(only, [*groups, *cells])
    title = f"{value.replace('_', ' ').capitalize()} {after(result)}"
    title += f", in the role {style.text(role, 20)}" * bool(role)
    if role and others and groups == ["role"] and facet != "role":  # The title names the role.
        groups = []
    if heat:
        ax, side = ax or frame.new_axes(), [*groups, *others]
        _heat_map(ax, table, along, side, measured(result, groups, value))
        y = ", ".join(map(style.column_name, side))
        return frame.explain([ax], title, x=style.text(x), y=y, notes=[note])

    chart, legend = Chart(table, groups, others, facet, ax), {}
    series, categories = list(chart.series(result.agents.role)), pd.Index(table[along].unique())
    is_numeric = table[along].dtype.kind in "if"
    slots = list(dict.fromkeys(each.name for each in series))
    for panel, name, look, marker, rows in series:
        places = rows[along]
        if not is_numeric:  # Categories have no order to draw a line through, so they stand apart.
            nudge = ((slots.index(name) + 0.5) / len(slots) - 0.5) / 2
            places, look = categories.get_indexer(places) + nudge, look | {"linestyle": ""}
        size = 2 if chart.is_crowded else 6 if len(categories) <= 12 else 3
        (legend[name],) = panel.plot(*chart.points(rows, places), marker=marker, ms=size, **look)
        if not chart.is_crowded:
            panel.vlines(places, rows.low, rows.high, color=look["color"], linewidth=1.2)
    for panel in () if is_numeric else chart.panels:
        scales.name_ticks(panel.xaxis, categories, room=45 if len(chart.panels) == 1 else 24)
        panel.set_xlim(-0.5, len(categories) - 0.5)
    if table[along].dtype.kind == "i":
        scales.plain_ticks(chart.panels[0].xaxis)
    return frame.explain(
        chart.panels,
        title,
        x=style.text(x),
        y=measured(result, groups, value, chart.scale_y(table, log_y)),
        notes=[chart.footnote(result, level, "Bars"), note],
        legend=legend,
        where=chart.legend_place(legend),
    )


def _heat_map(ax: Axes, table: pd.DataFrame, along: str, side: list[str], what: str) -> None:
    rows, columns = (table.groupby(keys, sort=False).ngroup() for keys in (side, along))
    grid = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    grid[rows, columns] = table["mean"]
    image = ax.imshow(grid, cmap="cividis", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=what)
    scales.name_ticks(ax.xaxis, table[along].unique(), room=36)
    names = table[side].drop_duplicates().itertuples(index=False)
    scales.name_ticks(ax.yaxis, [", ".join(map(style.spelt, name)) for name in names])
    if max(grid.shape) <= NUMBERED_UP_TO:
        centred = {"ha": "center", "va": "center", "size": "small" if columns.max() > 5 else None}
        for row, column, mean in zip(rows, columns, table["mean"], strict=True):
            ax.text(column, row, plain(mean), color=style.ink_on(image.norm(mean)), **centred)
