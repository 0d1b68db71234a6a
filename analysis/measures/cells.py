"""A sweep's result, taken apart into its cells. A plain run is one cell with no labels."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import freeriding as fr


class Cell(NamedTuple):
    labels: dict[str, Any]
    scenario: fr.Scenario
    seed: int


def cell(result: fr.Result, **labels: Any) -> fr.Result:
    """One town of a sweep, as a result of its own. A parameter left out takes its first value."""
    plan = result.manifest["sweep"] if varied(result) or over_instances(result) else None
    if plan is None:
        raise fr.FreeridingError("cell takes a sweep.")
    for name in labels:
        fr.checks.one_of("varied parameter", name, plan["cells"][0]["labels"])
    fitting = [c for c in plan["cells"] if labels.items() <= c["labels"].items()]
    if not fitting:
        raise fr.FreeridingError(f"The sweep has no cell with {labels}.")
    tables = {}
    for name, table in result.tables.items():
        for parameter, label in fitting[0]["labels"].items():
            column = table[f"param_{parameter}"]
            table = table[column == (str(label) if column.dtype.kind == "O" else label)]
            table = table.drop(columns=column.name)
        tables[name] = table.reset_index(drop=True)
    manifest = {key: value for key, value in result.manifest.items() if key != "sweep"}
    rounds = np.unique(tables["regret"].t).tolist()
    manifest |= {"scenario": fitting[0]["scenario"], "checkpoints": rounds, "horizon": rounds[-1]}
    manifest["warnings"] = fitting[0].get("warnings", [])
    if plan["instances"]:
        manifest["seed"] = instance_seed(manifest["seed"], fitting[0]["labels"]["instance"])
    return fr.Result.of(tables, manifest)


def varied(result: fr.Result) -> list[str]:
    """The columns that tell a sweep's cells apart."""
    if not isinstance(result, fr.Result):
        kind = type(result).__name__
        raise fr.FreeridingError(f"This takes the Result of fr.run or fr.load, not a {kind}.")
    return [f"param_{name}" for name in result.manifest.get("sweep", {}).get("varied", [])]


def over_instances(result: fr.Result) -> bool:
    return bool(result.manifest.get("sweep", {}).get("instances"))


def split(table: pd.DataFrame, columns: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for key, rows in table.groupby(columns, sort=False) if columns else [((), table)]:
        yield dict(zip(columns, key, strict=True)), rows


def towns(result: fr.Result, *names: str) -> Iterator[tuple[Any, ...]]:
    """For each town of a result: its labels, and its rows of each of these tables."""
    varied(result)
    columns = [column for column in result.agents if column.startswith("param_")]
    tables = [result.tables[name] for name in names]
    parts = [{tuple(k.values()): rows for k, rows in split(table, columns)} for table in tables]
    for labels, _ in split(result.agents, columns):
        key = tuple(labels.values())
        yield labels, *(part.get(key, t[:0]) for part, t in zip(parts, tables, strict=True))


def cells(result: fr.Result) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each cell's labels and rows of regret, in which `rep` numbers the independent units."""
    columns = varied(result)
    for labels, rows in split(result.regret, columns):
        yield labels, rows.assign(rep=rows.param_instance) if over_instances(result) else rows


def each_cell(result: fr.Result, function: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    return labelled((labels, function(rows)) for labels, rows in cells(result))


def labelled(tables: Any) -> pd.DataFrame:
    """Tables one below another, each with its labels in front."""
    parts = []
    for labels, table in tables:
        part = table.reset_index()
        parts.append(part.assign(**labels)[[*labels, *part.columns]])
    return pd.concat(parts, ignore_index=True)


def instance_seed(seed: int, instance: int) -> int:
    """The seed of one instance."""
    return (seed << 32) + instance
