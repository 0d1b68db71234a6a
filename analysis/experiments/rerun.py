"""Repeat a saved run, sweep or answer from its manifest."""

import inspect
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.experiments import sweep
from freeriding.analysis.experiments.grid import Cell
from freeriding.analysis.measures.cells import instance_seed
from freeriding.analysis.paper import check_paper
from freeriding.analysis.questions import contributions, game, information
from freeriding.analysis.questions.advice.asking import what_to_change
from freeriding.engines.ledger import Recording
from freeriding.provenance import literals
from freeriding.provenance.origin import is_text, known_to
from freeriding.provenance.parameters import policies_in
from freeriding.results import tables
from freeriding.results.folders import MANIFEST, sha256
from freeriding.results.result import stamped
from freeriding.running.experiment import Options, experiment
from freeriding.running.runner import Runner

# For each question that a manifest may name, the function that gives its answer
QUESTIONS: dict[str, Callable[..., fr.Answer]] = {
    "burden": contributions.who_pays,
    "game": game.game,
    "advice": what_to_change,
    "subscriptions": information.subscriptions_answer,
    "reviews": information.reviews_answer,
    "paper": check_paper,
}


def rerun(
    folder: str | os.PathLike[str],
    *,
    scenario: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> dict[str, bool]:
    """Whether each table comes out the same, to the last bit.

    scenario: the Python file that made the result, unless that was a built-in scenario. A folder
        may come from anyone, so a file is never run on its word.
    options: as for `sweep`. Nothing is written, unless `out` names a folder for the new tables.
    """
    saved = fr.load(folder)
    if (out := options.get("out")) is not None and Path(out, MANIFEST).exists():
        raise fr.FreeridingError(f"{out} already holds a result. Name a new folder for the rerun.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fr.ScenarioWarning)
        again = (_answer if isinstance(saved, fr.Answer) else _result)(saved, scenario, options)
    return {name: _same(table, again.tables.get(name)) for name, table in saved.tables.items()}


def _result(saved: Any, file: Any, options: Options) -> Any:
    manifest = saved.manifest
    plan = manifest.get("sweep") or manifest | {"cells": [manifest | {"labels": {}}]}
    make, cells = _function(plan["cells"][0]["scenario"], file), []
    for each in plan["cells"]:
        labels, scenario = each["labels"], make(**_arguments(each["scenario"]))
        seed = instance_seed(plan["seed"], labels["instance"]) if saved.instances else plan["seed"]
        cells.append(Cell(labels, labels, scenario, scenario.town(), seed))
    reps = fr.checks.whole("reps", plan["reps"], least=1)
    recording = Recording.checked(
        plan["checkpoints"], plan["trace"], plan["hindsight"], plan.get("record")
    )
    size = reps * sum(tables.size(cell.town, recording) for cell in cells)
    fr.checks.fits_in_memory("This rerun", size, "Use a larger machine.")

    def work(runner: Runner) -> fr.Result:
        found = sweep.tabulated(cells, sweep.play(runner, cells, reps, recording), recording)
        return type(saved).of(found, manifest | stamped({"engine": runner.engine}))

    settings = {"reps": reps, "what is recorded": recording}
    return experiment(work, lambda: sweep.identity_of(cells, settings), options)


def _answer(saved: Any, file: Any, options: Options) -> Any:
    question, origins = (
        fr.checks.one_of("question", saved.question, QUESTIONS),
        saved.manifest["scenarios"],
    )
    make = _function(origins[0], file) if origins else None
    arguments = {}
    for name, text in saved.manifest["arguments"].items():
        fr.checks.one_of(f"argument of {question}", name, _takes(QUESTIONS[question]))
        try:
            arguments[name] = literals.read(text or "?", policies_in(known_to(make)))
        except (ValueError, SyntaxError):
            raise fr.FreeridingError(_was_an_object(name)) from None
    made = [[make(**_arguments(origin)) for origin in origins]] if make else []
    return QUESTIONS[question](*made, **arguments, **options)


def _takes(function: Callable[..., Any]) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name != "options"]


def _was_an_object(name: str) -> str:
    return f"{name} was a Python object, which the manifest cannot remake."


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
    if Path(file).is_file() and sha256(Path(file)) != source.get("sha256"):
        raise fr.FreeridingError(f"{file} has changed, or is not the file that made this result.")
    return scenarios.find(file)


def _arguments(origin: dict[str, Any]) -> dict[str, Any]:
    """The arguments that a manifest records. Its input files must be as they were."""
    arguments = origin["parameters"] | origin.get("literals", {})
    for name in arguments.keys() & origin["files"].keys():
        file = origin["files"][name]
        places = [Path(str(origin["parameters"][name])), Path(file["path"])]
        found = [place for place in places if place.is_file()]
        same = [place for place in found if sha256(place) == file["sha256"]]
        if not same:
            raise fr.FreeridingError(f"{places[0]} {'has changed' if found else 'is missing'}.")
        arguments[name] = same[0]
    for name in origin["parameters"]:
        if not is_text(origin, name):
            raise fr.FreeridingError(_was_an_object(name))
    return arguments


def _same(saved: pd.DataFrame, again: pd.DataFrame | None) -> bool:
    """On the saved columns. A sweep may have stored names as text, or rounds as floats."""
    if again is None or len(saved) != len(again) or set(saved) - set(again):
        return False
    for column in saved:
        old, new = saved[column], again[column]
        if {old.dtype.kind, new.dtype.kind} == {"i", "f"}:
            old, new = old.astype(float), new.astype(float)
        if not (old.equals(new) or list(map(str, old)) == list(map(str, new))):
            return False
    return True
