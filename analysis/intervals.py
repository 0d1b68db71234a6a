"""Confidence intervals from independent samples."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

import freeriding as fr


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


def estimate(units: np.ndarray, level: float, name: str | None = None) -> dict[str, Any]:
    """The mean over the first axis, with Student's interval: as `name`, `name_low` and so on."""
    count = len(units)
    se = units.std(axis=0, ddof=1) / math.sqrt(count) if count > 1 else units[0] * np.nan
    return _named(student(units.mean(axis=0), se, count, level), name)


def ratio(
    above: np.ndarray, below: np.ndarray, level: float, name: str | None = None
) -> dict[str, Any]:
    """A ratio of means, with the delta method's interval."""
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = above.mean(axis=0) / below.mean(axis=0)
        return estimate(mean + (above - mean * below) / below.mean(axis=0), level, name)


def _named(columns: dict[str, Any], name: str | None) -> dict[str, Any]:
    if name is None:
        return columns
    return {name: columns["mean"]} | {
        f"{name}_{part}": columns[part] for part in ("low", "high", "se")
    }
