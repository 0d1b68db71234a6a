"""A graph as a file lists it, and the networkx graph that this means."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import networkx as nx

from freeriding import checks, network
from freeriding.errors import FreeridingError
from freeriding.files.rows import Row


class Link(NamedTuple):
    source: Hashable
    target: Hashable
    terms: dict[str, Any]
    directed: bool | None = None  # None unless the file states it
    line: int | None = None


@dataclass
class Listing:
    links: list[Link]
    nodes: dict[Hashable, dict[str, Any]] = field(default_factory=dict)
    form: str = ""
    reason: str = "as the file states"


def refuse(row: Row, problem: str) -> NoReturn:
    raise FreeridingError(f"line {row.line}: {problem}")


def terms_of(attributes: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """The attributes that mean something to the model, in any letter case."""
    pairs = ((str(name).lower(), value) for name, value in attributes)
    return {
        name: value for name, value in pairs if name in network.TERMS and value not in ("", None)
    }


def to_graph(listing: Listing, directed: bool | None) -> nx.Graph:
    links = [link for link in listing.links if link.source != link.target]
    stated, reason = {link.directed for link in links}, listing.reason
    if directed is not None:
        reason = "as asked"
    elif None in stated:
        pairs = {link[:2] for link in links}
        directed = any(pair[::-1] in pairs for pair in pairs)
        reason = f"since {'some' if directed else 'no'} pair is listed in both orders"

    graph = nx.DiGraph() if directed or (directed is None and True in stated) else nx.Graph()
    graph.add_nodes_from(listing.nodes.items())
    graph.add_nodes_from(end for link in listing.links for end in link[:2])
    checks.distinct("nodes", graph)
    for link in links:
        ends, terms = link[:2], _checked(link)
        # Asked for one way, a two-way link keeps both unless its file lists only such, in order.
        both = link.directed is False and (directed is None or True in stated or not link.line)
        for u, v in (ends, ends[::-1]) if both else (ends,):
            if graph.get_edge_data(u, v, terms) != terms:
                raise _refusal(
                    link, f"the link from {u} to {v} is listed twice, on different terms."
                )
            graph.add_edge(u, v, **terms)
    if not graph:
        raise FreeridingError("it lists no nodes.")
    graph.graph["reading"] = (
        f"{len(graph):,} nodes and {graph.number_of_edges():,} links ({listing.form}), read as "
        f"{'one-way' if graph.is_directed() else 'two-way'} {reason}."
    )
    return graph


def _checked(link: Link) -> dict[str, Any]:
    terms = dict(link.terms)
    try:
        for name, value in terms.items():
            if name == "sees":
                terms[name] = network.words(network.bits(value))
            else:
                terms[name] = checks.number(name, float(value), least=0)
    except (FreeridingError, ValueError, TypeError) as error:
        raise _refusal(link, str(error)) from None
    return terms


def _refusal(link: Link, problem: str) -> FreeridingError:
    place = f"line {link.line}" if link.line else f"the link from {link.source} to {link.target}"
    return FreeridingError(f"{place}: {problem}")
