"""Mean regret, and differences in it.

The unit is the replication, since agents within one are not independent. In a sweep over
instances it is the instance, since towns differ far more than replications do.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.measures.cells import cells, each_cell, label_of, labelled, varied
from freeriding.analysis.measures.groups import By, counted, grouped
from freeriding.analysis.measures.intervals import differs, interval, paired, proportion
from freeriding.analysis.measures.pairing import Pairing
from freeriding.engines.ledger import Recording
from freeriding.results.result import LABEL
from freeriding.results.tables import VALUES

Rounds = int | Sequence[int] | Literal["all"] | None


def summary(
    result: fr.Result,
    *,
    by: By = "role",
    t: Rounds = None,
    value: str = "regret",
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean of `value` for one agent, with its interval; in a sweep, for each cell.

    `skewed` marks a row whose sample has too long a tail for the interval to be trusted.

    by: a column of `agents`, or several. A group's agents are averaged within a replication.
        "town" gives the total over all agents.
    t: a checkpoint, a list of them, or "all". By default, the horizon.
    """
    result, groups = grouped(result, by, final=t is None)
    groups.append("t")
    table = each_cell(result, lambda rows: interval(samples(rows, groups, t, value), groups, level))
    table = counted(table, result)
    return table.assign(low=table.low.clip(lower=0)) if value in ("regret", "pulls") else table


def compare(
    result: fr.Result,
    against: str | fr.Result | None = None,
    *,
    baseline: Any = None,
    by: By = "role",
    t: Rounds = None,
    value: str = "regret",
    level: float = 0.95,
) -> pd.DataFrame:
    """Paired differences, which shared luck makes far tighter than two separate intervals.

    against: a varied parameter, whose other values are each set against `baseline` (by default
        its first); or a second Result, which is subtracted from the first.

    Where a group has other members on the two sides, `agents` says how many were compared. The
    intervals allow for a disaster that the change causes too rarely for any replication to show.
    """
    result, keys = grouped(result, by, final=t is None, totals=False)
    if isinstance(against, fr.Result):
        against, _ = grouped(against, by, final=t is None, totals=False)
    keys = ["agent"] if keys == ["agent", "role"] else keys  # Its role may differ on the two sides.
    groups, has_members = [*keys, "t"], not {"agent", "town"} & set(keys)

    def difference(rows: pd.DataFrame, base: pd.DataFrame) -> pd.DataFrame:
        rows, base = at_rounds(rows, t), at_rounds(base, t)
        if has_members:
            rows, base, agents = pairing.like_with_like(rows, base, keys)
        each = list(dict.fromkeys([*groups, "agent"]))
        one, other = samples(rows, each, t, value), samples(base, each, t, value)
        if t is None:  # each at its own horizon
            other = other.rename({base.t.max(): rows.t.max()}, level="t")
        if rows.rep.nunique() != base.rep.nunique():
            raise fr.FreeridingError("To be paired, both need the same number of replications.")
        # Towns differ widely in what their best arms pay, which must not pass for a disaster.
        best = one + samples(rows, each, t, "regret") if value == "reward" else 0
        sides = _sides(one, other, groups, best)
        if sides.empty:
            raise fr.FreeridingError(f"The two have no {', '.join(keys)} and round in common.")
        table = _differences(sides, groups, level)
        if has_members:
            table["agents"] = [agents[row[:-1]] for row in table.index]
        return counted(table, result)

    pairing = Pairing(result, against) if isinstance(against, fr.Result) else Pairing(result)
    if isinstance(against, fr.Result):
        if varied(result) or varied(against):
            raise fr.FreeridingError("Compare the cells of a sweep by naming a varied parameter.")
        if t is None and result.manifest["horizon"] != against.manifest["horizon"]:
            raise fr.FreeridingError("The horizons differ. Give t, a round that both recorded.")
        return difference(*(next(cells(each))[1] for each in (result, against))).reset_index()

    varied(result)
    if not isinstance(result, fr.Sweep) or (against is None and len(result.varied) != 1):
        raise fr.FreeridingError("Name a varied parameter to compare along, or a second result.")
    name = (against or result.varied[0]).removeprefix(LABEL)
    along = LABEL + fr.checks.one_of("varied parameter", name, result.varied)
    found = {tuple(labels.items()): rows for labels, rows in cells(result)}
    values = [dict(key)[along] for key in found]
    label = (
        result.cells[0]["labels"][name] if baseline is None else label_of(result, name, baseline)
    )
    base = next(value for value in values if value == label or value == str(label))
    if len(set(values)) < 2:
        raise fr.FreeridingError(f"{along} has one value, so there is nothing to compare.")
    return labelled(
        (
            labels | {"baseline": base},
            difference(rows, found[tuple((labels | {along: base}).items())]),
        )
        for key, rows in found.items()
        if (labels := dict(key))[along] != base
    )


