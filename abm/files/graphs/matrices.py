"""Adjacency matrices, in which a row observes a column."""

import io
import re

import numpy as np
import pandas as pd

from freeriding import checks
from freeriding.errors import FreeridingError, some
from freeriding.files.graphs import weights
from freeriding.files.graphs.listing import NODE_BYTES, Link, Listing, refuse
from freeriding.files.headings import TOTAL
from freeriding.files.names import BLANK_MARKS, plain
from freeriding.files.rows import Row

WIDE = 5  # columns of numbers, which no edge list of about as many rows has
_TWO_MODES = "A two-mode table, of people by events, is not read."


def read(rows: list[Row]) -> Listing | None:
    """The rows as a matrix, with or without labels on either side; None if they are not one."""
    width = len(rows[1].cells) if rows[1:] else 0
    if width < 2 or not _numeric(rows[1:], 1):
        return None
    inner = _without_totals(rows)
    if listing := _labelled_twice(inner):
        listing.notes += ["Left out the totals."] if inner != rows else []
        return listing
    if _numeric(rows[1:], 0) and len(rows[0].cells) == width:
        listing = _labelled_above(rows) or _unlabelled(rows)
    start = 0 if _is_entry(rows[1].cells[0]) else 1
    if not listing and WIDE <= width >= len(rows) / 2 and _numeric(rows[1:], start):
        refuse(rows[-1], f"this looks like a matrix, but has {len(rows)} rows of {width} cells.")
    return listing


def _without_totals(rows: list[Row]) -> list[Row]:
    """A pivot table ends in a row and a column of sums, which Excel, R and pandas name so."""

    def is_total(label: str) -> bool:
        return label in ("Sum", "All") or bool(TOTAL.fullmatch(label))

    if is_total(rows[0].cells[-1]):
        rows = [Row(line, cells[:-1] or [""]) for line, cells in rows]
    return rows[:-1] if len(rows) > 2 and is_total(rows[-1].cells[0]) else rows


def _labelled_twice(rows: list[Row]) -> Listing | None:
    """Labels stand above and on the left. R leaves out the corner between them."""
    head, rest = rows[0].cells, rows[1:]
    width, labels = len(rest[0].cells), [row.cells[0] for row in rest]
    if width < 3 or len(head) not in (width, width - 1):
        return None
    if len(set(labels)) >= width:  # It is a list, with more names than a matrix has columns.
        return None
    # R writes the column of Ann Lee as Ann.Lee, and that of 12 as X12.
    spellings = {prefix + plain(name): name for prefix in ("x", "") for name in labels}
    spellings |= {name: name for name in labels}
    columns = [spellings.get(c) or spellings.get(plain(c), c) for c in head[1 - width :]]
    is_blank = len(head) < width or not head[0]
    has_corner = is_blank or (not _is_entry(head[0]) and head[0] not in labels)
    distinct = len(set(labels)) == len(labels) and len(set(columns)) == len(columns)
    if set(labels) <= set(columns) and (has_corner or (width > WIDE and distinct)):
        return _entries(rest, 1, labels, columns)
    if len(rest) == len(columns) and (is_blank or (has_corner and width >= WIDE)):
        # Labels that only count, as V1, V2, V3, leave the order to match the two sides.
        by_order = set(labels).isdisjoint(columns) and (_counts(labels) or _counts(columns))
        return _entries(rest, 1, labels, labels if by_order else columns)
    return None


def _labelled_above(rows: list[Row]) -> Listing | None:
    head, rest = rows[0].cells, rows[1:]
    is_header = not _numeric(rows[:1], 0) or (len(head) > 2 and _counts(head))
    if is_header and len(rest) == len(head) and (len(head) >= WIDE or _looks_so(rest)):
        return _entries(rest, 0, head, head)
    return None


def _unlabelled(rows: list[Row]) -> Listing | None:
    """A small square of numbers could also be a few links with their weights."""
    head = rows[0].cells
    if len(head) < 3 or not _numeric(rows[:1], 0):
        return None
    if {"0", "0.1", "0.2"} <= set(head) and not any("." in cell for cell in rows[1].cells):
        refuse(rows[0], "pandas seems to have taken this row for a header, and renamed its zeros.")
    is_square = len(rows) == len(head)
    ends_are_bits = len(rows) > 2 and all(_is_bit(c) for row in rows[:50] for c in row.cells[:2])
    if ends_are_bits or (is_square and (len(head) >= WIDE or (len(head) == 4 and _looks_so(rows)))):
        names = [str(i) for i in range(len(head))]
        return _entries(rows, 0, names, names)
    if is_square and (len(head) == 4 or _looks_so(rows)):
        refuse(rows[0], "this could be a matrix or an edge list. Add a header of names.")
    return None


def _counts(labels: list[str]) -> bool:
    digits = [re.sub(r"^\D+", "", label) for label in labels]
    return digits in ([str(i + start) for i in range(len(labels))] for start in (0, 1))


def read_market(text: str) -> list[Listing]:
    from scipy import io as scipy_io
    from scipy import sparse

    # Network Repository's copies begin with one % too few.
    text = re.sub(r"\A\s*%+MatrixMarket", "%%MatrixMarket", text)
    text += "\n"  # SciPy can crash on a last line that has no end
    if match := re.search(r"^[^%\n]*,.*", text, re.MULTILINE):  # it would read 0,5 as 0
        raise FreeridingError(f"write a decimal point, not a comma, in {match[0]!r}.")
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
    hollow = not any(_is_link("".join(row.cells[i : i + 1])) for i, row in enumerate(rows))
    return hollow or all(_is_bit(cell) for row in rows for cell in row.cells)


def _numeric(rows: list[Row], start: int) -> bool:
    return all(map(_is_entry, {cell for row in rows[:20] for cell in row.cells[start:]}))


def _is_entry(cell: str) -> bool:
    return weights.size(cell) is not None


def _is_link(cell: str) -> bool:
    return abs(weights.size(cell) or 0) > 0


def _is_bit(cell: str) -> bool:
    return _is_entry(cell) and (weights.size(cell) == 1 or not _is_link(cell))


def _entries(rows: list[Row], start: int, names: list[str], columns: list[str]) -> Listing:
    for row in rows:
        if len(row.cells) - start != len(columns):
            refuse(row, f"{len(row.cells) - start} entries, in a matrix of {len(columns)} columns.")
    if len(rows) != len(columns) or sorted(names) != sorted(set(columns)):
        odd = some(map(repr, sorted(set(names) ^ set(columns))), 5)
        problem = f"the matrix's {len(rows)} rows do not match its {len(columns)} columns."
        refuse(rows[-1], problem + (f" On one side only: {odd}. {_TWO_MODES}" if odd else ""))
    cells = pd.DataFrame([row.cells[start:] for row in rows], names, columns, object)[names]
    codes, texts = pd.factorize(cells.to_numpy().ravel())
    for text in texts:
        if not _is_entry(text):
            refuse(next(r for r in rows if text in r.cells[start:]), f"{text!r} is not a number.")
    linked = np.array([_is_link(text) for text in texts])[codes].reshape(cells.shape)
    listing = _listing(names, *np.nonzero(linked))
    if missing := np.isin(texts, list(BLANK_MARKS))[codes].sum():
        listing.notes.append(f"Took {missing:,} missing entries as no link.")
    return listing
