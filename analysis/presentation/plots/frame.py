"""What surrounds the data: the figure and its panels, titles, legends and footnotes."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from freeriding.analysis.presentation.plots import style
from freeriding.analysis.presentation.plots.style import Axes

# The figure is small so that its text is large, on a slide or on a page.
WIDTH, HEIGHT, DPI = 6.0, 4.0, 160
LEGEND_ENTRIES = 12
COLUMNS, USUAL_PANELS, MOST_PANELS = 3, 6, 36
RIGHT = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}  # Here a legend covers no data.
BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}


def new_axes() -> Axes:
    """Empty axes in the style of the plots."""
    return new_panels(1)[0]


def new_panels(count: int) -> list[Axes]:
    """Axes in a grid, which share their scales."""
    from matplotlib import pyplot

    columns = 2 if count == 4 else min(count, max(COLUMNS, math.isqrt(count)))
    rows = math.ceil(count / columns)
    size = max(WIDTH, 1.9 * columns + 2.4 + 0.8 * (columns == 2)), max(HEIGHT, 1.9 * rows + 1)
    figure, grid = pyplot.subplots(
        rows, columns, sharex=True, sharey=True, squeeze=False, figsize=size
    )
    figure.set_layout_engine("constrained", h_pad=0.07, w_pad=0.07)
    for place, panel in enumerate(grid.flat):
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelbottom=place + columns >= count)
    for spare in grid.flat[count:]:
        figure.delaxes(spare)
    return list(grid.flat[:count])


def save_plot(ax: Axes, file: Path | IO[bytes]) -> None:
    """Write the axes' figure as a PNG, and close it."""
    from matplotlib import pyplot

    ax.figure.savefig(file, format="png", dpi=DPI)
    pyplot.close(ax.figure)


def explain(
    panels: Sequence[Axes],
    title: str,
    *,
    x: str = "",
    y: str = "",
    notes: Iterable[str] = (),
    legend: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] = RIGHT,
) -> Axes:
    """Put the words around a plot, once its data is drawn. Gives the first panel.

    notes: sentences for a footnote. Empty ones are passed over.
    where: the legend's place, if there is one panel.
    """
    from matplotlib.text import Text

    ax, figure = panels[0], panels[0].figure
    footnote = _wrapped(list(filter(None, notes)), 70 if len(panels) == 1 else 100)
    quiet = {"fontsize": "small", "color": style.GREY}
    if len(panels) == 1:
        ax.set(title=title, xlabel=x, ylabel=y)
        key = _legend(ax, legend, where)
        lowest = key if key and BELOW.items() <= where.items() else ax.xaxis.label
        under = {"xycoords": ("axes fraction", lowest), "textcoords": "offset points"}
        ax.annotate(footnote, (0.5, 0), (0, -5), ha="center", va="top", **under, **quiet)
    else:
        figure.suptitle(title)
        figure.supylabel(y, fontsize="medium", multialignment="center")
        figure.supxlabel(footnote, **quiet)
        for panel in panels[-ax.get_gridspec().ncols :]:
            panel.set_xlabel(x)
        _legend(figure, legend, {"loc": "outside right center"})
    for words in figure.findobj(Text):
        style.add_fallback_fonts(words)
    return ax


def below(entries: Iterable[str]) -> dict[str, Any]:
    """The place of a legend under the axes, in as many columns as fit."""
    lengths = np.array([len(entry) + 7 for entry in entries])  # A sample is as wide as 7 letters.

    def width(columns: int) -> int:
        return sum(part.max(initial=0) for part in np.array_split(lengths, columns))

    return BELOW | {"ncols": next((n for n in (4, 3, 2) if width(n) <= 60), 1), "columnspacing": 1}


def _wrapped(sentences: list[str], width: int) -> str:
    """Lines break between sentences, where they can."""
    lines: list[str] = []
    for sentence in sentences:
        if lines and len(lines[-1] + sentence) < width:
            lines[-1] += f" {sentence}"
        else:
            lines += textwrap.wrap(sentence, width)
    return "\n".join(lines)


def _legend(owner: Any, handles: Mapping[str, Any] | None, where: Mapping[str, Any]) -> Any:
    if not handles or len(handles) > LEGEND_ENTRIES:
        return None
    size = "medium" if len(handles) <= 5 and max(map(len, handles)) <= 16 else "small"
    look = {"fontsize": size, "labelspacing": 0.9 if "\n" in "".join(handles) else 0.5}
    return owner.legend(handles.values(), handles, frameon=False, **look, **where)
