"""The commands that run scenarios."""

import inspect
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import freeriding as fr
from freeriding.cli import output
from freeriding.cli.options import (
    Engine,
    Folder,
    Instances,
    Jobs,
    Name,
    Out,
    Reps,
    Seed,
    Settings,
    app,
    cluster,
    new,
    pairs,
    saving,
    towns,
    users_code,
)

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
    with users_code():
        function = fr.scenarios.find(name)
    output.say(_help(function) + "\n")
    rows = [
        (word, function.parameters[word], "(required)" if p.default is p.empty else p.default)  # type: ignore[attr-defined]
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
    engine: Engine = "auto",
    jobs: Jobs = None,
    out: Out = None,
) -> None:
    """Run a scenario, print regret by role, and save the tables and a plot."""
    (scenario,), folder = towns(name, settings), new(out, Path(name).stem)
    for note in scenario.notes:
        output.say(note)
    for text in scenario.warnings:
        output.warn(text)
    options: dict[str, Any] = {"reps": 100 if reps is None else reps, "precision": precision}
    if reps is None and precision is None:
        options |= QUICK
    with output.progress("Running", may_stop_early=options["precision"] is not None) as report:
        result = fr.run(
            scenario, seed=seed, engine=engine, jobs=jobs, progress=report, warn=False, **options
        )

    output.say(
        f"\nRegret per agent after {scenario.horizon:,} rounds (replications: "
        f"{result.manifest['reps']:,}, seed: {seed}, engine: {result.manifest['engine']})\n"
    )
    table = fr.analysis.summary(result)
    output.estimates(
        table.assign(agents=table.role.map(result.agents.role.value_counts())), ["role", "agents"]
    )
    if found := result.manifest.get("precision"):
        more = (
            ""
            if found["met"]
            else " For more, give --reps" + " or --precision" * (not precision) + "."
        )
        output.say(f"\n{found['said']}{more}")

    plot = fr.analysis.plot_regret(result)
    with saving(folder, "the tables and regret.png") as draft:
        result.save(draft)
        fr.analysis.save_plot(plot, draft / "regret.png")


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
    engine: Engine = "auto",
    jobs: Jobs = None,
    out: Out = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
) -> None:
    """Run a scenario over a grid of parameters. If it is stopped, the same command goes on."""
    with users_code():
        function = fr.scenarios.find(name)
    fixed = pairs("--set", settings)
    # A comma within brackets, as in UCB(alpha=2, listen=True), separates nothing.
    grid = {
        word: [value.strip() for value in re.split(r",(?![^(\[]*[)\]])", values)]
        for word, values in pairs("--vary", vary).items()
    }
    command = zlib.crc32(repr([name, grid, fixed, instances, reps, seed]).encode())
    folder = out or Path("runs", f"{Path(name).stem}-sweep-{command:08x}")
    with cluster(scheduler) as executor, output.progress("Sweeping") as report:
        options: dict[str, Any] = {"reps": reps, "seed": seed, "engine": engine, "jobs": jobs}
        result = fr.analysis.sweep(
            function,
            grid,
            fixed=fixed,
            instances=instances,
            out=folder,
            executor=executor,
            progress=report,
            **options,
        )
    for note in result.notes:
        output.say(note)
    unit = f"{instances} instances" if instances else f"{reps:,} replications"
    output.say(f"\nRegret per agent at the horizon, with intervals over {unit}\n")
    columns = [f"param_{word}" for word in grid]
    output.estimates(fr.analysis.summary(result), [*columns, "role"])
    if grid and len(values := [*grid.values()][-1]) > 1:
        output.say(f"\nPaired differences from {[*grid][-1]}={values[0]}\n")
        table = fr.analysis.compare(result, [*grid][-1])
        output.estimates(
            table.assign(agents=table.agents.map("{:g}".format)), [*columns, "role", "agents"]
        )
    plot = fr.analysis.plot_sweep if grid else fr.analysis.plot_regret
    fr.analysis.save_plot(plot(result), folder / "regret.png")
    output.say(f"\nSaved the tables and regret.png in {folder}")


@app.command()
def rerun(
    folder: Folder,
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The Python file that made it, to be run.")
    ] = None,
    engine: Engine = "auto",
    jobs: Jobs = None,
) -> None:
    """Repeat a saved run or sweep from its manifest, and say whether the tables match."""
    with users_code(), output.progress("Running") as report:
        matches = fr.analysis.rerun(
            folder, scenario=scenario, engine=engine, jobs=jobs, progress=report
        )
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


@app.command()
def paper(seed: Seed = 0, jobs: Jobs = None, out: Out = None) -> None:
    """Redraw the paper's figures, and check its theorems and the reference values."""
    folder = new(out, "paper")
    with output.progress("Checking") as report:
        review = fr.analysis.check_paper(seed=seed, jobs=jobs, progress=report)

    for row in review.claims.itertuples():
        output.say(f"{row.result}: {row.verdict}")
        for part in "claim", "measurement", "control":
            output.paragraph(f"{part}:", getattr(row, part))
    references = review.references
    output.say(
        f"\n{references.agrees.sum()} of {len(references)} reference values are met within four "
        "combined standard errors."
    )
    for row in references[~references.agrees].itertuples():
        output.say(
            f"  FAILED: {row.setting}, T = {row.t:,}: {row.measured:.5g} ± {row.se:.2g}, "
            f"against {row.reference:g} ± {row.reference_se:g}"
        )
    output.say("A simulation supports a theorem on the instances tried; it does not prove it.")
    with saving(folder, "the checks and both figures") as draft:
        review.save(draft)
    if not review.passed:
        raise typer.Exit(1)


def _help(function: Callable[..., "fr.Scenario"]) -> str:
    return inspect.getdoc(function) or "It has no description."
