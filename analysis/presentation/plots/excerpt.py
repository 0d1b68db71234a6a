"""Cutting a huge graph down to what can be laid out in a moment, and seen."""

import numpy as np
import pandas as pd

EDGES_PER_NODE = 12


def around_the_hub(
    agents: pd.DataFrame, edges: pd.DataFrame, most: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The agents and edges among the `most` nodes that are nearest to the best connected one."""
    from scipy.sparse import coo_array, csgraph

    codes, names = pd.concat([agents.agent, edges.observer, edges.observed]).factorize()
    own, observer, observed = np.split(codes, [len(agents), len(agents) + len(edges)])
    graph = coo_array((np.ones(len(edges)), (observer, observed)), (len(names),) * 2).tocsr()
    hops = csgraph.dijkstra(graph, False, np.bincount(codes).argmax(), unweighted=True)
    _, parts = csgraph.connected_components(graph, directed=False)
    lots = np.random.default_rng(0).permutation(len(names))  # Ties must not favour one role.
    is_kept = np.zeros(len(names), bool)
    is_kept[np.lexsort((lots, lots[parts], hops))[:most]] = True
    return agents[is_kept[own]], edges[is_kept[observer] & is_kept[observed]]


def thinned(edges: pd.DataFrame, most: int) -> pd.DataFrame:
    """Past `most` edges, a few into and out of each node, which give a layout the same shape."""
    if len(edges) <= most:
        return edges
    mixed = edges[["observer", "observed"]].sample(frac=1, random_state=0)
    out, into = (mixed.groupby(end, sort=False).cumcount() for end in mixed)
    return mixed[np.minimum(out, into) < EDGES_PER_NODE]
