"""Repeat a saved run or sweep from its manifest."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.sweep_cells import cell

OPTIONS = "reps", "seed", "checkpoints", "trace", "hindsight"


def rerun(
    folder: str | os.PathLike[str],
    *,
    engine: str = "auto",
    jobs: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, bool]:
    """Whether each table comes out the same, to the last bit. Nothing is written."""
    saved = fr.load(folder)
    plan = saved.manifest.get("sweep")
    runs = [cell(saved, **each["labels"]) for each in plan["cells"]] if plan else [saved]
    matches = dict.fromkeys(saved.tables, True)
    bar = fr.shown(progress)
    for done, run in enumerate(runs):

        def report(part: float, done: int = done) -> None:
            bar((done + part) / len(runs))

        town = remake(run.manifest["scenario"])
        options = {name: run.manifest[name] for name in OPTIONS}
        again = fr.run(town, engine=engine, jobs=jobs, progress=report, **options)
        for name, table in run.tables.items():
            matches[name] &= _same(table, again.tables[name])
    return matches


def remake(origin: dict[str, Any] | None) -> fr.Scenario:
    """The scenario that a manifest records. Its input files must be as they were."""
    if origin is None:
        raise fr.FreeridingError(
            "The scenario was built by hand, so the manifest cannot remake it."
        )
    parameters = dict(origin["parameters"])
    for name, file in origin["files"].items():
        places = [Path(str(parameters.get(name, file["path"]))), Path(file["path"])]
        found = [place for place in places if place.is_file()]
        same = [place for place in found if fr.sha256(place) == file["sha256"]]
        if not same:
            raise fr.FreeridingError(f"{places[0]} {'has changed' if found else 'is missing'}.")
        parameters[name] = str(same[0])
    for name, value in parameters.items():
        if isinstance(value, str) and value.startswith("<"):
            raise fr.FreeridingError(
                f"{name} was a Python object, which the manifest cannot remake."
            )
    module, function = origin["function"].split(":")
    if module.startswith("freeriding.scenarios."):
        return scenarios.find(function)(**parameters)
    if module == "__main__" or function != "scenario" or "(source)" not in parameters:
        raise fr.FreeridingError(f"The scenario came from {function} in a script. Run that again.")
    return scenarios.find(parameters.pop("(source)"))(**parameters)


def _same(saved: pd.DataFrame, again: pd.DataFrame) -> bool:
    """On the saved columns. A sweep may have stored names as text, or rounds as floats."""
    if len(saved) != len(again):
        return False
    for column in saved:
        old, new = saved[column], again[column]
        new = new.map(str).astype(old.dtype) if old.dtype.kind == "O" != new.dtype.kind else new
        if not (old.equals(new.astype(old.dtype)) or old.map(str).equals(new.map(str))):
            return False
    return True
