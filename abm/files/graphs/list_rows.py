"""Which rows of an edge list are sound."""

import re
from collections.abc import Iterator

from freeriding.files.graphs import weights
from freeriding.files.graphs.headers import NAME_IT, Header
from freeriding.files.graphs.listing import refuse
from freeriding.files.headings import TOTAL
from freeriding.files.names import LOST, is_lost
from freeriding.files.omitted import Omitted
from freeriding.files.rows import Row


def sound(header: Header, separator: str, omitted: Omitted) -> list[Row]:
    if header.is_absent:
        rows = _bare_rows(header, separator, omitted)
    else:
        rows = _headed_rows(header, omitted)
    return _with_whole_names(list(rows), header.ends, omitted)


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


def _headed_rows(header: Header, omitted: Omitted) -> Iterator[Row]:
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
        if fault := faults.get(pair[0]) or faults.get(pair[1]):
            refuse(row, fault)
        if lost.intersection(pair):
            omitted.bad(row.line, LOST.format(min(lost.intersection(pair))))
        else:
            whole.append(row)
    return whole
