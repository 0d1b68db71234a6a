"""Parquet and JSON Lines, of which only the wanted columns are ever held in memory."""

import io
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

from freeriding.errors import FreeridingError
from freeriding.files.rows import check_size, suffix

MAX_BYTES = 20_000_000_000
FORMS = {".parquet": "Parquet", ".pq": "Parquet"}
FORMS |= dict.fromkeys([".json", ".jsonl", ".ndjson"], "JSON Lines")


def read(path: Path, wanted: Callable[[str], bool]) -> tuple[list[str], pd.DataFrame]:
    """All the columns' names, and the wanted ones as text, with rows numbered from 1."""
    check_size(path, MAX_BYTES)
    form = FORMS[suffix(path)]
    try:
        header, table = (_parquet if form == "Parquet" else _json_lines)(path, wanted)
        cells = pd.DataFrame({name: _text(table[name]) for name in table.column_names})
    except (pa.ArrowException, ValueError, OSError) as error:
        raise FreeridingError(f"Cannot read {path} as {form}: {error}") from None
    return header, cells.set_axis(range(1, len(cells) + 1))


def _parquet(path: Path, wanted: Callable[[str], bool]) -> tuple[list[str], pa.Table]:
    file = pyarrow.parquet.ParquetFile(path)
    header = file.schema_arrow.names
    return header, file.read(list(filter(wanted, header)))


def _json_lines(path: Path, wanted: Callable[[str], bool]) -> tuple[list[str], pa.Table]:
    types: dict[str, Any] = {}
    with io.TextIOWrapper(pa.input_stream(path), "utf-8-sig") as lines:
        for number, line in enumerate(itertools.islice(lines, 1000), 1):
            try:
                pairs = json.loads(line).items() if line.strip() else ()
            except (ValueError, AttributeError):
                raise ValueError(f"line {number} is not one JSON object.") from None
            for name, value in pairs:
                if types.get(name) is None:
                    types[name] = None if value is None else isinstance(value, str)
    schema = pa.schema(
        (name, pa.float64() if is_text is False else pa.string())
        for name, is_text in types.items()
        if wanted(name)
    )
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    one_thread = pyarrow.json.ReadOptions(use_threads=False)  # threads read far ahead
    return list(types), pyarrow.json.open_json(path, one_thread, options).read_all()


def _text(column: pa.ChunkedArray) -> pd.Categorical:
    """Each distinct value is turned to text once."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    coded = column.dictionary_encode(null_encoding="encode").combine_chunks()
    codes, texts = pd.factorize(pd.Series(map(_spell, coded.dictionary.to_pylist()), dtype=object))
    return pd.Categorical.from_codes(codes.astype("int32")[coded.indices.to_numpy()], texts)


def _spell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= 2**53:
            raise ValueError(f"{value} has lost digits. Store such names as text.")
        return str(int(value))
    return "" if value is None else str(value).strip()
