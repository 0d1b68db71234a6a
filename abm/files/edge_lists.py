"""Edge lists and adjacency matrices, which look much alike and say little of themselves."""

import ast
import re
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from freeriding.errors import FreeridingError, some
from freeriding.files import numbers
from freeriding.files.links import Link, Listing, terms_of
from freeriding.files.rows import WORKBOOKS, Row, read_rows, read_text, split, suffix
from freeriding.files.table import plain
from freeriding.network import TERMS

ENDS = [
    ("observer", "observed"),
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("u", "v")),
    *(("fromnodeid", "tonodeid"), ("sourceid", "targetid"), ("source", "destination")),
    *(("node1", "node2"), ("id1", "id2"), ("v1", "v2"), ("ego", "alter"), ("sender", "receiver")),
]
_COMMENT = re.compile(r"^[ \t]*(?:#|%|//)(?![^\s,;]*[,;]\S)(.*)$", re.MULTILINE)  # not "#tag,x"
_ATTRIBUTES = re.compile(r"[ \t,;](\{(?:'\w+': .*)?\})$", re.MULTILINE)  # networkx writes these


def read(path: Path, limit: int, encoding: str | None) -> Listing:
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

    header, body = _named_header(rows, comments)
    if header is None and (listing := _matrix(rows)):
        listing.form = f"a matrix; {found.form}{listing.form}"
        return listing
    if header is None:
        header, body = _unnamed_header(rows, found.separator)
    links = _links(path, header, body, found.separator, _stated(comments))
    for i, link in enumerate(links):
        if link.line in extras:
            links[i] = link._replace(terms=terms_of(ast.literal_eval(extras[link.line]).items()))
    return Listing(links, form=f"an edge list; {found.form}")


def _refuse(row: Row, problem: str) -> NoReturn:
    raise FreeridingError(f"line {row.line}: {problem}")


def _ends(cells: list[str]) -> tuple[int, int] | None:
    names = [plain(cell) for cell in cells]
    return next(((names.index(u), names.index(v)) for u, v in ENDS if {u, v} <= set(names)), None)


def _named_header(rows: list[Row], comments: list[str]) -> tuple[list[str] | None, list[Row]]:
    """A header with usual names, below any titles. If those recur, they are agents' names."""
    for i, row in enumerate(rows[:20]):
        if ends := _ends(row.cells):
            body = [other for other in rows[i + 1 :] if other.cells != row.cells]
            names = {row.cells[end] for end in ends}
            titles = all(
                sum(map(bool, above.cells)) < 2 or len(above.cells) != len(row.cells)
                for above in rows[:i]
            )
            if (titles or plain(row.cells[ends[0]]) in ("observer", "source")) and not any(
                names.intersection(other.cells) for other in body
            ):
                return row.cells, body
    for comment in comments:  # as SNAP and NumPy write a header
        cells = re.split(r"[\s,;|]+", comment.strip())
        if _ends(cells) in ((0, 1), (1, 0)) and len(cells) == len(rows[0].cells):
            return cells, rows
    return None, rows


def _unnamed_header(rows: list[Row], separator: str) -> tuple[list[str], list[Row]]:
    """The first row is a header if it is words above numbers."""
    while len(rows) > 1 and _is_title(rows[0], rows[1:]):
        rows = rows[1:]
    first, rest = rows[0], rows[1:]
    width = len(first.cells)
    if not any(first.cells[1:]):
        _refuse(first, "a link needs two names, and this has one.")
    start = int(first.cells[0] == "" and width > 2)  # pandas and R write an unnamed index first
    degree = Counter(name for row in rest for name in row.cells[start : start + 2])
    apart = bool(rest) and not any(name in degree for name in first.cells[start : start + 2])
    words_above_numbers = any(
        not numbers.is_number(cell)
        and all(numbers.is_number("".join(row.cells[i : i + 1])) for row in rest[:1000])
        for i, cell in enumerate(first.cells)
    )
    has_terms = any(plain(cell) in TERMS for cell in first.cells)
    if start or (apart and (words_above_numbers or has_terms)):
        if rest and separator == " " and len(rest[0].cells) != width:  # a title of several words
            return _unnamed_header(rest, separator)
        if has_terms and any(plain(cell) in TERMS for cell in first.cells[: start + 2]):
            _refuse(first, "the header lacks a column for one end of the links.")
        return [*[""] * start, "source", "target", *first.cells[start + 2 :]], rest
    lone_pairs = any(all(degree[name] == 1 for name in row.cells[:2]) for row in rest)
    if apart and not lone_pairs and not any(map(numbers.is_number, first.cells[:2])):
        _refuse(
            first,
            f"{some(first.cells)} could be a header or a link. "
            "Begin the file with the header source, target.",
        )
    for row in rest:
        if len(row.cells) != width:
            _refuse(row, f"{len(row.cells)} cells, where {width} were expected.")
    for row in rows if separator == " " and width > 2 else ():
        if not all(map(numbers.is_number, row.cells[2:])):
            _refuse(row, "spaces seem both to separate names and to stand within them. Use commas.")
    return ["source", "target", *[""] * (width - 2)], rows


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
    return None


