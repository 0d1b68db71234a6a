"""The commands that run scenarios."""

import functools
import inspect
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import freeriding as fr
from freeriding.cli import output, tables
from freeriding.cli.options import (
    Above,
    By,
    Checkpoints,
    Engine,
    Folder,
    Instances,
    Jobs,
    Name,
    Out,
    Quantiles,
    Reps,
    Scheduler,
    Seed,
    Settings,
    app,
    cluster,
    find,
    pairs,
    resumable,
    scenarios_of,
    users_code,
)
from freeriding.results import folders

# A run that names neither --reps nor --precision gets a quarter of the usual cap on work.
QUICK = {"precision": 0.05, "max_work": 1e9}


@app.command("list")
def list_scenarios() -> None:
    """List the named scenarios."""
    rows = [
        (name, _help(function).splitlines()[0]) for name, function in fr.scenarios.NAMED.items()
    ]
    output.table(["scenario", "what it is"], rows)


@app.command()
def describe(name: Name) -> None:
    """Explain a scenario and its parameters."""
    from freeriding.provenance.parameters import as_typed

    def shown(default: Any) -> str:
        if default is inspect.Parameter.empty:
            return "(required)"
        return "(not set)" if default is None else as_typed(default)

    function = find(name)
    output.say(_help(function) + "\n")
    rows = [
        (word, function.parameters[word], shown(p.default))  # type: ignore[attr-defined]
        for word, p in inspect.signature(function).parameters.items()
    ]
    output.table(["parameter", "takes", "default"], rows)


@app.command()
def run(
    name: Name,
    settings: Settings = None,
    reps: Annotated[
        int | None, typer.Option(help="The number of replications.", show_default="100 and up")
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(
            help="Run until each role's interval is within this share of its mean.",
            show_default="0.05, without --reps",
        ),
    ] = None,
    seed: Seed = 0,
    by: By = None,
    checkpoints: Checkpoints = None,
    quantiles: Quantiles = None,
    above: Above = None,
    record: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A policy's attribute to keep and plot, as samples.mean."
        ),
    ] = None,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """Run a scenario, print regret by role, and save the tables and plots."""
    from freeriding.analysis.presentation.plots.beliefs import drawable
    from freeriding.results import storage

    asked = tables.Asked.read(by, checkpoints, quantiles, above)
    (scenario,), folder = scenarios_of(find(name), settings), out or Path("runs", Path(name).stem)
    asked = asked.suited_to(scenario)
    # A folder that could not be written is refused now, and not after the work.
    folders.check_free(out or next(f for f in folders.numbered(folder) if not f.exists()))
    for note in scenario.notes:
        output.say(note)
    for text in scenario.warnings:
        output.warn(text)
    options: dict[str, Any] = {"reps": 100 if reps is None else reps, "precision": precision}
    if reps is None and precision is None:
        options |= QUICK
    options["record"] = [name.strip() for text in record or () for name in text.split(",")]
    may_stop_early = options["precision"] is not None
    with cluster(scheduler) as executor, output.progress("Running", may_stop_early) as report:
        options |= {"engine": engine, "jobs": jobs, "executor": executor, "progress": report}
        result = fr.run(scenario, seed=seed, checkpoints=asked.checkpoints, warn=False, **options)

    # Saving comes first, since printing ends the command if its reader has gone, as `head` does.
    with folders.new_folder(folder, or_next=True) as draft:
        storage.write(result.tables, result.manifest, draft)
        fr.analysis.save_plot(fr.analysis.plot_regret(result, by=asked.by), draft / "regret.png")
        if len(result.edges):
            fr.analysis.save_plot(fr.analysis.plot_graph(result), draft / "graph.png")
        for kept in drawable(result):
            fr.analysis.save_plot(fr.analysis.plot_state(result, kept), draft / f"state-{kept}.png")

    when = "after t rounds" if asked.checkpoints else f"after {scenario.horizon:,} rounds"
    how = f"replications: {result.manifest['reps']:,}, seed: {seed}"
    tables.show(result, asked, f"{when} ({how}, engine: {result.manifest['engine']})")
    if found := result.manifest.get("precision"):
        more = f" For more, give --reps{'' if precision else ' or --precision'}."
        output.say(f"\n{found['said']}{'' if found['met'] else more}")
    tables.conclude(name, settings or [], result, draft.parent)


@app.command()
def sweep(
    name: Name,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B", help="A parameter and its values.")
    ] = None,
    settings: Settings = None,
    instances: Instances = None,
    reps: Reps = 100,
    seed: Seed = 0,
    by: By = None,
    checkpoints: Checkpoints = None,
    quantiles: Quantiles = None,
    above: Above = None,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """Run a scenario over a grid of parameters. If it is stopped, the same command goes on."""
    from freeriding.analysis.presentation.brief import units

    fixed, asked = pairs("--set", settings), tables.Asked.read(by, checkpoints, quantiles, above)
    # A comma within brackets, as in UCB(alpha=2, listen=True), separates nothing.
    grid = {
        word: [value.strip() for value in re.split(r",(?![^(\[]*[)\]])", values)]
        for word, values in pairs("--vary", vary).items()
    }
    given: dict[str, Any] = {"fixed": fixed, "instances": instances, "reps": reps, "seed": seed}
    given["checkpoints"] = asked.checkpoints
    command = zlib.crc32(repr([name, grid, given]).encode())
    work = functools.partial(fr.analysis.sweep, find(name), grid, **given)
    default = f"{Path(name).stem}-sweep-{command:08x}"
    result, folder = resumable(work, default, out, jobs, engine, scheduler, reuse=True)
    plot = fr.analysis.plot_sweep if grid else fr.analysis.plot_regret
    when = "after t rounds" if asked.checkpoints else "at the horizon"
    try:
        fr.analysis.save_plot(plot(result, by=asked.by), folder / "regret.png")
        for note in result.notes:
            output.say(note)
        tables.show(result, asked, f"{when}, with intervals over {units(instances, reps)}")
    except fr.FreeridingError:  # Its towns may differ in their columns, so none was checked before.
        output.note(f"The sweep is saved in {folder}, so with another --by it need not run again.")
        raise
    tables.show_differences(result, asked)
    tables.conclude(name, settings or [], result, folder)


@app.command()
def rerun(
    folder: Folder,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The Python file that made it, to be run.")
    ] = None,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the new tables.")] = None,
) -> None:
    """Repeat a saved run, sweep or answer from its manifest, and say whether the tables match."""
    with cluster(scheduler) as executor, users_code(), output.progress("Running") as report:
        options: dict[str, Any] = {"engine": engine, "jobs": jobs, "executor": executor, "out": out}
        matches = fr.analysis.rerun(folder, scenario=scenario, progress=report, **options)
    if differ := [name for name, same in matches.items() if not same]:
        output.say(f"These tables differ from the saved ones: {', '.join(differ)}.")
        raise typer.Exit(1)
    output.say(f"The tables match: {', '.join(matches)}.")


@app.command()
def report(folder: Folder) -> None:
    """Write DIR/report.html: one file with the answer, the plots and a table of agents."""
    output.say(f"Wrote {fr.analysis.report(fr.load(folder), folder / 'report.html')}")


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="A new folder.", show_default="DIR/csv")] = None,
) -> None:
    """Write the tables as CSV, for R and for spreadsheets."""
    output.say(f"Wrote the tables to {fr.analysis.export(fr.load(folder), out or folder / 'csv')}")


def _help(function: Callable[..., "fr.Scenario"]) -> str:
    return inspect.getdoc(function) or "It has no description."
