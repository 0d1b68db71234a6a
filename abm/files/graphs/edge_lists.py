"""Lists of links and of neighbours, as text or in a workbook."""

import ast
import functools
import re
from typing import Any

import pandas as pd

from freeriding.errors import FreeridingError
from freeriding.files import numbers
from freeriding.files.graphs import adjacency, headers, list_rows, matrices
from freeriding.files.graphs.headers import Header
from freeriding.files.graphs.listing import Link, Listing, refuse
from freeriding.files.names import clean, plain
from freeriding.files.omitted import Omitted
from freeriding.files.rows import Row, Rows, split, without_footer
from freeriding.model.network import TERMS

# A name may begin with # too, as in "#tag,x" or "#1 Wok,x".
_COMMENT = re.compile(r"^[ \t]*(?:#|%|//)(?![^\s,;]+[,;\t] ?\S|\w[^:\n]*[,;\t]\S)(.*)$", re.M)
_ATTRIBUTES = re.compile(r"[ \t,;](\{(?:'[^']+': .*)?\})$", re.MULTILINE)  # networkx writes these
_DIRECTED = {"directed": True, "undirected": False, "mutual": False}  # Gephi's column Type


def from_text(text: str, encoding: str, omitted: Omitted, *, is_adjacency: bool) -> Listing:
    comments, text = _COMMENT.findall(text), _COMMENT.sub("", text)
    omitted.add("are comments", len(comments))
    if is_adjacency:
        return adjacency.read(text, encoding)
    matches = (_ATTRIBUTES.search(line) for line in text.split("\n")) if "{" in text else ()
    extras = {line: match[1] for line, match in enumerate(matches, 1) if match}
    rows = split(_ATTRIBUTES.sub("", text) if extras else text, encoding, omitted)
    listing = from_rows(rows, omitted, comments)
    if extras:
        listing.is_table = False  # networkx lists only the links that exist
        listing.links = [_with(link, extras.get(link.line or 0, "{}")) for link in listing.links]
    return listing


def _with(link: Link, attributes: str) -> Link:
    try:
        return link._replace(attributes={**link.attributes, **_literal(attributes)})
    except (ValueError, SyntaxError):
        raise FreeridingError(f"line {link.line}: cannot read {attributes}.") from None


@functools.lru_cache(1024)
def _literal(text: str) -> dict[str, Any]:
    return ast.literal_eval(re.sub(r"np\.\w+\(", "(", text))


def from_rows(found: Rows, omitted: Omitted, comments: list[str] | None = None) -> Listing:
    """An edge list, or a matrix if that is what it turns out to be."""
    spell, everything = functools.cache(clean), without_footer(found.rows, omitted)
    rows = _trimmed([Row(line, list(map(spell, cells))) for line, cells in everything])
    if not rows:
        raise FreeridingError("it holds no links.")
    if not any(any(row.cells[1:]) for row in rows):
        refuse(rows[0], "a link needs two names, and no line has more than one.")
    while len(rows) > 1 and _is_title(rows[0], rows[1:]):
        rows = rows[1:]
        omitted.add("are titles")

    header = headers.usual(rows, comments or [])
    names = set(map(plain, header.names)) if header else set()
    lettered = {"v1", "v2", "v3"} <= names or "id3" in names  # as R names a matrix's columns
    if (header is None or lettered) and (listing := matrices.read(rows)):
        listing.form = f"a matrix; {found.form}"
        return listing
    header = header or headers.unusual(rows, found.separator)
    if not header.body:
        raise FreeridingError("it has a header, but no links below it.")
    above = sum(row.line < header.body[0].line for row in rows[:21])
    omitted.add("are titles", max(0, above - (not header.is_absent)))
    headers.check_spelling(header.names)
    body = list_rows.sound(header, found.separator, omitted)

    listing = Listing(f"an edge list; {found.form}", is_table=True, notes=[header.note])
    one_way = plain(header.names[header.ends[0]]).startswith(("observer", "follower"))
    stated = True if one_way else _stated(comments or [])
    # A name beside a blank is an agent with no links.
    u, v = header.ends
    listing.nodes = {cells[u]: {} for _, cells in body if not cells[v]}
    linked = header._replace(body=[row for row in body if row.cells[v]])
    listing.links = _links(linked, found.separator, stated, omitted)
    return listing


def _trimmed(rows: list[Row]) -> list[Row]:
    """Without the empty columns that a spreadsheet leaves on either side."""
    width = max((len(row.cells) for row in rows), default=0)
    used = [i for i in range(width) if any(any(row.cells[i : i + 1]) for row in rows)]
    if len(used) == width:
        return rows
    return [Row(line, cells[used[0] : used[-1] + 1]) for line, cells in rows] if used else []


def _is_title(row: Row, below: list[Row]) -> bool:
    """One cell of words that no link below uses."""
    cell = row.cells[0]
    alone = not any(row.cells[1:]) and not numbers.is_number(cell)
    words = {cell, *re.split(r"[\s,;|]+", cell)[:2]}
    return alone and not any(words.intersection(other.cells[:2]) for other in below)


def _stated(comments: list[str]) -> bool | None:
    """As SNAP and KONECT state a direction."""
    for comment in comments:
        if match := re.match(r"\s*(?:(un)?directed (?:graph|network)|(a)?sym )", comment, re.I):
            return bool(match[2]) if "sym" in match[0].lower() else not match[1]
        if re.match(r"\s*bip ", comment):
            raise FreeridingError(
                "it is a two-mode network from KONECT, in which one number names two nodes. Give "
                "the second column names of its own."
            )
    return None


def _links(header: Header, separator: str, stated: bool | None, omitted: Omitted) -> list[Link]:
    (u, v), rows = header.ends, header.body
    places: dict[str, int] = {}
    for i, name in enumerate(header.names):
        if not name and i and any(any(row.cells[i : i + 1]) for row in rows):
            name = f"column {i + 1}"
        if name and i not in (u, v):
            name = plain(name) if plain(name) in (*TERMS, "type") else name
            if places.setdefault(name, i) != i:
                raise FreeridingError(f"it has two columns named {name}.")
    times = {
        name: [row.cells[places[name]] for row in rows] for name in TERMS[1:] if name in places
    }
    parsed: dict[int, Any] = {}
    if times:
        cells = pd.DataFrame(times, [row.line for row in rows], dtype=object)
        table = numbers.parse(cells.replace({"until": {"inf": ""}}), separator, omitted)
        parsed = table.astype(object).where(table.notna(), None).to_dict("index")

    links = []
    for line, cells in rows:
        if times and line not in parsed:
            continue
        attributes = {name: cells[i] for name, i in places.items() if i < len(cells)}
        directed = stated
        if attributes.get("type", "").lower() in _DIRECTED:
            directed = _DIRECTED[attributes.pop("type").lower()]
        if times:
            attributes |= parsed[line]
        links.append(Link(cells[u], cells[v], attributes, directed, line))
    return links
