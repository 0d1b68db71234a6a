"""The observation graph, with nodes coloured by regret and edges by what they show."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.centrality import graph_of
from freeriding.analysis.measures.summary import places
from freeriding.analysis.presentation.plots import style
from freeriding.analysis.presentation.plots.layout import layout
from freeriding.analysis.presentation.plots.style import Axes
from freeriding.model.network import SHOWN

MOST_EDGES = 5000
NAMED_UP_TO = 40  # nodes


def plot_graph(
    result: fr.Result, *, positions: Mapping[Hashable, Any] | None = None, ax: Axes = None
) -> Axes:
    """A node's shape is its role, and an arrow points at whom it observes."""
    style.require_one_town(result)
    last = result.regret[result.regret.t == result.manifest["horizon"]]
    regret = last.regret.groupby(places(last.agent, result.agents.agent)).mean().to_numpy()
    ax = ax or style.new_axes()
    _, handles = draw(ax, result.agents.assign(regret=regret), result.edges, positions)
    return with_legend(ax, handles)


def node_size(nodes: int) -> float:
    return float(np.clip(4000 / nodes, 3, 300))


def draw(
    ax: Axes, agents: pd.DataFrame, edges: pd.DataFrame, positions: Any, *, before: bool = False
) -> tuple[Any, dict[str, Any]]:
    """Draw agents that have a `regret`. Gives each node's place, and the legend's entries.

    before: whether changes will be drawn on top.
    """
    graph = graph_of(agents, edges)
    place, size = positions or layout(graph.to_undirected(as_view=True)), node_size(len(graph))
    drawn = edges.sample(min(len(edges), MOST_EDGES), random_state=0).sort_index()
    handles = _draw_edges(ax, drawn, place, size, 0.4 if before else 1)
    look: dict[str, Any] = {"s": size, "zorder": 2, "edgecolors": "black", "linewidths": size / 500}
    for i, (role, rows) in enumerate(agents.groupby("role", sort=False)):
        xy = np.transpose([place[name] for name in rows.agent])
        dots = ax.scatter(
            *xy,
            c=rows.regret,
            cmap="cividis",
            vmin=0,
            vmax=agents.regret.max() or 1,
            marker=style.marker(i),
            **look,
        )
        (handles[role],) = ax.plot([], [], style.marker(i), color="grey")
    if boards := set(graph).difference(agents.agent):
        ax.scatter(*np.transpose([place[name] for name in boards]), c="white", marker="p", **look)
        (handles["board"],) = ax.plot([], [], "p", color="white", markeredgecolor="black")
    for name in graph if len(graph) <= NAMED_UP_TO else ():
        offset = {"xytext": (0, size**0.5 / 2 + 2), "textcoords": "offset points", "zorder": 5}
        ax.annotate(style.text(name, 16), place[name], ha="center", fontsize="x-small", **offset)

    ax.figure.colorbar(
        dots, ax=ax, label="mean regret before the change" if before else "mean regret"
    )
    ax.margins(0.08)
    ax.set_axis_off()
    if len(drawn) < len(edges):
        style.caption(ax, f"a sample of {len(drawn):,} of the {len(edges):,} edges")
    return place, handles


def with_legend(ax: Axes, handles: dict[str, Any]) -> Axes:
    style.legend(ax, handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3)
    return ax


def _draw_edges(
    ax: Axes, edges: pd.DataFrame, place: Any, size: float, ink: float
) -> dict[str, Any]:
    from matplotlib.collections import LineCollection

    # Folders from 0.1.1 have no column of messages.
    words, handles = [word for word in SHOWN if word in edges], {}
    for i, (flags, rows) in enumerate(edges.groupby(words)):
        ends = [(place[u], place[v]) for u, v in zip(rows.observer, rows.observed, strict=True)]
        look = style.line(i + 2 if i else 0) | {"linewidth": 0.8}
        if len(edges) > 200:
            ax.add_collection(LineCollection(ends, alpha=ink * max(0.05, 80 / len(edges)), **look))
        for start, end in ends if len(edges) <= 200 else ():
            gap = dict.fromkeys(["shrinkA", "shrinkB"], size**0.5 / 2 + 1)
            arrow = look | gap | {"arrowstyle": "-|>", "mutation_scale": 7, "alpha": 0.6 * ink}
            ax.annotate("", end, start, arrowprops=arrow, zorder=1)
        shown = " + ".join(word for word, flag in zip(words, flags, strict=True) if flag)
        (handles["sees everything" if all(flags) else f"sees {shown}"],) = ax.plot([], [], **look)
    return handles
