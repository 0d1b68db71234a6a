"""Whom a change can reach, and what it costs to play them again.

Costs are counted in pulls, and not in seconds, so that every machine gives the same advice.
"""

from typing import Any

import numpy as np

from freeriding.analysis.questions.advice.moves import Moves
from freeriding.analysis.questions.advice.race import Entrant
from freeriding.model.town import Town

DELIVERIES_IN_A_PULL = 8


def costs(town: Town) -> np.ndarray:
    """Of playing each agent once."""
    heard = np.bincount(town.links["observer"][town.delivers()], minlength=len(town.names))
    return town.expected_pulls * (1 + heard / DELIVERIES_IN_A_PULL)


def overhead(town: Town) -> float:
    """Of preparing a variant, whose boards may stand for many more links than it has edges."""
    edges = len(town.graph.edges)
    return 15_000 + 30 * len(town.names) + 3 * edges + 12 * max(0, len(town.links) - edges)


class Flow:
    """Whom a change can reach: it flows from a node that publishes to those that listen to it."""

    def __init__(self, moves: Moves, town: Town) -> None:
        from scipy.sparse import csr_array

        self.moves, self.costs, self.overhead = moves, costs(town), overhead(town)
        edges, publishes = town.graph.edges, moves.per_node(town.shares > 0, True)
        self.listens = listens = moves.per_node(town.needs != 0, True) | moves.waits
        edges = edges[listens[edges["observer"]] & publishes[edges["observed"]]]
        ends = edges["observed"], edges["observer"]
        self.graph = csr_array((edges["sees"] != 0, ends), (len(publishes),) * 2, float)
        self.graph.eliminate_zeros()

    def entrant(self, pick: int) -> Entrant:
        touched = self.moves.touched(pick)  # An earlier step may have made some of these deaf.
        touched = touched[self.listens[touched] | (touched == self.moves.pairs[pick, 0])]
        hops = _hops(self.graph, touched)[: len(self.costs)]
        reach = np.flatnonzero(np.isfinite(hops))
        # Each replication's regrets are copied whole, however few of them are new.
        cost = self.costs[reach].sum() + len(self.costs)
        return Entrant(pick, reach, cost, self.overhead)

    def nearness(self, agent: int) -> np.ndarray:
        """By node: 1 for the agent, less with each hop upstream, and 0 for all the others."""
        return 1 / (1 + _hops(self.graph.T, [agent])) ** 4


def _hops(graph: Any, starts: Any) -> np.ndarray:
    from scipy.sparse.csgraph import dijkstra

    return dijkstra(graph, indices=starts, min_only=True)