def _links(
    path: Path, header: list[str], body: list[Row], separator: str, stated: bool | None
) -> list[Link]:
    if not body:
        raise FreeridingError("it has a header, but no links below it.")
    names, (u, v) = [plain(cell) for cell in header], _ends(header) or (0, 1)
    stated = True if names[u] == "observer" else stated
    numbered = len({row.cells[0] for row in body}) == len(body)
    if numbered and all(len(row.cells) == len(header) + 1 and row.cells[-1] for row in body):
        body = [Row(row.line, row.cells[1:]) for row in body]  # R's header omits its row names
    if plain(body[-1].cells[0]) == "total" and not all(body[-1].cells[:2]):
        body = body[:-1]
    named = max(i + 1 for i, name in enumerate(names) if name)
    width = max(named, min(len(header), len(body[0].cells)))
    for row in body:
        if len(row.cells) < width or any(row.cells[len(header) :]):
            _refuse(row, f"{len(row.cells)} cells, where {width} were expected.")
        if not row.cells[u]:
            _refuse(row, "the link's first name is blank.")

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
            cells[v] or cells[u],  # a name alone is an agent with no links
            terms_of(terms[line].items()) if terms else {},
            {"directed": True, "undirected": False}.get(kinds.get(line, ""), stated),
            line,
        )
        for line, cells in body
    ]


def _matrix(rows: list[Row]) -> Listing | None:
    """The rows as an adjacency matrix, in which a row observes a column; None if they are not."""
    while len(rows) > 2 and _is_title(rows[0], rows[1:]):
        rows = rows[1:]
    head, rest, width = (
        rows[0].cells,
        rows[1:],
        len(rows[-1].cells if len(rows) < 2 else rows[1].cells),
    )
    labels = [row.cells[0] for row in rest]

    def numeric(block: list[Row], start: int) -> bool:
        return all(_is_entry(cell) for row in block[:50] for cell in row.cells[start:])

    if width > 2 and numeric(rest, 1) and len(head) in (width, width - 1):
        columns = head[-(width - 1) :]
        cornered = len(head) < width or not head[0] or not numbers.is_number(head[0])
        named = (
            cornered
            and set(labels) <= set(columns)
            and not (head[0] in labels and len(head) == width)
        )
        if named or ((not head[0] or len(head) < width) and len(rest) == len(columns)):
            return _entries(rest, 1, labels, columns if set(labels) & set(columns) else labels)
    if len(head) == len(rest) == width > 1 and numeric(rest, 0):
        counted = head == [str(i) for i in range(width)] and all(
            _entry(r.cells[i]) == 0 for i, r in enumerate(rest)
        )
        if (counted and width > 2) or (
            not numeric(rows[:1], 0) and all(_entry(r.cells[i]) == 0 for i, r in enumerate(rest))
        ):
            return _entries(rest, 0, head, head)
    if width > 2 and numeric(rows, 0):
        binary = all(_entry(cell) in (0, 1) for row in rows[:50] for cell in row.cells[:2])
        hollow = len(rows) == width and all(
            _entry("".join(r.cells[i : i + 1])) == 0 for i, r in enumerate(rows)
        )
        if hollow and not binary and width == 3:
            _refuse(rows[0], "this could be a matrix or an edge list. Add a header of names.")
        if hollow or (binary and len(rows) > 2) or (width > 4 and len(rows) <= width):
            names = [str(i) for i in range(width)]
            return _entries(rows, 0, names[: len(rows)] + [""] * (len(rows) - width), names)
    return None


def _is_entry(cell: str) -> bool:
    return cell.lower() in ("true", "false") or numbers.is_number(cell)


def _entry(cell: str) -> float:
    """1 for a link, 0 for none or a blank, and 2 for a link of another weight."""
    if cell.lower() in numbers.BLANKS or cell.lower() == "false":
        return 0
    value = 1 if cell.lower() == "true" else numbers.number(cell.replace(",", "."))
    return value if value in (0, 1) else 2


def _entries(rows: list[Row], start: int, names: list[str], columns: list[str]) -> Listing:
    for row in rows:
        if len(row.cells) - start != len(columns):
            _refuse(
                row, f"{len(row.cells) - start} entries, in a matrix of {len(columns)} columns."
            )
    if len(rows) != len(columns) or sorted(names) != sorted(set(columns)):
        _refuse(rows[-1], f"the matrix's {len(rows)} rows do not match its {len(columns)} columns.")
    cells = pd.DataFrame([row.cells[start:] for row in rows], names, columns, object)[names]
    codes, texts = pd.factorize(cells.to_numpy().ravel())
    for text in texts:
        if not _is_entry(text):
            _refuse(
                next(row for row in rows if text in row.cells[start:]), f"{text!r} is not a number."
            )
    linked = np.array([_entry(text) != 0 for text in texts])[codes].reshape(cells.shape)
    listing = from_matrix(names, *np.nonzero(linked))
    missing = np.isin(texts, ["NA", "NaN", "nan", "N/A"])[codes].sum()
    listing.form = f"; {missing:,} missing entries taken as no link" if missing else ""
    return listing


def from_matrix(names: list[str], rows: np.ndarray, columns: np.ndarray) -> Listing:
    pairs = list(zip(rows.tolist(), columns.tolist(), strict=True))
    directed = set(pairs) != {pair[::-1] for pair in pairs}
    links = [Link(names[i], names[j], {}, directed) for i, j in pairs]
    reason = "with each row observing its columns" if directed else "since it is symmetric"
    return Listing(links, {name: {} for name in names}, reason=reason)
