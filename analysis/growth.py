"""Is regret flat, logarithmic or linear?"""

import math
from typing import Literal

import numpy as np
import pandas as pd

import freeriding as fr
from freeriding.analysis.intervals import interval
from freeriding.analysis.summary import by_round, grouping, samples
from freeriding.analysis.sweep_cells import each_cell

FLAT = 0.02  # the share of all regret that a flat curve may add in its last decade
FEWEST_REPS = 10  # for "flat": with fewer, having seen no late mistake says little


def growth(
    result: fr.Result, *, by: Literal["agent", "role"] = "agent", level: float = 0.95
) -> pd.DataFrame:
    """How regret grew over the last two decades of the run, and its slope against ln t in the last.

    A decade adds as much as the one before to a logarithm, and ten times as much to a line.
    `growth` is "undecided" unless the intervals settle on one of these, or on next to nothing.
    """
    return each_cell(result, lambda rows: _growth(rows, grouping(by), level))


def _growth(rows: pd.DataFrame, groups: list[str], level: float) -> pd.DataFrame:
    t = _landmarks(np.unique(rows.t).tolist())
    regret = by_round(rows, t).groupby(level=[*groups, "rep"], sort=False).mean()
    first, middle, late, last = (regret[each] for each in t)

    def bounds(values: pd.Series) -> pd.DataFrame:
        return interval(values, groups, level)

    added, before = last - middle, middle - first
    as_log = before * math.log(t[3] / t[1]) / math.log(t[1] / t[0])
    as_line = before * (t[3] - t[1]) / (t[1] - t[0])
    rise = bounds(added)
    # A curve that levelled off within the last decade is not growing, whatever that decade added.
    goes_on = (rise.low > 0) & (bounds(last - late - added / 5).low > 0)

    def near(expected: pd.Series) -> pd.Series:
        return (bounds(added - expected / 2).low > 0) & (bounds(added - 2 * expected).high < 0)

    flat = (rise.high <= FLAT * bounds(last)["mean"]) & (rise.reps >= FEWEST_REPS)
    flat &= ~(goes_on & (bounds(added - as_log / 2).low > 0))
    pulls = samples(rows, [*groups, "t"], t[2:], "pulls").groupby(level=[*groups, "t"], sort=False)
    flat &= pulls.mean().groupby(level=groups, sort=False).std() > 0  # it has not simply left
    verdict = np.select(
        [flat, goes_on & near(as_log), goes_on & near(as_line)],
        ["flat", "logarithmic", "linear"],
        "undecided",
    )
    slope = bounds(added / math.log(t[3] / t[1])).rename(columns={"mean": "slope"})
    slope.insert(0, "growth", verdict)
    return slope.assign(since=t[1], until=t[3])


def _landmarks(checkpoints: list[int]) -> list[int]:
    """The checkpoints nearest to a hundredth, a tenth, a third and all of the horizon."""
    found = []
    for target in checkpoints[-1] / np.array([100, 10, 10**0.5, 1]):
        found.append(checkpoints[abs(np.log(checkpoints / target)).argmin()])
        if not 1 / 1.5 < found[-1] / target < 1.5:
            raise fr.FreeridingError(
                "growth needs at least 100 rounds, and checkpoints near a hundredth, a tenth and "
                "a third of the horizon, as the default ones are."
            )
    return found
