"""Means and intervals. The replication is the unit, since agents within one are not independent."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
from scipy.special import betaincinv, stdtrit

import freeriding as fr

KEYS = "rep", "agent", "t", "role"


def summary(
    result: fr.Result,
    *,
    by: Literal["role", "agent"] = "role",
    t: int | Sequence[int] | Literal["all"] | None = None,
    value: str = "regret",
    level: float = 0.95,
) -> pd.DataFrame:
    """The mean of `value` for one agent, with Student's interval over replications.

    by: "role" averages each role's agents within a replication; "agent" keeps them apart.
    t: a checkpoint, a list of them, or "all". By default, the horizon.
    """
    if not isinstance(result, fr.Result):
        raise fr.FreeridingError(
            f"This takes the Result of fr.run or fr.load, not a {type(result).__name__}."
        )
    if value == "hindsight_regret" and value not in result.regret:
        raise fr.FreeridingError("Run with hindsight=True to get hindsight_regret.")
    fr.checks.one_of("value", value, result.regret.columns.difference(KEYS))
    rows = result.regret[result.regret.t.isin(rounds(result, t))]
    groups = [*grouping(by), "t"]
    replications = rows.groupby([*groups, "rep"], sort=False)[value].mean()
    return interval(replications, groups, level).reset_index()


def grouping(by: str) -> list[str]:
    fr.checks.one_of("grouping", by, ("role", "agent"))
    return ["role"] if by == "role" else ["agent", "role"]


def rounds(result: fr.Result, t: int | Sequence[int] | str | None) -> list[int]:
    """The checkpoints that `t` asks for."""
    recorded = result.manifest["checkpoints"]
    if t is None:
        return recorded[-1:]
    if isinstance(t, str):
        fr.checks.one_of("t", t, ["all"])
        return recorded
    asked = [fr.checks.whole("t", one) for one in pd.Series(t).tolist()]
    for one in asked:
        if one not in recorded:
            nearest = min(recorded, key=lambda checkpoint: abs(checkpoint - one))
            raise fr.FreeridingError(
                f"Round {one} was not recorded; the nearest is {nearest}. Run with checkpoints=…"
            )
    return asked


def interval(samples: pd.Series, groups: Sequence[str], level: float) -> pd.DataFrame:
    """Student's interval for the mean of each group of independent samples. One alone has none."""
    fr.checks.number("level", level, least=0, most=0.999999, above=True)
    found = samples.groupby(level=list(groups), sort=False).agg(["mean", "sem", "count"])
    reach = stdtrit(found["count"] - 1, (1 + level) / 2) * found["sem"]
    return pd.DataFrame(
        {
            "mean": found["mean"],
            "low": found["mean"] - reach,
            "high": found["mean"] + reach,
            "se": found["sem"],
            "reps": found["count"],
        }
    )


def consensus(result: fr.Result, *, level: float = 0.95) -> pd.DataFrame:
    """The share of replications in which all agents end on a best arm, with its exact interval.

    An agent ends there if it pulls no other between the last two checkpoints.
    """
    last = result.manifest["checkpoints"][-2:]
    if len(last) < 2:
        raise fr.FreeridingError("This needs a checkpoint before the horizon.")
    regret = by_round(result, last)
    agreed = (regret[last[1]] == regret[last[0]]).groupby(level="rep").all()
    low, high = proportion(int(agreed.sum()), len(agreed), level)
    row = {"mean": agreed.mean(), "low": low, "high": high, "se": agreed.sem(), "reps": len(agreed)}
    return pd.DataFrame([row])


def proportion(hits: int, trials: int, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval."""
    tail = (1 - level) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return low, high


def by_round(result: fr.Result, at: Sequence[int]) -> pd.DataFrame:
    """Regret with a column for each of these checkpoints, and a row for each rep and agent."""
    keys = ["rep", "agent", "role"]
    rows = [result.regret[result.regret.t == t] for t in rounds(result, at)]
    index = pd.MultiIndex.from_frame(rows[0][keys])
    return pd.DataFrame({t: row.regret.to_numpy() for t, row in zip(at, rows, strict=True)}, index)
