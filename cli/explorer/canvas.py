"""What stays the same while a town is edited: where its nodes are, and the scale of colours."""

import itertools
from collections.abc import Hashable

import networkx as nx
import numpy as np
from matplotlib.ticker import MaxNLocator

from freeriding.analysis.presentation.plots.layout import layout, side_by_side

SIZE = np.array([900.0, 560.0])
CIRCLE_UP_TO = 12  # nodes. On a circle, no new edge passes through a node.


class Canvas:
    def __init__(self, graph: nx.DiGraph) -> None:
        self.radius = float(np.clip(100 / len(graph) ** 0.5, 6, 36))
        self.letters = round(10 + self.radius / 3.2, 1)  # the height of a name
        self.margin = self.radius * 1.3 + 26  # It leaves room for a name.
        self.top: float | None = None  # the regret of the brightest colour
        self.places = self._stretched(_arranged(graph))

    def _stretched(self, places: dict[Hashable, np.ndarray]) -> dict[Hashable, np.ndarray]:
        xy = np.array(list(places.values()), float) * [1, -1]
        spans = np.maximum(np.ptp(xy, axis=0), 1e-6)
        xy = (xy - (xy.min(axis=0) + xy.max(axis=0)) / 2) / spans
        room = (SIZE - 2 * self.margin) * [0.75 if len(xy) <= CIRCLE_UP_TO else 1, 1]
        return dict(zip(places, SIZE / 2 + xy * room, strict=True))

    def place(self, node: Hashable) -> np.ndarray:
        """A new node goes where there is the most room."""
        if node not in self.places:
            sides = (np.linspace(self.margin, side - self.margin, 13) for side in SIZE)
            spots, taken = np.array(list(itertools.product(*sides))), list(self.places.values())
            room = np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1)
            self.places[node] = spots[room.argmax()]
        return self.places[node]

    def move(self, node: Hashable, x: float, y: float) -> None:
        self.places[node] = np.clip([x, y], self.radius, SIZE - self.radius)

    def fit(self, highest: float) -> None:
        self.top = ticks(highest)[-1]


def ticks(highest: float) -> list[float]:
    """Round numbers from 0 to at least this."""
    return list(map(float, MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, highest or 1)))


def _arranged(graph: nx.DiGraph) -> dict[Hashable, np.ndarray]:
    links = graph.to_undirected(as_view=True)
    if len(graph) > CIRCLE_UP_TO:
        return layout(links)
    # They sit clockwise from the top left.
    order = side_by_side(links)
    angles = np.pi / 2 + 2 * np.pi * (0.5 - np.arange(len(order))) / len(order)
    return dict(zip(order, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
