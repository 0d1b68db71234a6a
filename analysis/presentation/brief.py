"""A run or a sweep in a few sentences, for the command line and the report alike."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.cells import cells, split, varied
from freeriding.analysis.measures.inequality import gini
from freeriding.analysis.measures.intervals import in_words, interval
from freeriding.analysis.measures.summary import consensus, samples, summary
from freeriding.engines.ledger import Recording
from freeriding.results.result import LABEL

MOST_ROLES = 5
GINI_SCALE = "from 0 (all pay alike) to 1 (one pays for all)"


def in_brief(result: fr.Result) -> str:
    """The scenario's headline, what regret is, and who paid it."""
    return "\n".join([*headline(result), meaning(result.manifest), *who_paid(result)])


def meaning(manifest: Mapping[str, Any]) -> str:
    unit = manifest.get("unit") or "the rewards' own unit"
    return (
        "Regret is the reward that an agent lost by not always choosing what is best for it, in "
        f"{unit}, added up over the rounds."
    )


def units(instances: int | None, reps: int) -> str:
    """What an interval is taken over."""
    replications = f"{reps:,} replication{'s' * (reps != 1)}"
    if not instances:
        return replications
    return f"{instances:,} town{'s' * (instances != 1)} of {replications} each"


def after(result: fr.Result | fr.Answer) -> str:
    """When the final regret is taken, such as "after 1,000 rounds"."""
    if isinstance(result, fr.Sweep):
        horizons = result.regret.t[result.is_final]
        least, most = horizons.min(), horizons.max()
    else:
        least = most = result.manifest["horizon"]
    return f"after {f'{least:,} to ' * int(least < most)}{most:,} round{'s' * int(most != 1)}"


def headline(result: fr.Result) -> Iterator[str]:
    """A line for each cell, if the scenario names another measure than regret."""
    name = result.manifest.get("headline", "regret")
    if name == "regret":
        return
    try:
        table = consensus(_at_usual_end(result)) if name == "consensus" else gini(result)
    except fr.FreeridingError as error:
        yield f"The headline, {name}, cannot be given: {error}"
        return
    for i, row in enumerate(table.to_dict("records")):
        cell = where(row, result.town_columns)
        if name == "consensus":
            what = (
                f"Consensus: all agents ended on a best arm in {row['mean']:.1%} of the "
                f"replications (95% interval: {row['low']:.1%} to {row['high']:.1%})."
            )
        else:
            what = inequality(table[i : i + 1])
        yield f"[{cell}] {what}" if cell else what


def usual_end(horizon: int) -> list[int]:
    """The last two of the default checkpoints, between which the headline judges a consensus."""
    return Recording().rounds(horizon)[-2:]


def _at_usual_end(result: fr.Result) -> fr.Result:
    """So that the headline means the same, whatever other checkpoints the user has chosen."""
    parts = []
    for _, rows in split(result.regret, result.town_columns):
        end = usual_end(int(rows.t.max()))
        if not (rows.t == end[0]).any():
            raise fr.FreeridingError(f"it needs the checkpoint {end[0]}.")
        parts.append(rows[rows.t.isin(end)])
    return dataclasses.replace(result, regret=pd.concat(parts))


def inequality(table: pd.DataFrame) -> str:
    index, bounds = in_words(table, "gini")[0]
    return f"The Gini coefficient of regret is {index} (95% interval: {bounds}), {GINI_SCALE}."


def who_paid(result: fr.Result) -> list[str]:
    roles = summary(result)
    return list(_across_cells(result, roles)) if varied(result) else [_in_one_cell(result, roles)]


def _in_one_cell(result: fr.Result, roles: pd.DataFrame) -> str:
    ranked = roles.sort_values("mean", ascending=False, kind="stable")
    (most, _), (least, _) = in_words(ranked.iloc[[0, -1]])
    payer, rider = ranked.role.iloc[[0, -1]]
    if len(ranked) == 1:
        return f"Every agent has the role {payer}, and paid {most} on average."
    ((_, rows),) = cells(result)
    paid = samples(rows, ["role"], None, "regret")
    said = (
        f"The role {payer} paid the most, {most} for each agent. "
        f"The role {rider} paid the least, {least}."
    )
    if len(gaps := (paid[payer] - paid[rider]).dropna()) < 2:
        return said
    # These two were picked for lying furthest apart, so the interval must hold for every pair.
    level = 1 - 0.05 / min(math.comb(len(ranked), 2), 10_000)
    gap = interval(pd.concat({"gap": gaps}, names=["of"]), ["of"], level)
    difference, bounds = in_words(gap)[0]
    sure = "is beyond" if gap.low.iloc[0] > 0 else "could be"
    return f"{said} The difference is {difference} (95% interval: {bounds}), which {sure} chance."


def _across_cells(result: fr.Result, roles: pd.DataFrame) -> Iterator[str]:
    order = roles.groupby("role")["mean"].mean().sort_values(ascending=False).index
    for role in order[:MOST_ROLES]:
        ends = roles[roles.role == role].sort_values("mean", kind="stable").iloc[[0, -1]]
        at = [where(row, result.cell_columns) for row in ends.to_dict("records")]
        least, most = (f"{mean} (95% interval: {bounds})" for mean, bounds in in_words(ends))
        if least == most:
            yield f"An agent in the role {role} paid {most} in every cell."
        else:
            yield (
                f"An agent in the role {role} paid from {least} at {at[0]}, to {most} at {at[1]}."
            )


def where(row: Mapping[str, Any], columns: list[str]) -> str:
    """A cell of a sweep, such as "delay=7, sees=actions"."""
    return ", ".join(f"{column.removeprefix(LABEL)}={row[column]}" for column in columns)
