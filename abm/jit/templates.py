"""Built-ins that take a function or give a generator. Each is pasted in place of its call."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from freeriding.jit.rules.numbers import present
from freeriding.jit.rules.sorting import sorted_by


def _keyed_max(items: Iterable[Any], key: Any) -> Any:
    rest = iter(items)
    best = next(rest)
    top = key(best)
    for item in rest:
        score = key(item)
        if score > top:
            best, top = item, score
    return best


def _keyed_min(items: Iterable[Any], key: Any) -> Any:
    rest = iter(items)
    best = next(rest)
    least = key(best)
    for item in rest:
        score = key(item)
        if score < least:
            best, least = item, score
    return best


def _keyed_sorted(items: Iterable[Any], key: Any, reverse: bool = False) -> list[Any]:
    listed, keys = list(items), []
    for item in listed:
        keys.append(present(key(item)))  # `entries.get` could give None.
    return sorted_by(listed, keys, reverse)


def _keyed_sort(items: list[Any], key: Any, reverse: bool = False) -> None:
    items[:] = sorted(items, key=key, reverse=reverse)


def _strict_zip(first: Any, second: Any, strict: bool) -> Any:
    if strict and len(first) != len(second):
        raise ValueError("zip's operands have different lengths")
    return zip(first, second)  # noqa: B905


def _mapped(function: Any, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield function(item)


def _filtered(function: Any, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if function(item):
            yield item


def _accumulated(items: Iterable[Any]) -> Iterator[Any]:
    total = 0
    for item in items:
        total = total + +item  # A bool has no +, and is refused: NumPy's would add as `or`.
        yield total


# By the function or the method's name, and the keyword that calls for the template, if any
TEMPLATES: dict[tuple[Any, str | None], Any] = {
    (max, "key"): _keyed_max,
    (min, "key"): _keyed_min,
    (sorted, "key"): _keyed_sorted,
    ("sort", "key"): _keyed_sort,
    (zip, "strict"): _strict_zip,
    (map, None): _mapped,
    (filter, None): _filtered,
    (itertools.accumulate, None): _accumulated,
}
