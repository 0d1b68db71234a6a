"""A delimited text file as rows of cells, however it was saved."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import chardet
import clevercsv

from freeriding.errors import FreeridingError

MAX_BYTES = 1_000_000_000
ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


class Row(NamedTuple):
    line: int
    cells: list[str]


class Rows(NamedTuple):
    rows: Iterator[Row]
    separator: str
    form: str  # what was detected, in words


def read_bytes(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise FreeridingError(
                f"{path} holds {size / 1e9:,.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB."
            )
        return path.read_bytes()
    except OSError as error:
        raise FreeridingError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, encoding: str | None) -> tuple[str, str]:
    """The text with plain line ends, and its encoding."""
    data = read_bytes(path)
    if encoding is None:
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
        if (encoding := found["encoding"]) is None:
            raise FreeridingError(f"{path} is not a text file.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read(), encoding
    except (UnicodeError, LookupError) as error:
        raise FreeridingError(f"Cannot read {path} as {encoding}: {error}.") from None


def read_rows(path: Path, encoding: str | None) -> Rows:
    """The rows that hold anything, with their cells stripped."""
    text, encoding = read_text(path, encoding)
    if not text.strip():
        raise FreeridingError(f"{path} is empty.")
    sample = text[: text.find("\n", 20_000) + 1 or None]
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    separator = (dialect and dialect.delimiter) or ","
    form = f"{encoding}, separated by {SEPARATORS[separator]}"
    return Rows(_split(path, text, separator), separator, form)


def _split(path: Path, text: str, separator: str) -> Iterator[Row]:
    lines = (match[0] for match in re.finditer(r".+\n?|\n", text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise FreeridingError(f"{path}, line {line}: a quotation is broken ({error}).") from None
