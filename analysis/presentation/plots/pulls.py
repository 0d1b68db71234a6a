"""Every agent's pulls over time, as one picture."""

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.phases import changes
from freeriding.analysis.presentation.plots import frame, scales, style
from freeriding.analysis.presentation.plots.style import Axes

ROWS, COLUMNS = 400, 500  # at the most, so that each has a pixel and no pull is skipped
NAMED_UP_TO = 16  # agents


def plot_pulls(result: fr.Result, *, rep: int = 0, ax: Axes = None) -> Axes:
    """Who pulled what in one replication: darker is a worse arm for that agent. Needs a trace."""
    style.require_one_town(result)
    if result.pulls is None:
        raise fr.FreeridingError("Run with trace=True to plot the pulls.")
    fr.checks.whole("rep", rep, most=result.manifest["reps"] - 1)
    pulls, arms = (table[table.rep == rep] for table in (result.pulls, result.arms))
    if "phase" in arms:
        starts = np.unique(arms.phase)
        pulls = pulls.assign(phase=starts[np.searchsorted(starts, np.ceil(pulls.t), "right") - 1])
    pulls = pulls.merge(arms.filter(["agent", "phase", "arm", "gap"]))
    agents, horizon = result.agents.sort_values("role", kind="stable"), result.manifest["horizon"]
    shape = min(len(agents), ROWS), min(horizon, COLUMNS)
    row = (
        pd.Index(agents.agent, tupleize_cols=False).get_indexer(pulls.agent)
        * shape[0]
        // len(agents)
    )
    column = (np.ceil(pulls.t).astype(int) - 1) * shape[1] // horizon
    gaps = pulls.gap.groupby([row, column]).mean().unstack()
    picture = gaps.reindex(index=range(shape[0]), columns=range(shape[1]))

    ax = ax or frame.new_axes()
    ax.set_facecolor("#BBBBBB")  # This shows through where there was no pull.
    extent = 0.5, horizon + 0.5, len(agents) - 0.5, -0.5
    image = ax.imshow(
        picture, cmap="Blues", vmin=0, aspect="auto", extent=extent, interpolation="nearest"
    )
    lost = style.with_unit("regret of the pull", result.manifest.get("unit"))
    ax.figure.colorbar(image, ax=ax, label=lost)
    if len(agents) <= NAMED_UP_TO:
        pairs = zip(agents.agent, agents.role, strict=True)
        names = [style.with_role(name, role, 14) for name, role in pairs]
        ax.set_yticks(range(len(agents)), names)
        ax.hlines(np.arange(len(agents) - 1) + 0.5, *extent[:2], color="white", linewidth=1.5)
    else:
        places = pd.Series(range(len(agents))).groupby(agents.role.to_numpy())
        ticks = _apart(places.mean()[places.size().sort_values(ascending=False).index], len(agents))
        ax.set_yticks(list(ticks), [style.text(role, 20) for role in ticks.values()])
        ax.hlines(places.min()[1:] - 0.5, *extent[:2], color="black", linewidth=0.8)
    scales.plain_ticks(ax.xaxis)
    notes = [
        f"Replication {rep}. The palest pulls are of the agent's best arm.",
        "Grey is no pull." * bool(picture.isna().any(axis=None)),
        scales.mark_changes(ax, changes(arms), color=style.COLOURS[1], linewidth=1.5),
    ]
    y = "" if len(agents) <= NAMED_UP_TO else f"{len(agents):,} agents, by role"
    return frame.explain([ax], "Who pulled a worse arm, and when", x="round", y=y, notes=notes)


def _apart(middles: pd.Series, rows: int) -> dict[float, str]:
    """The roles by their places, without any whose name would cover that of an earlier one."""
    ticks: dict[float, str] = {}
    for role, middle in middles.items():
        if all(abs(middle - other) > rows / 20 for other in ticks):
            ticks[middle] = role
    return ticks
