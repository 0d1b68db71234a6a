"""A weight of 0 is no link. The model has no other use for weights."""

import functools
import math
import re
from collections import Counter

from freeriding.errors import FreeridingError, some, unknown
from freeriding.files import numbers
from freeriding.files.graphs.listing import Link, Listing
from freeriding.files.graphs.relations import ALL
from freeriding.files.names import plain
from freeriding.files.omitted import Omitted

BARE = "column 3"  # the weight's name, in a list with no header
# A spreadsheet writes TRUE and FALSE in its user's language.
_WORDS = dict.fromkeys(["true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero"], 1.0)
_WORDS |= dict.fromkeys(["false", "f", "no", "n", "none", "falsch", "faux", "falso"], 0.0)
_WEIGHT = re.compile(
    r"\b(edge |tie )?(weights?|ties?|strength)\b|^(w|value|count|freq|frequency|column 3)$"
)
# Under these names, a 0 says nothing of whether there is a link.
_OTHER = re.compile(
    r"""\b(id|key|index|type|kind|mode|label|layer|network|group)$
    | \b(time|timestamp|datetime|date|year|month|week|day|wave|round|period)$
    | \b(distance|age|gap|gender|sex|betweenness)$
    | ^(time|timestamp|timeset|date|years?|start|end|same|unnamed|recipro\w+)\b
    | ^(source|target|ego|alter)\ [a-z]
    | ^(t|ts|mutual|column\ (?!3$)\d+|)$""",
    re.VERBOSE,
)


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+", heading)).lower()


def is_usual(heading: str) -> bool:
    """Whether a column of this name is known to describe a link, and not to name an end of it."""
    return bool(_WEIGHT.search(_words(heading)) or _OTHER.search(_words(heading)))


@functools.lru_cache(4096)
def size(cell: str) -> float | None:
    """NaN for a blank, and None for what is no weight. Only its sign and 0 or 1 are sure."""
    word = cell.strip("%$€£ ").casefold()
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return _WORDS[word] if word in _WORDS else numbers.number(word)


def _sizes(listing: Listing, name: str) -> list[float | None]:
    values = (link.attributes.get(name) for link in listing.links)
    return [size("" if value is None else str(value)) for value in values]


def _counts_rows(listing: Listing, name: str) -> bool:
    return len(listing.links) > 2 and _sizes(listing, name) == list(range(len(listing.links)))


def choose(listing: Listing, attributes: list[str], relation: str | None) -> str | None:
    """The attribute that is the weight. Where that is in doubt and matters, the user must say."""
    if relation is not None:
        found = [name for name in attributes if plain(name) == plain(relation)]
        if not found and relation != ALL:
            raise unknown("relation", relation, [*attributes, ALL])
        return found[0] if found else None

    @functools.cache
    def numbers_in(name: str) -> set[float]:
        """Empty for a column that is mostly words, where an F or an N is just another word."""
        texts = {str(link.attributes.get(name, "")) for link in listing.links} - {"None"}
        sizes = [x for x in map(size, texts) if x is None or not math.isnan(x)]
        return {x for x in sizes if x is not None} if 2 * sizes.count(None) < len(sizes) else set()

    possible = [name for name in attributes if not _OTHER.search(_words(name))]
    # A graph's format lists only links, so there a "strong tie" of 0 is a weak one.
    is_weight = _WEIGHT.search if listing.is_table else _WEIGHT.fullmatch
    likely = [name for name in possible if is_weight(_words(name))]
    # Gephi adds a weight of 1 to every row, which must not hide the real column.
    if listing.is_table and all(numbers_in(name) <= {1} for name in likely):
        others = [name for name in possible if name not in likely and numbers_in(name)]
        likely += [name for name in others if not _counts_rows(listing, name)]
    zeroed = [name for name in likely if 0 in numbers_in(name)]
    if zeroed and len(likely) > 1 and list(map(plain, zeroed)) != ["weight"]:
        raise FreeridingError(
            f"a 0 under {some(zeroed)} may mean that there is no link. Set relation to the name "
            f"of the one that counts, or to {ALL} if every row is a link."
        )
    # Words under a weight's own name may well mean "no link", so they are not passed over.
    heeded = (n for n in likely if numbers_in(n) or (listing.is_table and n != BARE))
    return next(iter(zeroed), None) or next(heeded, None)


def present(listing: Listing, weight: str, omitted: Omitted) -> list[Link]:
    """The links that exist. In a table that writes its zeros, a blank is no link either."""
    sizes = _sizes(listing, weight)
    kinds = [
        "text" if x is None else "zero" if x == 0 else "blank" if math.isnan(x) else "number"
        for x in sizes
    ]
    counts, absent = Counter(kinds), {"zero"}
    way_out = f"If every row is a link, set relation={ALL}."
    if listing.is_table and counts["text"]:
        link = listing.links[kinds.index("text")]
        problem = f"{link.attributes[weight]!r} is not a number, nor yes or no. {way_out}"
        omitted.bad(link.line or 0, problem, counts["text"], weight)
        absent.add("text")
    if listing.is_table and counts["blank"]:
        if counts["zero"]:
            absent.add("blank")
        elif sizes.count(1) == counts["number"] > 0:
            raise FreeridingError(
                f"line {listing.links[kinds.index('blank')].line}: a blank among ones, under "
                f"{weight}, may mean that there is no link. If it does, write 0. {way_out}"
            )

    note = f"Dropped the weights in {weight!r}, since only a 0 would matter."
    if counts["zero"]:
        blanks = f", and {counts['blank']:,} with a blank" if "blank" in absent else ""
        note = f"Left out {counts['zero']:,} with a 0 in {weight!r}{blanks}, as no link."
    if listing.is_table and counts["blank"] and "blank" not in absent:
        note += f" The {counts['blank']:,} with a blank or NA are links. For no link, write 0."
    if negative := sum(x < 0 for x in sizes if x):
        note += f" The {negative:,} below 0 are links like the rest."
    listing.notes.append(note)
    return [link for link, kind in zip(listing.links, kinds, strict=True) if kind not in absent]
