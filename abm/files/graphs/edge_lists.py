"""Lists of links and of neighbours, as text or in a workbook."""

import ast
import functools
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from freeriding.errors import FreeridingError
from freeriding.files import numbers
from freeriding.files.graphs import headers, matrices, weights
from freeriding.files.graphs.headers import NAME_IT, Header
from freeriding.files.graphs.listing import Link, Listing, refuse
from freeriding.files.headings import TOTAL
from freeriding.files.names import LOST, clean, is_lost, plain
from freeriding.files.omitted import Omitted
from freeriding.files.rows import Row, Rows, split, without_footer
from freeriding.network import TERMS

# A name may begin with # too, as in "#tag,x" or "#1 Wok,x".
_COMMENT = re.compile(r"^[ \t]*(?:#|%|//)(?![^\s,;]+[,;\t] ?\S|\w[^:\n]*[,;\t]\S)(.*)$", re.M)
_ATTRIBUTES = re.compile(r"[ \t,;](\{(?:'[^']+': .*)?\})$", re.MULTILINE)  # networkx writes these
_DIRECTED = {"directed": True, "undirected": False, "mutual": False}  # Gephi's column Type


def from_text(text: str, encoding: str, omitted: Omitted, *, adjacency: bool) -> Listing:
    comments, text = _COMMENT.findall(text), _COMMENT.sub("", text)
    omitted.add("are comments", len(comments))
    if adjacency:
        return _adjacency(text, encoding)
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


def _adjacency(text: str, encoding: str) -> Listing:
    """Each line has a node and then its neighbours."""
    listing = Listing(f"an adjacency list; {encoding}")
    separator = next((mark for mark in ";,\t" if mark in text), None)
    lines = (re.sub(r"^(\S+):\s", rf"\1{separator or ' '}", line) for line in text.split("\n"))
    cells = ([clean(cell).strip('"') for cell in line.split(separator)] for line in lines)
    rows = [Row(i, list(filter(None, row))) for i, row in enumerate(cells, 1) if any(row)]
    for row in rows:
        node, *neighbours = row.cells
        if len(set(neighbours)) < len(neighbours) or any("{" in name for name in neighbours):
            refuse(row, "an adjacency list has a node, then each neighbour once, and no more.")
        listing.nodes |= {name: {} for name in row.cells}
        listing.links += [Link(node, name, {}, None, row.line) for name in neighbours]
    if rows[1:] and rows[0].cells[2:] and not rows[0].cells[0].isdigit():
        below = {name for row in rows[1:] for name in row.cells}
        if below.isdisjoint(rows[0].cells):
            refuse(rows[0], "this may be a header. If so remove it, and if not move it to the end.")
    return listing


def from_rows(found: Rows, omitted: Omitted, comments: list[str] | None = None) -> Listing:
    """An edge list, or a matrix if that is what it turns out to be."""
    spell, everything = functools.cache(clean), without_footer(found.rows, omitted)
    rows = _trimmed([Row(line, list(map(spell, cells))) for line, cells in everything])
    if not rows:
        raise FreeridingError("it holds no links.")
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
    fitting = _bare_rows(header, found.separator, omitted) if header.is_absent else None
    body = _with_whole_names(list(fitting or _rows(header, omitted)), header.ends, omitted)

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


def _bare_rows(header: Header, separator: str, omitted: Omitted) -> Iterator[Row]:
    """With no header, only the rows' likeness shows that they are links."""
    rows, width = header.body, len(header.names)
    names = {name for row in rows for name in row.cells[:2]} if width > 2 else set()
    for row in rows:
        words = width > 2 and [cell for cell in row.cells[2:] if weights.size(cell) is None]
        if len(row.cells) != width:
            omitted.bad(
                row.line,
                f"{len(row.cells)} cells, where {width} were expected. If this is an adjacency "
                "list, with a node and its neighbours on each line, end its name in .adjlist.",
            )
        elif not all(row.cells[:2]):
            omitted.bad(row.line, "a link needs two names, and this has one.")
        elif words and not names.isdisjoint(words):
            refuse(
                row,
                f"which two columns are the ends of a link? {NAME_IT} Put a name with spaces in "
                "quotes. If this is an adjacency list, end the file's name in .adjlist.",
            )
        elif words and separator == " ":
            omitted.bad(row.line, "spaces seem both to separate names and to stand within them.")
        else:
            yield row


def _rows(header: Header, omitted: Omitted) -> Iterator[Row]:
    names, body = header.names, header.body
    longer = all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in body)
    if longer and len({row.cells[0] for row in body}) == len(body):
        body = [Row(row.line, row.cells[1:]) for row in body]  # R's header omits its row names
    if TOTAL.fullmatch(body[-1].cells[0]) and not all(body[-1].cells[:2]) and len(body) > 1:
        body = body[:-1]
        omitted.add("are totals")
    width = max(i + 1 for i, name in enumerate(names) if name or i in header.ends)
    for row in body:
        if len(row.cells) < width or any(row.cells[len(names) :]):
            omitted.bad(row.line, f"{len(row.cells)} cells, where {width} were expected.")
        elif not row.cells[header.ends[0]]:
            omitted.bad(row.line, "the link's first name is blank.")
        else:
            yield row


def _with_whole_names(rows: list[Row], ends: tuple[int, int], omitted: Omitted) -> list[Row]:
    """Names may have been damaged on the way: made floats, split at a comma, or lost by Excel."""
    names = {row.cells[end] for row in rows for end in ends}
    faults = {
        name: f"{name} and {name[:-2]} look like one name. Write them alike."
        for name in names
        if name.endswith(".0") and name[:-2] in names and name[:-2].isdigit()
    }
    for name in names:
        if re.search(r"(^|\s)\(\w[^)]*$", name):
            faults[name] = f"{name!r} seems to be part of a name. Put each name in quotes."
    lost = set(filter(is_lost, names))
    if not faults and not lost:
        return rows
    whole = []
    for row in rows:
        pair = [row.cells[end] for end in ends]
        if name := next(filter(faults.get, pair), None):
            refuse(row, faults[name])
        if name := next(filter(is_lost, pair), None):
            omitted.bad(row.line, LOST.format(name))
        else:
            whole.append(row)
    return whole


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
