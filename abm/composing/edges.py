"""The edges' terms, and the policy that suits what each rider is shown."""

import functools
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import networkx as nx

from freeriding.composing.casting import Casting
from freeriding.errors import FreeridingError
from freeriding.model.needs import needed_by
from freeriding.model.network import EVERYTHING, bits, shows, words
from freeriding.model.policy import Policy


class Route(NamedTuple):
    shown: frozenset[str]
    is_heard: bool  # whether it shows anything, and its source publishes


def link(casting: Casting, options: dict[str, Any]) -> None:
    """Draw the story's own edges if it has no graph, cut loners off, and set every edge's terms."""
    population, layout = casting.population, casting.story.layout
    graph = population.graph
    if population.is_own and layout:
        edges = layout.edges(population.people, casting.riders, casting.publishers)
        if taken := [n for n in population.people if edges.nodes.get(n, {}).get("board")]:
            raise FreeridingError(f"{taken[0]} is the name of this town's board. Rename the agent.")
        graph.update(edges.to_directed(as_view=True))
    if cut := [name for name, role in casting.roles.items() if not role.linked]:
        inward = graph.in_edges(cut) if graph.is_directed() else ()
        graph.remove_edges_from([*graph.edges(cut), *inward])

    sees, usual = words(bits(options["sees"])) if "sees" in options else None, casting.story.sees
    if sees is None and usual is None and "delay" not in options:
        return
    for observer, _, edge in graph.edges(data=True):
        is_board = graph.nodes[observer].get("board")
        if sees is not None and not (is_board and population.is_own):
            edge["sees"] = sees
        elif usual is not None and not is_board:
            edge.setdefault("sees", usual)
        # Once on each route: a board's own hop keeps the delay that it has.
        if "delay" in options and not is_board:
            edge["delay"] = options["delay"]


def routes_of(
    graph: nx.Graph, observers: Iterable[Hashable], publishers: Collection[Hashable]
) -> dict[Hashable, set[Route]]:
    """The distinct kinds of route by which each of these observes, through boards too."""

    def routes(node: Hashable) -> Iterator[Route]:
        for other, edge in graph[node].items():
            is_board = graph.nodes[other].get("board")
            for hop in of_board(other) if is_board else [Route(EVERYTHING, other in publishers)]:
                shown = shows(edge) & hop.shown if edge else hop.shown
                yield Route(shown, bool(shown) and hop.is_heard)

    of_board = functools.cache(lambda board: set(routes(board)))
    return {name: set(routes(name)) for name in observers}


def routes_of_riders(casting: Casting, options: dict[str, Any]) -> dict[Hashable, set[Route]]:
    found = routes_of(casting.population.graph, casting.riders, set(casting.publishers))
    if not casting.population.is_own:
        return found
    # In the story's own town a rider stands ready to read, even while there is nobody to post.
    ready = Route(shows({"sees": options.get("sees", casting.story.sees or "all")}), True)
    return {name: own or {ready} for name, own in found.items()}


def usable(readers: Sequence[Policy], has_context: bool) -> list[Policy]:
    return [reader for reader in readers if has_context or "context" not in reader.needs]


def suited(readers: Sequence[Policy], routes: Collection[Route]) -> Policy:
    """The first reader that can use a route which is heard.

    Failing that, one that also learns from its own rewards may wait on a silent route, since
    others may begin to publish in a game. The last reader is for a rider that is on its own.
    """
    needs = [(reader, needed_by(reader)) for reader in readers if reader.needs]
    heard = (p for p, own in needs if any(r.is_heard and r.shown >= own for r in routes))
    silent = (p for p, own in needs if "rewards" in own and any(r.shown >= own for r in routes))
    return next(heard, None) or next(silent, readers[-1])
