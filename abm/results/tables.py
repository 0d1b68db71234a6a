"""Totals as tidy tables, under the user's own names."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from freeriding import checks
from freeriding.engines import state
from freeriding.engines.ledger import Recording, Totals
from freeriding.model import network
from freeriding.model.town import Town
from freeriding.results import carried

ROW_BYTES = 160  # at the peak: a row of a table, and the ledger that it came from
VALUES = "pulls", "reward", "regret", "realized_regret", "hindsight_regret"
# The columns that hold text or names, and the list in which each finds them
_LISTS = {
    "agent": "agents",
    "role": "roles",
    "policy": "policies",
    "name": "attributes",
    **dict.fromkeys(["arm", "best_arm"], "arms"),
    **dict.fromkeys(["observer", "observed"], "nodes"),
}

Columns = dict[str, np.ndarray]


def size(town: Town, recording: Recording) -> int:
    """About how many bytes the tables of one replication take to build."""
    recorded = sum(state.widths(town, recording.attributes))
    rows = len(recording.rounds(town.horizon, town.starts)) * (1 + recorded)
    rows += town.means[0].size + recording.traced_pulls(town)
    return len(town.names) * rows * ROW_BYTES


def size_of_state(totals: Totals) -> float:
    """About how many bytes their table of recorded attributes takes to build."""
    readings = [each for name, each in totals.items() if name.startswith(state.PREFIX)]
    return sum(each.nbytes + each[..., 0].sum() * ROW_BYTES for each in readings)


def labels(names: Iterable[Hashable]) -> pd.Index:
    """Names as a column, kept as they are: no tuple is spread, and no 7 becomes 7.0."""
    listed = list(names)
    return pd.Index(listed, dtype=object if _kind(listed) is object else None, tupleize_cols=False)


def _kind(names: Iterable[Hashable]) -> type:
    kinds = set(map(type, names))
    if all(issubclass(kind, str) for kind in kinds):
        return str
    are_whole = all(issubclass(kind, int | np.int64) and kind is not bool for kind in kinds)
    return int if are_whole else object


def build(
    towns: Sequence[Town],
    totals: Sequence[Totals],
    recording: Recording,
    in_front: pd.DataFrame | None = None,
) -> dict[str, pd.DataFrame]:
    """The tables of some towns, one below another. `in_front` has a row that labels each town."""
    lists: dict[str, list[Any]] = {
        "agents": [town.names for town in towns],
        "nodes": [[*town.names, *town.graph.boards] for town in towns],
        "arms": [town.arm_names for town in towns],
        "roles": [town.roles for town in towns],
        "policies": [town.policy_names() for town in towns],
    }
    if recording.attributes:
        lists["attributes"] = [recording.attributes] * len(towns)
    if len(towns) > 1 and any(_are_mixed(lists[name]) for name in ("agents", "arms")):
        lists = {name: [list(map(str, part)) for part in parts] for name, parts in lists.items()}
    texts = {name: labels(itertools.chain(*parts)) for name, parts in lists.items()}
    starts = {name: np.cumsum([0, *map(len, parts[:-1])]) for name, parts in lists.items()}

    advice = "Use fewer reps or checkpoints."
    checks.fits_in_memory("The recorded state", sum(map(size_of_state, totals)), advice)
    has_phases = any(len(town.starts) > 1 for town in towns)
    each = [dict(_tables(*pair, recording, has_phases)) for pair in zip(towns, totals, strict=True)]
    tables = {}
    for name in list(each[0]):
        parts = [own.pop(name) for own in each]
        lengths = [len(next(iter(part.values()))) for part in parts]
        columns = {}
        if in_front is not None:
            town = np.repeat(np.arange(len(towns)), lengths)
            columns = {label: in_front[label].array.take(town) for label in in_front}
        for column in list(parts[0]):
            arrays = [part.pop(column) for part in parts]
            values = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
            if (source := _LISTS.get(column)) is not None:
                shift = np.repeat(starts[source], lengths) if len(towns) > 1 else 0
                values = texts[source][values + shift]
            columns[column] = values
        if name == "agents":
            columns |= carried.columns(towns)
        tables[name] = pd.DataFrame(columns, copy=False)
    return tables


def _are_mixed(lists: list[Any]) -> bool:
    """Whether towns differ in the type of their names. On disk, 7 and "7" would be the same."""
    names = set().union(*lists)
    return len(set(map(_kind, lists))) > 1 or len(set(map(str, names))) < len(names)


def _tables(
    town: Town, totals: Totals, recording: Recording, has_phases: bool
) -> Iterator[tuple[str, Columns]]:
    """One town's tables. A column of names holds their positions for now."""
    rep, agent, step = _positions(totals["regret"])
    rounds = np.array(recording.rounds(town.horizon, town.starts))
    regret = {"rep": rep, "agent": agent, "t": rounds[step]}
    yield "regret", regret | {"role": agent} | {v: totals[v].ravel() for v in VALUES if v in totals}

    each, arms = np.arange(len(town.names)), len(town.arm_names)
    last = np.searchsorted(town.starts, town.leaves, "right") - 1  # the phase of its last round
    agents = {
        **dict.fromkeys(["agent", "role", "policy"], each),
        "best_arm": town.means[each, last].argmax(axis=1),
        "gap": np.sort(town.gaps[each, last])[:, 1] if arms > 1 else np.full(len(each), np.nan),
        **town.degrees(),
        "share": town.shares,
        "joins": town.joins,
        "leaves": town.leaves,
        "rate": np.where(town.rates, town.rates, np.nan),
    }
    yield "agents", agents

    rep, agent, phase, arm = _positions(totals["counts"])
    pulled = {"rep": rep, "agent": agent}
    if has_phases:
        pulled["phase"] = np.array(town.starts)[phase]
    pulled |= {"arm": arm, "pulls": totals["counts"].ravel()}
    truth = {"mean": town.means, "gap": town.gaps}
    yield "arms", pulled | {c: np.tile(v.ravel(), len(totals["counts"])) for c, v in truth.items()}

    yield "edges", _edges(town)

    if recording.trace:
        rep, agent, step = np.nonzero(totals["trace"]["t"])  # The rest is room that was not used.
        made = totals["trace"][rep, agent, step]
        pulls = {
            "rep": rep,
            "agent": agent,
            "t": made["t"].astype(int if town.in_rounds else float),
        }
        pulls |= {column: made[column].copy() for column in ("arm", "reward")}
        reported = made["reported"].copy()
        yield "pulls", pulls | {"published": ~np.isnan(reported), "reported": reported}

    if recording.attributes:
        yield "state", _state(totals, recording.attributes, rounds)


