"""A weight of 0 is no link. The model has no other use for weights."""

import functools
import math
import re
from collections import Counter
from typing import Any

from freeriding.errors import FreeridingError, some, unknown
from freeriding.files import numbers
from freeriding.files.graphs.listing import Link, Listing
from freeriding.files.names import plain
from freeriding.files.omitted import Omitted

BARE = "column 3"  # the weight's name, in a list with no header
EVERY_ROW = "all"
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "none": 0.0}
_WEIGHT = re.compile(r"\b(weights?|ties?|strength)\b|^(w|value|count|freq|frequency|column 3)$")
# Under these names a 0 is a place in time or in some order, and says nothing of the link.
_BOOKKEEPING = re.compile(
    r"\b(id|key|index|time\w*|ts|date\w*|year|month|week|day|wave|round|period|start|end|type|kind"
    r"|label|layer|group|distance|mutual|recipro\w+|unnamed|column \d+)\b|^t?$"
)


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+", heading)).lower()


def is_usual(heading: str) -> bool:
    """Whether a column of this name is known to describe a link, and not to name an end of it."""
    return bool(_WEIGHT.search(_words(heading)) or _BOOKKEEPING.search(_words(heading)))


@functools.lru_cache(4096)
def size(cell: str) -> float | None:
    """NaN for a blank, and None for what is no weight."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        word = cell.strip().casefold()
        return _WORDS[word] if word in _WORDS else numbers.number(word)


def _size_on(link: Link, name: str) -> float | None:
    value: Any = link.attributes.get(name)
    return size("" if value is None else str(value))


def choose(listing: Listing, attributes: list[str], relation: str | None) -> str | None:
    """The attribute that is the weight. Where that is in doubt and matters, the user must say."""
    if relation is not None:
        found = [name for name in attributes if plain(name) == plain(relation)]
        if not found and relation != EVERY_ROW:
            raise unknown("relation", relation, [*attributes, EVERY_ROW])
        return found[0] if found else None
    likely = [name for name in attributes if plain(name) == "weight"]
    likely = likely or [name for name in attributes if _WEIGHT.search(_words(name))]
    if not likely and listing.is_table:
        likely = [name for name in attributes if not is_usual(name)]
    zeroed = [name for name in likely if any(_size_on(link, name) == 0 for link in listing.links)]
    if zeroed and len(likely) > 1:
        raise FreeridingError(
            f"a 0 under {some(zeroed)} may mean that there is no link. Set relation to the name "
            f"of the one that counts, or to {EVERY_ROW} if every row is a link."
        )
    numeric = len(likely) == 1 and any(
        (value := _size_on(link, likely[0])) is not None and not math.isnan(value)
        for link in listing.links
    )
    return likely[0] if numeric else None


def present(listing: Listing, weight: str, omitted: Omitted) -> list[Link]:
    """The links that exist. In a table that writes its zeros, a blank is no link either."""
    sizes = [_size_on(link, weight) for link in listing.links]
    kinds = [
        "text" if x is None else "zero" if x == 0 else "blank" if math.isnan(x) else "number"
        for x in sizes
    ]
    counts, absent = Counter(kinds), {"zero"}
    way_out = f"If every row is a link, set relation={EVERY_ROW}."
    if listing.is_table and counts["zero"]:
        absent |= {"blank", "text"}
        if counts["text"]:
            link = listing.links[kinds.index("text")]
            problem = f"{link.attributes[weight]!r} is not a number. {way_out}"
            omitted.bad(link.line or 0, problem, counts["text"], weight)
    elif listing.is_table and counts["blank"] and sizes.count(1) == counts["number"] > 0:
        raise FreeridingError(
            f"line {listing.links[kinds.index('blank')].line}: a blank among ones, under {weight}, "
            f"may mean that there is no link. If it does, write 0. {way_out}"
        )

    note = f"Dropped the weights in {weight!r}, since only a 0 would matter."
    if counts["zero"]:
        blanks = f", and {counts['blank']:,} with a blank" * bool(
            counts["blank"] and "blank" in absent
        )
        note = (
            f"Left out {counts['zero']:,} pairs with a 0 in {weight!r}{blanks}, as no link. "
            "Its other values all count alike."
        )
    if negative := sum(x < 0 for x in sizes if x):
        note += f" The {negative:,} below 0 are links too."
    listing.notes.append(note)
    return [link for link, kind in zip(listing.links, kinds, strict=True) if kind not in absent]
