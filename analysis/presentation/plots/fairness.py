"""The Lorenz curve, giving against receiving, and the game's payoffs."""

import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.inequality import gini, lorenz
from freeriding.analysis.measures.intervals import in_words
from freeriding.analysis.presentation.plots import style
from freeriding.analysis.presentation.plots.style import Axes


def plot_lorenz(result: fr.Result | fr.Answer, *, level: float = 0.95, ax: Axes = None) -> Axes:
    """The further below the diagonal, the more that a few pay for all."""
    if isinstance(result, fr.Answer):
        curve, coefficient = result.lorenz, result.gini
    else:
        style.require_one_town(result)
        curve, coefficient = lorenz(result, level=level), gini(result, level=level)
    ((index, bounds),) = in_words(coefficient, "gini")
    ax = ax or style.new_axes()
    (town,) = ax.plot(curve.pull_share, curve.regret_share, **style.line(0))
    style.band(ax, curve.pull_share, curve.regret_share_low, curve.regret_share_high, 0)
    (equal,) = ax.plot([0, 1], [0, 1], color="grey", linestyle=":")
    ax.set(xlabel="share of pulls, from the least burdened agents up", ylabel="share of regret")
    style.legend(ax, {"this town": town, "equal burdens": equal})
    style.caption(ax, f"Gini coefficient {index} ({bounds})")
    return ax


def plot_contributions(table: pd.DataFrame, *, ax: Axes = None) -> Axes:
    """From `contributions`: agents above the diagonal get more than they give."""
    ax, handles = ax or style.new_axes(), {}
    for i, (role, rows) in enumerate(table.groupby("role", sort=False)):
        reach = style.reach(rows, "received"), style.reach(rows, "given")
        look = style.line(i) | {"linestyle": "", "marker": style.marker(i), "elinewidth": 0.5}
        handles[role] = ax.errorbar(rows.given, rows.received, *reach, ms=4, alpha=0.7, **look)
    handles["gives what it gets"] = ax.axline((0, 0), slope=1, color="grey", linestyle=":")
    ax.set(xlabel="given: others' regret that it saves", ylabel="received: its own regret saved")
    style.legend(ax, handles)
    return ax


def plot_game(game: fr.Answer, *, ax: Axes = None) -> Axes:
    """What exploring and riding cost, by the number of explorers."""
    ax, handles = ax or style.new_axes(), {}
    counted = "agent" not in game.payoffs
    for i, (strategy, rows) in enumerate(game.payoffs.groupby("strategy")):
        look = style.line(i) | {"marker": style.marker(i)} | ({} if counted else {"linestyle": ""})
        (handles[f"an agent that chooses to {strategy}"],) = ax.plot(
            rows.explorers, rows.regret, ms=3, **look
        )
        if counted:
            style.band(ax, rows.explorers, rows.regret_low, rows.regret_high, i)
    for row in game.equilibria.itertuples():
        name = "equilibrium" if row.equilibrium == "yes" else "equilibrium, undecided"
        handles[name] = ax.axvline(
            row.explorers, color="black", linewidth=1, alpha=1 if row.equilibrium == "yes" else 0.3
        )
    handles["social optimum"] = ax.axvline(game.optimum.explorers[0], **style.line(2))
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(xlabel="number of explorers", ylabel="mean regret per agent")
    style.legend(ax, handles)
    return ax
