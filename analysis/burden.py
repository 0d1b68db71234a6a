"""Who bears the regret, and how unequally.

Ranking agents by noisy means would make equals look unequal. So each replication is measured in
the order that the replications before it suggest, which owes nothing to its own luck.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.intervals import estimate, ratio
from freeriding.analysis.sweep_cells import labelled, split, varied

LORENZ_POINTS = 201


def burden(result: fr.Result, *, level: float = 0.95) -> pd.DataFrame:
    """Each agent's share of all pulls, of all regret, and of all pulls of worse arms."""
    tables = []
    for labels, agents, totals in _totals(result):
        table = agents[["agent", "role"]].reset_index(drop=True)
        for name, values in totals.items():
            table = table.assign(
                **ratio(values, values.sum(axis=1, keepdims=True), level, f"{name}_share")
            )
        tables.append((labels, table.set_index("agent")))
    return labelled(tables)


def gini(result: fr.Result, *, level: float = 0.95) -> pd.DataFrame:
    """The Gini coefficient of agents' expected regret per pull: 0 if equal, near 1 if one pays."""
    return labelled(
        (labels, pd.DataFrame([gini_of(totals["regret"], totals["pull"].mean(axis=0), level)]))
        for labels, _, totals in _totals(result)
    ).drop(columns="index")


def lorenz(result: fr.Result, *, level: float = 0.95) -> pd.DataFrame:
    """The share of regret borne by each share of pulls, from the least burdened agents up."""
    tables = []
    for labels, _, totals in _totals(result):
        regret, pulls = totals["regret"], totals["pull"].mean(axis=0)
        x = np.linspace(0, 1, LORENZ_POINTS)
        curves = np.array([np.interp(x, *curve) for curve in _curves(regret, pulls)])
        shares = ratio(curves, curves[:, -1:], level, "regret_share")
        tables.append((labels, pd.DataFrame(shares, pd.Index(x, name="pull_share"))))
    return labelled(tables)


def gini_of(regret: np.ndarray, pulls: np.ndarray, level: float) -> dict[str, float]:
    """`regret` has a row for each unit and a column for each agent."""
    areas = np.array([(np.trapezoid(y, x), y[-1]) for x, y in _curves(regret, pulls)])
    if not areas[:, 1].any():  # nobody pays anything
        return estimate(areas[:, 1], level, "gini")
    return ratio(areas[:, 1] - 2 * areas[:, 0], areas[:, 1], level, "gini")


def earlier(units: np.ndarray) -> np.ndarray:
    """For each unit but the first, the sum of those before it."""
    if len(units) < 2:
        raise fr.FreeridingError("Telling inequality from luck takes at least two replications.")
    return units.cumsum(axis=0)[:-1]


def _curves(regret: np.ndarray, pulls: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    active = np.flatnonzero(pulls)
    for past, now in zip(earlier(regret), regret[1:], strict=True):
        order = active[np.argsort(past[active] / pulls[active], kind="stable")]
        yield np.append(0, pulls[order].cumsum()) / pulls.sum(), np.append(0, now[order].cumsum())


def _totals(result: fr.Result) -> Iterator[tuple[dict, pd.DataFrame, dict[str, np.ndarray]]]:
    """For each town of a result: its totals at the horizon, by replication and agent."""
    varied(result)
    columns = [column for column in result.agents if column.startswith("param_")]
    for (labels, arms), (_, agents) in zip(
        split(result.arms, columns), split(result.agents, columns), strict=True
    ):
        shape = arms.rep.nunique(), len(agents), -1
        pulls, gaps = (arms[name].to_numpy().reshape(shape) for name in ("pulls", "gap"))
        worse = gaps > 1e-12 * abs(arms["mean"]).max()  # a tie can differ in its last bit
        totals = {"pull": pulls, "regret": pulls * gaps, "exploration": pulls * worse}
        yield labels, agents, {name: values.sum(axis=2) for name, values in totals.items()}
