"""Ledgers as tidy tables, under the user's own names."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from freeriding.engines.ledger import Job, Ledger
from freeriding.model import network
from freeriding.model.town import Town

ROW_BYTES = 160  # at the peak: a row of a table, and the ledger that it came from


def size(job: Job, reps: int) -> int:
    """About how many bytes the tables take to build."""
    town = job.town
    rows = len(job.checkpoints) + len(town.arm_names) + job.traced_pulls
    return reps * len(town.names) * rows * ROW_BYTES


def labels(names: Iterable[Hashable]) -> pd.Index:
    """Names as a column, kept as they are: no tuple is spread, and no 7 becomes 7.0."""
    listed = list(names)
    kinds = set(map(type, listed))
    plain = all(issubclass(kind, str) for kind in kinds) or all(
        issubclass(kind, int | np.int64) and kind is not bool for kind in kinds
    )
    return pd.Index(listed, dtype=None if plain else object, tupleize_cols=False)


def build(job: Job, ledgers: Sequence[Ledger]) -> dict[str, pd.DataFrame]:
    town = job.town
    names, arms = labels(town.names), labels(town.arm_names)
    roles = labels(agent.role for agent in town.agents)

    def table(columns: dict[str, Any]) -> pd.DataFrame:
        return pd.DataFrame(columns, copy=False)

    history = {
        total: np.concatenate([np.stack(ledger.history[total], axis=2) for ledger in ledgers])
        for total in ledgers[0].history
    }
    rep, agent, step = _positions(history["pulls"])
    regret = {"rep": rep, "agent": names[agent], "t": np.array(job.checkpoints)[step]}
    regret |= {"role": roles[agent]} | {name: total.ravel() for name, total in history.items()}

    counts = np.concatenate([ledger.counts for ledger in ledgers])
    rep, agent, arm = _positions(counts)
    pulled = {"rep": rep, "agent": names[agent], "arm": arms[arm], "pulls": counts.ravel()}
    pulled |= {"mean": town.means[agent, arm], "gap": town.gaps[agent, arm]}

    tables = {
        "regret": table(regret),
        "agents": table({"agent": names, "role": roles} | _agents(town, arms)),
        "arms": table(pulled),
        "edges": table(_edges(town)),
    }
    if job.trace:
        trace = np.concatenate([ledger.trace for ledger in ledgers])
        rep, agent, step = np.nonzero(trace["t"])  # the rest is room that was not used
        made = trace[rep, agent, step]
        pulls = {
            "rep": rep,
            "agent": names[agent],
            "t": made["t"].astype(int if town.in_rounds else float),
        }
        pulls |= {"arm": arms[made["arm"]]} | {c: made[c].copy() for c in ("reward", "published")}
        tables["pulls"] = table(pulls)
    return tables


def _positions(array: np.ndarray) -> np.ndarray:
    """The position of each item along each axis."""
    return np.indices(array.shape).reshape(array.ndim, -1)


def _agents(town: Town, arms: pd.Index) -> dict[str, Any]:
    count = len(town.names)
    return {
        "policy": labels(town.policy_names()),
        "best_arm": arms[town.means.argmax(axis=1)],
        "gap": np.sort(town.gaps)[:, 1] if len(arms) > 1 else np.full(count, np.nan),
        **town.degrees(),
        "share": np.array([agent.share for agent in town.agents]),
        "joins": town.joins,
        "leaves": town.leaves,
        "rate": np.where(town.rates, town.rates, np.nan),
    }


def _edges(town: Town) -> dict[str, Any]:
    edges = town.graph.edges[town.graph.edges["sees"] != 0]
    names = labels([*town.names, *town.graph.boards])
    ends = {end: names[edges[end]] for end in ("observer", "observed")}
    shown = {word: edges["sees"] & flag != 0 for word, flag in network.SHOWN.items()}
    return ends | shown | {term: edges[term].copy() for term in ("delay", "since", "until")}
