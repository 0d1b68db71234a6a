"""One HTML file that opens with the answer, and fetches nothing."""

import base64
import inspect
import io
import os
import shlex
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

import freeriding as fr
from freeriding import scenarios
from freeriding.analysis.measures.cells import cell, cells, over_instances, varied
from freeriding.analysis.measures.inequality import burden, gini
from freeriding.analysis.measures.intervals import in_words, interval
from freeriding.analysis.measures.summary import samples, summary
from freeriding.analysis.presentation import plots
from freeriding.provenance.origin import is_text

MOST_AGENTS = 20_000  # rows of the table
MOST_ROLES = 60


def report(result: fr.Result, file: str | os.PathLike[str]) -> Path:
    """Write the report of a run or a sweep. An earlier report of that name is replaced."""
    roles, agents = summary(result), summary(result, by="agent")
    labels, manifest = varied(result), result.manifest
    agents = agents.sort_values("mean", ascending=False, kind="stable")
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        title=_name(manifest) or "a town",
        answer=_sweep_answer(result, roles) if labels else _answer(result, roles),
        basis=_basis(result),
        notes=result.notes,
        warnings=_warnings(result, roles),
        roles=_table(roles.head(MOST_ROLES), [*labels, "role"]),
        more_roles=max(0, len(roles) - MOST_ROLES),
        pictures=_pictures(result),
        agents=_table(agents.head(MOST_AGENTS), [*labels, "agent", "role"]),
        more_agents=max(0, len(agents) - MOST_AGENTS),
        command=command(manifest),
        manifest=manifest,
    )
    path = Path(file)
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_text(page, "utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def _warnings(result: fr.Result, roles: pd.DataFrame) -> list[str]:
    if not roles.skewed.any():
        return result.warnings
    names = ", ".join(roles.role[roles.skewed].unique())
    return [
        *result.warnings,
        f"The regret of {names} is too skewed for its interval to be trusted: a few "
        "replications weigh heavily. Run more of them.",
    ]


def _answer(result: fr.Result, roles: pd.DataFrame) -> list[str]:
    ranked = roles.sort_values("mean", ascending=False, kind="stable")
    (most, _), (least, _) = in_words(ranked.iloc[[0, -1]])
    payer, rider = ranked.role.iloc[[0, -1]]
    if len(ranked) == 1:
        lines = [f"Every agent has the role {payer}, and paid {most} on average."]
    else:
        ((_, rows),) = cells(result)
        paid = samples(rows, ["role"], None, "regret")
        gap = interval(pd.concat({"gap": paid[payer] - paid[rider]}, names=["of"]), ["of"], 0.95)
        difference, bounds = in_words(gap)[0]
        sure = "That is beyond chance." if gap.low.iloc[0] > 0 else "That could be chance."
        lines = [
            f"The role {payer} paid the most, {most} for each agent. "
            f"The role {rider} paid the least, {least}.",
            f"The difference is {difference} (95% interval: {bounds}). {sure}",
        ]
    if "sweep" not in result.manifest and result.manifest["reps"] > 1 and len(result.agents) > 1:
        shares = burden(result).groupby("role")[["pull_share", "regret_share"]].sum().loc[payer]
        if len(ranked) > 1 and shares.regret_share > 0:
            lines.append(
                f"Agents in the role {payer} made {shares.pull_share:.0%} of the pulls, and bore "
                f"{shares.regret_share:.1%} of the regret."
            )
        index, bounds = in_words(gini(result), "gini")[0]
        lines.append(f"The Gini coefficient of regret is {index} (95% interval: {bounds}).")
    return lines


def _sweep_answer(result: fr.Result, roles: pd.DataFrame) -> list[str]:
    lines = []
    order = roles.groupby("role")["mean"].mean().sort_values(ascending=False).index
    for role in order[:5]:
        ends = roles[roles.role == role].sort_values("mean", kind="stable").iloc[[0, -1]]
        where = [
            ", ".join(f"{c.removeprefix('param_')}={row[c]}" for c in varied(result))
            for _, row in ends.iterrows()
        ]
        least, most = (f"{mean} (95% interval: {bounds})" for mean, bounds in in_words(ends))
        if least == most:
            lines.append(f"An agent in the role {role} paid {most} in every cell.")
        else:
            lines.append(
                f"An agent in the role {role} paid from {least} at {where[0]}, "
                f"to {most} at {where[1]}."
            )
    return lines


def _basis(result: fr.Result) -> str:
    manifest = result.manifest
    if over_instances(result):
        return f"Intervals are over {manifest['sweep']['instances']:,} random towns."
    if manifest["reps"] == 1:
        return "One replication gives no interval."
    return (
        f"Intervals are over {manifest['reps']:,} replications, and hold for the town that was run."
    )


def _table(table: pd.DataFrame, labels: list[str]) -> dict[str, Any]:
    """Each cell as its text and the key to sort it by."""
    rows = [
        [*((name, name) for name in names), (mean, key), (bounds, key)]
        for names, key, (mean, bounds) in zip(
            table[labels].astype(object).to_numpy(), table["mean"], in_words(table), strict=True
        )
    ]
    header = [*(label.removeprefix("param_") for label in labels), "mean regret", "95% interval"]
    return {"header": header, "rows": rows}


def _pictures(result: fr.Result) -> dict[str, str]:
    axes = {"Regret over time": plots.plot_regret(result)}
    town, which = result, ""
    if "sweep" in result.manifest:
        town, which = cell(result), ", in the sweep's first town"
    if varied(result):
        axes = {"Regret across the sweep": plots.plot_sweep(result)} | axes
    if len(town.edges):
        axes[f"Who observes whom{which}"] = plots.plot_graph(town)
    if town.manifest["reps"] > 1 and len(town.agents) > 1 and town.regret.regret.any():
        axes[f"The Lorenz curve of regret{which}"] = plots.plot_lorenz(town)
    if town.pulls is not None:
        axes[f"Who pulled what{which}"] = plots.plot_pulls(town)
    pictures = {}
    for caption, ax in axes.items():
        plots.save_plot(ax, png := io.BytesIO())
        pictures[caption] = base64.b64encode(png.getvalue()).decode()
    return pictures


def _name(manifest: dict[str, Any]) -> str | None:
    """What the command line calls the scenario."""
    if (origin := manifest["scenario"]) is None:
        return None
    module, function = origin["function"].split(":")
    if module.startswith("freeriding.scenarios."):
        return function.replace("_", "-")
    source = origin["files"].get("(source)") if function == "scenario" else None
    return source and Path(source["path"]).name


def command(manifest: dict[str, Any]) -> str | None:
    """The command that gives the same numbers, if the scenario can be written as one."""
    if (name := _name(manifest)) is None:
        return None
    plan = manifest.get("sweep") or {"cells": [manifest], "varied": [], "instances": None}
    origins = [each["scenario"] for each in plan["cells"]]
    if not all(is_text(origin, name) for origin in origins for name in origin["parameters"]):
        return None
    made = [origin["parameters"] | origin.get("literals", {}) for origin in origins]
    builtin = scenarios.NAMED.get(name)
    defaults = inspect.signature(builtin).parameters if builtin else {}
    words = ["freeriding", "sweep" if "sweep" in manifest else "run", name]
    for parameter in dict.fromkeys([*plan["varied"], *made[0]]):
        values = list(dict.fromkeys(_typed(each[parameter]) for each in made))
        if parameter in plan["varied"]:
            words += ["--vary", f"{parameter}={','.join(values)}"]
        elif parameter == "instance" and plan["instances"]:
            words += ["--instances", str(plan["instances"])]
        elif parameter not in defaults or values[0] != _typed(defaults[parameter].default):
            words += ["--set", f"{parameter}={values[0]}"]
    return shlex.join([*words, "--reps", str(manifest["reps"]), "--seed", str(manifest["seed"])])


def _typed(value: Any) -> str:
    return str(list(value) if isinstance(value, tuple) else value)
