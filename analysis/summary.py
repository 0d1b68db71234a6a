"""Means and intervals.

The unit is the replication, since agents within one are not independent. In a sweep over
instances it is the instance, since towns differ far more than replications do.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

import freeriding as fr
from freeriding.analysis.sweep import luck

VALUES = "regret", "realized_regret", "hindsight_regret", "reward", "pulls"
By = Literal["role", "agent"]
Rounds = int | Sequence[int] | Literal["all"] | None


def summary(
    result: fr.Result,
    *,
    by: By = "role",
    t: Rounds = None,
    value: str = "regret",
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean of `value` for one agent, with Student's interval; in a sweep, for each cell.

    by: "role" averages each role's agents within a replication; "agent" keeps them apart.
    t: a checkpoint, a list of them, or "all". By default, the horizon.
    """
    groups = [*grouping(by), "t"]
    return each_cell(result, lambda rows: interval(samples(rows, groups, t, value), groups, level))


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
    """
    groups = [grouping(by)[0], "t"]

    def difference(rows: pd.DataFrame, base: pd.DataFrame) -> pd.DataFrame:
        one, other = samples(rows, groups, t, value), samples(base, groups, t, value)
        if t is None:  # each at its own horizon
            other = other.rename(lambda _: rows.t.max(), level="t")
        if rows.rep.nunique() != base.rep.nunique():
            raise fr.FreeridingError("To be paired, both need the same number of replications.")
        paired = (one - other.reindex(one.index)).dropna()
        if paired.empty:
            raise fr.FreeridingError(f"The two have no {by} and round in common.")
        return interval(paired, groups, level)

    if isinstance(against, fr.Result):
        if varied(result) or varied(against):
            raise fr.FreeridingError("Compare the cells of a sweep by naming a varied parameter.")
        if t is None and result.manifest["horizon"] != against.manifest["horizon"]:
            raise fr.FreeridingError("The horizons differ. Give t, a round that both recorded.")
        return difference(*(next(cells(each))[1] for each in (result, against))).reset_index()

    names = [column.removeprefix("param_") for column in varied(result)]
    if against is None and len(names) != 1:
        raise fr.FreeridingError("Name a varied parameter to compare along, or a second result.")
    along = "param_" + fr.checks.one_of(
        "varied parameter", (against or names[0]).removeprefix("param_"), names
    )
    found = {tuple(labels.items()): rows for labels, rows in cells(result)}
    values = {str(dict(key)[along]): dict(key)[along] for key in found}
    if isinstance(baseline, int | float):
        baseline = next((v for v in values.values() if v == baseline), baseline)
    first = next(iter(values)) if baseline is None else str(baseline)
    base = values[fr.checks.one_of("baseline", first, values)]
    if len(values) < 2:
        raise fr.FreeridingError(f"{along} has one value, so there is nothing to compare.")
    return labelled(
        (
            labels | {"baseline": base},
            difference(rows, found[tuple((labels | {along: base}).items())]),
        )
        for key, rows in found.items()
        if (labels := dict(key))[along] != base
    )


def consensus(result: fr.Result, *, level: float = 0.95) -> pd.DataFrame:
    """The share of replications in which all agents end on a best arm, with its exact interval.

    An agent ends there if it pulls no other between the last two checkpoints.
    """
    if over_instances(result):
        raise fr.FreeridingError("consensus counts replications, so it takes one instance.")

    def share(rows: pd.DataFrame) -> pd.DataFrame:
        if len(last := np.unique(rows.t)[-2:]) < 2:
            raise fr.FreeridingError("This needs a checkpoint before the horizon.")
        regret = by_round(rows, last.tolist())
        agreed = (regret[last[1]] == regret[last[0]]).groupby(level="rep").all()
        low, high = proportion(int(agreed.sum()), len(agreed), level)
        row = {"mean": agreed.mean(), "low": low, "high": high, "se": agreed.sem()}
        return pd.DataFrame([row | {"reps": len(agreed)}], pd.Index([last[1]], name="t"))

    return each_cell(result, share)


def cell(result: fr.Result, **labels: Any) -> fr.Result:
    """One town of a sweep, as a result of its own. A parameter left out takes its first value."""
    plan = result.manifest["sweep"] if varied(result) or over_instances(result) else None
    if plan is None:
        raise fr.FreeridingError("cell takes a sweep.")
    for name in labels:
        fr.checks.one_of("varied parameter", name, plan["cells"][0]["labels"])
    fitting = [c for c in plan["cells"] if labels.items() <= c["labels"].items()]
    if not fitting:
        raise fr.FreeridingError(f"The sweep has no cell with {labels}.")
    tables = {}
    for name, table in result.tables.items():
        for parameter, label in fitting[0]["labels"].items():
            column = table[f"param_{parameter}"]
            table = table[column == (str(label) if column.dtype.kind == "O" else label)]
            table = table.drop(columns=column.name)
        tables[name] = table.reset_index(drop=True)
    manifest = {key: value for key, value in result.manifest.items() if key != "sweep"}
    rounds = np.unique(tables["regret"].t).tolist()
    manifest |= {"scenario": fitting[0]["scenario"], "checkpoints": rounds, "horizon": rounds[-1]}
    if plan["instances"]:
        manifest["seed"] = luck(manifest["seed"], fitting[0]["labels"]["instance"])
    return fr.Result.of(tables, manifest)


def varied(result: fr.Result) -> list[str]:
    """The columns that tell a sweep's cells apart."""
    if not isinstance(result, fr.Result):
        kind = type(result).__name__
        raise fr.FreeridingError(f"This takes the Result of fr.run or fr.load, not a {kind}.")
    return [f"param_{name}" for name in result.manifest.get("sweep", {}).get("varied", [])]


