"""What the mean hides: quantiles of one agent's regret, and its chance of passing a bound.

Agents in one replication sway each other, so each unit counts once, with the share of its agents
that are past the bound. For the interval, the shares are averaged with uniform random weights,
together with one more share: 0 for the low end, and 1 for the high end. That average's
distribution is taken as the Beta with the same mean and variance. With one agent in each unit,
that is exactly Clopper and Pearson's interval, and for a quantile the one from order statistics.
"""

import bisect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

import freeriding as fr
from freeriding.analysis.measures.cells import each_cell
from freeriding.analysis.measures.groups import By, counted, grouped
from freeriding.analysis.measures.summary import Rounds, at_rounds, recorded


def quantiles(
    result: fr.Result,
    q: float | Iterable[float] = (0.1, 0.5, 0.9),
    *,
    by: By = "role",
    t: Rounds = None,
    value: str = "regret",
    level: float = 0.95,
) -> pd.DataFrame:
    """The `quantile` of `value` that one agent of a group stays below with the chance `q`.

    An end of the interval is infinite where the replications are too few to place it.
    """
    chances = [fr.checks.number("q", each, least=0, most=1) for each in _listed("q", q)]

    def rows(sample: Sample) -> Iterator[dict[str, float]]:
        for each in chances:
            low, high = sample.quantile_interval(each)
            low = max(low, 0) if value in ("regret", "pulls") else low
            yield {"q": each, "quantile": sample.quantile(each), "low": low, "high": high}

    return _each_group(result, by, t, value, level, rows)


def chance_above(
    result: fr.Result,
    bound: float | Iterable[float],
    *,
    by: By = "role",
    t: Rounds = None,
    value: str = "regret",
    level: float = 0.95,
) -> pd.DataFrame:
    """The `chance` that `value` is above `bound` for one agent of a group, with its interval."""
    bounds = [fr.checks.number("bound", each) for each in _listed("bound", bound)]

    def rows(sample: Sample) -> Iterator[dict[str, float]]:
        for each in bounds:
            # A sum of gaps that equals the bound may have been rounded to just above it.
            count = int(np.searchsorted(sample.values, each + 1e-9 * abs(each), "right"))
            low, high = sample.share_interval(count)
            chance = 1 - sample.sums[count] / sample.units
            yield {"bound": each, "chance": chance, "low": 1 - high, "high": 1 - low}

    return _each_group(result, by, t, value, level, rows)


def _listed(name: str, values: Any) -> list[Any]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    if not (listed := list(values) if is_many else [values]):
        raise fr.FreeridingError(f"{name} needs at least one number.")
    return listed


class Sample:
    """A group's values in order. `sums[k]` adds up each unit's share that is among the first k."""

    def __init__(self, values: np.ndarray, units: np.ndarray, level: float) -> None:
        order = np.argsort(values, kind="stable")
        _, units, sizes = np.unique(units[order], return_inverse=True, return_counts=True)
        self.values, self.units, self.tail = values[order], len(sizes), (1 - level) / 2
        self.weights = 1 / sizes[units]
        before = np.empty(len(units))  # how many of its unit's values come before each
        before[np.argsort(units, kind="stable")] = np.arange(len(units))
        before -= (sizes.cumsum() - sizes)[units]
        self.sums = np.append(0, self.weights.cumsum())
        self.squares = np.append(0, ((2 * before + 1) * self.weights**2).cumsum())
        self.sums[-1] = self.squares[-1] = self.units  # Without rounding, they would be.

    def quantile(self, q: float) -> float:
        """As pandas gives it, unless units differ in size, when each must still count once."""
        if np.ptp(self.weights) == 0:
            return np.quantile(self.values, q)
        return np.quantile(self.values, q, weights=self.weights, method="inverted_cdf")

    def share_interval(self, count: int) -> tuple[float, float]:
        """For the chance of a value that is at most the first `count`."""
        return self._end(count, 0, self.tail), self._end(count, 1, 1 - self.tail)

    def _end(self, count: int, extra: int, chance: float) -> float:
        points = self.units + 1
        mean = (self.sums[count] + extra) / points
        variance = ((self.squares[count] + extra) / points - mean**2) / (points + 1)
        if not 0 < mean < 1:
            return extra
        size = mean * (1 - mean) / variance - 1
        return betaincinv(mean * size, (1 - mean) * size, chance)

    def quantile_interval(self, q: float) -> tuple[float, float]:
        """From the first value where the share below could be q, to where it surely is."""
        counts = range(len(self.values) + 1)
        could = bisect.bisect_left(counts, q, key=lambda k: self._end(k, 1, 1 - self.tail))
        surely = bisect.bisect_left(counts, q, key=lambda k: self._end(k, 0, self.tail))
        low = self.values[could - 1] if could else -np.inf
        return low, self.values[max(surely - 1, 0)] if surely in counts else np.inf


def _each_group(
    result: fr.Result,
    by: By,
    t: Rounds,
    value: str,
    level: float,
    measure: Callable[[Sample], Iterable[dict[str, float]]],
) -> pd.DataFrame:
    fr.checks.level(level)
    result, groups = grouped(result, by, final=t is None)
    groups.append("t")

    def of_cell(rows: pd.DataFrame) -> pd.DataFrame:
        rows, found = at_rounds(rows, t), []
        values, units = rows[recorded(rows, value)].to_numpy(float), rows.rep.to_numpy()
        places = pd.Series(range(len(rows)), rows.index)
        for key, own in places.groupby([rows[column] for column in groups], sort=False):
            sample = Sample(values[own], units[own], level)
            labels = dict(zip(groups, key, strict=True))
            found += [labels | row | {"reps": sample.units} for row in measure(sample)]
        return pd.DataFrame(found).set_index(groups)

    return counted(each_cell(result, of_cell), result)
