"""Each agent's regret beside its place in the graph."""

from collections.abc import Callable, Sequence
from typing import Any

import networkx as nx
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.cells import labelled, towns
from freeriding.analysis.measures.intervals import interval
from freeriding.analysis.measures.summary import places, samples

MEASURES: dict[str, Callable[[nx.DiGraph], Any]] = {
    "degree": lambda graph: dict(graph.to_undirected(as_view=True).degree),
    "pagerank": nx.pagerank,
    "betweenness": nx.betweenness_centrality,
    "closeness": lambda graph: nx.closeness_centrality(graph.reverse(copy=False)),
}
AFFORDABLE = 2e7  # nodes × edges, for the measures that follow every shortest path


def with_centrality(
    result: fr.Result, *, measures: Sequence[str] | None = None, level: float = 0.95
) -> pd.DataFrame:
    """A row for each agent: its mean `regret` at the horizon, its interval, and its centralities.

    By default all of degree, pagerank, betweenness and closeness, but only the first two where
    the graph is large. They are taken over the unmuted edges, with boards as nodes.
    """
    asked = [measures] if isinstance(measures, str) else measures
    tables = []
    for labels, rows, agents, edges in towns(result, "regret", "agents", "edges"):
        graph = graph_of(agents, edges)
        paid = interval(samples(rows, ["agent"], None, "regret"), ["agent"], level)
        paid = paid.assign(low=paid.low.clip(lower=0)).iloc[places(agents.agent, paid.index)]
        table = agents[["agent", "role", "observes", "observed_by"]].set_index("agent")
        table[["regret", "low", "high", "se"]] = paid[["mean", "low", "high", "se"]].to_numpy()
        affordable = len(graph) * graph.number_of_edges() <= AFFORDABLE
        for name in asked or list(MEASURES)[: 4 if affordable else 2]:
            scores = MEASURES[fr.checks.one_of("measure", name, MEASURES)](graph)
            table[name] = [scores[agent] for agent in table.index]
        tables.append((labels, table))
    return labelled(tables)


def graph_of(agents: pd.DataFrame, edges: pd.DataFrame) -> nx.DiGraph:
    graph = nx.empty_graph(agents.agent.tolist(), nx.DiGraph)
    graph.add_edges_from(zip(edges.observer, edges.observed, strict=True))
    return graph
