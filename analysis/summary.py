"""Means and intervals. The replication is the unit, since agents within one are not independent."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
from scipy.special import stdtrit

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
        raise fr.FreeridingError(f"This takes the Result of fr.run or fr.load, not {result!r}.")
    fr.checks.one_of("grouping", by, ("role", "agent"))
    fr.checks.one_of("value", value, result.regret.columns.difference(KEYS))
    rows = result.regret[result.regret.t.isin(rounds(result, t))]
    groups = ["role", "t"] if by == "role" else ["agent", "role", "t"]
    replications = rows.groupby([*groups, "rep"], sort=False)[value].mean()
    return interval(replications, groups, level).reset_index()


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
