"""Delimited text or a workbook, as rows of cells."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import clevercsv
from python_calamine import CalamineSheet, CalamineWorkbook

from freeriding.errors import FreeridingError, some
from freeriding.files.omitted import Omitted
from freeriding.files.text import check_size, suffix

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_SENTENCE = re.compile(r"©|:\s|(\S+\s+){4}\S")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Rows(NamedTuple):
    rows: Iterator[Row]  # those that hold anything, with their cells stripped
    separator: str  # empty where cells are not text, and numbers have one form
    form: str  # what was detected, in words


def split(text: str, encoding: str, omitted: Omitted) -> Rows:
    separator, lines = _separator(text), _lines(text)
    form = f"{encoding}, separated by {(SEPARATORS | {' ': 'spaces'}).get(separator, separator)}"
    if separator == "::":
        lines, separator = (line.replace("::", "\t") for line in lines), "\t"
    elif separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    return Rows(_cells(lines, separator, omitted), separator, form)


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".+\n?|\n", text))


def _separator(text: str) -> str:
    """What stands within quotes separates nothing, and titles have no say."""
    top = _QUOTED.sub('"x"', "".join(itertools.islice(_lines(text), 300)))
    sample = [line for line in _lines(top) if line.strip()]
    sample = [line for line in sample if line.lstrip()[0] not in "#%"] or sample

    def is_usual(mark: str) -> bool:
        marked = [mark in line.strip() for line in sample]
        below_titles = marked[marked.index(True) :] if sum(marked) > 1 else marked
        return any(marked) and 2 * sum(marked) >= len(below_titles)

    if is_usual("::"):
        return "::"
    marks = list(filter(is_usual, SEPARATORS))
    # Tabs on some lines and spaces on others
    mixed = len({len(line.split()) for line in sample}) == 1 < len({s.count("\t") for s in sample})
    if not marks or mixed:
        return " "
    table = "".join(line for line in sample if any(mark in line for mark in marks))
    dialect = clevercsv.Detector().detect(table, delimiters=marks)
    return (dialect and dialect.delimiter) or " "


def _cells(lines: Iterator[str], separator: str, omitted: Omitted) -> Iterator[Row]:
    # A space after a closing quote is harmless, but a strict reader refuses it.
    padded = re.compile(f'" +(?={re.escape(separator)}|$)')
    taken: list[str] = []  # the lines of the row being read
    again: deque[str] = deque()

    def source() -> Iterator[str]:
        while (text := again.popleft() if again else next(lines, None)) is not None:
            taken.append(text)
            yield padded.sub('"', text) if '" ' in text else text

    line = 1
    while True:
        try:
            for cells in csv.reader(
                source(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                if separator == "\t" and len(taken) > 1 and _are_rows(taken, len(cells)):
                    raise csv.Error
                if any(stripped := [cell.strip() for cell in cells]):
                    yield Row(line, stripped)
                line += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if separator == "\t":  # between tabs, a quote is often just a character
                yield Row(line, [cell.strip() for cell in taken[0].split("\t")])
            else:
                omitted.bad(line, f"a quotation is broken ({error}).")
            # An open quote swallows the good rows after it, so those are read again.
            again.extendleft(reversed(taken[1:]))
            line += 1
            taken.clear()


def _are_rows(lines: list[str], width: int) -> bool:
    """Whether lines that quotes would join are each a whole row."""
    return width > 1 and all(line.count("\t") == width - 1 for line in lines if line.strip())


def without_footer(rows: Iterable[Row], omitted: Omitted) -> Iterator[Row]:
    """A footer is a run of lines at the end, each of which holds one sentence."""
    held: list[Row] = []
    for row in rows:
        if not any(row.cells[1:]) and _SENTENCE.search(row.cells[0]):
            held.append(row)
            continue
        if held:
            yield from held
            held.clear()
        yield row
    omitted.add("are a footer", len(held))


def sheet(path: Path, limit: int) -> Rows:
    """The workbook's fullest sheet."""
    check_size(path, limit // 10)  # it is zipped
    merges = suffix(path) != ".ods"  # calamine cannot see them there
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(n, load_merged_cells=merges) for n in book.sheet_names]
        fullest = max(sheets, key=lambda each: each.height * each.width)
        values = _unmerged(fullest) if merges else fullest.to_python(skip_empty_area=False)
    except Exception as error:  # calamine's own errors share no base with Python's
        raise FreeridingError(f"Cannot read {path} as a workbook: {error}.") from None
    others = [each.name for each in sheets if each is not fullest and each.height]
    form = f"sheet {fullest.name}" + (f", the fullest; not {some(others)}" if others else "")
    cells = (list(map(_shown, row)) for row in values)
    return Rows((Row(*row) for row in enumerate(cells, 1) if any(row[1])), "", form)


def _unmerged(sheet: CalamineSheet) -> list[list[Any]]:
    """A label that is merged down several rows belongs to each. A count would be counted twice."""
    values = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in values[top + 1 : bottom + 1]:
            if column < len(row) and (column == 0 or isinstance(values[top][column], str)):
                row[column] = values[top][column]
    return values


def _shown(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
