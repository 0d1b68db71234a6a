"""What surrounds the data: the figure and its panels, titles, legends and footnotes."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from freeriding.analysis.presentation.plots import fonts, style
from freeriding.analysis.presentation.plots.style import Axes

# The figure is small so that its text is large, on a slide or on a page.
WIDTH, HEIGHT, DPI = 6.0, 4.0, 160
LEGEND_ENTRIES = 18
LINE = 0.19  # inches, for a row of a legend
COLUMNS, USUAL_PANELS, MOST_PANELS = 3, 6, 36
RIGHT = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}  # Here a legend covers no data.
BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, 0)}  # for axes without ticks
UNDER: dict[str, Any] = {"loc": "outside lower center"}  # the whole figure


def new_axes() -> Axes:
    """Empty axes in the style of the plots."""
    return new_panels(1)[0]


def new_panels(count: int) -> list[Axes]:
    """Axes in a grid, which share their scales."""
    from matplotlib import pyplot

    columns = 2 if count == 4 else min(count, max(COLUMNS, math.isqrt(count)))
    rows = math.ceil(count / columns)
    size = max(WIDTH, 1.8 * columns + 0.8), max(HEIGHT, 1.8 * rows + 1.4)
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
    where: the legend's place, if there is one panel. Under several, it follows the footnote.
    """
    from matplotlib.text import Text

    ax, figure = panels[0], panels[0].figure
    footnote = _wrapped(list(filter(None, notes)), 70)
    quiet = {"fontsize": "small", "color": style.GREY}
    if len(panels) == 1:
        ax.set(title=title, xlabel=x, ylabel=y)
        key = _legend(figure if UNDER.items() <= where.items() else ax, legend, where)
        lowest = key if key and BELOW.items() <= where.items() else ax.xaxis.label
        under = {"xycoords": ("axes fraction", lowest), "textcoords": "offset points"}
        for earlier in [words for words in ax.texts if words.get_gid() == "footnote"]:
            earlier.remove()  # A user may draw two results on the same axes.
        look = {"ha": "center", "va": "top", "gid": "footnote"}
        ax.annotate(footnote, (0.5, 0), (0, -5), **look, **under, **quiet)
    else:
        figure.suptitle(title)
        figure.supylabel(y, fontsize="medium", multialignment="center")
        for panel in panels[-ax.get_gridspec().ncols :]:
            panel.set_xlabel(x)
        # Matplotlib would draw a figure's footnote and its legend over each other.
        where = UNDER | in_columns(legend or ()) | {"title": footnote}
        if key := _legend(figure, legend, where):
            key.get_title().set(multialignment="center", **quiet)
        else:
            figure.supxlabel(footnote, **quiet)
    for words in figure.findobj(Text):
        fonts.add_fallbacks(words)
    return ax


def in_columns(entries: Iterable[str], room: int = 80) -> dict[str, Any]:
    """The options that spread a legend over as many columns as fit in `room` letters."""
    lengths = np.array([len(entry) + 7 for entry in entries])  # A sample is as wide as 7 letters.

    def width(columns: int) -> int:
        return sum(part.max(initial=0) for part in np.array_split(lengths, columns))

    return {"ncols": next((n for n in (4, 3, 2) if width(n) <= room), 1), "columnspacing": 1}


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
