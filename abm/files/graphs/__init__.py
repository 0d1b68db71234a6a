"""`read_graph`: which format a file has, and which reader that takes.

markup, gml, pajek, node_link, matrices, adjacency    a format's reader, which makes a `Listing`
edge_lists, headers, list_rows                        the same, for edge lists
relations                                             which of several networks is meant
weights                                               which pairs are no link
building                                              the graph, and the account of its reading
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from freeriding import checks
from freeriding.errors import FreeridingError
from freeriding.files import rows
from freeriding.files.graphs import edge_lists, gml, markup, matrices, node_link, pajek, relations
from freeriding.files.graphs.building import to_graph
from freeriding.files.graphs.listing import Listing
from freeriding.files.omitted import Omitted
from freeriding.files.text import read_bytes, read_text, suffix

MAX_BYTES = 250_000_000  # some fifteen million links


class Format(NamedTuple):
    name: str
    endings: str
    opening: str = ""  # a pattern for how its files begin, after any comments
    read: Callable[[Any], list[Listing]] | None = None


XML = Format("XML", ".graphml .gexf .xml .xgmml", r"<(\?xml|!--|graphml|gexf)", markup.read)
# Those with no reader are here to be refused by name, since many would pass for edge lists.
FORMATS = [
    XML,
    Format("GML", ".gml", r"(?>((creator|version)\s.*\s*)*)graph\s*\[", gml.read),
    Format("node-link JSON", ".json .cyjs", r'(\[\s*)?\{\s*"', node_link.read),
    Format("Matrix Market", ".mtx", r"%+MatrixMarket", matrices.read_market),
    Format("Pajek", ".net .paj", r"\*(network|vertices|partition|vector)\b", pajek.read),
    Format("UCINET's DL format", ".dl", r"dl[\s,]+(n|nr|nc|nm|format)\s*[=\s]\s*\w"),
    Format("UCINET's binary format", ".##h .##d"),
    Format("Graphviz's DOT format", ".dot .gv", r'(strict\s+)?(di)?graph\s*(\w+|".*")?\s*\{'),
    Format("GUESS's GDF format", ".gdf", r"(node|edge)def>"),
    Format("NetDraw's VNA format", ".vna", r"\*(node|tie) (data|properties)"),
    Format("Network Workbench's format", ".nwb", r"\*nodes\b"),
    Format("Tulip's format", ".tlp", r"\(tlp\b"),
    Format("LEDA's format", ".gw .lgr .leda", r"LEDA\.GRAPH"),
    Format(
        "the DIMACS format",
        ".dimacs .col .clq .gr .max",
        r"(?>(c\b.*\s*)*)p (edge|col|sp|max|min) ",
    ),
    Format("the Trivial Graph Format", ".tgf", r"(?>(\d+ +\D.*\n)+)#\n\d"),
    Format("Cytoscape's SIF format", ".sif"),
    Format("the LGL format", ".lgl"),
    Format("the METIS format", ".metis"),
    Format("nauty's graph6 or sparse6 format", ".g6 .s6 .d6", r">>(di)?(graph|sparse)6<<"),
    Format("a Pajek format that holds no links", ".clu .vec"),
    Format("Gephi's project format", ".gephi"),
    Format("Parquet", ".parquet .pq"),
]
_COMMENTS = r"\s*+(?>(?:[#%]|//).*\n\s*|/\*(?s:.*?)\*/\s*)*"


def read_graph(
    path: str | os.PathLike[str],
    *,
    directed: bool | None = None,
    relation: str | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> nx.Graph:
    """A `Graph` if the file's links are two-way, else a `DiGraph` whose u → v is u observing v.

    `directed` overrides the file. `relation` names one of its several networks, or the column in
    which 0 means no link. `graph.graph["reading"]` says how it was read, and what was left out.
    """
    omitted = Omitted(file := Path(path), skip_bad_rows)
    if directed is not None:
        checks.flag("directed", directed)
    relation = None if relation is None else str(relation)
    try:
        listing, weight = relations.choose(_listings(file, encoding, omitted), relation)
        return to_graph(listing, directed, weight, omitted)
    except FreeridingError as error:
        place = f"{file}, " if str(error).startswith("line ") else f"{file}: "
        message = str(error) if str(file) in str(error) else f"{place}{error}"
        raise FreeridingError(message) from None


def _listings(file: Path, encoding: str | None, omitted: Omitted) -> list[Listing]:
    """How a file begins outweighs how its name ends."""
    ending = suffix(file)
    if ending in rows.WORKBOOKS:
        return [edge_lists.from_rows(rows.sheet(file, MAX_BYTES), omitted)]
    form = next((form for form in FORMATS if ending in form.endings.split()), None)
    content: str | bytes = ""
    if form is XML and encoding is None:  # it states its own encoding
        content = read_bytes(file, MAX_BYTES)
    elif form is None or form.read is not None:
        text, encoding = read_text(file, MAX_BYTES, encoding)
        content, form = text, next((form for form in FORMATS if _opens(text, form)), form)
        if form is None:
            is_adjacency = ending == ".adjlist"
            return [edge_lists.from_text(text, encoding, omitted, is_adjacency=is_adjacency)]
    if form.read is None:
        raise FreeridingError(
            f"{file} is in {form.name}, which is not read. Save the graph as GraphML, or as an "
            "edge list with the columns source and target."
        )
    try:
        return form.read(content)
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FreeridingError(f"Cannot read {file} as {form.name}: {cause}") from error


def _opens(text: str, form: Format) -> bool:
    pattern = f"{_COMMENTS}(?:{form.opening})"
    return bool(form.opening and re.match(pattern, text[:20_000], re.IGNORECASE))
