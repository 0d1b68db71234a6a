"""Pajek's networks and projects. networkx silently drops the links of some sections."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from freeriding import checks
from freeriding.errors import some
from freeriding.files.graphs.listing import NODE_BYTES, Link, Listing, refuse
from freeriding.files.rows import Row

_OF_LINKS = "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix"
_OTHER_OBJECTS = "*partition", "*vector", "*permutation", "*cluster", "*hierarchy"
_WORD = re.compile(r'"(.*?)"(?!\S)|(\S+)')


class Section(NamedTuple):
    kind: str
    heading: Row  # what follows the keyword
    rows: list[Row]


def read(text: str) -> list[Listing]:
    """A listing for each network of a project."""
    objects: list[list[Section]] = []
    for section in _sections(text):
        kinds = [other.kind for other in objects[-1]] if objects else []
        is_second = section.kind == "*vertices" and "*vertices" in kinds
        if section.kind in ("*network", *_OTHER_OBJECTS) or is_second or not objects:
            objects.append([])
        objects[-1].append(section)
    listings = [_network(parts) for parts in objects if parts[0].kind not in _OTHER_OBJECTS]
    others = [first for first, *_ in objects if first.kind in _OTHER_OBJECTS]
    titles = some((f"{first.kind[1:]} {_title(first)}".strip() for first in others), 5)
    for listing in listings if others else ():
        listing.notes.append(f"Left out of the project: {titles}.")
    return listings


def _title(section: Section) -> str:
    return " ".join(section.heading.cells)


def _sections(text: str) -> list[Section]:
    sections: list[Section] = []
    for number, line in enumerate(text.split("\n"), 1):
        words = [a or b for a, b in _WORD.findall(line)] if '"' in line else line.split()
        if not words or line.lstrip().startswith(("%", "#", "/*")):
            continue
        if line.lstrip().startswith("*"):
            keyword, colon, relation = words[0].lower().partition(":")
            heading = Row(number, [colon + relation] * bool(colon) + words[1:])
            if keyword not in ("*network", "*vertices", *_OF_LINKS, *_OTHER_OBJECTS):
                refuse(heading, f"Pajek's section {words[0]} is not read.")
            sections.append(Section(keyword, heading, []))
        elif sections:
            sections[-1].rows.append(Row(number, words))
        else:
            refuse(Row(number, words), "a Pajek file begins with *Vertices or *Network.")
    return sections


def _network(sections: list[Section]) -> Listing:
    name = _title(sections.pop(0)) if sections[0].kind == "*network" and sections[1:] else ""
    vertices, *rest = sections
    if vertices.kind != "*vertices" or not rest:
        refuse(vertices.heading, "a network needs *Vertices, and then a section of links.")
    network = _Vertices(vertices)
    links: dict[str, list[Link]] = defaultdict(list)
    titles: dict[str, str] = {}
    for section in rest:
        # As in: *Arcs :2 "dislikes"
        match = re.match(r":\s*(\d+)\s*(.*)", _title(section))
        relation = match[1] if match else "1"
        titles[relation] = titles.get(relation) or (match[2] if match else "")
        if section.kind == "*matrix":
            links[relation] += network.matrix(section)
            continue
        for line, words in section.rows:
            own = words.pop(0)[:-1] if re.fullmatch(r"\d+:", words[0]) else relation
            links[own] += network.links(section.kind, Row(line, words))

    listing = Listing("Pajek", [], {node: {} for node in network.labels}, network.labels, name)
    if network.first_mode:
        listing.notes.append("The network is two-mode, and the nodes of both modes are agents.")
    for relation, found in links.items():
        if len(links) > 1:
            mark = {"relation": titles.get(relation) or relation}
            found = [link._replace(attributes={**link.attributes, **mark}) for link in found]
        listing.links += found
    return listing


class _Vertices:
    """A network's numbered nodes, and the links that rows make among them."""

    def __init__(self, section: Section) -> None:
        counts = [int(word) for word in section.heading.cells[:2] if word.isdecimal()]
        if not counts:
            refuse(section.heading, "*Vertices needs their number.")
        checks.fits_in_memory("This graph", counts[0] * NODE_BYTES, "Check its size.")
        self.first_mode = counts[1] if counts[1:] and counts[1] < counts[0] else 0
        self.labels: dict = {str(i): str(i) for i in range(1, counts[0] + 1)}
        self._by_label: dict[str, str] = {}
        for row in section.rows:
            node = self._node(row, row.cells[0])
            self.labels[node] = "".join(row.cells[1:2]) or node
        if len(set(self.labels.values())) == len(self.labels):
            self._by_label = {label: node for node, label in self.labels.items()}

    def _node(self, row: Row, word: str) -> str:
        """A link names a node by its number, or else by its label."""
        if word in self.labels:
            return word
        if word.isdecimal() and str(int(word)) in self.labels:
            return str(int(word))
        if word not in self._by_label:
            refuse(row, f"{word!r} is none of the {len(self.labels):,} vertices.")
        return self._by_label[word]

    def links(self, kind: str, row: Row) -> Iterator[Link]:
        directed, words = kind.startswith("*arcs"), row.cells
        if kind.endswith("list"):
            targets, attributes = [word.removeprefix("-") for word in words[1:]], {}
        elif len(words) < 2:
            refuse(row, "a link needs two vertices.")
        else:
            weighed = words[2:] and re.match(r"[+-]?\.?\d", words[2])
            targets, attributes = words[1:2], {"weight": words[2]} if weighed else {}
            if any(word.startswith("[") for word in words[2:]):
                attributes["time intervals"] = ""
        source = self._node(row, words[0])
        for target in targets:
            yield Link(source, self._node(row, target), attributes, directed, row.line)

    def matrix(self, section: Section) -> Iterator[Link]:
        """A row may run over several lines. In two modes, rows are one and columns the other."""
        nodes = list(self.labels)
        rows, columns = nodes[: self.first_mode or None], nodes[self.first_mode :]
        count = sum(len(row.cells) for row in section.rows)
        if count != len(rows) * len(columns):
            kind = "two-mode matrix" if self.first_mode else "matrix"
            shape = f"{len(rows):,} by {len(columns):,}"
            refuse(section.heading, f"the {kind} has {count:,} entries, and should be {shape}.")
        entries = ((line, word) for line, words in section.rows for word in words)
        for i, (line, word) in enumerate(entries):
            if abs(float(word)) > 0:  # NaN is no link, as in any matrix
                ends = rows[i // len(columns)], columns[i % len(columns)]
                yield Link(*ends, {}, not self.first_mode, line)
