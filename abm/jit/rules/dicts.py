"""Dicts, defaultdicts and Counters."""

import operator as op
from collections import Counter
from typing import Any

import numpy as np
from numba.typed.dictobject import new_dict

from freeriding.jit.fragments import primitive
from freeriding.jit.kinds import Defaulting
from freeriding.jit.rules.sorting import sorted_by
from freeriding.jit.rules.table import (
    ANY,
    ARRAY,
    DEFAULTDICT,
    DICT,
    INT,
    KEY,
    LIST,
    NONE,
    SCALAR,
    native,
    of,
    rule,
)

native([op.getitem, op.delitem], DICT, KEY)
native([op.setitem, ".__setitem__"], DICT, KEY, ANY)
native([".keys", ".values", ".items", ".clear"], DICT)
rule([".copy", dict], DICT)(primitive(lambda entries: entries.copy()))
rule([".get"], DICT, KEY, ANY)(
    lambda entries, key, default=None: entries[key] if key in entries else default  # noqa: SIM401
)


@rule([".setdefault"], DICT, KEY, ANY)
def _set_default(entries: dict[Any, Any], key: Any, default: Any) -> Any:
    if key not in entries:
        entries[key] = default
    return entries[key]


@rule([".pop"], DICT, KEY)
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


@rule([op.getitem], DEFAULTDICT, KEY)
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
