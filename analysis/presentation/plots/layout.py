"""Where to draw each node of a graph."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

SPRINGS_UP_TO, SPREAD_UP_TO = 400, 5000  # nodes
WIDTH = 1.4  # of the picture, over its height


def layout(graph: nx.Graph) -> dict[Hashable, Any]:
    """Each connected part gets a square by its size, so that loners cannot squash the rest."""
    order = {name: i for i, name in enumerate(graph)}
    parts = sorted(nx.connected_components(graph), key=len, reverse=True)
    sides = [len(part) ** 0.5 - 0.4 for part in parts]  # A loner needs less room than its share.
    height = max(sides[0], (sum(side**2 for side in sides) / WIDTH) ** 0.5)
    place: dict[Hashable, Any] = {}
    left = top = right = 0.0
    for part, side in zip(parts, sides, strict=True):  # The squares fill columns, from the left.
        names = sorted(part, key=order.__getitem__)
        if top + side > height + 1e-9:
            left, top = right, 0.0
        xy = _filling(_spread(_of_connected(graph, names))) * (side - 0.5) / 2
        place |= zip(names, xy + np.array([left + side / 2, -top - side / 2]), strict=True)
        top, right = top + side, max(right, left + side)
    return place


def side_by_side(graph: nx.Graph, first: Hashable = None) -> list[Hashable]:
    """The nodes in an order that keeps neighbours together, and is the same in every process."""
    return list(nx.dfs_preorder_nodes(graph, first, sort_neighbors=lambda n: sorted(n, key=str)))


def _of_connected(whole: nx.Graph, names: list[Hashable]) -> np.ndarray:
    """From −1 to 1. Springs take quadratic time, so a large graph goes by a few pivots."""
    if len(names) < 3:
        return np.array([[0, 0]] if len(names) == 1 else [[-1, 0], [1, 0]])
    graph = nx.empty_graph(names)
    graph.add_edges_from(whole.edges(names))
    if max(degree for _, degree in graph.degree) <= 2:  # A chain curls up, to fill its square.
        ring = nx.circular_layout(side_by_side(graph, min(graph, key=graph.degree)))
        return np.array([ring[name] for name in names], float)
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


def _filling(xy: np.ndarray) -> np.ndarray:
    """Stretched to reach from −1 to 1 both ways, but at most doubled, so that a line stays thin."""
    low, high = xy.min(axis=0), xy.max(axis=0)
    return (2 * xy - low - high) / np.maximum(high - low, 1)


def _spread(xy: np.ndarray) -> np.ndarray:
    """Push apart the nodes that would cover each other, as hubs and their followers do."""
    if not 3 <= len(xy) <= SPREAD_UP_TO:
        return xy
    from scipy.spatial import KDTree

    room = 1.15 / len(xy) ** 0.5  # An even grid would leave 2 over that root.
    xy = xy + np.random.default_rng(0).normal(0, 1e-6, xy.shape)  # No two may be at one point.
    for _ in range(40):
        distances, nearest = KDTree(xy).query(xy, range(2, min(len(xy), 6) + 1))
        away = (xy[:, None] - xy[nearest]) / distances[..., None]
        xy = xy + 0.4 * (away * (room - distances).clip(min=0)[..., None]).sum(axis=1)
    return nx.rescale_layout(xy)