def _sides(one: pd.Series, other: pd.Series, groups: list[str], origin: Any) -> pd.DataFrame:
    """Each group's `after` and `before`, from its agents' values, measured from `origin`.

    Untouched agents count as 0 on both sides, as they do with `group` in `paired`.
    """
    agents = one.index.names[:-1]
    is_touched = differs(one, other.reindex(one.index)).groupby(agents, sort=False).transform("any")
    after, before, common = (
        each.groupby([*groups, "rep"], sort=False).agg("sum" if "town" in groups else "mean")
        for each in (one, other, one.mask(is_touched, origin))
    )
    before = before.reindex(after.index)
    # Rounding is dropped first, since it could not be told from a change once `common` is gone.
    before = before.where(differs(after, before), after)
    return pd.DataFrame({"after": after - common, "before": before - common}).dropna()


def _differences(sides: pd.DataFrame, groups: list[str], level: float) -> pd.DataFrame:
    """A row for each group. They may differ in size, since some instances may lack a group."""
    by_group = sides.groupby(groups, sort=False)
    reps, parts = by_group.size(), []
    values = sides.to_numpy()[np.argsort(by_group.ngroup().to_numpy(), kind="stable")]
    for size in reps.unique():
        has_size = reps.to_numpy() == size
        after, before = values[has_size.repeat(reps)].reshape(-1, size, 2).T
        parts.append(pd.DataFrame(paired(after, before, level), np.flatnonzero(has_size)))
    table = pd.concat(parts).sort_index().set_axis(reps.index).assign(reps=reps.to_numpy())
    return table[["mean", "low", "high", "se", "reps", "skewed"]]


def consensus(result: fr.Result, *, level: float = 0.95) -> pd.DataFrame:
    """The share of replications in which all agents end on a best arm, with its exact interval.

    An agent ends there if it pulls no other between the last two checkpoints. Those that phases
    add by default do not count, so that the stretch is as long as it is without them.
    """
    varied(result)
    if result.instances:
        raise fr.FreeridingError("consensus counts replications, so it takes one instance.")

    def share(rows: pd.DataFrame) -> pd.DataFrame:
        rounds = np.unique(rows.t)
        usual = Recording().rounds(int(rounds[-1]))
        is_default = "phase" in result.arms and np.isin(usual, rounds).all()
        if len(last := (np.array(usual) if is_default else rounds)[-2:]) < 2:
            raise fr.FreeridingError("This needs a checkpoint before the horizon.")
        regret = by_round(rows, last.tolist())
        agreed = (regret[last[1]] == regret[last[0]]).groupby(level="rep").all()
        low, high = proportion(int(agreed.sum()), len(agreed), level)
        row = {"mean": agreed.mean(), "low": low, "high": high, "se": agreed.sem()}
        return pd.DataFrame([row | {"reps": len(agreed)}], pd.Index([last[1]], name="t"))

    return each_cell(result, share)


def samples(rows: pd.DataFrame, groups: list[str], t: Any, value: str) -> pd.Series:
    """One mean for each group and unit, at the checkpoints that `t` asks for."""
    return at_rounds(rows, t).groupby([*groups, "rep"], sort=False)[recorded(rows, value)].mean()


def recorded(rows: pd.DataFrame, value: str) -> str:
    if fr.checks.one_of("value", value, VALUES) not in rows:
        raise fr.FreeridingError(f"Run with hindsight=True to get {value}.")
    return value


def at_rounds(rows: pd.DataFrame, t: Any) -> pd.DataFrame:
    if isinstance(t, str):
        fr.checks.one_of("t", t, ["all"])
        return rows
    return rows[rows.t.isin(_rounds(rows, t))]


def _rounds(rows: pd.DataFrame, t: Any) -> list[int]:
    if t is None:
        return [rows.t.max()]
    asked, recorded = [fr.checks.whole("t", one) for one in pd.Series(t).tolist()], rows.t.unique()
    if missing := set(asked).difference(recorded):
        one = min(missing)
        nearest = recorded[abs(recorded - one).argmin()]
        raise fr.FreeridingError(
            f"Round {one} was not recorded; the nearest is {nearest}. Run with checkpoints=…"
        )
    return asked


def by_round(rows: pd.DataFrame, at: Sequence[int], value: str = "regret") -> pd.DataFrame:
    """A value with a column for each of these checkpoints, and a row for each rep and agent."""
    rows = at_rounds(rows, at)
    agents = rows.groupby(["rep", "agent", "role"], sort=False)
    # Over instances, `rep` numbers the instance, whose replications are averaged here.
    means = rows[value].groupby([agents.ngroup().to_numpy(), rows.t.to_numpy()]).mean()
    return means.unstack()[list(at)].set_axis(agents.size().index)


def places(names: pd.Series, among: Iterable[Any]) -> np.ndarray:
    """The position of each name among others. As text, since names may be tuples or mixed."""
    codes, distinct = names.factorize()
    position = {str(name): i for i, name in enumerate(among)}
    return np.array([position[str(name)] for name in distinct], int)[codes]