def over_instances(result: fr.Result) -> bool:
    return bool(result.manifest.get("sweep", {}).get("instances"))


def split(table: pd.DataFrame, columns: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for key, rows in table.groupby(columns, sort=False) if columns else [((), table)]:
        yield dict(zip(columns, key, strict=True)), rows


def cells(result: fr.Result) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each cell's labels and rows of regret, in which `rep` numbers the independent units."""
    columns = varied(result)
    for labels, rows in split(result.regret, columns):
        yield labels, rows.assign(rep=rows.param_instance) if over_instances(result) else rows


def each_cell(result: fr.Result, function: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    return labelled((labels, function(rows)) for labels, rows in cells(result))


def labelled(tables: Any) -> pd.DataFrame:
    """Tables one below another, each with its labels in front."""
    parts = []
    for labels, table in tables:
        part = table.reset_index()
        parts.append(part.assign(**labels)[[*labels, *part.columns]])
    return pd.concat(parts, ignore_index=True)


def grouping(by: str) -> list[str]:
    fr.checks.one_of("grouping", by, ("role", "agent"))
    return ["role"] if by == "role" else ["agent", "role"]


def samples(rows: pd.DataFrame, groups: list[str], t: Any, value: str) -> pd.Series:
    """One mean for each group and unit, at the checkpoints that `t` asks for."""
    if fr.checks.one_of("value", value, VALUES) not in rows:
        raise fr.FreeridingError(f"Run with hindsight=True to get {value}.")
    if not isinstance(t, str):
        rows = rows[rows.t.isin(_recorded(rows, t))]
    else:
        fr.checks.one_of("t", t, ["all"])
    return rows.groupby([*groups, "rep"], sort=False)[value].mean()


def _recorded(rows: pd.DataFrame, t: Any) -> list[int]:
    if t is None:
        return [rows.t.max()]
    asked, recorded = [fr.checks.whole("t", one) for one in pd.Series(t).tolist()], rows.t.unique()
    for one in set(asked).difference(recorded):
        nearest = recorded[abs(recorded - one).argmin()]
        raise fr.FreeridingError(
            f"Round {one} was not recorded; the nearest is {nearest}. Run with checkpoints=…"
        )
    return asked


def by_round(rows: pd.DataFrame, at: Sequence[int]) -> pd.DataFrame:
    """Regret with a column for each of these checkpoints, and a row for each rep and agent."""
    parts = [rows[rows.t == t] for t in _recorded(rows, at)]
    index = pd.MultiIndex.from_frame(parts[0][["rep", "agent", "role"]])
    return pd.DataFrame({t: p.regret.to_numpy() for t, p in zip(at, parts, strict=True)}, index)


def interval(values: pd.Series, groups: Sequence[str], level: float) -> pd.DataFrame:
    """Student's interval for the mean of each group of independent samples. One alone has none."""
    found = values.groupby(level=list(groups), sort=False).agg(["mean", "sem", "count"])
    return pd.DataFrame(
        student(found["mean"], found["sem"], found["count"], level) | {"reps": found["count"]}
    )


def student(mean: Any, se: Any, count: Any, level: float) -> dict[str, Any]:
    fr.checks.number("level", level, least=0, most=0.999999, above=True)
    reach = stdtrit(count - 1, (1 + level) / 2) * se
    return {"mean": mean, "low": mean - reach, "high": mean + reach, "se": se}


def proportion(hits: int, trials: int, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval."""
    tail = (1 - level) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return low, high


def in_words(table: pd.DataFrame, name: str = "mean") -> list[tuple[str, str]]:
    """Each row's estimate and interval, to the digits that the interval supports."""
    prefix = "" if name == "mean" else f"{name}_"
    found = []
    for mean, low, high in table[[name, f"{prefix}low", f"{prefix}high"]].to_numpy(float):
        size = high - mean if high - mean > 1e-9 * abs(mean) else abs(mean) / 100
        digits = max(0, 1 - int(np.floor(np.log10(size)))) if size > 0 else 0
        bounds = "none" if np.isnan(low) else f"{low:z,.{digits}f} to {high:z,.{digits}f}"
        found.append((f"{mean:z,.{digits}f}", bounds))
    return found
