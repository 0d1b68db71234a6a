"""A network as a file lists it. Every format's reader makes one of these."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from freeriding.errors import FreeridingError, some
from freeriding.files.names import clean
from freeriding.files.rows import Row

NODE_BYTES = 1000  # what a node or a link takes in networkx, at most


class Link(NamedTuple):
    source: Hashable
    target: Hashable
    attributes: Mapping[str, Any]  # by the file's own names
    directed: bool | None = None  # None unless the file states it
    line: int | None = None


@dataclass
class Listing:
    """Links refer to nodes by the file's ids. `labels` replace those, if each node has its own."""

    form: str
    links: list[Link] = field(default_factory=list)
    nodes: dict[Hashable, dict[str, Any]] = field(default_factory=dict)
    labels: dict[Hashable, Any] = field(default_factory=dict)
    name: str = ""
    reason: str = "as the file states"  # for its direction
    is_table: bool = False  # so that a row may be there to say that there is no link
    notes: list[str] = field(default_factory=list)

    def attributes(self) -> list[str]:
        """The name of every attribute that any link has."""
        return list(dict.fromkeys(name for link in self.links for name in link.attributes))

    def flatten(self, groups: Collection[Hashable]) -> None:
        """A node that holds others is only a frame around them, unless it has links of its own."""
        linked = {end for link in self.links for end in link[:2]} if groups else set()
        frames = [node for node in self.nodes if node in groups and node not in linked]
        if groups:
            titles = some((clean(str(self.labels.get(node) or node)) for node in frames), 5)
            dropped = f" Groups with no links of their own are not agents: {titles}."
            self.notes.append("Nested nodes are read as one network." + (dropped if frames else ""))
        for node in frames:
            del self.nodes[node]


def refuse(row: Row, problem: str) -> NoReturn:
    raise FreeridingError(f"line {row.line}: {problem}")
