"""Sorting and searching, and the statistics that rest on them."""

import math
from typing import Any

import numpy as np

from freeriding.jit.fragments import primitive
from freeriding.jit.memory import new, stack_room
from freeriding.jit.numpy_loops import sorter
from freeriding.jit.rules.arrays import copied
from freeriding.jit.rules.reductions import lanes_of, reduction
from freeriding.jit.rules.table import BOOL, INT, ITEMS, LIST, NUMBER, NUMBERS, of, rule
from freeriding.jit.rules.ufuncs import as_floats

_ROW = of(NUMBER, "vector")


def _sorts(dtype: type, vector: set[str]) -> Any:
    values, quick = sorter(dtype, indexes=False), sorter(dtype, indexes=True)
    stable = sorter(dtype, indexes=True, stable=True)

    def order_by(run: Any) -> Any:
        def order(a: np.ndarray, kind: Any = None, room: Any = None) -> np.ndarray:
            out = new(len(a), np.int64, room)
            for i in range(len(a)):
                out[i] = i
            if len(a) > 1:
                run((copied(a, stack_room()), out))
            return out

        return primitive(order)

    rule([np.argsort, ".argsort"], vector, {"None", "'quicksort'"})(order_by(quick))
    rule([np.argsort, ".argsort"], vector, {"'stable'", "'mergesort'"})(order_by(stable))

    @rule([np.sort], vector)
    @primitive
    def in_order(a: np.ndarray, room: Any) -> np.ndarray:
        out = copied(a, room)
        if len(a) > 1:
            values((out,))
        return out

    return in_order


_sorted_floats = _sorts(np.float64, {"float vector"})
_sorts(np.int64, {"int vector"})


@rule([".sort"], _ROW)
def _sort_in_place(a: np.ndarray) -> None:
    a[:] = np.sort(a)


@reduction([np.median], NUMBERS, np.float64)
def _median(a: np.ndarray) -> float:
    ordered, half = _sorted_floats(as_floats(a, stack_room()), stack_room()), len(a) // 2
    if len(a) == 0 or math.isnan(ordered[-1]):
        return math.nan
    return 0.0 + ordered[half] if len(a) % 2 else (0.0 + ordered[half - 1] + ordered[half]) / 2


@rule([np.quantile], _ROW, {"float"})
def _quantile(a: np.ndarray, q: float) -> float:
    """NumPy's linear method, step by step."""
    ordered, place = np.sort(a), (len(a) - 1) * q
    if not (0 <= q <= 1 and np.isfinite(ordered[0] - ordered[-1])):
        raise ValueError("a quantile is outside 0 to 1, or of values that are not finite")
    below = math.floor(place)
    low, high, share = ordered[below], ordered[min(below + 1, len(a) - 1)], place - below
    return high - (high - low) * (1 - share) if share >= 0.5 else low + (high - low) * share


rule([np.quantile], _ROW, {"float vector"})(
    lambda a, q: np.array([np.quantile(a, each) for each in q], float)
)


@rule([np.quantile], of(NUMBER, "matrix"), {"float"}, INT)
def _quantiles_along(a: np.ndarray, q: float, axis: int) -> np.ndarray:
    return np.array([np.quantile(lane, q) for lane in lanes_of(a, axis)], float)


rule([np.percentile], of(NUMBER, "matrix"), NUMBER, INT)(
    lambda a, q, axis: np.quantile(a, q / 100, axis)
)
rule([np.percentile], _ROW, _ROW | NUMBER)(lambda a, q: np.quantile(a, q / 100))


@rule([np.searchsorted, ".searchsorted"], _ROW, NUMBER, {"'left'", "'right'"})
def _search(a: np.ndarray, v: float, side: str = "left") -> int:
    """NumPys differ in how they search, which shows only if `a` is not in order."""
    if v != v or not np.all(a[:-1] <= a[1:]) or np.any(a[:1] != a[:1]):
        raise ValueError("np.searchsorted has NaN, or an array that is not in order")
    return int(np.sum(a < v) if side == "left" else np.sum(a <= v))


@rule([np.unique], {"int vector"})
def _unique(ar: np.ndarray) -> np.ndarray:
    ordered, is_new = np.sort(ar), np.ones(len(ar), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


@rule([np.unique], {"int vector"}, {"True"})
def _unique_with_counts(ar: np.ndarray, return_counts: bool) -> tuple[np.ndarray, np.ndarray]:
    values = np.unique(ar)
    return values, np.array([np.sum(ar == value) for value in values])


def sorted_by(items: list[Any], keys: list[Any], reverse: bool) -> list[Any]:
    """A stable merge sort, which gives Python's order wherever the keys have an order."""
    for key in keys:
        if key != key:
            raise ValueError("sorted has NaN among its keys")
    count, width = len(keys), 1
    order, merged = np.arange(count), np.arange(count)
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            i, j = start, middle
            for k in range(start, end):
                takes_later = i == middle
                if i < middle and j < end:
                    earlier, later = keys[order[i]], keys[order[j]]
                    takes_later = earlier < later if reverse else later < earlier
                merged[k] = order[j if takes_later else i]
                i, j = i + int(not takes_later), j + int(takes_later)
        order, merged, width = merged, order, 2 * width
    return [items[i] for i in order]


rule([sorted_by], LIST, LIST, BOOL | INT)(sorted_by)
rule([sorted], ITEMS, BOOL)(lambda items, reverse=False: sorted_by(items, items, reverse))


@rule([".sort"], LIST, BOOL)
def _sort_list(items: list[Any], reverse: bool = False) -> None:
    items[:] = sorted(items, reverse=reverse)
