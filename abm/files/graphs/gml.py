"""GML. networkx refuses Gephi's unquoted values, and ignores the direction of a single edge."""

import html
import re
from typing import Any

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.files.graphs.listing import Link, Listing

_NAMING_KEY = r"[ \t]++(?:id|label|source|target|value|directed)\s"
# Gephi does not escape a quote in a label, so only one that is followed by GML ends the text.
_MORE_GML = rf'[ \t]*+(?:[\n\]\#]|\Z|\w++\s*+\[|\w++\s++(?:["\d+.-]|NAN|INF))|{_NAMING_KEY}'
# Groups are atomic and not possessive, since Python before 3.11.5 mismatches the latter.
_PAIR = re.compile(
    rf"""(?>(?:\s++|\#.*+)*)(?:
        (?P<close>\]) | \Z | (?P<key>[^\s\[\]"]++)(?:\s*+(?P<open>\[) | \s++(?:
            "(?P<text>[^"]*+(?>(?:"(?!{_MORE_GML})[^"\n]*+)*))"
            | (?P<integer>[+-]?\d++)(?![^\s\]])
            | (?P<real>[+-]?(?:\d++\.?\d*+|\.\d++)(?:[Ee][+-]?\d++)?)(?![^\s\]])
            # It leaves an id unquoted, even one of several words.
            | (?P<bare>(?:(?!{_NAMING_KEY})[^\n\[\]"])+)
        ))
    )""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&#?\w+;")
_VALUES: dict[Any, Any] = {
    "integer": int,
    "real": float,
    "bare": str.strip,
    "text": lambda text: _ENTITY.sub(lambda match: html.unescape(match[0]), text),
}

Pairs = list[tuple[str, Any]]


def read(text: str) -> list[Listing]:
    return [_listing(value) for key, value in _parse(text) if key.lower() == "graph"]


def _parse(text: str) -> Pairs:
    """A list of keys and values, in which a value may be such a list."""
    lists: list[Pairs] = [[]]
    place = 0
    while match := _PAIR.match(text, place):
        kind = match.lastgroup
        if len(lists) == 1 and kind is None:
            return lists[0]
        if kind is None or (kind == "close" and len(lists) == 1):
            break
        if kind == "close":
            lists.pop()
        elif kind == "open":
            lists[-1].append((match["key"], inner := []))  # type: ignore[var-annotated]
            lists.append(inner)
        else:
            lists[-1].append((match["key"], _VALUES[kind](match[kind])))
        place = match.end()
    rest = text[place:].lstrip()
    line = text.count("\n", 0, len(text) - len(rest)) + 1
    found = repr(rest.partition("\n")[0][:40]) if rest else "the end, before a closing bracket"
    raise ValueError(f"line {line}: expected a key and its value, but found {found}.")


def _listing(pairs: Pairs) -> Listing:
    def items(kind: str) -> list[dict[str, Any]]:
        """Inner lists, such as graphics, describe only the drawing."""
        found = (item for key, item in pairs if key == kind)
        return [{k: v for k, v in item if not isinstance(v, list)} for item in found]

    def is_directed(value: Any) -> bool:
        return checks.one_of("value of directed", str(value), "01") == "1"

    graph, nodes = dict(pairs), items("node")
    if any("graph" in dict(item) for key, item in pairs if key == "node"):
        raise FreeridingError("it has graphs nested in its nodes. Save it as GraphML.")
    checks.distinct("nodes", (node["id"] for node in nodes))
    ids = {str(node["id"]): node["id"] for node in nodes}
    listing = Listing("GML", name=str(graph.get("name") or graph.get("label", "")))
    listing.nodes = {node.pop("id"): node for node in nodes}
    listing.labels = {
        key: node.get("label", node.get("name")) for key, node in listing.nodes.items()
    }
    for edge in items("edge"):
        source, target = (str(edge.pop(end)) for end in ("source", "target"))
        if source not in ids or target not in ids:
            raise FreeridingError(f"the link from {source} to {target} has an end that is no node.")
        edge.pop("id", None)
        directed = is_directed(edge.pop("directed", graph.get("directed", 0)))
        listing.links.append(Link(ids[source], ids[target], edge, directed))
    listing.flatten({key for key, node in listing.nodes.items() if node.get("isGroup")})  # yEd's
    return listing
