"""Plots that take a result and return matplotlib axes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import freeriding as fr
from freeriding.analysis.summary import summary, varied

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
DASHES = "-", "--", "-.", ":"
LEGEND_ENTRIES = 12


def plot_regret(
    result: fr.Result,
    *,
    by: Literal["role", "agent"] = "role",
    value: str = "regret",
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Mean regret against log time, with bands. Logarithmic regret is a straight line here."""
    table = summary(result, by=by, t="all", value=value, level=level)
    ax = ax or new_axes()
    cell = varied(result)
    many = by == "agent" and len(table[[*cell, by]].drop_duplicates()) > LEGEND_ENTRIES
    legend: dict[str, Any] = {}
    for names, curve in table.groupby([by, *cell], sort=False):
        label = curve.role.iloc[0] if many else ", ".join(map(str, names))
        style = [*legend, label].index(label)
        colour, dashes = COLOURS[style % len(COLOURS)], DASHES[style % len(DASHES)]
        (legend[label],) = ax.plot(
            curve.t, curve["mean"], color=colour, linestyle=dashes, linewidth=0.6 if many else 1.8
        )
        if not many:
            ax.fill_between(curve.t, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)

    ax.set(xscale="log", xlabel="round", ylabel=f"mean {value.replace('_', ' ')} per agent")
    reps = result.manifest["reps"]
    bands = f"; bands are {level * 100:g}% intervals" if reps > 1 and not many else ""
    ax.set_title(f"{reps:,} replication{'s' * (reps > 1)}{bands}", fontsize="small", loc="right")
    if len(legend) <= LEGEND_ENTRIES:
        for text in ax.legend(legend.values(), legend.keys(), frameon=False).get_texts():
            text.set_parse_math(False)
    return ax


def new_axes() -> "Axes":
    from matplotlib import pyplot  # half a second, which only those who plot should pay

    _, ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save_plot(ax: "Axes", file: Path) -> None:
    """Write the axes' figure, and close it."""
    from matplotlib import pyplot

    figure: Any = ax.figure
    figure.savefig(file, dpi=150)
    pyplot.close(figure)
