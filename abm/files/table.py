"""The columns that a scenario wants from a user's table, as text or as numbers."""

import itertools
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from freeriding.errors import FreeridingError, some, unknown
from freeriding.files import columnar, names, numbers
from freeriding.files.names import plain
from freeriding.files.omitted import Omitted
from freeriding.files.rows import WORKBOOKS, Row, sheet, split, without_footer
from freeriding.files.text import read_text, suffix

MAX_BYTES = 1_000_000_000
TITLE_ROWS = 100  # how far down to look for the header
_TOTAL = re.compile(r"(grand |sub|overall )?totals?( results?| of \d+ \w+)?", re.IGNORECASE)
# Google's "Total: Search network", and Meta's "Results from 12 ads"
_LABELLED_TOTAL = re.compile(r"totals?:|results from [\d,]+ (ads?|ad sets?|campaigns?)$", re.I)


class Table:
    """A user's table. Its header is the first row that names two of the `known` columns.

    Only those columns are kept. Rows are indexed by their lines in the file. A file with no header
    takes the names `headerless`, if a row's cell under the last of them is a number; its columns
    can also be chosen by position. `omitted` counts the rows that are left out.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        known: Collection[str],
        *,
        headerless: Sequence[str] = (),
        encoding: str | None = None,
        skip_bad_rows: bool = False,
    ) -> None:
        self.path, self.has_header = Path(path), True
        self.omitted = Omitted(self.path, skip_bad_rows)
        wanted, ending = set(map(plain, known)), suffix(self.path)
        if ending in columnar.FORMS:
            self._separator, self.form = "", columnar.FORMS[ending]
            self.header, self._cells = columnar.read(
                self.path, lambda name: plain(name) in wanted, encoding, self.omitted
            )
        else:
            rows, self._separator, self.form = (
                sheet(self.path, MAX_BYTES)
                if ending in WORKBOOKS
                else split(*read_text(self.path, MAX_BYTES, encoding), self.omitted)
            )
            self.header, rows = self._find_header(rows, wanted, headerless)
            if not self.has_header:
                wanted.update(map(plain, headerless))
            self._cells = self._read(rows, [name for name in self.header if plain(name) in wanted])
        if not len(self._cells):
            raise FreeridingError(f"{self.path} has no rows below a header. {self.omitted or ''}")

    def matching(self, usual: Collection[str]) -> list[str]:
        """The columns that go by any of these names."""
        wanted = set(map(plain, usual))
        return [column for column in self._cells if plain(column) in wanted]

    def column(self, parameter: str, usual: Collection[str], chosen: str | None = None) -> str:
        """The one column that the user chose through `parameter`, or that has a usual name."""
        if chosen is not None and not self.has_header:
            chosen = {str(i): name for i, name in enumerate(self.header, 1)}.get(chosen, chosen)
        found = self.matching(usual if chosen is None else [chosen])
        if len(found) == 1:
            return found[0]
        if chosen is not None and not found:
            raise FreeridingError(f"{self.path}: {unknown('column', chosen, self.header)}")
        if chosen in found:
            return str(chosen)
        problem = f"several columns that could be it: {some(found)}"
        if not found:
            problem = f"no column with a usual name for it, only {some(self.header)}"
        raise FreeridingError(f"Set {parameter} to a column's name. {self.path} has {problem}.")

    def text(self, column: str) -> pd.Series:
        """The rows that are left, with one spelling for names that look the same."""
        codes, texts = pd.factorize(self._cells[column])
        cleaned = pd.Series(map(names.clean, texts), dtype=object)
        return pd.Series(cleaned.to_numpy()[codes], self._cells.index, object)

    def numbers(self, columns: Sequence[str], *, whole: bool = False) -> pd.DataFrame:
        """Numbers, with NaN for a blank. A bad row that is skipped leaves the whole table."""
        cells = self._cells[list(columns)]
        values = numbers.parse(cells, self._separator, self.omitted, whole=whole)
        if len(values) < len(cells):
            self._cells = self._cells.loc[values.index]
        return values

    def account(self, used: Collection[str], labels: Iterable[str]) -> str:
        """What was left out, and which of these labels may be one that was typed in two ways."""
        unused = [name for name in self.header if name and name not in used]
        dropped = [f"Columns not used: {some(unused, 8)}."] if unused else []
        return " ".join([str(self.omitted), *dropped, *names.look_alikes(labels)])

    def _find_header(
        self, rows: Iterator[Row], wanted: set[str], headerless: Sequence[str]
    ) -> tuple[list[str], Iterator[Row]]:
        top: list[Row] = []
        for row in itertools.islice(rows, TITLE_ROWS):
            named = {plain(cell) for cell in row.cells if not cell.isdigit()} & wanted
            if len(named) >= 2 and not _is_data(row, top):
                self.omitted.add("are titles", len(top))
                return row.cells, rows
            top.append(row)
        size = len(headerless)
        data = list(itertools.dropwhile(lambda row: _filled(row) < size, top))
        start = min(map(_margin, data), default=0)
        if size and data and numbers.is_number(data[0].cells[start + size - 1]):
            first = data[0].cells
            is_counted = all(row.cells[0] == str(i) for i, row in enumerate(data))
            if [cell for cell in first if cell][:size] == list(map(str, range(size))):
                doubt = "this could be pandas' header or a row"
            elif is_counted and len(first) > size and len(data) > 2:
                doubt = "the first column may only number the rows"
            else:
                self.has_header = False
                self.form += f", with no header, taken as {', '.join(headerless)}"
                self.omitted.add("are titles", len(top) - len(data))
                rest = map(str, range(start + size + 1, len(first) + 1))
                return [*[""] * start, *headerless, *rest], itertools.chain(data, rows)
            raise FreeridingError(
                f"{self.path}, line {data[0].line}: {doubt}. Begin the file with a header."
            )
        widest = max((row.cells for row in top), key=lambda c: sum(map(bool, c)), default=[])
        raise FreeridingError(
            f"No row of {self.path} names the columns that are needed; the likeliest header is: "
            f"{some(widest)}. Rename the columns, or name them in the scenario's parameters."
        )

    def _read(self, rows: Iterator[Row], columns: list[str]) -> pd.DataFrame:
        if len(set(columns)) < len(columns):
            twice = next(name for name in columns if columns.count(name) > 1)
            raise FreeridingError(f"{self.path} has two columns named {twice}.")
        places = [self.header.index(name) for name in columns]
        lines: list[int] = []
        kept: list[list[str]] = [[] for _ in columns]
        for line, cells in self._body(rows):
            lines.append(line)
            for column, place in zip(kept, places, strict=True):
                column.append(sys.intern(cells[place]))
        table = pd.DataFrame(dict(zip(columns, kept, strict=True)), index=lines, dtype=object)
        if lines and _TOTAL.fullmatch(cells[0]):
            self.omitted.add("are totals")
            return table.iloc[:-1]
        return table

    def _body(self, rows: Iterator[Row]) -> Iterator[Row]:
        """The rows that fit the header."""
        width = max(i for i, name in enumerate(self.header) if name) + 1
        for row in without_footer(rows, self.omitted):
            cells = row.cells
            if cells == self.header:
                self.omitted.add("repeat the header")
            elif _is_total(cells, width):
                self.omitted.add("are totals")
            elif cells[0].startswith("#") and not any(cells[1:]):
                self.omitted.add("are comments")
            elif len(cells) < width or any(cells[len(self.header) :]):
                self.omitted.bad(row.line, f"{len(cells)} cells, but the header has {width}.")
            else:
                yield row


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _margin(row: Row) -> int:
    return next(i for i, cell in enumerate(row.cells) if cell)


def _is_data(row: Row, above: list[Row]) -> bool:
    """A row with a number, below one that is as full, is no header whatever its words are."""
    has_number = any(cell and numbers.is_number(cell) for cell in row.cells)
    return has_number and any(_filled(other) >= _filled(row) for other in above)


def _is_total(cells: list[str], width: int) -> bool:
    """A restaurant may be called Total, so above the last row the word needs a blank beside it."""
    label = cells[1] if cells[0] in ("", "-", "--") and len(cells) > 1 else cells[0]
    has_blank = len(cells) < width or "" in cells[:width]
    return bool(_LABELLED_TOTAL.match(label) or (has_blank and _TOTAL.fullmatch(label)))
