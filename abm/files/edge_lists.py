"""Edge lists, which say little of themselves. Where two readings are likely, neither is taken."""

import ast
import difflib
import re
from pathlib import Path
from typing import Any

import pandas as pd

from freeriding.errors import FreeridingError, some
from freeriding.files import matrices, numbers
from freeriding.files.links import Link, Listing, refuse, terms_of
from freeriding.files.rows import WORKBOOKS, Row, read_rows, read_text, split, suffix
from freeriding.files.table import plain
from freeriding.network import TERMS

ENDS = [
    *(("observer", "observed"), ("follower", "followee"), ("source", "target"), ("from", "to")),
    *(("src", "dst"), ("src", "dest"), ("source", "destination"), ("u", "v"), ("ego", "alter")),
    *(("node1", "node2"), ("id1", "id2"), ("v1", "v2"), ("sender", "receiver")),
]
_AFFIX = re.compile(r"(?<=[a-z]{2})(nodeid|node|id|name|user)$")  # as in source_id
_HEADING = re.compile(r"node|vertex|agent|user|person|name|friend|id$|^from|^to$|source|target")
_EXTRA = re.compile(r"weight|value|count|time|date|type|label|strength|rating|trust|sign|^w?$")
_COMMENT = re.compile(r"^[ \t]*(?:#|%|//)(?![^\s,;]+[,;\t]\S)(.*)$", re.MULTILINE)  # not "#tag,x"
_ATTRIBUTES = re.compile(r"[ \t,;](\{(?:'\w+': .*)?\})$", re.MULTILINE)  # networkx writes these
_NAME_IT = "Begin the file with a header that names the columns source and target."


def read(path: Path, limit: int, encoding: str | None) -> Listing:
    """An edge list, or a matrix if that is what it turns out to be."""
    comments, extras = [], {}
    if suffix(path) in WORKBOOKS:
        found = read_rows(path, limit, encoding)
    else:
        text, encoding = read_text(path, limit, encoding)
        comments, text = _COMMENT.findall(text), _COMMENT.sub("", text)
        if "{" in text:
            matches = (_ATTRIBUTES.search(line) for line in text.split("\n"))
            extras = {line: match[1] for line, match in enumerate(matches, 1) if match}
        found = split(path, _ATTRIBUTES.sub("", text) if extras else text, encoding)
    rows = list(found.rows)
    if not rows:
        raise FreeridingError("it holds only comments.")
    while len(rows) > 1 and _is_title(rows[0], rows[1:]):
        rows = rows[1:]

    header, body = _named_header(rows, comments)
    lettered = header is not None and {"v1", "v2", "v3"} <= set(map(plain, header))  # R's columns
    if (header is None or lettered or "id3" in header) and (listing := matrices.read(rows)):
        listing.form = f"a matrix; {found.form}{listing.form}"
        return listing
    if header is None:
        header, body = _unnamed_header(rows, found.separator)
    links = _links(path, header, body, found.separator, _stated(comments))
    for i, link in enumerate(links):
        if link.line in extras:
            attributes = ast.literal_eval(re.sub(r"np\.\w+\(", "(", extras[link.line]))
            links[i] = link._replace(terms=terms_of(attributes.items()))
    return Listing(links, form=f"an edge list; {found.form}")


def _is_title(row: Row, below: list[Row]) -> bool:
    """One cell of words that no link below uses."""
    cell = row.cells[0]
    alone = not any(row.cells[1:]) and not numbers.is_number(cell)
    words = {cell, *re.split(r"[\s,;|]+", cell)[:2]}
    return alone and not any(words.intersection(other.cells[:2]) for other in below)


def _ends(cells: list[str]) -> tuple[int, int] | None:
    names = [_AFFIX.sub("", plain(cell)) for cell in cells]
    return next(((names.index(u), names.index(v)) for u, v in ENDS if {u, v} <= set(names)), None)


def _named_header(rows: list[Row], comments: list[str]) -> tuple[list[str] | None, list[Row]]:
    """A header with usual names, below any titles. If those recur, they are agents' names."""
    for i, row in enumerate(rows[:20]):
        if ends := _ends(row.cells):
            body = [other for other in rows[i + 1 :] if other.cells != row.cells]
            names = {row.cells[end] for end in ends}
            others = rows[:i] + body
            sure = i == 0 or plain(row.cells[ends[0]]).startswith(("observer", "source"))
            if sure and not any(names.intersection(other.cells) for other in others):
                return row.cells, body
    for comment in comments:  # as SNAP and NumPy write a header
        cells = re.split(r"[\s,;|]+", comment.strip())
        if _ends(cells) in ((0, 1), (1, 0)) and len(cells) == len(rows[0].cells):
            return cells, rows
    return None, rows


