"""The graph and the curves, as shapes for the page's SVG."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd

from freeriding.analysis.presentation.plots import style
from freeriding.cli.explorer.canvas import SIZE, Canvas, ticks
from freeriding.model import network

# Outlines for the plots' markers, of about the area of a circle of radius 1
OUTLINES = {
    "o": "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z",
    "s": "M-.88-.88h1.76v1.76h-1.76z",
    "D": "M0-1.22L1.22 0 0 1.22-1.22 0z",
    "^": "M0-1.3L1.25.85h-2.5z",
    "v": "M0 1.3L1.25-.85h-2.5z",
    "board": "M0-1.15L1.1-.35.68.93h-1.36L-1.1-.35z",
}
DASHES = {"-": "none", "--": "8 5", "-.": "9 4 2 4", ":": "2 4"}
# The usual views each have a look of their own, and any other shares one.
VIEWS = {
    network.ALL: ("#333333", "-"),
    network.PULLS: (style.COLOURS[0], "-."),
    network.ACTIONS: (style.COLOURS[1], "--"),
    network.PULLS | network.CONTEXT: (style.COLOURS[2], "-"),
    0: ("#777777", ":"),
}
BEND = 0.07  # of an arrow's length, so that the two between a pair lie apart
LONGEST_NAME, LETTER_WIDTH = 18, 0.56  # in letters; and over the height, roughly
CHART = np.array([[52, 186], [412, 10]])  # the corners of the curves' axes
COLOUR_MAP = matplotlib.colormaps["cividis"]


class Look(NamedTuple):
    colour: str
    dashes: str
    outline: str = ""


def role_looks(roles: Iterable[str]) -> dict[str, Look]:
    """The same as in the plots."""
    found = {}
    for role, i in style.role_styles(roles).items():
        line = style.line(i)
        found[role] = Look(line["color"], DASHES[line["linestyle"]], OUTLINES[style.marker(i)])
    return found


def edge_look(flags: int) -> Look:
    colour, dashes = VIEWS.get(flags, (style.COLOURS[3], ":"))
    return Look(colour, DASHES[dashes])


def fill(share: float) -> tuple[str, str]:
    """The colour of this share of the scale, and one for text on it."""
    colour = matplotlib.colors.to_hex(COLOUR_MAP(min(float(share), 1.0)))
    return colour, style.ink_on(share)


class Arrow(NamedTuple):
    line: str
    head: str
    x: float  # of its middle
    y: float
    neck: tuple[float, float]  # where its head begins


def arrow(canvas: Canvas, observer: Hashable, observed: Hashable) -> Arrow:
    """Points are complex numbers here, so that multiplying by 1j turns a right angle."""
    start, end = (complex(*canvas.place(node)) for node in (observer, observed))
    end += 1e-3 * (end == start)
    pull = (start + end) / 2 + 1j * (end - start) * (BEND + 4 / abs(end - start))
    outward, inward = ((b - a) / abs(b - a) for a, b in ((start, pull), (pull, end)))
    size = 4 + canvas.radius * 0.45
    tail, tip = start + outward * canvas.radius * 0.8, end - inward * (canvas.radius * 1.2 + 1)
    neck = tip - inward * size
    wing, middle = 0.4j * inward * size, (tail + 2 * pull + neck) / 4
    return Arrow(
        f"M{_at(tail)}Q{_at(pull)} {_at(neck)}",
        f"M{_at(tip)}L{_at(neck + wing)} {_at(neck - wing)}z",
        round(middle.real),
        round(middle.imag),
        (neck.real, neck.imag),
    )


def _at(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


class Label(NamedTuple):
    text: str
    x: float
    y: float


def labels(
    canvas: Canvas, nodes: Sequence[Hashable], heads: Sequence[tuple[float, float]], always: int
) -> Iterator[Label]:
    """Each name goes below, above or beside its node, or is left out if it would cover another.

    heads: the places of arrowheads, which a name keeps off if it can.
    always: how many of the first nodes are named even so.
    """
    sides = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
    centres = np.array([canvas.place(node) for node in nodes])
    halves = np.full(centres.shape, canvas.radius * 0.9)  # of each thing's width and height
    tips = np.reshape(heads, (-1, 2))
    for i, node in enumerate(nodes):
        text = str(node) if len(str(node)) <= LONGEST_NAME else f"{str(node)[: LONGEST_NAME - 1]}…"
        half = np.array([LETTER_WIDTH * len(text), 1]) * canvas.letters / 2
        spots = np.clip(centres[i] + sides * (canvas.radius * 1.2 + 1 + half), half, SIZE - half)
        covers = (abs(spots[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
        if i < always or not covers.all():
            hides = (abs(spots[:, None] - tips) < half + canvas.radius / 4).all(axis=2).any(axis=1)
            spot = spots[(2 * covers + hides).argmin()]
            centres, halves = np.vstack([centres, spot]), np.vstack([halves, half])
            yield Label(text, *spot.round(1).tolist())


class Chart:
    """Regret against the round, on plain axes that begin at 0."""

    def __init__(self, horizon: int, highest: float) -> None:
        regrets = ticks(highest)
        self.most = np.array([horizon, regrets[-1]])
        rounds = [t for t in ticks(horizon) if t <= horizon and t == int(t)]
        self.rounds = {f"{t:,.0f}": self._places([t], [0])[0, 0] for t in rounds}
        self.regrets = {f"{regret:,.8g}": self._places([0], [regret])[0, 1] for regret in regrets}

    def _places(self, t: Iterable[float], regret: Iterable[float]) -> np.ndarray:
        shares = np.column_stack([list(t), list(regret)]) / self.most
        return CHART[0] + np.minimum(shares, 1) * (CHART[1] - CHART[0])

    def _points(self, rows: pd.DataFrame, column: str) -> list[str]:
        return [f"{x:.1f},{y:.1f}" for x, y in self._places([0, *rows.t], [0, *rows[column]])]

    def line(self, rows: pd.DataFrame) -> str:
        return " ".join(self._points(rows, "mean"))

    def band(self, rows: pd.DataFrame) -> str:
        return " ".join([*self._points(rows, "high"), *reversed(self._points(rows, "low"))])
