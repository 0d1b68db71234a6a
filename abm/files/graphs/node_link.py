"""Node-link JSON, as networkx and D3 have it."""

import json
from typing import Any

from freeriding import checks
from freeriding.errors import FreeridingError, some
from freeriding.files.graphs.listing import Link, Listing


def read(text: str) -> list[Listing]:
    data = json.loads(text)
    keys = list(data) if isinstance(data, dict) else ["an array"]
    if "nodes" not in keys or ("links" in keys) == ("edges" in keys):
        kind = "Cytoscape's JSON" if "elements" in keys else f"JSON that holds {some(keys, 5)}"
        raise FreeridingError(
            f"it is {kind}. Only node-link JSON is read, which holds nodes, and links or edges."
        )
    nodes = [node if isinstance(node, dict) else {"id": node} for node in data["nodes"]]
    names = [_hashable(node.get("id", node.get("name", i))) for i, node in enumerate(nodes)]
    checks.distinct("nodes", names)
    known = {name: name for name in names}
    if not all("id" in node for node in nodes) or not any(isinstance(n, int) for n in names):
        known |= dict(enumerate(names))  # D3 links nodes by their positions

    def link(attributes: dict[str, Any]) -> Link:
        ends = [_hashable(attributes.pop(side)) for side in ("source", "target")]
        if strays := [end for end in ends if end not in known]:
            raise FreeridingError(f"an end of a link, {strays[0]!r}, is not among the nodes.")
        directed = attributes.pop("directed", data.get("directed"))
        if directed is not None:
            checks.flag("directed", directed)
        return Link(known[ends[0]], known[ends[1]], attributes, directed)

    links = list(map(link, data["links" if "links" in keys else "edges"]))
    return [Listing("node-link JSON", links, dict(zip(names, nodes, strict=True)))]


def _hashable(name: Any) -> Any:
    return tuple(map(_hashable, name)) if isinstance(name, list) else name
