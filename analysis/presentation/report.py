"""One HTML file that opens with the answer, and fetches nothing."""

import base64
import inspect
import io
import json
import os
import shlex
import warnings
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.measures.cells import cell, varied
from freeriding.analysis.measures.inequality import burden, gini
from freeriding.analysis.measures.intervals import plain
from freeriding.analysis.measures.phases import by_phase, has_common_phases
from freeriding.analysis.measures.summary import summary
from freeriding.analysis.presentation import answers, brief, comparison, plots
from freeriding.analysis.presentation.plots.beliefs import drawable
from freeriding.provenance.origin import is_text

MOST_AGENTS = 20_000  # rows of the table
MOST_ROLES = 60
TITLES = {
    "burden": "Who carries {}",
    "game": "Explore or ride, in {}",
    "advice": "What to change in {}",
    "subscriptions": "What a subscription is worth in {}",
    "reviews": "What reviews are worth in {}",
    "paper": "The paper, checked",
}


def report(result: fr.Result | fr.Answer, file: str | os.PathLike[str]) -> Path:
    """Write the report of a run, a sweep or an answer. An earlier one of that name is replaced."""
    if not isinstance(result, fr.Result | fr.Answer):
        kind = type(result).__name__
        raise fr.FreeridingError(
            "report takes what fr.run, sweep, who_pays, game, what_to_change or fr.load gives, "
            f"not a {kind}."
        )
    contents = _of_answer(result) if isinstance(result, fr.Answer) else _of_result(result)
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        notes=result.notes,
        manifest=result.manifest,
        after=brief.after(result) if "horizon" in result.manifest else "at the horizon",
        meaning=brief.meaning(result.manifest),
        **contents,
    )
    path = Path(file)
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(page, "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def _of_result(result: fr.Result) -> dict[str, Any]:
    roles, agents, labels = summary(result), summary(result, by="agent"), varied(result)
    title = f"Regret per agent {brief.after(result)}"
    differences, doubts = _differences(result)
    summaries = [_table(title, roles, [*labels, "role"], most=MOST_ROLES), *differences]
    if "phase" in result.arms and has_common_phases(result):
        title, columns = "Within each phase, by its first round", [*labels, "role", "phase"]
        summaries.append(_table(title, by_phase(result), columns, most=MOST_ROLES))
    return {
        "title": f"Who paid in {_name(result.manifest['scenario']) or 'a town'}",
        "answer": [*brief.headline(result), *brief.who_paid(result), *_inequality(result, roles)],
        "basis": _basis(result.instances, result.manifest["reps"]),
        "warnings": _warnings(result, roles) + doubts,
        "summaries": summaries,
        "pictures": _encoded(_pictures(result)),
        "details": [_agents("Agents", agents, [*labels, "agent", "role"], "mean")],
        "command": command(result),
    }


def _of_answer(answer: fr.Answer) -> dict[str, Any]:
    said, manifest, origins = answers.parts(answer), answer.manifest, answer.manifest["scenarios"]
    grids, details = [part for part in said if isinstance(part, answers.Grid)], []
    if "claims" in answer.tables:
        grids.append(answers.Grid("", list(answer.claims), answer.claims.to_numpy().tolist()))
    if (table := answer.tables.get("contributions")) is not None:
        title = "Agents, by what they receive beyond what they give"
        details.append(_agents(title, table, ["agent", "role"], "net_ride", manifest["level"]))
    if (table := answer.tables.get("profiles")) is not None:
        table = answers.spelt_out(table)
        labels = [column for column in ("explorers", "who", answers.SWITCH) if column in table]
        details.append(_table("Profiles", table, labels, "total", manifest["level"]))
    if len(answer.tables.get("advice", ())):
        table = answer.agents
        table = table.assign(before=table.regret.map(plain), after=table.regret_after.map(plain))
        title = "Agents, by the regret that all of the steps save them"
        labels = ["agent", "role", "before", "after"]
        details.append(_agents(title, table, labels, "saved", manifest["level"]))
    name = _name(origins[0]) if origins else None
    parameters = origins[0]["parameters"] if origins and origins[0] else {}
    return {
        "title": TITLES[answer.question].format(name or "a town"),
        "answer": [part for part in said if isinstance(part, str)],
        "basis": _basis(len(origins) if origins[1:] else None, manifest["reps"]) if origins else "",
        "warnings": answer.warnings,
        "summaries": [_sortable(grid) for grid in grids],
        "pictures": _encoded({caption: ax for _, caption, ax in answers.pictures(answer)}),
        "pictures_first": "advice" in answer.tables,
        "details": details,
        "settings": {"The town": parameters, "The question": manifest["arguments"]},
        "can_rerun": bool(name or not origins),
    }


def _differences(result: fr.Result) -> tuple[list[dict[str, Any]], list[str]]:
    """A sweep's table of paired differences, and what its reader must be warned of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fr.ScenarioWarning)
        found = comparison.along_last(result)
    if found is None or found.table is None:
        return [], [found.title] if found else []
    doubts = [str(each.message) for each in caught if each.category is fr.ScenarioWarning]
    table = _table(found.title, found.table, found.labels, most=MOST_ROLES)
    table["header"][-2] = "difference"
    table["note"] = "Both sides have the same luck. Where the difference is below 0, regret fell."
    if found.table.skewed.any():
        table["note"] += " Some are too skewed for their intervals to be trusted."
    return [table], list(dict.fromkeys(doubts))


def _warnings(result: fr.Result, roles: pd.DataFrame) -> list[str]:
    if not roles.skewed.any():
        return result.warnings
    names = ", ".join(roles.role[roles.skewed].unique())
    return [
        *result.warnings,
        f"The regret of {names} is too skewed for its interval to be trusted: a few "
        "replications weigh heavily. Run more of them.",
    ]


def _inequality(result: fr.Result, roles: pd.DataFrame) -> Iterator[str]:
    if isinstance(result, fr.Sweep) or result.manifest["reps"] < 2 or len(result.agents) < 2:
        return
    payer = roles.role[roles["mean"].idxmax()]
    shares = burden(result).groupby("role")[["pull_share", "regret_share"]].sum().loc[payer]
    if len(roles) > 1 and shares.regret_share > 0:
        yield (
            f"Agents in the role {payer} made {shares.pull_share:.0%} of the pulls, and bore "
            f"{shares.regret_share:.1%} of the regret."
        )
    if result.manifest.get("headline") != "gini":
        yield brief.inequality(gini(result))


def _basis(instances: int | None, reps: int) -> str:
    if instances:
        return f"Intervals are over {brief.units(instances, reps)}."
    if reps == 1:
        return "One replication gives no interval."
    return f"Intervals are over {reps:,} replications, and hold for the town that was run."


def _agents(
    title: str, table: pd.DataFrame, labels: list[str], name: str, level: float = 0.95
) -> dict[str, Any]:
    """The roles take turns, so that the first screen shows each, and no role is cut off the end."""
    table = table.sort_values(name, ascending=False, kind="stable")
    turns = table.groupby("role").cumcount().to_numpy()
    note = "The roles take turns, each from its highest down." * (table.role.nunique() > 1)
    table = table.iloc[turns.argsort(kind="stable")]
    return _table(title, table, labels, name, level) | {"note": note}


def _table(
    title: str,
    table: pd.DataFrame,
    labels: list[str],
    name: str = "mean",
    level: float = 0.95,
    most: int = MOST_AGENTS,
) -> dict[str, Any]:
    grid = answers.estimates(title, table.head(most), labels, name, level)
    grid.header[-2] = "mean regret" if name == "mean" else name.replace("_", " ")
    return _sortable(grid, table[name].tolist()) | {"more": max(0, len(table) - most)}


def _sortable(grid: answers.Grid, estimates: list[float] | None = None) -> dict[str, Any]:
    """Each cell as its text and the key to sort it by. `estimates` are the last two columns'."""
    rows = [[(cell, str(cell).replace(",", "").rstrip("%")) for cell in row] for row in grid.rows]
    for row, estimate in zip(rows, estimates or (), strict=False):
        row[-2:] = [(text, str(estimate)) for text, _ in row[-2:]]
    return {"title": grid.title, "header": grid.header, "rows": rows}


def _pictures(result: fr.Result) -> dict[str, Any]:
    """Each plot, under a caption that says how to read it."""
    axes = {"A line that levels off has stopped paying.": plots.plot_regret(result)}
    town, which = result, ""
    if isinstance(result, fr.Sweep):
        town, first = cell(result), result.cells[0]["labels"]
        which = f" This is the town with {brief.where(first, list(first))}." * bool(first)
    if varied(result):
        axes = {"Regret across the sweep. Lower is better.": plots.plot_sweep(result)} | axes
    if len(town.edges):
        axes[f"The yellower an agent, the more it paid.{which}"] = plots.plot_graph(town)
    if town.manifest["reps"] > 1 and len(town.agents) > 1 and town.regret.regret.any():
        axes[f"The lower the curve sags, the more a few pay.{which}"] = plots.plot_lorenz(town)
    if town.pulls is not None:
        axes[f"The darker a pull, the more it cost.{which}"] = plots.plot_pulls(town)
    for name in drawable(town):
        axes[f"What some agents had as {name}.{which}"] = plots.plot_state(town, name)
    return axes


def _encoded(axes: dict[str, Any]) -> dict[str, str]:
    pictures = {}
    for caption, ax in axes.items():
        plots.save_plot(ax, png := io.BytesIO())
        pictures[caption] = base64.b64encode(png.getvalue()).decode()
    return pictures


def _name(origin: dict[str, Any] | None) -> str | None:
    """What the command line calls the scenario."""
    if origin is None:
        return None
    module, function = origin["function"].split(":")
    if module.startswith("freeriding.scenarios."):
        return function.replace("_", "-")
    source = origin["files"].get("(source)") if function == "scenario" else None
    return source and Path(source["path"]).name


def command(result: fr.Result) -> str | None:
    """The command that gives the same numbers, if the scenario can be written as one."""
    manifest = result.manifest
    if (name := _name(manifest["scenario"])) is None:
        return None
    origins = [each["scenario"] for each in getattr(result, "cells", [manifest])]
    if not all(is_text(origin, name) for origin in origins for name in origin["parameters"]):
        return None
    made = [origin["parameters"] | origin.get("literals", {}) for origin in origins]
    builtin = scenarios.NAMED.get(name)
    defaults = inspect.signature(builtin).parameters if builtin else {}
    words = ["freeriding", "sweep" if isinstance(result, fr.Sweep) else "run", name]
    for parameter in dict.fromkeys([*result.varied, *made[0]]):
        values = list(dict.fromkeys(_typed(each[parameter]) for each in made))
        if parameter in result.varied:
            words += ["--vary", f"{parameter}={','.join(values)}"]
        elif parameter == "instance" and result.instances:
            words += ["--instances", str(result.instances)]
        elif parameter not in defaults or values[0] != _typed(defaults[parameter].default):
            words += ["--set", f"{parameter}={values[0]}"]
    return shlex.join([*words, "--reps", str(manifest["reps"]), "--seed", str(manifest["seed"])])


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return json.dumps(value, ensure_ascii=False)  # Its quotes need no escaping in a shell.
    return str(list(value) if isinstance(value, tuple) else value)
