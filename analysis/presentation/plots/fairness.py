"""The Lorenz curve, giving against receiving, and the game's payoffs."""

from typing import Any

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.inequality import gini, lorenz
from freeriding.analysis.measures.intervals import in_words
from freeriding.analysis.presentation.brief import after
from freeriding.analysis.presentation.plots import frame, labels, scales, style
from freeriding.analysis.presentation.plots.style import Axes

MOST_NAMES, MOST_INTERVALS = 10, 60  # among the agents that give and receive


def plot_lorenz(result: fr.Result | fr.Answer, *, level: float = 0.95, ax: Axes = None) -> Axes:
    """The further below the diagonal, the more that a few pay for all."""
    if isinstance(result, fr.Answer):
        curve, coefficient, level = result.lorenz, result.gini, result.manifest["level"]
    else:
        style.require_one_town(result)
        curve, coefficient = lorenz(result, level=level), gini(result, level=level)
    ((index, bounds),) = in_words(coefficient, "gini")
    ax, look = ax or frame.new_axes(), {"color": "black", "linewidth": 2}
    (town,) = ax.plot(curve.pull_share, curve.regret_share, **look)
    style.band(ax, curve.pull_share, curve.regret_share_low, curve.regret_share_high, look)
    (equal,) = ax.plot([0, 1], [0, 1], color=style.GREY, linestyle=":")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter("{x:.0%}")
    return frame.explain(
        [ax],
        "How unequally regret is shared",
        x="share of pulls, from the least burdened agents up",
        y="share of regret",
        notes=[f"The Gini coefficient is {index} ({level * 100:g}% interval: {bounds})."],
        legend={"this town": town, "equal burdens": equal},
        where={"loc": "upper left"},
    )


def plot_contributions(table: pd.DataFrame | fr.Answer, *, ax: Axes = None) -> Axes:
    """From `contributions`: agents above the diagonal get more than they give.

    It also takes the answer of `who_pays`, which knows the unit.
    """
    unit = None
    if isinstance(table, fr.Answer):
        table, unit = table.contributions, table.manifest.get("unit")
    ax, legend, has_bars = ax or frame.new_axes(), {}, len(table) <= MOST_INTERVALS
    roles, size = style.role_styles(table.role), 6 if has_bars else 3
    colours = table.role.map(lambda role: style.line(roles[role])["color"]).tolist()
    for role, i in roles.items():
        rows, look = table[table.role == role], style.line(i) | {"linestyle": "", "alpha": 0.8}
        (legend[style.text(role, 24)],) = ax.plot(
            rows.given, rows.received, marker=style.marker(i), ms=size, mew=0, **look
        )
    legend["gets what\nit gives"] = ax.axline((0, 0), slope=1, color=style.GREY, linestyle=":")
    # The points set the limits, since one wide interval would squeeze them all into a corner.
    ax.margins(0.15)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    bars = _intervals(ax, table, colours) if has_bars else []
    notes = ["Agents above the dotted line ride, and those below it carry."]
    notes.append("Thin lines are intervals." * has_bars)
    notes.append("The furthest on each side are named." * (len(table) > MOST_NAMES))
    frame.explain(
        [ax],
        "What each agent gives and receives",
        x=style.with_unit("regret it saves others", unit),
        y=style.with_unit("regret others save it", unit),
        notes=notes,
        legend=legend,
    )
    rank = table.net_ride.rank(method="first")
    extremes = table.iloc[np.argsort(np.minimum(rank, len(table) + 1 - rank), kind="stable")]
    names = [style.text(name, 16) for name in extremes.agent[:MOST_NAMES]]
    labels.name_points(
        ax, names, extremes[["given", "received"]].to_numpy(), size / 2, lines=bars, is_led=True
    )
    return ax


def _intervals(ax: Axes, table: pd.DataFrame, colours: list[str]) -> list[Any]:
    """Draw a cross of intervals through each point, and give the ends of each line."""
    thin = {"colors": colours, "linewidth": 0.7, "alpha": 0.4}
    across = ax.hlines(table.received, table.given_low, table.given_high, **thin)
    upright = ax.vlines(table.given, table.received_low, table.received_high, **thin)
    return [ends for ends in across.get_segments() + upright.get_segments() if len(ends) == 2]


def plot_game(game: fr.Answer, *, ax: Axes = None) -> Axes:
    """What exploring and riding cost, by the number of explorers."""
    ax, legend = ax or frame.new_axes(), {}
    is_counted = "agent" not in game.payoffs
    for i, strategy in enumerate(["explore", "ride"]):  # They look as explorers and riders do.
        rows, look = game.payoffs[game.payoffs.strategy == strategy], style.line(i)
        look |= {"marker": style.marker(i), "ms": 5 if len(rows) <= 30 else 2.5}
        look |= {"linewidth": 2} if is_counted else {"linestyle": "", "alpha": 0.7}
        aside = 0 if is_counted else (i - 0.5) / 4  # Else the riders would cover the explorers.
        (legend[style.USUAL_ROLES[i]],) = ax.plot(rows.explorers + aside, rows.regret, **look)
        if is_counted:
            style.band(ax, rows.explorers, rows.regret_low, rows.regret_high, look)
    for row in game.equilibria.drop_duplicates(["explorers", "equilibrium"]).itertuples():
        is_sure = row.equilibrium == "yes"
        legend["equilibrium" if is_sure else "perhaps an\nequilibrium"] = ax.axvline(
            row.explorers, color="black", linewidth=1, linestyle="-" if is_sure else ":", zorder=1
        )
    # This one is wide, so that an equilibrium in the same place shows within it.
    wide = {"color": style.COLOURS[2], "linewidth": 7, "alpha": 0.3, "zorder": 0}
    legend["best for\nthe town"] = ax.axvline(game.optimum.explorers[0], **wide)
    scales.plain_ticks(ax.xaxis)
    level = f"{game.manifest['level'] * 100:g}%"
    note = f"Bands are {level} intervals." if is_counted else "A point is one agent in one profile."
    return frame.explain(
        [ax],
        f"Explore or ride: regret {after(game)}",
        x="number of explorers",
        y=style.with_unit("mean regret per agent", game.manifest.get("unit")),
        notes=[note, "In an equilibrium nobody would switch."],
        legend=legend,
    )
