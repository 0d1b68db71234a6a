"""One scenario function over a grid of parameters, in a folder that survives interruption."""

import contextlib
import functools
import itertools
import math
import os
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding.analysis.experiments.store import Store
from freeriding.analysis.experiments.sweep_notes import changes_of_policy, warnings_of
from freeriding.analysis.measures.cells import Cell, instance_seed

NAME_COLUMNS = "agent", "observer", "observed", "arm", "best_arm"
MOST_CELLS = 100_000
AGENT_BYTES, ROW_BYTES = 1000, 100  # at the least, for an agent in a scenario and a row of regret


def sweep(
    function: Callable[..., fr.Scenario],
    grid: Mapping[str, Iterable[Any]],
    *,
    fixed: Mapping[str, Any] | None = None,
    instances: int | None = None,
    reps: int = 100,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: Callable[[float], None] | None = None,
    jobs: int | None = None,
    engine: str = "auto",
    checkpoints: Iterable[int] | None = None,
    trace: bool = False,
    hindsight: bool = False,
) -> fr.Result:
    """Run every combination of the grid's values, with shared luck. Tables gain `param_` columns.

    grid: each parameter's values, as a list or as a mapping from labels to values.
    fixed: the other parameters.
    instances: repeat over this many values of `instance`, each with luck of its own.
    out: a folder that keeps each finished cell, so that the same call goes on where it stopped.
    executor: any `concurrent.futures` executor; each cell then takes one core by default.
    """
    seed = fr.checks.whole("seed", seed)
    settings = {
        "reps": fr.checks.whole("reps", reps, least=1),
        "checkpoints": None if checkpoints is None else _rounds(checkpoints),
        "trace": trace,
        "hindsight": hindsight,
    }
    cells = _cells(
        fr.named(function), grid, dict(fixed or {}), instances, seed, reps, settings["checkpoints"]
    )
    plan = {
        "varied": [name for name in cells[0].labels if not (instances and name == "instance")],
        "instances": instances,
        "cells": [
            {
                "labels": cell.labels,
                "scenario": cell.scenario.origin,
                "fingerprint": cell.scenario.fingerprint(),
                "warnings": list(cell.scenario.warnings),
            }
            for cell in cells
        ],
        "seed": seed,
        "version": fr.__version__,
        **settings,
    }
    options = settings | {"engine": engine, "jobs": jobs or (executor and 1), "warn": False}
    with Store(out, plan) as store:
        result = store.finished() or _play(cells, store, options, executor, fr.shown(progress))
    for text in result.warnings:
        warnings.warn(text, fr.ScenarioWarning, stacklevel=2)
    return result


def _play(
    cells: list[Cell], store: Store, options: dict[str, Any], executor: Executor | None, bar: Any
) -> fr.Result:
    """Run the cells that the store lacks."""
    results = {i: result for i in range(len(cells)) if (result := store.cell(i)) is not None}
    todo = {i: cell for i, cell in enumerate(cells) if i not in results}

    def report(part: float = 0.0) -> None:
        bar((len(results) + part) / len(cells))

    with contextlib.closing(_run(todo, options, executor, report)) as running:
        for i, result in running:
            results[i] = store.keep(i, result)
            report()
    return store.finish(_joined(cells, [results[i] for i in range(len(cells))], store.plan))


