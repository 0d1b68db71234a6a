"""Where to draw each node of a graph."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

SPRINGS_UP_TO = 400  # nodes
WIDTH = 1.4  # of the picture, over its height


def layout(graph: nx.Graph) -> dict[Hashable, Any]:
    """Each connected part gets a square by its size, so that loners cannot squash the rest."""
    order = {name: i for i, name in enumerate(graph)}
    parts = sorted(nx.connected_components(graph), key=len, reverse=True)
    height = max(len(parts[0]), len(graph) / WIDTH) ** 0.5
    place: dict[Hashable, Any] = {}
    left = top = right = 0.0
    for part in parts:  # The squares fill columns, from the left.
        names, side = sorted(part, key=order.__getitem__), len(part) ** 0.5
        if top + side > height + 1e-9:
            left, top = right, 0.0
        xy = _of_connected(graph, names) * (side - 0.8) / 2
        place |= zip(names, xy + np.array([left + side / 2, -top - side / 2]), strict=True)
        top, right = top + side, max(right, left + side)
    return place


def _of_connected(whole: nx.Graph, names: list[Hashable]) -> np.ndarray:
    """From −1 to 1. Springs take quadratic time, so a large graph goes by a few pivots."""
    if len(names) < 3:
        return np.array([[0, 0]] if len(names) == 1 else [[-1, 0], [1, 0]])
    graph = nx.empty_graph(names)
    graph.add_edges_from(whole.edges(names))
    if len(names) <= SPRINGS_UP_TO / 4:
        return np.array(list(nx.kamada_kawai_layout(graph).values()))  # which keeps nodes apart
    if len(names) <= SPRINGS_UP_TO:
        return np.array(list(nx.spring_layout(graph, seed=0).values()))
    from scipy.sparse.csgraph import shortest_path

    rng = np.random.default_rng(0)
    pivots = rng.choice(len(names), 50, replace=False)
    hops = shortest_path(nx.to_scipy_sparse_array(graph), unweighted=True, indices=pivots).T
    squares = hops**2  # Brandes and Pich (2006)
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    xy = np.linalg.svd(centred, full_matrices=False).U[:, :2]
    xy = xy / xy.std() + rng.normal(0, 0.08, xy.shape)
    return nx.rescale_layout(np.tanh(xy / 3))  # A few distant nodes are drawn in.
