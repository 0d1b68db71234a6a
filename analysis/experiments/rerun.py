"""Repeat a saved run or sweep from its manifest."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.measures.cells import cell
from freeriding.provenance.origin import is_text

OPTIONS = "reps", "seed", "checkpoints", "trace", "hindsight"


def rerun(
    folder: str | os.PathLike[str],
    *,
    scenario: str | os.PathLike[str] | None = None,
    engine: str = "auto",
    jobs: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> dict[str, bool]:
    """Whether each table comes out the same, to the last bit. Nothing is written.

    scenario: the Python file that made the result, unless that was a built-in scenario. A folder
        may come from anyone, so a file is never run on its word.
    """
    saved = fr.load(folder)
    plan = saved.manifest.get("sweep")
    runs = [cell(saved, **each["labels"]) for each in plan["cells"]] if plan else [saved]
    make = _function(runs[0].manifest["scenario"], scenario)
    matches = dict.fromkeys(saved.tables, True)
    bar = fr.shown(progress)
    for done, run in enumerate(runs):

        def report(part: float, done: int = done) -> None:
            bar((done + part) / len(runs))

        town = make(**_arguments(run.manifest["scenario"]))
        options = {name: run.manifest[name] for name in OPTIONS}
        again = fr.run(town, engine=engine, jobs=jobs, progress=report, warn=False, **options)
        for name, table in run.tables.items():
            matches[name] &= _same(table, again.tables[name])
    return matches


def _function(origin: dict[str, Any] | None, file: Any) -> Callable[..., fr.Scenario]:
    """The built-in function that a manifest records, or that of the file that the user names."""
    if origin is None:
        raise fr.FreeridingError(
            "The scenario was built by hand, so the manifest cannot remake it."
        )
    for name, function in scenarios.NAMED.items():
        if origin["function"] == f"{function.__module__}:{function.__name__}":
            if file is not None and scenarios.NAMED.get(str(file)) is not function:
                raise fr.FreeridingError(f"The result is of the built-in {name}, not of {file}.")
            return function
    source = origin["files"].get("(source)")
    if source is None or not origin["function"].endswith(":scenario"):
        raise fr.FreeridingError(
            f"The scenario came from the function {origin['function']!r}, which is neither built "
            "in nor a file's scenario(). Run the script that made it again."
        )
    if file is None:
        raise fr.FreeridingError(
            f"The scenario came from the Python file {source['path']!r}, and rerun runs only a "
            "file that you name. If you trust it, add --scenario FILE, or in Python scenario=FILE."
        )
    if Path(file).is_file() and fr.sha256(Path(file)) != source.get("sha256"):
        raise fr.FreeridingError(f"{file} has changed, or is not the file that made this result.")
    return scenarios.find(file)


def _arguments(origin: dict[str, Any]) -> dict[str, Any]:
    """The arguments that a manifest records. Its input files must be as they were."""
    arguments = origin["parameters"] | origin.get("literals", {})
    for name in arguments.keys() & origin["files"].keys():
        file = origin["files"][name]
        places = [Path(str(origin["parameters"][name])), Path(file["path"])]
        found = [place for place in places if place.is_file()]
        same = [place for place in found if fr.sha256(place) == file["sha256"]]
        if not same:
            raise fr.FreeridingError(f"{places[0]} {'has changed' if found else 'is missing'}.")
        arguments[name] = same[0]
    for name in origin["parameters"]:
        if not is_text(origin, name):
            raise fr.FreeridingError(
                f"{name} was a Python object, which the manifest cannot remake."
            )
    return arguments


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
