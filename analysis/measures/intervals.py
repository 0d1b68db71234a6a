"""Confidence intervals from independent samples."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

import freeriding as fr


def interval(values: pd.Series, groups: Sequence[str], level: float) -> pd.DataFrame:
    """The interval for the mean of each group of independent samples. One alone has none."""
    grouped = values.groupby(level=list(groups), sort=False)
    mean, count, codes = grouped.mean(), grouped.size().to_numpy(), grouped.ngroup().to_numpy()
    deviations = values.to_numpy() - mean.to_numpy()[codes]
    squares = deviations * deviations
    sums = np.bincount(codes, squares), np.bincount(codes, squares * deviations)
    found = fr.intervals.of_moments(count, mean.to_numpy(), *sums, level)
    table = pd.DataFrame(found | {"reps": count}, mean.index)
    return table[["mean", "low", "high", "se", "reps", "skewed"]]


def proportion(hits: int, trials: int, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval."""
    tail = (1 - level) / 2
    low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
    high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
    return low, high


def in_words(table: pd.DataFrame, name: str = "mean") -> list[tuple[str, str]]:
    """Each row's estimate and interval, to the digits that the interval supports."""
    prefix = f"{name}_" if "low" not in table else ""
    found = []
    for mean, low, high in table[[name, f"{prefix}low", f"{prefix}high"]].to_numpy(float):
        reach = (high - low) / 2
        size = reach if np.inf > reach > 1e-9 * abs(mean) else abs(mean) / 100
        digits = max(0, 1 - int(np.floor(np.log10(size)))) if size > 0 else 0
        bounds = "none" if np.isnan(low) else f"{low:z,.{digits}f} to {high:z,.{digits}f}"
        found.append((f"{mean:z,.{digits}f}", bounds))
    return found


def figure(table: pd.DataFrame, name: str, level: float) -> str:
    """The first row's estimate and interval, for a sentence."""
    mean, bounds = in_words(table, name)[0]
    return f"{mean} ({level * 100:g}% interval: {bounds})"


def plain(number: float) -> str:
    """A figure that is given without its interval."""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def estimate(units: np.ndarray, level: float, name: str | None = None) -> dict[str, Any]:
    """The mean over the first axis, with its interval: as `name`, `name_low` and so on."""
    found = fr.intervals.of_samples(units, level)
    if name in ("regret", "total"):  # These cannot be negative.
        found["low"] = np.maximum(found["low"], 0)
    return _named({part: found[part] for part in ("mean", "low", "high", "se")}, name)


def paired(
    after: np.ndarray,
    before: np.ndarray,
    level: float,
    name: str | None = None,
    *,
    group: Callable[..., np.ndarray] | None = None,
) -> dict[str, Any]:
    """`after` less `before`, over a first axis of replications that share their luck.

    It gives `mean`, `low`, `high`, `se` and `skewed`, or else `name`, `name_low` and so on. What
    is the same on both sides in every replication is taken as untouched, and gets exactly 0.

    group: `np.mean` or `np.sum`, to take the agents on the last axis together. That is tighter
        than doing so beforehand, since the luck of untouched agents is then left out.
    """
    sides = touched(after, before)
    if group:
        after, before, *sides = (group(each, axis=-1) for each in (after, before, *sides))
    differences = np.where(differs(after, before), after - before, 0.0)
    found = with_disaster(differences, widest_gap(*sides), level, name)
    if name is None:  # A long tail on either side hints at a worse disaster than any that was seen.
        marks = [fr.intervals.of_samples(each, level)["skewed"] for each in (differences, *sides)]
        found["skewed"] = np.any(marks, axis=0)
    return found


def differs(after: Any, before: Any) -> Any:
    """Item by item, whether they are further apart than rounding would put them."""
    return ~(abs(after - before) <= 1e-13 * abs(after))


def touched(after: np.ndarray, before: np.ndarray) -> list[np.ndarray]:
    """Both, with 0 for whatever is the same in them in every replication."""
    is_touched = differs(after, before).any(axis=0)
    return [after * is_touched, before * is_touched]


def widest_gap(*samples: np.ndarray) -> Any:
    """The longest step between neighbouring values of any of the samples, over the first axis.

    This is the size of a disaster. Replications in which agents stick on a bad arm lie far from
    the rest, however rare or common they are, while ordinary noise leaves only small gaps.
    """
    gaps = [np.diff(np.sort(each, axis=0), axis=0).max(axis=0, initial=0) for each in samples]
    return np.max(gaps, axis=0)


def with_disaster(
    differences: np.ndarray, disaster: Any, level: float, name: str | None = None
) -> dict[str, Any]:
    """As `estimate`, for a change that may cause or prevent a disaster of this size, unseen.

    Its chance is taken as the highest that so many replications could all have missed: 3.6% for
    100. The doubt that this leaves is joined to the sample's own as independent errors are.
    """
    found = estimate(differences, level)
    _, chance = proportion(0, len(differences), level)
    for end, sign in ("low", -1), ("high", 1):
        found[end] = found["mean"] + sign * np.hypot(found[end] - found["mean"], chance * disaster)
    return _named(found, name)


def ratio(
    above: np.ndarray, below: np.ndarray, level: float, name: str | None = None, disaster: Any = 0
) -> dict[str, Any]:
    """A ratio of means, with the delta method's interval.

    disaster: as for `with_disaster`, where `above` and `below` are the two sides of a change.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        scale = below.mean(axis=0)
        mean = above.mean(axis=0) / scale
        return with_disaster(mean + (above - mean * below) / scale, disaster / scale, level, name)


def bracketed(
    under: dict[str, Any], over: dict[str, Any], name: str, most: float = 1
) -> dict[str, float]:
    """A measure from 0 to `most`, given one estimate of it that errs low and one that errs high.

    The first is the estimate. The interval runs from its low end to the other's high end.
    """
    mean, low, high = np.clip([under["mean"], under["low"], over["high"]], 0, most).tolist()
    ends = {"low": min(low, mean), "high": max(high, mean)}
    return _named({"mean": mean, **ends, "se": float(under["se"])}, name)


def _named(columns: dict[str, Any], name: str | None) -> dict[str, Any]:
    if name is None:
        return columns
    return {name: columns["mean"]} | {
        f"{name}_{part}": columns[part] for part in ("low", "high", "se")
    }
