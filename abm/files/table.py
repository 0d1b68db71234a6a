"""The columns that a scenario wants from a user's table, as text or as numbers."""

import itertools
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd

from freeriding.errors import FreeridingError, some, unknown
from freeriding.files import columnar, numbers
from freeriding.files.rows import Row, read_rows, suffix

MAX_BYTES = 1_000_000_000
TITLE_ROWS = 100  # how far down to look for the header
_TOTAL = re.compile(r"(grand |sub)?totals?( results?| of \d+ \w+)?", re.IGNORECASE)
_LABELLED_TOTAL = re.compile(r"totals?:", re.IGNORECASE)  # "Total: Search network"


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


class Table:
    """A user's table. Its header is the first row that names two of the `known` columns.

    Only those columns are kept. Rows are indexed by their lines in the file. A file with no header
    takes the names `headerless`, if a row's cell under the last of them is a number.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        known: Collection[str],
        *,
        headerless: Sequence[str] = (),
        encoding: str | None = None,
    ) -> None:
        self.path, self.totals = Path(path), 0
        wanted = set(map(plain, known))
        if suffix(self.path) in columnar.FORMS:
            self._separator, self.form = "", columnar.FORMS[suffix(self.path)]
            self.header, self._cells = columnar.read(self.path, lambda name: plain(name) in wanted)
        else:
            rows, self._separator, self.form = read_rows(self.path, MAX_BYTES, encoding)
            self.header, rows = self._find_header(rows, wanted, headerless)
            self._cells = self._read(rows, [name for name in self.header if plain(name) in wanted])
        if self._cells.empty and len(self._cells.columns):
            raise FreeridingError(f"{self.path} has a header, but no rows below it.")

    def matching(self, usual: Collection[str]) -> list[str]:
        """The columns that go by any of these names."""
        names = set(map(plain, usual))
        return [column for column in self._cells if plain(column) in names]

    def column(self, parameter: str, usual: Collection[str], chosen: str | None = None) -> str:
        """The one column that the user chose through `parameter`, or that has a usual name."""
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
        return self._cells[column]

    def numbers(self, columns: Sequence[str], *, whole: bool = False) -> pd.DataFrame:
        """Numbers, with NaN for a blank."""
        return numbers.parse(self._cells[list(columns)], self.path, self._separator, whole=whole)

    def _find_header(
        self, rows: Iterator[Row], wanted: set[str], headerless: Sequence[str]
    ) -> tuple[list[str], Iterator[Row]]:
        top: list[Row] = []
        for row in itertools.islice(rows, TITLE_ROWS):
            if sum(plain(cell) in wanted for cell in row.cells if not cell.isdigit()) >= 2:
                return row.cells, rows
            top.append(row)
        widest = max((row.cells for row in top), key=len, default=[])
        size = len(headerless)
        data = list(itertools.dropwhile(lambda row: sum(map(bool, row.cells)) < size, top))
        if size and data and numbers.is_number(data[0].cells[size - 1]):
            if [cell for cell in data[0].cells if cell][:size] == list(map(str, range(size))):
                raise FreeridingError(
                    f"{self.path}, line {data[0].line}: this could be pandas' header or a row. "
                    "Begin the file with the columns' names."
                )
            self.form += f", with no header, taken as {', '.join(headerless)}"
            rest = map(str, range(size + 1, len(data[0].cells) + 1))
            return [*headerless, *rest], itertools.chain(data, rows)
        raise FreeridingError(
            f"No row of {self.path} names the columns that are needed; the likeliest header is: "
            f"{some(widest)}. Rename the columns, or name them in the scenario's parameters."
        )

    def _read(self, rows: Iterator[Row], columns: list[str]) -> pd.DataFrame:
        if len(set(columns)) < len(columns):
            twice = next(name for name in columns if columns.count(name) > 1)
            raise FreeridingError(f"{self.path} has two columns named {twice}.")
        places = [self.header.index(name) for name in columns]
        width = max(i for i, name in enumerate(self.header) if name) + 1
        lines: list[int] = []
        kept: list[list[str]] = [[] for _ in columns]
        for line, cells in rows:
            if cells == self.header or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if _is_total(cells, width):
                self.totals += 1
                continue
            if len(cells) < width or any(cells[len(self.header) :]):
                raise FreeridingError(
                    f"{self.path}, line {line}: {len(cells)} cells, but the header has {width}."
                )
            lines.append(line)
            last = cells
            for column, place in zip(kept, places, strict=True):
                column.append(sys.intern(cells[place]))
        table = pd.DataFrame(dict(zip(columns, kept, strict=True)), index=lines, dtype=object)
        if lines and _TOTAL.fullmatch(last[0]):
            self.totals += 1
            return table.iloc[:-1]
        return table


def _is_total(cells: list[str], width: int) -> bool:
    """A restaurant may be called Total, so above the last row the word needs a blank beside it."""
    label = cells[1] if cells[0] in ("", "--") and len(cells) > 1 else cells[0]
    has_blank = len(cells) < width or "" in cells[:width]
    return bool(_LABELLED_TOTAL.match(label) or (has_blank and _TOTAL.fullmatch(label)))