def _unnamed_header(rows: list[Row], separator: str) -> tuple[list[str], list[Row]]:
    first, rest, width = rows[0], rows[1:], len(rows[0].cells)
    start = int(first.cells[0] == "" and width > 2)  # pandas and R write an unnamed index first
    if start or _is_header(first, rest):
        if rest and separator == " " and len(rest[0].cells) != width:  # a title of several words
            return _unnamed_header(rest, separator)
        ends, more = (
            list(map(plain, c)) for c in (first.cells[: start + 2], first.cells[start + 2 :])
        )
        unclear = [n for n in more if not (_EXTRA.search(n) or n in TERMS or n.isdigit())]
        if unclear or any(name in TERMS or (name and _EXTRA.fullmatch(name)) for name in ends):
            refuse(first, f"which two columns are the ends of a link? {_NAME_IT}")
        return [*[""] * start, "source", "target", *first.cells[start + 2 :]], rest

    names = {name for row in rows for name in row.cells[:2] if not name.isdigit()}
    for row in rows:
        if len(row.cells) != width:
            refuse(row, f"{len(row.cells)} cells, where {width} were expected.")
        if width < 2 or not all(row.cells[:2]):
            refuse(row, "a link needs two names, and this has one.")
        if separator == " " and not all(map(numbers.is_number, row.cells[2:])):
            refuse(row, "spaces seem both to separate names and to stand within them. Use commas.")
        if any(cell in names and not numbers.is_number(cell) for cell in row.cells[2:]):
            refuse(row, f"which two columns are the ends of a link? {_NAME_IT}")
    return ["source", "target", *[""] * (width - 2)], rows


def _is_header(first: Row, rest: list[Row]) -> bool:
    """Words above numbers are a header, and so is pandas' own 0, 1 above words."""
    pairs = {tuple(row.cells[:2]) for row in rest}
    names = [name for row in rest for name in row.cells[:2]]
    if first.cells == [str(i) for i in range(len(first.cells))]:
        only_mutual = (
            ("1", "0") in pairs and not any(p[::-1] in pairs for p in pairs) and len(pairs) > 9
        )
        if only_mutual:
            refuse(first, f"0, 1 could be pandas' header or a link. {_NAME_IT}")
        return bool(names) and not any(map(str.isdigit, names))
    if not rest or set(names).intersection(first.cells[:2]):
        return False
    for i, cell in enumerate(first.cells):
        below = ("".join(row.cells[i : i + 1]) for row in rest[:1000])
        if plain(cell) in TERMS or (
            not numbers.is_number(cell) and all(map(numbers.is_number, below))
        ):
            return True
    once = set(pd.Series(names).drop_duplicates(keep=False))
    lone_pairs = any(set(pair) <= once for pair in pairs)
    heading = all(_HEADING.search(plain(cell)) for cell in first.cells[:2])
    if heading or not (lone_pairs or any(map(numbers.is_number, first.cells[:2]))):
        refuse(first, f"{some(first.cells)} could be a header or a link. {_NAME_IT}")
    return False


def _stated(comments: list[str]) -> bool | None:
    """As SNAP and KONECT state a direction."""
    for comment in comments:
        if match := re.match(r"\s*(?:(un)?directed (?:graph|network)|(a)?sym )", comment, re.I):
            return bool(match[2]) if "sym" in match[0].lower() else not match[1]
    return None


def _links(
    path: Path, header: list[str], body: list[Row], separator: str, stated: bool | None
) -> list[Link]:
    names, (u, v) = [plain(cell) for cell in header], _ends(header) or (0, 1)
    stated = True if names[u].startswith(("observer", "follower")) else stated
    body = _checked(header, body, u, v)

    def column(name: str) -> pd.Series:
        place = names.index(name)
        return pd.Series([row.cells[place] for row in body], [row.line for row in body], object)

    times = pd.DataFrame({name: column(name) for name in TERMS[1:] if name in names})
    table = numbers.parse(times.replace({"until": {"inf": ""}}), path, separator)
    if "sees" in names:
        table["sees"] = column("sees")
    terms: dict[int, Any] = table.astype(object).where(table.notna(), None).to_dict("index")
    kinds = column("type").str.lower().to_dict() if "type" in names else {}
    return [
        Link(
            cells[u],
            cells[v] or cells[u],  # a name beside a blank is an agent with no links
            terms_of(terms[line].items()) if terms else {},
            {"directed": True, "undirected": False}.get(kinds.get(line, ""), stated),
            line,
        )
        for line, cells in body
    ]


def _checked(header: list[str], body: list[Row], u: int, v: int) -> list[Row]:
    if not body:
        raise FreeridingError("it has a header, but no links below it.")
    unset = [term for term in TERMS if term not in map(plain, header)]
    for cell in header:
        near = difflib.get_close_matches(plain(cell), unset, cutoff=0.8)
        for term in near or [term for term in unset if plain(cell).startswith(term)]:
            raise FreeridingError(f"rename the column {cell!r} to {term!r}, or remove it.")

    numbered = len({row.cells[0] for row in body}) == len(body)
    if numbered and all(len(row.cells) == len(header) + 1 and row.cells[-1] for row in body):
        body = [Row(row.line, row.cells[1:]) for row in body]  # R's header omits its row names
    if plain(body[-1].cells[0]) == "total" and not all(body[-1].cells[:2]) and len(body) > 1:
        body = body[:-1]
    named = max(i + 1 for i, name in enumerate(header) if name)
    width = max(named, min(len(header), len(body[0].cells)))
    for row in body:
        if len(row.cells) < width or any(row.cells[len(header) :]):
            refuse(row, f"{len(row.cells)} cells, where {width} were expected.")
        if not row.cells[u]:
            refuse(row, "the link's first name is blank.")

    first_seen = {row.cells[end]: row for row in reversed(body) for end in (u, v)}
    for name, row in first_seen.items():
        if name.endswith(".0") and name[:-2] in first_seen and name[:-2].isdigit():
            refuse(row, f"{name} and {name[:-2]} look like one name. Write them alike.")
        if name.count("(") != name.count(")"):
            refuse(row, f"{name!r} seems to be part of a name. Put each name in quotes.")
    return body
