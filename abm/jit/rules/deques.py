"""Deques, which are lists with some items gone from the front."""

import operator as op
from typing import Any

from freeriding.jit.fragments import primitive
from freeriding.jit.kinds import Deque
from freeriding.jit.rules.table import (
    ANY,
    DEQUE,
    INT,
    ITEMS,
    KEY,
    rule,
)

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
rule([".count"], DEQUE, KEY)(lambda queue, value: list(queue).count(value))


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
