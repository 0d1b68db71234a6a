"""`read_graph`, and the formats that were made for graphs."""

import io
import json
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.files import edge_lists, matrices
from freeriding.files.links import Link, Listing, terms_of, to_graph
from freeriding.files.rows import read_bytes, read_text, suffix

MAX_BYTES = 250_000_000  # some fifteen million links
NODE_BYTES = 1000


def read_graph(
    path: str | os.PathLike[str], *, directed: bool | None = None, encoding: str | None = None
) -> nx.Graph:
    """A `Graph` if the file's links are two-way, else a `DiGraph` whose u → v is u observing v.

    `directed` overrides the file. `graph.graph["reading"]` says which reading was taken, and why.
    """
    file = Path(path)
    if directed is not None:
        checks.flag("directed", directed)
    name, reader = _FORMATS.get(suffix(file), ("an edge list or a matrix", None))
    try:
        if reader is None:
            return to_graph(edge_lists.read(file, MAX_BYTES, encoding), directed)
        listing = reader(file, encoding)
        listing.form = name
        return to_graph(listing, directed)
    except FreeridingError as error:
        raise FreeridingError(
            str(error) if str(file) in str(error) else f"{file}, {error}"
        ) from None
    except (
        nx.NetworkXError,
        ValueError,
        SyntaxError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FreeridingError(f"Cannot read {file} as {name}: {cause}") from error


def _text(file: Path, encoding: str | None) -> str:
    return read_text(file, MAX_BYTES, encoding)[0]


def _listed(graph: nx.Graph, *, by_label: bool) -> Listing:
    """What networkx read. Labels name the nodes, if each has its own."""
    labels = dict(graph.nodes(data="label"))
    if not by_label or len({str(label) for label in labels.values() if label is not None}) < len(
        graph
    ):
        labels = {node: node for node in graph}
    on_nodes, on_edges = (graph.graph.get(f"{part}_default", {}) for part in ("node", "edge"))
    return Listing(
        [
            Link(labels[u], labels[v], terms_of((on_edges | edge).items()), graph.is_directed())
            for u, v, edge in graph.edges(data=True)
        ],
        {labels[node]: on_nodes | attributes for node, attributes in graph.nodes(data=True)},
    )


def _graphml(file: Path, _: str | None) -> Listing:
    return _listed(nx.read_graphml(io.BytesIO(read_bytes(file, MAX_BYTES))), by_label=False)


def _gexf(file: Path, _: str | None) -> Listing:
    return _listed(nx.read_gexf(io.BytesIO(read_bytes(file, MAX_BYTES))), by_label=True)


def _gml(file: Path, encoding: str | None) -> Listing:
    text = _text(file, encoding).encode("ascii", "xmlcharrefreplace").decode()
    if not re.search(r"\bmultigraph\s+\d", text):  # or networkx refuses a repeated edge
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    return _listed(nx.parse_gml(text, label=None), by_label=True)


def _node_link(file: Path, encoding: str | None) -> Listing:
    data = json.loads(_text(file, encoding))
    nodes = [node if isinstance(node, dict) else {"id": node} for node in data["nodes"]]
    links = data["links"] if "links" in data else data["edges"]

    def hashable(name: Any) -> Any:
        return tuple(map(hashable, name)) if isinstance(name, list) else name

    names = [hashable(node.get("id", node.get("name", i))) for i, node in enumerate(nodes)]
    checks.distinct("nodes", names)
    known = {name: name for name in names}
    if not all("id" in node for node in nodes) or not any(isinstance(n, int) for n in names):
        known |= dict(enumerate(names))  # D3 links nodes by their positions
    directed = data.get("directed")
    if directed is not None:
        checks.flag("directed", directed)

    def end(link: dict[str, Any], side: str) -> Any:
        if hashable(link[side]) not in known:
            raise FreeridingError(f"a link's {side}, {link[side]!r}, is not among the nodes.")
        return known[hashable(link[side])]

    return Listing(
        [Link(end(e, "source"), end(e, "target"), terms_of(e.items()), directed) for e in links],
        dict(zip(names, nodes, strict=True)),
    )


def _matrix_market(file: Path, encoding: str | None) -> Listing:
    from scipy import io as scipy_io
    from scipy import sparse

    # Network Repository's copies begin with one % too few.
    text = re.sub(r"\A\s*%+MatrixMarket", "%%MatrixMarket", _text(file, encoding))
    height, width, entries, *_ = scipy_io.mminfo(io.StringIO(text))
    if height != width:
        raise FreeridingError(f"the matrix is {height} by {width}, and must be square.")
    checks.fits_in_memory("This graph", (height + entries) * NODE_BYTES, "Check its size line.")
    matrix = sparse.coo_array(scipy_io.mmread(io.StringIO(text)))
    matrix.data = np.nan_to_num(matrix.data)
    return matrices.from_entries([str(i + 1) for i in range(height)], *matrix.nonzero())


def _pajek(file: Path, encoding: str | None) -> Listing:
    """networkx silently drops the links of some sections."""
    names: dict[int, str] = {}
    links: list[tuple[int, int, bool, int]] = []
    section, matrix_rows = "", 0
    for line, text in enumerate(_text(file, encoding).split("\n"), 1):
        words = text.split()
        try:
            if not words or words[0].startswith("%"):
                continue
            if words[0].startswith("*"):
                section = words[0].lower()
                if section == "*vertices" and names:  # a project file goes on to other things
                    section = ""
                elif section == "*vertices":
                    checks.fits_in_memory(
                        "This graph", int(words[1]) * NODE_BYTES, "Check its size."
                    )
                    names = {i: str(i) for i in range(1, int(words[1]) + 1)}
                continue
            ends = []
            if section == "*vertices":
                number, *label = shlex.split(text.replace("'", "\0").replace("\\", "\\\\"))
                names[int(number)] = label[0].replace("\0", "'") if label else names[int(number)]
            elif section in ("*arcs", "*edges"):
                ends = [(int(words[0]), int(words[1]))]
            elif section in ("*arcslist", "*edgeslist"):
                ends = [(int(words[0]), abs(int(word))) for word in words[1:]]
            elif section == "*matrix":
                matrix_rows += 1
                ends = [(matrix_rows, j) for j, w in zip(names, words, strict=True) if float(w)]
            if any(end not in names for pair in ends for end in pair):
                raise ValueError
            links += [(u, v, not section.startswith("*edges"), line) for u, v in ends]
        except (ValueError, LookupError):
            raise FreeridingError(
                f"line {line}: {text.strip()!r} does not fit {section}."
            ) from None
    if section == "*vertices" or matrix_rows not in (0, len(names)):
        raise FreeridingError(f"line {line}: the file ends before its links do.")
    if len(set(names.values())) < len(names):
        names = {i: str(i) for i in names}
    return Listing(
        [Link(names[u], names[v], {}, directed, line) for u, v, directed, line in links],
        {name: {} for name in names.values()},
    )


_FORMATS: dict[str, tuple[str, Callable[[Path, str | None], Listing]]] = {
    ".graphml": ("GraphML", _graphml),
    ".xml": ("GraphML", _graphml),
    ".gexf": ("GEXF", _gexf),
    ".gml": ("GML", _gml),
    ".json": ("node-link JSON", _node_link),
    ".mtx": ("Matrix Market", _matrix_market),
    ".net": ("Pajek", _pajek),
    ".paj": ("Pajek", _pajek),
}
