"""GraphML and GEXF, under any namespace.

networkx knows few of the namespaces, refuses mixed directions and drops nested nodes.
"""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from freeriding.errors import FreeridingError
from freeriding.files.graphs.listing import Link, Listing

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_DIRECTED = _BOOLEANS | {"directed": True, "undirected": False, "mutual": False, "mixed": False}
_DIRECTED |= {"dir": True, "sim": False, "und": False, "dou": False}  # before GEXF 1.1
_TYPES = dict.fromkeys(["int", "integer", "long", "short", "byte", "biginteger"], int)
_TYPES |= dict.fromkeys(["float", "double", "bigdecimal"], float)  # type: ignore[arg-type]


def read(content: str | bytes) -> list[Listing]:
    root = ElementTree.fromstring(content.lstrip() if isinstance(content, str) else content)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("graphml", "gexf"):
        kind = "XGMML" if root.tag == "graph" else f"XML with the root {root.tag}"
        raise FreeridingError(f"it is {kind}, and of XML only GraphML and GEXF are read.")
    graphs = root.findall("graph")
    return [_graphml(root, graph) if root.tag == "graphml" else _gexf(graph) for graph in graphs]


def _is_directed(word: str) -> bool:
    if word.strip().lower() not in _DIRECTED:
        raise FreeridingError(f"{word!r} is not a known direction for an edge.")
    return _DIRECTED[word.strip().lower()]


def _typed(text: str, kind: str) -> Any:
    """A value that does not fit its declared type stays text."""
    if kind == "boolean":
        return _BOOLEANS.get(text.strip().lower(), text)
    try:
        return _TYPES.get(kind, str)(text)
    except ValueError:
        return text


def _id(element: Element, attribute: str) -> str:
    if not (value := element.get(attribute, "")).strip():
        raise FreeridingError(f"one of its {element.tag}s has no {attribute}: {element.attrib}.")
    return value


class _Attributes:
    """Those declared for one class of element: their names, types and defaults."""

    def __init__(self, declarations: list[Element], name: str, kind: str) -> None:
        self._keys = {
            key.get("id"): (key.get(name) or key.get("id", ""), key.get(kind, ""))
            for key in declarations
        }
        self._defaults = {
            key.get("id"): text for key in declarations if (text := key.findtext("default"))
        }

    def of(self, given: dict[str | None, str]) -> dict[str, Any]:
        values = {}
        for key, text in (self._defaults | given).items():
            name, kind = self._keys.get(key, (str(key), ""))
            values[name] = _typed(text, kind)
        return values


def _graphml(root: Element, top: Element) -> Listing:
    for tag, what in {"hyperedge": "hyperedges", "locator": "graphs in other files"}.items():
        if next(top.iter(tag), None) is not None:
            raise FreeridingError(f"it has {what} ({tag}), which are not read. Use plain edges.")
    declared = {
        tag: _Attributes(
            [key for key in root.findall("key") if key.get("for", "all") in (tag, "all")],
            "attr.name",
            "attr.type",
        )
        for tag in ("node", "edge")
    }

    def values(element: Element) -> dict[str, Any]:
        plain = (data for data in element.findall("data") if data.text and not len(data))
        return declared[element.tag].of({data.get("key"): data.text or "" for data in plain})

    listing = Listing("GraphML", name=top.get("id", ""))
    for node in top.iter("node"):
        attributes = listing.nodes[key := _id(node, "id")] = values(node)
        if drawn := _drawn_label(node):
            attributes.setdefault("label", drawn)
        listing.labels[key] = attributes.get("name") or attributes.get("label")
    # yEd and igraph number the nodes themselves, and the user never sees those ids.
    if not all(re.fullmatch(r"n\d+(::n\d+)*", str(key)) for key in listing.nodes):
        listing.labels.clear()

    for edge, default in _edges(top, "undirected"):
        ends = _id(edge, "source"), _id(edge, "target")
        directed = _is_directed(edge.get("directed", default))
        # yEd calls every graph directed. What its user drew is in the arrowheads.
        if (arrows := next(edge.iter("Arrows"), None)) is not None:
            back, forth = (arrows.get(end, "none") != "none" for end in ("source", "target"))
            ends, directed = ends[::-1] if back else ends, back != forth
            listing.reason = "as the arrowheads are drawn"
        listing.links.append(Link(*ends, values(edge), directed))
    groups = (node for node in top.iter("node") if node.find("graph") is not None)
    listing.flatten({node.get("id") for node in groups})
    return listing


def _drawn_label(node: Element) -> str:
    labels = (label for data in node.findall("data") for label in data.iter("NodeLabel"))
    return next(filter(None, ((label.text or "").strip() for label in labels)), "")


def _edges(parent: Element, default: str) -> Iterator[tuple[Element, str]]:
    """Every edge, with the default direction of the graph that it stands in."""
    for child in parent:
        if child.tag == "edge":
            yield child, parent.get("edgedefault", default)
        if child.tag in ("graph", "node", "edge") and len(child):
            yield from _edges(child, parent.get("edgedefault", default))


def _gexf(graph: Element) -> Listing:
    declared = {
        tag: _Attributes(graph.findall(f"attributes[@class='{tag}']/attribute"), "title", "type")
        for tag in ("node", "edge")
    }

    def values(element: Element) -> dict[str, Any]:
        given: dict[str | None, str] = {}
        for value in (value for group in element.findall("attvalues") for value in group):
            key, text = value.get("for", value.get("id")), value.get("value", "")
            # Of a value that changes with time, the last is kept, unless that is a zero.
            if key not in given or _typed(text, "double") != 0:
                given[key] = text
        return declared[element.tag].of(given)

    listing, groups = Listing("GEXF"), set()
    for node in graph.iter("node"):
        attributes = listing.nodes[key := _id(node, "id")] = values(node)
        listing.labels[key] = attributes["label"] = node.get("label")
        groups |= {node.get("pid"), key if node.find("nodes/node") is not None else None}
    for edge in graph.iter("edge"):
        own = {name: edge.get(name) for name in ("weight", "kind") if name in edge.attrib}
        directed = _is_directed(edge.get("type", graph.get("defaultedgetype", "undirected")))
        ends = _id(edge, "source"), _id(edge, "target")
        listing.links.append(Link(*ends, own | values(edge), directed))
    if graph.get("mode") == "dynamic":
        listing.notes.append("The file's times are not used: each node and link is always there.")
    listing.flatten(groups & set(listing.nodes))
    return listing
