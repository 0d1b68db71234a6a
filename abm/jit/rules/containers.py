"""Lists, tuples, ranges, dicts and deques."""

import bisect
import math
import operator as op
import statistics
import sys
from collections import Counter
from typing import Any

import numpy as np
from numba.typed.dictobject import new_dict

from freeriding.jit.fragments import primitive
from freeriding.jit.kinds import Defaulting, Deque
from freeriding.jit.rules.sorting import sorted_by
from freeriding.jit.rules.table import (
    ANY,
    ARRAY,
    DICT,
    INT,
    ITEMS,
    LIST,
    NONE,
    NUMBER,
    NUMPYS,
    PYTHONS,
    SCALAR,
    TEXT,
    TUPLE,
    native,
    of,
    rule,
)
from freeriding.model import policy, rng

DEQUE, DEFAULTDICT, FIXED, SLICE = {"deque"}, {"defaultdict"}, {"sequence"}, {"slice"}
_LOOPS = (
    ARRAY | LIST | FIXED | TUPLE | DICT | {"range", "iterator", "view"}
)  # numba can loop over these.
_ROW = of(SCALAR, "vector", "sequence", "tuple") | LIST | {"range"}
NESTED = {"nested list"}  # of arrays, lists or other things that numba counts the uses of
_KEY = SCALAR | TEXT | TUPLE

# These change their first operand, so it cannot be made a list or an array first.
MUTATORS = {
    *(".append", ".appendleft", ".extend", ".insert", ".pop", ".popleft", ".remove", ".clear"),
    *(".reverse", ".sort", ".setdefault", ".fill", ".__setitem__", op.setitem, op.delitem, op.iadd),
    *(np.fill_diagonal, np.add.at, rng.rearrange),
}

native(["getiter", iter], _LOOPS | ITEMS)
native([next], {"iterator"})
native([enumerate], _LOOPS | ITEMS)
native([enumerate], _LOOPS | ITEMS, INT)
for _count in 1, 2, 3:
    native([range], *[INT] * _count)
    native([zip], *[_LOOPS | ITEMS] * (_count + 1))
native([len], LIST | FIXED | TUPLE | DICT | {"range"})
rule([bool], LIST | FIXED | TUPLE | DICT | DEQUE | DEFAULTDICT)(lambda items: len(items) > 0)
rule([list], _LOOPS)(primitive(lambda items: [item for item in items]))  # noqa: C416
rule([reversed], ARRAY)(lambda items: items[::-1])
rule([reversed], {"range"})(
    primitive(lambda r: range(r.start + (len(r) - 1) * r.step, r.start - r.step, -r.step))
)

# Lists and tuples
native([op.getitem], LIST | FIXED | TUPLE, INT)
native([op.getitem], LIST, SLICE)
native([op.setitem], LIST | FIXED, INT, ANY)
native([op.mul], LIST, INT)
native([op.mul], INT, LIST)
native([op.add], LIST, LIST)
native([op.eq, op.ne, op.lt, op.le, op.gt, op.ge], TUPLE, TUPLE)
native([".append"], LIST, ANY)
native([".extend"], LIST, ITEMS)
native([".insert"], LIST, INT, ANY)
native([".pop", ".reverse"], LIST)
rule([".copy"], LIST | FIXED)(lambda items: list(items))


@primitive
def _span(items: list[Any], at: slice) -> tuple[int, int]:
    start, stop, step = at.indices(len(items))
    if step != 1:
        raise ValueError("a slice of a list has a step, and is replaced or deleted; use a loop")
    return start, max(start, stop)


@rule([op.delitem], NESTED, SLICE)
def _delete(items: list[Any], at: slice) -> None:
    """numba's own leaves copies of the items that it moves, and frees them again later."""
    start, stop = _span(items, at)
    for i in range(stop, len(items)):
        items[i - stop + start] = items[i]
    for _ in range(start, stop):
        items.pop()


@rule([".pop"], NESTED, INT)
def _pop_at(items: list[Any], place: int) -> Any:
    item, start = items[place], place % len(items)
    del items[start : start + 1]
    return item


@rule([".clear"], LIST)
def _empty(items: list[Any]) -> None:
    del items[:]


@rule([op.setitem], LIST, SLICE, LIST)
def _replace(items: list[Any], at: slice, others: list[Any]) -> None:
    start, stop = _span(items, at)
    rest = others + items[stop:]
    del items[start:]
    items.extend(rest)


native([op.delitem], LIST, SLICE)
native([".pop"], LIST, INT)
rule([op.delitem], LIST, INT)(lambda items, place: items.pop(place))


@rule([op.iadd], LIST, LIST)
def _extend(items: list[Any], more: list[Any]) -> list[Any]:
    items.extend(more)
    return items


@rule([".count"], LIST | FIXED, _KEY)
def _count_of(items: Any, value: Any) -> int:
    count = 0
    for item in items:
        count += int(item == _comparable(value))
    return count


def _place(items: Any, value: Any) -> int:
    for place, item in enumerate(items):
        if item == _comparable(value):
            return place
    return -1


@primitive
def _comparable(value: Any) -> Any:
    if value != value:  # Python would find the very same NaN, and no other.
        raise ValueError("a list is searched for NaN")
    return value