def edges(town: Town) -> pd.DataFrame:
    """The table `edges` alone, which needs no run."""
    columns, nodes = _edges(town), labels([*town.names, *town.graph.boards])
    return pd.DataFrame(columns | {end: nodes[columns[end]] for end in ("observer", "observed")})


def _edges(town: Town) -> Columns:
    unmuted = town.graph.edges[town.graph.edges["sees"] != 0]
    ends = {end: unmuted[end] for end in ("observer", "observed")}
    shown = {word: unmuted["sees"] & flag != 0 for word, flag in network.SHOWN.items()}
    return ends | shown | {term: unmuted[term].copy() for term in ("delay", "since", "until")}


def _state(totals: Totals, attributes: Sequence[str], rounds: np.ndarray) -> Columns:
    readings = [totals[state.PREFIX + name] for name in attributes]
    counts = np.stack([reading[..., 0] for reading in readings], axis=3).astype(np.int64)
    rep, agent, step, name = _positions(counts).repeat(counts.ravel(), axis=1)
    index = np.arange(len(rep)) - np.repeat(counts.cumsum() - counts.ravel(), counts.ravel())
    value = np.empty(len(rep))
    for place, reading in enumerate(readings):
        is_used = np.arange(reading.shape[3] - 1) < reading[..., :1]
        value[name == place] = reading[..., 1:][is_used]
    t = rounds[step]
    return {"rep": rep, "agent": agent, "t": t, "name": name, "index": index, "value": value}


def _positions(array: np.ndarray) -> np.ndarray:
    """The position of each item along each axis."""
    return np.indices(array.shape).reshape(array.ndim, -1)