def _cells(
    make: Callable[..., fr.Scenario],
    grid: Any,
    fixed: dict[str, Any],
    instances: Any,
    seed: int,
    reps: int,
    checkpoints: Any,
) -> list[Cell]:
    """Every scenario is made first, so that a mistake in the last stops the sweep at once."""
    if not isinstance(grid, Mapping) or not (grid or instances):
        raise fr.FreeridingError("A sweep needs a parameter to vary, as {'delay': [0, 10]}.")
    axes = {name: _axis(name, values) for name, values in grid.items()}
    if instances is not None:
        if "instance" not in make.parameters or "instance" in {*axes, *fixed}:  # type: ignore[attr-defined]
            raise fr.FreeridingError("instances needs a parameter `instance` that is left to it.")
        count = fr.checks.whole("instances", instances, least=1, most=MOST_CELLS)
        axes["instance"] = _axis("instance", range(count))
    if (count := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise fr.FreeridingError(
            f"A sweep may have at most {MOST_CELLS:,} cells, counting instances."
        )
    if both := axes.keys() & fixed.keys():
        raise fr.FreeridingError(f"{min(both)} is both varied and fixed.")

    cells: list[Cell] = []
    for point in itertools.product(*axes.values()):
        values = {name: value for name, (_, value) in zip(axes, point, strict=True)}
        with _naming(values):
            scenario = make(**fixed, **values)
        if not cells:
            rows = 10 * math.log10(scenario.horizon) if checkpoints is None else len(checkpoints)
            size = count * len(scenario.agents) * (AGENT_BYTES + reps * rows * ROW_BYTES)
            fr.checks.fits_in_memory("This sweep", size, "Use fewer cells, reps or checkpoints.")
        assert scenario.origin
        recorded = scenario.origin["parameters"]
        labels = {
            name: _label(recorded[name] if label is None else label)
            for name, (label, _) in zip(axes, point, strict=True)
        }
        cells.append(
            Cell(labels, scenario, instance_seed(seed, values["instance"]) if instances else seed)
        )
    for name, axis in axes.items():
        if len({cell.labels[name] for cell in cells}) < len(axis):
            raise fr.FreeridingError(f"Two values of {name} read the same. Give each once.")
    return cells


def _rounds(checkpoints: Any) -> list[int]:
    return sorted(fr.checks.whole("A checkpoint", t) for t in pd.Series(checkpoints).tolist())


def _axis(name: str, values: Any) -> list[tuple[Any, Any]]:
    if isinstance(values, Mapping) and values:
        return list(values.items())
    if isinstance(values, Iterable) and not isinstance(values, str):
        listed = [(None, value) for value in itertools.islice(values, MOST_CELLS + 1)]
        if listed:
            return listed
    raise fr.FreeridingError(f"The values of {name} must be a list, not {values!r}.")


def _label(value: Any) -> Any:
    if isinstance(value, list):
        return "+".join(map(str, value)) or "none"
    return value if isinstance(value, bool | int | float) else str(value)


@contextlib.contextmanager
def _naming(labels: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cell = ", ".join(f"{name}={value}" for name, value in labels.items())
        raise fr.FreeridingError(f"In the cell {cell}: {fr.explain(error)}") from error


def _run(
    cells: dict[int, Cell], options: dict[str, Any], executor: Executor | None, report: Any
) -> Any:
    """Yields each cell's number and result as it finishes."""
    if executor is None:
        for i, cell in cells.items():
            with _naming(cell.labels):
                result = fr.run(cell.scenario, seed=cell.seed, progress=report, **options)
            yield i, result
        return
    futures = {}
    try:
        for i, cell in cells.items():
            with _naming(cell.labels):
                work = functools.partial(fr.run, cell.scenario, seed=cell.seed, **options)
                futures[executor.submit(_call, fr.by_value(work))] = i
        for future in as_completed(futures):
            with _naming(cells[futures[future]].labels):
                result = future.result()
            yield futures[future], result
    finally:
        for future in futures:
            future.cancel()


def _call(parcel: bytes) -> fr.Result:
    return pickle.loads(parcel)()


def _joined(cells: list[Cell], results: list[fr.Result], plan: dict[str, Any]) -> fr.Result:
    labels = pd.DataFrame([cell.labels for cell in cells]).add_prefix("param_")
    labels = labels.astype(dict.fromkeys(labels.columns[labels.dtypes == "object"], "str"))
    # 7 in one cell and "7" in another could not be told apart on disk.
    mixed = any(len({str(r.arms[c].dtype) for r in results}) > 1 for c in ("agent", "arm"))
    tables = {}
    for name in results[0].tables:
        parts = [result.tables[name] for result in results]
        if mixed:
            parts = [
                p.assign(**{c: p[c].map(str).astype("str") for c in NAME_COLUMNS if c in p})
                for p in parts
            ]
        front = labels.loc[labels.index.repeat([len(part) for part in parts])]
        tables[name] = pd.concat(
            [front.reset_index(drop=True), pd.concat(parts, ignore_index=True)], axis=1
        )
    manifests = [result.manifest for result in results]
    return fr.Result.of(
        tables,
        {
            **manifests[0],
            "seed": plan["seed"],
            "notes": [
                *dict.fromkeys(note for each in manifests for note in each["notes"]),
                *changes_of_policy(cells, plan["varied"]),
            ],
            "warnings": warnings_of(cells),
            "horizon": max(each["horizon"] for each in manifests),
            "engine": "+".join(sorted({each["engine"] for each in manifests})),
            "checkpoints": sorted({t for each in manifests for t in each["checkpoints"]}),
            "sweep": plan,
        },
    )
