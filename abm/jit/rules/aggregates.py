"""Python's own ways to make one value of many: `max`, `any`, `sum`, `bisect` and their kin."""

import bisect
import math
import operator as op
import statistics
import sys
from typing import Any

from freeriding.jit.fragments import primitive
from freeriding.jit.rules.table import (
    ANY,
    ITEMS,
    KEY,
    LIST,
    LOOPS,
    NUMBER,
    NUMPYS,
    PYTHONS,
    ROW,
    SCALAR,
    native,
    of,
    rule,
)
from freeriding.model import policy


def _extremes(function: Any, beats: Any) -> None:
    @rule([function], ROW - {"range"} | ITEMS)
    def extreme(items: Any) -> Any:
        best = items[0]
        for item in items:
            if beats(item, best):
                best = item
        return best

    @rule([function], ITEMS, ANY)
    def or_else(items: Any, default: Any) -> Any:
        return function(items) if items else default


_extremes(max, op.gt)
_extremes(min, op.lt)


@rule([any], LOOPS | ITEMS)
def _any(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@rule([all], LOOPS | ITEMS)
def _all(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


rule([next], LIST)(lambda items: items[0])  # of a generator, which has been made a list
rule([next], LIST, ANY)(lambda items, default: items[0] if items else default)

_FLOAT_ROW = of(["float"], "list", "sequence", "tuple")


def _plain_sum(items: Any) -> Any:
    total = 0
    for item in items:
        total = total + item
    return total


@primitive
def _compensated_sum(items: Any) -> float:
    """Neumaier's, which Python takes from 3.12 on for its own floats, but not for NumPy's."""
    total = lost = 0.0
    for item in items:
        later = total + item
        lost += (total - later) + item if abs(total) >= abs(item) else (item - later) + total
        total = later
    return total + lost if lost and math.isfinite(lost) else total


@primitive
def _either_sum(items: Any) -> float:
    total = 0.0
    for item in items:
        later = total + item
        if math.isfinite(later) and (later - total != item or later - item != total):
            raise ValueError(
                "sum rounds, in a way that depends on whose floats these are; use math.fsum"
            )
        total = later
    return total


if sys.version_info >= (3, 12):
    rule([sum], of(NUMPYS, "floats"))(_plain_sum)
    rule([sum], of(PYTHONS, "floats"))(_compensated_sum)
    rule([sum], _FLOAT_ROW | {"items"})(_either_sum)
rule([sum], of(SCALAR, "vector", "list", "sequence", "tuple") | {"items", "range"})(_plain_sum)


@rule([math.fsum], of(NUMBER, "list", "vector", "sequence") | {"items"})
@primitive
def _exact_sum(items: Any) -> float:
    """Shewchuk's (1997) partial sums, which do not overlap, and are then rounded once."""
    parts = [0.0]
    for item in items:
        rest, kept = 1.0 * item, 0
        for part in parts:
            total = rest + part
            lost = part - (total - rest) if abs(rest) >= abs(part) else rest - (total - part)
            parts[kept], kept, rest = lost, kept + (lost != 0), total
        if not math.isfinite(rest):
            raise ValueError("math.fsum is not finite")
        del parts[kept:]
        parts.append(rest)
    total, lost = parts.pop(), 0.0
    while parts and lost == 0:
        part = parts.pop()
        total, lost = total + part, part - (total + part - total)
    if parts and (lost < 0) == (parts[-1] < 0) and 2 * lost == total + 2 * lost - total:
        return total + 2 * lost  # It seemed to be a tie, but the parts below break it.
    return total


rule([statistics.fmean], ITEMS)(lambda data: math.fsum(data) / len(data))


def _bisects(functions: list[Any], is_left: bool) -> None:
    @rule(functions, ROW - {"range"}, KEY)
    def place(a: Any, x: Any) -> int:
        low, high = 0, len(a)
        while low < high:
            middle = (low + high) // 2
            if a[middle] < x if is_left else not x < a[middle]:
                low = middle + 1
            else:
                high = middle
        return low


_bisects([bisect.bisect_left], True)
_bisects([bisect.bisect_right], False)
native([policy.sole_best], ANY)
