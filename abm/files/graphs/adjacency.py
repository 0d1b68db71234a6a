"""Adjacency lists, in which each line has a node and then its neighbours."""

import re

from freeriding.files.graphs.listing import Link, Listing, refuse
from freeriding.files.names import clean
from freeriding.files.rows import Row


def read(text: str, encoding: str) -> Listing:
    listing = Listing(f"an adjacency list; {encoding}")
    separator = next((mark for mark in ";,\t" if mark in text), None)
    # Some write a colon after the node, as in 1: 2 3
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
