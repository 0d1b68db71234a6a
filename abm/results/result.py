"""What a run, a sweep and a question give: tables, and a manifest of how they were made."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from freeriding import notebook
from freeriding.results import storage
from freeriding.results.carried import SUFFIX
from freeriding.results.folders import new_folder
from freeriding.version import __version__

TABLES = *storage.RUN_TABLES, "pulls", "state"
LABEL = "param_"  # before the name of a column that tells a sweep's cells apart


class Saveable:
    manifest: dict[str, Any]
    tables: dict[str, pd.DataFrame]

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
        # The tables may have been edited, so the copy must not pass for the experiment's own.
        manifest = {key: value for key, value in self.manifest.items() if key != "identity"}
        with new_folder(folder) as draft:
            storage.write(self.tables, manifest, draft)
        return Path(folder)


def stamped(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": storage.FORMAT, "version": __version__, **settings}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Saveable):
    """A run's plain DataFrames. `pulls` is None without `trace`, and `state` without `record`."""

    regret: pd.DataFrame
    agents: pd.DataFrame
    arms: pd.DataFrame
    edges: pd.DataFrame
    pulls: pd.DataFrame | None = None
    state: pd.DataFrame | None = None
    manifest: dict[str, Any]

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame], settings: Mapping[str, Any]) -> Self:
        return cls(**tables, manifest=stamped(settings))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:  # type: ignore[override]
        return {name: table for name in TABLES if (table := getattr(self, name)) is not None}

    @property
    def is_final(self) -> pd.Series:
        """For each row of `regret`, whether it is at its own town's horizon."""
        towns, rounds = self.town_columns, self.regret.t
        return rounds == (self.regret.groupby(towns).t.transform("max") if towns else rounds.max())

    @property
    def final(self) -> pd.DataFrame:
        """A row for each replication and agent at the horizon, with every column of `agents`."""
        rows, keys = self.regret[self.is_final].drop(columns="role"), [*self.town_columns, "agent"]
        joined = rows.merge(self.agents, "left", on=keys, suffixes=("", SUFFIX))
        return joined[list(dict.fromkeys([*self.regret, *joined]))]

    @property
    def varied(self) -> list[str]:
        """The parameters that a sweep varies. A run is a sweep of one cell, and varies none."""
        return []

    @property
    def instances(self) -> int | None:
        """Over how many random towns a sweep repeats each cell."""
        return None

    @property
    def cell_columns(self) -> list[str]:
        """The columns that tell cells apart."""
        return [LABEL + name for name in self.varied]

    @property
    def town_columns(self) -> list[str]:
        """The columns that tell towns apart: those of the cells, and that of the instance."""
        return self.cell_columns + [f"{LABEL}instance"] * bool(self.instances)

    def _repr_html_(self) -> str:
        groups = [*self.cell_columns, "role"]
        means = self.final.groupby(groups).regret.mean()
        header = [*groups, "mean regret at the horizon"]
        rows = means.round(3).reset_index().to_numpy().tolist()
        return notebook.card(repr(self), header, rows, self.notes)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {self._size()}, {self.manifest['horizon']:,} rounds, "
            f"{self.manifest['reps']:,} replications; tables {', '.join(self.tables)}>"
        )

    def _size(self) -> str:
        return f"{len(self.agents):,} agents"


class Sweep(Result):
    """The results of many towns in one set of tables, with a column for each varied parameter."""

    @property
    def varied(self) -> list[str]:
        return self.manifest["sweep"]["varied"]

    @property
    def instances(self) -> int | None:
        return self.manifest["sweep"]["instances"]

    @property
    def cells(self) -> list[dict[str, Any]]:
        """For each town, in the grid's order: its `labels`, and how its `scenario` was made."""
        return self.manifest["sweep"]["cells"]

    def _size(self) -> str:
        return f"{len(self.cells):,} towns"


class Answer(Saveable):
    """The answer to a question, such as a game. Each of its tables is an attribute too."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], manifest: dict[str, Any]) -> None:
        self.tables, self.manifest = dict(tables), manifest

    @property
    def question(self) -> str:
        return self.manifest["question"]

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = vars(self).get("tables", {})
        if name not in tables:
            raise AttributeError(f"This answer has no {name}. Its tables are {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def _repr_html_(self) -> str:
        rows = [(name, len(table), ", ".join(table)) for name, table in self.tables.items()]
        return notebook.card(repr(self), ["table", "rows", "columns"], rows, self.notes)

    def __repr__(self) -> str:
        return f"<Answer: {self.question}; tables {', '.join(self.tables)}>"


def load(folder: str | os.PathLike[str]) -> Any:
    """Open a folder as the `Result`, `Sweep` or `Answer` that was saved in it."""
    tables, manifest = storage.read(Path(folder))
    if "question" in manifest:
        return Answer(tables, manifest)
    kind = Sweep if "sweep" in manifest else Result
    return kind(**{name: tables[name] for name in TABLES if name in tables}, manifest=manifest)