rule([_comparable], _KEY)(_comparable)
rule([_place], _ROW | TUPLE | {"iterator"}, _KEY)(_place)
native([op.contains], DICT, _KEY)
rule([op.contains], DEFAULTDICT, _KEY)(lambda items, key: key in items.entries)
rule([op.contains], _ROW | TUPLE | ITEMS | {"iterator"}, _KEY)(
    lambda items, value: _place(items, value) >= 0
)


@rule([".index"], LIST | FIXED, _KEY)
def _index(items: Any, value: Any) -> int:
    place = _place(items, value)
    if place < 0:
        raise ValueError("a value is not in the list")
    return place


@rule([".remove"], LIST, _KEY)
def _remove(items: list[Any], value: Any) -> None:
    items.pop(items.index(value))


def _extremes(function: Any, beats: Any) -> None:
    @rule([function], _ROW - {"range"} | ITEMS)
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


@rule([any], _LOOPS | ITEMS)
def _any(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@rule([all], _LOOPS | ITEMS)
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
    @rule(functions, _ROW - {"range"}, _KEY)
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

# Dicts
native([op.getitem, op.delitem], DICT, _KEY)
native([op.setitem, ".__setitem__"], DICT, _KEY, ANY)
native([".keys", ".values", ".items", ".clear"], DICT)
rule([".copy", dict], DICT)(primitive(lambda entries: entries.copy()))
rule([".get"], DICT, _KEY, ANY)(
    lambda entries, key, default=None: entries[key] if key in entries else default  # noqa: SIM401
)


@rule([".setdefault"], DICT, _KEY, ANY)
def _set_default(entries: dict[Any, Any], key: Any, default: Any) -> Any:
    if key not in entries:
        entries[key] = default
    return entries[key]


@rule([".pop"], DICT, _KEY)
def _pop(entries: dict[Any, Any], key: Any) -> Any:
    value = entries[key]
    del entries[key]
    return value


def entries_of(items: Defaulting) -> dict[Any, Any]:
    """The dict that a defaultdict is, to any operation but `[]`."""
    return items.entries


rule([entries_of], DEFAULTDICT)(entries_of)
rule([list], DEFAULTDICT)(lambda items: list(items.entries))
_fresh = primitive(lambda default: default)
rule([_fresh], SCALAR)(_fresh)
rule([_fresh], LIST | ARRAY)(lambda default: default.copy())


@rule([op.getitem], DEFAULTDICT, _KEY)
def _get_or_default(items: Defaulting, key: Any) -> Any:
    if key in items.entries:
        return items.entries[key]
    value = _fresh(items.default)
    if items.keeps:
        items.entries[key] = value
    return value


@rule([Counter], of(INT, "list") | {"items"})
@primitive
def _tally(items: list[int]) -> Defaulting:
    """Small numbers, as arms are, go by way of an array, since look-ups take most of the time."""
    counts, small = new_dict(np.int64, np.int64), np.zeros(64, np.int64)
    for item in items:
        if 0 <= item < len(small):
            small[item] += 1
    for item in items:
        if not 0 <= item < len(small):
            counts[item] = counts[item] + 1 if item in counts else 1
        elif small[item]:
            counts[item], small[item] = small[item], 0
    return Defaulting(counts, 0, False)


@rule([".most_common"], DEFAULTDICT, INT | NONE)
def _most_common(counts: Any, n: Any = None) -> list[tuple[Any, int]]:
    return sorted_by(list(counts.items()), list(counts.values()), True)[:n]


rule([".total"], DEFAULTDICT)(lambda counts: sum(counts.values()))

# Deques
rule([len], DEQUE)(primitive(lambda queue: len(queue.items) - queue.first[0]))
rule([list], DEQUE)(primitive(lambda queue: queue.items[queue.first[0] :]))


def items_of(queue: Any) -> list[Any]:
    """A deque's items as a list that is no copy, for an operation that only reads them."""
    if queue.first[0]:
        del queue.items[: queue.first[0]]
        queue.first[0] = 0
    return queue.items


rule([items_of], DEQUE)(items_of)


def _at(queue: Any, place: int) -> int:
    if not -len(queue) <= place < len(queue):
        raise IndexError("a deque's index is out of range")
    return place + queue.first[0] if place >= 0 else place


rule([_at], DEQUE, INT)(_at)
rule([op.getitem], DEQUE, INT)(lambda queue, place: queue.items[_at(queue, place)])
rule([".pop"], DEQUE)(lambda queue: queue.items.pop(_at(queue, -1)))
rule([".count"], DEQUE, _KEY)(lambda queue, value: list(queue).count(value))


@rule([".popleft"], DEQUE)
def _pop_left(queue: Any) -> Any:
    """The items move down only once half of them are gone, so each takes a constant time."""
    item = queue[0]
    queue.first[0] += 1
    if queue.first[0] > len(queue):
        items_of(queue)
    return item


@rule([".append"], DEQUE, ANY)
def _append(queue: Any, item: Any) -> None:
    queue.items.append(item)
    if 0 <= queue.maxlen < len(queue):
        queue.popleft()


@rule([".extend"], DEQUE, ITEMS)
def _extend_deque(queue: Any, items: list[Any]) -> None:
    for item in items.copy():
        queue.append(item)


@rule([".appendleft"], DEQUE, ANY)
def _append_left(queue: Any, item: Any) -> None:
    queue.items.insert(queue.first[0], item)
    if 0 <= queue.maxlen < len(queue):
        queue.pop()


@rule([".clear"], DEQUE)
def _clear(queue: Deque) -> None:
    queue.items.clear()
    queue.first[0] = 0
