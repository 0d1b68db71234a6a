"""The format of a result folder: a Parquet file for each table, and a manifest."""

import ast
import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from freeriding.errors import FreeridingError
from freeriding.results.folders import DRAFT, MANIFEST, UNFINISHED, sha256
from freeriding.results.tables import labels

FORMAT = 2  # Format 1 has no checksums, and no answers.
RUN_TABLES = "regret", "agents", "arms", "edges"
RUN_KEYS = "version scenario notes horizon reps seed engine checkpoints trace hindsight".split()  # noqa: SIM905
ANSWER_KEYS = "version", "question", "arguments", "scenarios", "notes", "warnings"
NAME_COLUMNS = {
    "agents": ("agent", "observer", "observed"),
    "arms": ("arm", "best_arm"),
}


def write(tables: Mapping[str, pd.DataFrame], manifest: dict[str, Any], folder: Path) -> None:
    spellings: dict[str, dict[str, str]] = {group: {} for group in NAME_COLUMNS}
    for name, table in tables.items():
        try:
            _as_text(table, spellings).to_parquet(folder / f"{name}.parquet", index=False)
        except (pyarrow.ArrowException, ValueError) as error:
            raise FreeridingError(
                f"The table {name} cannot be saved: {error}. Make that column plain, as with "
                ".astype(str)."
            ) from None
    manifest = manifest | {
        "format": FORMAT,
        "tables": list(tables),
        "names": spellings,
        "sha256": {name: sha256(folder / f"{name}.parquet") for name in tables},
    }
    manifest["checksum"] = _checksum(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


def read(folder: Path) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    manifest = read_manifest(folder)
    with _reading(folder / MANIFEST):
        names, spellings = manifest.pop("tables"), manifest.pop("names")
        digests = manifest.pop("sha256") if manifest["format"] > 1 else None
    tables = {}
    for name in names:
        with _reading(file := folder / f"{name}.parquet"):
            if digests and sha256(file) != digests[name]:
                raise ValueError("it has changed since it was saved")
            tables[name] = _as_names(pd.read_parquet(file), spellings)
    return tables, manifest


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        if (folder / UNFINISHED).is_dir():
            raise FreeridingError(f"{folder} is unfinished. Run the same command again to go on.")
        if (folder / DRAFT).is_dir():
            raise FreeridingError(f"{folder} is incomplete: the saving of it has not finished.")
        raise FreeridingError(f"{folder} is not a result folder: it has no {MANIFEST}.")
    with _reading(folder / MANIFEST):
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        if not isinstance(manifest, dict):
            raise ValueError("it is not a manifest")
        checksum = manifest.pop("checksum", None)
        # A later format may have another kind of checksum, so this comes first.
        if manifest["format"] > FORMAT:
            raise FreeridingError(
                f"{folder} has format {manifest['format']}, and this version of freeriding reads "
                f"up to {FORMAT}. Upgrade freeriding."
            )
        if (checksum or manifest["format"] != 1) and checksum != _checksum(manifest):
            raise ValueError("it has changed since it was saved")
        is_answer, tables = "question" in manifest, manifest["tables"]
        missing = [key for key in (ANSWER_KEYS if is_answer else RUN_KEYS) if key not in manifest]
        missing += [name for name in RUN_TABLES if name not in tables and not is_answer]
        if missing:
            raise KeyError(missing[0])
        # A table's name becomes that of a file, here and in an export.
        if not all(map(str.isidentifier, tables)):
            raise ValueError("a table's name is not a plain word")
    return manifest


def _checksum(manifest: dict[str, Any]) -> str:
    """Of the contents and not of the file, whose line ends a copy to Windows may change."""
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FreeridingError(f"{file.parent} is incomplete: {file.name} is missing.") from None
    except PermissionError:
        raise FreeridingError(f"You may not read {file}.") from None
    except (OSError, ValueError, KeyError, TypeError, SyntaxError, pyarrow.ArrowException) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FreeridingError(f"{file} is damaged: {cause}.") from error


def _as_text(table: pd.DataFrame, spellings: dict[str, dict[str, str]]) -> pd.DataFrame:
    """Parquet has no column for tuples or mixed names. Store their text, and note each literal."""
    for column in table.select_dtypes("category"):
        if isinstance(table[column].cat.categories, pd.IntervalIndex):  # as pd.cut makes
            table = table.assign(**{column: table[column].cat.rename_categories(str)})
    for group, columns in NAME_COLUMNS.items():
        for column in table.columns.intersection(columns):
            if table[column].dtype == object:
                for name in table[column].unique():
                    if not isinstance(name, str):
                        spellings[group][str(name)] = _literal(name)
                table = table.assign(**{column: table[column].map(str)})
    return table


def _literal(name: Any) -> str:
    with np.printoptions(legacy="1.25"):  # 7, not np.int64(7)
        literal = repr(name)
    with contextlib.suppress(ValueError, SyntaxError):
        if ast.literal_eval(literal) == name:
            return literal
    return repr(str(name))


def _as_names(table: pd.DataFrame, spellings: dict[str, dict[str, str]]) -> pd.DataFrame:
    for group, columns in NAME_COLUMNS.items():
        for column in table.columns.intersection(columns) if spellings[group] else ():
            codes, texts = table[column].factorize()
            names = labels(ast.literal_eval(spellings[group].get(t, repr(t))) for t in texts)
            table[column] = pd.Series(names.astype(object)[codes], dtype=object)
    return table
