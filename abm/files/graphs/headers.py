"""Which columns of an edge list are which. Where two readings are likely, neither is taken."""

import difflib
import re
from collections import Counter
from typing import NamedTuple

from freeriding.errors import FreeridingError, some
from freeriding.files import numbers
from freeriding.files.graphs import weights
from freeriding.files.graphs.listing import refuse
from freeriding.files.names import plain
from freeriding.files.rows import Row
from freeriding.model.network import TERMS

ENDS = [
    *(("observer", "observed"), ("follower", "followee"), ("source", "target"), ("from", "to")),
    *(("src", "dst"), ("src", "dest"), ("source", "destination"), ("u", "v"), ("ego", "alter")),
    *(("node1", "node2"), ("id1", "id2"), ("v1", "v2"), ("sender", "receiver")),
    *(("sender", "recipient"), ("respondent", "nominee"), ("nominator", "nominee"), ("i", "j")),
    *(("var1", "var2"), ("vertex1", "vertex2")),  # R's melt and table, and NodeXL
]
NAME_IT = "Begin the file with a header that names the columns source and target."
_WIDE = (
    f"{NAME_IT} If each row has an agent and all whom it observes, remove the header instead, and "
    "end the file's name in .adjlist."
)
_AFFIX = re.compile(r"(?<=[a-z]{2})(nodeid|node|id|name|user)$")  # as in source_id


class Header(NamedTuple):
    names: list[str]
    ends: tuple[int, int]
    body: list[Row]
    note: str = ""
    is_absent: bool = False


def _ends(cells: list[str]) -> tuple[int, int] | None:
    names = [_AFFIX.sub("", plain(cell)) for cell in cells]
    return next(((names.index(u), names.index(v)) for u, v in ENDS if {u, v} <= set(names)), None)


def usual(rows: list[Row], comments: list[str]) -> Header | None:
    """A header with usual names, below any titles. If those recur, they are agents' names."""
    for i, row in enumerate(rows[:20]):
        if ends := _ends(row.cells):
            body = [other for other in rows[i + 1 :] if other.cells != row.cells]
            names = {row.cells[end] for end in ends}
            sure = i == 0 or plain(row.cells[ends[0]]).startswith(("observer", "source"))
            if sure and all(names.isdisjoint(other.cells) for other in rows[:i] + body):
                return Header(row.cells, ends, body)
    for comment in comments:  # as SNAP and NumPy write a header
        cells = re.split(r"[\s,;|]+", comment.strip())
        if (ends := _ends(cells)) in ((0, 1), (1, 0)) and len(cells) == len(rows[0].cells):
            return Header(cells, ends, rows)
    return None


def unusual(rows: list[Row], separator: str) -> Header:
    """Any other first row is a header only if it is plainly no link, and its ends are plain."""
    first, cells = rows[0], rows[0].cells
    rest = [row for row in rows if row.cells != cells]
    start = int(cells[0] == "" and len(cells) > 2)  # pandas and R write an unnamed index first
    if not start and not _is_header(first, rest):
        return _absent(rows)
    if rest and separator == " " and len(rest[0].cells) != len(cells):  # a title of several words
        return unusual(rest, separator)
    ends, more = cells[start : start + 2], cells[start + 2 :]
    if len(ends) < 2:
        refuse(first, "a link needs two names, and this has one.")
    sources, targets = _column(rest, start), _column(rest, start + 1)
    # In a table of nodes, or of people and things, no name stands in both columns.
    apart = sources.isdisjoint(targets) and not all(map(str.isdigit, ends))
    known = all(plain(name) in TERMS or weights.is_usual(name) or name.isdigit() for name in more)
    if apart or not known or any(plain(name) in (*TERMS, "weight", "id") for name in ends):
        refuse(first, f"which two columns of {some(cells)} are the ends of a link? {_WIDE}")
    names = [f"column {i + 1}" if name.isdigit() else name for i, name in enumerate(cells)]
    if start and names[3:4] == ["column 4"]:
        names[3] = weights.BARE
    note = f"Took line {first.line} as a header, with links from {ends[0]} to {ends[1]}."
    return Header(names, (start, start + 1), rest, note)


def _absent(rows: list[Row]) -> Header:
    """Columns go by position, unless the numbers in them suggest something else."""
    width = max(2, Counter(len(row.cells) for row in rows).most_common(1)[0][0])
    numbered = len(rows) > 5 and all(cell.isdecimal() for cell in rows[0].cells)
    if numbered and _is_size_line(rows[0], rows[1:]):
        refuse(rows[0], f"this may count nodes and links. If so, remove it. {NAME_IT}")
    if numbered and width > 2 and _ends_come_later(rows):
        refuse(rows[0], f"the first column may hold no ends, but numbers or times. {NAME_IT}")
    return Header([f"column {i + 1}" for i in range(width)], (0, 1), rows, is_absent=True)


def _column(rows: list[Row], place: int) -> set[str]:
    return {row.cells[place] for row in rows if place < len(row.cells)}


def _is_size_line(row: Row, below: list[Row]) -> bool:
    if int(row.cells[-1]) != len(below):
        return False
    ids = filter(str.isdecimal, _column(below, 0) | _column(below, 1))
    return 0 <= int(row.cells[0]) - max(map(int, ids), default=0) <= 1


def _ends_come_later(rows: list[Row]) -> bool:
    """The two columns that hold the ends have many names in common."""
    first, second, third = (_column(rows, i) for i in range(3))
    before, after = (len(second & other) / len(second | other) for other in (first, third))
    is_counted = all(row.cells[0] == str(i) for i, row in enumerate(rows))
    return after > max(0.25, 1.3 * before) and (is_counted or len(third) >= 10)


def _is_header(first: Row, rest: list[Row]) -> bool:
    """Words above numbers are a header, and so is pandas' own 0, 1 above words."""
    names = {name for row in rest for name in row.cells[:2]}
    if first.cells == [str(i) for i in range(len(first.cells))]:
        pairs = {tuple(row.cells[:2]) for row in rest}
        only_mutual = ("1", "0") in pairs and not any(p[::-1] in pairs for p in pairs)
        only_zero = len(first.cells) > 2 and "0" not in names and "1" in names
        if len(pairs) > 9 and (only_mutual or only_zero):
            refuse(first, f"0, 1 could be pandas' header or a link. {NAME_IT}")
        return bool(names) and not any(map(str.isdigit, names))
    if not rest:
        return False
    for i, cell in enumerate(first.cells):
        below = {"".join(row.cells[i : i + 1]) for row in rest[:1000]} - {""}
        numeric = below and all(weights.size(other) is not None for other in below)
        if plain(cell) in TERMS or (numeric and weights.size(cell) is None):
            return names.isdisjoint(first.cells[:2])
    if names.isdisjoint(first.cells[:2]) and not any(map(numbers.is_number, first.cells[:2])):
        refuse(first, f"{some(first.cells)} could be a header or a link. {NAME_IT}")
    return False


def check_spelling(names: list[str]) -> None:
    """A column that was meant as a term would otherwise have no effect."""
    unset = [term for term in TERMS if term not in map(plain, names)]
    for name in names:
        near = difflib.get_close_matches(plain(name), unset, cutoff=0.8)
        if near := near or [term for term in unset if plain(name).startswith(term)]:
            raise FreeridingError(
                f"rename the column {name!r} to {near[0]!r}, or to an unlike name."
            )
