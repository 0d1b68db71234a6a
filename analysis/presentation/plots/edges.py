"""The graph's edges, with a look for each kind: what an edge shows, and how late."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from freeriding.analysis.presentation.plots import style
from freeriding.analysis.presentation.plots.style import Axes
from freeriding.model.network import SHOWN

MOST_EDGES, MOST_ARROWS, MOST_DELAYS, MOST_KINDS = 5000, 200, 3, 6
ARROWS = "An arrow points from the observer at whom it watches."


def draw_edges(
    ax: Axes, edges: pd.DataFrame, place: Mapping[Hashable, Any], radius: float, ink: float
) -> tuple[dict[str, Any], list[str]]:
    """Gives the legend's entries, and footnotes. `radius` is the nodes', and `ink` an opacity."""
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyArrowPatch

    drawn = edges.sample(min(len(edges), MOST_EDGES), random_state=0).sort_index()
    pairs = zip(drawn.observer, drawn.observed, strict=True)
    kinds = dict(zip(pairs, _kinds(drawn), strict=True))
    # Two edges that mirror each other are one plain line, which keeps arrowheads off the hubs.
    one_way = {(u, v) for (u, v), kind in kinds.items() if kinds.get((v, u)) != kind}
    is_sample = len(drawn) < len(edges)
    arrows = one_way if len(one_way) <= MOST_ARROWS and not is_sample else set()
    alpha, legend = ink * float(np.clip(14 / (len(drawn) + 1) ** 0.5, 0.15, 1)), {}
    for i, kind in enumerate(pd.Series(list(kinds.values())).value_counts().index):
        look: style.Look = style.line(i) | {
            "color": style.other_line(i - 1)["color"] if i else style.GREY
        }
        look |= {"linewidth": np.clip(radius / 8, 0.5, 1.4), "alpha": alpha}
        own = [pair for pair in kinds if kinds[pair] == kind]
        lines = [(u, v) for u, v in own if ((u, v) in one_way or str(u) < str(v))]
        ends = [(place[u], place[v]) for u, v in lines if (u, v) not in arrows]
        ax.add_artist(LineCollection(ends, zorder=1, **look))
        for u, v in filter(arrows.__contains__, own):
            bend = f"arc3,rad={0.15 * ((v, u) in kinds)}"  # Opposite edges that differ both show.
            arrow: style.Look = look | {"arrowstyle": "-|>", "mutation_scale": 5 + radius * 0.7}
            arrow |= {"connectionstyle": bend, "shrinkA": radius, "shrinkB": radius + 1}
            ax.add_artist(FancyArrowPatch(place[u], place[v], in_layout=False, **arrow))
        (legend[kind],) = ax.plot([], [], **look | {"linewidth": 1.4, "alpha": 1})

    if is_sample:
        return legend, [f"Lines are a sample of {len(drawn):,} of the {len(edges):,} edges."]
    if one_way and not arrows:
        return legend, ["There are too many edges to show their directions."]
    return legend, [
        ARROWS * bool(arrows),
        "A plain line joins two that watch each other." * (len(arrows) < len(kinds)),
    ]


def _kinds(edges: pd.DataFrame) -> list[str]:
    """Each edge in words, such as "sees actions, 7 rounds late"."""
    words = [word for word in SHOWN if word in edges]  # Folders from 0.1.1 have no messages.
    delays = np.unique(edges.delay[edges.delay > 0])

    def kind(edge: Any) -> str:
        shown = [word for word in words if getattr(edge, word)]
        sees = "sees " + ("everything" if shown == words else " + ".join(shown))
        if not edge.delay:
            return sees
        if len(delays) > MOST_DELAYS:
            return f"{sees}, {delays[0]:g} to {delays[-1]:g} rounds late"
        return f"{sees}, {edge.delay:g} round{'s' * (edge.delay != 1)} late"

    kinds = pd.Series([kind(edge) for edge in edges.itertuples()])
    if kinds.nunique() > MOST_KINDS:
        kinds = kinds.where(kinds.isin(kinds.value_counts().index[: MOST_KINDS - 1]), "other edges")
    return kinds.tolist()
