"""The observation graph, with the advice marked on it."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

import freeriding as fr
from freeriding.analysis.presentation.advice import sure_steps
from freeriding.analysis.presentation.plots import graph, style
from freeriding.analysis.presentation.plots.style import Axes

COLOUR = style.COLOURS[1]
MOST_CALLOUTS = 15
BADGE = {
    "bbox": {"boxstyle": "round,pad=0.25", "facecolor": COLOUR, "edgecolor": "white"},
    **{"color": "white", "fontsize": "x-small", "fontweight": "bold", "va": "center", "zorder": 6},
}


def plot_advice(
    answer: fr.Answer, *, positions: Mapping[Hashable, Any] | None = None, ax: Axes = None
) -> Axes:
    """From `what_to_change`: the town as it is, with each step marked by its number."""
    if not isinstance(answer, fr.Answer) or "advice" not in answer.tables:
        raise fr.FreeridingError(
            "plot_advice takes what analysis.what_to_change returns, which also has the graph."
        )
    ax, steps, facts = ax or style.new_axes(), answer.advice, answer.manifest
    place, handles = graph.draw(ax, answer.agents, answer.edges, positions, before=len(steps) > 0)
    radius = graph.node_size(len(place)) ** 0.5 / 2 + 1
    look: dict[str, Any] = {"color": COLOUR, "zorder": 4}
    if "agent" in steps:
        look |= {"marker": "o", "mfc": "none", "mew": 2, "linestyle": ""}
        spots, shift = [place[name] for name in steps.agent], (radius + 7, -radius - 7)
        for spot in spots:
            ax.plot(*spot, ms=max(9, 2 * radius), **look)
        meaning, names = "should explore", [style.text(name, 16) for name in steps.agent]
    else:
        is_cut, spots, shift, names = facts["kind"] == "cut_edges", [], (0, 0), []
        look |= {"linewidth": 2, "linestyle": ":" if is_cut else "-"}
        head, sign = ("<|-|>", " ↔ ") if facts["mutual"] else ("-|>", " → ")
        for ends in zip(steps.observer, steps.observed, strict=True):
            start, end = (np.array(place[name]) for name in ends)
            arrow = look | {"arrowstyle": head, "shrinkA": radius, "shrinkB": radius}
            ax.annotate("", end, start, arrowprops=arrow, zorder=4)
            spots.append(0.6 * start + 0.4 * end)  # so that opposite edges keep theirs apart
            names.append(sign.join(style.text(name, 16) for name in ends))
        meaning = "edge to cut" if is_cut else "edge to add"

    if len(place) > graph.NAMED_UP_TO:
        _call_out(ax, spots[:MOST_CALLOUTS], names)
    else:
        for step, spot in enumerate(spots, 1):
            ax.annotate(step, spot, shift, textcoords="offset points", ha="center", **BADGE)
    if len(steps):
        (handles[meaning],) = ax.plot([], [], ms=9, **look)
    if not sure_steps(steps):
        ax.set_title("No change surely helps", fontsize="small", loc="left")
    return graph.with_legend(ax, handles)


def _call_out(ax: Axes, spots: list[Any], names: list[str]) -> None:
    """A large graph has no room for names, so they stand in its margin, in order of height."""
    order = sorted(range(len(spots)), key=lambda i: spots[i][1])
    line = {"arrowstyle": "-", "color": COLOUR, "linewidth": 0.6, "relpos": (1, 0.5)}
    for i, height in zip(order, np.linspace(0, 1, len(spots) + 2)[1:], strict=False):
        where = {"xytext": (0, height), "textcoords": "axes fraction", "ha": "right"}
        ax.annotate(f"step {i + 1}: {names[i]}", spots[i], arrowprops=line, **where, **BADGE)
