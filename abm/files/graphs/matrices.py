"""Adjacency matrices, in which a row observes a column."""

import io
import re

import numpy as np
import pandas as pd

from freeriding import checks
from freeriding.errors import FreeridingError, some
from freeriding.files.graphs import weights
from freeriding.files.graphs.listing import NODE_BYTES, Link, Listing, refuse
from freeriding.files.rows import Row

WIDE = 5  # columns of numbers, which no edge list of about as many rows has


def read(rows: list[Row]) -> Listing | None:
    """The rows as a matrix, with or without labels on either side; None if they are not one."""
    head, rest = rows[0].cells, rows[1:]
    width = len(rest[0].cells) if rest else 0
    if width < 2 or not _numeric(rest, 1):
        return None
    labels = [row.cells[0] for row in rest]

    if width > 2 and len(head) in (width, width - 1):
        columns = head[-(width - 1) :]
        by_case = {name.casefold(): name for name in labels}
        known = [
            by_case.get(name.casefold(), name) if name not in labels else name for name in columns
        ]
        blank = len(head) < width or not head[0]
        cornered = blank or (not _is_entry(head[0]) and head[0] not in labels)
        distinct = len(set(labels)) == len(labels) and len(set(columns)) == len(columns)
        if (cornered or (width > WIDE and distinct)) and set(labels) <= set(known):
            return _entries(rest, 1, labels, known)
        if len(rest) == len(columns) and (blank or (cornered and width >= WIDE)):
            return _entries(rest, 1, labels, known if set(labels) & set(known) else labels)

    if _numeric(rest, 0) and len(head) == width:
        counted = head in ([str(i + start) for i in range(width)] for start in (0, 1))
        labelled = not _numeric(rows[:1], 0) or (counted and width > 2)
        if labelled and len(rest) == width and (width >= WIDE or _looks_so(rest)):
            return _entries(rest, 0, head, head)
        names = [str(i) for i in range(width)]
        if width > 2 and _numeric(rows[:1], 0):
            binary = len(rows) > 2 and all(
                _entry(c) < 2 for row in rows[:50] for c in row.cells[:2]
            )
            square = len(rows) == width
            if binary or (square and (width >= WIDE or (width == 4 and _looks_so(rows)))):
                return _entries(rows, 0, names, names)
            if square and (width == 4 or _looks_so(rows)):
                refuse(rows[0], "this could be a matrix or an edge list. Add a header of names.")
    if (
        width >= WIDE
        and len(rows) <= 2 * width
        and _numeric(rest, 0 if _is_entry(labels[0]) else 1)
    ):
        refuse(rows[-1], f"this looks like a matrix, but has {len(rows)} rows of {width} cells.")
    return None


def read_market(text: str) -> list[Listing]:
    from scipy import io as scipy_io
    from scipy import sparse

    # Network Repository's copies begin with one % too few.
    text = re.sub(r"\A\s*%+MatrixMarket", "%%MatrixMarket", text)
    height, width, entries, *_ = scipy_io.mminfo(io.StringIO(text))
    if height != width:
        raise FreeridingError(f"the matrix is {height} by {width}, and must be square.")
    checks.fits_in_memory("This graph", (height + entries) * NODE_BYTES, "Check its size line.")
    matrix = sparse.coo_array(scipy_io.mmread(io.StringIO(text)))
    matrix.data = np.nan_to_num(matrix.data)
    listing = _listing([str(i + 1) for i in range(height)], *matrix.nonzero())
    listing.form = "Matrix Market"
    if zeros := np.count_nonzero(matrix.data == 0):
        listing.notes.append(f"Left out {zeros:,} entries of 0, as no link.")
    return [listing]


def _listing(names: list[str], rows: np.ndarray, columns: np.ndarray) -> Listing:
    pairs = list(zip(rows.tolist(), columns.tolist(), strict=True))
    directed = set(pairs) != {pair[::-1] for pair in pairs}
    links = [Link(names[i], names[j], {}, directed) for i, j in pairs if directed or i <= j]
    reason = "with each row observing its columns" if directed else "since it is symmetric"
    return Listing("a matrix", links, {name: {} for name in names}, reason=reason)


def _looks_so(rows: list[Row]) -> bool:
    """A small square is likely a matrix if it has no diagonal, or only zeros and ones."""
    hollow = not any(_entry("".join(row.cells[i : i + 1])) for i, row in enumerate(rows))
    return hollow or all(_entry(cell) < 2 for row in rows for cell in row.cells)


def _numeric(rows: list[Row], start: int) -> bool:
    return all(map(_is_entry, {cell for row in rows[:20] for cell in row.cells[start:]}))


def _is_entry(cell: str) -> bool:
    return weights.size(cell) is not None


def _entry(cell: str) -> int:
    """1 for a link, 0 for none or a blank, and 2 for a link of another weight."""
    value = weights.size(cell)
    return 2 if value is None else 1 if value == 1 else 2 if abs(value) > 0 else 0


def _entries(rows: list[Row], start: int, names: list[str], columns: list[str]) -> Listing:
    for row in rows:
        if len(row.cells) - start != len(columns):
            refuse(row, f"{len(row.cells) - start} entries, in a matrix of {len(columns)} columns.")
    if len(rows) != len(columns) or sorted(names) != sorted(set(columns)):
        odd = some(map(repr, sorted(set(names) ^ set(columns))), 5)
        problem = f"the matrix's {len(rows)} rows do not match its {len(columns)} columns."
        refuse(rows[-1], problem + (f" On one side only: {odd}." if odd else ""))
    cells = pd.DataFrame([row.cells[start:] for row in rows], names, columns, object)[names]
    codes, texts = pd.factorize(cells.to_numpy().ravel())
    for text in texts:
        if not _is_entry(text):
            refuse(next(r for r in rows if text in r.cells[start:]), f"{text!r} is not a number.")
    linked = np.array([_entry(text) != 0 for text in texts])[codes].reshape(cells.shape)
    listing = _listing(names, *np.nonzero(linked))
    if missing := np.isin(texts, ["NA", "NaN", "nan", "N/A"])[codes].sum():
        listing.notes.append(f"Took {missing:,} missing entries as no link.")
    return listing
