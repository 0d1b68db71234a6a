"""The networkx graph that a listing means, with an account of what was left out."""

import math
from typing import Any

import networkx as nx

from freeriding import checks
from freeriding.errors import FreeridingError, some
from freeriding.files import names
from freeriding.files.graphs import weights
from freeriding.files.graphs.listing import Link, Listing
from freeriding.files.omitted import Omitted
from freeriding.model import network


def to_graph(
    listing: Listing, directed: bool | None, relation: str | None, omitted: Omitted
) -> nx.Graph:
    _rename(listing)
    attributes = listing.attributes()
    terms = {name: name.lower() for name in attributes if name.lower() in network.TERMS}
    others = [name for name in attributes if name not in terms]
    weight = weights.choose(listing, others, relation)
    present = listing.links if weight is None else weights.present(listing, weight, omitted)
    links = [link for link in present if link.source != link.target]

    one_way, reason = _direction(listing) if directed is None else (directed, "as asked")
    graph = nx.DiGraph() if one_way else nx.Graph()
    graph.add_nodes_from(listing.nodes.items())
    checks.distinct("nodes", graph)
    if not graph:
        raise FreeridingError("it lists no nodes.")
    # Asked for one way, a file of lines (a list, or Pajek) that states only two-way links has
    # them in the order that it lists. In any other file, a two-way link keeps both directions.
    is_mixed = any(link.directed for link in listing.links if link.source != link.target)
    added = 0
    for link in links:
        if (checked := _terms(link, terms, omitted) if terms else {}) is None:
            continue
        both = one_way and link.directed is False and (is_mixed or not link.line)
        for u, v in (link[:2], link[1::-1]) if both else (link[:2],):
            if terms and graph.get_edge_data(u, v, checked) != checked:
                place = f"line {link.line}: " if link.line else ""
                raise FreeridingError(
                    f"{place}the link from {u} to {v} is listed twice, on different terms."
                )
            graph.add_edge(u, v, **checked)
            added += 1

    dropped = {"self-links": len(present) - len(links), "repeats": added - graph.size()}
    counts = " and ".join(f"{what} ({count:,})" for what, count in dropped.items() if count)
    unused = some((name for name in others if name != weight), 8)
    sentences = [
        f"{len(graph):,} nodes and {graph.size():,} links ({listing.form}), read as "
        f"{'one-way' if one_way else 'two-way'} {reason}.",
        *listing.notes,
        counts and f"Dropped {counts}.",
        unused and f"Not used: {unused}.",
        str(omitted) if omitted else "",
        *names.doubts(graph),
    ]
    graph.graph["reading"] = " ".join(filter(None, sentences))
    return graph


def _rename(listing: Listing) -> None:
    """Give the listing all its nodes, under the names that they will have in the graph."""

    def cleaned(name: Any) -> Any:
        return names.clean(name) if isinstance(name, str) else name

    ids = dict.fromkeys([*listing.nodes, *(end for link in listing.links for end in link[:2])])
    if listing.nodes and not listing.is_table and len(ids) > len(listing.nodes):
        strays = some(list(ids)[len(listing.nodes) :], 5)
        listing.notes.append(f"Links add nodes that the file does not list: {strays}.")
    name_of = {node: cleaned(listing.labels.get(node)) for node in ids if listing.labels}
    labels = {str(label) for label in name_of.values() if label not in (None, "")}
    if len(labels) < len(ids):
        name_of = {node: cleaned(node) for node in ids}
        if labels:
            listing.notes.append("Not every node has a label of its own, so nodes go by their ids.")
    listing.nodes = {name: listing.nodes.get(node, {}) for node, name in name_of.items()}
    if any(node != name for node, name in name_of.items()):
        listing.links = [Link(name_of[x.source], name_of[x.target], *x[2:]) for x in listing.links]


def _direction(listing: Listing) -> tuple[bool, str]:
    """Whether links are one-way, and why. A pair with a weight of 0 has a say too."""
    links = [link for link in listing.links if link.source != link.target]
    stated = {link.directed for link in links}
    if True in stated or None not in stated:
        return True in stated, listing.reason
    pairs = {link[:2] for link in links}
    one_way = any(pair[::-1] in pairs for pair in pairs)
    return one_way, f"since {'some' if one_way else 'no'} pair is listed in both orders"


def _terms(link: Link, terms: dict[str, str], omitted: Omitted) -> dict[str, Any] | None:
    """What the link's attributes mean to the model; None for a bad row that is skipped."""
    given = {term: link.attributes.get(name) for name, term in terms.items() if name in link[2]}
    try:
        return {
            term: network.words(network.bits(value))
            if term == "sees"
            else checks.number(term, float(value), least=0)
            for term, value in given.items()
            if value not in (None, "") and not (term == "until" and float(value) == math.inf)
        }
    except (FreeridingError, ValueError, TypeError) as error:
        if link.line is None:
            raise FreeridingError(f"the link from {link[0]} to {link[1]}: {error}") from None
        omitted.bad(link.line, str(error))
        return None
