"""A file as text, or as rows of cells, however it was saved."""

import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import chardet
import clevercsv
import pandas as pd

from freeriding.errors import FreeridingError

ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods"


class Row(NamedTuple):
    line: int
    cells: list[str]


class Rows(NamedTuple):
    rows: Iterator[Row]  # those that hold anything, with their cells stripped
    separator: str  # empty where cells are not text, and numbers have one form
    form: str  # what was detected, in words


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_size(path: Path, limit: float) -> None:
    try:
        size = path.stat().st_size
    except OSError as error:
        raise FreeridingError(f"Cannot read {path}: {error.strerror}.") from None
    if size > limit:
        raise FreeridingError(
            f"{path} holds {size / 1e9:,.2f} GB, and the limit is {limit / 1e9:g} GB."
        )


def read_bytes(path: Path, limit: int) -> bytes:
    check_size(path, limit)
    try:
        if path.suffix.lower() != ".gz":
            data = path.read_bytes()
        else:
            with gzip.open(path) as file:
                data = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise FreeridingError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    if len(data) > limit:
        raise FreeridingError(f"Unpacked, {path} is past the limit of {limit / 1e9:g} GB.")
    if not data.strip():
        raise FreeridingError(f"{path} is empty.")
    return data


def read_text(path: Path, limit: int, encoding: str | None) -> tuple[str, str]:
    """The text with plain line ends, and its encoding."""
    data = read_bytes(path, limit)
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise FreeridingError(f"{path} is not a text file.")
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise FreeridingError(f"Cannot read {path} as {encoding}: {error}.") from None
    if "\0" in text:
        raise FreeridingError(
            f"{path} is not text in {encoding}: it holds NUL bytes. Set encoding."
        )
    return text, "ASCII" if data.isascii() and len(text) * 2 > len(data) else encoding


def read_rows(path: Path, limit: int, encoding: str | None) -> Rows:
    if suffix(path) in WORKBOOKS:
        return _sheet(path, limit)
    return split(path, *read_text(path, limit, encoding))


def split(path: Path, text: str, encoding: str) -> Rows:
    sample = [line for line in itertools.islice(lines(text), 300) if line.strip()]
    sample = [line for line in sample if line.lstrip()[0] not in "#%"] or sample
    dialect = (
        clevercsv.Detector().detect("".join(sample), delimiters=SEPARATORS) if sample else None
    )

    def is_usual(mark: str) -> bool:
        return 2 * sum(mark in line.strip() for line in sample) >= len(sample)

    # Tabs on some lines and spaces on others
    mixed = len({len(line.split()) for line in sample}) == 1 < len({s.count("\t") for s in sample})
    source: Iterable[str] = lines(text)
    if is_usual("::"):
        source, separator, name = (line.replace("::", "\t") for line in source), "\t", "::"
    elif dialect and dialect.delimiter and is_usual(dialect.delimiter) and not mixed:
        separator, name = dialect.delimiter, SEPARATORS[dialect.delimiter]
    else:
        source, separator, name = (" ".join(line.split()) for line in source), " ", "spaces"
    return Rows(_cells(path, source, separator), separator, f"{encoding}, separated by {name}")


def lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".+\n?|\n", text))


def _cells(path: Path, source: Iterable[str], separator: str) -> Iterator[Row]:
    # A space after a closing quote is harmless, but a strict reader refuses it.
    padded = re.compile(f'" +(?={re.escape(separator)}|$)')
    source = (padded.sub('"', line) if '" ' in line else line for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise FreeridingError(f"{path}, line {line}: a quotation is broken ({error}).") from None


def _sheet(path: Path, limit: int) -> Rows:
    """The workbook's fullest sheet."""
    check_size(path, limit // 10)  # it is zipped
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
        )
    except Exception as error:  # calamine's own errors share no base with Python's
        raise FreeridingError(f"Cannot read {path} as a workbook: {error}.") from None
    name, sheet = max(sheets.items(), key=lambda item: item[1].size)
    cells = ([cell.strip() for cell in row] for row in sheet.itertuples(index=False))
    return Rows((Row(*row) for row in enumerate(cells, 1) if any(row[1])), "", f"sheet {name}")
