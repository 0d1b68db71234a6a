"""Parquet and JSON, of which only the wanted columns are kept, as text."""

import array
import functools
import io
import itertools
import math
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import jiter
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from freeriding.errors import FreeridingError
from freeriding.files.omitted import Omitted
from freeriding.files.text import check_size, read_text, suffix

MAX_BYTES = 20_000_000_000
MAX_WHOLE_BYTES = 1_000_000_000  # for JSON that cannot be read a line at a time
FORMS = {".parquet": "Parquet", ".pq": "Parquet"}
FORMS |= dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON")


def read(
    path: Path, wanted: Callable[[str], bool], encoding: str | None, omitted: Omitted
) -> tuple[list[str], pd.DataFrame]:
    """All the columns' names, and the wanted columns, with rows numbered from 1."""
    check_size(path, MAX_BYTES)
    form = FORMS[suffix(path)]
    try:
        if form == "JSON":
            return _gather(_records(path, encoding, omitted), wanted, omitted)
        omitted.unit = "row"
        file = pyarrow.parquet.ParquetFile(path)
        table = file.read(list(filter(wanted, file.schema_arrow.names)))
        cells = pd.DataFrame({name: _text(table[name]) for name in table.column_names})
        return file.schema_arrow.names, cells.set_axis(range(1, len(cells) + 1))
    except (pa.ArrowException, ValueError, LookupError, TypeError, OSError) as error:
        raise FreeridingError(f"Cannot read {path} as {form}: {error}") from None


def _text(column: pa.ChunkedArray) -> pd.Categorical:
    """Each distinct value is turned to text once."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    coded = column.dictionary_encode(null_encoding="encode").combine_chunks()
    codes, texts = pd.factorize(pd.Series(map(_spell, coded.dictionary.to_pylist()), dtype=object))
    return pd.Categorical.from_codes(codes.astype("int32")[coded.indices.to_numpy()], texts)


def _spell(value: Any) -> str:
    if isinstance(value, float):
        if value.is_integer() and abs(value) >= 2**53:
            raise ValueError(f"{value} has lost digits. Store such names as text.")
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    return "" if value is None else str(value).strip()


def _records(path: Path, encoding: str | None, omitted: Omitted) -> Iterator[tuple[int, Any]]:
    """Numbered records, from JSON Lines or from one document."""

    def stream() -> BinaryIO:
        return io.BufferedReader(pa.input_stream(path), 2**20)

    if encoding is None and _has_lines(stream()):
        return _lines(stream(), omitted)
    data = read_text(path, MAX_WHOLE_BYTES, encoding)[0].encode()
    if _has_lines(io.BytesIO(data)):
        return _lines(io.BytesIO(data), omitted)
    omitted.unit = "row"
    rows = _rows_of(jiter.from_json(data))
    if rows and not any(isinstance(row, dict) for row in rows):
        raise ValueError("it holds no objects, so its columns have no names.")
    return enumerate(rows, 1)


def _has_lines(file: BinaryIO) -> bool:
    """Whether a line at the top begins an object, and the first does not run on to the second."""
    with file:
        lines = (line.strip() for line in iter(lambda: file.readline(2**26), b""))
        top = [line.removeprefix(BOM_UTF8) for line in itertools.islice(filter(None, lines), 2)]
    if len(top) < 2 or top[0].startswith(b"[") or top[0].endswith((b"{", b"[", b",")):
        return False
    return any(line.startswith(b"{") for line in top)


def _lines(file: BinaryIO, omitted: Omitted) -> Iterator[tuple[int, Any]]:
    with file:
        for number, line in enumerate(file, 1):
            try:
                yield number, jiter.from_json(line.removeprefix(BOM_UTF8), cache_mode="keys")
            except ValueError as error:
                if line.strip():
                    cause = str(error).partition(" at line")[0]
                    omitted.bad(number, f"it is not one JSON object in UTF-8 ({cause}).")


def _rows_of(document: Any) -> list[Any]:
    """An array, an object that holds one array of objects, or an object as pandas writes it."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if document.keys() >= {"columns", "data"} and isinstance(document["data"][0], list):
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    values = list(document.values())
    if all(map(str.isdigit, document)) and all(isinstance(value, dict) for value in values):
        return values
    arrays = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(arrays) == 1:
        return arrays[0]
    if all(isinstance(value, list | dict) for value in values) and not arrays:
        return pd.DataFrame(document, dtype=object).to_dict("records")
    return [document]


def _gather(
    records: Iterator[tuple[int, Any]], wanted: Callable[[str], bool], omitted: Omitted
) -> tuple[list[str], pd.DataFrame]:
    """A column may first appear in any record."""
    header: dict[str, None] = {}
    columns: dict[str, list[str]] = {}
    numbers = array.array("q")
    spell = functools.lru_cache(None, typed=True)(_spell)  # equal values then share one string
    for number, record in records:
        if not isinstance(record, dict):
            omitted.bad(number, "it is not one JSON object.")
            continue
        if not record.keys() <= header.keys():
            new = [name for name in record if name not in header]
            header |= dict.fromkeys(new)
            columns |= {name: [""] * len(numbers) for name in new if wanted(name)}
        numbers.append(number)
        for name, column in columns.items():
            value = record.get(name)
            column.append(str(value) if type(value) in (list, dict) else spell(value))
    return list(header), pd.DataFrame(columns, np.asarray(numbers), dtype=object)
