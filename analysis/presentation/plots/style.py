"""What all plots share. Colour is never the only cue, and a user's name is never mathematics."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

import freeriding as fr

Axes = Any  # matplotlib's, which takes half a second to import

# Okabe and Ito's palette, which colour-blind readers can tell apart
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
DASHES = "-", "--", "-.", ":"
MARKERS = "osD^v"
USUAL_ROLES = "explorer", "rider"
LEGEND_ENTRIES = 12
MOST_MARKS = 20


def new_axes() -> Axes:
    from matplotlib import pyplot

    _, ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save_plot(ax: Axes, file: Path | IO[bytes]) -> None:
    """Write the axes' figure as a PNG, and close it."""
    from matplotlib import pyplot

    ax.figure.savefig(file, format="png", dpi=150)
    pyplot.close(ax.figure)


def role_styles(roles: Iterable[str]) -> dict[str, int]:
    """Each role's index into COLOURS, DASHES and MARKERS, to be taken modulo their lengths.

    An explorer is always 0 and a rider 1, and the other roles follow in alphabetical order. They
    take those two looks only in a town that has neither, where nobody can be mistaken for one.
    """
    present = set(roles)
    usual = USUAL_ROLES if present.intersection(USUAL_ROLES) else ()
    ordered = [*usual, *sorted(present.difference(usual), key=str)]
    return {role: i for i, role in enumerate(ordered) if role in present}


def line(i: int) -> dict[str, Any]:
    return {"color": COLOURS[i % len(COLOURS)], "linestyle": DASHES[i % len(DASHES)]}


def marker(i: int) -> str:
    return MARKERS[i % len(MARKERS)]


def reach(table: Any, name: str = "mean") -> list[Any]:
    """How far each interval runs below and above its estimate, as `errorbar` takes it."""
    prefix = "" if name == "mean" else f"{name}_"
    return [table[name] - table[f"{prefix}low"], table[f"{prefix}high"] - table[name]]


def band(ax: Axes, x: Any, low: Any, high: Any, i: int) -> None:
    ax.fill_between(x, low, high, color=line(i)["color"], alpha=0.2, linewidth=0)


def time_axis(ax: Axes, changes: Sequence[int]) -> None:
    """Log time would squeeze all that follows a change of the arms into a corner."""
    ax.set_xscale("linear" if changes else "log")
    for t in changes if len(changes) <= MOST_MARKS else ():
        ax.axvline(t - 1, color="grey", linestyle=":", linewidth=1)


def text(name: Any, most: int = 40) -> str:
    words = str(name)
    return (words if len(words) <= most else words[: most - 1] + "…").replace("$", r"\$")


def legend(ax: Axes, handles: Mapping[Any, Any], **options: Any) -> None:
    if 0 < len(handles) <= LEGEND_ENTRIES:
        ax.legend(handles.values(), map(text, handles), frameon=False, fontsize="small", **options)


def caption(ax: Axes, words: str) -> None:
    ax.set_title(words, fontsize="small", loc="right")


def ticks(axis: Any, names: Iterable[Any], most: int = 12) -> None:
    """Names at 0, 1, 2 …, thinned where there are many."""
    listed = list(names)
    places = np.arange(0, len(listed), -(-len(listed) // most))
    axis.set_ticks(places, [text(listed[i], 24) for i in places])
    if axis.axis_name == "x" and sum(len(str(listed[i])) for i in places) > 50:
        axis.set_tick_params(rotation=30)


def require_one_town(result: fr.Result) -> None:
    if isinstance(result, fr.Sweep):
        raise fr.FreeridingError("This draws one town. Pick one with analysis.cell(result, …).")
