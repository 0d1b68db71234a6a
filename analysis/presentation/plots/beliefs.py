"""What each agent believed over time, from the state that a run recorded."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.phases import changes
from freeriding.analysis.presentation.plots import frame, scales, style
from freeriding.analysis.presentation.plots.style import Axes

MEANS = "samples.mean"  # where the built-in policies keep their estimates


def plot_state(
    result: fr.Result,
    name: str | None = None,
    *,
    agents: Iterable[Hashable] | None = None,
    items: Iterable[int] | None = None,
    rep: int = 0,
    truth: bool | None = None,
    ax: Axes = None,
) -> Axes:
    """A recorded attribute in one replication: a panel for each agent, and a line for each item.

    name: by default the first that was recorded.
    agents: by default six, taken from each role in turn; or one, if `ax` is given.
    items: the values of `index` to colour; by default the seven that end highest. Others are grey.
    truth: whether the items estimate the arms' means, which are then drawn too. By default they
        do for "samples.mean".

    It returns the first panel, whose `figure` has them all.
    """
    style.require_one_town(result)
    if result.state is None:
        raise fr.FreeridingError(f'Run with record=["{MEANS}"], or another attribute, to plot it.')
    fr.checks.whole("rep", rep, most=result.manifest["reps"] - 1)
    recorded = result.manifest["record"]
    name = fr.checks.one_of("recorded name", recorded[0] if name is None else name, recorded)
    state, arms = (_of_replication(table, rep) for table in (result.state, result.arms))
    state = state[state.name == name]
    roles = pd.Series(result.agents.role.array, result.agents.agent.map(str))
    if (having := roles[roles.index.isin(state.agent)]).empty:
        raise fr.FreeridingError(f"No agent had a value of {name} in replication {rep}.")
    chosen = _agents(having, agents, name, is_single=ax is not None)
    state = state[state.agent.isin(chosen)]
    state = state.assign(value=state.value.where(np.isfinite(state.value)))

    truth = name == MEANS if truth is None else truth
    count, names = state["index"].max() + 1, arms.arm.drop_duplicates().tolist()
    if truth and count != len(names):
        raise fr.FreeridingError(f"{name} does not have an item for each arm, as truth needs.")
    is_by_arm = truth or (name.startswith("samples.") and count == len(names))
    looks = {item: style.line(i) for i, item in enumerate(_items(state, items, count))}
    panels, handles = frame.new_panels(len(chosen)) if ax is None else [ax], {}
    for panel, agent in zip(panels, chosen, strict=True):
        own = state[state.agent == agent].pivot(index="t", columns="index", values="value")
        panel.plot(own.drop(columns=list(looks), errors="ignore"), color="#CCCCCC", linewidth=0.6)
        for item in own.columns.intersection(list(looks)):
            label = _arm(names[item]) if is_by_arm else f"index {item}"
            (handles[label],) = panel.plot(own[item], **looks[item])
            if truth:
                rows = arms[(arms.agent == agent) & arms.arm.isin([names[item]])]
                _draw_truth(panel, rows, result.manifest["horizon"], looks[item]["color"])
        whose = style.with_role(agent, roles[agent], 12)
        panel.set_title(whose, fontsize="medium")

    x, marks = scales.time_axis(panels, changes(arms))
    y = style.with_unit(style.text(name), result.manifest.get("unit") if truth else None)
    is_sample = len(chosen) < len(having)
    notes = [
        f"Replication {rep}" + f", {len(chosen)} of {len(having):,} agents" * is_sample + ".",
        "Thin lines are the true means." * truth,
        marks,
    ]
    title = f"What {'each agent' if panels[1:] else whose} believed"
    return frame.explain(panels, title, x=x, y=y, notes=notes, legend=handles if count > 1 else {})


def drawable(result: fr.Result) -> list[str]:
    """The recorded names that have a value in the replication that `plot_state` draws unasked."""
    return [] if result.state is None else list(result.state.name[result.state.rep == 0].unique())


def _of_replication(table: pd.DataFrame, rep: int) -> pd.DataFrame:
    """With names as text, since pandas would take a tuple for several."""
    rows = table[table.rep == rep]
    return rows.assign(agent=rows.agent.map(str))


def _agents(roles: pd.Series, agents: Any, name: str, *, is_single: bool) -> list[str]:
    if agents is None:
        in_turn = roles.groupby(roles, sort=False).cumcount().sort_values(kind="stable").index
        first = roles[in_turn[: 1 if is_single else frame.USUAL_PANELS]]
        return first.sort_values(kind="stable").index.tolist()
    is_one = str(agents) in roles or isinstance(agents, str) or not isinstance(agents, Iterable)
    listed, most = [agents] if is_one else list(agents), 1 if is_single else frame.MOST_PANELS
    fr.checks.whole("The number of agents in this plot", len(listed), least=1, most=most)
    return [fr.checks.one_of(f"agent with {name}", str(agent), roles.index) for agent in listed]


def _items(state: pd.DataFrame, items: Any, count: int) -> list[int]:
    if items is not None:
        return [fr.checks.whole("An item", item, most=count - 1) for item in np.ravel(items)]
    ends = state.sort_values("t").groupby(["index", "agent"]).value.last().groupby("index").mean()
    return sorted(ends.sort_values(ascending=False, kind="stable").index[: len(style.COLOURS)])


def _arm(name: Hashable) -> str:
    return style.text(name if isinstance(name, str) else f"arm {name}", 24)


def _draw_truth(ax: Axes, arm: pd.DataFrame, horizon: int, colour: str) -> None:
    arm = arm.sort_values("phase") if "phase" in arm else arm.assign(phase=1)
    edges = [1, *arm.phase[1:] - 1, horizon]
    ax.stairs(arm["mean"], edges, baseline=None, color=colour, linewidth=0.5)
