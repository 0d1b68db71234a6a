"""The commands that answer who pays, and what would help."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import freeriding as fr
from freeriding.cli import output
from freeriding.cli.options import (
    Engine,
    Instances,
    Jobs,
    Name,
    Out,
    Reps,
    Scheduler,
    Seed,
    Settings,
    app,
    find,
    resumable,
    scenarios_of,
    users_code,
)

Policy = Annotated[
    str | None,
    typer.Option(
        metavar="POLICY",
        help="Built in, or from the scenario's file.",
        show_default="the scenario's",
    ),
]
Share = Annotated[float, typer.Option(help="The chance that such an agent publishes a pull.")]


def _count(what: str) -> Any:
    return typer.Option(metavar="N", help=f"The most {what}.")


@app.command()
def value(
    name: Annotated[str, typer.Argument(metavar="STORY", help="ads or yelp.")],
    settings: Settings = None,
    instances: Instances = None,
    reps: Annotated[int | None, typer.Option(show_default="200 for ads, 40 for yelp")] = None,
    seed: Seed = 0,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """What each tier of subscription is worth, or what each way of showing reviews costs."""
    fr.checks.one_of("story", name, ["ads", "yelp"])
    made = _noted(scenarios_of(find(name), settings, instances), in_clicks=name == "ads")
    question = fr.analysis.subscription_values if name == "ads" else fr.analysis.review_costs
    given: dict[str, Any] = {"seed": seed} | ({} if reps is None else {"reps": reps})
    work = functools.partial(question, made, **given)
    _show(resumable(work, f"{name}-value", out, jobs, engine, scheduler)[1], "the tables")


@app.command()
def burden(
    name: Name,
    settings: Settings = None,
    instances: Instances = None,
    alone: Annotated[
        list[str] | None, typer.Option(metavar="POLICY", help="A self-reliant policy to beat.")
    ] = None,
    reps: Annotated[int, typer.Option(help="Replications for each coalition.")] = 16,
    seed: Seed = 0,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """Who bears the regret, what each agent gives and receives, and how unfair that is."""
    make = find(name)
    made, rivals = scenarios_of(make, settings, instances), [_policy(t, make) for t in alone or ()]
    work = functools.partial(fr.analysis.who_pays, _noted(made), reps, seed, alone=rivals)
    _show(resumable(work, f"{Path(name).stem}-burden", out, jobs, engine, scheduler)[1])


@app.command()
def game(
    name: Name,
    settings: Settings = None,
    instances: Instances = None,
    explore: Policy = None,
    ride: Policy = None,
    explore_share: Share = 1.0,
    ride_share: Share = 0.0,
    alike: Annotated[bool | None, typer.Option(show_default="as the scenario declares")] = None,
    remedies: Annotated[bool, typer.Option(help="Also compare the remedies.")] = True,
    reps: Reps = 40,
    seed: Seed = 0,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """Let each agent choose to explore or to ride: equilibria, the optimum, and remedies."""
    make = find(name)
    work = functools.partial(
        fr.analysis.game,
        _noted(scenarios_of(make, settings, instances)),
        explore=fr.analysis.Strategy(explore and _policy(explore, make), share=explore_share),
        ride=fr.analysis.Strategy(ride and _policy(ride, make), share=ride_share),
        alike=alike,
        remedies=remedies,
        reps=reps,
        seed=seed,
    )
    _show(resumable(work, f"{Path(name).stem}-game", out, jobs, engine, scheduler)[1])


@app.command()
def advise(
    name: Name,
    settings: Settings = None,
    explorers: Annotated[int | None, _count("riders to turn into explorers")] = None,
    add_edges: Annotated[int | None, _count("edges to add")] = None,
    cut_edges: Annotated[int | None, _count("edges to cut")] = None,
    goal: Annotated[
        str,
        typer.Option(
            help="Lower the town's total regret, or that of its worst-off agent.",
            metavar="total|worst",
        ),
    ] = "total",
    candidate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[:NAME]",
            help="Choose only among these agents, or edges as OBSERVER:OBSERVED. Repeat it.",
        ),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(help="For new explorers.", show_default="the scenario's")
    ] = None,
    sees: Annotated[
        str | None, typer.Option(help="What new edges show.", show_default="as most edges")
    ] = None,
    delay: Annotated[
        float | None, typer.Option(help="That of new edges.", show_default="as most edges")
    ] = None,
    mutual: Annotated[bool, typer.Option(help="Change both directions as one step.")] = False,
    reps: Annotated[int | None, typer.Option(show_default="400, or fewer in a large town")] = None,
    seed: Seed = 0,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """Say who should explore, or which edges to add or to cut, and what that saves."""
    if [explorers, add_edges, cut_edges].count(None) != 2:
        raise fr.FreeridingError("Give just one of --explorers N, --add-edges N and --cut-edges N.")
    make = find(name)
    work = functools.partial(
        fr.analysis.what_to_change,
        _noted(scenarios_of(make, settings))[0],
        explorers=explorers,
        add_edges=add_edges,
        cut_edges=cut_edges,
        goal=goal,
        candidates=candidate or None,
        policy=_policy(policy, make) if policy else None,
        sees=sees,
        delay=delay,
        mutual=mutual,
        reps=reps,
        seed=seed,
    )
    _show(resumable(work, f"{Path(name).stem}-advice", out, jobs, engine, scheduler)[1])


@app.command()
def paper(
    seed: Seed = 0,
    engine: Engine = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
) -> None:
    """Redraw the paper's figures, and check its theorems and the reference values."""
    work = functools.partial(fr.analysis.check_paper, seed=seed)
    review, folder = resumable(work, "paper", out, jobs, engine, scheduler)
    for row in review.claims.itertuples():
        output.say(f"{row.result}: {row.verdict}")
        for part in "claim", "measurement", "control":
            output.paragraph(f"{part}:", getattr(row, part))
    _show(folder, "the checks and both figures")
    if not review.passed:
        raise typer.Exit(1)


def _noted(made: list["fr.Scenario"], *, in_clicks: bool = False) -> list["fr.Scenario"]:
    """Print what the scenario assumes, before the long wait."""
    from freeriding.analysis.questions.information import notes_in_clicks

    for note in notes_in_clicks(made[0]) if in_clicks else made[0].notes:
        output.say(note)
    return made


def _policy(text: str, make: Callable[..., "fr.Scenario"]) -> "fr.Policy":
    from freeriding.provenance.origin import parse_policy

    with users_code():
        return parse_policy(text, make)


def _show(folder: Path, saved: str = "the tables and plots") -> None:
    from freeriding.analysis.presentation import answers, brief

    answer = fr.load(folder)
    meaning = [brief.meaning(answer.manifest)] * (answer.question in ("burden", "game", "advice"))
    if len(towns := answer.manifest["scenarios"]) > 1:
        meaning.append(f"Intervals are over {brief.units(len(towns), answer.manifest['reps'])}.")
    output.show([*meaning, *answers.parts(answer)])
    output.say(f"\nSaved {saved} in {folder}")
