"""Axes of time, of regret and of names."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from freeriding.analysis.presentation.plots import style
from freeriding.analysis.presentation.plots.style import Axes

MOST_MARKS = 20  # of changes of the arms
PLAIN = "{x:,.10g}"  # 10,000, and not a power of ten


def time_axis(
    panels: Sequence[Axes], changes: Sequence[int], is_log: bool | None = None
) -> tuple[str, str]:
    """Gives the axis's label, and a footnote on the changes of the arms.

    By default time is logarithmic, unless that would squeeze what follows a change into a corner.
    """
    is_log = not changes if is_log is None else is_log
    for ax in panels:
        ax.set_xscale("log" if is_log else "linear")
        ax.margins(x=0.02)
        plain_ticks(ax.xaxis, 6 if len(panels) == 1 else 3)
        note = mark_changes(ax, changes, color=style.GREY, linestyle=":", linewidth=1)
    return style.with_unit("round", None, is_log), note


def mark_changes(ax: Axes, changes: Sequence[int], **look: Any) -> str:
    """Draw a line before each round in which the arms change. Gives a footnote that says so."""
    if len(changes) > MOST_MARKS:
        return f"The arms change {len(changes):,} times."
    for t in changes:
        ax.axvline(t - 0.5, **look)
    return "The arms change at each upright line." if changes else ""


def is_flattened(values: Any) -> bool:
    """Whether a linear scale would press two or more of these into its lowest tenth."""
    low = values[values < values.max() / 10]
    return bool(len(low) >= 2 and low.min() >= 0 and low.max() > low.min())


def linear_below(values: Any) -> float:
    """A power of ten under those values that matter, where a log scale may give way to reach 0."""
    sizes = np.abs(values[values != 0])
    least = max(sizes.min(), sizes.max() / 1e4) if len(sizes) else 1
    return float(10 ** np.floor(np.log10(least)))


def log_y_axis(ax: Axes, values: Any, ends: Any) -> None:
    """A log scale has no zero, so if `values` reach it, the scale is linear below the `ends`."""
    if (values > 0).all():
        ax.set_yscale("log")
        ax.set_ylim(bottom=max(values.min() / 1.5, linear_below(ends) / 10))
    else:
        ax.set_yscale("symlog", linthresh=linear_below(ends), linscale=0.5)
        ax.autoscale(axis="y")
    plain_ticks(ax.yaxis)


def plain_ticks(axis: Any, most: int = 6) -> None:
    """About so many ticks, written out in full. On a linear axis they count, so they are whole."""
    from matplotlib import ticker

    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        is_short = high / low < 10 ** (most / 3)
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5)) if is_short else ticker.LogLocator(numticks=most + 1)
        )
    elif axis.get_scale() == "linear":
        whole = ticker.MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
        axis.set_major_locator(whole)
    axis.set_major_formatter(PLAIN)
    axis.set_minor_locator(ticker.NullLocator())


def name_ticks(axis: Any, names: Iterable[Any], most: int = 12, room: int = 45) -> None:
    """Names at 0, 1, 2 …, thinned where there are many, and slanted past `room` characters."""
    listed = list(names)
    places = np.arange(0, len(listed), -(-len(listed) // most))
    words = [style.text(listed[i], 24) for i in places]
    is_tight = axis.axis_name == "x" and len(words) * max(map(len, words)) > room
    slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_tight else {}
    axis.set_ticks(places, words, **slant)
