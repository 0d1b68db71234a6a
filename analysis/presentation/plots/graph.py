"""The observation graph, with nodes coloured by regret and shaped by role."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.centrality import graph_of
from freeriding.analysis.measures.summary import places
from freeriding.analysis.presentation.brief import after
from freeriding.analysis.presentation.plots import excerpt, frame, labels, scales, style
from freeriding.analysis.presentation.plots.edges import draw_edges
from freeriding.analysis.presentation.plots.layout import layout
from freeriding.analysis.presentation.plots.style import Axes
from freeriding.errors import some

Positions = Mapping[Hashable, Any] | None

NAMED_UP_TO, WHOLE_UP_TO, EXCERPT = 40, 5000, 1000  # nodes
LAID_OUT_UP_TO = 30_000  # edges
HEIGHT = 5.0  # inches
SHAPES = style.MARKERS + "PX*<>"  # Colour is taken by regret, so roles need more shapes here.
AREAS = {"s": 0.85, "D": 0.7, "*": 2} | dict.fromkeys("^v<>", 1.3)  # to look as large as a circle


def plot_graph(result: fr.Result, *, positions: Positions = None, ax: Axes = None) -> Axes:
    """A node's shape is its role, and an arrow points at whom it observes."""
    style.require_one_town(result)
    last = result.regret[result.regret.t == result.manifest["horizon"]]
    regret = last.regret.groupby(places(last.agent, result.agents.agent)).mean().to_numpy()
    agents, edges, note = result.agents.assign(regret=regret), result.edges, ""
    if len(agents) > WHOLE_UP_TO and not positions:
        agents, edges = excerpt.around_the_hub(agents, edges, EXCERPT)
        note = f"Only {len(agents):,} of {len(regret):,} agents, around the best connected node."
    drawing = Drawing(ax, result, agents, edges, positions)
    return drawing.finish("Who watches whom, and who pays", [note])


class Drawing:
    """A graph of agents that have a `regret`, on which more can be drawn before it is finished."""

    def __init__(
        self,
        ax: Axes,
        result: fr.Result | fr.Answer,
        agents: pd.DataFrame,
        edges: pd.DataFrame,
        positions: Positions,
        *,
        ink: float = 1,
    ) -> None:
        """`ink` is the edges' opacity."""
        if ax is None:
            ax = frame.new_axes()
            ax.figure.set_figheight(HEIGHT if len(agents) > 2 else frame.HEIGHT)
        self.ax, self.graph = ax, graph_of(agents, excerpt.thinned(edges, LAID_OUT_UP_TO))
        self.place = positions or layout(self.graph.to_undirected(as_view=True))
        if missing := [name for name in self.graph if name not in self.place]:
            raise fr.FreeridingError(f"positions has no place for {some(missing)}.")
        self.radius = float(np.clip(31 / len(self.graph) ** 0.42, 1, 11))  # in points
        self.legend: dict[str, Any] = {}
        self._shades: dict[Hashable, float] = {}
        self.clearance = self.radius  # between a node's centre and any name
        self.notes: list[str] = []
        self._draw_nodes(result, agents)
        kinds, notes = draw_edges(ax, edges, self.place, self.radius, ink)
        self.legend |= kinds
        self.notes += notes
        ax.margins(0.07 if len(self.graph) > 10 else 0.15)
        ax.set(xticks=[], yticks=[], frame_on=False)

    def finish(self, title: str, notes: Iterable[str] = ()) -> Axes:
        """Add the words around it, and the nodes' names if there is room."""
        notes, where = [*notes, *self.notes], frame.BELOW | frame.in_columns(self.legend, 60)
        frame.explain([self.ax], title, notes=notes, legend=self.legend, where=where)
        if len(self.graph) <= NAMED_UP_TO:
            self._name_nodes()
        return self.ax

    def _draw_nodes(self, result: fr.Result | fr.Answer, agents: pd.DataFrame) -> None:
        from matplotlib import colors

        ax, most = self.ax, agents.regret.max() or 1
        by_role = agents.groupby("role").regret.mean()
        norm = colors.Normalize(0, most)
        if is_log := scales.is_flattened(by_role):
            norm = colors.SymLogNorm(scales.linear_below(by_role), 0.5, vmin=0, vmax=most)
        look: dict[str, Any] = {"zorder": 2, "edgecolors": "black", "linewidths": self.radius / 14}
        area = (2 * self.radius) ** 2
        shapes = style.role_styles(result.agents.role)
        is_shaped = max(shapes.values()) < len(SHAPES)
        self.notes.append("There are too many roles to give each a shape." * (not is_shaped))
        groups = {"": agents}
        if is_shaped:
            groups = {role: agents[agents.role == role] for role in shapes}
        for role, rows in groups.items():
            xy = np.reshape([self.place[name] for name in rows.agent], (-1, 2)).T
            marker = SHAPES[shapes.get(role, 0)]
            shape = {"marker": marker, "s": area * AREAS.get(marker, 1)}
            dots = ax.scatter(*xy, c=rows.regret, cmap="cividis", norm=norm, **shape, **look)
            if is_shaped:
                (self.legend[style.text(role, 24)],) = ax.plot([], [], marker, color=style.GREY)
        self._shades = dict(zip(agents.agent, norm(agents.regret.to_numpy()), strict=True))
        if boards := [name for name in self.graph if name not in self._shades]:
            look |= {"s": max(1.5 * area, 80), "linewidths": 0.8}
            ax.scatter(*np.transpose([self.place[b] for b in boards]), c="w", marker="p", **look)
            (self.legend["board"],) = ax.plot([], [], "p", color="white", markeredgecolor="black")
        what = style.with_unit(f"mean regret {after(result)}", result.manifest.get("unit"), is_log)
        bar = ax.figure.colorbar(dots, ax=ax, label=what, shrink=0.8, format=scales.PLAIN)
        bar.minorticks_off()

    def _name_nodes(self) -> None:
        """Names as short as 17 stand inside their nodes, and others beside them, hubs first."""
        names = sorted(self.graph, key=self.graph.degree, reverse=True)
        if all(len(str(name)) <= 2 and str(name).isascii() for name in names):
            centred = {"ha": "center", "va": "center_baseline", "size": min(self.radius * 1.2, 10)}
            for name in names:
                ink = style.ink_on(self._shades.get(name, 1))
                self.ax.text(*self.place[name], style.text(name), color=ink, **centred)
            return
        words, points = [style.text(name, 16) for name in names], [self.place[n] for n in names]
        lines = [(self.place[u], self.place[v]) for u, v in self.graph.edges]
        labels.name_points(self.ax, words, points, self.clearance, lines=lines)
