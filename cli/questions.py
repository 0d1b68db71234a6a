"""The commands that answer who pays, and what would help."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import freeriding as fr
from freeriding.cli import output
from freeriding.cli.options import (
    Instances,
    Name,
    Out,
    Reps,
    Seed,
    Settings,
    app,
    new,
    saving,
    towns,
)

if TYPE_CHECKING:
    from pandas import DataFrame

Policy = Annotated[str | None, typer.Option(metavar="POLICY", show_default="the scenario's")]
Share = Annotated[float, typer.Option(help="The chance that such an agent publishes a pull.")]


@app.command()
def value(
    name: Annotated[str, typer.Argument(metavar="STORY", help="ads or yelp.")],
    settings: Settings = None,
    instances: Instances = None,
    reps: Annotated[int | None, typer.Option(show_default="200 for ads, 40 for yelp")] = None,
    seed: Seed = 0,
    out: Out = None,
) -> None:
    """What each tier of subscription is worth, or what each way of showing reviews costs."""
    fr.checks.one_of("story", name, ["ads", "yelp"])
    made, folder = _begin(name, settings, instances, out, "value")
    options: dict[str, Any] = {"seed": seed} | ({} if reps is None else {"reps": reps})
    shown: tuple[str, ...]
    with output.progress("Running") as report:
        if name == "ads":
            table = fr.analysis.subscription_values(made, progress=report, **options)
            title = f"Clicks gained over {made[0].horizon:,} rounds, against no subscription"
            shown, last = (
                ("worth", "tier", "policy"),
                f"With none, it loses {_plain(table.clicks_lost[0])} clicks. ",
            )
        else:
            table = fr.analysis.review_costs(made, progress=report, **options)
            title = "Stars lost per diner, against full reviews"
            shown, last = ("cost", "role", "site", "policy"), ""
    output.say(f"\n{title}\n")
    output.estimates(table, shown[1:], shown[0])
    level, policy = ("tier", "subscriber") if name == "ads" else ("site", "rider")
    output.say(
        f"\n{last}Every {level} is valued by its best policy, whatever {level} and "
        f"{policy} are set to."
    )
    _save(folder, {"value": table}, {})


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
    out: Out = None,
) -> None:
    """Who bears the regret, what each agent gives and receives, and how unfair that is."""
    made, folder = _begin(name, settings, instances, out, "burden")
    rivals = [fr.parse_policy(text) for text in alone or ()]
    with output.progress("Running") as report:
        flows = fr.analysis.contributions(made, reps, seed, alone=rivals, progress=report)
        result = fr.run(made[0], reps=max(reps, 100), seed=seed, warn=False)
    tables = {
        "burden": fr.analysis.burden(result),
        "lorenz": fr.analysis.lorenz(result),
        "gini": fr.analysis.gini(result),
        "contributions": flows,
        "roles": fr.analysis.by_role(flows),
        "unfairness": fr.analysis.unfairness(flows),
    }
    shares = (
        tables["burden"].groupby("role")[["pull_share", "regret_share", "exploration_share"]].sum()
    )
    output.say(
        "\nShares of the whole town's" + (" (the first instance)" if instances else "") + "\n"
    )
    output.table(
        ["role", "pulls", "regret", "exploratory pulls"],
        [(role, *(f"{share:.1%}" for share in row)) for role, *row in shares.itertuples()],
    )
    output.say("\nRegret saved, per agent\n")
    output.estimates(tables["roles"], ["role", "measure"])
    output.say()
    output.figure("Gini coefficient of regret", tables["gini"], "gini")
    output.figure(
        "Unfairness, from 0 (all give as they get) to 1", tables["unfairness"], "unfairness"
    )
    output.figure("The free ride, in regret over the whole town", tables["unfairness"], "free_ride")
    output.figure(
        "As a share of the regret if nobody observed", tables["unfairness"], "free_ride_share"
    )
    plots = {
        "lorenz": fr.analysis.plot_lorenz(result),
        "contributions": fr.analysis.plot_contributions(flows),
    }
    _save(folder, tables, plots)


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
    out: Out = None,
) -> None:
    """Let each agent choose to explore or to ride: equilibria, the optimum, and remedies."""
    made, folder = _begin(name, settings, instances, out, "game")
    explorer, rider = (
        fr.analysis.Strategy(text and fr.parse_policy(text), share=share)
        for text, share in ((explore, explore_share), (ride, ride_share))
    )
    with output.progress("Playing") as report:
        found = fr.analysis.game(
            made, explore=explorer, ride=rider, alike=alike, reps=reps, seed=seed, progress=report
        )
    labels = [column for column in ("explorers", "who", "equilibrium") if column in found.profiles]
    output.say("\nTotal regret in equilibrium\n")
    output.estimates(found.equilibria, labels, "total")
    output.say("\nTotal regret at the social optimum\n")
    output.estimates(found.optimum, labels, "total")
    output.say()
    if found.price_of_anarchy.empty:
        output.say("No profile that was run is a pure equilibrium.")
    else:
        output.figure("Price of anarchy", found.price_of_anarchy, "price_of_anarchy")
        used = found.price_of_anarchy.iloc[0]
        count = f"{used.explorers} explorer{'s' * int(used.explorers != 1)}"
        which = f"{count} ({used.who})" if "who" in used and used.explorers else count
        output.say(
            f"That is {_plain(used.total)} over the optimum's {_plain(used.optimum_total)}, for "
            f"the equilibrium with {which}."
        )
        if (found.equilibria.total > used.total).any():
            output.say("The costlier ones are left out, since on the means a player would switch.")
    if not found.complete:
        output.say("Profiles were searched, so a worse equilibrium or a better optimum may exist.")
    names = "profiles", "payoffs", "equilibria", "optimum", "price_of_anarchy"
    tables = {table: getattr(found, table) for table in names}
    if remedies:
        with output.progress("Trying remedies") as report:
            tables["remedies"] = table = fr.analysis.remedies(found, progress=report)
        output.say("\nTotal regret under each remedy\n")
        gini = [f"{r.gini:.2f} ({r.gini_low:.2f} to {r.gini_high:.2f})" for r in table.itertuples()]
        output.estimates(
            table.assign(Gini=gini), ["remedy", "explorers", "equilibrium", "Gini"], "total"
        )
        output.figure("\nThe payment to each explorer", table.tail(1), "payment")
    _save(folder, tables, {"game": fr.analysis.plot_game(found)})


def _plain(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _begin(
    name: str, settings: list[str] | None, instances: int | None, out: Path | None, kind: str
) -> tuple[list["fr.Scenario"], Path]:
    made, folder = towns(name, settings, instances), new(out, f"{Path(name).stem}-{kind}")
    for note in made[0].notes:
        if not (kind == "value" and note.startswith("Regret is in")):  # Its table is in clicks.
            output.say(note)
    return made, folder


def _save(folder: Path, tables: dict[str, "DataFrame"], plots: dict[str, Any]) -> None:
    with saving(folder, "the tables and plots" if plots else "the tables") as draft:
        fr.analysis.write_csv(tables, draft)
        for name, ax in plots.items():
            fr.analysis.save_plot(ax, draft / f"{name}.png")
