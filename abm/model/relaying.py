"""The graph of a town in which agents pass on the pulls that they see."""

from collections.abc import Collection, Hashable

import networkx as nx
import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError, unknown
from freeriding.model import network
from freeriding.model.boards import single_routes

EDGE_BYTES = 600  # in networkx, and in the copies that a scenario makes


def relayed(graph: nx.Graph, hops: int, *, silent: Collection[Hashable] = ()) -> nx.DiGraph:
    """A graph in which each pull travels for up to `hops` hops, at one a round.

    An agent gets an edge to each other that it can reach, with the delay of the quickest route.
    With `UCB(listen=True)`, that is the message-passing UCB of Madhushani, Dubey, Leonard and
    Pentland (2021). A pull is passed on only along edges that show actions and rewards. Boards
    become the edges that they stand for, and no edge shows messages.

    silent: agents that pass nothing on.
    """
    hops, graph = checks.whole("hops", hops), network.sealed(graph)
    names = sorted((node for node, board in graph.nodes(data="board") if not board), key=str)
    if strays := set(silent).difference(names):
        raise unknown("silent agent", min(strays, key=str), names)
    edges = network.read(graph, names).edges
    edges = single_routes(edges, names, np.full(len(names), network.ALL))
    made = nx.DiGraph(**graph.graph)
    made.add_nodes_from((node, own) for node, own in graph.nodes.items() if not own.get("board"))
    edges["sees"] &= ~network.MESSAGES
    edges = edges[(edges["sees"] != 0) & (hops > 0)]
    carries = edges["sees"] & network.PULLS == network.PULLS
    passed_on = network.words(int(np.bitwise_and.reduce(edges["sees"][carries])))
    rounds: dict[Hashable, dict[Hashable, int]] = {name: {} for name in names}  # that a hop takes
    for (i, j, sees, delay, since, until), is_hop in zip(edges.tolist(), carries, strict=True):
        if hops > 1 and (since > 1 or until < np.inf):
            raise FreeridingError(
                f"Pulls cannot be relayed along {names[i]} → {names[j]}, since it has a span."
            )
        terms = {"sees": network.words(sees), "delay": delay, "since": since, "until": until}
        made.add_edge(names[i], names[j], **terms)
        if is_hop:
            rounds[names[i]][names[j]] = int(delay) + 1

    count, silent = 0, set(silent)
    for name in names:
        reached = _quickest(rounds, name, hops, silent)
        if (count + len(reached)).bit_length() > count.bit_length():
            size = (count + len(reached)) * EDGE_BYTES
            checks.fits_in_memory("The graph of relayed pulls", 2 * size, "Use fewer hops.")
        count += len(reached)
        for other, wait in reached.items():
            if other not in made[name]:
                made.add_edge(name, other, sees=passed_on, delay=wait - 1)
            elif other not in rounds[name]:
                raise FreeridingError(
                    f"The edge {name} → {other} shows only a part of each pull, but whole pulls "
                    "are relayed too, and one pair can have only one edge. Remove it."
                )
            elif wait < rounds[name][other]:
                made.edges[name, other]["delay"] = wait - 1
    return made


def _quickest(
    rounds: dict[Hashable, dict[Hashable, int]], start: Hashable, hops: int, silent: set[Hashable]
) -> dict[Hashable, int]:
    """Bellman and Ford's search, which unlike Dijkstra's can stop at a number of hops."""
    best = latest = {start: 0}
    for _ in range(hops):
        found: dict[Hashable, int] = {}
        for node, so_far in latest.items():
            for other, wait in rounds[node].items() if node == start or node not in silent else ():
                if so_far + wait < found.get(other, best.get(other, np.inf)):
                    found[other] = so_far + wait
        if not found:
            break
        best, latest = best | found, found
    del best[start]
    return best
