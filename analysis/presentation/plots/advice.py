"""The observation graph, with the advice marked on it."""

from typing import Any

import numpy as np

import freeriding as fr
from freeriding.analysis.presentation.advice import sure_steps
from freeriding.analysis.presentation.plots import graph, style
from freeriding.analysis.presentation.plots.edges import ARROWS
from freeriding.analysis.presentation.plots.style import Axes

COLOUR = style.COLOURS[1]
MOST_CALLOUTS = 15
TITLES = {
    "explorers": "Who should explore",
    "add_edges": "Which edges to add",
    "cut_edges": "Which edges to cut",
}
BADGE = {
    "bbox": {"boxstyle": "round,pad=0.25", "facecolor": COLOUR, "edgecolor": "white"},
    **{"color": "white", "fontsize": "small", "va": "center", "zorder": 6},
}


def plot_advice(answer: fr.Answer, *, positions: graph.Positions = None, ax: Axes = None) -> Axes:
    """From `what_to_change`: the town as it is, with each advised step marked by its number."""
    if not isinstance(answer, fr.Answer) or "advice" not in answer.tables:
        raise fr.FreeridingError(
            "plot_advice takes what analysis.what_to_change returns, which also has the graph."
        )
    facts, sure = answer.manifest, sure_steps(answer.advice)
    steps = answer.advice.head(sure or len(answer.advice))  # Its words give just these.
    ink = 0.5 if len(steps) else 1
    drawing = graph.Drawing(ax, answer, answer.agents, answer.edges, positions, ink=ink)
    ax, place, radius = drawing.ax, drawing.place, drawing.radius + 1
    look: dict[str, Any] = {"color": COLOUR}
    if "agent" in steps:
        look |= {"marker": "o", "mfc": "none", "mew": 2, "zorder": 4, "linestyle": ""}
        spots, shift = [place[name] for name in steps.agent], (radius + 8, -radius - 8)
        for spot in spots:
            ax.plot(*spot, ms=max(9, 3 * radius), **look)
            drawing.clearance = 1.5 * radius
        meaning, names = "should explore", [style.text(name, 16) for name in steps.agent]
    else:
        is_cut, spots, shift, names = facts["kind"] == "cut_edges", [], (0, 0), []
        look |= {"linewidth": 2, "linestyle": ":" if is_cut else "-"}
        head, sign = ("<|-|>", "↔ ") if facts["mutual"] else ("-|>", "→ ")
        sign = ("\n" if len(steps) <= MOST_CALLOUTS / 2 else " ") + sign  # Narrow ones leave room.
        for ends in zip(steps.observer, steps.observed, strict=True):
            start, end = (np.array(place[name]) for name in ends)
            arrow = look | {"arrowstyle": head, "shrinkA": radius, "shrinkB": radius}
            ax.annotate("", end, start, arrowprops=arrow, zorder=1.5)
            spots.append(_clearest(start, end, [*place.values(), *spots]))
            names.append(sign.join(style.text(name, 16) for name in ends))
        meaning = "edge to cut" if is_cut else "edge to add"
        if len(steps) and ARROWS not in drawing.notes:
            drawing.notes.append(ARROWS)

    if len(place) > graph.NAMED_UP_TO:
        _call_out(ax, spots[:MOST_CALLOUTS], names)
    else:
        for step, spot in enumerate(spots, 1):
            ax.annotate(step, spot, shift, textcoords="offset points", ha="center", **BADGE)
    if len(steps):
        (drawing.legend[meaning],) = ax.plot([], [], ms=9, **look)
    if not sure:
        note = "The marks are the best that was found." * bool(len(steps))
        return drawing.finish("No change surely helps", [note])
    note = f"Stop after step {sure}." * (sure < len(answer.advice))
    return drawing.finish(TITLES[facts["kind"]], ["Colours are before any change.", note])


def _clearest(start: np.ndarray, end: np.ndarray, taken: list[Any]) -> np.ndarray:
    """The point along an edge where its number is furthest from nodes and other numbers."""
    along = np.linspace(start, end, 21)[4:-4]
    return along[np.linalg.norm(along[:, None] - taken, axis=2).min(axis=1).argmax()]


def _call_out(ax: Axes, spots: list[Any], names: list[str]) -> None:
    """A large graph has no room for names, so they stand in its margin, in order of height."""
    order = sorted(range(len(spots)), key=lambda i: spots[i][1])
    line = {"arrowstyle": "-", "color": COLOUR, "linewidth": 0.6, "relpos": (1, 0.5)}
    for i, height in zip(order, np.linspace(0, 1, len(spots) + 2)[1:], strict=False):
        where = {"xytext": (0, height), "textcoords": "axes fraction", "ha": "right"}
        ax.annotate(f"{i + 1}: {names[i]}", spots[i], arrowprops=line, **where, **BADGE)
