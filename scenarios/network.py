import math
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Literal

import networkx as nx
import numpy as np

import freeriding as fr


def _grid(n: int, seed: int) -> nx.Graph:
    width = math.ceil(math.sqrt(n))
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(width, width)).subgraph(range(n))


# The random ones have about four links to a node.
SHAPES: dict[str, Callable[[int, int], nx.Graph]] = {
    "star": lambda n, seed: nx.star_graph(n - 1),
    "ring": lambda n, seed: nx.cycle_graph(n),
    "cycle": lambda n, seed: nx.cycle_graph(n),
    "wheel": lambda n, seed: nx.wheel_graph(n),
    "line": lambda n, seed: nx.path_graph(n),
    "complete": lambda n, seed: nx.complete_graph(n),
    "grid": _grid,
    "small-world": lambda n, seed: nx.watts_strogatz_graph(n, min(4, n), 0.1, seed),
    "scale-free": lambda n, seed: nx.barabasi_albert_graph(n, min(2, n - 1), seed),
    "random": lambda n, seed: nx.fast_gnp_random_graph(n, min(1, 4 / (n - 1)), seed),
    "karate": lambda n, seed: nx.karate_club_graph(),
}
Shape = Literal[
    "star",
    "ring",
    "cycle",
    "wheel",
    "line",
    "complete",
    "grid",
    "small-world",
    "scale-free",
    "random",
    "karate",
]


@fr.named
def network(
    *,
    graph: Shape | Path | nx.Graph = "karate",
    agents: int | None = None,
    directed: bool | None = None,
    sees: Sequence[str] | None = None,
    delay: float | None = None,
    riders: float | None = None,
    where: Sequence[str] = ("random",),
    explorer: fr.Policy = fr.UCB(),
    rider: fr.Policy | None = None,
    share: float = 1.0,
    means: Sequence[float] = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    horizon: int = 1000,
    instance: int = 0,
    relation: str | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> fr.Scenario:
    """Explorers and riders on any graph, with any view along its edges.

    graph: a shape's name, a file, or a networkx graph.
    agents: the size of a named shape, by default 30. Karate and files have their own.
    directed: overrides a file's own direction.
    sees: what every edge shows, as actions+rewards; by default the graph's own, or everything.
    delay: every edge's delay; by default the graph's own, or 0.
    riders: how many ride or, below 1, what share; by default a fifth.
    where: where they sit: random, hubs, leaves, or their names, as 0+33.
    explorer: the explorers' policy.
    rider: by default Greedy(listen=True) for one that sees actions and rewards, CountGreedy
        for one that sees actions, and else Greedy().
    share: the chance that a rider publishes a pull.
    means: the Bernoulli arms' means.
    horizon: the number of rounds.
    instance: which random graph, and which random riders.
    relation: which of a file's networks to read, or the column in which 0 means no link.
    encoding: the file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    skip_bad_rows: leave out rows of an edge list that cannot be read, and count them.
    """
    size = 30 if agents is None else agents
    reading = {"directed": directed, "relation": relation, "encoding": encoding}
    reading["skip_bad_rows"] = skip_bad_rows or None
    given = {name: value for name, value in reading.items() if value is not None}
    links = _links(graph, size, given, fr.checks.whole("instance", instance))
    for observer, _, edge in links.edges(data=True):
        if sees is not None:
            edge["sees"] = sees
        # Once on each route: a board's own hop keeps the delay that it has.
        if delay is not None and not links.nodes[observer].get("board"):
            edge["delay"] = delay

    people = sorted((node for node, board in links.nodes(data="board") if not board), key=str)
    cast = dict.fromkeys(people, fr.Agent(explorer, role="explorer"))
    for node in _rider_nodes(links, people, riders, where, instance):
        cast[node] = fr.Agent(rider or _suited(links, node), role="rider", share=share)
    notes = [f"{graph.name}: {links.graph['reading']}"] if isinstance(graph, Path) else []
    if agents not in (None, len(people)):
        notes.append(f"agents={agents} has no effect here: this graph has its own {len(people):,}.")
    return fr.Scenario(fr.Bernoulli(means), cast, links, horizon=horizon, notes=notes)


def _links(graph: str | Path | nx.Graph, size: int, reading: dict[str, Any], seed: int) -> nx.Graph:
    if isinstance(graph, Path):
        if not graph.suffix and not graph.exists():
            fr.checks.one_of("graph", str(graph), SHAPES)
        links = fr.read_graph(graph, **reading)
    elif reading:
        raise fr.FreeridingError(
            f"{min(reading)} applies only to a graph that is read from a file."
        )
    elif isinstance(graph, str):
        fr.checks.whole("agents", size, least=2)
        edges = size**2 if graph == "complete" else 8 * size
        fr.checks.fits_in_memory("This graph", 800 * edges, "Use fewer agents.")
        links = SHAPES[graph](size, seed).copy()
    else:
        links = graph.copy()
    links.remove_edges_from(list(nx.selfloop_edges(links)))
    boards = any(board for _, board in links.nodes(data="board"))
    return links.to_directed() if boards else links


def _rider_nodes(
    links: nx.Graph, people: list[Hashable], riders: float | None, where: Sequence[str], seed: int
) -> list[Hashable]:
    degree = links.out_degree if links.is_directed() else links.degree
    orders = {"random": lambda node: 0, "hubs": lambda node: -degree[node], "leaves": degree}
    if len(where) != 1 or where[0] not in orders:
        names = {str(node): node for node in people}
        choices = [*names, *orders] if len(where) == 1 else names
        nodes = {names[fr.checks.one_of("place for riders", name, choices)] for name in where}
        if riders not in (None, len(nodes)):
            raise fr.FreeridingError(f"where names {len(nodes)} riders, but riders is {riders:g}.")
        return list(nodes)

    riders = 0.2 if riders is None else fr.checks.number("riders", riders, least=0)
    count = (
        max(riders > 0, round(riders * len(people)))
        if riders < 1
        else fr.checks.whole("riders", riders)
    )
    if count > len(people):
        raise fr.FreeridingError(f"There are more riders ({count}) than agents ({len(people)}).")
    shuffled = [people[i] for i in np.random.default_rng(seed).permutation(len(people))]
    return sorted(shuffled, key=orders[where[0]])[:count]


POOLS, COPIES, ALONE = fr.Greedy(listen=True), fr.CountGreedy(), fr.Greedy()


def _suited(links: nx.Graph, node: Hashable) -> fr.Policy:
    views = []
    for other, edge in links[node].items():
        onward = links[other].values() if links.nodes[other].get("board") else [{}]
        views += [fr.shows(edge) & fr.shows(hop) for hop in onward]
    usable = (p for p in (POOLS, COPIES) if any(view >= set(p.needs) for view in views))
    return next(usable, ALONE)
