"""The networkx graph that a listing means, with an account of what was left out."""

from collections.abc import Hashable
from typing import Any

import networkx as nx

from freeriding import checks, network
from freeriding.errors import FreeridingError, some
from freeriding.files import names
from freeriding.files.graphs import weights
from freeriding.files.graphs.listing import Link, Listing
from freeriding.files.omitted import Omitted


def to_graph(
    listing: Listing, directed: bool | None, relation: str | None, omitted: Omitted
) -> nx.Graph:
    name_of = _names(listing)
    attributes = list(dict.fromkeys(name for link in listing.links for name in link.attributes))
    terms = {name: name.lower() for name in attributes if name.lower() in network.TERMS}
    others = [name for name in attributes if name not in terms]
    weight = weights.choose(listing, others, relation)
    present = listing.links if weight is None else weights.present(listing, weight, omitted)
    links = [link for link in present if name_of[link.source] != name_of[link.target]]

    stated = {link.directed for link in listing.links if link.source != link.target}
    one_way, reason = directed, "as asked"
    if directed is None:
        one_way, reason = True in stated, listing.reason
    if directed is None and None in stated and not one_way:
        # A pair that is listed with a weight of 0 shows all the same that order matters.
        pairs = {(name_of[link.source], name_of[link.target]) for link in listing.links}
        one_way = any(u != v and (v, u) in pairs for u, v in pairs)
        reason = f"since {'some' if one_way else 'no'} pair is listed in both orders"

    graph = nx.DiGraph() if one_way else nx.Graph()
    graph.add_nodes_from((name, listing.nodes.get(node, {})) for node, name in name_of.items())
    checks.distinct("nodes", graph)
    if not graph:
        raise FreeridingError("it lists no nodes.")
    repeats = 0
    for link in links:
        ends = name_of[link.source], name_of[link.target]
        if (checked := _terms(link, terms, omitted) if terms else {}) is None:
            continue
        # Asked for one way, a two-way link keeps both unless its file lists only such, in order.
        both = link.directed is False and (directed is None or True in stated or not link.line)
        repeats += graph.has_edge(*ends)
        for u, v in (ends, ends[::-1]) if both and one_way else (ends,):
            if terms and graph.get_edge_data(u, v, checked) != checked:
                place = f"line {link.line}: " * bool(link.line)
                raise FreeridingError(
                    f"{place}the link from {u} to {v} is listed twice, on different terms."
                )
            graph.add_edge(u, v, **checked)

    dropped = {"self-links": len(present) - len(links), "repeats": repeats}
    counts = " and ".join(f"{what} ({count:,})" for what, count in dropped.items() if count)
    unused = some((name for name in others if name != weight), 8)
    sentences = [
        f"{len(graph):,} nodes and {graph.number_of_edges():,} links ({listing.form}), read as "
        f"{'one-way' if one_way else 'two-way'} {reason}.",
        *listing.notes,
        counts and f"Dropped {counts}.",
        unused and f"Not used: {unused}.",
        str(omitted) if omitted else "",
        *names.look_alikes(graph),
    ]
    graph.graph["reading"] = " ".join(filter(None, sentences))
    return graph


def _names(listing: Listing) -> dict[Hashable, Hashable]:
    """Each node's name in the graph, by its id in the file."""

    def cleaned(name: Any) -> Any:
        return names.clean(name) if isinstance(name, str) else name

    ids = dict.fromkeys([*listing.nodes, *(end for link in listing.links for end in link[:2])])
    if listing.nodes and (strays := [node for node in ids if node not in listing.nodes]):
        listing.notes.append(f"Links add nodes that the file does not list: {some(strays, 5)}.")
    labels = {node: cleaned(listing.labels.get(node)) for node in ids if listing.labels}
    distinct = {str(label) for label in labels.values() if label not in (None, "")}
    if len(distinct) == len(ids):
        return labels
    if distinct:
        listing.notes.append("Not every node has a label of its own, so nodes go by their ids.")
    return {node: cleaned(node) for node in ids}


def _terms(link: Link, terms: dict[str, str], omitted: Omitted) -> dict[str, Any] | None:
    """What the link's attributes mean to the model; None for a bad row that is skipped."""
    given = {term: link.attributes.get(name) for name, term in terms.items() if name in link[2]}
    try:
        return {
            term: network.words(network.bits(value))
            if term == "sees"
            else checks.number(term, float(value), least=0)
            for term, value in given.items()
            if value not in (None, "") and (term, str(value).lower()[:3]) != ("until", "inf")
        }
    except (FreeridingError, ValueError, TypeError) as error:
        if link.line is None:
            raise FreeridingError(f"the link from {link[0]} to {link[1]}: {error}") from None
        omitted.bad(link.line, str(error))
        return None
