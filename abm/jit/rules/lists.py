"""Loops, ranges, lists and tuples."""

import operator as op
from typing import Any

from freeriding.jit.fragments import primitive
from freeriding.jit.rules.table import (
    ANY,
    ARRAY,
    DEFAULTDICT,
    DEQUE,
    DICT,
    FIXED,
    INT,
    ITEMS,
    KEY,
    LIST,
    LOOPS,
    ROW,
    SLICE,
    TUPLE,
    native,
    rule,
)

NESTED = {"nested list"}  # of arrays, lists or other things that numba counts the uses of

native(["getiter", iter], LOOPS | ITEMS)
native([next], {"iterator"})
native([enumerate], LOOPS | ITEMS)
native([enumerate], LOOPS | ITEMS, INT)
for _count in 1, 2, 3:
    native([range], *[INT] * _count)
    native([zip], *[LOOPS | ITEMS] * (_count + 1))
native([len], LIST | FIXED | TUPLE | DICT | {"range"})
rule([bool], LIST | FIXED | TUPLE | DICT | DEQUE | DEFAULTDICT)(lambda items: len(items) > 0)
rule([list], LOOPS)(primitive(lambda items: [item for item in items]))  # noqa: C416
rule([reversed], ARRAY)(lambda items: items[::-1])
rule([reversed], {"range"})(
    primitive(lambda r: range(r.start + (len(r) - 1) * r.step, r.start - r.step, -r.step))
)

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


@rule([".count"], LIST | FIXED, KEY)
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


rule([_comparable], KEY)(_comparable)
rule([_place], ROW | TUPLE | {"iterator"}, KEY)(_place)
native([op.contains], DICT, KEY)
rule([op.contains], DEFAULTDICT, KEY)(lambda items, key: key in items.entries)
rule([op.contains], ROW | TUPLE | ITEMS | {"iterator"}, KEY)(
    lambda items, value: _place(items, value) >= 0
)


@rule([".index"], LIST | FIXED, KEY)
def _index(items: Any, value: Any) -> int:
    place = _place(items, value)
    if place < 0:
        raise ValueError("a value is not in the list")
    return place


@rule([".remove"], LIST, KEY)
def _remove(items: list[Any], value: Any) -> None:
    items.pop(items.index(value))
