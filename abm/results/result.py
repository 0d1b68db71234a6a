"""A run's tables, and the folder that holds them."""

import ast
import contextlib
import hashlib
import importlib.metadata
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow

from freeriding import notebook
from freeriding.errors import FreeridingError
from freeriding.results.folders import DRAFT, new_folder, sha256
from freeriding.results.tables import labels

FORMAT = 2  # Format 1 differs only in having no checksums.
__version__ = importlib.metadata.version("freeriding")
TABLES = "regret", "agents", "arms", "edges", "pulls"
SETTINGS = "version scenario notes horizon reps seed engine checkpoints trace hindsight".split()  # noqa: SIM905
NAME_COLUMNS = {
    "agents": ("agent", "observer", "observed"),
    "arms": ("arm", "best_arm"),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Plain DataFrames. `pulls` is None unless the run had `trace=True`."""

    regret: pd.DataFrame
    agents: pd.DataFrame
    arms: pd.DataFrame
    edges: pd.DataFrame
    pulls: pd.DataFrame | None = None
    manifest: dict[str, Any]

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame], settings: Mapping[str, Any]) -> Self:
        return cls(**tables, manifest={"format": FORMAT, "version": __version__, **settings})

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name in TABLES if (table := getattr(self, name)) is not None}

    @property
    def notes(self) -> list[str]:
        """What the scenario assumes."""
        return self.manifest["notes"]

    @property
    def warnings(self) -> list[str]:
        """What looked like a slip in the scenario when it was run."""
        return self.manifest.get("warnings", [])

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write a new folder, whole or not at all. An existing result is never overwritten."""
        spellings: dict[str, dict[str, str]] = {group: {} for group in NAME_COLUMNS}
        with new_folder(folder) as draft:
            for name, table in self.tables.items():
                _as_text(table, spellings).to_parquet(draft / f"{name}.parquet", index=False)
            manifest = self.manifest | {
                "format": FORMAT,
                "tables": list(self.tables),
                "names": spellings,
                "sha256": {name: sha256(draft / f"{name}.parquet") for name in self.tables},
            }
            manifest["checksum"] = _checksum(manifest)
            (draft / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")
        return Path(folder)

    def _repr_html_(self) -> str:
        cells = [column for column in self.regret if column.startswith("param_")]
        ends = self.regret.groupby(cells).t.transform("max") if cells else self.manifest["horizon"]
        groups = [column for column in cells if column != "param_instance"] + ["role"]
        means = self.regret[self.regret.t == ends].groupby(groups).regret.mean()
        header = [*groups, "mean regret at the horizon"]
        rows = means.round(3).reset_index().to_numpy().tolist()
        return notebook.card(repr(self), header, rows, self.notes)

    def __repr__(self) -> str:
        return (
            f"<Result: {len(self.agents):,} agents, {self.manifest['horizon']:,} rounds, "
            f"{self.manifest['reps']:,} replications; tables {', '.join(self.tables)}>"
        )


def load(folder: str | os.PathLike[str]) -> Result:
    """Open a folder that `Result.save` or the command line wrote."""
    path = Path(folder)
    if not (path / "manifest.json").is_file():
        if (path / "unfinished").is_dir():
            raise FreeridingError(f"{path} is an unfinished sweep. Run it again to go on.")
        if (path / DRAFT).is_dir():
            raise FreeridingError(f"{path} is incomplete: the saving of it has not finished.")
        raise FreeridingError(
            f"{path} is not the folder of a run or a sweep: it has no manifest.json."
        )
    with _reading(path / "manifest.json"):
        manifest = _manifest(path)
        saved, spellings = manifest.pop("tables"), manifest.pop("names")
        digests = manifest.pop("sha256") if manifest["format"] > 1 else None
    tables = {}
    for name in (name for name in TABLES if name in saved):
        with _reading(file := path / f"{name}.parquet"):
            if digests and sha256(file) != digests[name]:
                raise ValueError("it has changed since it was saved")
            tables[name] = _as_names(pd.read_parquet(file), spellings)
    return Result(**tables, manifest=manifest)


def _manifest(folder: Path) -> dict[str, Any]:
    manifest = json.loads((folder / "manifest.json").read_text("utf-8"))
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
    missing = [key for key in SETTINGS if key not in manifest]
    missing += [name for name in TABLES[:-1] if name not in manifest["tables"]]
    if missing:
        raise KeyError(missing[0])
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
