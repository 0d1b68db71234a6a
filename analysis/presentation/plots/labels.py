"""Names beside points, placed so that none covers a point or another name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from freeriding.analysis.presentation.plots import fonts
from freeriding.analysis.presentation.plots.style import Axes

# Above, below, right and left, and then the corners.
SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
FURTHER = 10, 22, 34  # points, for a name that finds no room beside its own point


def name_points(
    ax: Axes,
    names: Sequence[str],
    points: Any,
    radius: float,
    *,
    lines: Any = (),
    is_led: bool = False,
) -> None:
    """Name the first of the points. Do it last, since it goes by where things are on the page.

    A name takes the nearest free side that the fewest `lines` cross, or is left out if none is.
    radius: that of each point's marker, in typographic points.
    is_led: whether every name stands off, with a line to its point, as it must among close points.
    """
    from matplotlib.patheffects import withStroke

    if not len(names):
        return
    if engine := ax.get_figure(root=True).get_layout_engine():
        engine.execute(ax.get_figure(root=True))
    per_point = ax.figure.dpi / 72

    def on_page(xy: Any) -> np.ndarray:
        return ax.transData.transform(np.reshape(xy, (-1, 2))) / per_point

    centres, ends = on_page(points), on_page(lines)
    along_lines = np.linspace(ends[::2], ends[1::2], 40).reshape(-1, 1, 2)
    taken = [np.stack([centres - radius, centres + radius], axis=1)]
    taken += [_box(words)[None] / per_point for words in ax.texts]
    room = ax.bbox.get_points() / per_point + [[-4], [4]]
    gaps = np.repeat(radius + 1.5 + np.array([0, *FURTHER]), len(SIDES))[:, None]
    sides = np.tile(SIDES, (1 + len(FURTHER), 1))
    look = {"size": "small", "ha": "center", "va": "center", "zorder": 5, "in_layout": False}
    look["path_effects"] = [withStroke(linewidth=2.5, foreground="white")]
    for name, point, centre in zip(names, points, centres, strict=False):
        label = ax.annotate(name, point, (0, 0), textcoords="offset points", **look)
        fonts.add_fallbacks(label)
        half = np.diff(_box(label), axis=0) / per_point / 2 + 0.5
        shifts = sides * (gaps + half)
        low, high = centre + shifts - half, centre + shifts + half
        others = np.concatenate(taken)[:, :, None]
        is_free = ~((low < others[:, 1]) & (high > others[:, 0])).all(axis=2).any(axis=0)
        is_free &= ((low >= room[0]) & (high <= room[1])).all(axis=1)
        is_free[: len(SIDES) * is_led] = False
        if not is_free.any():
            label.remove()
            continue
        crossings = ((low < along_lines) & (high > along_lines)).all(axis=2).sum(axis=0)
        best = np.lexsort((crossings, gaps[:, 0], ~is_free))[0]
        label.xyann = tuple(shifts[best])
        taken.append(np.array([[low[best], high[best]]]))
        if best >= len(SIDES):
            _lead(ax, point, sides[best] * gaps[best], radius)


def _box(words: Any) -> np.ndarray:
    """The corners of the text alone, without any arrow that it has."""
    from matplotlib.text import Text

    words.get_window_extent()  # This moves an annotation to where it will be drawn.
    return Text.get_window_extent(words).get_points()


def _lead(ax: Axes, point: Any, shift: np.ndarray, radius: float) -> None:
    line = {"arrowstyle": "-", "color": "black", "linewidth": 0.4, "shrinkA": 0, "shrinkB": radius}
    ax.annotate("", point, shift, textcoords="offset points", arrowprops=line, in_layout=False)
