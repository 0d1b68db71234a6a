"""Regret over time."""

import freeriding as fr
from freeriding.analysis.measures.cells import varied
from freeriding.analysis.measures.groups import By
from freeriding.analysis.measures.phases import changes
from freeriding.analysis.measures.summary import summary
from freeriding.analysis.presentation.plots import frame, scales, style
from freeriding.analysis.presentation.plots.selection import Only, selected, told, with_facet
from freeriding.analysis.presentation.plots.series import Chart, measured
from freeriding.analysis.presentation.plots.style import Axes


def plot_regret(
    result: fr.Result,
    *,
    by: By = "role",
    only: Only = None,
    facet: str | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    value: str = "regret",
    level: float = 0.95,
    ax: Axes = None,
) -> Axes:
    """Mean regret against log time, with bands. Logarithmic regret is a straight line here.

    only: the values to keep, under columns of `agents` or varied parameters: {"role": "rider"}.
    facet: such a column or parameter, whose values each get a panel. The first panel is returned.
    log_x: by default true, unless the arms change.
    log_y: by default true only if the highest line would flatten two others.
    """
    cells, (groups, facet) = varied(result), with_facet(result, by, facet)
    table = summary(selected(result, only), by=groups, t="all", value=value, level=level)
    table = table.sort_values("t", kind="stable")
    chart, legend = Chart(table, groups, cells, facet, ax), {}
    for panel, name, look, _, rows in chart.series(result.agents.role):
        (legend[name],) = panel.plot(*chart.points(rows, rows.t), **look)
        if table.t.nunique() == 1:  # A line of one point would not show.
            legend[name].set_marker("o")
        if not chart.is_crowded:
            style.band(panel, rows.t, rows.low, rows.high, look)

    x, marks = scales.time_axis(chart.panels, changes(result.arms), log_x)
    is_log = chart.scale_y(table.drop_duplicates([*groups, *cells], keep="last"), log_y)
    return frame.explain(
        chart.panels,
        f"{value.replace('_', ' ').capitalize()} over time",
        x=x,
        y=measured(result, groups, value, is_log),
        notes=[chart.footnote(result, level, "Bands"), marks, told(only, [*groups, *cells])],
        legend=legend,
        # Regret only rises, so on a linear scale the upper left corner is free.
        where=chart.legend_place(legend, "best" if is_log else "upper left"),
    )
