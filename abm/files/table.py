"""The columns that a scenario wants from a user's table, as text or as numbers."""

import math
import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd
from babel.numbers import parse_decimal

from freeriding.errors import FreeridingError, some, unknown
from freeriding.files.rows import Row, read_rows

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--"}
LOCALES = {"en_US": "decimal points", "de_DE": "decimal commas"}
TITLE_ROWS = 100  # how far down to look for the header
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean)\s*($|:)", re.IGNORECASE)


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


class Table:
    """A user's table. Its header is the first row that names two of the `known` columns.

    Only those columns are kept. Rows are indexed by their lines in the file.
    """

    def __init__(
        self, path: str | os.PathLike[str], known: Collection[str], *, encoding: str | None = None
    ) -> None:
        self.path = Path(path)
        rows, self._separator, self.form = read_rows(self.path, encoding)
        wanted = set(map(plain, known))
        self.header = self._find_header(rows, wanted)
        self.totals = 0
        self._cells = self._read(rows, [name for name in self.header if plain(name) in wanted])
        if self._cells.empty:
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

    def numbers(self, columns: Sequence[str]) -> pd.DataFrame:
        """Numbers, with NaN for a blank. One way of writing them must fit the whole file."""
        cells = self._cells[list(columns)]
        texts = pd.unique(cells.to_numpy().ravel())
        readings = [{text: _number(text, locale) for text in texts} for locale in LOCALES]
        fitting = [reading for reading in readings if None not in reading.values()]
        if not fitting:
            best = max(
                readings, key=lambda r: cells.isin([t for t in r if r[t] is not None]).sum().sum()
            )
            raise self._refusal(cells, [t for t in texts if best[t] is None], "is not a number")
        # Between commas, a comma in a number is seldom a decimal one.
        if len(fitting) > 1 and self._separator != ",":
            doubts = [t for t in texts if str(fitting[0][t]) != str(fitting[1][t])]
            if doubts:
                problem = "could have a decimal mark or a thousands separator"
                raise self._refusal(cells, doubts, problem)
        return cells.apply(lambda column: column.map(fitting[0])).astype(float)

    def _refusal(self, cells: pd.DataFrame, texts: list[str], problem: str) -> FreeridingError:
        line, column = cells.isin(texts).stack().idxmax()
        return FreeridingError(
            f"{self.path}, line {line}, column {column}: {cells.at[line, column]!r} {problem}."
        )

    def _find_header(self, rows: Iterator[Row], wanted: set[str]) -> list[str]:
        widest: list[str] = []
        for _, (_, cells) in zip(range(TITLE_ROWS), rows, strict=False):
            if sum(plain(cell) in wanted for cell in cells) >= 2:
                return cells
            widest = max(widest, cells, key=len)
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
            if _TOTAL.match(cells[0] or next(filter(None, cells))):
                self.totals += 1
                continue
            if len(cells) < width or any(cells[len(self.header) :]):
                raise FreeridingError(
                    f"{self.path}, line {line}: {len(cells)} cells, but the header has {width}."
                )
            lines.append(line)
            for column, place in zip(kept, places, strict=True):
                column.append(sys.intern(cells[place]))
        return pd.DataFrame(dict(zip(columns, kept, strict=True)), index=lines, dtype=object)


def _number(text: str, locale: str) -> float | None:
    if text.casefold() in BLANKS:
        return math.nan
    try:
        value = float(parse_decimal(text, locale, strict=True))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
